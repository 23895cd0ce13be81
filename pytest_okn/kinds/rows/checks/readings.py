"""What a sort key's values mean to a reader, where an engine may sort them otherwise."""

import calendar
import contextlib
import functools
import re
import unicodedata
from collections.abc import Callable
from collections.abc import Collection
from collections.abc import Iterator
from collections.abc import Sequence
from datetime import UTC
from datetime import datetime
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from pydantic import TypeAdapter

from pytest_okn.core.table import Term
from pytest_okn.graph.facts import is_text

Place = Decimal | datetime | timedelta | str | int
Rank = Callable[[Term | None], Place | None]  # None for a value that has no place in the order

_NUMBER = re.compile(
    r"""(?:[$€£¥]|USD|EUR|GBP|JPY|CHF|CNY|INR|CAD|AUD)?\s*
    (?P<number>[+-]?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+|(?=\.[0-9]))(?:\.[0-9]*)?(?:[eE][+-]?[0-9]{1,4})?
              |[+-]?INF)
    \s*(?P<unit>[^0-9]{0,12})""",
    re.VERBOSE,
)
_UNITS = (  # each in the smallest of its kind
    {"mg": 1, "g": 10**3, "kg": 10**6, "t": 10**9},
    {"mm": 1, "cm": 10, "m": 10**3, "km": 10**6},
    {"ml": 1, "cl": 10, "l": 10**3},
    {"kb": 1, "mb": 10**3, "gb": 10**6, "tb": 10**9},
    {"min": 1, "minute": 1, "h": 60, "hour": 60, "day": 1440, "week": 10080},
    {"k": 10**3, "thousand": 10**3, "m": 10**6, "million": 10**6, "bn": 10**9, "billion": 10**9},
)
_DECIMAL_COMMA = re.compile(r"(?<=[0-9]),(?=[0-9]{1,2}(?![0-9,.]))")
_THOUSANDS_DOT = re.compile(r"[0-9]\.[0-9]{3}(?:\.[0-9]{3}|,[0-9]{1,2})(?![0-9.])")
_THOUSANDS_GAP = re.compile(r"(?<=[0-9])[\s'](?=[0-9]{3}(?![0-9]))")
_DIGITS = re.compile("[0-9]+")
_DURATION = TypeAdapter(timedelta)
_MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names[1:])
}
_DATE_FORMATS = (
    *(mark.join(fields) for mark in "/.-" for fields in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *("%Y/%m/%d", "%Y-%m-%d", "%m/%Y", "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d, %Y"),
    *("%b %d, %Y", "%B %Y", "%b %Y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y"),
    *("%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%H:%M", "%H:%M:%S", "%I:%M %p"),
)


class SortReading(NamedTuple):
    """An order that a reader would expect, and the finding if the engine's is another."""

    ranks: Sequence[Rank]  # if there are several, each is a fair way to read the values
    problem: str
    remedy: str
    rule: str = "sort-values"


def readings(values: Sequence[Term | None], *, as_text: bool) -> Iterator[SortReading]:
    """Yield the orders in which a person might expect ``values`` to sort, the plainest first.

    Examples are numbers by size and dates by time. A few values, such as "n/a", may have no place
    in such an order. ``as_text`` rules out reading text as numbers or dates.
    """
    if None in values:
        yield SortReading(
            [lambda term: 0 if term else None],
            "puts the rows that have no value first",
            "Require the value, outside any OPTIONAL, or sort by DESC(BOUND(...)) first.",
        )
    literals = {term for term in values if term and term.kind == "literal"}
    nodes = {term for term in values if term and term.kind != "literal"}
    if not literals or len(nodes) > len(literals):
        return
    if nodes:  # as Wikidata has for an unknown value
        yield SortReading(
            [lambda term: 0 if term and term.kind == "literal" else None],
            "puts IRIs or blank nodes before the values",
            "Keep to the values, with FILTER (isLiteral(...)).",
        )
    if not as_text and (number := _number_reader(literals)):
        yield SortReading(
            [number],
            "does not sort its numbers by size, since some values are text or no number at all",
            "Sort by a cast such as xsd:decimal(...), in one unit, and filter out other values.",
        )
    elif not as_text and (dates := _date_readers(literals)):
        yield SortReading(
            dates,
            "does not sort its dates by time, since they are text or of several types",
            "Sort by one xsd:dateTime made from each, and filter out what is no date.",
        )
    elif not as_text and (times := _duration_reader(literals) or _month_reader(literals)):
        yield SortReading(
            [times],
            "does not sort its durations or months by time",
            "Sort by a number made from each, such as its seconds or its place in the year.",
        )
    elif not as_text and _differ_only_in_numbers(literals):
        yield SortReading(
            [lambda term: term and _DIGITS.sub(lambda digits: digits[0].zfill(30), term.value)],
            'sorts the numbers in its text digit by digit, so "10" comes before "9"',
            'Sort by the number, or say "in alphabetical order" in the summary.',
            rule="sort-letters",
        )
    elif all(map(is_text, literals)):
        yield SortReading(
            # Engines differ on punctuation, so it alone is no reason for a finding.
            [_letters, lambda term: term and re.sub(r"[\W_]", " ", _letters(term) or "")],
            "does not sort alphabetically, since case, accents or language tags decide",
            "Sort by LCASE(STR(...)) or by an identifier, and say which in the summary.",
            rule="sort-letters",
        )


def asks_for_text_order(summary: str) -> bool:
    return bool(re.search(r"alphabetic|lexic|\bas (?:text|strings?)\b", summary, re.IGNORECASE))


def _differ_only_in_numbers(literals: set[Term]) -> bool:
    """Return whether the texts are equal but for their digits, as "Room 9" and "Room 10" are."""
    shapes = {_DIGITS.sub("0", term.value) for term in literals}
    return len(shapes) == 1 and all(map(is_text, literals))


def _number_reader(literals: set[Term]) -> Rank | None:
    """Return a function that ranks the literals as amounts, or None if they are not amounts.

    Amounts compare only in one unit, or in common units of one quantity.
    """
    dots_group = any(_THOUSANDS_DOT.search(term.value) for term in literals)
    matches = {
        term: match
        for term in literals
        if (match := _NUMBER.fullmatch(_plain_number(term.value, dots_group=dots_group)))
    }
    units = set(map(_unit, matches.values())) - {""}
    sizes = next((each for each in _UNITS if units <= each.keys()), {})
    if (len(units) > 1 and not sizes) or not _fits(matches, literals):
        return None
    numbers: dict[Term | None, Decimal] = {}
    for term, match in matches.items():
        size = sizes.get(_unit(match), 1) if len(units) > 1 else 1
        numbers[term] = Decimal(match["number"].replace(",", "")) * size
    return numbers.get


def _plain_number(text: str, *, dots_group: bool) -> str:
    """Return a number with a decimal point, and without spaces or dots between thousands.

    ``dots_group`` says that dots mark thousands, as when some value is like 1.200,50.
    """
    text = _THOUSANDS_GAP.sub("", text.strip().replace("\N{MINUS SIGN}", "-"))
    if dots_group:
        return re.sub(r"\.(?=[0-9]{3}(?![0-9]))", "", text).replace(",", ".")
    return _DECIMAL_COMMA.sub(".", text)


def _unit(number: re.Match[str]) -> str:
    return number["unit"].lower().removesuffix("s")


def _date_readers(literals: set[Term]) -> list[Rank]:
    """Return a ranking function for each date format that fits: 03/04/2020 fits two."""
    parsers: list[Callable[[str], datetime]] = [_iso_date]
    parsers += [functools.partial(_date_in, each) for each in _DATE_FORMATS]
    dated = [term for term in literals if re.search("[0-9]{4}|[0-9][/:-]", term.value)]
    tables = (dict(_parsed(dated, parser)) for parser in parsers)
    return [table.get for table in tables if _fits(table, literals)]


def _parsed(
    terms: Sequence[Term], parser: Callable[[str], datetime]
) -> Iterator[tuple[Term | None, datetime]]:
    for term in terms:
        with contextlib.suppress(ValueError):
            time = parser(term.value.strip())
            yield term, time if time.tzinfo else time.replace(tzinfo=UTC)


def _iso_date(text: str) -> datetime:
    if partial := re.fullmatch(
        r"([0-9]{4})(-[0-9]{2})?(-[0-9]{2})?(Z|[+-][0-9]{2}:[0-9]{2})?", text
    ):
        year, month, day, zone = partial.groups()
        text = f"{year}{month or '-01'}{day or '-01'}T00:00{zone or ''}"
    return datetime.fromisoformat(text)


def _date_in(form: str, text: str) -> datetime:
    return datetime.strptime(text, form)


def _duration_reader(literals: set[Term]) -> Rank | None:
    lengths: dict[Term | None, timedelta] = {}
    for term in literals:
        if term.value.startswith(("P", "-P")):
            with contextlib.suppress(ValueError):
                lengths[term] = _DURATION.validate_python(term.value)
    return lengths.get if _fits(lengths, literals) else None


def _month_reader(literals: set[Term]) -> Rank | None:
    months: dict[Term | None, int] = {
        term: _MONTHS[name] for term in literals if (name := term.value.lower()) in _MONTHS
    }
    return months.get if len(months) == len(literals) else None


def _letters(term: Term | None) -> str | None:
    if term is None:
        return None
    decomposed = unicodedata.normalize("NFKD", term.value.casefold())
    return "".join(each for each in decomposed if not unicodedata.combining(each))


def _fits(read: Collection[Term | None], literals: set[Term]) -> bool:
    """Return whether at least half of ``literals`` were read, and none of the rest has a digit.

    Text with no digit, such as "n/a", is taken for no value.
    """
    rest = [term.value for term in literals if term not in read]
    return len(rest) <= len(read) and not re.search("[0-9]", "".join(rest))
