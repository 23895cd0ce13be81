"""Twelve columns that all hold the same few values."""

import random
from itertools import combinations
from itertools import product

import pytest

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.kinds.rows.compare import alignment
from support.grading import grade_rows

WIDTH = 12


def balanced(chance, size=60):
    columns = [chance.sample([row % 3 for row in range(size)], size) for _ in range(WIDTH)]
    return [list(row) for row in zip(*columns, strict=True)]


def latin_square(chance):
    return [[(row + at) % WIDTH for at in range(WIDTH)] for row in range(WIDTH)]


def two_rings(chance):
    edges = [(at, (at + 1) % 5) for at in range(5)] + [
        (5 + at, 5 + (at + 1) % 7) for at in range(7)
    ]
    return [[int(at in edge) for at in range(WIDTH)] for edge in edges]


def all_triples_but_a_few(chance):
    triples = chance.sample(list(combinations(range(WIDTH), 3)), 216)
    return [[int(at in triple) for at in range(WIDTH)] for triple in triples]


def parities(chance, bits=8):
    """Any few of these columns hold every combination equally often."""
    sums = [[at] for at in range(bits)]
    sums += [chance.sample(range(bits), chance.randint(4, bits)) for _ in range(WIDTH - bits)]
    return [
        [sum(row[at] for at in terms) % 2 for terms in sums] for row in product((0, 1), repeat=bits)
    ]


def grade(rows, given, chance, datatype="integer"):
    key = Table(
        tuple(f"k{at}" for at in range(WIDTH)),
        [tuple(Term("literal", str(cell), XSD + datatype) for cell in row) for row in rows],
    )
    order = chance.sample(range(WIDTH), WIDTH)
    given = [[row[at] for at in order] for row in chance.sample(given, len(given))]
    return grade_rows(key, Answer(columns=[f"a{at}" for at in order], rows=given), [])


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("datatype", ["integer", "decimal"])
@pytest.mark.parametrize(
    "table", [balanced, latin_square, two_rings, all_triples_but_a_few, parities]
)
def test_a_right_answer_is_found(table, datatype, seed):
    chance = random.Random(seed)
    rows = table(chance)
    result = grade(rows, rows, chance, datatype)
    assert (result.verdict, result.search_bounded) == ("correct", False)


def test_a_nearly_right_answer_gets_its_full_score():
    chance = random.Random(0)
    rows = balanced(chance)
    result = grade(rows, rows[3:] + balanced(chance, 3), chance)
    assert (result.rows_matched, result.search_bounded) == (57, False)


def test_a_half_right_answer_is_found_even_past_the_bound(monkeypatch):
    monkeypatch.setattr(alignment, "SEARCH_CELLS", 3_000_000)
    chance = random.Random(0)
    rows = balanced(chance, 198)
    assert grade(rows, rows[:99] + balanced(chance, 99), chance).rows_matched == 99


def test_the_grade_says_when_the_search_was_cut_short(monkeypatch):
    monkeypatch.setattr(alignment, "SEARCH_CELLS", 500_000)
    chance = random.Random(0)
    result = grade(balanced(chance), balanced(chance), chance)
    assert (result.verdict, result.search_bounded) == ("wrong", True)
    assert result.message.endswith("hit its bound, so F1 may be too low")
