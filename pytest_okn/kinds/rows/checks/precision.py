"""How a summary asks for numbers to be rounded, and whether a key's numbers are."""

import re
from decimal import Decimal
from typing import NamedTuple
from typing import Self

from pytest_okn.core.table import Table
from pytest_okn.core.table import is_numeric
from pytest_okn.tables.numbers import exact_value

_COUNTS = ("zero", "one", "two", "three", "four", "five", "six")
_NOISE = Decimal("1e-3")  # of the last place kept: a float has few digits
_FLAGS = re.IGNORECASE | re.VERBOSE
_PLACES = re.compile(
    rf"""\b(?P<count>[0-9]|{"|".join(_COUNTS)})[ -]?
    (?: decimals?\b(?!\ (?:degree|number)) | d\.?p\b | (?:digit|place)s?\ after\ the )
    | \bto\ (?P<bare>[0-9]|{"|".join(_COUNTS)})\ places?\b""",
    _FLAGS,
)
_WHOLE = re.compile(
    r"\b(?: whole\ numbers? | (?:an|nearest|to|as)\ integers? | (?:no|without)\ decimals? )\b",
    _FLAGS,
)
_OTHER = re.compile(
    r"""\b(?: decimal\ places? | significant\ (?:digit|figure)s? | sig\.?\ figs? | to\ \w+\ digits
    | (?:to|the)\ nearest\ (?:[0-9.]+|whole|(?:ten|hundred|thousand|million)(?:th)?)
    | to\ the\ nearest\ (?:percent|cent|euro|dollar|year|day|hour|minute|second|\w*met(?:re|er))
    | (?:round(?:ed)?|(?:give|report|return)\ (?:it|them|each|both))\ to\ the\ nearest
    | round(?:ed)?\ [^.?]*?\ to\ the\ nearest | to\ the\ cent
    | (?:whole|full|completed?)\ (?:unit|year|month|week|day|hour|minute)s | whole\ percent\w*
    | (?:to|in)\ whole | (?:which|what|each|every|per|by|its|their)\ (?:decade|centur)\w*
    | the\ (?:decade|century) )\b
    | [,(]\s*to\ the\ nearest\b""",
    _FLAGS,
)
# Not "the first round" or "the floor area".
_ROUNDED = re.compile(
    r"""\b(?: round(?:ed|ing) | truncat\w+ | floored | (?:floor|ceiling)\ of )\b
    | (?:^|[.,;?(]\s*|\b(?:and|please)\ )round\b(?![ -]trip)""",
    _FLAGS,
)
_DIRECTED = re.compile(r"\b(?:down|up|downwards?|upwards?|truncat\w+|floor\w*|ceiling)\b", _FLAGS)


class Precision(NamedTuple):
    """The rounding that a summary asks for."""

    places: set[int]  # each number of decimal places that is named
    is_other: bool  # it is put in another way, such as "to the nearest ten"
    says_rounded: bool
    is_directed: bool  # up or down, and not to the nearest

    @classmethod
    def asked_in(cls, summary: str) -> Self:
        counts = (match["count"] or match["bare"] for match in _PLACES.finditer(summary))
        places = {int(n) if n.isdigit() else _COUNTS.index(n.lower()) for n in counts}
        places |= {0} if _WHOLE.search(summary) else set()
        is_other = not places and bool(_OTHER.search(summary))
        return cls(
            places, is_other, bool(_ROUNDED.search(summary)), bool(_DIRECTED.search(summary))
        )

    def problem(self, key: Table, exact: Table | None) -> str | None:
        """Return how the key's rounding departs from the summary, or None if it does not.

        ``exact`` is the key without its rounding, or None if that failed.
        """
        if not (self.places or self.says_rounded):
            return "and the summary does not say so"
        if exact is None or len(exact.rows) != len(key.rows):
            return None
        columns = ((_numbers(key, at), _numbers(exact, at)) for at in range(len(key.columns)))
        for rounded, values in columns:
            places = self.places or {0}  # "rounded" alone means to whole numbers
            if rounded != values and not any(self._gives(rounded, values, n) for n in places):
                if self.places or all(map(_is_whole, rounded)):
                    return "but not as the summary says"
                return "and the summary does not say to how many places"
        return None

    def _gives(self, rounded: list[Decimal], values: list[Decimal], places: int) -> bool:
        step = Decimal(1).scaleb(-places)
        reach = step if self.is_directed else step / 2
        return len(rounded) != len(values) or all(
            _is_whole(one / step) and abs(one - value) <= reach * (1 + _NOISE)
            for one, value in zip(rounded, values, strict=True)
        )


def _numbers(table: Table, at: int) -> list[Decimal]:
    """Return a column's finite numbers, sorted. Rounding keeps the order, so two lists pair up."""
    cells = (cell for row in table.rows if (cell := row[at]) and is_numeric(cell.datatype))
    values = (exact_value(cell.value) for cell in cells)
    return sorted(Decimal(value) for value in values if isinstance(value, int | Decimal))


def _is_whole(number: Decimal) -> bool:
    return abs(number - number.to_integral_value()) <= _NOISE
