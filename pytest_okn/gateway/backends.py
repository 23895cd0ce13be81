"""Which tools an episode gets."""

import contextlib
import fnmatch
import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING
from typing import Any

from pytest_okn.gateway.builtin import BuiltinTools
from pytest_okn.gateway.client import launch
from pytest_okn.gateway.gateway import Backend
from pytest_okn.graph.prefixes import data_prefixes
from pytest_okn.graph.source import Source
from pytest_okn.graph.store import LocalStore
from pytest_okn.records.graph_specs import ServerSpec
from pytest_okn.records.graph_specs import Toolset
from pytest_okn.records.profile import Profile
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import suggest

if TYPE_CHECKING:
    from pytest_okn.gateway.client.backend import ServerUnderTest

_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "array": (list,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "object": (dict,),
    "string": (str,),
}


class Backends:
    """Provides each episode's tools: the built-in ones, or those of the profile's MCP server."""

    def __init__(self, profile: Profile, source: Source) -> None:
        self._profile = profile
        self._source = source
        self._builtin = BuiltinTools(
            source, profile.sparql.allow_service, functools.partial(data_prefixes, profile.sparql)
        )
        self._server: ServerUnderTest | None = None
        self.server_name = launch.public_name(profile.server) if profile.server else None

    def check(self) -> None:
        """Raise ``InputError`` if the server's command or a variable it needs is missing."""
        if spec := self._profile.server:
            launch.headers_for(spec)
            launch.environment_for(spec)
            if spec.command:
                launch.command_for(spec)

    def require_same_data(self) -> None:
        """Raise ``StopRun`` if a data file has changed since the run began."""
        if isinstance(self._source, LocalStore):
            self._source.require_same_data()

    @contextlib.contextmanager
    def builtin(self) -> Iterator[Backend]:
        """Open the graphs, and yield the built-in tools."""
        self._source.open()
        yield self._builtin

    @contextlib.contextmanager
    def under_test(self, toolset: str, *, another_follows: bool = False) -> Iterator[Backend]:
        """Yield the server or the built-in tools for one episode, checked against the toolset.

        With ``another_follows``, a server may be started early for the next episode.
        """
        if self._profile.server and not self._server:
            from pytest_okn.gateway.client.backend import ServerUnderTest  # mcp is slow to import

            self._server = ServerUnderTest(self._profile.server)
        visit = self._server and self._server.visit(another_follows=another_follows)
        with visit or self.builtin() as backend:
            _require_expected(self._profile.server, backend)
            _check(toolset, self._profile.toolset(toolset), backend)
            yield backend

    def close(self) -> None:
        if self._server:
            self._server.close()
        self._source.close()


def _require_expected(spec: ServerSpec | None, backend: Backend) -> None:
    """Raise ``InputError`` if the server lacks a tool that ``[server] expect`` lists.

    A hosted build can lag behind its source, and its handshake need not say so.
    """
    listed = {tool.name for tool in backend.tools}
    if missing := [name for name in (spec.expect if spec else []) if name not in listed]:
        raise InputError(
            f"the server lacks {', '.join(missing)}, which [server] expect lists. Update the "
            "server, or take those out of the profile to measure it as it is."
        )


def _check(name: str, toolset: Toolset, backend: Backend) -> None:
    """Raise ``InputError`` if the toolset's tools or pinned arguments do not fit the backend.

    An ablation that silently does nothing would publish a wrong number.
    """
    tools = {tool.name: tool for tool in backend.tools}
    absent = [each for each in toolset.withhold + toolset.only if not fnmatch.filter(tools, each)]
    absent += [tool for tool in (*toolset.pin, *toolset.describe) if tool not in tools]
    if absent:
        raise InputError(
            f"toolset {name} names the tool {absent[0]!r}, which the server lacks. "
            + suggest(absent[0], tools)
        )
    if withheld := [tool for tool in toolset.describe if not toolset.offers(tool)]:
        raise InputError(
            f"toolset {name} describes {withheld[0]}, which it also withholds. Remove one."
        )
    for tool, pinned in toolset.pin.items():
        known = tools[tool].arguments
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
