"""Dates as a spreadsheet saves them: 14.05.1931, 5/14/1931 or 11457."""

import re
from collections.abc import Collection
from collections.abc import Sequence
from datetime import date
from datetime import timedelta

from pytest_okn.tables.key_types import KeyTypes
from pytest_okn.tables.shape import BrokenTable
from pytest_okn.tables.shape import Line

_YEAR_LAST = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)((?: .*)?)", re.ASCII)
_SERIAL = re.compile(r"\d{5}", re.ASCII)
_DAY_ZERO = date(1899, 12, 30)
_MONTHS = 12
_REMEDY = "Write dates as YYYY-MM-DD."


def with_year_first(text: str, day_first: bool | None = None) -> str:
    """Return a day-month-year or month-day-year date as YYYY-MM-DD.

    Other text is returned unchanged, as is a date whose order is neither given nor evident.
    """
    found = _YEAR_LAST.fullmatch(text)
    if not found or len(found[4]) == 2:
        return text
    first, _, second, year, time = found.groups()
    if day_first is None:
        day_first = _is_day_first([found])
    if day_first is None and int(first) != int(second):
        return text
    day, month = (first, second) if day_first else (second, first)
    return f"{year}-{month:0>2}-{day:0>2}{time}"


def with_iso_dates(body: list[Line], types: KeyTypes, place: str = "line") -> list[Line]:
    """Rewrite the rows' dates in place as YYYY-MM-DD, if the key has dates.

    One cell that shows the order of day and month settles all. Raise if a date stays ambiguous.
    """
    if not types.days:
        return body
    cells = [(line, at, c.strip()) for line in body for at, c in enumerate(line.cells)]
    cells = [(line, at, cell) for line, at, cell in cells if not types.is_text(cell)]
    dates = [(line, at, found) for line, at, c in cells if (found := _YEAR_LAST.fullmatch(c))]
    day_first = _is_day_first([found for *_, found in dates])
    for line, at, found in dates:
        line.cells[at] = with_year_first(found[0], day_first)
        if line.cells[at] == found[0]:
            raise BrokenTable(
                f"{place} {line.number}: {found[0]!r} can be read as more than one date. {_REMEDY}"
            )
    if not dates and not any(
        cell.strip()[:10] in types.days for line in body for cell in line.cells
    ):
        _refuse_serial_numbers(body, types.days, place)
    return body


def _is_day_first(dates: Sequence[re.Match[str]]) -> bool | None:
    day_first = any(found[2] == "." or int(found[1]) > _MONTHS for found in dates)
    month_first = any(int(found[3]) > _MONTHS for found in dates)
    return None if day_first == month_first else day_first


def _refuse_serial_numbers(body: list[Line], days: Collection[str], place: str) -> None:
    for line in body:
        for cell in filter(_SERIAL.fullmatch, map(str.strip, line.cells)):
            if (day := str(_DAY_ZERO + timedelta(int(cell)))) in days:
                raise BrokenTable(
                    f"{place} {line.number}: {cell} may be a spreadsheet's number for {day}. "
                    f"{_REMEDY}"
                )
