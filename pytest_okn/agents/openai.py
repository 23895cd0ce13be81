"""The agent for any OpenAI-compatible endpoint: a plain tool loop."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import field
from typing import Any

from pydantic_core import from_json

from pytest_okn.agents import endings
from pytest_okn.agents.openai_chat import Chat
from pytest_okn.agents.openai_chat import ContextFull
from pytest_okn.agents.openai_replies import Message
from pytest_okn.agents.openai_replies import Meter
from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Task
from pytest_okn.core import limits
from pytest_okn.core.errors import EpisodeError
from pytest_okn.core.errors import OverBudget
from pytest_okn.core.tools import Tool
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.records.profile import Price

_STOPS = {"length": endings.CUT_OFF, "content_filter": endings.REFUSAL}


@dataclass(frozen=True)
class OpenAIAgent:
    model: str
    base_url: str = field(repr=False)
    api_key: str | None = field(default=None, repr=False)
    price: Price | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def run(self, task: Task, log: Log) -> None:
        if task.budget_usd is not None and self.price is None:
            raise EpisodeError(f"--okn-budget-usd needs a price for {self.model} in the profile.")
        meter = Meter(self.price)
        try:
            with Chat(self.base_url, self.api_key, task.deadline, meter) as chat:
                log.stopped = self._converse(chat, meter, task, log)
        except ContextFull:
            log.stopped = endings.FULL_CONTEXT
        finally:
            meter.fill(log)

    def _converse(self, chat: Chat, meter: Meter, task: Task, log: Log) -> str | None:
        """Take turns until the model is done; if it was stopped instead, say why."""
        tools = _by_function_name(task.gateway.tools if task.gateway else [])
        options = dict(self.parameters)
        if tools:
            options["tools"] = [_as_function(name, tool) for name, tool in tools.items()]
        if task.effort:
            options["reasoning_effort"] = task.effort
        instructions = task.gateway.instructions if task.gateway else None
        messages: list[dict[str, Any]] = [{"role": "user", "content": task.prompt}]
        if system := "\n\n".join(filter(None, [task.system, instructions])):
            messages.insert(0, {"role": "system", "content": system})

        for _ in range(limits.TURNS):
            reply = chat.complete(self.model, messages, options)
            choice = reply.choices[0]
            log.resolved_model = reply.model or log.resolved_model
            log.final_message = choice.message.text
            if task.budget_usd is not None and reply.usage is None:
                raise EpisodeError(
                    f"{self.model}'s endpoint reports no usage, so its cost cannot be limited. "
                    "Leave out --okn-budget-usd."
                )
            if task.budget_usd is not None and meter.usd >= task.budget_usd:
                raise OverBudget(endings.BUDGET_SPENT)
            if not choice.message.tool_calls or task.gateway is None:
                refused = choice.message.refusal
                return endings.REFUSAL if refused else _STOPS.get(choice.finish_reason or "")
            messages += _answer(choice.message, task.gateway, tools)
            if task.budget_usd is not None:
                left = task.budget_usd - meter.usd
                messages[-1]["content"] += f"\n\nBudget left: ${left:.4f} of ${task.budget_usd:g}."
        return endings.TURN_LIMIT


def _answer(message: Message, gateway: Gateway, tools: Mapping[str, Tool]) -> list[dict[str, Any]]:
    """The model's message, with its reasoning and signatures, and the result of each call."""
    said = message.model_dump(exclude_none=True)
    results = []
    for call, echo in zip(message.tool_calls or [], said["tool_calls"], strict=True):
        try:
            arguments = _parse_arguments(call.function.arguments)
        except ValueError as error:
            echo["function"]["arguments"] = "{}"  # servers refuse a history with broken JSON in it
            text = f"Not called: the arguments must be a JSON object ({error})."
        else:
            name = call.function.name
            text = _call(gateway, tools[name].name if name in tools else name, arguments)
        results.append({"role": "tool", "tool_call_id": call.id, "content": text})
    return [{"content": "", **said}, *results]


def _parse_arguments(text: str) -> dict[str, Any]:
    arguments = from_json(text, allow_inf_nan=False)
    if not isinstance(arguments, dict):
        raise ValueError(f"not a {type(arguments).__name__}")
    return arguments


def _call(gateway: Gateway, tool: str, arguments: dict[str, Any]) -> str:
    result = gateway.call(tool, arguments)
    # This API has no flag for a failed call, and takes only valid UTF-8.
    text = f"Error: {result.text}" if result.is_error else result.text
    return text.encode(errors="replace").decode()


def _by_function_name(tools: list[Tool]) -> dict[str, Tool]:
    """MCP allows names that this API does not."""
    named: dict[str, Tool] = {}
    for number, tool in enumerate(tools):
        name = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[:64]
        named[f"{name[:58]}_{number}" if name in named else name] = tool
    return named


def _as_function(name: str, tool: Tool) -> dict[str, Any]:
    parameters = {"type": "object", "properties": {}} | tool.input_schema
    function = {"name": name, "description": tool.description or "", "parameters": parameters}
    return {"type": "function", "function": function}
