"""From JSON to a domain's typed objects."""

import json
from collections import Counter
from collections.abc import Iterator
from collections.abc import Mapping
from typing import Any
from typing import TypeVar

from pydantic import BaseModel
from pydantic import ValidationError

from pytest_okn.kinds.prose.domain import Extracted

T = TypeVar("T")
COLLECTIONS = (list, tuple, set, frozenset)
_MOST_PROBLEMS = 10


class Unfit(ValueError):
    """The data does not fit the domain's schema."""


def validate(model: type[BaseModel], data: Any) -> BaseModel:
    """Return JSON data as an instance of ``model``, or raise ``Unfit`` with the problems."""
    try:
        return model.model_validate_json(json.dumps(data))
    except ValidationError as error:
        problems = (
            (".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, "))
            for each in error.errors()[:_MOST_PROBLEMS]
        )
        raise Unfit("; ".join(": ".join(filter(None, each)) for each in problems)) from error


def typed_objects(model: type[BaseModel], data: Mapping[str, Any]) -> BaseModel:
    """Return ``data`` as ``model``. Raise ``Unfit`` for no data, unknown fields or repeated ids."""
    # A model that ignores unknown keys would read a misspelt list as the writer's omission.
    known = [field.alias or name for name, field in model.model_fields.items()]
    if unknown := [key for key in data if key not in known]:
        raise Unfit(f"unknown field {unknown[0]!r}; the fields are {', '.join(known)}")
    if not data:
        raise Unfit(f"it is empty; the fields are {', '.join(known)}")
    objects = validate(model, data)
    ids = Counter(each.id for each in find(objects, Extracted))
    if repeated := [name for name, times in ids.items() if times > 1]:
        raise Unfit(f"more than one object has the id {repeated[0]!r}")
    return objects


def find(value: Any, kind: type[T]) -> Iterator[T]:
    """Yield each instance of ``kind`` in ``value``, however deeply nested, the outer ones first."""
    if isinstance(value, kind):
        yield value
    if isinstance(value, BaseModel):
        value = [inner for _, inner in value]
    elif isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, COLLECTIONS):
        for item in value:
            yield from find(item, kind)
