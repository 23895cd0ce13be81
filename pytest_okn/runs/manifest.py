"""``run.json``: what a run set out to do, and under which settings."""

from collections.abc import Iterator
from typing import Any

from pytest_okn.core.condition import DEFAULT_PROMPT
from pytest_okn.core.condition import Axis
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.stored import Frozen
from pytest_okn.core.stored import Stored
from pytest_okn.util.text import digest


class Settings(Frozen):
    """All that shapes an episode, beside its record. A resumed run must match it."""

    models: dict[str, dict[str, Any]]  # by name: the agent, id, effort and so on
    toolsets: dict[str, dict[str, Any]]
    kg_hints: list[str]
    prompts: dict[str, dict[str, Any]] = {DEFAULT_PROMPT: {}}
    repeat: int
    deadline_s: float
    budget_server_s: float | None = None
    budget_usd: float | None = None
    endpoint: str
    server: str | None = None  # None for the built-in tools
    label: str | None = None  # of the build under test
    keys: str = "live"
    extractor: str | None = None
    judge: str | None = None

    def definition(self, axis: Axis, value: str) -> dict[str, Any]:
        """Return this run's definition of the toolset or prompt named ``value``, or else {}.

        ``axis`` says which of the two it is.
        """
        definitions = getattr(self, axis.defined_in) if axis.defined_in else {}
        return dict(definitions.get(value, {}))


class Plan(Stored):
    """The selected episodes."""

    questions: dict[str, dict[str, str]]  # each record's fingerprint, by EpisodeId.question
    files: list[str]  # the records' files, from the project's root
    episodes: list[EpisodeId]

    @property
    def corpus_hash(self) -> str:
        return digest(self.questions)

    def selection_differences(self, other: "Plan") -> Iterator[str]:
        """Yield the records, or else the episodes, that only one of two plans selects."""
        for name in sorted(self.questions.keys() ^ other.questions.keys()):
            yield f"record {name} is {'new' if name in other.questions else 'no longer selected'}"
        if self.questions.keys() == other.questions.keys():
            then, selected = set(self.episodes), set(other.episodes)
            yield from (f"{each} is new" for each in other.episodes if each not in then)
            yield from (f"{each} is not selected" for each in self.episodes if each not in selected)


class Manifest(Stored):
    """The contents of ``run.json``: a run's command, settings, plan and versions."""

    run_id: str  # a rescored run keeps its source's, since the episodes are the same
    started: str
    command: str
    settings: Settings
    plan: Plan
    graphs: dict[str, Any] = {}  # the options on graphs, controls and grading, for rescoring
    versions: dict[str, str] = {}
    rescored: str | None = None  # when
    rescored_on: str | None = None  # the graphs of the rescoring, if they were not the run's
