"""The scorer against a second one, which tries every pairing and shares no code with it."""

import random
from decimal import Decimal
from functools import cache
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import settings
from hypothesis import strategies as st

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.kinds.rows.compare.strict import compare

quick = settings(derandomize=True, database=None, deadline=None, max_examples=200)

CLOSE = ["0.9995", "1", "1.0003", "1.0005", "1.0008", "1.0011", "1.0014"]
DECIMALS = [Term("literal", text, XSD + "decimal") for text in CLOSE]
OTHERS = [
    None,
    Term("literal", "a"),
    Term("literal", "1"),
    Term("literal", "1", XSD + "integer"),
    Term("literal", "2", XSD + "integer"),
    Term("iri", "http://example.org/x/1"),
    Term("iri", "http://example.org/y/1"),
    Term("iri", "http://example.org/x/a"),
]
CELLS = [*CLOSE, "", "a", "2", "1.0", "http://example.org/x/1"]


def cells_match(term, cell, column):
    if term is None or cell == term.value:
        return cell == (term.value if term else "")
    if term.kind == "iri":
        named = {t for t in column if t and t.kind == "iri" and t.value[-1] == cell}
        return named == {term}
    if not term.datatype or not cell[:1].isdigit():
        return False
    a, b = Decimal(term.value), Decimal(cell)
    has_fractions = any(t and t.datatype and "." in t.value for t in column)
    is_exact = term.datatype.endswith("integer") or not has_fractions
    return a == b if is_exact else abs(a - b) * 2000 <= max(a, b)


def most_rows(key, answer, order):
    columns = list(zip(*key.rows, strict=True))
    fits = [
        [all(map(cells_match, row, [given[at] for at in order], columns)) for given in answer.rows]
        for row in key.rows
    ]

    @cache
    def best(row, free):
        if row == len(fits):
            return 0
        taking = [1 + best(row + 1, free - {at}) for at in free if fits[row][at]]
        return max([best(row + 1, free), *taking])

    return best(0, frozenset(range(len(answer.rows))))


def brute_force(key, answer):
    return max(most_rows(key, answer, order) for order in permutations(range(len(key.columns))))


def tables(chance):
    width = chance.randint(1, 4)
    pools = [
        chance.choice([DECIMALS, DECIMALS, chance.sample(OTHERS, 2), DECIMALS[:3] + OTHERS])
        for _ in range(width)
    ]
    rows = [tuple(map(chance.choice, pools)) for _ in range(chance.randint(1, 7))]
    key = Table(tuple("abcd"[:width]), rows)
    noise = chance.random()
    given = [
        [
            chance.choice(CLOSE if cell in CLOSE and chance.random() < 0.8 else CELLS)
            if chance.random() < noise
            else cell or ""
            for cell in row
        ]
        for row in chance.choices(key.as_answer().rows, k=chance.randint(1, 7))
    ]
    return key, shuffled(Answer(columns=list("wxyz"[:width]), rows=given), chance)


def shuffled(table, chance):
    order = chance.sample(range(len(table.columns)), len(table.columns))
    rows = [[row[at] for at in order] for row in chance.sample(table.rows, len(table.rows))]
    return type(table)(columns=[table.columns[at] for at in order], rows=rows)


def test_agrees_with_brute_force():
    chance = random.Random(0)
    for _ in range(500):
        key, answer = tables(chance)
        result = compare(key, answer)
        assert result.matched == brute_force(key, answer), (key, answer)
        assert result.matched == most_rows(key, answer, [at for _, at in result.pairing])
        assert len(result.extra) == len(answer.rows) - result.matched
        assert not result.search_bounded


@pytest.mark.parametrize("width", [1, 2, 3])
def test_crowded_points_are_paired_as_by_a_plain_search(width):
    def take(row, seen):
        for at in fits[row]:
            if at not in seen and (seen.add(at) or at not in holder or take(holder[at], seen)):
                holder[at] = row
                return True
        return False

    chance = random.Random(width)
    for _ in range(15):
        points = [[chance.randrange(100_001, 100_300, 2) for _ in range(width)] for _ in range(170)]
        rows, given = points[:100], points[70:]
        fits = [
            [
                at
                for at, other in enumerate(given)
                if all(abs(a - b) * 2000 <= max(a, b) for a, b in zip(row, other, strict=True))
            ]
            for row in rows
        ]
        names, holder = "abc"[:width], {}
        terms = [tuple(Term("literal", f"{n}e-3", XSD + "double") for n in row) for row in rows]
        answer = Answer(columns=list(names), rows=[[n / 1000 for n in row] for row in given])
        pairs = compare(Table(tuple(names), terms), answer).pairs
        assert len(set(pairs.values())) == sum(take(row, set()) for row in range(len(rows)))
        assert all(at in fits[row] for row, at in pairs.items())


@quick
@given(st.randoms(use_true_random=True))
def test_row_and_column_order_never_matter(chance):
    key, answer = tables(chance)
    assert compare(shuffled(key, chance), shuffled(answer, chance)).f1 == compare(key, answer).f1


texts = st.text(max_size=6) | st.floats().map(repr) | st.integers().map(str)
datatypes = st.sampled_from(
    [None, *(XSD + name for name in ("int", "double", "boolean", "date", "gYear"))]
)
terms = st.one_of(
    st.none(),
    st.builds(Term, st.just("literal"), texts, datatypes, st.none()),
    st.builds(Term, st.sampled_from(["iri", "bnode"]), texts, st.none(), st.none()),
)


@quick
@given(st.lists(st.tuples(terms, terms, terms), max_size=5), st.randoms(use_true_random=True))
def test_a_table_scores_1_against_itself(rows, chance):
    key = Table(("a", "b", "c"), rows)
    assert compare(key, key.as_answer()).f1 == 1
    renamed = Answer.model_construct(columns=["x", "y", "z"], rows=key.as_answer().rows)
    assert compare(shuffled(key, chance), renamed).f1 == 1


def test_the_edge_of_the_tolerance_is_exact():
    chance = random.Random(0)
    for _ in range(300):
        larger, exponent = (
            chance.randrange(100_100, 1_000_000),
            chance.choice([chance.randint(-420, 0), chance.randint(12, 420)]),
        )
        edge = larger - larger // 2000
        for a, b, matches in [(larger, edge, 1), (edge, larger, 1), (larger, edge - 1, 0)]:
            key = Table(("v",), [(Term("literal", f"{a}.4e{exponent}", XSD + "double"),)])
            assert compare(key, Answer(columns=["v"], rows=[[f"{b}e{exponent}"]])).f1 == matches
