"""Where in a surveyed graph each shape of question may fit. Nothing here sends a query.

A route is the hops from the value that a question names to the things that it asks for.
"""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable
from collections.abc import Iterable

from pytest_okn.authoring.draft.sketch import Hop
from pytest_okn.authoring.draft.survey import Sort
from pytest_okn.authoring.draft.survey import Survey

Hops = tuple[Hop, ...]

_MOST_ROUTES = 2000  # of one length
_MOST_BRANCHES = 10  # from one route
_SAYS_NOTHING = {
    "org",
    "com",
    "net",
    "gov",
    "edu",
    "example",
    "resource",
    "entity",
    "data",
    "id",
    "ns",
}


def of_one_hop(survey: Survey) -> list[Hops]:
    """Return the one-predicate paths, rdf:type included, whose results an answer can list."""
    return _listable([*_singles(survey), *((Hop(link, True),) for link in survey.class_links())])


def to_categories(survey: Survey) -> list[Hops]:
    """Return the one-predicate paths whose objects are terms in a taxonomy.

    A hierarchy of parts does not count as one.
    """
    return [
        (hop,)
        for (hop,) in of_one_hop(survey)
        if hop.is_forwards
        and not all(each.is_of_parts for each in survey.hierarchies_of(hop.far.examples))
    ]


def along_shared_predicates(survey: Survey) -> list[Hops]:
    """Return the one-predicate paths whose results need a class to tell them from others.

    For example, both loans and reservations have a book, so the predicate alone finds both.
    """
    uses = {(h.link.predicate, h.is_forwards, h.far.type, h.near.type) for h in _hops(survey)}
    classes = Counter(each[:3] for each in uses)
    return [
        (hop,)
        for (hop,) in _singles(survey)
        if hop.near.type and classes[hop.link.predicate, hop.is_forwards, hop.far.type] > 1
    ]


def through_several(survey: Survey) -> list[Hops]:
    """Return the two-predicate paths whose first step is one-to-many, as from author to books."""
    return _listable(_fans(survey))


def that_merge(survey: Survey) -> list[Hops]:
    """Return the two-predicate paths that can reach one result through several things.

    For example, a category has many products, and several of those share a supplier.
    """
    return [
        (first, last)
        for first, last in _fans(survey)
        if last.near.form == "thing" and last.reversed().fans_out
    ]


def that_turn(survey: Survey) -> list[Hops]:
    """Return the paths of two or three predicates that are hard to follow.

    Each goes from a triple's object to its subject, or passes through a node with no name.
    """
    pairs = _longer(survey, _singles(survey))
    return [
        route
        for route in _listable([*pairs, *_longer(survey, pairs)[: len(pairs) // 2 + 1]])
        if any(hop.is_forwards for hop in route) or not all(hop.far.naming for hop in route[1:])
    ]


def to_measures(survey: Survey) -> list[Hops]:
    """Return the one-predicate paths from things to a number, or to several things to count.

    These are what a top-N question can rank the things by.
    """
    hops = (hop for hop in _hops(survey) if hop.near.form == "thing" and hop.near.can_be_listed)
    return [
        (hop,)
        for hop in hops
        if len(hop.near.examples) > 3
        and (hop.far.form == "number" or (hop.far.form == "thing" and hop.reversed().fans_out))
    ]


def across_graphs(survey: Survey) -> list[Hops]:
    """Return the predicate paths that cross from one graph or namespace to another.

    The two sides join on an IRI, or on a literal that identifies a thing.
    """
    singles = _singles(survey)
    by_iri = [
        (first, last)
        for first, last in _longer(survey, singles, _nearly_meet)
        if _are_apart(first, last) or first.near.namespace != last.far.namespace
    ]
    to_codes = (
        (first, code)
        for first, code in _longer(survey, singles)
        if code.near.form == "text" and code.link.spread == (1, 1)
    )
    by_code = _longer(survey, to_codes, lambda code, other: other.form == "text")
    return _listable([*by_iri, *(route for route in by_code if _are_apart(*route[1:]))])


def conditions_on(survey: Survey, sort: Sort) -> list[Hop]:
    """Return the predicates of ``sort``'s things that a question could filter them by.

    A predicate is left out if it links to things and is hard to word, or if its values are text
    that no two things share.
    """
    return [
        hop
        for hop in _hops(survey)
        if hop.is_forwards and _meet(sort, hop.near)
        if hop.far.form != "thing" or hop.link.relation.form != "unclear"
        if hop.far.form != "text" or hop.fans_out
    ]


def are_named_alike(one: str, other: str) -> bool:
    """Return whether two namespaces end alike, as ``.../gene/`` and ``.../ncbigene/`` do."""
    ends = (re.findall(r"[^\W_]+", each.lower())[-1] for each in (one, other))
    shorter, longer = sorted(ends, key=len)
    return len(shorter) > 1 and shorter not in _SAYS_NOTHING and shorter in longer


def _hops(survey: Survey) -> list[Hop]:
    return [Hop(link, is_forwards) for link in survey.links for is_forwards in (True, False)]


def _singles(survey: Survey) -> list[Hops]:
    """Return the one-predicate paths that start from a value which a question can name."""
    return [
        (hop,)
        for hop in _hops(survey)
        if hop.near.form != "flag" and hop.far.form != "number"
        if hop.far.form == "flag" or hop.far.can_be_listed
    ]


def _fans(survey: Survey) -> list[Hops]:
    return _longer(survey, (route for route in _singles(survey) if route[0].fans_out))


def _listable(routes: Iterable[Hops]) -> list[Hops]:
    return [route for route in routes if route[-1].near.can_be_listed]


def _meet(one: Sort, other: Sort) -> bool:
    """Return whether two ends of predicates hold resources of the same class and namespace.

    If so, a query can join the predicates there. Literals never count.
    """
    is_alike = one.type == other.type and one.namespace == other.namespace
    return is_alike and one.form == other.form == "thing"


def _nearly_meet(one: Sort, other: Sort) -> bool:
    """Return whether two ends of predicates may be the same things, under other classes or IRIs."""
    if not (one.namespace and other.namespace):
        return False
    if one.noun == other.noun != "thing":
        return True
    may_be_one_class = not (one.type and other.type)
    if one.namespace == other.namespace:
        return may_be_one_class or not set(one.examples).isdisjoint(other.examples)
    can_compare_names = bool(one.naming and other.naming)
    is_plausible = may_be_one_class or can_compare_names
    return is_plausible and are_named_alike(one.namespace, other.namespace)


def _are_apart(one: Hop, other: Hop) -> bool:
    return one.link.graphs.isdisjoint(other.link.graphs)


def _leads_on(route: Hops, hop: Hop) -> bool:
    """Return whether the step ``hop`` can extend the predicate path ``route`` without a loop.

    No class may repeat, nor may a predicate, except in a join on a literal. Otherwise it is unclear
    whether the starting value counts as an answer.
    """
    classes = [each for each in (route[0].far.type, *(h.near.type for h in (*route, hop))) if each]
    is_repeated = any(hop.link.predicate == each.link.predicate for each in route)
    return len(set(classes)) == len(classes) and not (is_repeated and hop.far.form == "thing")


def _longer(
    survey: Survey, routes: Iterable[Hops], meet: Callable[[Sort, Sort], bool] = _meet
) -> list[Hops]:
    """Return a sample of the predicate paths made by adding one step to each of ``routes``.

    ``meet`` says whether the things at a path's end can join those at a step's start.
    """
    hops = [hop for hop in _hops(survey) if hop.near.form != "flag"]
    after = functools.cache(lambda sort: [hop for hop in hops if meet(sort, hop.far)])
    found = (
        (*route, hop)
        for route in survey.shuffled(routes)
        for hop in survey.shuffled(after(route[-1].near), route[-1].link.predicate)[:_MOST_BRANCHES]
        if _leads_on(route, hop)
    )
    return list(itertools.islice(found, _MOST_ROUTES))
