"""An offer: the tools and instructions that an agent was given, and whose they were."""

import difflib
import functools
import json
from collections.abc import Iterator
from typing import Any

from pytest_okn.core.stored import Frozen
from pytest_okn.core.stored import Stored
from pytest_okn.core.tools import Tool
from pytest_okn.util.secrets import redact_json
from pytest_okn.util.text import digest
from pytest_okn.util.text import one_line

_LONGEST_LINE = 600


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
        """A digest of the server's details, its instructions and its tools, in any order."""
        tools = {tool.name: tool.model_dump() for tool in self.tools}
        return digest(self.server and self.server.model_dump(), self.instructions or "", tools)

    def changes(self, now: "Offer") -> Iterator[str]:
        """Yield a line for each change in ``now`` to the server, its instructions or its tools."""
        was, is_now = (each.server or ServerInfo(name="built in") for each in (self, now))
        for (field, old), (_, new) in zip(was, is_now, strict=True):
            if old != new:
                yield one_line(
                    f"server {field}: was {old or 'not given'}; is now {new or 'not given'}"
                )
        for change in _differences("instructions", self.instructions or "", now.instructions or ""):
            yield one_line(change, _LONGEST_LINE)
        before, after = ({tool.name: tool for tool in each.tools} for each in (self, now))
        for name in before | after:
            for change in _tool_changes(before.get(name), after.get(name)):
                yield one_line(f"tool `{name}`: {change}", _LONGEST_LINE)


@functools.lru_cache(maxsize=8)  # episode after episode has the same offer, and needs its hash
def _read(text: str) -> Offer:
    return Offer.model_validate_json(text)


def _tool_changes(before: Tool | None, now: Tool | None) -> Iterator[str]:
    if before is None or now is None:
        yield "added" if now else "removed"
        return
    yield from _differences("description", before.description or "", now.description or "")
    yield from _schema_changes(before.input_schema, now.input_schema)
    for name in before.other | now.other:
        yield from _differences(name, before.other.get(name), now.other.get(name))


def _schema_changes(before: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    """Yield the changes to each argument by its name, and then those to the rest of the schema."""
    old, new = _arguments(before), _arguments(now)
    for name in old | new:
        if name not in new:
            yield f"`{name}`: removed"
        elif name not in old:
            yield f"`{name}`: added, {'required' if new[name]['required'] else 'optional'}"
        else:
            yield from (f"`{name}`: {each}" for each in _differences("", old[name], new[name]))
    for name in sorted((before | now).keys() - {"properties", "required"}):
        yield from _differences(f"input schema {name}", before.get(name), now.get(name))


def _arguments(schema: dict[str, Any]) -> dict[str, dict[str, Any]]:
    properties, required = schema.get("properties"), schema.get("required")
    required = required if isinstance(required, list) else []
    described = properties if isinstance(properties, dict) else {}
    schemas = {str(name): described.get(str(name), {}) for name in (*described, *required)}
    return {
        name: (each if isinstance(each, dict) else {"schema": each})
        | {"required": name in required}
        for name, each in schemas.items()
    }


def _differences(name: str, before: Any, now: Any) -> Iterator[str]:
    """Yield each value that differs, at any depth, as in "default 5, now 1"."""
    if before == now:
        return
    if isinstance(before, dict) and isinstance(now, dict):
        for part in before | now:
            yield from _differences(f"{name} {part}".strip(), before.get(part), now.get(part))
    elif name == "required":
        yield "optional, now required" if now else "required, now optional"
    elif name.endswith(("description", "instructions")):
        yield f"{name} changed: {_rewording(str(before or ''), str(now or ''))}"
    else:
        old, new = (
            "not set" if v is None else json.dumps(v, ensure_ascii=False) for v in (before, now)
        )
        yield f"{name} {old}, now {new}"


def _rewording(before: str, now: str) -> str:
    """Return the passages of a text that were edited, each with the words around it."""
    old, new = before.split(), now.split()
    edits = []
    for edit in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(2):
        was, is_now = old[edit[0][1] : edit[-1][2]], new[edit[0][3] : edit[-1][4]]
        edits.append(", now ".join(f'"{one_line(" ".join(each), 130)}"' for each in (was, is_now)))
    return "; ".join(edits) or "only its spacing"
