"""The nights of a trend, and what changed on each. Only ``report.json`` is read."""

from collections import Counter
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from dataclasses import replace
from datetime import UTC
from datetime import datetime
from typing import Literal
from typing import NamedTuple

from pytest_okn.core.offer import Offer
from pytest_okn.report.compare import compare
from pytest_okn.report.run import Run
from pytest_okn.report.scores import Group
from pytest_okn.report.scores import grouped
from pytest_okn.report.wording import listed
from pytest_okn.runs.result import Result
from pytest_okn.util.errors import InputError

What = Literal["model", "tools", "key", "question", "setting"]


class Change(NamedTuple):
    what: What
    detail: str
    model: str | None = None  # these two, if it concerns only one
    toolset: str | None = None

    def concerns(self, result: Result) -> bool:
        if self.toolset and (result.is_baseline or self.toolset != result.tools):
            return False
        return self.model in (None, result.model)


@dataclass
class Night:
    name: str
    run: Run
    groups: dict[Group, list[Result]]
    changes: list[Change] = field(default_factory=list)
    new_keys: set[str] = field(default_factory=set)  # by question
    drops: set[Group] = field(default_factory=set)  # beyond noise, from their night before


def marks(changes: Iterable[Change]) -> str:
    """The first letter of each thing that changed."""
    return "".join(dict.fromkeys(change.what[0].upper() for change in changes))


def nights_with(group: Group, nights: Sequence[Night]) -> list[Night]:
    """Those on which it ran, each with what had changed for it since the one before."""
    own: list[Night] = []
    since: list[Change] = []
    new_keys: set[str] = set()
    for night in nights:
        since += night.changes
        new_keys |= night.new_keys
        if results := night.groups.get(group):
            changes = [change for change in since if own and change.concerns(results[0])]
            own.append(replace(night, changes=changes, new_keys=new_keys if own else set()))
            since, new_keys = [], set()
    return own


def nights_of(runs: Sequence[Run]) -> list[Night]:
    """A run that is given twice, as when it was resumed or rescored, counts by its last state."""
    latest = {run.info.manifest.run_id: run for run in sorted(runs, key=_progress)}
    in_order = sorted(latest.values(), key=lambda run: (_started(run), run.folder))
    nights = [
        Night(name, run, grouped(run.results, Group.of))
        for name, run in zip(_names(in_order), in_order, strict=True)
    ]
    history = _History()
    for night in nights:
        history.add(night)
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
    """The day, and the time too where a day has several runs."""
    days = Counter(_started(run).date() for run in runs)
    used: Counter[str] = Counter()
    for started in map(_started, runs):
        name = f"{started:%Y-%m-%d %H:%M}" if days[started.date()] > 1 else f"{started:%Y-%m-%d}"
        used[name] += 1
        yield name if used[name] == 1 else f"{name} ({used[name]})"


class _History:
    """Each thing as it was last seen, so that a night that lacks it hides no change."""

    def __init__(self) -> None:
        self._values: dict[tuple[str, ...], object] = {}
        self._models: dict[str, dict[str, object]] = {}
        self._offers: dict[str, Offer] = {}  # by toolset
        self._graded: dict[Group, Run] = {}

    def add(self, night: Night) -> None:
        run = night.run
        keys = {result.question: result.key_hash for result in run.results if result.key_hash}
        night.new_keys = {name for name, key in keys.items() if self._was(key, "key", name)}
        questions = run.info.manifest.plan.questions.items()
        reworded = [
            name for name, parts in questions if self._was(parts.get("question"), "text", name)
        ]
        rewritten = [
            name
            for name, parts in questions
            if self._was(parts.get("query"), "query", name) and name not in night.new_keys
        ]
        night.changes += self._of_models(run)
        night.changes += self._of_tools(run)
        if night.new_keys:
            night.changes.append(Change("key", f"other rows for {listed(sorted(night.new_keys))}"))
        if rewritten:
            night.new_keys.update(rewritten)
            night.changes.append(Change("key", f"another query for {listed(rewritten)}"))
        if reworded:
            night.changes.append(Change("question", f"other words for {listed(reworded)}"))
        night.changes += self._of_settings(run)
        night.drops = self._drops(night)

    def _was(self, value: object, *name: str) -> str | None:
        """Remember a value. If it had another, say so."""
        before = self._values.get(name, value)
        self._values[name] = value
        return None if before == value else f"was {_shown(before)}; is now {_shown(value)}"

    def _of_models(self, run: Run) -> Iterator[Change]:
        is_first_night = not self._models
        for model, results in grouped(run.results, lambda result: result.model).items():
            if model not in self._models and not is_first_night:
                yield Change("model", f"{model}: its first night", model)
            now = run.info.manifest.settings.models.get(model, {})
            before, self._models[model] = self._models.get(model, now), now
            changes = {
                trait: f"was {_shown(before.get(trait))}; is now {_shown(now.get(trait))}"
                for trait in before | now
                if before.get(trait) != now.get(trait)
            }
            for trait in ("resolved_model", "agent_version"):
                seen = sorted({getattr(result, trait) for result in results} - {None})
                if seen and (change := self._was(seen, "model", model, trait)):
                    changes[trait.replace("_", " ")] = change
            for trait, change in changes.items():
                yield Change("model", f"{model}: {trait} {change}", model)

    def _of_tools(self, run: Run) -> Iterator[Change]:
        for toolset, offers in run.offers.items():
            for offer in offers:
                for change in self._offers.get(toolset, offer).changes(offer):
                    yield Change("tools", change, toolset=toolset)
                self._offers[toolset] = offer

    def _of_settings(self, run: Run) -> Iterator[Change]:
        for name, value in run.info.manifest.settings.model_dump(exclude={"models"}).items():
            parts = value.items() if isinstance(value, dict) else [("", value)]
            for part, each in parts:
                if change := self._was(each, "setting", name, part):
                    said = f"{part} changed" if part else change
                    yield Change("setting", f"{name}: {said}")

    def _drops(self, night: Night) -> set[Group]:
        before = {g: self._graded[g] for g in night.groups if g in self._graded}
        dropped = {
            each.group
            for earlier in {id(run): run for run in before.values()}.values()
            for each in compare(night.run, earlier)
            if before.get(each.group) is earlier and each.dropped
        }
        for group, results in night.groups.items():
            if any(result.score is not None for result in results):
                self._graded[group] = night.run
        return dropped


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "not set" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
