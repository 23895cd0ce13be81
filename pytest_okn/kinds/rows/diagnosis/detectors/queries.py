"""Detectors that read the two queries side by side, with no graph."""

from collections import Counter
from collections.abc import Iterator

from pytest_okn.kinds.rows.diagnosis.claims import Claim
from pytest_okn.kinds.rows.diagnosis.claims import Proof
from pytest_okn.kinds.rows.diagnosis.edits.pair import joined
from pytest_okn.kinds.rows.diagnosis.matching import members
from pytest_okn.kinds.rows.diagnosis.miss import Miss
from pytest_okn.kinds.rows.diagnosis.miss import editable
from pytest_okn.kinds.rows.diagnosis.terms import features
from pytest_okn.kinds.rows.diagnosis.terms import values_in
from pytest_okn.query.nodes import AGGREGATES
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import Filter
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import PropertyPath
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.query.uses import predicates
from pytest_okn.query.uses import uses

_MOST_NAMED = 4
_MOSTLY_RIGHT = 0.5  # the F1 from which a query has just taken another way to the same things
_TOTALS = ("COUNT", "SUM", "AVG")  # a MIN or MAX can be had by sorting


def unrelated_query(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if the query behind the answer uses none of the key's predicates.

    Example: the key has ``?b :author/:livesIn :york``, and the query only ``?b :pages ?n``.
    """
    has_another_way = miss.fit.f1 >= _MOSTLY_RIGHT and miss.fit.comparison.matched > 1
    if not (miss.query and miss.is_unrelated(miss.query)) or has_another_way:
        return
    # A route that gives rows from another start than was asked for may be as good as the key's.
    links = [
        t for t in miss.query.query.triples if t.is_required and t.predicates and t.variables[1:]
    ]
    starts = values_in(miss.query)
    if links[1:] and starts and not (miss.is_empty or any(map(miss.is_asked_about, starts))):
        return
    needed = miss.key_predicates
    names = [*map(miss.spell, needed[:_MOST_NAMED]), *["..."] * (len(needed) > _MOST_NAMED)]
    evidence = f"its query uses none of the key's predicates: {', '.join(names)}"
    related = (each for each in miss.trace.queries if not miss.is_unrelated(editable(each.query)))
    if other := next(related, None):
        evidence += f"; call {other.number} does, but its result was not handed in"
    yield Claim("unrelated-query", Proof.TEXT, evidence)


def side_query(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if the answer's query only looks up something about the right answer.

    Example: the key gives :ann, and the agent's last query is ``SELECT ?n { :ann :phone ?n }``.
    """
    if miss.query and miss.answer.rows and not miss.shared:
        right = {Iri(str(cell)) for row in miss.key_rows.rows for cell in row}
        subjects = {triple.subject for triple in miss.query.query.triples}
        if subjects == right:
            names = ", ".join(sorted(map(miss.spell, subjects)))
            evidence = f"its query only looks up facts about {names}, which the key returns"
            yield Claim("unrelated-query", Proof.TEXT, evidence, habit="it ends on a side query")


def limit_too_low(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if the query's LIMIT, which the answer fills, is less than the key's rows.

    Example: ``LIMIT 10`` gives 10 rows, and the key has 93.
    """
    size = len(miss.key_rows.rows)
    if miss.query and (limit := miss.query.query.limit) == len(miss.answer.rows) < size:
        evidence = f"its LIMIT {limit} cannot hold the key's {size} rows"
        yield Claim("ranking", Proof.TEXT, evidence, habit="its LIMIT cuts the answer short")


def unsorted_limit(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if the agent's LIMIT keeps arbitrary rows, where the key's sorts first.

    Example: the key has ``ORDER BY ?year LIMIT 1``, and the query only ``LIMIT 1``.
    """
    if not (pair := miss.pair) or miss.is_empty or any(s.order_by for s in pair.query.selects):
        return
    own, key = pair.query, pair.theirs
    has_extreme = any(each.calls("MIN", "MAX") for each in own.selects[1:])
    is_full = own.limit == len(miss.answer.rows) and (own.group_by or not own.aggregates)
    if is_full and key.order_by and key.limit == len(miss.key_rows.rows) and not has_extreme:
        order = key.modifier("order_by", miss.spell.write)
        evidence = f"its LIMIT {own.limit} comes with no ORDER BY, where the key has {order}"
        yield Claim("ranking", Proof.TEXT, evidence, habit="it cuts rows that it has not sorted")


def unjoined_patterns(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if two parts of the query share no variable, where the key's hang together.

    Example: ``?b :author ?who . ?someone :livesIn :york``, which pairs everyone with everyone.
    """

    def parts(query: Select) -> list[list[Node]]:
        found = joined([c for c in members(query.where) if c.variables], ())
        return [p for p in found if isinstance(p[0], Triple) and isinstance(p[0].subject, Var)]

    if not (pair := miss.pair) or miss.is_empty or miss.is_unrelated(pair.tree):
        return
    own = parts(pair.query)
    if len(own) > max(len(parts(pair.theirs)), 1):
        one, other = (miss.spell(part[0]) for part in own[:2])
        evidence = f"nothing joins its {one} to its {other}, so every row of one meets every other"
        yield Claim("constraint-dropped", Proof.TEXT, evidence, habit="its patterns are not joined")


def other_aggregate(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if the one wrong column comes from another aggregate than the key's.

    Example: the groups are right, but it has ``AVG(?pages)`` and the key ``SUM(?pages * 2)``.
    """

    def method(column: Column) -> list[str]:
        """Return the column's functions. A DISTINCT is left out, since it often changes nothing."""
        calls = column.find_all(FunctionCall)
        return [call.name for call in calls if isinstance(call.function, str)]

    if not (pair := miss.pair):
        return
    own, right = ([c for c in q.columns if c.calls(*AGGREGATES)] for q in (pair.query, pair.theirs))
    right = [each for each in right if len(own) == 1 and [each.variable] == miss.wrong_columns]
    if right and method(*own) != method(*right):
        evidence = f"it computes {miss.spell(*own)}, and the key {miss.spell(*right)}"
        yield Claim("counting", Proof.TEXT, f"only that column is wrong: {evidence}")


def no_aggregate(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if the agent's only query computes no total, where the key does.

    Example: the key has ``SUM(?pages)`` for each author, and the query lists their books.
    """
    pair = miss.pair
    if pair and not (miss.is_empty or miss.trace.queries[1:] or pair.query.calls(*AGGREGATES)):
        wanted = (each for each in pair.theirs.columns if each.variable in miss.lacking)
        figures = [column for column in wanted if column.calls(*_TOTALS)]
        if len(miss.answer.rows) > len(miss.key_rows.rows) and not miss.fit.comparison.missing:
            # Each group's MIN or MAX is among its rows, with all the other values.
            grouped = (each for each in pair.theirs.selects if each.group_by)
            figures += [c for each in grouped for c in each.columns if c.calls("MIN", "MAX")]
        for figure in figures[:1]:
            evidence = f"the key computes {miss.spell(figure)}, and its query has no aggregate"
            yield Claim("counting", Proof.TEXT, evidence)


def aggregate_in_filter(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if a FILTER tests an aggregate, which SPARQL allows only in HAVING.

    Example: ``{ ?b :author ?who FILTER(COUNT(?b) > 2) } GROUP BY ?who``, which some engines run.
    """
    tests = miss.query.find_all(Filter) if miss.query and miss.is_empty else []
    for test in tests:
        if any(call.select is test.select for call in test.calls(*AGGREGATES)):
            evidence = f"its {miss.spell(test)} comes before the grouping; it needs HAVING"
            yield Claim("counting", Proof.ABSENCE, evidence, habit="it tests a total in a FILTER")


def idle_optional(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if the agent put a condition in an OPTIONAL, where it rules nothing out.

    Example: ``ASK { ?b :author :ann OPTIONAL { ?b :genre :crime } }``.
    """
    if not (pair := miss.pair) or miss.is_empty or not miss.fit.comparison.extra:
        return
    query, required = pair.query, [pair.adopt(t) for t in pair.theirs.triples if t.is_required]
    has = {name for each in query.triples if each.is_required for name in each.predicates}
    for group in query.find_all(Group) if query.columns or query.is_ask else ():
        if group.keyword == "OPTIONAL" and (lacked := set(predicates(group)) - has):
            inside = set(map(id, group.nodes))
            outside = {name for name in query.find_all(Var) if id(name) not in inside}
            hangs_on = outside.intersection(group.variables)
            keys = (each for each in required if lacked.intersection(each.predicates))
            if len(hangs_on) == 1 and any(hangs_on & {*each.variables} for each in keys):
                evidence = f"its {miss.spell(group)} rules nothing out; the key requires that"
                habit = "it leaves optional what the key requires"
                yield Claim("optional", Proof.TEXT, evidence, habit=habit)


def other_source(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if the answer's one wrong column is filled by another route than the key's.

    Example: the titles are right, but beside each it has ``:genre`` where the key has ``:year``.
    """
    if not (pair := miss.pair) or len(miss.lacking) != 1 or miss.needed_but_empty:
        return
    spare = [Var(n) for at, n in enumerate(miss.answer.columns) if at not in miss.shared.values()]
    if len(spare) == 1 and miss.wrong_columns == miss.lacking:
        own, keys = _route(pair.query, spare[0]), _route(pair.theirs, miss.lacking[0])
        if any(one != other for one, other in zip(own[::-1], keys[::-1], strict=False)):
            routes = f"it ends in {miss.spell(own)}, and the key's in {miss.spell(keys)}"
            yield Claim("wrong-term", Proof.TEXT, f"only its column {spare[0]} is wrong: {routes}")


def _route(query: Select, name: Var) -> PropertyPath:
    """Return the path that leads to the variable ``name``, going back at most two triples.

    For ``?n`` in ``?b :author ?who . ?who :name ?n``, that is ``:author/:name``.
    """
    path: PropertyPath = ()
    end: Node = name
    for _ in range(2):
        if last := next((each for each in query.triples if each.object == end), None):
            path, end = (*last.path, *path), last.subject
    return path


def makes_the_mistake(miss: Miss, control_query: str) -> bool:
    """Return whether the agent's query differs from the key's as ``control_query`` does.

    ``control_query`` is the key's query with one known mistake put in on purpose.
    """
    query, key, control = miss.query, miss.key, editable(control_query)
    if not (query and key and control):
        return miss.source is not None and miss.source.query == control_query
    own, right, wrong = (set(filter(_is_method, features(each))) for each in (query, key, control))
    has_list = _longest_list(query) > max(_longest_list(control), 1)
    if right == wrong:
        return features(query) == features(control)
    return own & (right ^ wrong) == wrong - right and not has_list


def _is_method(feature: object) -> bool:
    """Return whether a term or operator counts in deciding if two queries make the same mistake.

    Quoted literals do not count, nor do VALUES, FILTER, BIND and ``=``, which are ways to name one
    term. Two queries can make the same mistake and still differ in those.
    """
    is_string = isinstance(feature, Literal) and not feature.is_bare
    return feature not in ("VALUES", "FILTER", "BIND", "=") and not is_string


def _longest_list(tree: Tree) -> int:
    lengths = Counter(id(use.clause) for use in uses(tree.query) if use.role == "entity")
    return max(lengths.values(), default=0)
