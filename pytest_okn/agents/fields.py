"""Reading fields of JSON that a model's API or program sent, whatever they turn out to hold."""

from collections.abc import Mapping
from typing import Any
from typing import TypeVar

_T = TypeVar("_T", str, int, list[Any], dict[str, Any])
_ABSURD = 1e15  # as dollars, tokens or milliseconds


def field_of(parent: object, name: str, kind: type[_T]) -> _T:
    """Return a field's value, or the empty ``kind`` if it is missing or of another type."""
    value = parent.get(name) if isinstance(parent, dict) else None
    return value if type(value) is kind else kind()


def amount_of(parent: Mapping[str, Any], name: str) -> float | None:
    """Return a field's value if it is a plausible number that is not negative, or else None."""
    value: Any = parent.get(name)
    return float(value) if type(value) in (int, float) and 0 <= value < _ABSURD else None


def count_of(parent: Mapping[str, Any], name: str) -> int:
    """Return a field's value as a count, or 0 if it has no plausible one."""
    return int(amount_of(parent, name) or 0)
