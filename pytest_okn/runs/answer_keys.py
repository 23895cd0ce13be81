"""The tables that a run grades against."""

from pathlib import Path

from pytest_okn.records.profile import SparqlSpec
from pytest_okn.records.record import RowsRecord
from pytest_okn.sparql.connect import as_run
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.keys import KeyFolder
from pytest_okn.sparql.source import Source


class AnswerKeys:
    def __init__(self, source: Source, spec: SparqlSpec) -> None:
        self.source = source
        self._spec = spec
        self.folder: KeyFolder | None = None  # a run's; without one, nothing is saved

    def as_run(self, record: RowsRecord, query: str) -> str:
        return as_run(query, record.tags, self._spec)

    def get(self, record: RowsRecord, path: Path, query: str, *, keep_empty: bool = True) -> Key:
        """The result of ``query``, which is ``record``'s or a control's, from the file ``path``."""
        query = self.as_run(record, query)
        if self.folder is None:
            return Key.fetch(query, self.source)
        return self.folder.get(
            path.stem, query, lambda: Key.fetch(query, self.source), keep_empty=keep_empty
        )

    def saved_as(self, record: RowsRecord) -> str | None:
        """The key's file, from the run folder."""
        if self.folder is None:
            return None
        path = self.folder.path(record.name, self.as_run(record, record.query))
        return f"{path.parent.name}/{path.name}"
