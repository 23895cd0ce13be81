"""Edits of what a query requires: a condition added, removed, negated or made optional."""

import itertools
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace

from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import Pair
from pytest_okn.kinds.rows.diagnosis.edits.pair import joined
from pytest_okn.kinds.rows.diagnosis.edits.pair import triples_of
from pytest_okn.kinds.rows.diagnosis.terms import constants
from pytest_okn.kinds.rows.diagnosis.terms import predicates
from pytest_okn.sparql.modifiers import columns
from pytest_okn.sparql.modifiers import modifiers
from pytest_okn.sparql.modifiers import with_modifiers
from pytest_okn.sparql.patterns import Clause
from pytest_okn.sparql.patterns import Group
from pytest_okn.sparql.patterns import Line
from pytest_okn.sparql.patterns import Placed
from pytest_okn.sparql.patterns import Query
from pytest_okn.sparql.patterns import Triple
from pytest_okn.sparql.patterns import renamed
from pytest_okn.sparql.patterns import variables
from pytest_okn.sparql.reader import read_query


def constraints(pair: Pair) -> Iterator[Edit]:
    when_added, when_removed = pair.agent_and_key("constraint-dropped", "constraint-added")
    yield from _additions(pair, when_added)
    yield from _removals(pair, when_removed)
    yield from _joins(pair)

    for select in pair.query.selects():
        own = modifiers(select).get("HAVING")
        for other in {modifiers(each).get("HAVING") for each in pair.other.selects()} - {None}:
            new = pair.adopt(other or "")
            query = pair.query.changed({select: [with_modifiers(select, HAVING=new)]})
            if own:
                yield pair.swap("wrong-term", query, own, new)
            elif "GROUP" in modifiers(select):
                yield Edit(when_added, query, f"with {pair.spell(new)} added")
        if own:
            query = pair.query.changed({select: [with_modifiers(select, HAVING=None)]})
            yield Edit(when_removed, query, f"without {pair.spell(own)}")

    for place in pair.query.placed:  # to take a branch away is to ask for more
        if place.openings[-1:] == ["UNION"]:
            query = pair.query.changed({place.clause: []})
            yield Edit(when_added, query, f"without the branch {pair.spell(place.clause)}")


def _additions(pair: Pair, name: str) -> Iterator[Edit]:
    required = [place for place in pair.other_conditions if place.is_required]
    parts = [
        part
        for part in joined(required, pair.shared)
        if any(each in pair.shared for place in part for each in variables(place.clause))
    ]
    tests = [[place] for place in required if set(variables(place.clause)) <= set(pair.shared)]
    everything = [place for part in parts for place in part]
    for part in [*parts, *tests, *([everything] if len(parts) > 1 else [])]:
        if not all(str(place.clause).upper().startswith("BIND") for place in part):
            clauses = [pair.adopt_clause(place.alone()) for place in part]
            yield Edit(name, pair.added(clauses), f"with {_shown(pair, clauses)} added")


def _removals(pair: Pair, name: str) -> Iterator[Edit]:
    selected = {each.variable for select in pair.query.selects() for each in columns(select)}
    own = [
        place
        for place in pair.own_conditions
        if "OPTIONAL" not in place.openings and not _is_whole_branch(place)
    ]
    parts = [[place] for place in own]
    parts += [part for part in joined(own, {*pair.shared.values(), *selected}) if len(part) > 1]
    for part in parts:
        clauses = [place.clause for place in part]
        query = pair.query.changed(dict.fromkeys(clauses, ()))
        # A key that falls apart pairs everything with everything, which no agent did.
        falls_apart = pair.edits_key and len(_pieces(query)) > len(_pieces(pair.query))
        if not falls_apart and _bound(query) >= _bound(pair.query) & _used(query):
            yield Edit(name, query, f"without {_shown(pair, clauses)}")


def _is_whole_branch(place: Placed) -> bool:
    return place.openings[-2:-1] == ["UNION"] and len(place.parents[-1].clauses) == 1


def _joins(pair: Pair) -> Iterator[Edit]:
    """One variable for two, where the agent's patterns do not hang together and the key's do."""
    pieces = _pieces(pair.query)
    if pair.edits_key or len(pieces) <= len(_pieces(pair.other)):
        return
    selected = {each.variable for each in columns(pair.query)}
    for one, other in itertools.combinations(pieces, 2):
        for names in itertools.product(one, other):
            old, new = sorted(names, key=lambda name: (name in selected, name in one))
            query = read_query(renamed(str(pair.query), {old: new}))
            yield pair.swap("constraint-dropped", query, old, new, "its patterns are not joined")


def _pieces(query: Query) -> list[list[str]]:
    """The variables of each part of the pattern that shares none with the rest."""
    parts = joined([p for p in query.placed if isinstance(p.clause, Triple | Line)], ())
    return [variables(" ".join(str(place.clause) for place in part)) for part in parts]


def negations(pair: Pair) -> Iterator[Edit]:
    """What one side asks for and the other rules out."""
    when_negated, when_affirmed = pair.agent_and_key("constraint-dropped", "constraint-added")
    remarks = {
        "constraint-dropped": "it asks for what the key rules out",
        "constraint-added": "it rules out what the key asks for",
    }
    ruled_out = {name for group in _negations(pair.other) for name in predicates(group)}
    for group in _negations(pair.query):
        if ruled_out.isdisjoint(predicates(group)):
            new = replace(group, opening="FILTER EXISTS")
            query = pair.query.changed({group: [new]})
            yield pair.swap(when_affirmed, query, group, new, remarks[when_affirmed])

    triples = [p for _, p in triples_of(pair.query) if p.is_required and predicates(p.clause)]
    asked = [place for place in triples if ruled_out.issuperset(predicates(place.clause))]
    for part in [*([place] for place in asked), *(p for p in joined(asked, ()) if len(p) > 1)]:
        new = Group("FILTER NOT EXISTS", tuple(place.alone() for place in part))
        query = pair.added([new], pair.query.changed({place.clause: () for place in part}))
        shown = _shown(pair, [place.clause for place in part])
        yield Edit(when_negated, query, f"with {shown} negated", remarks[when_negated])


def _negations(query: Query) -> list[Group]:
    groups = (place.clause for place in query.placed if isinstance(place.clause, Group))
    return [group for group in groups if group.is_negation]


def replacements(pair: Pair) -> Iterator[Edit]:
    """The other query's condition in place of one of this query's, however each is written."""
    for old, new in itertools.product(_negations(pair.query), _negations(pair.other)):
        adopted = pair.adopt_clause(new)
        yield pair.swap("wrong-term", pair.query.changed({old: [adopted]}), old, adopted)
    own, theirs = (
        [place for place in places if place.is_required and _names_a_value(place.clause)]
        for places in (pair.own_conditions, pair.other_conditions)
    )
    for place, other in itertools.product(own, theirs):
        adopted = pair.adopt_clause(other.alone())
        query = pair.added([adopted], pair.query.changed({place.clause: ()}))
        yield pair.swap("wrong-term", query, place.clause, adopted)


def _names_a_value(clause: Clause) -> bool:
    if isinstance(clause, Triple):
        return len(variables(clause)) == 1
    return isinstance(clause, Line) and bool(constants(clause.text))


def _bound(query: Query) -> set[str]:
    binders = (place.clause for place in query.placed if isinstance(place.clause, Triple | Line))
    tests = ("FILTER", "MINUS")
    return {n for c in binders if not str(c).upper().startswith(tests) for n in variables(c)}


def _used(query: Query) -> set[str]:
    return set(variables(str(query)))


def optionals(pair: Pair) -> Iterator[Edit]:
    agent_requires = "it requires what the key leaves optional"
    key_requires = "it leaves optional what the key requires"
    when_wrapped, when_unwrapped = pair.agent_and_key(agent_requires, key_requires)

    loose = [place for place in pair.other.placed if "OPTIONAL" in place.openings]
    optional = {name for place in loose for name in predicates(place.clause)[:1]}
    selected = {each.variable for each in columns(pair.query)}
    places = [
        place
        for triple, place in triples_of(pair.query)
        if place.is_required
        and triple.object.startswith("?")
        and (triple.object in selected if pair.is_blind else triple.path[0].name in optional)
    ]
    for part in _each_and_all(places):
        shown = _shown(pair, [place.clause for place in part])
        query = _wrapped(pair.query, part)
        # With nothing else required, the first OPTIONAL is as good as required.
        if any(place.is_required for _, place in triples_of(query)):
            yield Edit("optional", query, f"with {shown} in OPTIONAL", when_wrapped)

    groups = [
        p
        for p in pair.query.placed
        if isinstance(p.clause, Group) and p.clause.opening == "OPTIONAL"
    ]
    for part in _each_and_all(groups):
        inner: dict[Clause, Sequence[Clause]] = {
            p.clause: p.clause.clauses for p in part if isinstance(p.clause, Group)
        }
        shown = _shown(pair, [clause for clauses in inner.values() for clause in clauses])
        yield Edit("optional", pair.query.changed(inner), f"with {shown} required", when_unwrapped)


def _wrapped(query: Query, places: Sequence[Placed]) -> Query:
    """Each triple in an OPTIONAL at the end of its select, with all that hangs on its object."""
    for place in places:
        triple = place.clause
        where = next((each for each in query.placed if each.clause is triple), None)
        if not isinstance(triple, Triple) or not where or not where.is_required:
            continue  # it went with an earlier one
        hanging = [p for t, p in triples_of(query) if t.subject == triple.object and p.is_required]
        moved = [where, *(each for each in hanging if each is not where)]
        select = next(each for each in reversed(where.parents) if isinstance(each, Query))
        rest = select.changed({each.clause: () for each in moved})
        group = Group("OPTIONAL", tuple(each.alone() for each in moved))
        query = query.changed({select: [rest.plus([group])]})
    return query


def _each_and_all(places: list[Placed]) -> list[list[Placed]]:
    return [[place] for place in places] + ([places] if len(places) > 1 else [])


def _shown(pair: Pair, clauses: Sequence[Clause]) -> str:
    return " . ".join(map(pair.spell, clauses))
