"""Edits of what a query names, and of the way that it takes through the graph."""

import itertools
from collections import Counter
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pytest_okn.graph.facts import is_label
from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.edits.pair import with_steps
from pytest_okn.kinds.rows.diagnosis.terms import closest
from pytest_okn.kinds.rows.diagnosis.terms import likeness
from pytest_okn.query.nodes import AGGREGATES
from pytest_okn.query.nodes import NEGATIONS
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import Filter
from pytest_okn.query.nodes import From
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Operation
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.uses import formulas
from pytest_okn.query.uses import names_and_strings
from pytest_okn.query.uses import predicates
from pytest_okn.query.uses import uses

_MOST_TERMS = 8  # to put in one term's place
_SAME_SORT = {"class": "entity"}


def directions(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that turn a triple, or one step of a path, the other way round.

    ``:york :livesIn ?who`` becomes ``?who :livesIn :york``.
    """
    if pair.edits_key and not pair.is_blind:
        return  # the agent's query shows which way round it has each step
    theirs = set(predicates(pair.theirs))
    # Where some rows are right, a triple that the key has too is not the one that is at fault.
    differs = pair.same_columns and (pair.own_conditions or pair.other_conditions)
    alike = set(map(pair.adopt, pair.theirs.triples)) if differs else set()
    for triple in (each for each in pair.query.triples if each not in alike):
        if _gives_a_label(triple) and pair.is_blind:
            continue  # reversed, it would give the IRIs for their labels
        if not (
            pair.is_blind or theirs.intersection(triple.predicates) or not triple.variables[1:]
        ):
            continue
        if len(triple.path) > 1:
            for at, step in enumerate(triple.path):
                yield pair.replacing("reversed", triple, with_steps(triple, at, step.reversed()))
        elif not isinstance(triple.object, Literal) and not _names_a_class(triple):
            yield pair.replacing("reversed", triple, triple.reversed())


def _gives_a_label(triple: Triple) -> bool:
    return _is_a_label(triple.path[-1])


def _is_a_label(step: Step) -> bool:
    return isinstance(step.link, Iri) and is_label(step.link)


def anchors(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that change a triple's subject or object to the variable in the other query's.

    ``?book :phone ?phone`` becomes ``?who :phone ?phone``.
    """
    own, bound = pair.query.triples, set(pair.shared.values())
    theirs = [each for each in map(pair.adopt, pair.theirs.triples) if each not in own]
    for triple, other in itertools.product(own, theirs):
        path = pair.spell(triple.path)
        if (triple.path[0], triple.object) == (other.path[0], other.object):
            end, new = other.subject, replace(triple, subject=other.subject)
            remark = f"it asks {path} of another thing than the key does"
        elif (triple.subject, triple.path) == (other.subject, other.path):
            end, new = other.object, replace(triple, object=other.object)
            remark = f"its {path} does not lead to the same thing as in the key"
        else:
            continue
        if end in bound and new != triple:
            yield pair.replacing("wrong-term", triple, new, remark)


def hops(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that give a property path a step more or a step fewer.

    One counts as a missing hop only if the key has that step.
    ``?b :price ?cost`` becomes ``?b :price/:amount ?cost``.
    """
    longer, shorter = pair.agent_and_key("missing-hop", "wrong-term")
    for triple in pair.query.triples:
        for at, step in enumerate(triple.path):
            for steps in dict.fromkeys(_extensions(triple, step, pair)):
                if _can_be_walked(with_steps(triple, at, *steps), pair):
                    yield pair.rerouting(longer, triple, at, *steps)
            if len(triple.path) > 1 and not step.modifier:
                yield pair.rerouting(shorter, triple, at)


def shortcuts(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that leave out a step between two variables, by making them one.

    ``?b :price ?p . ?p :amount ?n FILTER(?n > 9)`` becomes ``?b :price ?p FILTER(?p > 9)``.
    """
    _, shorter = pair.agent_and_key("missing-hop", "wrong-term")
    own = pair.query.triples if pair.is_blind else pair.own_conditions
    for triple in (each for each in own if isinstance(each, Triple)):
        if triple.is_required and not _gives_a_label(triple):
            near, far, rest = triple.subject, triple.object, pair.tree.replace(triple)
            joins = {name for each in rest.query.clauses for name in each.variables}
            if near != far and {near, far} <= joins:
                verb = "were" if pair.edits_key else "should be"
                remark = f"{near} and {far} {verb} merged into one variable"
                yield pair.swap(shorter, rest.substitute({far: near}), triple, "", remark)


def _can_be_walked(triple: Triple, pair: QueryPair) -> bool:
    """Return False if ``triple``, which an edit proposes, is all but sure to match nothing.

    That is so if its path continues from a literal, or it takes a class for a thing or the reverse.
    To run such an edit would waste one of the few queries allowed.
    """
    texts = {t.path[-1].link for t in pair.theirs.triples if isinstance(t.object, Literal)}
    from_text = (s.is_inverse and (s.link in texts or _is_a_label(s)) for s in triple.path[:1])
    past_text = (not s.is_inverse and _is_a_label(s) for s in triple.path[:-1])
    if any(from_text) or any(past_text) or any(s.modifier and _is_a_label(s) for s in triple.path):
        return False
    classes = {t.object for q in (pair.query, pair.theirs) for t in q.triples if _gives_a_type(t)}
    if isinstance(triple.object, Iri) and _gives_a_type(triple) != (triple.object in classes):
        return triple.object in pair.theirs.constants
    return True


def _names_a_class(triple: Triple) -> bool:
    return _gives_a_type(triple) and isinstance(triple.object, Iri)


def _gives_a_type(triple: Triple) -> bool:
    return RDF_TYPE in triple.predicates


def _extensions(triple: Triple, step: Step, pair: QueryPair) -> Iterator[tuple[Step, Step]]:
    """Yield two-step paths that could replace ``step``, by adding a step before or after.

    Each is a path that the other query has and the edited query lacks.
    """
    own, theirs = _turns(pair.query), _turns(pair.theirs)
    taken = set(triple.predicates) - {one.link for one, other in theirs if one == other}
    # A variable is the right one if it has two of the steps that leave one of the other query's,
    # or if it leads to the right values.
    siblings = {one.link for one, other in own if other == step and (one, other) in theirs}
    is_placed = step.link == RDF_TYPE or bool(siblings - {RDF_TYPE})
    is_placed |= triple.object in pair.same_columns.values()
    for turn in (each for each in theirs if step in each and each not in own):
        more = turn[1] if turn[0] == step else turn[0]
        is_new = more.link in pair.predicates_lacked and more.link not in (*taken, RDF_TYPE)
        leads_back = more is turn[0] and more.is_inverse
        if is_new and not more.modifier and not (leads_back and is_placed):
            yield turn


def _turns(query: Select) -> list[tuple[Step, Step]]:
    """Return each pair of predicates that the query walks one after the other, both ways round.

    They are neighbours in a property path, or belong to triples that share a variable.
    """
    turns: list[tuple[Step, Step]] = []
    arriving: dict[Node, list[Step]] = defaultdict(list)
    for triple in query.triples:
        turns += itertools.pairwise(triple.path)
        arriving[triple.object].append(triple.path[-1])
        arriving[triple.subject].append(triple.path[0].reversed())
    for node, steps in arriving.items():
        if isinstance(node, Var):
            turns += [(one, other.reversed()) for one, other in itertools.combinations(steps, 2)]
    return [*turns, *((after.reversed(), before.reversed()) for before, after in turns)]


def terms(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that replace a predicate, value, filter or graph with the other query's.

    ``?who :livesIn :bath`` becomes ``?who :livesIn :york``.
    """
    yield from _predicates(pair)
    own, theirs = _values(pair.query), _values(pair.theirs)
    guessed = {term: "entity" if isinstance(term, Iri) else "literal" for term in pair.more_terms}
    unused = {term: sort for term, sort in (theirs | guessed).items() if term not in own}
    for listing in (each for each in pair.query.find_all(Values) if each.constants[1:]):
        for new in (
            t for t in unused if not closest(t, listing.constants) and not listing.names[1:]
        ):
            if unused[new] == own.get(listing.constants[0]):
                longer = replace(listing, rows=((new,), *listing.rows))
                tree = pair.tree.replace(listing, longer)
                yield pair.swap(
                    "wrong-term", tree, "", new, "its VALUES lacks one of the key's terms"
                )
    for old in (term for term in own if term not in theirs):
        # A name in quotes may have been meant for the IRI that ends in it.
        others = [new for new, sort in unused.items() if sort == own[old] or likeness(old, new) > 1]
        for new in sorted(others, key=lambda new: -likeness(old, new))[:_MOST_TERMS]:
            yield pair.swap("wrong-term", pair.tree.substitute({old: new}), old, new)
    yield from _filters(pair)
    yield from _formulas(pair)
    yield from _routes(pair)
    yield from _datasets(pair)


def _values(query: Select) -> dict[Node, str]:
    """Map each constant that the query looks for to its role, with a class as an entity.

    Predicates are left out. So are thresholds, which ``_filters`` edits.
    """
    return {
        use.term: _SAME_SORT.get(use.role, use.role)
        for use in uses(query)
        if use.role != "predicate" and not isinstance(use.clause, From | Column)
        if isinstance(use.clause, Triple) or use.term in names_and_strings(use.term)
    }


def _predicates(pair: QueryPair) -> Iterator[Edit]:
    spare = Counter(predicates(pair.query)) - Counter(predicates(pair.theirs))
    # A column may be filled from another predicate than the key's, which the query also has.
    unshared = set(pair.theirs.variables) - set(pair.same_columns)
    columns = [each.path[-1].link for each in pair.theirs.triples if each.object in unshared]
    for triple in pair.query.triples:
        more = columns if triple.object in pair.query.variables and pair.same_columns else []
        # Any other predicate there would switch the key's negation off, which shows nothing.
        if pair.edits_key and not pair.is_blind and triple.is_within(*NEGATIONS):
            continue
        for at, step in enumerate(triple.path):
            if step.link in spare:
                lacked = sorted(pair.predicates_lacked, key=lambda new: -likeness(step.link, new))
                for link in [*lacked, *more, *pair.more_predicates][:_MOST_TERMS]:
                    if _can_be_walked(
                        with_steps(triple, at, new := replace(step, link=link)), pair
                    ):
                        yield pair.rerouting("wrong-term", triple, at, new)


def _routes(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that swap a predicate that only this query has for two of the other's steps.

    ``?b :town ?t`` becomes ``?b :author/:livesIn ?t``.
    """
    theirs, lacked = set(predicates(pair.theirs)), pair.predicates_lacked
    routes = [turn for turn in _turns(pair.theirs) if all(step.link in lacked for step in turn)]
    for triple in pair.query.triples:
        if (
            len(triple.path) == len(triple.predicates) == 1
            and triple.predicates[0] not in theirs
            and not _gives_a_label(triple)
        ):
            usable = [each for each in routes if _can_be_walked(replace(triple, path=each), pair)]
            for route in usable[:_MOST_TERMS]:
                yield pair.rerouting("wrong-term", triple, 0, *route)


def _datasets(pair: QueryPair) -> Iterator[Edit]:
    own, theirs = (" ".join(map(pair.spell, each.dataset)) for each in (pair.query, pair.theirs))
    if own != theirs:
        when_added, when_removed = pair.agent_and_key("constraint-dropped", "constraint-added")
        tree = pair.tree.change(pair.query, dataset=pair.theirs.dataset)
        name = "wrong-term" if own and theirs else when_added if theirs else when_removed
        yield Edit(name, tree, own, theirs)


def _filters(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that swap a FILTER, BIND or VALUES for the other query's on the same variable.

    ``FILTER(?n > 3)`` becomes ``FILTER(?n >= 5)``.
    """
    for old, other in itertools.product(pair.own_conditions, pair.other_conditions):
        if isinstance(old, Filter | Bind | Values) and type(old) is type(other):
            new = pair.adopt(other)
            if set(new.variables) & set(old.variables):
                yield pair.replacing(_how_they_differ(*pair.agent_and_key(old, new)), old, new)


def _formulas(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that replace a BIND's or a column's expression with the other query's.

    The two must use the same variables, and no aggregate.
    """

    def computed(query: Select) -> list[Node]:
        return [
            each for _, each in formulas(query) if each.variables and not each.calls(*AGGREGATES)
        ]

    for old, new in itertools.product(computed(pair.query), map(pair.adopt, computed(pair.theirs))):
        if old != new and set(old.variables) == set(new.variables):
            yield pair.replacing(
                "counting" if _are_arithmetic(old, new) else "wrong-term", old, new
            )


def _are_arithmetic(*formulas: Node) -> bool:
    return not any(map(names_and_strings, formulas))


def _how_they_differ(agent: Node, key: Node) -> str:
    if isinstance(agent, Bind) and _are_arithmetic(agent, key):
        return "counting"
    own, right = _conjuncts(agent), _conjuncts(key)
    if own < right:
        return "constraint-dropped"
    return "constraint-added" if own > right else "wrong-term"


def _conjuncts(node: Node) -> set[Node]:
    """Return the tests that a FILTER joins with ``&&``."""
    if isinstance(node, Filter) or (isinstance(node, Operation) and node.operator == "&&"):
        return {each for child in node.children() for each in _conjuncts(child)}
    return {node}
