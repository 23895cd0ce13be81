"""Built-in agents as parts of a user's own."""

import dataclasses
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from pytest_okn.agents.protocol import Agent
from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Model
from pytest_okn.agents.protocol import Task
from pytest_okn.agents.usage import TOKEN_FIELDS
from pytest_okn.core.turns import Turn
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import OverBudget

Amount = TypeVar("Amount", int, float)

_lend: ContextVar[Callable[[str], Agent]] = ContextVar("lend")


def builtin_agent(model: str) -> Agent:
    """Return the built-in agent for a name that ``--okn-model`` takes, for your own agent to run.

    Call it inside ``pytest_okn_agent``. Each run adds its turns, tokens and cost to the log.
    """
    if (lend := _lend.get(None)) is None:
        raise InputError("builtin_agent() needs the run's profile. Call it in pytest_okn_agent.")
    return lend(model)


def custom_model(
    name: str,
    effort: str | None,
    hook: Callable[[str], Agent | None],
    resolve: Callable[[str], Model],
) -> Model | None:
    """Return a model for the agent that ``hook`` gives for ``name``, or None if it gives none.

    The model has the price, effort and identity of any built-in agents that the hook wrapped.
    """
    parts: dict[str, Model] = {}

    def lend(part: str) -> Agent:
        parts[part] = resolve(part)
        return _InnerAgent(parts[part])

    token = _lend.set(lend)
    try:
        agent = hook(name)
    finally:
        _lend.reset(token)
    if not agent:
        return None
    if not parts:
        return Model(name, agent, effort, priced=True, identity={"agent": "custom"})
    models = list(parts.values())
    return Model(
        name=name,
        agent=agent,
        effort=models[0].effort,
        priced=all(each.priced for each in models),
        may_report_cost=all(each.priced or each.may_report_cost for each in models),
        identity={
            "agent": "custom",
            "wraps": {
                str(number): each.identity | {"effort": each.effort}
                for number, each in enumerate(models, 1)
            },
        },
    )


@dataclass(frozen=True)
class _InnerAgent:
    """Runs a built-in agent inside a user's own, and adds its turns and cost to the log.

    A built-in agent overwrites the log, so what is there already is set aside meanwhile.
    """

    model: Model

    def run(self, task: Task, log: Log) -> None:
        budget = task.budget_usd and task.budget_usd - (log.cost_usd or 0)
        if budget is not None and budget <= 0:
            raise OverBudget
        before = dataclasses.replace(log)
        calls_before = len(task.gateway.calls) if task.gateway else 0
        # The gateway adds each call to this very log, so another cannot stand in for it.
        vars(log).update(vars(Log(effort=self.model.effort, warning=log.warning)))
        try:
            own = dataclasses.replace(task, effort=self.model.effort, budget_usd=budget)
            self.model.agent.run(own, log)
        finally:
            log.turns = [*before.turns, *_without_earlier_calls(log.turns, calls_before)]
            _add(log, before)


def _add(log: Log, before: Log) -> None:
    spent = (before.cost_usd, before.input_tokens, before.resolved_model)
    has_worked = before.is_replay or any(each is not None for each in spent)
    log.cost_complete &= before.cost_complete or not has_worked
    log.cost_usd = _sum(log.cost_usd, before.cost_usd)
    for name in TOKEN_FIELDS:
        setattr(log, name, _sum(getattr(log, name), getattr(before, name)))
    log.prices = list(dict.fromkeys([*before.prices, *log.prices]))
    log.is_replay |= before.is_replay
    log.agent_version = log.agent_version or before.agent_version
    names = [*(before.resolved_model or "").split(", "), log.resolved_model]
    log.resolved_model = ", ".join(dict.fromkeys(filter(None, names))) or None


def _sum(one: Amount | None, other: Amount | None) -> Amount | None:
    if one is None or other is None:
        return other if one is None else one
    return one + other


def _without_earlier_calls(turns: list[Turn], first: int) -> list[Turn]:
    """Return ``turns`` without the calls numbered below ``first``.

    claude's agent lists every call of the gateway, also those made before it began.
    """
    kept = []
    for turn in turns:
        parts = [part for part in turn.parts if part.call is None or part.call >= first]
        if parts or not turn.parts:
            kept.append(turn.model_copy(update={"parts": parts}))
    return kept
