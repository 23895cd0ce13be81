"""Tools, and what passes between them and an agent."""

import base64
import contextlib
import json
from typing import Any
from typing import Literal
from typing import Self

from pydantic import Field

from pytest_okn.core.stored import Frozen
from pytest_okn.util.text import json_or_text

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


class Evidence(Frozen):
    """What was found out about a query's failure that could have been either party's."""

    trivial_error: str | None = None  # why a trivial query failed too; None if it worked
    repeat: Literal["failed alike", "failed otherwise", "worked", "not tried"] = "not tried"
    # What has still to be sent. It stays set in the episode of a run that was stopped too soon.
    pending: Literal["trivial query", "both queries"] | None = None


class Tool(Frozen):
    """A tool's definition, as an agent is offered it."""

    name: str
    description: str | None = None
    input_schema: dict[str, Any]
    # The rest of a server's definition (outputSchema, annotations, _meta), by its MCP names.
    other: dict[str, Any] = {}

    @property
    def arguments(self) -> dict[str, Any]:
        """The schema of each argument, by its name."""
        known = self.input_schema.get("properties")
        return known if isinstance(known, dict) else {}


class ToolResult(Frozen):
    """A tool's reply, in MCP's form."""

    content: list[dict[str, Any]]  # MCP content blocks
    structured: Any = None
    is_error: bool = False
    fault: Fault | None = None  # one that the gateway saw for itself; never sent to the agent
    whole: Any = None  # the payload, when the content shows only part of it
    retried_s: float = Field(0.0, exclude=True)  # the gateway's own retries cost the agent nothing

    @classmethod
    def of(cls, payload: object) -> Self:
        """Return a successful result whose text is ``payload``: a string, or data as JSON."""
        text = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
        return cls(content=[{"type": "text", "text": text}])

    @classmethod
    def failed(cls, fault: Fault) -> Self:
        return cls(content=[{"type": "text", "text": fault.message}], is_error=True, fault=fault)

    @classmethod
    def mistake(cls, kind: str, message: str) -> Self:
        """Return an error result that blames the agent, with a ``kind`` such as "bad-argument"."""
        return cls.failed(Fault(party="agent", kind=kind, message=message))

    @property
    def text(self) -> str:
        """What a model that only reads text is shown."""
        shown = [_text_of(block) or _mention(block) for block in self.content]
        if not self.texts and self.structured is not None:
            shown.insert(0, json.dumps(self.structured, ensure_ascii=False))
        return "\n".join(shown)

    @property
    def texts(self) -> list[str]:
        """The text of each block that has any, embedded resources included."""
        return [text for block in self.content if (text := _text_of(block)) is not None]

    @property
    def payload(self) -> Any:
        """The whole result as data, or as text if it is not JSON."""
        if self.whole is not None:
            return self.whole
        if self.structured is None:
            value = "\n".join(self.texts)
        elif isinstance(self.structured, dict) and self.structured.keys() == {"result"}:
            value = self.structured["result"]  # the SDK's wrapper for a plain return value
        else:
            value = self.structured
        return json_or_text(value)


def _text_of(block: dict[str, Any]) -> str | None:
    resource = block.get("resource")
    holder = resource if isinstance(resource, dict) else block
    if isinstance(text := holder.get("text"), str):
        return text
    if any(word in str(holder.get("mimeType")) for word in ("text/", "json", "xml")):
        with contextlib.suppress(KeyError, TypeError, ValueError):
            return base64.b64decode(holder["blob"]).decode()
    return None


def _mention(block: dict[str, Any]) -> str:
    """Return a text placeholder for a block that holds a link, an image or other bytes."""
    if block.get("type") == "text":
        return ""
    resource = block.get("resource")
    holder = resource if isinstance(resource, dict) else block
    details = [holder.get(name) for name in ("name", "uri", "mimeType", "description")]
    return f"[{block.get('type')}: {', '.join(map(str, filter(None, details)))}]"


class ToolCall(Frozen):
    """One recorded call of a tool, with its result and timing."""

    tool: str
    arguments: dict[str, Any]  # as the agent gave them
    pinned: dict[str, Any] = {}  # what the toolset sent in their place
    result: ToolResult
    started_s: float = 0.0  # since the episode began
    duration_s: float = 0.0
    evidence: Evidence | None = None  # gathered after the episode, if the call left a doubt

    @property
    def sent(self) -> dict[str, Any]:
        """The arguments as the server got them."""
        return self.arguments | self.pinned
