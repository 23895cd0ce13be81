import asyncio
import json
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolResult
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.gateway.serving import serve
from pytest_okn.records.graph_specs import Toolset
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.secrets import REDACTED
from pytest_okn.util.secrets import redact

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
OTHER = {
    "title": "Count",
    "annotations": {"readOnlyHint": True},
    "outputSchema": {"type": "object", "properties": {"n": {}}, "additionalProperties": False},
    "_meta": {"vendor/flag": 1},
}
CONTENT = [
    {"type": "text", "text": "Größe"},
    {"type": "image", "data": "AAAA", "mimeType": "image/png"},
]


class Counter:
    instructions = "Count with care."
    tools = (Tool(name="count", description="Counts.", input_schema=SCHEMA, other=OTHER),)

    def call(self, tool, arguments, deadline):
        return ToolResult(content=CONTENT, structured={"n": arguments.get("n")})


def make_gateway(backend=None, **more):
    return Gateway(backend or Counter(), Deadline.after(60), **more)


def rpc(url, token, method, **params):
    """One request in the older protocol, with no client between the test and the wire."""
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    if token is not None:
        headers["Authorization"] = f"Bearer {token}"
    with urllib.request.urlopen(urllib.request.Request(url, body, headers), timeout=30) as reply:
        [data] = [line for line in reply if line.startswith(b"data:")]
    return json.loads(data.removeprefix(b"data:"))["result"]


def test_definitions_and_results_pass_unchanged():
    client = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    with serve(make_gateway()) as address:
        greeting = rpc(*address, "initialize", protocolVersion="2025-11-25", **client)
        count, submit = rpc(*address, "tools/list")["tools"]
        result = rpc(*address, "tools/call", name="count", arguments={"n": 1})
    assert greeting["instructions"] == Counter.instructions
    meta = {"vendor/flag": 1, "anthropic/maxResultSizeChars": 500_000}
    own = {"name": "count", "description": "Counts.", "inputSchema": SCHEMA, "_meta": meta}
    assert count == OTHER | own
    assert submit["name"] == "submit_answer"
    assert result == {"content": CONTENT, "structuredContent": {"n": 1}, "isError": False}


@pytest.mark.parametrize("budget", [None, 5])
def test_the_sdks_client_accepts_results_with_or_without_a_budget(budget):
    async def call(url, token):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            return client.instructions, await client.call_tool("count", {"n": 1})

    with serve(make_gateway(budget_server_s=budget)) as address, ThreadPoolExecutor() as pool:
        instructions, result = pool.submit(asyncio.run, call(*address)).result()
    assert instructions == Counter.instructions
    assert result.structured_content["n"] == 1
    assert ("okn_budget" in result.structured_content) == bool(budget)


def test_every_call_reaches_the_gateway():
    gateway = make_gateway()
    with serve(gateway) as address:
        rpc(*address, "tools/call", name="count", arguments={"n": "not a number"})
        rpc(*address, "tools/call", name="count")
        assert rpc(*address, "tools/call", name="nope")["isError"]
    calls = [(call.tool, call.arguments) for call in gateway.calls]
    assert calls == [("count", {"n": "not a number"}), ("count", {}), ("nope", {})]


def test_a_withheld_tool_is_neither_listed_nor_callable():
    with serve(make_gateway(toolset=Toolset(withhold=["count"]))) as address:
        assert [tool["name"] for tool in rpc(*address, "tools/list")["tools"]] == ["submit_answer"]
        assert rpc(*address, "tools/call", name="count", arguments={"n": 1})["isError"]


def test_an_answer_larger_than_the_sdks_default_limit():
    gateway, answer = make_gateway(), {"columns": ["a"], "rows": [["x" * 5_000_000]]}
    with serve(gateway) as address:
        rpc(*address, "tools/call", name="submit_answer", arguments=answer)
    assert gateway.submission.rows == answer["rows"]


def test_a_token_opens_one_gateway_for_one_block():
    first, second = make_gateway(), make_gateway()
    with serve(first) as (url, token):
        with serve(second) as (same_url, expired):
            rpc(url, expired, "tools/call", name="count")
        for wrong in (expired, token[:-1], "", None):
            with pytest.raises(urllib.error.HTTPError, match="403") as caught:
                rpc(url, wrong, "tools/call", name="count")
            caught.value.close()
    assert url == same_url
    assert url.startswith("http://127.0.0.1:")
    assert (len(first.calls), len(second.calls)) == (0, 1)
    assert redact(token) == REDACTED


def test_a_slow_call_does_not_hold_up_another_episode():
    meeting = threading.Barrier(2, timeout=20)

    class Waiting(Counter):
        def call(self, tool, arguments, deadline):
            return ToolResult.of(str(meeting.wait()))

    def episode(_):
        with serve(make_gateway(Waiting())) as address:
            return rpc(*address, "tools/call", name="count")["content"][0]["text"]

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(episode, range(2))) == ["0", "1"]
