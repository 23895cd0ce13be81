"""Time the scorer beside a plain ``Counter`` comparison."""

import random
import time
from collections.abc import Callable
from typing import NamedTuple

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Row
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.grade import RowsScore
from pytest_okn.kinds.rows.scoring import score_rows

ANSWERS = ("right", "rounded", "1% wrong")


class Timing(NamedTuple):
    scorer_s: float
    grade: RowsScore


def time_large_table(rows: int, answer: str = "right", repeats: int = 5) -> Timing:
    """An IRI, a symbol, a count and two decimals a row. ``answer`` is one of ``ANSWERS``."""
    chance = random.Random(0)
    key: list[Row] = [
        (
            Term("iri", f"http://www.ncbi.nlm.nih.gov/gene/{number}"),
            Term("literal", f"GENE{chance.randrange(rows)}"),
            Term("literal", str(chance.randrange(1000)), XSD + "integer"),
            Term("literal", f"{chance.gauss(0, 2):.13g}", XSD + "decimal"),
            Term("literal", f"{10 ** chance.uniform(-30, 0):.13g}", XSD + "double"),
        )
        for number in range(rows)
    ]
    cells = [[term.value for term in row if term] for row in key]
    if answer == "rounded":
        cells = [[*row[:3], *(f"{float(cell):.5g}" for cell in row[3:])] for row in cells]
    elif answer == "1% wrong":
        for row in cells[::100]:
            row[2] = "-1"
    return _time(key, cells, chance, repeats)


def time_coordinates(rows: int, repeats: int = 3) -> Timing:
    """Places in one square degree, each within the tolerance of many; the answer is the key."""
    chance = random.Random(0)
    cells = [
        [f"{chance.uniform(47, 48):.6f}", f"{chance.uniform(-123, -122):.6f}"] for _ in range(rows)
    ]
    key: list[Row] = [tuple(Term("literal", c, XSD + "decimal") for c in row) for row in cells]
    return _time(key, cells, chance, repeats)


def time_alike_columns(rows: int = 1000, *, right: bool = True, repeats: int = 1) -> Timing:
    """12 columns of the same three values; the answer is the key, or another such table."""
    chance = random.Random(0)

    def table() -> list[list[str]]:
        columns = [chance.sample(["abc"[row % 3] for row in range(rows)], rows) for _ in range(12)]
        return [list(row) for row in zip(*columns, strict=True)]

    cells = table()
    key: list[Row] = [tuple(Term("literal", cell) for cell in row) for row in cells]
    return _time(key, cells if right else table(), chance, repeats)


def _time(rows: list[Row], cells: list[list[str]], chance: random.Random, repeats: int) -> Timing:
    width = len(rows[0])
    order = chance.sample(range(width), width)
    chance.shuffle(cells)
    key = Table(tuple(f"key{at}" for at in range(width)), rows)
    # Through JSON, so that the two tables share no string, as in a real run.
    answer = Answer.model_validate_json(
        Answer(
            columns=[f"answer{at}" for at in range(width)],
            rows=[[row[at] for at in order] for row in cells],
        ).model_dump_json()
    )
    grades: list[RowsScore] = []

    def score() -> None:
        grades.append(score_rows(Expected(key), answer).score)

    return Timing(min(_seconds(score) for _ in range(repeats)), grades[0])


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start
