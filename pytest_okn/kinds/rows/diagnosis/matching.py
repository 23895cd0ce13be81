"""Finding the parts of a query that match nothing in the graph."""

import bisect
import functools
from collections.abc import Iterator
from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.core.table import Table
from pytest_okn.kinds.rows.diagnosis.edits.pair import joined
from pytest_okn.kinds.rows.diagnosis.edits.pair import only_tests
from pytest_okn.kinds.rows.diagnosis.probes import Probes
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Union
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import in_scope
from pytest_okn.query.uses import listed_terms

_LONGEST_LIST = 12  # of terms in a VALUES, for each to be looked up
_MOST_ASKED = 60  # triples in one probe


class Need(NamedTuple):
    """A triple that a query looks for. A VALUES, BIND or FILTER may fill in one of its terms."""

    triple: Triple  # as the query has it
    listing: Node | None = None  # the clause that fills in the term
    variable: Var | None = None
    term: Node | None = None

    @property
    def filled(self) -> Triple:
        """The triple with ``term``, which a VALUES, BIND or FILTER gives, in place of ``variable``.

        It is unchanged if there is no such term.
        """
        return self.triple.substituted({self.variable: self.term} if self.term else {})

    def scoped(self, triple: Triple) -> Node:
        """Return ``triple`` inside the GRAPH clause, if any, that ``self.triple`` is in."""
        return Group((triple,), "GRAPH", graph) if (graph := self.triple.graph) else triple


class Matcher:
    """Asks the graph about the parts of one query."""

    def __init__(self, tree: Tree, probes: Probes) -> None:
        self._tree, self._probes = tree, probes

    @functools.cached_property
    def unmet(self) -> list[Need]:
        """The query's triples, at any depth, that match nothing even alone, found in one query."""
        needs = list(self._needs())[:_MOST_ASKED]
        parts = (
            f"{{ SELECT ({at} AS ?okn_n) {{ {need.scoped(need.filled)} }} LIMIT 1 }}"
            for at, need in enumerate(needs)
        )

        def numbers(table: Table) -> list[str]:
            return [term.value for row in table.rows for term in row if term]

        query = self._tree.asking("?okn_n", " UNION ".join(parts))
        met = self._probes.ask(query, "numbers", numbers) if needs else None
        return [] if met is None else [need for at, need in enumerate(needs) if str(at) not in met]

    def _needs(self) -> Iterator[Need]:
        query = self._tree.query
        # An engine's own predicates match only beside others.
        triples = [
            t for t in query.triples if not (t.option or any(map(_is_built_in, t.predicates)))
        ]
        for each in triples:  # between two variables, a path that may have no step always matches
            if not each.variables[1:] or any(step.modifier in ("", "+") for step in each.path):
                yield Need(each)
        for clause in query.clauses:
            name, terms = short_list(clause) or (None, ())
            beside = [each for each in triples if clause.groups[0] in each.groups]
            for triple in (each for each in beside if name in each.variables):
                fits = (t for t in terms if isinstance(t, Iri) or name == triple.object)
                yield from (Need(triple, clause, name, term) for term in fits)

    def fatal(self, node: Node) -> list[Need]:
        """Return the triples that match nothing and so leave ``node`` with no solution.

        The list is empty if ``node`` may still have a solution. A UNION needs such a triple in
        every branch, and a list such as VALUES needs one for every term.
        """
        if isinstance(node, Select):
            always_has_a_row = node.is_nested and node.aggregates and not node.group_by
            return [] if always_has_a_row else self.fatal(node.where)
        if isinstance(node, Group):
            needed = (
                c for c in members(node) if not isinstance(c, Group) or c.keyword == "FILTER EXISTS"
            )
            return [need for clause in needed for need in self.fatal(clause)]
        if isinstance(node, Union):
            choices = [self.fatal(branch) for branch in node.branches]
        elif found := short_list(node):
            required = members(node.groups[0])
            own = [n for n in self.unmet if n.listing is node and n.triple in required]
            own = [need for need in own if Need(need.triple) not in self.unmet]
            choices = [[need for need in own if need.term == term][:1] for term in found[1]]
        else:
            return [need for need in self.unmet if need.triple is node and not need.listing]
        return [need for each in choices for need in each] if all(choices) else []

    @functools.cached_property
    def dead_join(self) -> list[Node]:
        """The fewest of the query's clauses that together match nothing. Empty if it matches."""
        query = self._tree.query
        while len(found := self.conflict(members(query.where))) == 1:
            if not isinstance(inner := found[0], Select) or inner.graph:
                break
            query = inner
        return found

    def conflict(self, clauses: Sequence[Node], given: Values | None = None) -> list[Node]:
        """Return the fewest of ``clauses`` that have no solution with the ``given`` values.

        The list is empty if all of them together have one, or if a query to the graph failed. Only
        connected parts are asked about, since an engine would pair all the rows of separate ones.
        """
        start = [given] if given else []
        unknown = False

        def is_dead(part: Sequence[Node]) -> bool:
            nonlocal unknown
            in_order = (c.in_its_graph() for c in clauses if any(c is each for each in part))
            found = self._probes.finds_any(self._tree.asking("*", *start, *in_order))
            unknown |= found is None
            return found is False

        if not clauses or not is_dead(clauses):
            return []
        walk = _outwards(clauses, given.variables if given else [])
        size = bisect.bisect_left(range(len(walk)), True, 1, key=lambda n: is_dead(walk[:n]))
        dead = walk[:size]
        for clause in reversed(dead[:-1]):
            rest = _complete([each for each in dead if each is not clause], clauses, start)
            pieces = joined([*start, *rest], ())
            rest = next(
                (p[len(start) :] for p in pieces if any(c is walk[size - 1] for c in p)), []
            )
            is_tied = not given or any({*c.variables} & {*given.variables} for c in rest)
            if rest and len(rest) < len(dead) and is_tied and is_dead(rest):
                dead = rest
        return [] if unknown else [c for c in clauses if any(c is each for each in dead)]


def members(group: Group) -> list[Node]:
    """Return the conditions that a group joins, with the plain groups inside it opened."""
    opened = (members(c) if isinstance(c, Group) and c.is_plain else [c] for c in group.clauses)
    return [member for each in opened for member in each]


def short_list(clause: Node) -> tuple[Var, list[Node]] | None:
    """Return the variable that a VALUES, BIND or FILTER limits to a few terms, and those terms.

    Return None for any other clause, or if the terms are too many to look up one by one.
    """
    found = listed_terms(clause)
    return found if found and len(found[1]) <= _LONGEST_LIST else None


def _is_built_in(predicate: Iri) -> bool:
    marks = ("bif:", "ql:", "bigdata.com/", "/qlever", "ontotext.com/", "jena.apache.org/")
    return any(predicate.value.startswith(m) or ("/" in m and m in predicate.value) for m in marks)


def _outwards(clauses: Sequence[Node], start: Sequence[Var]) -> list[Node]:
    """Order clauses so that each joins those before it, from the variables in ``start``.

    Those that only test come as soon as their variables are bound, and types before other triples.
    """
    walk: list[Node] = []
    left, reached = list(clauses), set(start)

    def urgency(clause: Node) -> tuple[bool, ...]:
        is_ready = _inputs(clause, clauses) <= {*start, *(n for c in walk for n in in_scope(c))}
        names_a_thing = isinstance(clause, Values) or (
            isinstance(clause, Triple)
            and len(clause.variables) < 2
            and (bool(reached) or RDF_TYPE not in clause.predicates)
        )
        joins = not reached or not reached.isdisjoint(clause.variables)
        return is_ready, joins, set(clause.variables) <= reached, names_a_thing

    while left:
        walk.append(best := max(left, key=urgency))
        left = [each for each in left if each is not best]
        reached.update(best.variables)
    return walk


def _inputs(clause: Node, whole: Sequence[Node]) -> set[Var]:
    """Return the variables that a FILTER, a BIND or an OPTIONAL takes from the other clauses."""
    is_optional = isinstance(clause, Group) and clause.keyword == "OPTIONAL"
    if not (only_tests(clause) or is_optional or isinstance(clause, Bind)):
        return set()
    others = [each for each in whole if each is not clause]
    if is_optional:
        others = [each for each in others if not isinstance(each, Group)]
    read = (clause.expression if isinstance(clause, Bind) else clause).variables
    return {name for each in others for name in in_scope(each)}.intersection(read)


def _complete(part: list[Node], whole: Sequence[Node], start: Sequence[Node]) -> list[Node]:
    """Return ``part`` less the clauses that read a variable which only the rest of ``whole`` binds.

    Such a FILTER, BIND or OPTIONAL would fail for that alone. What ``start`` binds counts as bound.
    """
    for clause in part:
        if _inputs(clause, whole) - _inputs(clause, [*start, *part]):
            return _complete([each for each in part if each is not clause], whole, start)
    return part
