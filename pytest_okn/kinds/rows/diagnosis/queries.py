"""What the two queries show side by side, with no graph."""

from collections import Counter
from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.core.grade import Diagnosis
from pytest_okn.core.table import Answer
from pytest_okn.kinds.rows.diagnosis.claims import claim
from pytest_okn.kinds.rows.diagnosis.terms import SUBCLASS_OF
from pytest_okn.kinds.rows.diagnosis.terms import Spelling
from pytest_okn.kinds.rows.diagnosis.terms import features
from pytest_okn.kinds.rows.diagnosis.terms import is_label
from pytest_okn.kinds.rows.diagnosis.terms import predicates
from pytest_okn.kinds.rows.diagnosis.terms import uses
from pytest_okn.sparql.lexer import keywords
from pytest_okn.sparql.modifiers import columns
from pytest_okn.sparql.modifiers import has_aggregate
from pytest_okn.sparql.modifiers import limit_of
from pytest_okn.sparql.patterns import RDF_TYPE
from pytest_okn.sparql.patterns import Query
from pytest_okn.sparql.patterns import variables

_MOST_NAMED = 4
_TOTALS = {"COUNT", "SUM", "AVG"}  # a MIN or MAX can be had by sorting


def unrelated(key: Query, own: Sequence[Query], spell: Spelling) -> Iterator[Diagnosis]:
    """``own`` are all of the episode's queries: an earlier one may have done the work."""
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


def cut_short(query: Query, answer: Answer, key_rows: int) -> Iterator[Diagnosis]:
    if (limit := limit_of(query)) == len(answer.rows) < key_rows:
        yield claim("ranking", f"its LIMIT {limit} cannot hold the key's {key_rows} rows")


def other_aggregate(
    key: Query, query: Query, wrong_columns: Sequence[str], spell: Spelling
) -> Iterator[Diagnosis]:
    """For an answer that is right but for ``wrong_columns``."""
    computed = [c for c in columns(key) if has_aggregate(c.text) and c.variable in wrong_columns]
    own = [each.text for each in columns(query) if has_aggregate(each.text)]
    if len(computed) == len(wrong_columns) == len(own) == 1 and keywords(own[0]) != keywords(
        computed[0].text
    ):
        evidence = f"it computes {spell(own[0])}, and the key {spell(computed[0].text)}"
        yield claim("counting", f"only that column is wrong: {evidence}")


def no_aggregate(
    key: Query, query: Query, lacking: Sequence[str], spell: Spelling
) -> Iterator[Diagnosis]:
    """``lacking`` are the key's columns that the answer has nothing for."""
    wanted = (each.text for each in columns(key) if each.variable in lacking)
    figure = next((text for text in wanted if _TOTALS.intersection(keywords(text))), None)
    if figure and not has_aggregate(str(query)):
        yield claim("counting", f"the key computes {spell(figure)}, and its query has no aggregate")


def rounds(query: str) -> bool:
    return not {"ROUND", "FLOOR", "CEIL"}.isdisjoint(keywords(query))


def never_bound(query: Query) -> set[str]:
    in_pattern = {name for clause in query.clauses for name in variables(clause)}
    return {each.text for each in columns(query) if each.text == each.variable} - in_pattern


def makes_the_mistake(query: Query, key: Query, control: Query) -> bool:
    """Whether ``query`` differs from the key in the way that the control does."""
    own, right, wrong = (set(filter(_is_method, features(each))) for each in (query, key, control))
    has_list = _longest_list(query) > max(_longest_list(control), 1)
    if right == wrong:
        return features(query) == features(control)
    return own & (right ^ wrong) == wrong - right and not has_list


def _is_method(feature: str) -> bool:
    """Not so a choice of words to search for, or of a way to name one term."""
    return feature not in ("VALUES", "FILTER", "BIND", "=") and not feature.startswith('"')


def _longest_list(query: Query) -> int:
    return max(
        Counter(u.place.clause for u in uses(query) if u.role == "entity").values(), default=0
    )
