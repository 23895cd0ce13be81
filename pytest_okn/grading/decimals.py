"""The tolerance of decimals, as a distance on a logarithmic scale.

Long columns take the same steps with numpy, which is imported only for them.
"""

import math
from bisect import bisect_left
from bisect import bisect_right
from collections.abc import Sequence
from decimal import Decimal
from typing import cast

from pytest_okn.grading.numbers import exact_value

SIGNIFICANT_DIGITS = 6
TOLERANCE = 0.0005  # of the larger number
LONG_COLUMN = 4000

# The margin absorbs rounding errors, and is less than any step that six digits can take.
_REACH = -math.log1p(-TOLERANCE) + 1e-10
_LARGEST_EXPONENT = 4000
_OFFSET = 10_000.0  # above the logarithm of 1e4000, so that only zero lies near 0
_FLOAT_EXPONENT = 290  # well within a float's range
_ROUNDED = f".{SIGNIFICANT_DIGITS - 1}e"


def positions(texts: Sequence[str]) -> list[float | None]:
    """Each text's place on the scale, or None if it is no finite number."""
    return _positions_in_bulk(texts) if len(texts) >= LONG_COLUMN else list(map(_position, texts))


def _position(text: str) -> float | None:
    value = exact_value(text)
    if value is None or isinstance(value, str):
        return None
    if not value:
        return 0.0
    size = Decimal(value).copy_abs()
    if abs(size.adjusted()) > _LARGEST_EXPONENT:
        return None
    # A float rounds ties as it does in bulk; but p-values can be too small for one.
    rounded = format(float(size) if abs(size.adjusted()) <= _FLOAT_EXPONENT else size, _ROUNDED)
    digits, _, exponent = rounded.partition("e")
    place = _OFFSET + math.log(float(digits)) + int(exponent) * math.log(10)
    return place if value > 0 else -place


def _positions_in_bulk(texts: Sequence[str]) -> list[float | None]:
    import numpy as np

    joined = "".join(texts)
    if not joined.isascii() or "_" in joined:  # float() reads more than numbers
        return list(map(_position, texts))
    try:
        numbers = np.array([float(text or "nan") for text in texts])
    except ValueError:
        return list(map(_position, texts))
    with np.errstate(all="ignore"):
        exponents = np.floor(np.log10(abs(numbers)))
        digits = abs(numbers) * 10.0 ** (SIGNIFICANT_DIGITS - 1 - exponents)
        sizes = np.log(np.rint(digits) / 10 ** (SIGNIFICANT_DIGITS - 1)) + exponents * math.log(10)
        plain = (abs(exponents) < _FLOAT_EXPONENT) & (abs(digits % 1 - 0.5) > 1e-6)
    places = cast("list[float | None]", np.copysign(_OFFSET + sizes, numbers).tolist())
    for at in np.flatnonzero(~plain).tolist():
        places[at] = _position(texts[at])
    return places


class Scale:
    """The distinct positions of a key column, ranked from 1."""

    def __init__(self, places: Sequence[float]) -> None:
        self.ranks: list[int]  # of the given places
        self._known: list[float]
        if len(places) >= LONG_COLUMN:
            import numpy as np

            known, indices = np.unique(places, return_inverse=True)
            self._known, self.ranks = known.tolist(), (indices + 1).tolist()
        else:
            self._known = sorted(set(places))
            self.ranks = [bisect_right(self._known, place) for place in places]

    def near(self, texts: Sequence[str]) -> list[range]:
        """For each text, the ranks that are within the tolerance."""
        places = [math.inf if place is None else place for place in positions(texts)]
        if len(places) >= LONG_COLUMN:
            import numpy as np

            known, centres = np.array(self._known), np.array(places)
            starts = np.searchsorted(known, centres - _REACH, "left") + 1
            stops = np.searchsorted(known, centres + _REACH, "right") + 1
            return list(map(range, starts.tolist(), stops.tolist()))
        return [
            range(
                bisect_left(self._known, place - _REACH) + 1,
                bisect_right(self._known, place + _REACH) + 1,
            )
            for place in places
        ]
