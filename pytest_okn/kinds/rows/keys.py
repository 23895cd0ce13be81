"""The tables that a record's answers are graded against."""

import functools
from collections.abc import Iterator
from pathlib import Path

from pytest_okn.graph.connect import EMBEDDED
from pytest_okn.graph.connect import NO_GRAPH
from pytest_okn.graph.connect import as_run
from pytest_okn.graph.keys import FREEZE
from pytest_okn.graph.keys import Drift
from pytest_okn.graph.keys import FrozenKey
from pytest_okn.graph.keys import Key
from pytest_okn.graph.keys import NotFrozen
from pytest_okn.graph.prober import ProbeBudget
from pytest_okn.graph.prober import Prober
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.kinds.rows.zero_keys import StaleKey
from pytest_okn.kinds.rows.zero_keys import absent_terms
from pytest_okn.kinds.rows.zero_keys import is_in_doubt
from pytest_okn.runs.question import Context

_ROWS_IN_A_NOTE = 3
_LOOK_UP_TIMEOUT_S = 20.0  # for each query, beside the time that the key itself takes


class AnswerKeys:
    """Gets the results of a record's query and its controls': saved, frozen or live."""

    def __init__(self, record: RowsRecord, context: Context) -> None:
        self._record = record
        self._options = context.options
        self._source = context.source
        self._look_ups = context.look_ups
        self._spec = context.profile.sparql
        self._folder = context.folder.keys if context.folder else None

    def as_run(self, query: str) -> str:
        return as_run(query, self._record.tags, self._spec)

    def get(self, path: Path, query: str, *, keep_empty: bool = True) -> Key:
        """Return the result of ``query``, the key's or a variant's, which is written in ``path``.

        A result saved in the run's folder comes first, so that a resumed run is graded as it began.
        An empty result is saved there only with ``keep_empty``.
        """
        query = self.as_run(query)
        fetch = functools.partial(Key.fetch, query, Prober(self._source))
        if self._options.keys == "frozen":
            fetch = functools.partial(self._frozen(path).load, query)
        if self._folder is None:
            return fetch()
        return self._folder.get(self._saved_name(path), query, fetch, keep_empty=keep_empty)

    def get_for_grading(self, path: Path, query: str, *, keep_empty: bool) -> Key:
        """Return a query's result as ``get`` does, with its order, ties, labels and prefixes.

        What a saved key lacks, because a look-up failed or an earlier release saved it, is asked
        for again. Raise ``StaleKey`` if its 0 or false may be due to an IRI that the data lacks.
        """
        query, fetched = self.as_run(query), []
        complete = functools.partial(self._completed, query)

        def fetch() -> Key:
            if self._options.keys == "frozen":
                key = complete(self._frozen(path).load(query))
            else:
                key = complete(Key.fetch(query, Prober(self._source)), is_new=True)
            fetched.append(key)
            return key

        if self._folder is None:
            return fetch()
        name = self._saved_name(path)
        key = self._folder.get(name, query, fetch, keep_empty=keep_empty)
        return key if fetched or not key.rows else self._folder.amend(name, query, complete)

    def _completed(self, query: str, key: Key, *, is_new: bool = False) -> Key:
        """Return ``key`` with the order, ties, labels and prefixes that it lacks, from its graphs.

        Raise ``StaleKey`` if its 0 or false may be due to an IRI that the data lacks. A failure to
        check that is an error only if the key ``is_new``, that is, has just been fetched.
        """
        budget = ProbeBudget(each_s=_LOOK_UP_TIMEOUT_S + 2 * key.duration_s)
        if not key.rows or self._source is NO_GRAPH:
            return key
        is_its_source, is_live = key.endpoint == self._source.name, self._options.keys == "live"
        if is_its_source and not key.has_its_terms and is_in_doubt(key.table, self._record.waive):
            # Not from the shared cache: the term may have gone since an earlier key saw it.
            absent = absent_terms(query, Prober(self._source, budget).select, only_needed=True)
            if absent.lines:
                raise StaleKey(key, absent.lines)
            if not absent.error:
                key = key.model_copy(update={"has_its_terms": True})
            elif is_new and isinstance(absent.error, SparqlError):  # a saved key needs no graph
                message = f"its 0 or false could not be confirmed, since {absent.stopped}"
                raise EndpointError(absent.error.fault.kind, message) from absent.error
        # A published answer is of no graph that we know, so it is taken to be of the user's.
        is_of_this_graph = is_its_source or (key.is_published and self._source.name != EMBEDDED)
        lacks_forms = (
            key.forms.gaps if key.forms else is_live or self._is_lenient or key.is_published
        )
        if lacks_forms and (is_of_this_graph or is_live):
            key = key.with_forms(query, Prober(self._source, budget, self._look_ups).select)
            if key.forms and key.forms.gaps:  # a reply that was refused must reach no other key
                self._look_ups.known.clear()
        return key.with_prefixes(self._spec) if key.prefixes is None and is_its_source else key

    def notes(self, key: Key) -> Iterator[str]:
        """Yield notes on the key's ties, its source, and its drift from the frozen one."""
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
        if self._is_lenient and key.rows and not key.forms:
            yield (
                "lenient scores may be too low, since some keys were saved without their labels "
                "and ties. Give --okn-data or --okn-endpoint, and they are looked up"
            )

    @property
    def _is_lenient(self) -> bool:
        return (self._options.match or self._record.match) == "lenient"

    @functools.cached_property
    def saved_as(self) -> str | None:
        """The path of the key's file, relative to the run folder."""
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
