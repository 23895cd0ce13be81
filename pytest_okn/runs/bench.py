"""What a run, a check or a command works with: its options, models, graphs and tools."""

import contextlib
import itertools
from collections.abc import Callable
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pytest_okn.agents.baseline import PREFIX
from pytest_okn.agents.baseline import names_a_baseline
from pytest_okn.agents.protocol import Agent
from pytest_okn.core.condition import Condition
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.grade import Grade
from pytest_okn.core.kinds import kind_named
from pytest_okn.gateway.backends import Backends
from pytest_okn.gateway.gateway import Backend
from pytest_okn.graph.connect import NO_GRAPH
from pytest_okn.graph.connect import connect
from pytest_okn.graph.prober import SharedLookUps
from pytest_okn.graph.source import Source
from pytest_okn.records.controls import ControlFinder
from pytest_okn.records.graph_specs import UNCHANGED
from pytest_okn.records.record import Record
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.models import Models
from pytest_okn.runs.models import baseline_model
from pytest_okn.runs.options import Options
from pytest_okn.runs.question import Context
from pytest_okn.runs.question import Question
from pytest_okn.runs.runner import EpisodeRunner


class Bench:
    """A run's options, profile, models, graphs and tools. It also turns records into questions."""

    def __init__(
        self,
        options: Options,
        custom_agent: Callable[[str], Agent | None] = lambda name: None,
        source: Source | None = None,
    ) -> None:
        """Load the configuration, models, graphs and tools that ``options`` names.

        ``source``, if given, replaces the graphs. ``custom_agent`` returns a plugin's agent for a
        model's name, or None.
        """
        self.profile = options.load_profile()
        self.models = Models(options, self.profile, custom_agent)
        options = options.model_copy(update={"model": self.models.names})
        self.source = source or (
            NO_GRAPH if self._needs_no_graph(options) else connect(self.profile.sparql)
        )
        self.options = (
            options.model_copy(update={"probes": 0}) if self.source is NO_GRAPH else options
        )
        self.backends = Backends(self.profile, self.source)
        self._controls = ControlFinder(self.profile.controls)
        self._look_ups = SharedLookUps()

    def close(self) -> None:
        self.backends.close()

    def question(
        self,
        record: Record,
        folder: RunFolder | None = None,
        earlier: Mapping[EpisodeId, Grade] | None = None,
    ) -> Question[Any]:
        """Make a parsed question file ready to be asked and graded.

        With no ``folder``, it saves nothing. ``earlier`` has the grades from before a rescoring.
        """
        context = Context(
            options=self.options,
            profile=self.profile,
            source=self.source,
            folder=folder,
            model=self.models.supporting,
            controls=self._controls,
            earlier=earlier or {},
            look_ups=self._look_ups,
        )
        question: Question[Any] = kind_named(record.kind).question(record, context)
        return question

    def episode_ids(self, question: Question[Any]) -> list[EpisodeId]:
        """Return an episode id for each model, toolset, graph hint, prompt and attempt to run."""
        options, record = self.options, question.record
        conditions = Condition.combinations(options, has_tools=question.uses_tools)
        return [
            EpisodeId(
                corpus=record.corpus,
                record=record.name,
                case=record.case,
                model=model,
                attempt=attempt + 1,
                **dict(condition),
            )
            for model, condition, attempt in itertools.product(
                options.model, conditions, range(options.repeat)
            )
        ]

    def runner(self, question: Question[Any], episode_id: EpisodeId) -> EpisodeRunner:
        """Return what runs one episode: its model, with its prompts and its toolset."""
        if names_a_baseline(episode_id.model):
            agent = question.baseline(episode_id.model.removeprefix(PREFIX))
            assert agent, "an item with no such baseline is skipped"
            model, toolset = baseline_model(episode_id.model, agent), UNCHANGED
        else:
            model = self.models.under_test(episode_id.model)
            toolset = self.profile.toolset(episode_id.tools)
        brief = question.brief(episode_id)
        if system := self.profile.system_prompt(episode_id.prompt):
            brief = brief._replace(system=system)
        about = question.record.info
        about = replace(about, prefixes=about.prefixes | self.profile.sparql.prefixes)
        return EpisodeRunner(episode_id, model, brief, toolset, self.options, about)

    def tools(
        self, question: Question[Any], episode_id: EpisodeId, *, another_follows: bool
    ) -> contextlib.AbstractContextManager[Backend | None]:
        """Return the tools for one episode, which start when the context is entered."""
        if not question.uses_tools:
            return contextlib.nullcontext()
        if names_a_baseline(episode_id.model):
            return self.backends.builtin()
        return self.backends.under_test(episode_id.tools, another_follows=another_follows)

    def _needs_no_graph(self, options: Options) -> bool:
        """Return whether the run only grades saved tables against saved keys, and names no graph.

        The report must not then name the bundled default data as their graph.
        """
        names_a_graph = options.endpoint or options.data or "profile" in options.model_fields_set
        return options.keys == "frozen" and not names_a_graph and self.models.only_replay_tables()
