"""Edits of what a query names, and of the way that it takes through the graph."""

import itertools
from collections import Counter
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import Pair
from pytest_okn.kinds.rows.diagnosis.edits.pair import normal
from pytest_okn.kinds.rows.diagnosis.terms import constants
from pytest_okn.kinds.rows.diagnosis.terms import is_label
from pytest_okn.kinds.rows.diagnosis.terms import is_name
from pytest_okn.kinds.rows.diagnosis.terms import likeness
from pytest_okn.kinds.rows.diagnosis.terms import predicates
from pytest_okn.kinds.rows.diagnosis.terms import uses
from pytest_okn.sparql.lexer import tokens
from pytest_okn.sparql.patterns import RDF_TYPE
from pytest_okn.sparql.patterns import Line
from pytest_okn.sparql.patterns import Query
from pytest_okn.sparql.patterns import Step
from pytest_okn.sparql.patterns import Triple
from pytest_okn.sparql.patterns import renamed
from pytest_okn.sparql.patterns import variables
from pytest_okn.sparql.reader import read_query

_MOST_TERMS = 8  # to put in one term's place
_SAME_SORT = {"class": "entity"}


def directions(pair: Pair) -> Iterator[Edit]:
    if pair.edits_key and not pair.is_blind:
        return  # the agent's query shows which way round it has each step
    theirs = set(predicates(pair.other))
    for triple in pair.query.triples():
        if is_label(triple.predicate) and pair.is_blind:
            continue  # that gives the IRIs for their labels
        if not (pair.is_blind or theirs.intersection(predicates(triple))):
            continue
        if len(triple.path) > 1:
            for at, step in enumerate(triple.path):
                new = _with_steps(triple, at, step.reversed())
                yield pair.swap("reversed", pair.query.changed({triple: [new]}), triple, new)
        elif triple.object.startswith(("?", "<")):
            new = Triple(triple.object, triple.path, triple.subject)
            yield pair.swap("reversed", pair.query.changed({triple: [new]}), triple, new)


def hops(pair: Pair) -> Iterator[Edit]:
    """A step more or fewer. It is a missing hop only if the key is the one that has it."""
    longer, shorter = pair.agent_and_key("missing-hop", "wrong-term")
    for triple in pair.query.triples():
        for at, step in enumerate(triple.path):
            for steps in dict.fromkeys(_extensions(step, pair)):
                new = _with_steps(triple, at, *steps)
                query = pair.query.changed({triple: [new]})
                yield pair.swap(longer, query, triple.predicate, new.predicate)
            if len(triple.path) > 1 and not step.modifier:
                new = _with_steps(triple, at)
                query = pair.query.changed({triple: [new]})
                yield pair.swap(shorter, query, triple.predicate, new.predicate)
        # A step to a variable, left out by making its two ends one.
        ends = (triple.subject, triple.object)
        is_own = pair.is_blind or any(triple is each.clause for each in pair.own_conditions)
        if is_own and all(end.startswith("?") for end in ends) and not is_label(triple.predicate):
            rest = str(pair.query.changed({triple: []}))
            if set(ends) <= set(variables(rest)):
                query = read_query(renamed(rest, {ends[1]: ends[0]}))
                yield Edit(shorter, query, f"without the step {pair.spell(triple)}")


def _extensions(step: Step, pair: Pair) -> Iterator[tuple[Step, Step]]:
    """``step`` with one before or after it, as the other query has them."""
    for turn in _turns(pair.other):
        if step in turn:
            more = turn[1] if turn[0] == step else turn[0]
            if pair.predicates_lacked[more.name] and more.name != RDF_TYPE and not more.modifier:
                yield turn


def _turns(query: Query) -> list[tuple[Step, Step]]:
    """Each two steps that follow one another, both ways round."""
    turns: list[tuple[Step, Step]] = []
    arriving: dict[str, list[Step]] = defaultdict(list)
    for triple in query.triples():
        turns += itertools.pairwise(triple.path)
        arriving[triple.object].append(triple.path[-1])
        arriving[triple.subject].append(triple.path[0].reversed())
    for node, steps in arriving.items():
        if node.startswith("?"):
            turns += [(one, other.reversed()) for one, other in itertools.combinations(steps, 2)]
    return [*turns, *((after.reversed(), before.reversed()) for before, after in turns)]


def terms(pair: Pair) -> Iterator[Edit]:
    yield from _predicates(pair)
    own, theirs = (
        {
            use.term: _SAME_SORT.get(use.role, use.role)
            for use in uses(query)
            if use.role != "predicate"
        }
        for query in (pair.query, pair.other)
    )
    guessed = {term: "entity" if is_name(term) else "literal" for term in pair.more_terms}
    unused = {term: sort for term, sort in (theirs | guessed).items() if term not in own}
    for old in (term for term in own if term not in theirs):
        # A name in quotes may have been meant for the IRI that ends in it.
        others = [new for new, sort in unused.items() if sort == own[old] or likeness(old, new) > 1]
        for new in sorted(others, key=lambda new: -likeness(old, new))[:_MOST_TERMS]:
            edit = pair.swap("wrong-term", with_term(pair.query, old, new), old, new)
            yield edit._replace(swap=(old, new))
    yield from _filters(pair)
    yield from _routes(pair)
    yield from _datasets(pair)


def with_term(query: Query, old: str, new: str) -> Query:
    is_one_token = len(list(tokens(old))) == 1
    return read_query(
        renamed(str(query), {old: new}) if is_one_token else str(query).replace(old, new)
    )


def _predicates(pair: Pair) -> Iterator[Edit]:
    spare = Counter(predicates(pair.query)) - Counter(predicates(pair.other))
    for triple in pair.query.triples():
        for at, step in enumerate(triple.path):
            others = sorted(pair.predicates_lacked, key=lambda new: -likeness(step.name, new))
            others += pair.more_predicates
            for name in others[:_MOST_TERMS] if spare[step.name] else ():
                new = _with_steps(triple, at, step._replace(name=name))
                edit = pair.swap("wrong-term", pair.query.changed({triple: [new]}), step.name, name)
                yield edit._replace(swap=(step.name, name))


def _routes(pair: Pair) -> Iterator[Edit]:
    """Two steps of the other query's, for one that only this query takes."""
    theirs, lacked = set(predicates(pair.other)), pair.predicates_lacked
    routes = [turn for turn in _turns(pair.other) if all(lacked[step.name] for step in turn)]
    for triple in pair.query.triples():
        if len(triple.path) == 1 and theirs.isdisjoint(predicates(triple)):
            for route in routes[:_MOST_TERMS]:
                new = replace(triple, path=route)
                query = pair.query.changed({triple: [new]})
                yield pair.swap("wrong-term", query, triple.predicate, new.predicate)


def _datasets(pair: Pair) -> Iterator[Edit]:
    own, theirs = pair.query.dataset, pair.other.dataset
    when_added, when_removed = pair.agent_and_key("constraint-dropped", "constraint-added")
    query = replace(pair.query, dataset=theirs)
    if own and theirs:
        yield pair.swap("wrong-term", query, own, theirs)
    elif theirs:
        yield Edit(when_added, query, f"with {pair.spell(theirs)} added")
    elif own:
        yield Edit(when_removed, query, f"without {pair.spell(own)}")


def _filters(pair: Pair) -> Iterator[Edit]:
    """Another threshold, operator or function, on the same variable."""
    for own, other in itertools.product(pair.own_conditions, pair.other_conditions):
        old, new = own.clause, other.clause
        if isinstance(old, Line) and isinstance(new, Line) and old.keyword == new.keyword:
            new = pair.adopt_clause(new)
            if set(variables(new)) & set(variables(old)):
                name = _how_they_differ(*pair.agent_and_key(old.text, str(new)))
                yield pair.swap(name, pair.query.changed({old: [new]}), old, new)


def _how_they_differ(agent: str, key: str) -> str:
    if agent.upper().startswith("BIND") and not constants(agent + key):  # mere arithmetic
        return "counting"
    own, right = (set(normal(text).removeprefix("FILTER ").split(" & & ")) for text in (agent, key))
    if own < right:
        return "constraint-dropped"
    return "constraint-added" if own > right else "wrong-term"


def _with_steps(triple: Triple, at: int, *steps: Step) -> Triple:
    return replace(triple, path=(*triple.path[:at], *steps, *triple.path[at + 1 :]))
