"""Reading a ``.rq`` file: what records and controls have in common."""

import contextlib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_okn.records.header import HeaderEntry
from pytest_okn.records.header import HeaderError
from pytest_okn.records.header import split_header
from pytest_okn.records.toml import explain
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import read_text


@dataclass
class RqFile:
    """A ``.rq`` file's header and query.

    Each getter takes its key out of ``header``, so the keys that remain are the unknown ones.
    """

    header: dict[str, HeaderEntry]
    query: str

    def text(self, key: str) -> str | None:
        entry = self.header.pop(key, None)
        return unicodedata.normalize("NFC", entry.text()) if entry else None

    def data(self, key: str) -> Any:
        entry = self.header.pop(key, None)
        return entry.data() if entry else None

    def word(self, key: str) -> Any:
        """Remove ``key`` from the header, and return its one word or number in lower case."""
        value = self.data(key)
        return value.lower() if isinstance(value, str) else value

    def labels(self, key: str) -> Any:
        """Remove ``key`` from the header, and return its value as a list of labels.

        Unlike in ``names``, a comma-separated line is not parsed as YAML, so it may hold colons.
        """
        entry = self.header.get(key)
        if entry and entry.first[:1] not in ("", "["):
            return _split(self.text(key) or "")
        return self.names(key)

    def names(self, key: str) -> Any:
        """Remove ``key`` from the header, and return its YAML or comma-separated list of names."""
        value = self.data(key) or []
        return _split(value) if isinstance(value, str) else value

    def summary(self, meaning: str) -> str:
        """Remove the required summary from the header and return it, or raise ``HeaderError``.

        ``meaning`` says in the error what the summary should hold.
        """
        if summary := self.text("summary"):
            return summary
        raise HeaderError(f"there is no summary. Add a line `#+ summary: <{meaning}>`.")


def _split(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


@contextlib.contextmanager
def open_rq(path: Path, text: str | None = None) -> Iterator[RqFile]:
    """Yield ``path`` (or ``text``) parsed.

    Errors in the block become an ``InputError`` that names the file.
    """
    try:
        header, query = split_header(read_text(path) if text is None else text)
        if all(line.lstrip().startswith("#") for line in query.split("\n") if line):
            raise HeaderError("there is no query. Write one below the `#+` header.")
        yield RqFile(header, query)
    except HeaderError as error:
        raise InputError(f"{path}: {error}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from error


def common_fields(rq: RqFile, path: Path, corpus: str) -> dict[str, Any]:
    """Return the fields that all records share. Call it last: leftover keys are kept as unknown."""
    rq.text("answer")
    xfail, waive = rq.text("xfail"), rq.data("waive") or {}
    if xfail is not None and xfail.lower() in ("", "true", "false", "yes", "no"):
        raise HeaderError("`#+ xfail:` needs a reason. Name the upstream fault, or remove it.")
    if not isinstance(waive, dict) or not all(waive.values()):
        raise HeaderError("each waiver needs a reason. Write `#+ waive: {rule: reason}`.")
    return {
        "path": path,
        "corpus": corpus,
        "name": path.stem,
        "summary": rq.summary("the question"),
        "tags": rq.names("tags"),
        "id": rq.text("id"),
        "dataset": rq.text("dataset"),
        "language": rq.text("language"),
        "categories": rq.labels("category"),
        "reply_prefixes": rq.data("reply_prefixes") or {},
        "xfail": xfail,
        "waive": waive,
        "other": {key: entry.text() for key, entry in rq.header.items()},
    }
