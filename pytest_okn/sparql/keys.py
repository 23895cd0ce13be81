"""Answer keys: run once, and kept as sorted files that diff well."""

import json
import time
from collections.abc import Callable
from datetime import UTC
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import model_validator

from pytest_okn.core.digest import digest
from pytest_okn.core.files import safe_name
from pytest_okn.core.files import write_atomically
from pytest_okn.core.locks import locked
from pytest_okn.core.stored import Stored
from pytest_okn.core.table import Table
from pytest_okn.core.table import format_term
from pytest_okn.core.table import parse_term
from pytest_okn.sparql.source import Source
from pytest_okn.sparql.source import SparqlError


class Key(Stored):
    """What a record's or a control's query returned, where and when."""

    query_hash: str
    endpoint: str
    date: str
    duration_s: float
    columns: list[str]
    rows: list[list[str]]  # SPARQL terms

    @classmethod
    def fetch(cls, query: str, source: Source) -> Self:
        source.open()
        started = time.monotonic()
        table = source.select(query)
        return cls(
            query_hash=digest(query),
            endpoint=source.name,
            date=datetime.now(UTC).date().isoformat(),
            duration_s=round(time.monotonic() - started, 3),
            columns=list(table.columns),
            rows=sorted(list(map(format_term, row)) for row in table.rows),
        )

    @model_validator(mode="after")
    def _holds_a_table(self) -> Self:
        if any(len(row) != len(self.columns) for row in self.table.rows):
            raise ValueError("a row does not fit the columns")
        return self

    @cached_property
    def table(self) -> Table:
        return Table(tuple(self.columns), [tuple(map(parse_term, row)) for row in self.rows])

    @cached_property
    def rows_hash(self) -> str:
        return digest(self.rows)

    def save(self, path: Path) -> None:
        """Write JSON with one row on each line."""
        fields = self.model_dump(exclude={"rows"}).items()
        head = "".join(f' "{name}": {json.dumps(value)},\n' for name, value in fields)
        rows = ",\n".join(f"  {json.dumps(row, ensure_ascii=False)}" for row in self.rows)
        write_atomically(path, f'{{\n{head} "rows": [\n{rows}\n ]\n}}\n')


class KeyFolder:
    """A run's keys. Each is fetched once, by whichever process first needs it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[Path, Key | SparqlError] = {}

    def path(self, name: str, query: str) -> Path:
        return self._folder / f"{safe_name(name)}.{digest(query)[:8]}.json"

    def get(self, name: str, query: str, fetch: Callable[[], Key], *, keep_empty: bool) -> Key:
        path = self.path(name, query)
        if path not in self._known:
            try:
                self._known[path] = self._load_or_fetch(path, fetch, keep_empty)
            except SparqlError as error:
                self._known[path] = error
        known = self._known[path]
        if isinstance(known, SparqlError):
            raise known.with_traceback(None)
        return known

    def _load_or_fetch(self, path: Path, fetch: Callable[[], Key], keep_empty: bool) -> Key:
        with locked(self._folder.parent / ".locks" / path.name):
            if path.exists():
                return Key.load(path)
            key = fetch()
            # An empty key stops its episodes; saved, it would stop them on every resume too.
            if key.rows or keep_empty:
                key.save(path)
            return key
