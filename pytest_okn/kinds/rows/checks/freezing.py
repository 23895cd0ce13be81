"""A record's frozen tables: how the live ones have drifted from them, and saving them anew."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Finding
from pytest_okn.graph.keys import FREEZE
from pytest_okn.graph.keys import Drift
from pytest_okn.graph.keys import FrozenKey
from pytest_okn.graph.keys import Key
from pytest_okn.graph.keys import NotFrozen
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.records.controls import Control
from pytest_okn.util.text import counted

_MOST_ROWS = 50


class _FrozenTable(NamedTuple):
    file: Path
    query: str
    live: Key
    frozen: FrozenKey


class Freezer:
    """Compares the live results of a record and its controls with the frozen ones, and saves."""

    def __init__(self, record: RowsRecord, controls: list[Control], context: CheckContext) -> None:
        self._record = record
        self._is_freezing = context.bench.options.freeze
        self._tables: list[_FrozenTable] = []
        self._needs_forms = record.ordered or record.match == "lenient"
        files = [(record.path, record.query, True)]
        files += [(c.path, c.query, c.accepted) for c in controls if not c.equivalent]
        for file, text, is_correct in files:
            query = context.as_run(record, text)
            frozen = FrozenKey(context.bench.options.root, record.corpus, file, record.case)
            with contextlib.suppress(SparqlError):  # another rule reports it
                live = context.run(query)
                if is_correct and (self._is_freezing or self._needs_forms):
                    live = live.with_forms(query, context.prober.select)
                    live = live.with_prefixes(context.bench.profile.sparql)
                self._tables.append(_FrozenTable(file, query, live, frozen))

    def check_forms(self) -> Iterator[Finding]:
        """Find a key for which the queries about its row order, ties or labels did not succeed.

        A key that is saved for offline use must carry their results, since it has no graph to ask.
        """
        for table in self._tables:
            if not (forms := table.live.forms):
                continue
            if self._is_freezing and (forms.met_outage or (forms.gaps and self._needs_forms)):
                yield Finding(
                    rule="freeze-fails",
                    problem=f"the endpoint failed on a query about {table.file.name}",
                    details=forms.gaps,
                    remedy="Freeze it again when the endpoint answers, "
                    "or raise `timeout` under [sparql].",
                )
            elif forms.gaps or (forms.limits and self._needs_forms):
                yield Finding(
                    rule="key-unchecked",
                    problem=f"{table.file.name} lacks what ordered or lenient grading needs",
                    details=[*forms.gaps, *forms.limits],
                    remedy="Simplify the query, or raise `timeout` under [sparql].",
                )

    def check_drift(self) -> Iterator[Finding]:
        """Find each frozen table that is out of date, or differs from the live result."""
        if not any(table.frozen.path.exists() for table in self._tables):
            return
        for table in self._tables:
            try:
                old = table.frozen.load(table.query)
            except NotFrozen as error:
                if not self._is_freezing:
                    yield Finding(rule="stale-freeze", problem=str(error), remedy=f"Run {FREEZE}.")
                continue
            if drift := Drift.between(old, table.live):
                yield self._drifted(table, old, drift)

    def freeze(self, findings: list[Finding]) -> str:
        """Save the key's and controls' changed tables, and return a status for the user.

        Nothing is saved if ``findings`` has an error, or has ``zero-key`` for a key that is already
        frozen. With ``empty-control``, an empty result does not replace a frozen control.
        """
        if any(finding.severity == "error" for finding in findings):
            return "not frozen"
        rules = {finding.rule for finding in findings}
        changed = [table for table in self._tables if not table.frozen.holds(table.live)]
        if "zero-key" in rules and changed and self._tables[0].frozen.path.exists():
            return "not frozen"
        if "empty-control" in rules:
            changed = [each for each in changed if not self._would_be_emptied(each)]
        for table in changed:
            table.live.save(table.frozen.path)
        return f"froze {counted(len(changed), 'file')}" if changed else "already frozen"

    def _would_be_emptied(self, table: _FrozenTable) -> bool:
        is_control = table.file != self._record.path
        return is_control and not table.live.rows and table.frozen.path.exists()

    def _drifted(self, table: _FrozenTable, old: Key, drift: Drift) -> Finding:
        what = "the key" if table.file == self._record.path else table.file.name
        where = "" if old.endpoint == table.live.endpoint else f" from {old.endpoint}"
        remedy = f"If the new rows are right, run {FREEZE}."
        if self._is_freezing:
            remedy = f"Review any change to {table.frozen.name} before you commit it."
        return Finding(
            rule="drift",
            problem=f"{what} has changed since it was frozen{where} on {old.date}: {drift}",
            details=drift.lines(_MOST_ROWS),
            remedy=remedy,
        )
