"""Which tools an episode gets."""

import contextlib
from collections.abc import Iterator

from pytest_okn.core.errors import InputError
from pytest_okn.core.errors import suggest
from pytest_okn.gateway.backend import Backend
from pytest_okn.gateway.builtin import BuiltinTools
from pytest_okn.records.profile import Profile
from pytest_okn.records.profile import Toolset
from pytest_okn.sparql.source import Source


class Backends:
    def __init__(self, profile: Profile, source: Source) -> None:
        self._profile = profile
        self._source = source
        self._builtin = BuiltinTools(source)
        self.server_name: str | None = None

    @contextlib.contextmanager
    def builtin(self) -> Iterator[Backend]:
        self._source.open()
        yield self._builtin

    @contextlib.contextmanager
    def under_test(self, toolset: str) -> Iterator[Backend]:
        """One episode's connection to the tools, checked against its toolset."""
        with self.builtin() as backend:
            _check(toolset, self._profile.toolset(toolset), backend)
            yield backend

    def close(self) -> None:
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
        for argument in pinned.keys() - known.keys():
            raise InputError(
                f"toolset {name} pins {argument!r}, which {tool} does not take. "
                + suggest(argument, known)
            )
