"""The models of a run, by the names that the options give."""

from collections.abc import Callable

from pytest_okn.agents.baseline import PREFIX
from pytest_okn.agents.models import Model
from pytest_okn.agents.models import resolve_model
from pytest_okn.agents.protocol import Agent
from pytest_okn.core.errors import InputError
from pytest_okn.records.profile import Profile
from pytest_okn.runs.options import Options


class Cast:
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

    def under_test(self, name: str) -> Model:
        return self._resolve(name, self._options.effort)

    def supporting(self, name: str) -> Model:
        """An extractor or a judge. ``--okn-effort`` is not meant for them."""
        return self._resolve(name, None)

    def check(self) -> None:
        """Resolve every model now, so that nothing is spent on a run that cannot finish."""
        options = self._options
        tested = [self.under_test(name) for name in options.model if not name.startswith(PREFIX)]
        supporting = [self.supporting(name) for name in (options.extractor, options.judge) if name]
        for option, limit, models in (
            ("--okn-budget-usd", options.budget_usd, tested),
            ("--okn-max-usd", options.max_usd, tested + supporting),
        ):
            if limit and (unpriced := [model.name for model in models if not model.priced]):
                raise InputError(
                    f"{option} cannot be kept: {unpriced[0]} has no known price. Give it a "
                    "`price` under [models] in the profile."
                )

    def _resolve(self, name: str, effort: str | None) -> Model:
        if (name, effort) not in self._models:
            if agent := self._custom_agent(name):
                model = Model(name, agent, effort, priced=True, identity={"agent": "custom"})
            else:
                model = resolve_model(name, self._profile.models, effort)
            self._models[name, effort] = model
        return self._models[name, effort]


def baseline_model(name: str, agent: Agent) -> Model:
    return Model(name, agent, effort=None, priced=True, identity={"agent": "baseline"})
