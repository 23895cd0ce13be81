"""The nights of a trend, and what changed on each. Only ``report.json`` is needed."""

import os
from collections import Counter
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from dataclasses import replace
from datetime import UTC
from datetime import datetime
from pathlib import Path
from typing import get_args
from urllib.parse import quote
from urllib.parse import urlencode

from pytest_okn.graph.names import files_behind
from pytest_okn.report.cells import TableCell
from pytest_okn.report.compare import compare
from pytest_okn.report.compare import data_facts
from pytest_okn.report.compare import has_empty_key
from pytest_okn.report.run import Run
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import mean_score
from pytest_okn.report.wording import listed
from pytest_okn.runs.changes import ROWS
from pytest_okn.runs.changes import RunChange
from pytest_okn.runs.changes import What
from pytest_okn.runs.changes import changes_in_turn
from pytest_okn.runs.result import Result
from pytest_okn.util.errors import InputError
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import printable

_PAGE = "index.html"
_OF_RECORDS: list[tuple[What, bool, str]] = [
    ("data", False, "other rows"),
    ("key", True, "other rows or rules"),
    ("key", False, "another query"),
    ("question", False, "other words"),
]


@dataclass
class Night:
    """One run in a trend."""

    name: str
    run: Run
    groups: dict[ModelGroup, list[Result]]
    changes: list[RunChange] = field(default_factory=list)
    new_keys: set[str] = field(default_factory=set)  # by question
    drops: set[ModelGroup] = field(default_factory=set)  # significant, since the group last ran
    emptied: list[Result] = field(default_factory=list)  # one for each key that lost all its rows
    page: str | None = None  # the address of its report from the trend's, if that was kept

    def linked(self, text: str, **filters: str) -> str:
        """Return a table cell that links to the episodes matching ``filters`` in this run's report.

        With no filters it links to the report itself. If the run has no report, return plain
        ``text``.
        """
        if not self.page:
            return text
        query = urlencode({name: printable(value) for name, value in filters.items()})
        return TableCell.of(text, link=f"{self.page}#episodes?{query}" if query else self.page)


def in_words(changes: Sequence[RunChange]) -> Iterator[tuple[str, str]]:
    """Yield what changed and how, with the questions that changed alike in one line."""
    of_records = grouped(changes, lambda each: (each.what, each.trait == ROWS))
    new_rows = {each.subject for each in of_records.get(("key", True), [])}
    for each in (each for each in changes if each.what in ("build", "model", "tools")):
        subject = f"{each.subject}: {each.trait.replace('_', ' ')} " * (each.what == "model")
        yield each.what, " ".join(f"{subject}{each.how}".split())
    for what, is_rows, how in _OF_RECORDS:
        names = {each.subject for each in of_records.get((what, is_rows), [])} - {""}
        if names := names if (what, is_rows) != ("key", False) else names - new_rows:
            yield what, f"{how} for {listed(sorted(names))}"
    for each in changes:
        if each.what == "setting" or (each.what == "data" and not each.subject):
            yield each.what, str(each)


def _concerns(change: RunChange, result: Result) -> bool:
    if change.what == "tools":
        return change.subject == result.tools and not result.is_baseline
    return change.what != "model" or change.subject == result.model


def marks(changes: Iterable[RunChange]) -> str:
    """Return an initial for each sort of change, such as "MK" for a model and an answer key."""
    return "".join(what[0].upper() for what in kinds_of(changes))


def kinds_of(changes: Iterable[RunChange]) -> list[str]:
    """Return the things that changed, such as "model" and "key", each once."""
    found = {change.what for change in changes}
    return [what for what in get_args(What) if what in found]


def nights_with(group: ModelGroup, nights: Sequence[Night]) -> list[Night]:
    """Return the nightly runs that include a model, each with the changes since its last one."""
    own: list[Night] = []
    since: list[RunChange] = []
    new_keys: set[str] = set()
    for night in nights:
        since += night.changes
        new_keys |= night.new_keys
        if results := night.groups.get(group):
            changes = [change for change in since if own and _concerns(change, results[0])]
            own.append(replace(night, changes=changes, new_keys=new_keys if own else set()))
            since, new_keys = [], set()
    return own


def nights_of(runs: Sequence[Run], out: Path | None = None) -> list[Night]:
    """Return the runs as points of a trend, oldest first, each with its changes and drops in score.

    A run that is given twice, as when it was rescored, counts once, in its latest state. ``out`` is
    the trend's folder, from which links lead to the runs' reports.
    """
    latest = {run.info.manifest.run_id: run for run in sorted(runs, key=_progress)}
    in_order = sorted(latest.values(), key=lambda run: (_started(run), run.folder))
    nights = [
        Night(name, run, grouped(run.results, ModelGroup.of), page=_address(run, out))
        for name, run in zip(_names(in_order), in_order, strict=True)
    ]
    graded: dict[ModelGroup, Run] = {}  # each group's latest run with a grade
    models: set[str] = set()
    had_rows: set[str] = set()  # the questions whose key had some when it was last run
    facts = (run.facts | data_facts(run) for run in in_order)
    for night, found in zip(nights, changes_in_turn(facts), strict=True):
        newcomers = sorted({group.model for group in night.groups} - models) if models else []
        night.changes = [RunChange("model", name, "", "its first night") for name in newcomers]
        new_data = {change.subject for change in found if change.what == "data"}
        night.changes += (
            _data_if_files_changed(change)
            for change in found
            if change.trait != "models"
            and not (change.trait == ROWS and change.subject in new_data)
        )
        night.new_keys = new_data | {change.subject for change in found if change.what == "key"}
        empty = {each.question: each for each in night.run.results if has_empty_key(each)}
        night.emptied = [each for question, each in empty.items() if question in had_rows]
        had_rows |= {each.question for each in night.run.results if each.key_hash}
        had_rows -= empty.keys()
        night.drops = _drops(night, graded)
        models.update(group.model for group in night.groups)
        graded |= {g: night.run for g, each in night.groups.items() if mean_score(each) is not None}
    return nights


def _data_if_files_changed(change: RunChange) -> RunChange:
    """Return ``change``, relabelled "data" if the same local files have a new hash.

    The hash is part of the endpoint's name, so an edit to the files would read as a change of
    endpoint.
    """
    before, now = (files_behind(str(name)) for name in (change.before, change.now))
    is_of_files = change.trait == "endpoint" and before and before == now
    return change._replace(what="data") if is_of_files else change


def _address(run: Run, out: Path | None) -> str | None:
    """Return the relative URL of a run's page from the folder ``out``, or None if it has none."""
    if not (out and _has_page(run)):
        return None
    return quote(os.fsencode(os.path.relpath(run.folder.resolve() / _PAGE, out.resolve())))


def _has_page(run: Run) -> bool:
    return (run.folder / _PAGE).is_file()


def _progress(run: Run) -> tuple[int, int, str, bool]:
    tries = sum(result.tries for result in run.results)
    return tries, len(run.results), run.info.manifest.rescored or "", _has_page(run)


def _started(run: Run) -> datetime:
    try:
        return datetime.fromisoformat(run.info.manifest.started).astimezone(UTC)
    except ValueError as error:
        raise InputError(f"{run.folder} is damaged: {error}. Leave it out.") from error


def _names(runs: Sequence[Run]) -> Iterator[str]:
    """Yield a unique name for each run: its date, with the time where a day has several runs."""
    days = Counter(_started(run).date() for run in runs)
    used: Counter[str] = Counter()
    for started in map(_started, runs):
        name = f"{started:%Y-%m-%d %H:%M}" if days[started.date()] > 1 else f"{started:%Y-%m-%d}"
        used[name] += 1
        yield name if used[name] == 1 else f"{name} ({used[name]})"


def _drops(night: Night, graded: Mapping[ModelGroup, Run]) -> set[ModelGroup]:
    """Return the models whose score in this nightly run dropped significantly.

    Each is compared with its last run that has a grade, which ``graded`` gives.
    """
    before = {group: graded[group] for group in night.groups if group in graded}
    return {
        each.group
        for earlier in {id(run): run for run in before.values()}.values()
        for each in compare(night.run, earlier)
        if before.get(each.group) is earlier and each.dropped
    }
