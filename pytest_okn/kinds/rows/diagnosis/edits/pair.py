"""A query to edit, beside the other side's query, which suggests what to try."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from typing import NamedTuple
from typing import TypeVar

from pytest_okn.kinds.rows.diagnosis.terms import Spelling
from pytest_okn.kinds.rows.diagnosis.terms import features
from pytest_okn.kinds.rows.diagnosis.terms import is_label
from pytest_okn.kinds.rows.diagnosis.terms import predicates
from pytest_okn.kinds.rows.diagnosis.terms import uses
from pytest_okn.sparql.lexer import keywords
from pytest_okn.sparql.lexer import tokens
from pytest_okn.sparql.modifiers import AGGREGATES
from pytest_okn.sparql.modifiers import columns
from pytest_okn.sparql.patterns import RDF_TYPE
from pytest_okn.sparql.patterns import Clause
from pytest_okn.sparql.patterns import Group
from pytest_okn.sparql.patterns import Line
from pytest_okn.sparql.patterns import Placed
from pytest_okn.sparql.patterns import Query
from pytest_okn.sparql.patterns import Triple
from pytest_okn.sparql.patterns import renamed
from pytest_okn.sparql.patterns import variables
from pytest_okn.sparql.reader import read_query

T = TypeVar("T")

NO_QUERY = Query("SELECT *", ())


class Edit(NamedTuple):
    id: str  # of the mistake that it would prove
    query: Query  # as edited
    change: str  # such as "with X in place of Y"
    remark: str = ""  # the mistake, in plain words
    premise: str | None = None  # a query that must find something too
    swap: tuple[str, str] | None = None  # a term, and the one put in its place


@dataclass(frozen=True)
class Pair:
    query: Query
    other: Query  # NO_QUERY for an answer that came with none
    edits_key: bool  # whether ``query`` is the key, and ``other`` the agent's
    spell: Spelling
    same_columns: Mapping[str, str] = field(default_factory=dict)  # the other's, to this one's
    more_terms: Sequence[str] = ()  # to try, beside the other query's
    more_predicates: Sequence[str] = ()
    rows_given: int = 0  # by the agent

    @property
    def is_blind(self) -> bool:
        return self.other is NO_QUERY

    def agent_and_key(self, before: T, after: T) -> tuple[T, T]:
        """Which of the two states of an edit is the agent's, and which is the key's."""
        return (after, before) if self.edits_key else (before, after)

    def swap(self, name: str, query: Query, old: object, new: object, remark: str = "") -> Edit:
        return Edit(name, query, f"with {self.spell(new)} in place of {self.spell(old)}", remark)

    def adopt(self, text: str) -> str:
        """A part of the other query, with this one's variables."""
        return renamed(text, self.names)

    def adopt_clause(self, clause: Clause, names: Mapping[str, str] | None = None) -> Clause:
        text = renamed(str(clause), {**self.names, **(names or {})})
        return read_query(f"SELECT * {{ {text} }}").clauses[0]

    @functools.cached_property
    def shared(self) -> dict[str, str]:
        """The other query's variables that play the same part as one of this query's."""
        own, theirs = _parts_played(self.query), _parts_played(self.other)
        scores = {
            (other, name): sum(_weight(part) for part in theirs[other] & own[name])
            + 1.5 * (self.same_columns.get(other) == name)
            + 0.2 * (other == name)
            for other, name in itertools.product(theirs, own)
        }
        found: dict[str, str] = {}
        for (other, name), score in sorted(scores.items(), key=lambda each: -each[1]):
            if score and other not in found and name not in found.values():
                found[other] = name
        return found

    @functools.cached_property
    def names(self) -> dict[str, str]:
        taken = set(variables(str(self.query)))
        clashes = (name for name in variables(str(self.other)) if name in taken)
        return {name: f"{name}_" for name in clashes} | self.shared

    @functools.cached_property
    def predicates_lacked(self) -> Counter[str]:
        """Those that the other query uses more often than this one."""
        return Counter(predicates(self.other)) - Counter(predicates(self.query))

    @functools.cached_property
    def own_conditions(self) -> list[Placed]:
        """The conditions that only this query has."""
        return _unmatched(self.query, self.other, {v: k for k, v in self.shared.items()})

    @functools.cached_property
    def other_conditions(self) -> list[Placed]:
        return _unmatched(self.other, self.query, self.shared)

    @property
    def is_same(self) -> bool:
        """Whether the two differ only in their variables' names and their clauses' order."""
        own, theirs = (
            Counter(normal(rename(str(each.clause))) for each in query.placed if is_condition(each))
            for query, rename in ((self.query, str), (self.other, self.adopt))
        )
        return own == theirs and features(self.query) == features(self.other)

    def added(self, clauses: Sequence[Clause], to: Query | None = None) -> Query:
        """With the clauses in the innermost select that has the variables they hang on."""
        query = to or self.query
        wanted = {name for clause in clauses for name in variables(clause)}

        def visible(select: Query) -> int:
            return len(wanted.intersection(n for c in select.clauses for n in variables(c)))

        select = max(reversed(query.selects()), key=visible)
        return query.changed({select: [select.plus(clauses)]})


def triples_of(query: Query) -> Iterator[tuple[Triple, Placed]]:
    for place in query.placed:
        if isinstance(place.clause, Triple):
            yield place.clause, place


def is_condition(place: Placed) -> bool:
    """A triple, filter, list or negation, and not a part of another one."""
    clause = place.clause
    if any(each.startswith(("FILTER", "MINUS")) for each in place.openings):
        return False
    if isinstance(clause, Group):
        return clause.opening.startswith(("FILTER", "MINUS"))
    return isinstance(clause, Triple) or (isinstance(clause, Line) and clause.keyword != "SERVICE")


def joined(places: Sequence[Placed], apart_at: Iterable[str]) -> list[list[Placed]]:
    """The clauses, in sets that hang together by variables other than ``apart_at``."""
    excluded = set(apart_at)
    groups: list[tuple[set[str], list[Placed]]] = []
    for place in places:
        names = set(variables(place.clause)) - excluded
        touching = [group for group in groups if group[0] & names]
        groups = [group for group in groups if not group[0] & names]
        members = {each.clause for _, part in touching for each in part} | {place.clause}
        names = names.union(*(each for each, _ in touching))
        groups.append((names, [each for each in places if each.clause in members]))
    return [part for _, part in groups]


def _parts_played(query: Query) -> dict[str, set[tuple[str, ...]]]:
    parts: dict[str, set[tuple[str, ...]]] = {name: set() for name in variables(str(query))}
    for triple in query.triples():
        for name, step, far in (
            (triple.subject, triple.path[0], triple.object),
            (triple.object, triple.path[-1].reversed(), triple.subject),
        ):
            if name in parts:
                parts[name].add((step.name, "in" if step.is_inverse else "out"))
                parts[name].update([] if far.startswith("?") else [(far,)])
    for select in query.selects():
        for column in columns(select):
            parts[column.variable].update(
                (word,) for word in AGGREGATES.intersection(keywords(column.text))
            )
    return parts


def _weight(part: tuple[str, ...]) -> float:
    """Nearly everything has a type and a label, so those say little of what a variable is."""
    return 0.3 if len(part) == 2 and (part[0] == RDF_TYPE or is_label(part[0])) else 1.0


def _unmatched(query: Query, other: Query, names: Mapping[str, str]) -> list[Placed]:
    """``query``'s conditions that ``other`` lacks. ``names`` lead from its variables to those."""
    theirs = [place.clause for place in other.placed if is_condition(place)]
    same_text = {normal(str(clause)) for clause in theirs}
    steps = Counter(
        name for each in theirs if isinstance(each, Triple) for name in predicates(each)
    )
    terms = {use.term for use in uses(other)}
    negated = {name for c in theirs if isinstance(c, Group) for name in predicates(c)}
    places = [place for place in query.placed if is_condition(place)]
    exact = [p for p in places if normal(renamed(str(p.clause), names)) in same_text]
    for place in exact:
        steps.subtract(predicates(place.clause) if isinstance(place.clause, Triple) else ())

    def has_counterpart(clause: Clause) -> bool:
        if isinstance(clause, Group):
            return bool(negated.intersection(predicates(clause)))
        if not isinstance(clause, Triple):
            return False
        ends = [end for end in (clause.subject, clause.object) if not end.startswith("?")]
        needed = Counter(predicates(clause))
        if not needed <= +steps or not terms.issuperset(ends):
            return False
        steps.subtract(needed)
        return True

    return [place for place in places if place not in exact and not has_counterpart(place.clause)]


def normal(text: str) -> str:
    """Without the case of its keywords, its brackets or its choice of quotes."""
    words = (t.text.upper() if t.kind == "word" else t.text for t in tokens(text))
    return " ".join(word.replace("'", '"') for word in words if word not in ("(", ")"))
