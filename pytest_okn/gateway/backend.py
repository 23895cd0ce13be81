"""What stands behind the gateway: the built-in tools, or an MCP server."""

from collections.abc import Sequence
from typing import Any
from typing import Protocol

from pytest_okn.core.deadline import Deadline
from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolResult


class Backend(Protocol):
    @property
    def instructions(self) -> str | None: ...

    @property
    def tools(self) -> Sequence[Tool]: ...

    def call(self, tool: str, arguments: dict[str, Any], deadline: Deadline) -> ToolResult:
        """Call a listed tool, from any thread. A failure is a result with a fault.

        ``deadline`` is the episode's or its budget's, so running into it is no upstream fault.
        """
