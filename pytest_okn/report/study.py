"""One or more runs, read as one: each episode once, and unlike things under unlike names."""

from collections import Counter
from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from typing import NamedTuple
from typing import Self
from typing import get_args

from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.errors import InputError
from pytest_okn.core.grade import Kind
from pytest_okn.core.text import counted
from pytest_okn.report.run import Run
from pytest_okn.report.scores import grouped
from pytest_okn.runs.result import Result

_LONGEST_SUFFIX = 32
_MOST_NAMED = 5


class Entry(NamedTuple):
    result: Result  # as the report shows it: merging may rename its model and renumber it
    original: Result
    folder: Path
    run: int  # from 1, in the order given


@dataclass(frozen=True)
class Study:
    runs: Sequence[Run]
    entries: list[Entry]
    planned: int
    remarks: list[str]  # what merging did, and what differs

    @classmethod
    def of(cls, runs: Sequence[Run]) -> Self:
        if len(runs) == 1:
            (run,) = runs
            entries = [Entry(result, result, run.folder, 1) for result in run.results]
            return cls(runs, entries, run.planned, [])
        plans: dict[str, dict[EpisodeId, None]] = defaultdict(dict)
        for run in runs:
            plans[run.info.manifest.run_id] |= dict.fromkeys(run.info.manifest.plan.episodes)
        entries = _each_once(runs, plans)
        repeats = sum(len(run.results) for run in runs) - len(entries)
        remarks = [
            *([f"{counted(repeats, 'repeated episode')} counted once, by the newest grade."]
              if repeats else []),
            *_different_settings(runs),
            *_different_questions(runs, entries),
        ]  # fmt: skip
        entries, renamed = _named_apart(entries, runs)
        entries, renumbered = _numbered_on(entries, runs)
        return cls(runs, entries, sum(map(len, plans.values())), remarks + renamed + renumbered)

    @cached_property
    def results(self) -> list[Result]:
        return [entry.result for entry in self.entries]

    @cached_property
    def by_kind(self) -> dict[str, list[Result]]:
        kinds = grouped(self.results, lambda result: result.kind)
        return {kind: kinds[kind] for kind in get_args(Kind) if kind in kinds}

    @property
    def is_partial(self) -> bool:
        return len(self.entries) < self.planned


def _each_once(runs: Sequence[Run], plans: dict[str, dict[EpisodeId, None]]) -> list[Entry]:
    """A rescored run shares its source's episodes. The last try wins, then the newest grade."""

    def age(entry: Entry) -> tuple[int, str]:
        return entry.result.tries, runs[entry.run - 1].info.manifest.rescored or ""

    newest: dict[tuple[str, EpisodeId], Entry] = {}
    for number, run in enumerate(runs, 1):
        for result in run.results:
            entry, key = (
                Entry(result, result, run.folder, number),
                (run.info.manifest.run_id, result.id),
            )
            if key in newest:
                _refuse_if_run_apart(newest[key], entry)
            if key not in newest or age(entry) >= age(newest[key]):
                newest[key] = entry
    planned = ((run_id, episode) for run_id, plan in plans.items() for episode in plan)
    return [newest[key] for key in planned if key in newest]


def _refuse_if_run_apart(first: Entry, second: Entry) -> None:
    a, b = first.result, second.result
    if a.tries and a.tries == b.tries and (a.wall_s, a.server_s) != (b.wall_s, b.server_s):
        raise InputError(
            f"{first.folder} and {second.folder} are copies of one run that were resumed apart: "
            f"each has its own {a.id}. Report on one of them."
        )


def _different_settings(runs: Sequence[Run]) -> Iterator[str]:
    """Those that hold for a whole run. Models and conditions are meant to differ."""
    names = ("deadline_s", "endpoint", "server", "keys", "extractor", "judge")
    for name in names:
        values = [getattr(run.info.manifest.settings, name) for run in runs]
        if len(set(values)) > 1:
            each = (f"{_shown(value)} in run {n}" for n, value in enumerate(values, 1))
            yield f"Settings differ: {name} is {', '.join(each)}."


def _different_questions(runs: Sequence[Run], entries: Sequence[Entry]) -> Iterator[str]:
    keys, texts = defaultdict(set), defaultdict(set)
    for result, _, _, run in entries:
        fingerprint = runs[run - 1].info.manifest.plan.questions.get(result.question, {})
        texts[result.question].add(fingerprint.get("question"))
        if result.key_hash:
            keys[result.question].add(result.key_hash)
    for what, versions, remedy in (
        ("Keys", keys, "Rescore the runs against the same keys."),
        ("Questions' texts or tags", texts, "Their attempts are pooled all the same."),
    ):
        if names := [question for question, seen in versions.items() if len(seen) > 1]:
            listed = ", ".join(names[:_MOST_NAMED] + ["..."] * (len(names) > _MOST_NAMED))
            count = counted(len(names), "question")
            yield f"{what} differ between runs for {count}: {listed}. {remedy}"
    asked = {frozenset(run.info.manifest.plan.questions) for run in runs}
    if len(asked) > 1:
        yield "The runs planned different questions. Only paired differences allow for that."


def _named_apart(entries: list[Entry], runs: Sequence[Run]) -> tuple[list[Entry], list[str]]:
    """Rename a model, or a toolset, whose name stands for different things in different runs."""
    resolved = defaultdict(set)
    for entry in entries:
        if entry.result.resolved_model:
            resolved[entry.run, entry.result.model].add(entry.result.resolved_model)
    models: dict[tuple[str, str], dict[int, dict[str, Any]]] = defaultdict(dict)
    toolsets: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
    for run, kind, model, tools in dict.fromkeys(
        (each.run, each.result.kind, each.result.model, each.result.tools) for each in entries
    ):
        settings = runs[run - 1].info.manifest.settings
        shaping = {"deadline_s"} | {
            "rows": {"endpoint", "server", "keys"},
            "prose": {"endpoint", "server", "extractor", "judge"},
        }.get(kind, set())
        models[kind, model][run] = (
            settings.models.get(model, {})
            | settings.model_dump(include=shaping)
            | {"resolved": ", ".join(sorted(resolved[run, model])) or None}
        )
        toolsets[tools][run] = settings.toolsets.get(tools, {})

    remarks: list[str] = []
    for setups in models.values():
        _fill_in_resolved(setups)
    model_names = {key: _names(key[1], setups, remarks) for key, setups in models.items()}
    tool_names = {name: _names(name, setups, remarks) for name, setups in toolsets.items()}
    renamed = [
        _changed(
            entry,
            model=model_names[entry.result.kind, entry.result.model][entry.run],
            tools=tool_names[entry.result.tools][entry.run],
        )
        for entry in entries
    ]
    return renamed, list(dict.fromkeys(remarks))


def _fill_in_resolved(setups: dict[int, dict[str, Any]]) -> None:
    """A run in which the model never got to say its name is not a different model for that."""
    known = {setup["resolved"] for setup in setups.values()} - {None}
    if len(known) == 1:
        for setup in setups.values():
            (setup["resolved"],) = known


def _names(name: str, setups: dict[int, dict[str, Any]], remarks: list[str]) -> dict[int, str]:
    """What to call ``name`` in each run."""
    first, *others = setups.values()
    traits = dict.fromkeys(trait for setup in setups.values() for trait in setup)
    differing = [t for t in traits if any(other.get(t) != first.get(t) for other in others)]
    if not differing:
        return dict.fromkeys(setups, name)
    described = {
        run: ", ".join(f"{trait} {_shown(setup.get(trait))}" for trait in differing)
        for run, setup in setups.items()
    }
    distinct = list(dict.fromkeys(described.values()))
    short = all(len(text) <= _LONGEST_SUFFIX for text in distinct)
    labels = {
        text: f"{name} [{text if short else f'setup {number}'}]"
        for number, text in enumerate(distinct, 1)
    }
    listed = "; ".join(label if short else f"{label} has {text}" for text, label in labels.items())
    remarks.append(f"{name} is not the same in every run, so it is not pooled: {listed}.")
    return {run: labels[text] for run, text in described.items()}


def _numbered_on(entries: list[Entry], runs: Sequence[Run]) -> tuple[list[Entry], list[str]]:
    """A second run of the same thing gives more attempts, numbered after the first's."""
    highest: Counter[tuple[object, ...]] = Counter()
    offsets: dict[tuple[object, ...], int] = {}
    pooled: dict[str, None] = {}
    numbered = []
    for entry in entries:
        result, run_id = entry.result, runs[entry.run - 1].info.manifest.run_id
        budgets = (result.budget_server_s, result.budget_usd)
        cell = (result.question, result.model, result.tools, result.kg_hint, *budgets)
        offset = offsets.setdefault((run_id, *cell), highest[cell])
        highest[cell] = max(highest[cell], result.attempt + offset)
        numbered.append(_changed(entry, attempt=result.attempt + offset))
        if offset:
            pooled[result.model] = None
    return numbered, [f"{model} ran more than once; its attempts are pooled." for model in pooled]


def _changed(entry: Entry, **fields: object) -> Entry:
    if all(getattr(entry.result, name) == value for name, value in fields.items()):
        return entry
    return entry._replace(result=entry.result.model_copy(update=fields))


def _shown(value: object) -> str:
    return "default" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
