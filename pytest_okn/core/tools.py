"""Tools, and what passes between them and an agent."""

import json
from typing import Any
from typing import Literal
from typing import Self

from pytest_okn.core.stored import Frozen

# Upstream faults which mean that nothing usable answered, as opposed to a server's wrong logic.
OUTAGE_KINDS = frozenset(
    {
        "unreachable",
        "server-error",
        "bad-reply",
        "rate-limited",
        "server-hung",
        "server-died",
        "server-flooded",
    }
)


class Fault(Frozen):
    """What went wrong in a tool call, and whose doing it was."""

    party: Literal["agent", "upstream"]
    kind: str
    message: str


class Tool(Frozen):
    name: str
    description: str | None = None
    input_schema: dict[str, Any]
    # The rest of a server's definition (outputSchema, annotations, _meta), by its MCP names.
    other: dict[str, Any] = {}


class ToolResult(Frozen):
    content: list[dict[str, Any]]  # MCP content blocks
    structured: Any = None
    is_error: bool = False
    fault: Fault | None = None  # one that the gateway saw for itself; never sent to the agent

    @classmethod
    def of(cls, payload: object) -> Self:
        text = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
        return cls(content=[{"type": "text", "text": text}])

    @classmethod
    def failed(cls, fault: Fault) -> Self:
        return cls(content=[{"type": "text", "text": fault.message}], is_error=True, fault=fault)

    @classmethod
    def mistake(cls, kind: str, message: str) -> Self:
        """The reply to a call that the agent got wrong."""
        return cls.failed(Fault(party="agent", kind=kind, message=message))

    @property
    def text(self) -> str:
        """What a model that only reads text is shown."""
        texts = [block["text"] for block in self.content if isinstance(block.get("text"), str)]
        if not texts and self.structured is not None:
            return json.dumps(self.structured, ensure_ascii=False)
        return "\n".join(texts)

    @property
    def payload(self) -> Any:
        """The result as data, or as text if it is not JSON."""
        if self.structured is None:
            value = self.text
        elif isinstance(self.structured, dict) and self.structured.keys() == {"result"}:
            value = self.structured["result"]  # the SDK's wrapper for a plain return value
        else:
            value = self.structured
        try:
            return json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            return value


class ToolCall(Frozen):
    tool: str
    arguments: dict[str, Any]  # as the agent gave them
    pinned: dict[str, Any] = {}  # what the toolset sent in their place
    result: ToolResult
    started_s: float = 0.0  # since the episode began
    duration_s: float = 0.0

    @property
    def sent(self) -> dict[str, Any]:
        """The arguments as the server got them."""
        return self.arguments | self.pinned
