"""The nights of a trend, and what changed on each. Only ``report.json`` is read."""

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
from typing import get_args

from pytest_okn.report.compare import compare
from pytest_okn.report.run import Run
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import grouped
from pytest_okn.report.scores import mean_score
from pytest_okn.report.wording import listed
from pytest_okn.runs.changes import ROWS
from pytest_okn.runs.changes import Change
from pytest_okn.runs.changes import What
from pytest_okn.runs.changes import changes_in_turn
from pytest_okn.runs.result import Result
from pytest_okn.util.errors import InputError

_OF_RECORDS: list[tuple[What, bool, str]] = [
    ("key", True, "other rows"),
    ("key", False, "another query"),
    ("question", False, "other words"),
]


@dataclass
class Night:
    """One run in a trend."""

    name: str
    run: Run
    groups: dict[ModelGroup, list[Result]]
    changes: list[Change] = field(default_factory=list)
    new_keys: set[str] = field(default_factory=set)  # by question
    drops: set[ModelGroup] = field(default_factory=set)  # significant, since the group last ran


def in_words(changes: Sequence[Change]) -> Iterator[tuple[str, str]]:
    """Yield what changed and how, with the questions that changed alike in one line."""
    of_records = grouped(changes, lambda each: (each.what, each.trait == ROWS))
    new_rows = {each.subject for each in of_records.get(("key", True), [])}
    for each in (each for each in changes if each.what in ("build", "model", "tools")):
        subject = f"{each.subject}: {each.trait.replace('_', ' ')} " * (each.what == "model")
        yield each.what, " ".join(f"{subject}{each.how}".split())
    for what, is_rows, how in _OF_RECORDS:
        names = {each.subject for each in of_records.get((what, is_rows), [])}
        if names := names if (what, is_rows) != ("key", False) else names - new_rows:
            yield what, f"{how} for {listed(sorted(names))}"
    yield from (("setting", str(each)) for each in changes if each.what == "setting")


def _concerns(change: Change, result: Result) -> bool:
    if change.what == "tools":
        return change.subject == result.tools and not result.is_baseline
    return change.what != "model" or change.subject == result.model


def marks(changes: Iterable[Change]) -> str:
    """Return the first letter of each thing that changed."""
    return "".join(what[0].upper() for what in kinds_of(changes))


def kinds_of(changes: Iterable[Change]) -> list[str]:
    """Return the things that changed, such as "model" and "key", each once."""
    found = {change.what for change in changes}
    return [what for what in get_args(What) if what in found]


def nights_with(group: ModelGroup, nights: Sequence[Night]) -> list[Night]:
    """Return the nights on which a group ran, each with what had changed since its night before."""
    own: list[Night] = []
    since: list[Change] = []
    new_keys: set[str] = set()
    for night in nights:
        since += night.changes
        new_keys |= night.new_keys
        if results := night.groups.get(group):
            changes = [change for change in since if own and _concerns(change, results[0])]
            own.append(replace(night, changes=changes, new_keys=new_keys if own else set()))
            since, new_keys = [], set()
    return own


def nights_of(runs: Sequence[Run]) -> list[Night]:
    """Return a night for each run, oldest first, with its changes and its drops in score.

    A run that is given twice, as when it was rescored, counts once, in its latest state.
    """
    latest = {run.info.manifest.run_id: run for run in sorted(runs, key=_progress)}
    in_order = sorted(latest.values(), key=lambda run: (_started(run), run.folder))
    nights = [
        Night(name, run, grouped(run.results, ModelGroup.of))
        for name, run in zip(_names(in_order), in_order, strict=True)
    ]
    graded: dict[ModelGroup, Run] = {}  # each group's latest run with a grade
    models: set[str] = set()
    for night, found in zip(nights, changes_in_turn(run.facts for run in in_order), strict=True):
        newcomers = sorted({group.model for group in night.groups} - models) if models else []
        night.changes = [Change("model", name, "", "its first night") for name in newcomers]
        night.changes += (change for change in found if change.trait != "models")
        night.new_keys = {change.subject for change in found if change.what == "key"}
        night.drops = _drops(night, graded)
        models.update(group.model for group in night.groups)
        graded |= {g: night.run for g, each in night.groups.items() if mean_score(each) is not None}
    return nights


def _progress(run: Run) -> tuple[int, int, str]:
    tries = sum(result.tries for result in run.results)
    return tries, len(run.results), run.info.manifest.rescored or ""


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
    """Return the groups that dropped beyond noise since their own last night with a grade."""
    before = {group: graded[group] for group in night.groups if group in graded}
    return {
        each.group
        for earlier in {id(run): run for run in before.values()}.values()
        for each in compare(night.run, earlier)
        if before.get(each.group) is earlier and each.dropped
    }
