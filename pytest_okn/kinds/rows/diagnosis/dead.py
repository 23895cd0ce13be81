"""The smallest set of a query's patterns and filters that nothing satisfies."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_okn.core.grade import Diagnosis
from pytest_okn.kinds.rows.diagnosis.claims import claim
from pytest_okn.kinds.rows.diagnosis.probes import Probes
from pytest_okn.kinds.rows.diagnosis.terms import SUBCLASS_OF
from pytest_okn.kinds.rows.diagnosis.terms import Spelling
from pytest_okn.kinds.rows.diagnosis.terms import is_name
from pytest_okn.sparql.patterns import RDF_TYPE
from pytest_okn.sparql.patterns import Clause
from pytest_okn.sparql.patterns import Group
from pytest_okn.sparql.patterns import Placed
from pytest_okn.sparql.patterns import Query
from pytest_okn.sparql.patterns import Triple
from pytest_okn.sparql.patterns import variables


class Dead(NamedTuple):
    diagnosis: Diagnosis
    is_one_pattern: bool


def dead_pattern(query: Query, probes: Probes, spell: Spelling) -> Dead | None:
    """For a query that found nothing."""
    whole = [place for place in query.placed if _is_member(place, query)]

    def is_dead(part: Sequence[Placed]) -> bool:
        pattern = query.asking("*", (place.alone() for place in part))
        return bool(part) and probes.finds_any(pattern) is False

    if not is_dead(whole):
        return None
    triples = (place for place in whole if isinstance(place.clause, Triple))
    dead = next(([place] for place in triples if is_dead([place])), whole)
    for place in reversed(dead):
        rest = _meaningful([each for each in dead if each is not place], whole)
        if place in dead and is_dead(rest):
            dead = rest

    first = dead[0].clause
    if len(dead) == 1 and isinstance(first, Query):
        inner = replace(first, dataset=query.dataset, is_nested=False)
        if not dead[0].graph and (found := dead_pattern(inner, probes, spell)):
            return found
    shown = " . ".join(spell(place.alone()) for place in dead)
    if len(dead) > 1:
        return Dead(claim("dead-pattern", f"nothing satisfies these together: {shown}"), False)
    hint = _hint(dead[0], query, probes) if isinstance(first, Triple) else ""
    return Dead(claim("dead-pattern", f"nothing matches {shown}{hint}"), True)


def _is_member(place: Placed, query: Query) -> bool:
    """Whether the clause is one of the conditions that the query joins."""
    is_plain = [
        isinstance(each, Group) and each.is_plain for each in (*place.parents, place.clause)
    ]
    return all(is_plain[1:-1]) and not is_plain[-1]


def _meaningful(part: list[Placed], whole: Sequence[Placed]) -> list[Placed]:
    """``part`` without the clauses that have lost a variable: those would fail for that alone."""

    def bound(places: Sequence[Placed], but: Placed) -> set[str]:
        is_filter = _only_tests(but.clause)
        binders = (
            each.clause
            for each in places
            if each is not but
            and not _only_tests(each.clause)
            and (is_filter or not _is_optional(each.clause))
        )
        return {name for clause in binders for name in variables(clause)}

    for place in part:
        clause = place.clause
        if _only_tests(clause) or _is_optional(clause) or str(clause).upper().startswith("BIND"):
            lost = bound(whole, place) - bound(part, place)
            inputs = variables(clause)[:-1] if str(clause).upper().startswith("BIND") else None
            if lost.intersection(variables(clause) if inputs is None else inputs):
                return _meaningful([each for each in part if each is not place], whole)
    return part


def _only_tests(clause: Clause) -> bool:
    return str(clause).upper().startswith(("FILTER", "MINUS"))


def _is_optional(clause: Clause) -> bool:
    return isinstance(clause, Group) and clause.opening == "OPTIONAL"


def _hint(place: Placed, query: Query, probes: Probes) -> str:
    triple = place.clause
    assert isinstance(triple, Triple)
    subject, predicate, target = triple.subject, triple.predicate, triple.object
    if query.dataset and probes.finds_any(replace(query, dataset="").asking("*", [place.alone()])):
        return "; the data has it outside the graphs of its FROM"
    tries = {"; the data has it the other way round": f"{target} {predicate} {subject}"}
    if predicate == RDF_TYPE and is_name(target):
        tries = {"; only its subclasses have members": f"?s {RDF_TYPE}/{SUBCLASS_OF}+ {target}"}
    elif not (is_name(target) or target.startswith("?")):
        return ""
    if place.graph:
        tries["; the data has it in another graph"] = f"GRAPH ?other {{ {triple} }}"
    found = (hint for hint, each in tries.items() if probes.finds_any(query.asking("*", [each])))
    return next(found, "")
