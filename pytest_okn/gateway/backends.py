"""Which tools an episode gets."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING
from typing import Any

from pytest_okn.core.errors import InputError
from pytest_okn.core.errors import suggest
from pytest_okn.gateway import launch
from pytest_okn.gateway.backend import Backend
from pytest_okn.gateway.builtin import BuiltinTools
from pytest_okn.records.profile import Profile
from pytest_okn.records.profile import Toolset
from pytest_okn.sparql.source import Source

if TYPE_CHECKING:
    from pytest_okn.gateway.server import McpServer

_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "array": (list,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "object": (dict,),
    "string": (str,),
}


class Backends:
    def __init__(self, profile: Profile, source: Source) -> None:
        self._profile = profile
        self._source = source
        self._builtin = BuiltinTools(source)
        self._server: McpServer | None = None
        self.server_name = launch.public_name(profile.server) if profile.server else None

    def check(self) -> None:
        """Raise ``InputError`` if the server's command or a variable it needs is missing."""
        if spec := self._profile.server:
            launch.headers_for(spec)
            launch.environment_for(spec)
            if spec.command:
                launch.command_for(spec)

    @contextlib.contextmanager
    def builtin(self) -> Iterator[Backend]:
        self._source.open()
        yield self._builtin

    @contextlib.contextmanager
    def under_test(self, toolset: str) -> Iterator[Backend]:
        """One episode's connection to the tools, checked against its toolset."""
        if self._profile.server and not self._server:
            from pytest_okn.gateway.server import McpServer  # imports mcp, which is slow

            self._server = McpServer(self._profile.server)
        with self._server.visit() if self._server else self.builtin() as backend:
            _check(toolset, self._profile.toolset(toolset), backend)
            yield backend

    def close(self) -> None:
        if self._server:
            self._server.close()
        self._source.close()


def _check(name: str, toolset: Toolset, backend: Backend) -> None:
    """An ablation that silently does nothing would publish a wrong number."""
    tools = {tool.name: tool for tool in backend.tools}
    for tool in [*toolset.withhold, *toolset.pin]:
        if tool not in tools:
            raise InputError(
                f"toolset {name} names the tool {tool!r}, which the server lacks. "
                + suggest(tool, tools)
            )
    for tool, pinned in toolset.pin.items():
        known = tools[tool].input_schema.get("properties", {})
        for argument, value in pinned.items():
            if argument not in known:
                raise InputError(
                    f"toolset {name} pins {argument!r}, which {tool} does not take. "
                    + suggest(argument, known)
                )
            if not _fits(value, known[argument]):  # every call would fail, and the agent be blamed
                raise InputError(
                    f"toolset {name} pins {argument!r} to {value!r}, but {tool} takes the type "
                    f"{known[argument]['type']}. Fix the profile."
                )


def _fits(value: object, schema: Any) -> bool:
    wanted = _JSON_TYPES.get(str(schema.get("type"))) if isinstance(schema, dict) else None
    return wanted is None or type(value) in wanted
