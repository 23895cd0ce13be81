"""Whose fault a tool call's failure was."""

from pytest_okn.core.tools import Fault
from pytest_okn.core.tools import ToolCall


def classify(call: ToolCall) -> Fault | None:
    """The call's fault, or None if it was fine."""
    return call.result.fault
