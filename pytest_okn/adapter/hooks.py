"""The hooks that a ``conftest.py`` or a plugin can implement."""

from __future__ import annotations

from typing import TYPE_CHECKING
from typing import Literal

import pytest

if TYPE_CHECKING:
    from pytest_okn.agents.protocol import Agent
    from pytest_okn.core.tools import Fault
    from pytest_okn.core.tools import ToolCall


@pytest.hookspec(firstresult=True)
def pytest_okn_agent(model: str, config: pytest.Config) -> Agent | None:
    """Return the agent for the name ``model``, or None to leave it to the built-in ones.

    It is called once for each name in each process, and the agent serves all its episodes.
    To wrap a built-in agent, call ``pytest_okn.api.builtin_agent`` here.
    """


@pytest.hookspec(firstresult=True)
def pytest_okn_classify_call(
    call: ToolCall, config: pytest.Config
) -> Fault | Literal["fine"] | None:
    """Say whose fault a tool call was, or return None to leave it to the built-in rules.

    It is called when the saved episode is graded, so also by ``--okn-rescore``.
    """
