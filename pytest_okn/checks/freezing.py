"""A record's frozen tables: how the live ones have drifted from them, and saving them anew."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_okn.checks.bench import Bench
from pytest_okn.checks.findings import Finding
from pytest_okn.core.text import counted
from pytest_okn.records.controls import Control
from pytest_okn.records.record import RowsRecord
from pytest_okn.sparql.drift import Drift
from pytest_okn.sparql.frozen import FREEZE
from pytest_okn.sparql.frozen import FrozenKey
from pytest_okn.sparql.frozen import NotFrozen
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.source import SparqlError

_MOST_ROWS = 50


class _Table(NamedTuple):
    file: Path
    query: str
    live: Key
    frozen: FrozenKey


class Freezer:
    def __init__(self, record: RowsRecord, controls: list[Control], bench: Bench) -> None:
        self._record = record
        self._is_freezing = bench.harness.options.freeze
        self._tables: list[_Table] = []
        mistakes = [control for control in controls if not control.equivalent]
        for file, text in [(record.path, record.query), *((c.path, c.query) for c in mistakes)]:
            query = bench.as_run(record, text)
            frozen = FrozenKey(bench.harness.options.root, record.corpus, file)
            with contextlib.suppress(SparqlError):  # another rule reports it
                self._tables.append(_Table(file, query, bench.run(query), frozen))

    def check_drift(self) -> Iterator[Finding]:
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
        """Save what has changed, unless the record's ``findings`` put it in doubt."""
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

    def _would_be_emptied(self, table: _Table) -> bool:
        is_control = table.file != self._record.path
        return is_control and not table.live.rows and table.frozen.path.exists()

    def _drifted(self, table: _Table, old: Key, drift: Drift) -> Finding:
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
