"""The base of every file that a run stores and a later release must open."""

import json
from datetime import UTC
from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import BaseModel
from pydantic import ConfigDict
from pydantic import ValidationError

from pytest_okn.util.errors import InputError

FORMAT = 1


def now() -> str:
    """Return the present time as stored files give it: ISO 8601, in UTC."""
    return datetime.now(UTC).isoformat(timespec="seconds")


class DamagedFile(InputError):
    """A stored file cannot be read back."""


class Frozen(BaseModel):
    """An immutable value. Its validator is built on first use, which keeps start-up short."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Stored(Frozen):
    """A value that is saved as JSON with a format version."""

    format: int = FORMAT

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            data = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise DamagedFile(f"{path} cannot be read: {error}") from error
        return cls.from_stored(data, path)

    @classmethod
    def from_stored(cls, data: object, path: Path) -> Self:
        """Validate JSON read from ``path``. Raises ``InputError`` if it is damaged or too new."""
        version = data.get("format") if isinstance(data, dict) else None
        if not isinstance(version, int):
            raise DamagedFile(f"{path} is damaged: it has no format version")
        if version > FORMAT:
            raise InputError(
                f"{path} has format version {version}, and this release reads up to {FORMAT}. "
                "Upgrade pytest-okn."
            )
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"]))
            raise DamagedFile(f"{path} is damaged: {field}: {first['msg']}") from error
