"""Answer keys: run once, and kept as sorted files that diff well, in a run or frozen."""

import contextlib
import json
from collections import Counter
from collections.abc import Callable
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC
from datetime import datetime
from functools import cached_property
from pathlib import Path
from pathlib import PurePosixPath
from typing import Self

from pydantic import model_validator

from pytest_okn.core.format_1 import LABELS
from pytest_okn.core.format_1 import ORDER
from pytest_okn.core.format_1 import PUBLISHED
from pytest_okn.core.format_1 import RIVALS
from pytest_okn.core.stored import Stored
from pytest_okn.core.table import Table
from pytest_okn.core.table import parse_term
from pytest_okn.graph.forms import Forms
from pytest_okn.graph.forms import gap_for
from pytest_okn.graph.labels import LabelFinder
from pytest_okn.graph.prefixes import data_prefixes
from pytest_okn.graph.prober import Prober
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import RunQuery
from pytest_okn.graph.source import SparqlError
from pytest_okn.graph.ties import blanks_alike
from pytest_okn.graph.ties import find_order
from pytest_okn.query.tree import Unreadable
from pytest_okn.records.graph_specs import SparqlSpec
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import locked
from pytest_okn.util.files import safe_name
from pytest_okn.util.files import write_atomically
from pytest_okn.util.text import counted
from pytest_okn.util.text import digest
from pytest_okn.util.text import marked_lines


class Key(Stored):
    """What a record's or a control's query returned, where and when."""

    query_hash: str
    endpoint: str
    date: str
    duration_s: float
    columns: list[str]
    rows: list[list[str]]  # SPARQL terms
    # The rest are for a table that answers are graded against.
    forms: Forms | None = None
    prefixes: dict[str, list[str]] | None = None  # the namespaces that the data's files bind
    has_its_terms: bool | None = None  # for a key of 0 or false: the data was seen to have them

    @classmethod
    def fetch(cls, query: str, prober: Prober, *, keep_order: bool = False) -> Self:
        """Run a query. Its rows are sorted, so that a saved key diffs well, unless told not to."""
        probe = prober.probe(query)
        return cls(
            query_hash=digest(query),
            endpoint=prober.name,
            date=datetime.now(UTC).date().isoformat(),
            duration_s=probe.duration_s,
            columns=probe.columns,
            rows=probe.rows if keep_order else sorted(probe.rows),
        )

    def with_forms(self, query: str, select: RunQuery) -> Self:
        """Return this key with its order, ties and labels, for grading equivalent answers.

        ``query`` is the key's own. Only the queries for what the key lacks are sent. A failure is
        noted in the key and not raised, since most scores can do without the result.
        """
        old = self.forms or Forms()
        order, columns, limits = old.order, old.columns, list(old.limits)
        failures: dict[str, SparqlError] = {}

        @contextlib.contextmanager
        def looking_up(what: str) -> Iterator[None]:
            try:
                yield
            except SparqlError as error:
                failures[what] = error
            except Unreadable as error:
                # Today's graph need not give a published answer. Then that has no ties.
                if not (what == ORDER and self.is_published):
                    limits.append(gap_for(what, error))

        if not self.forms or old.failed(ORDER):
            with looking_up(ORDER):
                order = find_order(query, self.columns, self.rows, select)
        others = order.other_rows
        has_new_rows = others and order != old.order
        if not self.forms or old.failed(LABELS) or old.failed(RIVALS) or has_new_rows:
            # Labels that are known already stay known, if only their rivals were wanted.
            has_labels = columns and old.failed(RIVALS) and not has_new_rows
            with looking_up(RIVALS if has_labels else LABELS):
                labels = LabelFinder(query, select)
                rows = [*self.table.rows, *(tuple(map(parse_term, row)) for row in others)]
                columns = labels.of_columns(self.columns, rows)
                if labels.rivals_error:
                    failures[RIVALS] = labels.rivals_error
        forms = Forms(
            order=order,
            columns=columns,
            gaps=[gap_for(*failure) for failure in failures.items()],
            limits=limits,
            met_outage=any(isinstance(error, EndpointError) for error in failures.values()),
        )
        return self.model_copy(update={"forms": forms})

    def with_prefixes(self, graphs: SparqlSpec) -> Self:
        """Return this key with the prefixes of the data's files, by which CURIEs are read."""
        prefixes = data_prefixes(graphs)
        return self.model_copy(update={"prefixes": prefixes}) if prefixes else self

    @model_validator(mode="after")
    def _holds_a_table(self) -> Self:
        if any(len(row) != len(self.columns) for row in self.table.rows):
            raise ValueError("a row does not fit the columns")
        return self

    @property
    def is_published(self) -> bool:
        """Whether the rows came with an imported benchmark, and not from a graph."""
        return self.endpoint.startswith(PUBLISHED)

    @cached_property
    def table(self) -> Table:
        return Table.of_stored(self.columns, self.rows)

    @cached_property
    def rows_hash(self) -> str:
        return digest(self.rows)

    def save(self, path: Path) -> None:
        """Write JSON with one row on each line."""
        fields = self.model_dump(exclude={"rows"}, exclude_none=True).items()
        head = "".join(f' "{name}": {json.dumps(value)},\n' for name, value in fields)
        encode = json.JSONEncoder(ensure_ascii=False).encode
        rows = ",\n".join(f"  [{', '.join(map(encode, row))}]" for row in self.rows)
        write_atomically(path, f'{{\n{head} "rows": [\n{rows}\n ]\n}}\n')


class KeyFolder:
    """A run's keys. Each is fetched once, by whichever process first needs it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[Path, Key | SparqlError] = {}

    def path(self, name: str, query: str) -> Path:
        return self._folder / f"{safe_name(name)}.{digest(query)[:8]}.json"

    def get(self, name: str, query: str, fetch: Callable[[], Key], *, keep_empty: bool) -> Key:
        """Return the saved key, or fetch and save it. A failed query is remembered and raised."""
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

    def amend(self, name: str, query: str, change: Callable[[Key], Key]) -> Key:
        """Apply ``change`` to a key that ``get`` has saved, and save and return the result."""
        path = self.path(name, query)
        with self._locked(path):
            saved = Key.load(path)  # another process may have amended it
            key = self._known[path] = change(saved)
            if key is not saved:
                key.save(path)
            return key

    def _locked(self, path: Path) -> contextlib.AbstractContextManager[object]:
        return locked(self._folder.parent / ".locks" / path.name)

    def _load_or_fetch(self, path: Path, fetch: Callable[[], Key], keep_empty: bool) -> Key:
        with self._locked(path):
            if path.exists():
                return Key.load(path)
            key = fetch()
            # An empty key stops its episodes; saved, it would stop them on every resume too.
            if key.rows or keep_empty:
                key.save(path)
            return key


FREEZE = "pytest --okn-check --okn-freeze"


class NotFrozen(InputError):
    """There is no frozen table for the query as it now reads."""


class FrozenKey:
    """The file with one query's frozen result. ``keys/`` mirrors the corpus, like ``controls/``."""

    def __init__(self, root: Path, corpus: str, source_file: Path, case: str | None = None) -> None:
        file = f"{source_file.stem}/{case}.json" if case else f"{source_file.stem}.json"
        folder = f"{corpus}/".removeprefix("corpora/") or "."
        self.name = str(PurePosixPath("keys", folder, file))
        self.path = root / self.name
        # An imported benchmark carries its own, since the import cannot know the project's root.
        if (own := source_file.parent / "keys" / file).exists():
            self.path, self.name = own, str(PurePosixPath(corpus, "keys", file))
        self._of = f"{source_file.name}[{case}]" if case else source_file.name

    def load(self, query: str) -> Key:
        if not self.path.exists():
            raise NotFrozen(f"{self._of} is not frozen: there is no {self.name}")
        try:
            key = Key.load(self.path)
        except InputError as error:
            raise NotFrozen(str(error).rstrip(".")) from error
        if key.query_hash != digest(query):
            raise NotFrozen(f"the query of {self._of} has changed since {self.name} was frozen")
        return key

    def holds(self, key: Key) -> bool:
        """Return whether the saved file already has ``key``, so it need not be saved again.

        A new date or duration is no reason to save. Nor is a key whose queries for labels or ties
        failed, if the file has earlier results for them.
        """
        try:
            old = Key.load(self.path)
        except InputError:
            return False
        same_source = (old.query_hash, old.endpoint) == (key.query_hash, key.endpoint)
        if not same_source or Drift.between(old, key):
            return False
        if key.forms and key.forms.gaps and old.forms:
            return True
        return key.forms in (None, old.forms) and key.prefixes in (None, old.prefixes)


_DriftedRows = list[tuple[str, ...]]


@dataclass(frozen=True)
class Drift:
    """The rows that a query's result has lost and gained."""

    gone: _DriftedRows
    new: _DriftedRows

    @classmethod
    def between(cls, old: Key, now: Key) -> Self:
        # The columns of SELECT * may come in any order.
        order = now.columns if sorted(old.columns) == sorted(now.columns) else old.columns
        before, after = _rows(old, order), _rows(now, now.columns)
        return cls(sorted((before - after).elements()), sorted((after - before).elements()))

    def __bool__(self) -> bool:
        return bool(self.gone or self.new)

    def __str__(self) -> str:
        return f"{counted(len(self.gone), 'row')} gone, {len(self.new)} new"

    def lines(self, most: int) -> list[str]:
        """Return the lost rows after "-" and the gained rows after "+", up to ``most`` of each."""
        return marked_lines({"-": map(" ".join, self.gone), "+": map(" ".join, self.new)}, most)


def _rows(key: Key, order: list[str]) -> Counter[tuple[str, ...]]:
    """Count a key's rows, with columns in ``order`` and blank nodes made alike."""
    places = [key.columns.index(column) for column in order]
    return Counter(blanks_alike([row[at] for at in places]) for row in key.rows)
