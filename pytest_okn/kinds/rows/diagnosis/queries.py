"""What the two queries show side by side, with no graph."""

from collections import Counter
from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.core.grade import Diagnosis
from pytest_okn.core.table import Answer
from pytest_okn.graph.facts import is_label
from pytest_okn.kinds.rows.diagnosis.claims import claim
from pytest_okn.kinds.rows.diagnosis.terms import QuerySpelling
from pytest_okn.kinds.rows.diagnosis.terms import features
from pytest_okn.query.nodes import AGGREGATES
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import SUBCLASS_OF
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Select
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import predicates
from pytest_okn.query.uses import uses

_MOST_NAMED = 4
_TOTALS = ("COUNT", "SUM", "AVG")  # a MIN or MAX can be had by sorting


def unrelated(key: Select, own: Sequence[Select], spell: QuerySpelling) -> Iterator[Diagnosis]:
    """Claim that none of the episode's queries, ``own``, uses a predicate that the key needs."""
    needed = [
        name
        for name in dict.fromkeys(predicates(key))
        if name not in (RDF_TYPE, SUBCLASS_OF) and not is_label(name)
    ]
    used = {use.term for query in own for use in uses(query)}  # in a FILTER or VALUES too
    if needed and not used.intersection(needed):
        names = ", ".join(
            [*map(spell, needed[:_MOST_NAMED]), *["..."] * (len(needed) > _MOST_NAMED)]
        )
        yield claim(
            "unrelated-query", f"it uses none of the predicates that the key needs: {names}"
        )


def cut_short(query: Select, answer: Answer, key_rows: int) -> Iterator[Diagnosis]:
    """Claim that the query's LIMIT, which the answer fills, is less than the key's rows."""
    if query.limit == len(answer.rows) < key_rows:
        yield claim("ranking", f"its LIMIT {query.limit} cannot hold the key's {key_rows} rows")


def other_aggregate(
    key: Select, query: Select, wrong_columns: Sequence[str], spell: QuerySpelling
) -> Iterator[Diagnosis]:
    """Claim that the answer's one wrong column comes from another aggregate than the key's."""

    def method(column: Column) -> list[tuple[str, bool]]:
        calls = column.find_all(FunctionCall)
        return [(call.name, call.is_distinct) for call in calls if isinstance(call.function, str)]

    computed = [c for c in key.columns if c.calls(*AGGREGATES) and str(c.variable) in wrong_columns]
    own = [each for each in query.columns if each.calls(*AGGREGATES)]
    if len(computed) == len(wrong_columns) == len(own) == 1 and method(*own) != method(*computed):
        evidence = f"it computes {spell(*own)}, and the key {spell(*computed)}"
        yield claim("counting", f"only that column is wrong: {evidence}")


def no_aggregate(
    key: Select, query: Select, lacking: Sequence[str], spell: QuerySpelling
) -> Iterator[Diagnosis]:
    """Claim that the query computes no total, where one of the ``lacking`` columns is one."""
    wanted = (each for each in key.columns if str(each.variable) in lacking)
    figure = next((column for column in wanted if column.calls(*_TOTALS)), None)
    if figure and not query.calls(*AGGREGATES):
        yield claim("counting", f"the key computes {spell(figure)}, and its query has no aggregate")


def rounds(query: str) -> bool:
    """Return whether the query calls ROUND, FLOOR or CEIL."""
    return bool(parse(query).root.calls("ROUND", "FLOOR", "CEIL"))


def never_bound(query: Select) -> set[str]:
    """Return the selected variables that are in no pattern."""
    plain = (each.variable for each in query.columns if not each.expression)
    return {str(name) for name in plain if name not in query.where.variables}


def makes_the_mistake(query: Tree, key: Tree, control: Tree) -> bool:
    """Return whether ``query`` differs from the key in the way that the control does."""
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
