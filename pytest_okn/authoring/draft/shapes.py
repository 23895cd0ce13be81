"""The shapes of question. Each is a function from some hops to questions about them.

A shape only proposes. Whether the data makes its trap bite is found by running the mistake.
"""

import itertools
import re
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from pytest_okn.authoring.draft import routes
from pytest_okn.authoring.draft.english import plural
from pytest_okn.authoring.draft.routes import Hops
from pytest_okn.authoring.draft.sketch import Anchor
from pytest_okn.authoring.draft.sketch import Hop
from pytest_okn.authoring.draft.sketch import Sketch
from pytest_okn.authoring.draft.sketch import Walk
from pytest_okn.authoring.draft.sketch import anchors
from pytest_okn.authoring.draft.sketch import as_filter
from pytest_okn.authoring.draft.sketch import as_stated
from pytest_okn.authoring.draft.sketch import column_for
from pytest_okn.authoring.draft.sketch import name_for
from pytest_okn.authoring.draft.sketch import typed
from pytest_okn.authoring.draft.sketch import variable_for
from pytest_okn.authoring.draft.survey import Survey
from pytest_okn.authoring.draft.survey import namespace_of
from pytest_okn.authoring.draft.survey import upwards
from pytest_okn.graph.facts import can_be_asked_for
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Var

_FILTERED_VALUES = 6  # on one route: each costs queries before there is a question to try
_LEAST_OVERLAP = 0.1  # of a sample of one graph's identifiers, found in the other


def lookup(survey: Survey, hops: Hops) -> Iterator[Sketch]:
    """Yield questions that ask for the things one hop from a named value.

    For example: Which genes are associated with the disease "Marfan syndrome"?
    """
    for anchor in anchors(survey, hops[0]):
        walk = Walk.along(hops, anchor)
        yield Sketch(anchor.text, walk.listed(is_one=not hops[0].fans_out), walk.key)


def narrower_terms(survey: Survey, hops: Hops) -> Iterator[Sketch]:
    """Yield questions about a term whose narrower terms count too.

    For example: Which diseases have the phenotype "Cholestasis"? Each comes with a wrong query that
    matches that term alone, and misses the diseases that have only a narrower one.
    """
    (hop,), term = hops, variable_for(hops[0].far.noun, [variable_for(hops[0].near.noun)])
    kinds = [each for each in survey.hierarchies_of(hop.far.examples) if not each.is_of_parts]
    graphs = hop.link.needs.union(*(each.graphs for each in kinds))
    for anchor in anchors(survey, hop, is_broad=True):
        below = Triple(term, (replace(upwards(kinds), modifier="*"),), anchor.node)
        if survey.has_parts(term, *anchor.clauses, below):
            continue
        exact = Walk.start(hop, anchor)
        key = Walk.start(hop, Anchor(anchor.text, term, (*anchor.clauses, below))).key
        # Given a class as a triple, Oxigraph starts there, and follows the path from each member.
        classes = [each for each in typed(hop.near, key.thing) if each in key.where]
        key = replace(key.without(classes).plus(*map(as_filter, classes)), graphs=graphs)
        mistake = "root term only", replace(exact.key, graphs=graphs)
        yield Sketch(anchor.text, exact.listed(), key, mistake, has_exact_arm=True)


def shared_predicate(survey: Survey, hops: Hops) -> Iterator[Sketch]:
    """Yield questions that need a class, since other classes use the same predicate.

    For example: How many loans have the book "Kim"? Reservations have a book too. Each question
    comes with a wrong query that leaves out the class.
    """
    (hop,) = hops
    for anchor in anchors(survey, hop):
        walk = Walk.start(hop, anchor)
        mistake = f"class left out, so not only {plural(hop.near.noun)}"
        for question, key in [(walk.listed(), walk.key)] * bool(hop.near.naming) + [walk.counted()]:
            untyped = key.without(typed(hop.near, key.thing))
            yield Sketch(anchor.text, question, key, (mistake, untyped))


def count(survey: Survey, hops: Hops) -> Iterator[Sketch]:
    """Yield questions whose count is wrong without DISTINCT.

    For example: How many suppliers do the products of a category have? Several products share a
    supplier.
    """
    for anchor in anchors(survey, hops[0], least=3):
        question, key = Walk.along(hops, anchor).counted()
        mistake = f"each {key.sort.noun} counted once for each {hops[0].near.noun}"
        yield Sketch(anchor.text, question, key, (mistake, replace(key, count="COUNT(*)")))


def path(survey: Survey, hops: Hops) -> Iterator[Sketch]:
    """Yield questions that follow two or three hops from a named value.

    For example: Take the loans of the book "Kim". Which members are the borrowers of those loans?
    """
    for anchor in anchors(survey, hops[0]):
        walk, short = Walk.along(hops, anchor), Walk.along(hops[:-1], anchor).key
        if short.sort.naming or short.sort.form == "text":
            mistake = f"stops at the {plural(short.sort.noun)}, one step short", short
        elif not survey.is_small(hops[-1].link.predicate):
            return
        else:
            start = [c for c in short.where if c not in typed(short.sort, short.thing)]
            loose = walk.key.without(start)
            mistake = f"any {short.sort.noun} will do: the path is not followed to its start", loose
        yield Sketch(anchor.text, walk.listed(), walk.key, mistake)


def top(survey: Survey, hops: Hops) -> Iterator[Sketch]:
    """Yield questions that ask for the top 5 or top 3 things, by a number or a count.

    For example, one asks for the 5 suppliers with the most products, with ties broken by name.
    """
    (hop,), thing = hops, variable_for(hops[0].near.noun)
    if not survey.is_small(hop.link.predicate):
        return
    far = variable_for(hop.far.noun, [thing])
    key = Walk.start(hop, Anchor("", far)).key.of_class(hop.far, far)
    key = replace(key, measure=far)
    measure, second = f"its {hop.far.noun}", f"its {hop.far.noun}"
    if hop.far.form == "thing":
        key = replace(key, count=f"COUNT(DISTINCT {far})", measure=Var("count"))
        nouns, which = plural(hop.far.noun), hop.reversed().wording("it").clause
        measure = f"its number of {nouns}" if which == "of it" else f"the number of {nouns} {which}"
        second = "that number"
    note = as_stated(hop.near, hop.far)
    word = name_for(hop.near)
    ranked = f"DESC({key.measure}) {key.shown}"
    mistakes = {
        "ties broken the other way": f"DESC({key.measure}) DESC({key.shown})",
        "numbers sorted as text": f"DESC(STR({key.measure})) {key.shown}",
        "ranked from the lowest": f"{key.measure} {key.shown}",
    }
    if key.count:  # nobody keeps a count as text
        del mistakes["numbers sorted as text"]
    for (mistake, order), limit in itertools.product(mistakes.items(), (5, 3)):
        question = (
            f"Rank each {hop.near.noun} by {measure}, highest first, and "
            f"break ties by {word} in ascending alphabetical order. Which are the first {limit}?"
            f"{note} Return two columns: {column_for(hop.near)}, and {second}."
        )
        cut = replace(key, order=ranked, limit=limit)
        yield Sketch(f"by {hop.far.noun}", question, cut, (mistake, replace(cut, order=order)))


def join_filter(survey: Survey, hops: Hops) -> Iterator[Sketch]:
    """Yield two-hop questions with a condition on the things in the middle.

    For example: Take a category's products whose weight is above 15. What are their suppliers?
    """
    first, last = hops
    tests = [each for each in routes.conditions_on(survey, first.near) if each.link != last.link]
    for anchor in itertools.islice(anchors(survey, first, least=3), _FILTERED_VALUES):
        start = Walk.start(first, anchor)
        for test in survey.shuffled(tests, anchor.text)[:2]:
            for walk in itertools.islice(_narrowed(survey, start, test, anchor), 1):
                whole = walk.then(last)
                dropped = replace(start.then(last).key, graphs=whole.key.graphs)
                mistake = f"the condition on the {test.far.noun} dropped", dropped
                yield Sketch(anchor.text, whole.listed(), whole.key, mistake)


def cross_graph(survey: Survey, hops: Hops) -> Iterator[Sketch]:
    """Yield questions that join two graphs or namespaces, rewriting IRIs if need be.

    For example: Take the genes that participate in a process. How many diseases do they have in the
    other graph?
    """
    *_, first, last = hops
    old, new = first.near.namespace, last.far.namespace
    if (remark := _overlap(survey, first, last)) is None:
        return
    if old == new:
        for each in path(survey, hops):
            yield each._replace(key=replace(each.key, remark=remark))
        return
    for anchor in anchors(survey, first):
        start = Walk.start(first, anchor)
        thing = start.key.thing
        same = variable_for(f"same {first.near.noun}")
        rewritten = f"CONCAT({Literal(new)}, STRAFTER(STR({thing}), {Literal(old)}))"
        bind = f"BIND(IRI({rewritten}) AS {same})"
        # A count, since the join without the rewrite finds nothing, and 0 is an answer to match.
        question, key = start._replace(key=start.key.plus(bind)).then(last, same).counted()
        mistake = "identifiers joined without a rewrite", start.then(last).counted()[1]
        yield Sketch(anchor.text, question, replace(key, remark=remark), mistake)


def _narrowed(survey: Survey, walk: Walk, test: Hop, start: Anchor) -> Iterator[Walk]:
    """Yield copies of the partial question ``walk``, each filtered on the predicate of ``test``.

    The filter is a numeric threshold, or a named value other than ``start``, which the question
    names already. Some of the things that ``walk`` finds pass it.
    """
    thing, graphs = walk.key.thing, test.link.needs
    if test.far.form != "number":
        for anchor in anchors(survey, test, walk.key, least=2):
            if anchor.text != start.text and not (anchor.clauses and start.clauses):
                where = (*anchor.clauses, test.triple(thing, anchor.node))
                yield walk.narrowed(test.wording(anchor).clause, *where, graphs=graphs)
        return
    value = variable_for(test.far.noun, [thing])
    pattern = " ".join(map(str, [*walk.key.where, test.triple(thing, value)]))
    rows = survey.rows(f"SELECT {value} {{ {pattern} }} LIMIT 200")
    texts = (term.value for (term,) in rows if term)
    numbers = sorted({Decimal(t) for t in texts if re.fullmatch(r"-?\d+(\.\d+)?([eE]-?\d+)?", t)})
    if len(numbers) > 1:
        at = len(numbers) * 2 // 3
        written = _threshold(numbers[at - 1], numbers[at])
        above = test.triple(thing, value), f"FILTER({value} > {written})"
        yield walk.narrowed(f"whose {test.far.noun} is above {written}", *above, graphs=graphs)


def _threshold(low: Decimal, high: Decimal) -> str:
    """Return a short number that parts two values. Engines differ on a float that equals it."""
    if low == low.to_integral():
        return f"{low.to_integral():f}"
    rounded = (Decimal(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 30))
    return f"{next((each for each in rounded if low < each < high), low):f}"


def _overlap(survey: Survey, first: Hop, last: Hop) -> str | None:
    """Return a sentence on how many sampled results of ``first`` join with ``last``, or None.

    It is None if too few do, or if rewriting their IRIs into ``last``'s namespace would lose some
    that join as they are. Two namespaces may both number their things from 1, so a rewrite needs
    more support: equal names, or else similar namespaces or identifiers that are not plain numbers.
    """
    old, new = first.near.namespace, last.far.namespace
    own, theirs, other = Var("own"), Var("thing"), Var("other")
    pattern = f"SELECT {own} {{ {first.triple(own, other)} }} LIMIT 2000"
    rows = survey.rows(f"SELECT DISTINCT {own} {{ {{ {pattern} }} }} ORDER BY {own} LIMIT 200")
    things = [t for (t,) in rows if t and namespace_of(t) == old and can_be_asked_for(t)]
    twins = {each._replace(value=new + each.value.removeprefix(old)): each for each in things}
    known = f"FILTER EXISTS {{ {last.triple(other, theirs)} }}"
    asked = list({**twins, **dict.fromkeys(things)})
    found = [t for (t,) in survey.facts.for_each("?thing", asked, "?thing", known) if t]
    if not twins.keys() >= set(found):  # some join as they are, and a rewrite would lose them
        return None
    if old != new and first.near.naming and last.far.naming:
        names = survey.facts.names_of([*found, *(twins[each] for each in found)])
        called = {each.thing: each.label.value.casefold() for each in sorted(names, key=str)}
        found = [each for each in found if called.get(each) == called.get(twins[each])]
    elif old != new and not routes.are_named_alike(old, new):
        found = [each for each in found if not each.value.removeprefix(new).isdigit()]
    if len(found) < max(2, _LEAST_OVERLAP * len(things)):
        return None
    how = "spelt alike" if old == new else "in another namespace"
    nouns = plural(first.near.noun)
    return f"{len(found)} of {len(things)} sampled {nouns} are on both sides, {how}."


class Shape(NamedTuple):
    """A sort of question, and where in a graph to try it."""

    name: str  # the record's category
    trap: str  # for the report of what was not found
    where: Callable[[Survey], Sequence[Hops]]
    sketches: Callable[[Survey, Hops], Iterator[Sketch]]


SHAPES = (
    Shape(
        "narrower-terms",
        "a category whose members sit under narrower terms",
        routes.to_categories,
        narrower_terms,
    ),
    Shape(
        "shared-predicate",
        "a predicate that several classes use",
        routes.along_shared_predicates,
        shared_predicate,
    ),
    Shape("count", "a count that needs DISTINCT", routes.that_merge, count),
    Shape(
        "path", "a path that goes backwards, or through a node with no name", routes.that_turn, path
    ),
    Shape("top-n", "a ranking with a clear top", routes.to_measures, top),
    Shape(
        "join-filter",
        "a filter that changes the answer across a join",
        routes.through_several,
        join_filter,
    ),
    Shape(
        "cross-graph",
        "two graphs that share an identifier, or nearly do",
        routes.across_graphs,
        cross_graph,
    ),
    Shape("lookup", "a plain look-up", routes.of_one_hop, lookup),
)
