"""The cells of a report's tables: what a reader sees, the values behind it, and where it leads.

Nothing reads a cell's text back. A CSV is written from the values, and a link from the filters.
"""

import math
from collections.abc import Iterable
from collections.abc import Mapping
from collections.abc import Sequence
from typing import Self

from pytest_okn.core.episode import Spend
from pytest_okn.core.grade import show_f1
from pytest_okn.report.statistics import Interval

NOTHING = "-"
UNKNOWN = "unknown"

CellValue = float | bool | str | None  # None is unknown, or no value at all


class TableCell(str):
    """A cell's text, or a heading's. A plain string in a table is text that leads nowhere."""

    # The cell's columns in CSV, by the words that follow its heading there. Every cell of one
    # sort has the same names, whatever is known, so that a table's columns never vary.
    values: Mapping[str, CellValue] = {}
    filters: Mapping[str, str] = {}  # of the page's episodes, such as {"model": "opus"}
    link: str | None = None  # for a cell that leads somewhere other than to episodes
    is_optional: bool = False  # for a heading: a reader is spared its column if that is blank
    series: tuple[str, str] | None = None  # for a heading: see ``one_for_each``

    @classmethod
    def of(cls, text: str, **attributes: object) -> Self:
        """Return a cell with these attributes, on top of any that ``text`` has as a cell."""
        cell = cls(text)
        vars(cell).update(vars(text) if isinstance(text, cls) else {}, **attributes)
        return cell

    def worded(self, text: str) -> Self:
        """Return a cell with other text, and with the same values and filters."""
        return self.of(str(text), **vars(self))


def values_of(cell: str) -> Mapping[str, CellValue]:
    """Return a cell's values for the CSV, keyed by the suffix of each one's heading.

    A cell of plain text has one, under "": that text, or None for a dash.
    """
    return getattr(cell, "values", None) or {"": None if cell == NOTHING else str(cell)}


def is_figure(cell: str) -> bool:
    """Return whether a cell holds numbers, or nothing, and so aligns to the right."""
    return not any(isinstance(value, str) and value for value in values_of(cell).values())


def named(text: str, **filters: str) -> TableCell:
    """Return a cell or heading that links to the episodes that match ``filters``."""
    return TableCell.of(text, filters=filters)


def optional(heading: str) -> TableCell:
    """Return a heading whose column is hidden if all its cells are blank or 0.

    The CSV always has the column.
    """
    return TableCell.of(heading, is_optional=True)


def one_for_each(thing: str, measure: str, headings: Iterable[str]) -> list[TableCell]:
    """Return the headings of columns whose number depends on the data, such as one for each model.

    The CSV has a row for each of them instead, with its heading in a column named ``thing``, and
    its cell in one named ``measure``.
    """
    return [TableCell.of(heading, series=(thing, measure)) for heading in headings]


def show_number(number: float | None, form: str = "") -> TableCell:
    """Return a number in a format such as ``.2f``, or a dash for None."""
    return TableCell.of(NOTHING if number is None else format(number, form), values={"": number})


def show_fraction(count: int | None, total: int | None) -> TableCell:
    """Return ``7/36``. A spreadsheet would take that for a date, so the CSV has two columns."""
    text = f"{count}/{total}" if count is not None and total else NOTHING
    return TableCell.of(text, values={"": count if total else None, "out of": total})


def show_score(score: float | None) -> TableCell:
    """Return a score to two decimals. Only a perfect one reads 1.00."""
    return show_number(score).worded(NOTHING if score is None else show_f1(round(score, 12)))


def show_range(ends: Sequence[float] | None) -> TableCell:
    """Return two scores as ``0.25 to 0.75``."""
    low, high = ends or (None, None)
    text = " to ".join(map(show_score, ends)) if ends else NOTHING
    return TableCell.of(text, values={"low": low, "high": high})


def show_interval(interval: Interval | None, sign: str = "") -> TableCell:
    """Return an interval that is rounded outwards, so that it never looks narrower than it is."""
    if interval is None:
        return show_range(None)
    barely_clears_zero = sign and (0 < interval.low < 0.01 or -0.01 < interval.high < 0)
    digits = 4 if barely_clears_zero else 2
    low = math.floor(round(interval.low * 10**digits, 6)) / 10**digits
    high = math.ceil(round(interval.high * 10**digits, 6)) / 10**digits
    ends = (f"{end:{sign}.{digits}f}" if end else "0.00" for end in (low, high))
    return show_range(interval).worded(" to ".join(ends))


def show_p(p: float | None) -> TableCell:
    """Return a p-value to three decimals."""
    cell = show_number(p, ".3f")
    return cell.worded("≤ 0.001") if p is not None and p < 0.001 else cell


def show_seconds(seconds: float | None, complete: bool = True) -> TableCell:
    """Return a table cell for a duration: a lower bound unless ``complete``, unknown if None."""
    if seconds is None:
        return _amount(UNKNOWN, "seconds", None, complete)
    text = f"{seconds:,.1f} s" if seconds >= 1 or not seconds else f"{max(seconds, 0.001):.3f} s"
    return _amount(text, "seconds", seconds, complete)


def show_spend(spend: Spend) -> TableCell:
    """Return a sum in dollars, marked as a lower bound or as unknown where it is one."""
    if spend.usd is None or not (spend.complete or spend.usd):
        return _amount(UNKNOWN, "dollars", None, spend.complete)
    dollars = f"${spend.usd:,.2f}" if spend.usd >= 0.1 or not spend.usd else f"${spend.usd:.2g}"
    text = f"${spend.usd:.6f}" if 0 < spend.usd < 0.0001 else dollars
    return _amount(text, "dollars", spend.usd, spend.complete)


def _amount(text: str, unit: str, amount: float | None, complete: bool) -> TableCell:
    is_bound = None if amount is None else not complete
    values = {unit: amount, "is a lower bound": is_bound}
    return TableCell.of(f"≥ {text}" if is_bound else text, values=values)
