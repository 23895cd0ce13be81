"""Instants, dates, times of day and durations by value.

Oxigraph does the calendar: Python's has no year before 1, no 24:00:00 and no months in a duration.
"""

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from pytest_okn.core.table import XSD
from pytest_okn.tables.dates import with_year_first

_ZONE = r" ?(?:(?P<utc>Z|UTC|GMT)|(?:UTC|GMT)?(?P<offset>[+-]\d\d):?(?P<offset_minutes>\d\d)?)?"
_CLOCK = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?P<second>:\d\d(?:\.\d+)?)?"
_DAY = (
    r"\+?(?P<minus>-)?(?P<year>\d{3,}|(?<=-)\d+)(?P<by>[-/.])(?P<month>\d\d?)(?P=by)(?P<day>\d\d?)"
)
_MOMENT = re.compile(f"{_DAY}(?:[T ]{_CLOCK})?{_ZONE}", re.ASCII | re.IGNORECASE)
_TIME = re.compile(_CLOCK + _ZONE, re.ASCII | re.IGNORECASE)
_ISO_8601 = re.compile(r"\d{4}-?\d\d-?\d\d(?:T[0-9:.,Z+-]+)?", re.ASCII)
_TWELVE_HOURS = re.compile(
    r"(?<![\d:.])(1[0-2]|0?[1-9])(:[0-9:.]+)? ?(?:(p)|a)\.?m\b\.?", re.ASCII | re.IGNORECASE
)
_IN_WORDS = re.compile(
    r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*\.?,? )?"
    r"(?P<day>(?:\d\d?(?:st|nd|rd|th)?(?: of)?[ -])?[A-Za-z]+\.?[ ,-].{0,6}?\d{4})"
    r"(?:,?(?: at)?(?P<clock> \d\d?:.+))?"
)
_WORD_DECOR = re.compile(r"(?<=\d)(?:st|nd|rd|th)| of(?= )|(?<=Sep)t\b|[.,]")
_DAY_FORMATS = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_MONTH_FORMATS = ("%B %Y", "%b %Y")
_DURATION = re.compile(r"-?P[0-9YMDTHS.]+")
_ISO_LENGTH = re.compile(r"P(?:([0-9.]+)W|(\d+\.\d+)D|T(\d+\.\d+)H|T(\d+\.\d+)M)")
_LENGTH = re.compile(
    r"(?:(?P<amount>\d{1,9}(?:\.\d{1,9})?) ?"
    r"(?P<unit>(?:year|month|week|day|hour|hr|minute|min|second|sec)s?|h|s)"
    r"|(?P<hours>\d{1,9}):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d{1,9})?))"
    r"(?:,? (?:and )?|$)",
    re.ASCII,
)
_MONTHS_IN = {"y": 12, "mo": 1}  # by a unit's first letters
_SECONDS_IN = {"w": 604_800, "d": 86_400, "h": 3600, "mi": 60, "s": 1}
_PERIOD = re.compile(r"(?:\+?(-?)0*([0-9]+(?:-[0-9]{2})?)|(--[0-9-]+))(?:Z|[+-]\d\d:\d\d)?")
_MIDNIGHT = r"(?:[T ]00:00(?::00(?:\.0+)?)?)?(?=$|[Z+-])"
_FIRST_DAY = re.compile(rf"(?<=\d-\d\d)-01{_MIDNIGHT}")
_NEW_YEAR = re.compile(f"-01-01{_MIDNIGHT}")


class TimeValue(NamedTuple):
    """A date, time or duration in canonical form."""

    shown: str  # in one spelling, and with no time zone
    in_utc: str | None = None  # if it has a time zone


def moments(texts: Sequence[str]) -> list[TimeValue | None]:
    """Read each text as a timestamp, or None. A date is read as its midnight."""
    return _zoned("dateTime", list(map(_as_timestamp, texts)))


def times_of_day(texts: Sequence[str]) -> list[TimeValue | None]:
    found = (_TIME.fullmatch(_in_24_hours(text)) for text in texts)
    return _zoned("time", [time and _clock(time) for time in found])


def durations(texts: Sequence[str]) -> list[TimeValue | None]:
    return _evaluated(list(map(_as_duration, texts)), f"(<{XSD}duration>(?text) AS ?shown)")


def periods(texts: Sequence[str]) -> list[TimeValue | None]:
    """Read each text as a year, a month or a day of every year, ignoring any time zone."""
    found = map(_PERIOD.fullmatch, texts)
    return [match and TimeValue("".join(filter(None, match.groups()))) for match in found]


def years(texts: Sequence[str]) -> list[TimeValue | None]:
    """Read each text as a year, also from a number or from Virtuoso's first of January."""
    numbers = (text.replace("\u2212", "-").removesuffix(".0") for text in texts)
    return periods([_NEW_YEAR.sub("", text) for text in numbers])


def months(texts: Sequence[str]) -> list[TimeValue | None]:
    """Read each text as a year and month, also from words or from the month's first day."""
    spelt = (_from_words(text, _MONTH_FORMATS) or text for text in texts)
    return periods([_FIRST_DAY.sub("", text) for text in spelt])


Reader = Callable[[Sequence[str]], list[TimeValue | None]]
READERS: dict[str | None, Reader] = {
    **{XSD + name: moments for name in ("dateTime", "dateTimeStamp", "date")},
    **{XSD + name: durations for name in ("duration", "dayTimeDuration", "yearMonthDuration")},
    **{XSD + name: periods for name in ("gMonthDay", "gMonth", "gDay")},
    XSD + "time": times_of_day,
    XSD + "gYear": years,
    XSD + "gYearMonth": months,
}


class Calendar:
    """The values of one key column, each with its code."""

    def __init__(self, values: Sequence[TimeValue], codes: Sequence[int], read: Reader) -> None:
        self._read = read
        self._in_utc = {v.in_utc: code for v, code in zip(values, codes, strict=True) if v.in_utc}
        self._zoneless: dict[str, int] = {}
        self._shown: dict[str, set[int]] = defaultdict(set)
        for value, code in zip(values, codes, strict=True):
            self._shown[value.shown].add(code)
            if not value.in_utc:
                self._zoneless[value.shown] = code

    def find_all(self, texts: Sequence[str]) -> list[tuple[int, ...]]:
        return [tuple(sorted(self._find(value))) if value else () for value in self._read(texts)]

    def _find(self, value: TimeValue) -> set[int]:
        """Return the codes of the column's dates, times or durations that equal ``value``.

        If only one of two values has a time zone, their local times are compared.
        """
        if not value.in_utc:
            return self._shown.get(value.shown, set())
        return set(filter(None, [self._in_utc.get(value.in_utc), self._zoneless.get(value.shown)]))


def _as_timestamp(text: str) -> str | None:
    """Return a timestamp or a date as people and engines write it, in XSD's spelling."""
    if not (found := _MOMENT.fullmatch(text) or _MOMENT.fullmatch(_in_digits(text))):
        if _ISO_8601.fullmatch(text):
            with contextlib.suppress(ValueError):
                return datetime.fromisoformat(text).isoformat()
        return None
    year = f"{found['minus'] or ''}{found['year'].lstrip('0'):0>4}"
    return f"{year}-{found['month']:0>2}-{found['day']:0>2}T{_clock(found)}"


def _in_digits(text: str) -> str:
    """Put ``May 4, 1931, 2 pm`` or ``14/05/1931 14:00`` year first, on a 24-hour clock."""
    text = _in_24_hours(text.replace("\u2212", "-"))
    return _from_words(text, _DAY_FORMATS) or with_year_first(text)


def _in_24_hours(text: str) -> str:
    return _TWELVE_HOURS.sub(lambda t: f"{int(t[1]) % 12 + 12 * bool(t[3])}{t[2] or ':00'}", text)


def _from_words(text: str, formats: Sequence[str]) -> str | None:
    if found := _IN_WORDS.fullmatch(text):
        bare = _WORD_DECOR.sub("", found["day"]).replace("-", " ")
        for each in formats:
            with contextlib.suppress(ValueError):
                return f"{datetime.strptime(bare, each).date()}{found['clock'] or ''}"
    return None


def _as_duration(text: str) -> str | None:
    """Return ``PT1.5H``, ``1:30:00`` or ``1 hour 30 minutes`` in XSD's spelling."""
    if iso := _ISO_LENGTH.fullmatch(text):  # XSD has no weeks, and fractions only of seconds
        lengths = zip(iso.groups(), ("weeks", "days", "hours", "minutes"), strict=True)
        text = next(f"{amount} {unit}" for amount, unit in lengths if amount)
    if _DURATION.fullmatch(text):
        return text
    if not text or _LENGTH.sub("", text):
        return None
    months = seconds = Decimal(0)
    for found in _LENGTH.finditer(text):
        parts = [(found[unit], unit) for unit in ("hours", "minutes", "seconds") if found[unit]]
        for amount, unit in parts or [(found["amount"], found["unit"])]:
            initials = unit[: 2 if unit[0] == "m" else 1]
            months += Decimal(amount) * _MONTHS_IN.get(initials, 0)
            seconds += Decimal(amount) * _SECONDS_IN.get(initials, 0)
    return f"P{months.normalize():f}MT{seconds:f}S"


def _clock(found: re.Match[str]) -> str:
    zone = "Z" if found["utc"] else ""
    if found["offset"]:
        zone = f"{found['offset']}:{found['offset_minutes'] or '00'}"
    return f"{found['hour'] or 0:0>2}:{found['minute'] or '00'}{found['second'] or ':00'}{zone}"


def _zoned(datatype: str, spelt: Sequence[str | None]) -> list[TimeValue | None]:
    value = f"<{XSD}{datatype}>(?text)"
    in_utc = f'ADJUST({value}, "PT0S"^^<{XSD}dayTimeDuration>)'
    shown = f'REPLACE(STR({value}), "(Z|[+-]..:..)$", "")'
    return _evaluated(spelt, f'({shown} AS ?shown) (IF(TZ({value}) = "", ?none, {in_utc}) AS ?utc)')


def _evaluated(spelt: Sequence[str | None], columns: str) -> list[TimeValue | None]:
    """Convert each text to a time value, by evaluating the SELECT ``columns`` on pyoxigraph.

    ``columns`` computes ``?shown``, and perhaps ``?utc``, from ``?text``. A text that fails gives
    None. The texts are not escaped, so the caller must have ruled out quotes and backslashes.
    """
    distinct = " ".join(f'"{text}"' for text in set(filter(None, spelt)))
    if not distinct:
        return [None] * len(spelt)
    from pyoxigraph import QuerySolutions
    from pyoxigraph import Store

    rows = Store().query(f"SELECT ?text {columns} {{ VALUES ?text {{ {distinct} }} }}")
    assert isinstance(rows, QuerySolutions)
    values: dict[str | None, TimeValue] = {
        row["text"].value: TimeValue(row["shown"].value, row["utc"] and row["utc"].value)
        for row in rows
        if row["shown"] is not None
    }
    return list(map(values.get, spelt))
