"""What every reader of tables asks of the table it found."""

from collections.abc import Iterator
from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Cell

# Short rows are filled up, so a small text can describe a huge table.
MOST_CELLS = 10_000_000


class NotATable(Exception):
    """The input cannot be read as a table. The message says why, and what to do."""


class BrokenTable(NotATable):
    """The input was meant as a table, but cannot be read as one."""


class Line(NamedTuple):
    """A row of a text table, and where it stands."""

    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """The number of cells that are not blank."""
        return sum(bool(cell.strip()) for cell in self.cells)


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise BrokenTable(f"the table has more than {MOST_CELLS:,} cells. Shorten it.")


def table_of_lines(header: Line, body: Sequence[Line]) -> Answer:
    check_size(len(body), len(header.cells))
    return Answer.model_construct(
        columns=[name.strip() for name in header.cells], rows=list(_full_rows(header, body))
    )


def _full_rows(header: Line, body: Sequence[Line]) -> Iterator[list[Cell]]:
    for line in body:
        if len(line.cells) != len(header.cells):
            raise BrokenTable(
                f"line {line.number} has {len(line.cells)} cell(s), but the header on line "
                f"{header.number} has {len(header.cells)}. Give every row one cell for each "
                "column, and quote or escape a separator inside a value."
            )
        yield list(line.cells)
