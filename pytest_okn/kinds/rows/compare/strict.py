"""Comparing an answer with a key, row by row."""

from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import field

from pytest_okn.core.grade import f1_of
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Cell
from pytest_okn.core.table import Row
from pytest_okn.core.table import Table
from pytest_okn.kinds.rows.compare import column_notes
from pytest_okn.kinds.rows.compare.alignment import Columns
from pytest_okn.util.text import counted


@dataclass(frozen=True)
class Comparison:
    """The rows that an answer and a key share, and those that only one of them has."""

    matched: int
    missing: list[Row]  # key rows, as given
    extra: list[list[Cell]]  # answer rows, as given
    pairing: tuple[tuple[int, int], ...] = ()  # (key column, answer column), in the key's order
    diagnostic: str | None = None  # what the columns say about a miss
    search_bounded: bool = False  # if so, a better pairing may exist
    pairs: Mapping[int, int] = field(default_factory=dict)  # matched key row -> answer row

    @property
    def f1(self) -> float:
        return f1_of(self.matched, self.matched + len(self.missing), self.matched + len(self.extra))

    @property
    def precision(self) -> float:
        return self.matched / (self.matched + len(self.extra)) if self.matched else self.f1

    @property
    def recall(self) -> float:
        return self.matched / (self.matched + len(self.missing)) if self.matched else self.f1


def compare(key: Table, answer: Answer, *, tolerance: float | None = None) -> Comparison:
    """Match the rows as multisets, under the best pairing of columns (see docs/scoring.md).

    ``tolerance`` is relative, at least 0 and below 1. None is the default rule, and 0 is exact.
    """
    if not (key.rows and answer.rows and key.columns and answer.columns):
        return _without_cells(key, answer)
    columns = Columns(key, answer, tolerance=tolerance)
    by_name = sorted(key.columns) == sorted(answer.columns)
    alignment = columns.align(by_name=by_name)
    pairing = tuple((pair.key_at, pair.answer_at) for pair in alignment.pairs)
    if len(key.columns) != len(answer.columns):  # no search could make a row match
        widths = column_notes.about_widths(key, answer, alignment)
        return Comparison(0, list(key.rows), list(answer.rows), pairing, widths)

    matched = alignment.matched
    if len(matched) == len(key.rows) == len(answer.rows):
        return Comparison(len(matched), [], [], pairing, pairs=matched)
    used = set(matched.values())
    missing = [row for row in range(len(key.rows)) if row not in matched]
    extra = [row for row in range(len(answer.rows)) if row not in used]
    by_value = columns.align(by_name=False) if by_name and missing and extra else alignment
    if len(by_value.matched) > len(matched):
        diagnostic = column_notes.about_names(key, answer, by_value)
    else:
        diagnostic = column_notes.about_values(key, answer, alignment, missing, extra)
    return Comparison(
        matched=len(matched),
        missing=[key.rows[row] for row in missing],
        extra=[answer.rows[row] for row in extra],
        pairing=pairing,
        diagnostic=diagnostic,
        search_bounded=alignment.bounded,
        pairs=matched,
    )


def _without_cells(key: Table, answer: Answer) -> Comparison:
    no_columns = not key.columns and not answer.columns
    matched = min(len(key.rows), len(answer.rows)) if no_columns else 0
    missing, extra = key.rows[matched:], answer.rows[matched:]
    widths = f"{counted(len(answer.columns), 'column')} returned, {len(key.columns)} in the key"
    diagnostic = f"{widths}; there are no values to align" if missing or extra else None
    pairs = {row: row for row in range(matched)}
    return Comparison(matched, missing, extra, diagnostic=diagnostic, pairs=pairs)


def score(key: Table, other: Table, *, tolerance: float | None = None) -> float:
    """Return the F1 of an agent that hands in ``other``."""
    return compare(key, other.as_answer(), tolerance=tolerance).f1
