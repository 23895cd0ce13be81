"""The agent for any OpenAI-compatible endpoint: a plain tool loop."""

from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import field
from typing import Any

from pytest_okn.agents import endings
from pytest_okn.agents import refusals
from pytest_okn.agents.fields import field_of
from pytest_okn.agents.openai import symptoms
from pytest_okn.agents.openai.chat import ChatCompletions
from pytest_okn.agents.openai.connection import ApiConnection
from pytest_okn.agents.openai.failures import ApiFailure
from pytest_okn.agents.openai.functions import as_function
from pytest_okn.agents.openai.functions import by_function_name
from pytest_okn.agents.openai.replies import Api
from pytest_okn.agents.openai.replies import Json
from pytest_okn.agents.openai.replies import ModelReply
from pytest_okn.agents.openai.replies import RequestedCall
from pytest_okn.agents.openai.responses import Responses
from pytest_okn.agents.pace import Pace
from pytest_okn.agents.prices import Meter
from pytest_okn.agents.prices import Pricing
from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Task
from pytest_okn.agents.usage import Usage
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.util import limits
from pytest_okn.util.errors import OverBudget
from pytest_okn.util.errors import StopRun


@dataclass(frozen=True)
class OpenAIAgent:
    """Runs each episode as a loop of requests and tool calls against an OpenAI-compatible API."""

    model: str
    base_url: str = field(repr=False)
    api_key: str | None = field(repr=False)
    pricing: Pricing
    parameters: Mapping[str, Any] = field(default_factory=dict)
    api: str | None = None
    pace: Pace | None = None

    def run(self, task: Task, log: Log) -> None:
        reasoning = self.parameters.get("reasoning")
        log.effort = task.effort or field_of(reasoning, "effort", str) or None
        meter = Meter(self.pricing, log)
        with ApiConnection(
            self.base_url, self.api_key, task.deadline, meter, self.pace
        ) as connection:
            loop = _Loop(self, connection, task, log)
            try:
                log.stopped = loop.converse()
            except _Stopped as stopped:
                log.stopped = str(stopped)
            finally:
                if reply := connection.unfinished:
                    log.add_turn(reply.text, reasoning=reply.thinking)


class _Stopped(Exception):
    """The API will not go on, because of what the model did or read."""


class _Loop:
    """One episode's conversation."""

    def __init__(self, agent: OpenAIAgent, connection: ApiConnection, task: Task, log: Log) -> None:
        self._agent = agent
        self._connection = connection
        self._task = task
        self._log = log
        self._api: Api = Responses() if agent.api == "responses" else ChatCompletions()
        self._parameters = {"model": agent.model, **agent.parameters}
        self._tools = by_function_name(task.gateway.tools if task.gateway else [])
        self._functions = [as_function(name, tool) for name, tool in self._tools.items()]
        instructions = task.gateway.instructions if task.gateway else None
        self._system = "\n\n".join(filter(None, [task.system, instructions]))
        self._history: list[Json] = []  # all that follows the question
        self._gauge = symptoms.PromptGauge()
        self._gauge.add(self._system, task.prompt)

    def converse(self) -> str | None:
        """Take turns until the model is done. Return why it was stopped, if it was."""
        gateway = self._task.gateway
        for _ in range(limits.TURNS):
            reply, usage = self._next_reply()
            self._keep(reply, usage)
            left = self._budget_left(usage)
            if not reply.calls or gateway is None:
                is_done = gateway is None or gateway.submission is not None
                if not is_done and symptoms.has_call_in(reply.text or reply.thinking, self._tools):
                    self._warn(symptoms.CALLS_AS_TEXT)
                return reply.stopped
            results = [self._call(gateway, call) for call in reply.calls]
            results[-1] += left
            self._history += [*reply.history, *map(self._api.result, reply.calls, results)]
            self._gauge.add(*results)
        return endings.TURN_LIMIT

    def _next_reply(self) -> tuple[ModelReply, Usage]:
        """Return the model's next reply.

        If the API refuses, raise according to whose fault it is.
        """
        answer = self._ask(self._task.prompt, self._history)
        while isinstance(answer, ApiFailure) and self._adapts_to(answer):
            answer = self._ask(self._task.prompt, self._history)
        if not isinstance(answer, ApiFailure):
            return answer
        is_too_long = refusals.says_too_long(answer.what)
        if answer.has_output or (is_too_long and self._history):
            raise _Stopped(refusals.ending(answer.what))
        if is_too_long:
            raise self._connection.error(answer, refusals.TOO_LONG_AT_THE_START)
        if self._history and refusals.says_history_unfit(answer.what):
            raise self._connection.error(answer, refusals.HISTORY_UNFIT)
        has_submitted = self._task.gateway and self._task.gateway.submission
        # A submission is graded whoever is at fault, so no more is spent on finding out.
        if has_submitted or self._refuses_a_stand_in():
            raise self._connection.error(answer)
        answer = self._ask(self._task.prompt, self._history)
        if isinstance(answer, ApiFailure):
            raise _Stopped(refusals.ending(answer.what))
        return answer

    def _adapts_to(self, refusal: ApiFailure) -> bool:
        """Switch to the Responses API or to streaming, if the first request's refusal asks for it.

        Return whether anything changed. A choice made in the profile is never overridden.
        """
        if self._history or refusal.has_output:
            return False
        if refusal.asks_for_responses and not (self._agent.api or isinstance(self._api, Responses)):
            self._api = Responses()
        elif refusal.asks_for_streaming and "stream" not in self._parameters:
            self._parameters["stream"] = True
        else:
            return False
        return True

    def _refuses_a_stand_in(self) -> bool:
        return isinstance(self._ask(refusals.stand_in(self._task.prompt), []), ApiFailure)

    def _ask(self, prompt: str, history: list[Json]) -> tuple[ModelReply, Usage] | ApiFailure:
        opening = [{"role": "system", "content": self._system}] if self._system else []
        messages = [*opening, {"role": "user", "content": prompt}, *history]
        request = self._api.request(messages, self._functions, self._task.effort, self._parameters)
        try:
            return self._connection.ask(self._api, request)
        except ApiFailure as refusal:
            return refusal

    def _keep(self, reply: ModelReply, usage: Usage) -> None:
        log = self._log
        log.resolved_model = reply.model or log.resolved_model
        log.effort = reply.effort or log.effort
        log.final_message = reply.text
        log.add_turn(reply.text, reasoning=reply.thinking, **usage.tokens)
        if usage.input_tokens:
            self._gauge.counted(usage.input_tokens)
        if self._gauge.is_cut:  # the model has not seen what it is graded on
            raise endings.error(symptoms.PROMPT_CUT.format(self._agent.model))
        if self._gauge.seems_cut:
            self._warn(symptoms.PROMPT_CUT)

    def _budget_left(self, usage: Usage) -> str:
        """Return a note to the model of its dollars left.

        Raises ``OverBudget`` if there are none.
        """
        budget, spent = self._task.budget_usd, self._log.cost_usd
        if budget is None:
            return ""
        if spent is None or self._agent.pricing.bill(usage).usd is None:
            lack = "no usage. Leave out that option"
            if usage.input_tokens:
                lack = "no cost. Give the model a `price` in the profile"
            raise StopRun(f"--okn-budget-usd cannot be kept: {self._agent.model} reports {lack}.")
        if spent >= budget:
            raise OverBudget(endings.BUDGET_SPENT)
        return f"\n\nBudget left: ${budget - spent:.4f} of ${budget:g}."

    def _call(self, gateway: Gateway, call: RequestedCall) -> str:
        if call.problem:
            text = f"Not called: the arguments must be a JSON object ({call.problem})."
            self._log.add_malformed_call(call.name, call.written, text)
            return text
        tool = self._tools[call.name].name if call.name in self._tools else call.name
        result = gateway.call(tool, call.arguments)
        return (
            f"Error: {result.text}" if result.is_error else result.text
        )  # these APIs have no flag

    def _warn(self, symptom: str) -> None:
        warnings = [*(self._log.warning or "").splitlines(), symptom.format(self._agent.model)]
        self._log.warning = "\n".join(dict.fromkeys(warnings))
