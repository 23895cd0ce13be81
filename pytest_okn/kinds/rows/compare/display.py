"""Cells and rows as a failure message shows them."""

import heapq
from collections.abc import Iterable
from collections.abc import Sequence

from pytest_okn.core.table import Cell
from pytest_okn.kinds.rows.compare.cells import texts_of

_CELL_WIDTH = 60
_LIST_WIDTH = 100
_MOST_SHOWN = 5


def show_cell(cell: Cell) -> str:
    """Return a cell short and safe for a terminal, cut in the middle to keep an IRI's end."""
    (text,) = texts_of([cell])
    if len(text) > _CELL_WIDTH:
        half = (_CELL_WIDTH - 3) // 2
        text = f"{text[:half]}...{text[-half:]}"
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text) or '""'


def show_names(names: Iterable[str]) -> str:
    shown = [f"'{show_cell(name)}'" for name in names]
    return ", ".join(shown[:_MOST_SHOWN] + ["..."] * (len(shown) > _MOST_SHOWN))


def show_rows(rows: Sequence[Sequence[Cell]]) -> str:
    """Return the first few rows in alphabetical order, and their count if there are more."""
    shown: list[str] = []
    for row in heapq.nsmallest(_MOST_SHOWN, map(texts_of, rows)):
        cells = ", ".join(map(show_cell, row))
        text = cells if len(row) == 1 else f"({cells})"
        if shown and sum(map(len, shown)) + len(text) > _LIST_WIDTH:
            break
        shown.append(text)
    if len(shown) == len(rows):
        return ", ".join(shown)
    return f"{', '.join(shown[:2])}, ... ({len(rows)})"
