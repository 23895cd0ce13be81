"""A query to edit, beside the other side's query, which suggests what to try."""

import functools
from collections import Counter
from collections.abc import Iterable
from collections.abc import Mapping
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from dataclasses import replace
from typing import NamedTuple
from typing import TypeVar

from pytest_okn.kinds.rows.counterparts import counterparts
from pytest_okn.kinds.rows.diagnosis.terms import TEXT_SEARCHES
from pytest_okn.kinds.rows.diagnosis.terms import QuerySpelling
from pytest_okn.kinds.rows.diagnosis.terms import features
from pytest_okn.query.nodes import NEGATIONS
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Filter
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import NodeT
from pytest_okn.query.nodes import Operation
from pytest_okn.query.nodes import PropertyPath
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.query.uses import predicates
from pytest_okn.query.uses import uses

T = TypeVar("T")
QueryPart = Node | PropertyPath | str

NO_QUERY = Tree("SELECT * {}")

_TESTS = (*NEGATIONS, "FILTER EXISTS")


class Edit(NamedTuple):
    """A changed query, and the mistake that it would prove by returning the other side's rows."""

    id: str
    tree: Tree
    old: str  # what was taken out, as a reader would spell it. Empty for an addition
    new: str  # what was put in. Empty for a removal
    remark: str = ""  # the mistake, in plain words
    premise: str | None = None  # a query that must find something too
    is_rewrite: bool = False  # whether a whole clause gave way to an unlike one
    habit: str = ""  # the mistake in words that fit other misses too, if the remark's do not

    def told(self, whose: str) -> str:
        """Return the edit in words, as "with :york in place of its :bath" for ``whose="its"``."""
        if self.old and self.new:
            return f"with {self.new} in place of {whose} {self.old}"
        return f"without {whose} {self.old}" if self.old else f"with {self.new} added"


@dataclass(frozen=True)
class QueryPair:
    """The agent's query and the key. ``tree`` is the one to edit, and may be either."""

    tree: Tree
    other: Tree  # NO_QUERY for an answer that came with none
    edits_key: bool  # whether ``tree`` is the key, and ``other`` the agent's
    spell: QuerySpelling
    same_columns: Mapping[Var, Var] = field(default_factory=dict)  # the other's, to this one's
    more_terms: Sequence[Node] = ()  # to try, beside the other query's
    more_predicates: Sequence[Node] = ()
    rows_given: int = 0  # by the agent

    @property
    def query(self) -> Select:
        return self.tree.query

    @property
    def theirs(self) -> Select:
        return self.other.query

    @property
    def is_blind(self) -> bool:
        """Whether the agent's answer came with no query, so that there is none to suggest edits."""
        return self.other is NO_QUERY

    def agent_and_key(self, before: T, after: T) -> tuple[T, T]:
        """Return an edit's ``before`` and ``after`` with the agent's first, the key's second.

        If it is the key that is edited, ``after`` is the agent's version.
        """
        return (after, before) if self.edits_key else (before, after)

    def swap(self, name: str, tree: Tree, old: QueryPart, new: QueryPart, remark: str = "") -> Edit:
        """Return an ``Edit`` recording that ``tree`` is the query with ``new`` in place of ``old``.

        ``name`` is the id of the diagnosis that it would prove, and ``remark`` that mistake in
        words.
        """
        return Edit(name, tree, self.spell(old), self.spell(new), remark)

    def replacing(self, name: str, old: Node, new: Node, remark: str = "") -> Edit:
        """Return the edit that replaces ``old`` with ``new``, for the diagnosis ``name``."""
        return self.swap(name, self.tree.replace(old, new), old, new, remark)

    def rerouting(self, name: str, triple: Triple, at: int, *steps: Step, remark: str = "") -> Edit:
        """Return the edit that replaces step ``at`` of a triple's path with ``steps``.

        ``name`` is the id of the diagnosis that it would prove. Its description quotes the whole
        triple if the query takes that step elsewhere too, and otherwise only the step or the path.
        """
        new = with_steps(triple, at, *steps)
        if sum(triple.path[at] in each.path for each in self.query.triples) > 1:
            return self.replacing(name, triple, new, remark)
        tree = self.tree.replace(triple, new)
        if len(steps) == 1:
            return self.swap(name, tree, triple.path[at], steps[0], remark)
        return self.swap(name, tree, triple.path, new.path, remark)

    def adding(self, name: str, clauses: Sequence[Node]) -> Edit:
        """Return the edit that adds the other query's ``clauses``, for the diagnosis ``name``."""
        edit = Edit(name, added(self.tree, clauses), "", self.shown(clauses))
        if self.edits_key or not (attempt := self.attempt_at(clauses)):
            return edit
        remark = f"its {self.shown(with_its_optional(attempt))} lets too much through"
        return edit._replace(remark=remark, habit="it has a test that lets too much through")

    def shown(self, clauses: Iterable[Node]) -> str:
        """Return several clauses as a reader would spell them."""
        return " . ".join(map(self.spell, clauses))

    def adopt(self, node: NodeT) -> NodeT:
        """Return a part of the other query, with this one's variables."""
        return node.substituted(self.names)

    @functools.cached_property
    def shared(self) -> dict[Var, Var]:
        """The other query's variables that play the same part as one of this query's."""
        return counterparts(self.theirs, self.query, self.same_columns)

    @functools.cached_property
    def names(self) -> dict[Var, Var]:
        """What the other query's variables are called in this one, with no accidental clash."""
        clashes = set(self.tree.find_all(Var)).intersection(self.other.find_all(Var))
        return {name: Var(f"{name.name}_") for name in clashes} | self.shared

    @functools.cached_property
    def predicates_lacked(self) -> Counter[Iri]:
        """The predicates that the other query uses more often than this one."""
        return Counter(predicates(self.theirs)) - Counter(predicates(self.query))

    @functools.cached_property
    def predicates_ruled_out(self) -> set[Iri]:
        """The predicates in the other query's negations."""
        return {name for group in negations_of(self.theirs) for name in predicates(group)}

    @functools.cached_property
    def own_conditions(self) -> list[Node]:
        """The conditions that only this query has."""
        return _unmatched(self.query, self.theirs, {v: k for k, v in self.shared.items()})

    @functools.cached_property
    def other_conditions(self) -> list[Node]:
        """The conditions that only the other query has."""
        return _unmatched(self.theirs, self.query, self.shared)

    def attempt_at(self, clauses: Sequence[Node]) -> Node | None:
        """Return this query's FILTER or negation that seems meant to do the job of ``clauses``.

        ``clauses`` are the other query's. To report only that they are missing would hide the
        condition that has to be corrected.
        """
        own, theirs = (
            [each for each in query.clauses if only_tests(each)]
            for query in (self.query, self.theirs)
        )
        more_negations = sum(map(rules_out, own)) - sum(map(rules_out, theirs))
        theirs = list(map(self.adopt, theirs))
        other_jobs = [each for each in theirs if each not in (*own, *clauses)]
        own = [each for each in own if each not in theirs]
        if any(map(_is_negative, clauses)):
            return next(filter(_is_negative, own), None) if more_negations >= 0 else None
        links = {name for clause in clauses for name in predicates(clause)}
        opposite = next((each for each in own if links.intersection(predicates(each))), None)
        if opposite and more_negations > 0:
            return opposite  # it rules out the opposite of what they ask for
        named = {c.subject for c in clauses if isinstance(c, Triple) and c.find_all(Literal)}
        names = {each.object for each in self.query.triples if each.subject in named}
        for test in (each for each in own if not _is_negative(each)):
            if any({*each.variables} == {*test.variables} for each in _alike(test, other_jobs)):
                continue  # it may be a right form of that one
            tested = {name for each in _alike(test, clauses) for name in each.variables}
            if (tested | (names if test.calls(*TEXT_SEARCHES) else set())) & {*test.variables}:
                return test
        return None

    @property
    def is_same(self) -> bool:
        """Whether the two differ only in their variables' names and their clauses' order."""
        own, theirs = conditions(self.query), map(self.adopt, conditions(self.theirs))
        return Counter(own) == Counter(theirs) and features(self.tree) == features(self.other)


def with_steps(triple: Triple, at: int, *steps: Step) -> Triple:
    """Return the triple with ``steps`` in the place of its path's step number ``at``."""
    return replace(triple, path=(*triple.path[:at], *steps, *triple.path[at + 1 :]))


def added(tree: Tree, clauses: Sequence[Node]) -> Tree:
    """Return the query with ``clauses`` added to the SELECT that has most of their variables.

    Among equals, the innermost is chosen.
    """
    wanted = {name for clause in clauses for name in clause.variables}
    select = max(reversed(tree.query.selects), key=lambda s: len(wanted & {*s.where.variables}))
    return tree.add(select.where, *clauses)


def without(tree: Tree, clauses: Iterable[Node]) -> Tree:
    """Return the query without those clauses."""
    return tree.replace_all((clause, ()) for clause in clauses)


def conditions(query: Select) -> list[Node]:
    """Return the query's triples, filters, lists and negations, but none inside another."""
    return [
        clause
        for clause in query.clauses
        if isinstance(clause, Triple | Bind | Values) or only_tests(clause)
        if not clause.is_within(*_TESTS)
    ]


def negations_of(query: Select) -> list[Group]:
    """Return the query's MINUS and FILTER NOT EXISTS clauses."""
    return [each for each in query.clauses if isinstance(each, Group) and each.is_negation]


def only_tests(clause: Node) -> bool:
    """Return whether a clause rejects solutions and binds nothing: a FILTER or a MINUS."""
    return isinstance(clause, Filter) or (isinstance(clause, Group) and clause.keyword in _TESTS)


def _is_negative(clause: Node) -> bool:
    """Return whether a clause asks for something to be absent, if only with ``!BOUND``."""
    if isinstance(clause, Filter):
        return any(o.operator == "!" and o.calls("BOUND") for o in clause.find_all(Operation))
    return isinstance(clause, Group) and clause.is_negation


def with_its_optional(test: Node) -> list[Node]:
    """Return the OPTIONALs whose variables ``test`` checks with ``BOUND``, then ``test``.

    The fault may lie in such an OPTIONAL. ``test`` is not listed again if it is inside one of them.
    """
    names = {name for call in test.calls("BOUND") for name in call.variables}
    optionals = (each for each in test.select.find_all(Group) if each.keyword == "OPTIONAL")
    asked: list[Node] = [each for each in optionals if names.intersection(each.variables)]
    return asked if any(test in each.nodes for each in asked) else [*asked, test]


def _alike(test: Node, clauses: Iterable[Node]) -> list[Node]:
    """Return the FILTERs and negations in ``clauses`` that call LANG exactly if ``test`` does."""
    is_of_language = bool(test.calls("LANG"))
    return [c for c in clauses if only_tests(c) and bool(c.calls("LANG")) == is_of_language]


def rules_out(test: Node) -> bool:
    """Return whether a clause says what is not wanted, as ``?a != ?b`` and a negation do."""
    operators = [each.operator for each in test.find_all(Operation)]
    is_negation = isinstance(test, Group) and test.is_negation and bool(predicates(test))
    return is_negation or bool({"!=", "NOT IN", "!"}.intersection(operators))


def joined(clauses: Sequence[NodeT], apart_at: Iterable[Var]) -> list[list[NodeT]]:
    """Group the clauses that hang together by variables other than ``apart_at``."""
    excluded = set(apart_at)
    groups: list[tuple[set[Var], list[int]]] = []
    for at, clause in enumerate(clauses):
        names = set(clause.variables) - excluded
        touching = [group for group in groups if group[0] & names]
        groups = [group for group in groups if not group[0] & names]
        members = sorted([at, *(each for _, part in touching for each in part)])
        groups.append((names.union(*(each for each, _ in touching)), members))
    return [[clauses[at] for at in part] for _, part in groups]


def _unmatched(query: Select, other: Select, names: Mapping[Var, Var]) -> list[Node]:
    """Return the conditions of ``query`` that ``other`` lacks. ``names`` maps its variables."""
    theirs = conditions(other)
    steps = Counter(name for each in theirs if isinstance(each, Triple) for name in each.predicates)
    terms = {use.term for use in uses(other)}
    negated = {name for each in theirs if isinstance(each, Group) for name in predicates(each)}
    differing = []
    for clause in conditions(query):
        if clause.substituted(names) not in theirs:
            differing.append(clause)
        elif isinstance(clause, Triple):
            steps.subtract(clause.predicates)

    def has_counterpart(clause: Node) -> bool:
        if isinstance(clause, Group):
            return bool(negated.intersection(predicates(clause)))
        if not isinstance(clause, Triple):
            return False
        ends, needed = (
            clause.subject.constants + clause.object.constants,
            Counter(clause.predicates),
        )
        if not needed <= +steps or not terms.issuperset(ends):
            return False
        steps.subtract(needed)
        return True

    return [clause for clause in differing if not has_counterpart(clause)]
