"""A report before it has a format. All strings are plain text: each renderer escapes them."""

from collections.abc import Callable
from collections.abc import Mapping
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from dataclasses import replace
from typing import TYPE_CHECKING
from typing import Literal
from typing import NamedTuple

from pytest_okn.report.cells import is_figure
from pytest_okn.report.cells import values_of

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Note:
    """A remark on how to read the block next to it. The terminal leaves it out."""

    text: str


@dataclass(frozen=True)
class Items:
    """A bulleted list."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Code:
    """Text that is shown verbatim, in a fixed-width font."""

    text: str


class Listing(NamedTuple):
    """One text of a ``SideBySide``, cut into pieces where it differs from the others."""

    title: str
    pieces: Sequence[str]  # unmarked and marked, by turns


@dataclass(frozen=True)
class SideBySide:
    """Texts to compare. The page marks where they differ, and the terminal leaves them out."""

    listings: Sequence[Listing]


@dataclass(frozen=True)
class Alert:
    """What is wrong with a run, and must be read before its scores."""

    lines: Sequence[str]


class Bar(NamedTuple):
    """A value from 0 to 1, which the page draws. With an interval, it is a dot on a line."""

    value: float
    interval: tuple[float, float] | None = None
    at_best: float | None = None  # the value if every error had been correct, drawn as a ring


@dataclass(frozen=True)
class ReportTable:
    """Rows under a header. A cell or a heading is plain text, or a ``TableCell``."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    name: str = ""  # its files under tables/. By default, it is named after its section
    left_out: Sequence[Sequence[str]] = ()  # further rows, which only those files have
    bars: Sequence[Bar | None] = ()  # one for each row
    bars_after: int = 0  # the column that they illustrate
    shades: Sequence[Sequence[float | None]] = ()  # from 0 to 1, for each cell
    shades_misses: bool = False  # then they take a miss's colour
    filters: Mapping[str, str] = field(default_factory=dict)  # that all its episodes pass

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds only numbers, and so aligns to the right."""
        return [all(is_figure(row[at]) for row in self.rows) for at in range(len(self.header))]

    @property
    def whole(self) -> "ReportTable":
        """The table with all its rows, as its files have it."""
        return ReportTable(self.header, [*self.rows, *self.left_out], self.name)

    @property
    def stacked(self) -> "ReportTable":
        """The table in long form, as in CSV: columns made by ``one_for_each`` become rows."""
        series = {at: getattr(heading, "series", None) for at, heading in enumerate(self.header)}
        fixed = [at for at, names in series.items() if not names]
        if not (names := next(filter(None, series.values()), None)):
            return self
        rows = [
            [*(row[each] for each in fixed), self.header[at], row[at]]
            for row in self.rows
            for at in series
            if at not in fixed
        ]
        return ReportTable([*(self.header[at] for at in fixed), *names], rows, self.name)

    @property
    def shown(self) -> "ReportTable":
        """The table as a reader sees it: without the optional columns that are blank."""
        kept = [
            at
            for at, heading in enumerate(self.header)
            if not getattr(heading, "is_optional", False)
            or any(any(values_of(row[at]).values()) for row in self.rows)
        ]
        rows = [[row[at] for at in kept] for row in self.rows]
        return replace(self, header=[self.header[at] for at in kept], rows=rows)


class Curve(NamedTuple):
    """One model's line in a budget chart: its number of attempts, and each correct one's spend."""

    name: str
    spends: list[float]  # sorted
    attempts: int


@dataclass(frozen=True)
class Figure:
    """A chart. ``draw`` is given an empty matplotlib figure when the report is saved."""

    name: str  # its file under figures/, without a suffix
    caption: str
    draw: Callable[["matplotlib.figure.Figure"], None]
    inches: tuple[float, float] = (7.0, 3.5)


@dataclass(frozen=True)
class Readout:
    """Curves to read at a budget of the reader's choice. Only the page has it."""

    name: str  # of the budget, in the page's address
    unit: str
    start: float
    curves: Sequence[Curve]


Block = Paragraph | Note | Items | Code | SideBySide | Alert | ReportTable | Figure | Readout
ReportPart = Literal["summary", "episodes", "misses", "scores", "cost", "methods"]


@dataclass(frozen=True)
class Section:
    """A titled run of blocks. Only those ``in_terminal`` are in the terminal and in SUMMARY.md."""

    title: str
    blocks: Sequence[Block]
    in_terminal: bool = False
    part: ReportPart = "summary"  # of the page; the report sets this and the next
    kind: str | None = None  # of record, if it is about one
    brief: Sequence[Block] = ()  # what those two show in place of ``blocks``, if it is given
