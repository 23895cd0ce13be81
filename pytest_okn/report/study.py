"""Merging runs for one report: each episode counts once, and unlike setups get unlike names."""

import itertools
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

from pytest_okn.core.condition import Condition
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.kinds import DEFAULT_KIND
from pytest_okn.core.kinds import KINDS
from pytest_okn.core.kinds import kind_named
from pytest_okn.report.run import Run
from pytest_okn.report.scores import ModelGroup
from pytest_okn.runs.changes import ROWS
from pytest_okn.runs.changes import Topic
from pytest_okn.runs.changes import changes_in_turn
from pytest_okn.runs.changes import shown_setting
from pytest_okn.runs.result import Result
from pytest_okn.runs.result import compared
from pytest_okn.util.errors import InputError
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import counted
from pytest_okn.util.text import digest

_LONGEST_SUFFIX = 32
_MOST_NAMED = 5
_OF_A_WHOLE_RUN = ("deadline_s", "endpoint", "server", "label", "keys", "extractor", "judge")


Setups = dict[int, dict[str, Any]]  # what one name stood for, by run
# An axis, its value, and for a toolset the server behind it.
_AxisValue = tuple[str, str, str | None]


class StudyEntry(NamedTuple):
    """One episode's result in a study, with the run that it came from."""

    result: Result  # as the report shows it: merging may rename its model and renumber it
    original: Result
    folder: Path
    run: int  # from 1, in the order given


@dataclass(frozen=True)
class Study:
    """The results of one or more runs, merged for a report."""

    runs: Sequence[Run]
    entries: list[StudyEntry]
    planned: int
    remarks: list[str]  # what merging did, and what differs

    @classmethod
    def of(cls, runs: Sequence[Run]) -> Self:
        """Merge runs for one report, counting each episode once and pooling repeated attempts.

        A question, model, toolset or prompt that differs between runs is renamed, and so not
        pooled.
        """
        if len(runs) == 1:
            (run,) = runs
            entries = [StudyEntry(result, result, run.folder, 1) for result in run.results]
            return cls(runs, _compared(entries), run.planned, [])
        plans: dict[str, dict[EpisodeId, None]] = defaultdict(dict)
        for run in runs:
            plans[run.info.manifest.run_id] |= dict.fromkeys(run.info.manifest.plan.episodes)
        entries = _each_once(runs, plans)
        repeats = sum(len(run.results) for run in runs) - len(entries)
        entries, versions = _versions_apart(entries, runs)
        remarks = [
            *([f"{counted(repeats, 'repeated episode')} counted once, by the newest grade."]
              if repeats else []),
            *versions,
            *_differences(runs),
        ]  # fmt: skip
        entries, renamed = _named_apart(entries, runs)
        entries, renumbered = _numbered_on(entries, runs)
        entries = _compared(entries)
        return cls(runs, entries, sum(map(len, plans.values())), remarks + renamed + renumbered)

    @cached_property
    def results(self) -> list[Result]:
        return [entry.result for entry in self.entries]

    @cached_property
    def by_kind(self) -> dict[str, list[Result]]:
        kinds = grouped(self.results, lambda result: result.kind)
        return {kind: kinds[kind] for kind in KINDS if kind in kinds}

    @property
    def named_runs(self) -> list[tuple[str, Run]]:
        """Each run with its name for the start of a sentence: "The run", or "Run 2"."""
        if len(self.runs) == 1:
            return [("The run", self.runs[0])]
        return [(f"Run {number}", run) for number, run in enumerate(self.runs, 1)]

    @property
    def is_partial(self) -> bool:
        return len(self.entries) < self.planned


def _compared(entries: list[StudyEntry]) -> list[StudyEntry]:
    results = compared([entry.result for entry in entries])
    return [entry._replace(result=each) for entry, each in zip(entries, results, strict=True)]


def _each_once(runs: Sequence[Run], plans: dict[str, dict[EpisodeId, None]]) -> list[StudyEntry]:
    """Return one entry for each episode, keeping its latest retry and then its newest grade.

    An episode can occur twice because a rescored run shares its source's episodes. ``plans`` has
    the planned episodes by run id, and gives the order.
    """

    def age(entry: StudyEntry) -> tuple[int, str]:
        return entry.result.tries, runs[entry.run - 1].info.manifest.rescored or ""

    newest: dict[tuple[str, EpisodeId], StudyEntry] = {}
    for number, run in enumerate(runs, 1):
        for result in run.results:
            entry, key = (
                StudyEntry(result, result, run.folder, number),
                (run.info.manifest.run_id, result.id),
            )
            if key in newest:
                _refuse_if_run_apart(newest[key], entry)
            if key not in newest or age(entry) >= age(newest[key]):
                newest[key] = entry
    planned = ((run_id, episode) for run_id, plan in plans.items() for episode in plan)
    return [newest[key] for key in planned if key in newest]


def _refuse_if_run_apart(first: StudyEntry, second: StudyEntry) -> None:
    a, b = first.result, second.result
    if a.tries and a.tries == b.tries and (a.wall_s, a.server_s) != (b.wall_s, b.server_s):
        raise InputError(
            f"{first.folder} and {second.folder} are copies of one run that were resumed apart: "
            f"each has its own {a.id}. Report on one of them."
        )


def _differences(runs: Sequence[Run]) -> Iterator[str]:
    """Say how the runs differ, but for models and conditions, which are meant to."""
    by_run = list(changes_in_turn(run.facts for run in runs))
    found = list(itertools.chain(*by_run))
    for name in (name for name in _OF_A_WHOLE_RUN if any(each.trait == name for each in found)):
        values = (_shown(getattr(run.info.manifest.settings, name)) for run in runs)
        each = (f"{value} in run {number}" for number, value in enumerate(values, 1))
        yield f"Settings differ: {name} is {', '.join(each)}."
    for number, own in enumerate(by_run, 1):
        if tools := dict.fromkeys(change.how for change in own if change.what == "tools"):
            yield f"The tools changed in run {number}: {'; '.join(tools)}."
    edited = {
        each.subject for each in found if each.what in ("key", "question") and each.trait != ROWS
    }
    drifted = {
        each.subject: None for each in found if each.trait == ROWS and each.subject not in edited
    }
    if drifted:  # an edited record is told apart, as another version
        remedy = "Rescore the runs against the same keys."
        yield f"Keys differ between runs for {_some_of(list(drifted))}. {remedy}"
    if len({frozenset(run.info.manifest.plan.questions) for run in runs}) > 1:
        yield "The runs planned different questions. Only paired differences allow for that."


def _versions_apart(
    entries: list[StudyEntry], runs: Sequence[Run]
) -> tuple[list[StudyEntry], list[str]]:
    """Rename each later version of a record that was edited, so it is neither pooled nor paired."""
    versions: dict[str, dict[str, int]] = defaultdict(dict)
    renamed = []
    for entry in sorted(entries, key=lambda entry: entry.run):
        result = entry.result
        fingerprint = runs[entry.run - 1].info.manifest.plan.questions.get(result.question, {})
        seen = versions[result.question]
        number = seen.setdefault(digest(sorted(fingerprint.items())), len(seen) + 1)
        suffix = f" [version {number}]" * (number > 1)
        renamed.append(_changed(entry, record=result.record + suffix))
    if not (edited := [question for question, seen in versions.items() if len(seen) > 1]):
        return entries, []
    remark = f"Records differ between runs for {_some_of(edited)}. Each version is a question."
    return renamed, [remark]


def _some_of(questions: Sequence[str]) -> str:
    names = [*questions[:_MOST_NAMED], *["..."] * (len(questions) > _MOST_NAMED)]
    return f"{counted(len(questions), 'question')}: {', '.join(names)}"


def _named_apart(
    entries: list[StudyEntry], runs: Sequence[Run]
) -> tuple[list[StudyEntry], list[str]]:
    """Rename a model, toolset or prompt whose name means different things in different runs.

    Return the entries, and remarks that explain the new names.
    """
    remarks: list[str] = []
    models = _model_setups(entries, runs)
    model_names = {key: _names(key[1], setups, remarks) for key, setups in models.items()}
    values = _value_setups(entries, runs)
    value_names = {key: _names(key[1], setups, remarks) for key, setups in values.items()}
    renamed = [
        _changed(
            entry,
            model=model_names[entry.result.kind, entry.result.model][entry.run],
            **{key[0]: value_names[key][entry.run] for key in _values_of(entry, runs)},
        )
        for entry in entries
    ]
    return renamed, list(dict.fromkeys(remarks))


def _model_setups(entries: list[StudyEntry], runs: Sequence[Run]) -> dict[tuple[str, str], Setups]:
    """Return the settings behind each model's name in each run, keyed by kind and model."""
    resolved = defaultdict(set)
    for entry in entries:
        if entry.result.resolved_model:
            resolved[entry.run, entry.result.model].add(entry.result.resolved_model)
    models: dict[tuple[str, str], Setups] = defaultdict(dict)
    for run, kind, model in dict.fromkeys((e.run, e.result.kind, e.result.model) for e in entries):
        manifest = runs[run - 1].info.manifest
        settings = manifest.settings
        models[kind, model][run] = (
            settings.models.get(model, {})
            | settings.model_dump(include={"deadline_s", "label", *kind_named(kind).shaped_by})
            | {"match": manifest.graphs.get("match") if kind == DEFAULT_KIND else None}
            | {"resolved": ", ".join(sorted(resolved[run, model])) or None}
        )
    for setups in models.values():
        _fill_in("resolved", setups)
    return models


def _value_setups(entries: list[StudyEntry], runs: Sequence[Run]) -> dict[_AxisValue, Setups]:
    offers = [run.offers for run in runs]
    values: dict[_AxisValue, Setups] = defaultdict(dict)
    for run, key in dict.fromkeys((e.run, key) for e in entries for key in _values_of(e, runs)):
        axis, value, server = key
        setup = runs[run - 1].info.manifest.settings.definition(Condition.axes()[axis], value)
        if server:
            hashes = sorted(offer.hash[:8] for offer in offers[run - 1].get(value, []))
            setup["offer"] = "+".join(hashes) or None
        values[key][run] = setup
    for (_, _, server), setups in values.items():
        if server:
            _fill_in("offer", setups)
    return values


def _values_of(entry: StudyEntry, runs: Sequence[Run]) -> Iterator[_AxisValue]:
    result, server = entry.result, runs[entry.run - 1].info.manifest.settings.server
    for name, axis in Condition.axes().items():
        if axis.defined_in:
            is_served = name == "tools" and not result.is_baseline
            yield name, getattr(result, name), server if is_served else None


def _fill_in(trait: str, setups: Setups) -> None:
    """Fill in the setting ``trait`` for runs where it is None, if all the others agree on it.

    A run that never learnt a model's name, or a server's tools, must not count as different.
    """
    known = {setup[trait] for setup in setups.values()} - {None}
    if len(known) == 1:
        for setup in setups.values():
            (setup[trait],) = known


def _names(name: str, setups: Setups, remarks: list[str]) -> dict[int, str]:
    """Return a label for a model, toolset or prompt in each run, given its settings by run number.

    It is ``name``, with a suffix if the settings differ. A line in ``remarks`` then explains that.
    """
    found = changes_in_turn({Topic("model", name): setup} for setup in setups.values())
    changed = {change.trait.partition(".")[0] for each in found for change in each}
    traits = dict.fromkeys(trait for setup in setups.values() for trait in setup)
    differing = [trait for trait in traits if trait in changed]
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


def _numbered_on(
    entries: list[StudyEntry], runs: Sequence[Run]
) -> tuple[list[StudyEntry], list[str]]:
    """Renumber the attempts of a repeated run to follow the earlier run's. Return remarks too."""
    highest: Counter[tuple[object, ...]] = Counter()
    offsets: dict[tuple[object, ...], int] = {}
    pooled: dict[str, None] = {}
    numbered = []
    for entry in entries:
        result, run_id = entry.result, runs[entry.run - 1].info.manifest.run_id
        cell = (result.question, ModelGroup.of(result))
        offset = offsets.setdefault((run_id, *cell), highest[cell])
        highest[cell] = max(highest[cell], result.attempt + offset)
        numbered.append(_changed(entry, attempt=result.attempt + offset))
        if offset:
            pooled[result.model] = None
    return numbered, [f"{model} ran more than once; its attempts are pooled." for model in pooled]


def _changed(entry: StudyEntry, **fields: object) -> StudyEntry:
    if all(getattr(entry.result, name) == value for name, value in fields.items()):
        return entry
    return entry._replace(result=entry.result.model_copy(update=fields))


def _shown(value: object) -> str:
    return "default" if value is None else shown_setting(value)
