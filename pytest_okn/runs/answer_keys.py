"""The tables that a run grades against."""

import functools
from collections.abc import Iterator
from pathlib import Path

from pytest_okn.records.profile import SparqlSpec
from pytest_okn.records.record import RowsRecord
from pytest_okn.runs.options import Options
from pytest_okn.sparql.connect import as_run
from pytest_okn.sparql.drift import Drift
from pytest_okn.sparql.frozen import FREEZE
from pytest_okn.sparql.frozen import FrozenKey
from pytest_okn.sparql.frozen import NotFrozen
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.keys import KeyFolder
from pytest_okn.sparql.source import Source

_ROWS_IN_A_NOTE = 3


class AnswerKeys:
    def __init__(self, source: Source, spec: SparqlSpec) -> None:
        self.source = source
        self._spec = spec
        self.folder: KeyFolder | None = None  # a run's; without one, nothing is saved

    def as_run(self, record: RowsRecord, query: str) -> str:
        return as_run(query, record.tags, self._spec)

    def get(
        self,
        record: RowsRecord,
        path: Path,
        query: str,
        options: Options,
        *,
        keep_empty: bool = True,
    ) -> Key:
        """The result of ``query``, which is ``record``'s or a control's, from the file ``path``.

        The run's own copy comes first, so that a resumed run is graded as it began.
        """
        query = self.as_run(record, query)
        fetch = functools.partial(Key.fetch, query, self.source)
        if options.keys == "frozen":
            fetch = functools.partial(FrozenKey(options.root, record.corpus, path).load, query)
        if self.folder is None:
            return fetch()
        return self.folder.get(path.stem, query, fetch, keep_empty=keep_empty)

    def notes(self, record: RowsRecord, key: Key, options: Options) -> Iterator[str]:
        """What a reader should know of how ``key`` stands to the frozen one and to the graphs."""
        frozen = FrozenKey(options.root, record.corpus, record.path)
        if options.keys == "frozen":
            if key.endpoint != self.source.name:
                yield f"keys frozen from {key.endpoint} were used for a run on {self.source.name}"
        elif frozen.path.exists():
            try:
                old = frozen.load(self.as_run(record, record.query))
            except NotFrozen as error:
                yield f"drift is unknown: {error}. Run {FREEZE}."
                return
            if drift := Drift.between(old, key):
                yield (
                    f"the key of {record.path.name} has drifted since {frozen.name} was frozen on "
                    f"{old.date} ({drift}): {'; '.join(drift.lines(_ROWS_IN_A_NOTE))}"
                )

    def saved_as(self, record: RowsRecord) -> str | None:
        """The key's file, from the run folder."""
        if self.folder is None:
            return None
        path = self.folder.path(record.name, self.as_run(record, record.query))
        return f"{path.parent.name}/{path.name}"
