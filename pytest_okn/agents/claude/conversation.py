"""An episode's turns, put together from the messages that ``claude`` streams."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from typing import Any

from pytest_okn.agents.fields import field_of
from pytest_okn.agents.usage import Usage
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.turns import Part
from pytest_okn.core.turns import Turn
from pytest_okn.gateway.serving import SERVER_NAME

TOOL_PREFIX = f"mcp__{SERVER_NAME}__"
_OWN_REFUSAL = re.compile(r"<tool_use_error>(.*?)(?:</tool_use_error>|$)", re.DOTALL)

Event = Mapping[str, Any]


@dataclass
class _ClaudeMessage:
    id: str
    usage: dict[str, Any]
    blocks: list[dict[str, Any]] = field(default_factory=list)
    unfinished: dict[str, Any] = field(default_factory=dict)  # the block that is still streaming

    @property
    def counted(self) -> Usage:
        return Usage.of({"usage": self.usage})


class Conversation:
    """Collects the model's messages from claude's stream, to make an episode's turns."""

    def __init__(self) -> None:
        self.messages: list[_ClaudeMessage] = []
        self._written: dict[str, str] = defaultdict(str)  # each call's arguments, by its id
        self._refusals: dict[str, str] = {}  # why claude itself did not make a call

    def begin(self, message: Event) -> None:
        self.messages.append(
            _ClaudeMessage(field_of(message, "id", str), field_of(message, "usage", dict))
        )

    def has_begun(self, message: Event) -> bool:
        return bool(self.messages) and self.messages[-1].id == field_of(message, "id", str)

    def add_blocks(self, message: Event) -> None:
        latest = self.messages[-1]
        latest.blocks += (
            each for each in field_of(message, "content", list) if isinstance(each, dict)
        )
        latest.unfinished = {}

    def add_part(self, part: Event) -> None:
        """Add a streamed fragment to the latest message, so a reply cut short keeps its words."""
        if not self.messages:
            return
        latest, delta = self.messages[-1], field_of(part, "delta", dict)
        block = latest.unfinished
        match part.get("type"):
            case "content_block_start":
                latest.unfinished = field_of(part, "content_block", dict)
            case "content_block_delta":
                self._written[field_of(block, "id", str)] += field_of(delta, "partial_json", str)
                for name in ("text", "thinking"):
                    block[name] = field_of(block, name, str) + field_of(delta, name, str)
            case "message_delta":
                latest.usage |= {name: n for name, n in field_of(part, "usage", dict).items() if n}

    def add_results(self, message: Event) -> None:
        """Note the tool calls that claude itself refused, from a message of tool results."""
        for block in field_of(message, "content", list):
            if refusal := _OWN_REFUSAL.match(field_of(block, "content", str)):
                self._refusals[field_of(block, "tool_use_id", str)] = refusal[1]

    @property
    def last_words(self) -> str:
        blocks = self.messages[-1].blocks if self.messages else []
        return "\n".join(filter(None, (field_of(block, "text", str) for block in blocks)))

    def turns(self, calls: Sequence[ToolCall]) -> list[Turn]:
        """Return the messages as turns, with each tool use linked to one of the gateway's calls.

        The stream and the gateway share no ids, so calls are matched by tool name and arguments.
        """
        unplaced = dict(enumerate(calls))
        turns = [
            Turn(
                parts=[
                    part
                    for block in (*message.blocks, message.unfinished)
                    if (part := self._part(block, unplaced))
                ],
                **message.counted.tokens,
            )
            for message in list(self.messages)
        ]
        if unplaced:
            turns.append(Turn(parts=[Part(type="call", call=number) for number in unplaced]))
        return turns

    def _part(self, block: Event, unplaced: dict[int, ToolCall]) -> Part | None:
        if thinking := field_of(block, "thinking", str):
            return Part(type="reasoning", text=thinking)
        if text := field_of(block, "text", str):
            return Part(type="text", text=text)
        if block.get("type") != "tool_use":
            return None
        id, tool = (
            field_of(block, "id", str),
            field_of(block, "name", str).removeprefix(TOOL_PREFIX),
        )
        if id in self._refusals:
            written = self._written[id] or json.dumps(block.get("input"), ensure_ascii=False)
            return Part(type="malformed_call", tool=tool, text=written, problem=self._refusals[id])
        # claude may respell a tool's name, and mend the types of its arguments.
        named = [n for n, call in unplaced.items() if re.sub(r"[^\w-]", "_", call.tool) == tool]
        same = [number for number in named if unplaced[number].arguments == block.get("input")]
        for number in same or named:
            del unplaced[number]
            return Part(type="call", call=number)
        return None
