"""Reading a TOML file into a model, with errors that its author can act on."""

import tomllib
from pathlib import Path
from typing import Annotated
from typing import Any
from typing import TypeVar

from pydantic import AfterValidator
from pydantic import ConfigDict
from pydantic import ValidationError
from pydantic import ValidationInfo
from pydantic import model_validator

from pytest_okn.core.stored import Frozen
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import suggest
from pytest_okn.util.files import read_text


class TomlTable(Frozen):
    """A TOML table. Its keys may be in any letter case; an unknown one is an error."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _knows_every_key(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        folded = {}
        for key, value in table.items():
            name = key.strip().lower()
            if name not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(key, cls.model_fields)}")
            if name in folded:
                raise ValueError(f"{name} is given twice; keep one")
            folded[name] = value
        return folded


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path()
    return (folder / path.expanduser()).resolve()


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist. Check the path.")
    return path


ResolvedPath = Annotated[Path, AfterValidator(_beside_the_file)]
ExistingPath = Annotated[ResolvedPath, AfterValidator(_existing)]
SectionT = TypeVar("SectionT", bound=TomlTable)


def read_toml(path: Path, model: type[SectionT]) -> SectionT:
    try:
        table = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}. Correct that line.") from error
    try:
        return model.model_validate(table, context={"folder": path.parent})
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from error


def explain(error: ValidationError) -> str:
    """Describe the first validation error, without its value, which might be a misplaced secret."""
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))
    if first["type"] == "missing":
        return f"{where} is missing. Add it."
    message = first["msg"].removeprefix("Value error, ")
    return f"{where}: {message}" if where else message
