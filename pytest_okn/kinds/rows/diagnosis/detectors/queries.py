"""Detectors that read the two queries side by side, with no graph."""

from collections import Counter
from collections.abc import Iterator

from pytest_okn.kinds.rows.diagnosis.claims import Claim
from pytest_okn.kinds.rows.diagnosis.claims import Proof
from pytest_okn.kinds.rows.diagnosis.miss import Miss
from pytest_okn.kinds.rows.diagnosis.miss import editable
from pytest_okn.kinds.rows.diagnosis.terms import features
from pytest_okn.kinds.rows.diagnosis.terms import values_in
from pytest_okn.query.nodes import AGGREGATES
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.tree import Tree
from pytest_okn.query.uses import uses

_MOST_NAMED = 4
_MOSTLY_RIGHT = 0.5  # the F1 from which a query has just taken another way to the same things
_TOTALS = ("COUNT", "SUM", "AVG")  # a MIN or MAX can be had by sorting


def unrelated_query(miss: Miss) -> Iterator[Claim]:
    """Claim that the query behind the answer uses none of the key's predicates.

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
    """Claim that the query behind the answer only looks up something about the right answer.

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
    """Claim that the query's LIMIT, which the answer fills, is less than the key's rows.

    Example: ``LIMIT 10`` gives 10 rows, and the key has 93.
    """
    size = len(miss.key_rows.rows)
    if miss.query and (limit := miss.query.query.limit) == len(miss.answer.rows) < size:
        evidence = f"its LIMIT {limit} cannot hold the key's {size} rows"
        yield Claim("ranking", Proof.TEXT, evidence, habit="its LIMIT cuts the answer short")


def other_aggregate(miss: Miss) -> Iterator[Claim]:
    """Claim that the answer's one wrong column comes from another aggregate than the key's.

    Example: the groups are right, but it has ``AVG(?pages)`` and the key ``SUM(?pages * 2)``.
    """

    def method(column: Column) -> list[tuple[str, bool]]:
        calls = column.find_all(FunctionCall)
        return [(call.name, call.is_distinct) for call in calls if isinstance(call.function, str)]

    if not (pair := miss.pair):
        return
    own, right = ([c for c in q.columns if c.calls(*AGGREGATES)] for q in (pair.query, pair.theirs))
    right = [each for each in right if len(own) == 1 and [each.variable] == miss.wrong_columns]
    if right and method(*own) != method(*right):
        evidence = f"it computes {miss.spell(*own)}, and the key {miss.spell(*right)}"
        yield Claim("counting", Proof.TEXT, f"only that column is wrong: {evidence}")


def no_aggregate(miss: Miss) -> Iterator[Claim]:
    """Claim that the agent's only query computes no total, where the key does.

    Example: the key has ``SUM(?pages)`` for each author, and the query lists their books.
    """
    pair = miss.pair
    if pair and not (miss.is_empty or miss.trace.queries[1:] or pair.query.calls(*AGGREGATES)):
        wanted = (each for each in pair.theirs.columns if each.variable in miss.lacking)
        if figure := next((column for column in wanted if column.calls(*_TOTALS)), None):
            evidence = f"the key computes {miss.spell(figure)}, and its query has no aggregate"
            yield Claim("counting", Proof.TEXT, evidence)


def makes_the_mistake(miss: Miss, control_query: str) -> bool:
    """Return whether the agent's query differs from the key in the way that a control does."""
    query, key, control = miss.query, miss.key, editable(control_query)
    if not (query and key and control):
        return miss.source is not None and miss.source.query == control_query
    own, right, wrong = (set(filter(_is_method, features(each))) for each in (query, key, control))
    has_list = _longest_list(query) > max(_longest_list(control), 1)
    if right == wrong:
        return features(query) == features(control)
    return own & (right ^ wrong) == wrong - right and not has_list


def _is_method(feature: object) -> bool:
    """Return False for a string to search for, and for the ways to name one term.

    Two queries can make the same mistake and still differ in those.
    """
    is_string = isinstance(feature, Literal) and not feature.is_bare
    return feature not in ("VALUES", "FILTER", "BIND", "=") and not is_string


def _longest_list(tree: Tree) -> int:
    lengths = Counter(id(use.clause) for use in uses(tree.query) if use.role == "entity")
    return max(lengths.values(), default=0)
