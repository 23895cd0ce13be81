"""Reading fields of JSON that a model's API or program sent, whatever they turn out to hold."""

from collections.abc import Mapping
from typing import Any
from typing import TypeVar

_T = TypeVar("_T", str, int, list[Any], dict[str, Any])
_ABSURD = 1e15  # as dollars, tokens or milliseconds


def field_of(parent: object, name: str, kind: type[_T]) -> _T:
    """A field, or the empty value of ``kind`` if the field is missing or is something else."""
    value = parent.get(name) if isinstance(parent, dict) else None
    return value if type(value) is kind else kind()


def amount_of(parent: Mapping[str, Any], name: str) -> float | None:
    value: Any = parent.get(name)
    return float(value) if type(value) in (int, float) and 0 <= value < _ABSURD else None


def count_of(parent: Mapping[str, Any], name: str) -> int:
    return int(amount_of(parent, name) or 0)
