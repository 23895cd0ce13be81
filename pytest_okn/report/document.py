"""A report before it has a format. All strings are plain text: each renderer escapes them."""

import re
from collections.abc import Callable
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import matplotlib.figure

_NUMBER = re.compile(r"[≥≤]? ?[-+−$]?\d[\d.,/]*( s|%| to [-+]?[\d.]+| \(\d+ of \d+\))?|-|unknown|")


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Note:
    """How to read what is next to it. The terminal leaves it out."""

    text: str


@dataclass(frozen=True)
class Items:
    lines: Sequence[str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers only, and so align right."""
        columns = range(len(self.header))
        return [all(_NUMBER.fullmatch(row[at]) for row in self.rows) for at in columns]

    def without_empty_columns(self) -> "Table":
        kept = [at for at in range(len(self.header)) if any(row[at] != "-" for row in self.rows)]
        return Table([self.header[at] for at in kept], [[r[at] for at in kept] for r in self.rows])


@dataclass(frozen=True)
class Figure:
    name: str  # its file under figures/, without a suffix
    caption: str
    draw: Callable[["matplotlib.figure.Figure"], None]
    inches: tuple[float, float] = (7.0, 3.5)


Block = Paragraph | Note | Items | Code | Table | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    in_terminal: bool = False
