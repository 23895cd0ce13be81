"""The tolerance of decimals, as a distance on a logarithmic scale."""

import math
import re
import struct
from bisect import bisect_left
from bisect import bisect_right
from collections.abc import Hashable
from collections.abc import Iterable
from collections.abc import Sequence
from decimal import ROUND_HALF_UP
from decimal import Context
from decimal import Decimal

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.tables.numbers import exact_value
from pytest_okn.tables.numbers import has_a_fraction

SIGNIFICANT_DIGITS = 6
TOLERANCE = 0.0005  # of the larger number
FRACTION = re.compile(r"-?[0-9]{1,18}\.[0-9]+(?:[eE][+-]?[0-2]?[0-9])?")

_MARGIN = 1e-11  # absorbs rounding errors, and is less than any step that six digits can take
_LARGEST_EXPONENT = 4000
_OFFSET = 10_000.0  # above the logarithm of 1e4000, so that only zero lies near 0
_FLOAT_EXPONENT = 290  # well within a float's range
_ALL_DIGITS = 15  # what a float can be trusted with


def rounded_text(text: str, places: int) -> str:
    """Return a decimal rounded half up, as SPARQL's ROUND does it. Any other text is unchanged."""
    if not FRACTION.fullmatch(text):
        return text
    return str(Decimal(text).quantize(Decimal(10) ** -places, ROUND_HALF_UP, Context(prec=64)))


def rounded_table(table: Table, places: int) -> Table:
    """Return a table with each of its decimals rounded."""
    rows = [
        tuple(term and term._replace(value=rounded_text(term.value, places)) for term in row)
        for row in table.rows
    ]
    return Table(table.columns, rows)


def are_whole(texts: Sequence[str], terms: Iterable[Term]) -> bool:
    """Whether no number has a fraction. A double as large as 6.02e23 has no room for one."""
    return not any(
        has_a_fraction(text) or (term.datatype != XSD + "decimal" and _is_huge(text))
        for text, term in zip(texts, terms, strict=True)
    )


def _is_huge(text: str) -> bool:
    value = exact_value(text)
    return isinstance(value, int | Decimal) and not -(2**53) <= value <= 2**53


def is_a_coarse_float(term: Term) -> bool:
    """Return whether a term is an ``xsd:float`` beyond 2**24, where it skips whole numbers.

    An engine reads 20190101 as 20190100.
    """
    if term.datatype != XSD + "float":
        return False
    value = exact_value(term.value)
    return isinstance(value, int | Decimal) and not -(2**24) <= value <= 2**24


def nearest_floats(texts: Sequence[str]) -> list[Hashable]:
    """Return each number as an ``xsd:float`` holds it."""
    doubles = map(_nearest_double, texts)
    return [struct.pack("f", d) if isinstance(d, float) and abs(d) < 1e38 else d for d in doubles]


def nearest_doubles(texts: Sequence[str]) -> list[Hashable]:
    """Return each number as a double holds it, for an exact comparison.

    A JSON number cannot hold all the digits of a long decimal.
    """
    return list(map(_nearest_double, texts))


def _nearest_double(text: str) -> float | Decimal | None:
    value = exact_value(text)
    if value is None or isinstance(value, str):
        return None
    number = Decimal(value)
    return float(number) if abs(number.adjusted()) <= _FLOAT_EXPONENT else number


def positions(texts: Sequence[str], tolerance: float | None = None) -> list[float | None]:
    """Return each number's place on a signed log scale, or None if it is no finite number.

    Numbers are rounded to six significant digits if ``tolerance`` is None. Otherwise they keep 15,
    since a record's own tolerance may be finer than six digits.
    """
    digits = SIGNIFICANT_DIGITS if tolerance is None else _ALL_DIGITS
    return [_position(text, digits) for text in texts]


def _position(text: str, digits: int) -> float | None:
    value = exact_value(text)
    if value is None or isinstance(value, str):
        return None
    if not value:
        return 0.0
    size = Decimal(value).copy_abs()
    if abs(size.adjusted()) > _LARGEST_EXPONENT:
        return None
    # A p-value can be too small for a float.
    size_or_float = float(size) if abs(size.adjusted()) <= _FLOAT_EXPONENT else size
    mantissa, _, exponent = format(size_or_float, f".{digits - 1}e").partition("e")
    place = _OFFSET + math.log(float(mantissa)) + int(exponent) * math.log(10)
    return place if value > 0 else -place


class Scale:
    """The distinct positions of a key column, ranked from 1."""

    def __init__(self, places: Sequence[float], tolerance: float | None = None) -> None:
        self._tolerance = tolerance
        self._reach = -math.log1p(-(TOLERANCE if tolerance is None else tolerance)) + _MARGIN
        self._known = sorted(set(places))
        self.ranks = [bisect_right(self._known, place) for place in places]  # of the given places

    def near(self, texts: Sequence[str]) -> list[range]:
        """Return, for each text, the ranks of the column's numbers within the tolerance of it.

        The column's distinct numbers are ranked from 1, smallest first.
        """
        places = [
            math.inf if place is None else place for place in positions(texts, self._tolerance)
        ]
        return [
            range(
                bisect_left(self._known, place - self._reach) + 1,
                bisect_right(self._known, place + self._reach) + 1,
            )
            for place in places
        ]

    def closest(self, texts: Sequence[str]) -> list[int]:
        """Return, for each text, the rank of the column's first number that is not less than it.

        The column's distinct numbers are ranked from 1, smallest first.
        """
        places = [math.inf if p is None else p - _MARGIN for p in positions(texts, self._tolerance)]
        return [bisect_left(self._known, place) + 1 for place in places]
