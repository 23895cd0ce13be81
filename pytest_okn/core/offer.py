"""An offer: the tools and instructions that an agent was given, and whose they were."""

import functools
from collections.abc import Iterator

from pytest_okn.core.stored import Frozen
from pytest_okn.core.stored import Stored
from pytest_okn.core.tools import Tool
from pytest_okn.util.secrets import redact_json
from pytest_okn.util.text import digest
from pytest_okn.util.text import one_line

_TOOL_FIELDS = {"description": "description", "input_schema": "input schema"}


class ServerInfo(Frozen):
    """What an MCP server says of itself."""

    name: str | None = None
    version: str | None = None


class Offer(Stored):
    """The tools and instructions that an agent was given, and the server that gave them."""

    server: ServerInfo | None = None  # None for the built-in tools
    instructions: str | None = None
    tools: list[Tool]  # without submit_answer, which is the gateway's own

    def tool(self, name: str) -> Tool | None:
        return next((tool for tool in self.tools if tool.name == name), None)

    def redacted(self) -> "Offer":
        return _read(redact_json(self.model_dump_json()))

    @functools.cached_property
    def hash(self) -> str:
        """A digest that is equal for two offers with no ``changes`` between them."""
        tools = {tool.name: tool.model_dump() for tool in self.tools}
        return digest(self.server and self.server.model_dump(), self.instructions or "", tools)

    def changes(self, now: "Offer") -> Iterator[str]:
        """Yield a line for each way in which ``now`` differs from this offer."""
        was, is_now = (each.server or ServerInfo(name="built in") for each in (self, now))
        for (field, old), (_, new) in zip(was, is_now, strict=True):
            if old != new:
                yield one_line(
                    f"server {field}: was {old or 'not given'}; is now {new or 'not given'}"
                )
        if (self.instructions or "") != (now.instructions or ""):
            yield "instructions changed"
        before, after = ({tool.name: tool for tool in each.tools} for each in (self, now))
        for name in before | after:
            for change in _tool_changes(before.get(name), after.get(name)):
                yield one_line(f"tool `{name}`: {change}")


@functools.lru_cache(maxsize=8)  # episode after episode has the same offer, and needs its hash
def _read(text: str) -> Offer:
    return Offer.model_validate_json(text)


def _tool_changes(before: Tool | None, now: Tool | None) -> Iterator[str]:
    if before is None or now is None:
        yield "added" if now else "removed"
        return
    for field, name in _TOOL_FIELDS.items():
        if getattr(before, field) != getattr(now, field):
            yield f"{name} changed"
    for name in before.other | now.other:
        if before.other.get(name) != now.other.get(name):
            yield f"{name} changed"
