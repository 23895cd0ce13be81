"""Numbers by value, whatever their spelling."""

import re
from decimal import Decimal

_PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,9})?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:[, ][0-9]{3})+(?:\.[0-9]+)?")
_TIMES_TEN = re.compile(r" ?[×x*] ?10(?:\^([+-]?[0-9]+)|([⁺⁻]?[⁰¹²³⁴-⁹]+))$")
_FULL_WIDTH = {code + 0xFEE0: code for code in map(ord, "+-.0123456789")}
_ACCOUNTANTS = re.compile(r"\(([0-9][0-9., ]*)\)|([0-9][0-9., ]*)-")
_RAISED = str.maketrans("⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "+-0123456789")
_NOT_FINITE = {
    "nan": "NaN",
    **dict.fromkeys(("inf", "+inf", "infinity", "+infinity", "∞"), "INF"),
    **dict.fromkeys(("-inf", "-infinity", "-∞"), "-INF"),
}


def exact_value(text: str) -> int | Decimal | str | None:
    """Return the number that ``text`` spells, or None. NaN and infinities come as names."""
    if text.isdigit() and text.isascii() and len(text) < 19:
        return int(text)  # equal to its Decimal, and quicker
    if _PLAIN.fullmatch(text):
        return Decimal(text)
    if text[:1].isalpha():  # most cells are no number at all
        return _NOT_FINITE.get(text.lower())
    text = with_plain_sign(text.translate(_FULL_WIDTH))
    if power := _TIMES_TEN.search(text):
        text = f"{text[: power.start()]}e{power[1] or power[2].translate(_RAISED)}"
    if _GROUPED.fullmatch(text):
        text = re.sub("[, ]", "", text)
    return Decimal(text) if _PLAIN.fullmatch(text) else _NOT_FINITE.get(text.lower())


def has_a_fraction(text: str) -> bool:
    value = exact_value(text)
    return isinstance(value, Decimal) and value != value.to_integral_value()


def with_plain_sign(text: str) -> str:
    """Return a typeset minus, or an accountant's ``(5)`` or ``5-``, as ``-5``."""
    negative = _ACCOUNTANTS.fullmatch(text)
    return f"-{negative[1] or negative[2]}" if negative else text.replace("−", "-")
