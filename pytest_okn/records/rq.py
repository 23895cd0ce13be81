"""Reading a ``.rq`` file: what records and controls have in common."""

import contextlib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_okn.core.errors import InputError
from pytest_okn.core.files import read_text
from pytest_okn.records.header import Entry
from pytest_okn.records.header import HeaderError
from pytest_okn.records.header import split_header
from pytest_okn.records.toml import explain


@dataclass
class RqFile:
    """Each getter takes its key out of ``header``, so what remains is unknown."""

    header: dict[str, Entry]
    query: str

    def text(self, key: str) -> str | None:
        entry = self.header.pop(key, None)
        return unicodedata.normalize("NFC", entry.text()) if entry else None

    def data(self, key: str) -> Any:
        entry = self.header.pop(key, None)
        return entry.data() if entry else None

    def names(self, key: str) -> Any:
        """A YAML list, or names separated by commas."""
        value = self.data(key) or []
        if isinstance(value, str):
            return [name.strip() for name in value.split(",") if name.strip()]
        return value

    def summary(self, meaning: str) -> str:
        if summary := self.text("summary"):
            return summary
        raise HeaderError(f"there is no summary. Add a line `#+ summary: <{meaning}>`.")


@contextlib.contextmanager
def open_rq(path: Path) -> Iterator[RqFile]:
    """Read ``path``. Whatever is found wrong inside the block is reported against it."""
    try:
        header, query = split_header(read_text(path))
        if all(line.lstrip().startswith("#") for line in query.split("\n") if line):
            raise HeaderError("there is no query. Write one below the `#+` header.")
        yield RqFile(header, query)
    except HeaderError as error:
        raise InputError(f"{path}: {error}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from error
