"""The models of a run, by the names that the options give."""

import functools
from collections.abc import Callable
from collections.abc import Sequence

from pytest_okn.agents.answers import ANSWERS
from pytest_okn.agents.answers import Answers
from pytest_okn.agents.baseline import names_a_baseline
from pytest_okn.agents.models import resolve_model
from pytest_okn.agents.models import short_names
from pytest_okn.agents.protocol import Agent
from pytest_okn.agents.protocol import Model
from pytest_okn.agents.wrapping import custom_model
from pytest_okn.core.episode import Episode
from pytest_okn.core.question_info import QuestionInfo
from pytest_okn.records.profile import Profile
from pytest_okn.runs.options import Options
from pytest_okn.util.errors import InputError


class Models:
    """Resolves the names of a run's models to their agents, once each."""

    def __init__(
        self,
        options: Options,
        profile: Profile,
        custom_agent: Callable[[str], Agent | None] = lambda name: None,
    ) -> None:
        self._options = options
        self._profile = profile
        self._custom_agent = custom_agent
        self._models: dict[tuple[str, str | None], Model] = {}
        # A rescoring has its names from the run.
        names = options.model if options.rescore else short_names(options.model)
        self._as_given = dict(zip(names, options.model, strict=True))

    @property
    def names(self) -> list[str]:
        """The models under test, as ids and tables name them."""
        return list(self._as_given)

    def under_test(self, name: str) -> Model:
        """Return the named model, with the effort that ``--okn-effort`` asks for."""
        return self._resolve(self._as_given.get(name, name), self._options.effort)

    def supporting(self, name: str) -> Model:
        """Return the named extractor or judge. ``--okn-effort`` does not apply to these."""
        return self._resolve(name, None)

    def check(self) -> None:
        """Resolve every model now, so that nothing is spent on a run that cannot finish."""
        options = self._options
        tested = [self.under_test(name) for name in options.model if not names_a_baseline(name)]
        supporting = [self.supporting(name) for name in (options.extractor, options.judge) if name]
        for option, limit, models in (
            ("--okn-budget-usd", options.budget_usd, tested),
            ("--okn-max-usd", options.max_usd, tested + supporting),
        ):
            unpriced = [each.name for each in models if not (each.priced or each.may_report_cost)]
            if limit and unpriced:
                raise InputError(
                    f"{option} cannot be kept: {unpriced[0]} has no known price. Give it a "
                    "`price` under [models] in the profile, or run it apart, without that option."
                )

    def uncounted(self, episode: Episode) -> str | None:
        """Return the reason to stop a run whose limit in dollars cannot be enforced, or else None.

        That is so when a model in this episode reported no cost, and has no price to work one out.
        """
        options, spends = self._options, []
        if not (options.max_usd or options.budget_usd):
            return None
        has_run = episode.status == "finished" or episode.input_tokens
        if has_run and not names_a_baseline(episode.id.model):
            spends.append((self.under_test(episode.id.model), episode.spend))
        for role, name in options.reviewers.items():
            if options.max_usd and role in episode.review_spend and episode.status == "finished":
                spends.append((self.supporting(name), episode.review_spend[role]))
        for model, spend in spends:
            if spend.usd is None and not model.priced:
                return (
                    f"{'--okn-max-usd' if options.max_usd else '--okn-budget-usd'} cannot be kept: "
                    f"{model.name} reports no cost. Give it a `price` in the profile, if it can "
                    "have one, or leave out that option"
                )
        return None

    def only_replay_tables(self) -> bool:
        """Return whether every model is a file of saved answers that holds no query to run."""
        names = self._options.model
        if not names or not all(name.startswith(ANSWERS) for name in names):
            return False
        agents = (self.under_test(name).agent for name in names)
        return all(isinstance(agent, Answers) and not agent.has_queries for agent in agents)

    def check_replies(self, questions: Sequence[QuestionInfo]) -> list[str]:
        """Refuse a file of answers that does not fit these questions. Return any warnings."""
        names = (name for name in self._options.model if name.startswith(ANSWERS))
        agents = (self.under_test(name).agent for name in names)
        sparql = self._profile.sparql
        has_graphs = bool(sparql.endpoint or sparql.data or self._profile.server)
        files = (agent for agent in agents if isinstance(agent, Answers))
        return [line for file in files for line in file.check(questions, has_graphs=has_graphs)]

    def _resolve(self, name: str, effort: str | None) -> Model:
        if (name, effort) not in self._models:
            builtin = functools.partial(
                resolve_model, specs=self._profile.models, effort=effort, fields=self._options.field
            )
            custom = custom_model(name, effort, self._custom_agent, builtin)
            self._models[name, effort] = custom or builtin(name)
        return self._models[name, effort]


def baseline_model(name: str, agent: Agent) -> Model:
    return Model(name, agent, effort=None, priced=True, identity={"agent": "baseline"})
