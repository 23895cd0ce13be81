"""Numbers by value, whatever their spelling."""

import math
import re
from decimal import Decimal

SIGNIFICANT_DIGITS = 6
TOLERANCE = 0.0005  # of the larger number

# Two decimals match if their positions are this close. The margin absorbs rounding errors, and
# is less than any step that numbers of six digits can take.
REACH = -math.log1p(-TOLERANCE) + 1e-10

_LARGEST_EXPONENT = 4000
_OFFSET = 10_000.0  # above the logarithm of 1e4000, so that only zero lies near 0
_ROUNDED = f"%.{SIGNIFICANT_DIGITS - 1}e"
_PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,9})?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:[, \xa0\u2009\u202f][0-9]{3})+(?:\.[0-9]+)?")
_TIMES_TEN = re.compile(r" ?[×x*] ?10(?:\^|(?=[⁺⁻⁰¹²³⁴-⁹]))")
_TYPESET = str.maketrans("−⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-+-0123456789")
_NOT_FINITE = {
    "nan": "NaN",
    **dict.fromkeys(("inf", "+inf", "infinity", "+infinity", "∞"), "INF"),
    **dict.fromkeys(("-inf", "-infinity", "-∞"), "-INF"),
}


def exact_value(text: str) -> Decimal | str | None:
    """The number that ``text`` spells, if any. NaN and the infinities come as their names."""
    if _PLAIN.fullmatch(text):
        return Decimal(text)
    text = _TIMES_TEN.sub("e", text).translate(_TYPESET)
    if _GROUPED.fullmatch(text):
        text = re.sub(r"[,\s]", "", text)
    return Decimal(text) if _PLAIN.fullmatch(text) else _NOT_FINITE.get(text.lower())


def position(text: str) -> float | None:
    """Where a finite number lies on a logarithmic scale, on which the tolerance is a distance."""
    try:
        number = float(text)
    except ValueError:
        return _position_by_exact_value(text)
    if 1e-300 < abs(number) < 1e300 and text.isascii() and "_" not in text:
        return math.copysign(_OFFSET + math.log(abs(float(_ROUNDED % number))), number)
    return _position_by_exact_value(text)


def _position_by_exact_value(text: str) -> float | None:
    """For unusual spellings, and for p-values too small for a float."""
    value = exact_value(text)
    if not isinstance(value, Decimal):
        return None
    if not value:
        return 0.0
    if abs(value.adjusted()) > _LARGEST_EXPONENT:
        return None
    if abs(value.adjusted()) < 299:
        return position(str(value))
    digits, _, exponent = f"{value.copy_abs():.{SIGNIFICANT_DIGITS - 1}e}".partition("e")
    size = _OFFSET + math.log(float(digits)) + int(exponent) * math.log(10)
    return -size if value.is_signed() else size
