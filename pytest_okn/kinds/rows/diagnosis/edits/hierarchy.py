"""Edits of how far a query follows a hierarchy."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import Pair
from pytest_okn.kinds.rows.diagnosis.edits.pair import triples_of
from pytest_okn.kinds.rows.diagnosis.terms import SUBCLASS_OF
from pytest_okn.kinds.rows.diagnosis.terms import TEXT_SEARCHES
from pytest_okn.kinds.rows.diagnosis.terms import constants
from pytest_okn.kinds.rows.diagnosis.terms import is_name
from pytest_okn.kinds.rows.diagnosis.terms import local_name
from pytest_okn.kinds.rows.diagnosis.terms import predicates
from pytest_okn.kinds.rows.diagnosis.terms import uses
from pytest_okn.sparql.lexer import keywords
from pytest_okn.sparql.lexer import tokens
from pytest_okn.sparql.patterns import Clause
from pytest_okn.sparql.patterns import Group
from pytest_okn.sparql.patterns import Line
from pytest_okn.sparql.patterns import Placed
from pytest_okn.sparql.patterns import Query
from pytest_okn.sparql.patterns import Step
from pytest_okn.sparql.patterns import Triple
from pytest_okn.sparql.patterns import variables

_HIERARCHIES = re.compile(r"sub_?(class|property)_?of|broader\w*|narrower\w*", re.IGNORECASE)
_BELOW = "?below"


class _Closure(NamedTuple):
    """Everything under a term."""

    path: tuple[Step, ...]
    root: str
    graph: str | None = None

    def on(self, variable: str) -> Clause:
        triple = Triple(variable, self.path, self.root)
        return Group(self.graph, (triple,)) if self.graph else triple

    def first(self, variable: str) -> Query:
        """As a sub-select, which an engine works out once and not for every row."""
        return Query(f"SELECT DISTINCT {variable}", (self.on(variable),), is_nested=True)


def hierarchy(pair: Pair) -> Iterator[Edit]:
    yield from _depths(pair)
    theirs = list(_closures(pair.other))
    if not any(_closures(pair.query)):
        for closure in theirs:
            yield from _from_lists(pair, closure)
            yield from _from_label(pair, closure)
            yield from _from_keywords(pair, closure)
    yield from _from_terms(pair, theirs)


def _depths(pair: Pair) -> Iterator[Edit]:
    """A step that the query has, followed more or less far, or not at all."""
    theirs = [step for triple in pair.other.triples() for step in triple.path if step.modifier]
    for triple in pair.query.triples():
        for at, step in enumerate(triple.path):
            if not (_climbs(step) or any(step.name == each.name for each in theirs)):
                continue
            others = [step._replace(modifier=each) for each in ("*", "+", "?", "")]
            others += [
                each._replace(is_inverse=step.is_inverse)
                for each in theirs
                if set(predicates(triple)) & _names_in(each)
            ]
            for new in dict.fromkeys(each for each in others if each != step):
                path = (*triple.path[:at], new, *triple.path[at + 1 :])
                query = pair.query.changed({triple: [replace(triple, path=path)]})
                remark = _depth_remark(*pair.agent_and_key(step, new))
                yield pair.swap("hierarchy", query, step, new, remark)
            if shallow := _without_step(triple, at):
                remark = _reach_remark(agent_expands=not pair.edits_key)
                query = pair.query.changed({triple: [shallow]})
                yield pair.swap("hierarchy", query, triple, shallow, remark)


def _without_step(triple: Triple, at: int) -> Clause | None:
    if len(triple.path) > 1:
        return replace(triple, path=triple.path[:at] + triple.path[at + 1 :])
    name, term = sorted((triple.subject, triple.object), key=lambda end: not end.startswith("?"))
    if not term.startswith("?"):
        return Line("VALUES", f"VALUES {name} {{ {term} }}") if name.startswith("?") else None
    return Line("FILTER", f"FILTER({name} = {term})")


def _from_terms(pair: Pair, theirs: list[_Closure]) -> Iterator[Edit]:
    """A term that the query takes exactly, with all that is under it."""
    remark = _reach_remark(agent_expands=pair.edits_key)
    usual = (Step(SUBCLASS_OF, modifier="*"),)
    for use in uses(pair.query):
        clause = use.place.clause
        own = [each for each in theirs if each.root == use.term]
        is_exact = isinstance(clause, Triple) and not any(map(_climbs, clause.path))
        if use.role not in ("class", "entity") or not (own or use.role == "class" or pair.is_blind):
            continue
        for closure in own or [_Closure(usual, use.term)]:
            if is_exact:
                assert isinstance(clause, Triple)
                ends = (
                    _BELOW if end == use.term else end for end in (clause.subject, clause.object)
                )
                wider = Triple(next(ends), clause.path, next(ends))
                query = _with_first(pair.query, use.place, [wider], closure.first(_BELOW))
                shown = f"{pair.spell(wider)} . {pair.spell(closure.on(_BELOW))}"
                yield Edit(
                    "hierarchy", query, f"with {shown} in place of {pair.spell(clause)}", remark
                )
            elif not own and (listed := _listed(clause)) and listed[1] == [use.term]:
                query = _with_first(pair.query, use.place, [], closure.first(listed[0]))
                yield pair.swap("hierarchy", query, clause, closure.on(listed[0]), remark)


def _from_lists(pair: Pair, closure: _Closure) -> Iterator[Edit]:
    """Terms that were pasted in, such as descendants that another call fetched."""
    for place in pair.query.placed:
        if not (listed := _listed(place.clause)):
            continue
        name, terms = listed
        root = pair.spell(closure.root)
        values = f"VALUES {name} {{ {' '.join(terms)} }}"
        premise = pair.query.asking("*", [closure.first(name), values])
        if closure.root not in terms:
            longer = Line("VALUES", f"VALUES {name} {{ {closure.root} {' '.join(terms)} }}")
            query = pair.query.changed({place.clause: [longer]})
            remark = "" if pair.edits_key else "it left out the term itself"
            yield Edit("hierarchy", query, f"with {root} added to its list", remark, premise)
        query = _with_first(pair.query, place, [], closure.first(name))
        remark = _reach_remark(agent_expands=pair.edits_key)
        if len(terms) > 1 and not pair.edits_key:
            remark = f"its list of {len(terms)} terms is not the set of those under {root}"
        old = pair.spell(place.clause) if len(terms) == 1 else "that list"
        change = f"with {pair.spell(closure.on(name))} in place of {old}"
        yield Edit("hierarchy", query, change, remark, premise)


def _from_label(pair: Pair, closure: _Closure) -> Iterator[Edit]:
    """The term alone, found by its whole label."""
    for place in pair.query.placed:
        clause = place.clause
        if isinstance(clause, Triple) and clause.object.startswith('"'):
            namings = [(clause.subject, [place])]
        elif isinstance(clause, Line) and _equals_a_text(clause):
            labels = (p for p in triples_of(pair.query) if p[0].object in variables(clause))
            namings = [(triple.subject, [where, place]) for triple, where in labels]
        else:
            continue
        for name, places in (each for each in namings if each[0].startswith("?")):
            is_root = [f"VALUES {name} {{ {closure.root} }}", *(each.alone() for each in places)]
            query = _with_first(pair.query, place, [], closure.first(name))
            remark = _reach_remark(agent_expands=pair.edits_key)
            edit = pair.swap("hierarchy", query, clause, closure.on(name), remark)
            yield edit._replace(premise=pair.query.asking("*", is_root))


def _equals_a_text(line: Line) -> bool:
    is_search = not TEXT_SEARCHES.isdisjoint(keywords(line.text))
    return not is_search and any(not is_name(each) for each in constants(line.text))


def _from_keywords(pair: Pair, closure: _Closure) -> Iterator[Edit]:
    """Terms that were chosen by the words in their labels."""
    for place in pair.query.placed:
        search = place.clause
        if not (isinstance(search, Line) and TEXT_SEARCHES.intersection(keywords(search.text))):
            continue
        for triple in pair.query.triples():
            if triple.object in variables(search) and triple.subject.startswith("?"):
                query = _with_first(pair.query, place, [], closure.first(triple.subject))
                remark = "" if pair.edits_key else "it chose terms by a word in their labels"
                yield pair.swap("hierarchy", query, search, closure.on(triple.subject), remark)


def _closures(query: Query) -> Iterator[_Closure]:
    lists = dict(filter(None, (_listed(place.clause) for place in query.placed)))
    for triple, place in triples_of(query):
        backwards = tuple(step.reversed() for step in reversed(triple.path))
        for path, end in ((triple.path, triple.object), (backwards, triple.subject)):
            climb = tuple(itertools.dropwhile(lambda step: not _climbs(step), path))
            roots = lists.get(end, []) if end.startswith("?") else [end]
            if climb and all(map(_climbs, climb)) and len(roots) == 1:
                yield _Closure(climb, roots[0], place.graph)


def _listed(clause: Clause) -> tuple[str, list[str]] | None:
    """The variable and the IRIs of a VALUES, a BIND, or a FILTER with IN or =."""
    if not isinstance(clause, Line) or clause.keyword == "SERVICE":
        return None
    names, terms = variables(clause), constants(clause.text)
    is_plain = set(keywords(clause.text)) <= {"VALUES", "FILTER", "IN", "BIND", "AS"}
    has_negation = any(token.text == "!" for token in tokens(clause.text))
    if is_plain and not has_negation and len(names) == 1 and terms and all(map(is_name, terms)):
        return names[0], terms
    return None


def _with_first(query: Query, place: Placed, instead: list[Clause], first: Query) -> Query:
    """With a clause replaced, and ``first`` at the start of the select that it was in."""
    select = next(each for each in reversed(place.parents) if isinstance(each, Query))
    changed = select.changed({place.clause: instead})
    return query.changed({select: [replace(changed, clauses=(first, *changed.clauses))]})


def _climbs(step: Step) -> bool:
    return bool(step.modifier or _HIERARCHIES.fullmatch(local_name(step.name)))


def _names_in(step: Step) -> set[str]:
    return set(predicates(Triple("?s", (step,), "?o")))


def _depth_remark(agent: Step, key: Step) -> str:
    if agent.name != key.name:
        return "it follows other relations than the key"
    itself = [each.modifier in ("*", "?") for each in (agent, key)]
    deep = [each.modifier in ("*", "+") for each in (agent, key)]
    remarks = {
        "it left out the term itself": itself == [False, True],
        "it took in the term itself": itself == [True, False],
        "it goes only one level": deep == [False, True],
        "it goes past the first level": deep == [True, False],
    }
    return ", and ".join(remark for remark, holds in remarks.items() if holds)


def _reach_remark(*, agent_expands: bool) -> str:
    return f"it {'took in' if agent_expands else 'left out'} what is below the term"
