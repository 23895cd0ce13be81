"""Saved tool calls, in the shapes that real servers give."""

import json
from pathlib import Path

import pytest

from pytest_okn.core.tools import ToolCall
from pytest_okn.core.tools import ToolResult

_CAPTURES = Path(__file__).parents[3] / "shared" / "captures" / "okn-payloads.json"


def call(payload, tool="query", *, is_error=False, pinned=None, duration_s=0.1, **arguments):
    result = ToolResult(content=ToolResult.of(payload).content, is_error=is_error)
    return ToolCall(
        tool=tool, arguments=arguments, pinned=pinned or {}, result=result, duration_s=duration_s
    )


def captured_calls():
    """Calls captured from the unified mcp-proto-okn, which only some checkouts have beside them."""
    if not _CAPTURES.is_file():
        pytest.skip("the captured payloads are not beside this checkout")
    calls = {}
    for name, case in json.loads(_CAPTURES.read_text(encoding="utf-8")).items():
        request, reply = case["request"], case["response"]["result"]
        result = ToolResult(
            content=reply["content"],
            structured=reply.get("structuredContent"),
            is_error=reply["isError"],
        )
        calls[name] = ToolCall(tool=request["name"], arguments=request["arguments"], result=result)
    return calls
