"""The smallest set of a query's patterns and filters that nothing satisfies."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_okn.core.grade import Diagnosis
from pytest_okn.kinds.rows.diagnosis.claims import claim
from pytest_okn.kinds.rows.diagnosis.edits.pair import only_tests
from pytest_okn.kinds.rows.diagnosis.probes import Probes
from pytest_okn.kinds.rows.diagnosis.terms import QuerySpelling
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import SUBCLASS_OF
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree


class DeadPattern(NamedTuple):
    diagnosis: Diagnosis
    is_one_pattern: bool


def dead_pattern(tree: Tree, probes: Probes, spell: QuerySpelling) -> DeadPattern | None:
    """Name the fewest clauses of a query that found nothing which together match nothing."""
    whole = _members(tree.query.where)

    def is_dead(part: Sequence[Node]) -> bool:
        pattern = tree.asking("*", *(clause.in_its_graph() for clause in part))
        return bool(part) and probes.finds_any(pattern) is False

    if not is_dead(whole):
        return None
    triples = (clause for clause in whole if isinstance(clause, Triple))
    dead: list[Node] = next(([triple] for triple in triples if is_dead([triple])), whole)
    for clause in reversed(dead):
        rest = _meaningful([each for each in dead if each is not clause], whole)
        if len(rest) < len(dead) and any(each is clause for each in dead) and is_dead(rest):
            dead = rest

    first = dead[0]
    inner = first if len(dead) == 1 and isinstance(first, Select) and not first.graph else None
    if inner and (found := dead_pattern(Tree(tree.alone(inner)), probes, spell)):
        return found
    shown = " . ".join(spell(clause.in_its_graph()) for clause in dead)
    if len(dead) > 1:
        evidence = f"nothing satisfies these together: {shown}"
    else:
        hint = _hint(first, tree, probes) if isinstance(first, Triple) else ""
        evidence = f"nothing matches {shown}{hint}"
    return DeadPattern(claim("dead-pattern", evidence), len(dead) == 1)


def _members(clause: Node) -> list[Node]:
    """Return the conditions that a pattern joins, with its plain groups opened."""
    if isinstance(clause, Group) and clause.is_plain:
        return [member for each in clause.clauses for member in _members(each)]
    return [clause]


def _meaningful(part: list[Node], whole: Sequence[Node]) -> list[Node]:
    """Drop from ``part`` the clauses that have lost a variable, and would fail for that alone."""

    def bound(clauses: Sequence[Node], reader: Node) -> set[Var]:
        binders = (each for each in clauses if each is not reader and not only_tests(each))
        seen = (each for each in binders if only_tests(reader) or not _is_optional(each))
        return {name for clause in seen for name in clause.variables}

    for clause in part:
        if only_tests(clause) or _is_optional(clause) or isinstance(clause, Bind):
            inputs = (clause.expression if isinstance(clause, Bind) else clause).variables
            if (bound(whole, clause) - bound(part, clause)).intersection(inputs):
                return _meaningful([each for each in part if each is not clause], whole)
    return part


def _is_optional(clause: Node) -> bool:
    return isinstance(clause, Group) and clause.keyword == "OPTIONAL"


def _hint(triple: Triple, tree: Tree, probes: Probes) -> str:
    """Say where or how the data does have a triple that matches nothing as the query puts it."""
    if tree.query.dataset:
        everywhere = tree.change(tree.query, dataset=()).asking("*", triple.in_its_graph())
        if probes.finds_any(everywhere):
            return "; the data has it outside the graphs of its FROM"
    tries: dict[str, Node] = {"; the data has it the other way round": triple.reversed()}
    if triple.path == (Step(RDF_TYPE),) and isinstance(triple.object, Iri):
        below = replace(triple, path=(Step(RDF_TYPE), Step(SUBCLASS_OF, modifier="+")))
        tries = {"; only its subclasses have members": replace(below, subject=Var("s"))}
    elif isinstance(triple.object, Literal):
        return ""
    if triple.graph:
        tries["; the data has it in another graph"] = Group((triple,), "GRAPH", Var("other"))
    found = (hint for hint, each in tries.items() if probes.finds_any(tree.asking("*", each)))
    return next(found, "")
