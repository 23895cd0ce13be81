"""The tables that a record's answers are graded against."""

import functools
from collections.abc import Iterator
from pathlib import Path

from pytest_okn.core.table import Table
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.runs.question import Context
from pytest_okn.sparql.connect import NO_GRAPH
from pytest_okn.sparql.connect import as_run
from pytest_okn.sparql.forms import Forms
from pytest_okn.sparql.keys import FREEZE
from pytest_okn.sparql.keys import Drift
from pytest_okn.sparql.keys import FrozenKey
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.keys import NotFrozen
from pytest_okn.sparql.source import EndpointError
from pytest_okn.util.deadline import Deadline

_ROWS_IN_A_NOTE = 3
_FORMS_TIMEOUT_S = 20.0  # for each query, beside the time that the key itself takes


class AnswerKeys:
    def __init__(self, record: RowsRecord, context: Context) -> None:
        self._record = record
        self._options = context.options
        self._source = context.source
        self._spec = context.profile.sparql
        self._folder = context.folder.keys if context.folder else None

    def as_run(self, query: str) -> str:
        return as_run(query, self._record.tags, self._spec)

    def get(self, path: Path, query: str, *, keep_empty: bool = True) -> Key:
        """The result of ``query``, which is the record's or a control's, from the file ``path``.

        The run's own copy comes first, so that a resumed run is graded as it began.
        """
        query = self.as_run(query)
        fetch = functools.partial(Key.fetch, query, self._source)
        if self._options.keys == "frozen":
            fetch = functools.partial(self._frozen(path).load, query)
        if self._folder is None:
            return fetch()
        return self._folder.get(self._saved_name(path), query, fetch, keep_empty=keep_empty)

    def get_with_forms(self, path: Path, query: str, keep_empty: bool, *, are_needed: bool) -> Key:
        """Likewise, for a table that answers are graded against.

        If its forms ``are_needed`` for the verdict, it is not saved without them in an outage.
        """
        query = self.as_run(query)

        def completed(key: Key) -> Key:
            def select(text: str) -> Table:
                seconds = _FORMS_TIMEOUT_S + 2 * key.duration_s
                return self._source.select(text, Deadline.after(seconds))

            key = key.with_forms(query, select) if key.rows else key
            if are_needed and key.forms and key.forms.met_outage:
                raise EndpointError("unreachable", key.forms.gaps[0])
            return key

        def fetch() -> Key:
            if self._options.keys == "frozen":
                return self._frozen(path).load(query)
            return completed(Key.fetch(query, self._source))

        if self._folder is None:
            return fetch()
        key = self._folder.get(self._saved_name(path), query, fetch, keep_empty=keep_empty)
        is_whole = key.forms and not key.forms.met_outage
        if are_needed and not is_whole and key.rows and self._options.keys == "live":
            # Saved by an earlier release, or in an outage by a run that could do without.
            key = completed(key)
            key.save(self._folder.path(self._saved_name(path), query))
        return key

    def notes(self, key: Key) -> Iterator[str]:
        """What a reader should know of how ``key`` stands to the frozen one and to the graphs."""
        record, frozen = self._record, self._frozen(self._record.path)
        yield from self._form_notes(key)
        if self._options.keys == "frozen":
            if self._source is NO_GRAPH:
                yield f"the keys were frozen from {key.endpoint}, and no graph was searched"
            elif key.endpoint != self._source.name:
                yield f"keys frozen from {key.endpoint} were used for a run on {self._source.name}"
        elif frozen.path.exists():
            try:
                old = frozen.load(self.as_run(record.query))
            except NotFrozen as error:
                yield f"drift is unknown: {error}. Run {FREEZE}."
                return
            if drift := Drift.between(old, key):
                yield (
                    f"the key of {record.name_for(record.path)} has drifted since {frozen.name} "
                    f"was frozen on {old.date} ({drift}): {'; '.join(drift.lines(_ROWS_IN_A_NOTE))}"
                )

    def _form_notes(self, key: Key) -> Iterator[str]:
        name, order = self._record.name_for(self._record.path), (key.forms or Forms()).order
        for tie in order.ties:
            yield (
                f"the LIMIT of {name} cuts a tie: it keeps {tie.kept} of {len(tie.rows)} rows that "
                "rank alike, and strict matching takes only those"
            )
        if order.other_results:
            yield f"a sub-select's LIMIT in {name} cuts a tie, and strict matching takes one side"
        if (self._options.match or self._record.match) == "lenient" and key.rows:
            gaps = key.forms.gaps if key.forms else ["it was saved without its labels and ties"]
            yield from (f"lenient may be too low for the key of {name}: {gap}" for gap in gaps)

    @functools.cached_property
    def saved_as(self) -> str | None:
        """The key's file, from the run folder."""
        if self._folder is None:
            return None
        path = self._folder.path(
            self._saved_name(self._record.path), self.as_run(self._record.query)
        )
        return f"{path.parent.name}/{path.name}"

    def _saved_name(self, path: Path) -> str:
        return f"{path.stem}.{self._record.case}" if self._record.case else path.stem

    def _frozen(self, path: Path) -> FrozenKey:
        return FrozenKey(self._options.root, self._record.corpus, path, self._record.case)
