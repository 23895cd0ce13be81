"""The proxy, against toy servers that misbehave and real ones on both generations of the SDK."""

import contextlib
import json
import math
import os
import signal
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from pytest_okn.gateway.backends import Backends
from pytest_okn.gateway.blame import classify
from pytest_okn.gateway.client import wire
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.graph.endpoint import Endpoint
from pytest_okn.records.profile import Profile
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.secrets import redact
from support import toy_server
from support.loopback import LoopbackServer
from support.pids import all_end
from support.processes import wait_until
from support.proto_okn import installed
from support.proto_okn import listening
from support.toy_http_server import ToyHttpServer

SDK_SERVER = str(Path(toy_server.__file__).with_name("sdk_server.py"))


@pytest.fixture
def backends_for():
    with contextlib.ExitStack() as stack:

        def backends_for(toolsets=None, **server):
            server = (
                server
                if {"url", "command"} & server.keys()
                else {"command": toy_server.COMMAND, **server}
            )
            profile = Profile(server=server, toolsets=toolsets or {})
            unused = Endpoint("http://127.0.0.1/unused")
            return stack.enter_context(contextlib.closing(Backends(profile, unused)))

        yield backends_for


@pytest.fixture
def http():
    with ToyHttpServer() as server:
        yield server


@pytest.fixture(params=["stdio", "http"])
def where(request):
    return {"url": request.getfixturevalue("http").url} if request.param == "http" else {}


@contextlib.contextmanager
def episode(backends, seconds=60, budget=None):
    with backends.under_test("all-tools") as backend:
        yield Gateway(backend, Deadline.after(seconds), budget_server_s=budget)


def act(gateway, how):
    return gateway.call("act", {"how": how})


def blame(gateway):
    fault = classify(gateway.calls[-1])
    return fault and (fault.party, fault.kind)


def test_everything_passes_through(backends_for, where):
    content = [
        {"type": "text", "text": "é\n", "annotations": {"priority": 1}},
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
    ]
    sent = {"content": content, "structuredContent": {"a": [None, 1.5, 2**70]}}
    with episode(backends_for(**where)) as gateway:
        result = gateway.call("reply", {"result": sent})
        failed = gateway.call("reply", {"result": {"content": content, "isError": True}})
    assert (result.content, result.structured) == (content, sent["structuredContent"])
    assert (result.is_error, failed.is_error, failed.content) == (False, True, content)
    assert gateway.instructions == toy_server.INSTRUCTIONS
    tool = gateway.tools[0]
    named = {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}
    assert named | tool.other == toy_server.TOOLS[0]


def test_every_page_is_listed_and_the_servers_own_submit_answer_is_renamed(backends_for):
    with episode(backends_for()) as gateway:
        names = [tool.name for tool in gateway.tools]
        assert names == ["reply", "act", "server_submit_answer", "submit_answer"]
        assert gateway.call("server_submit_answer", {}).payload == "the toy's own"
        assert gateway.submission is None


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("generation", [1, 2])
def test_both_generations_of_the_sdk(backends_for, generation, transport):
    command = [installed("python") if generation == 1 else sys.executable, "-I", SDK_SERVER]
    with contextlib.ExitStack() as stack:
        where = {"command": command}
        if transport == "http":
            address = stack.enter_context(listening(lambda port: [*command, str(port)]))
            where = {"url": f"{address}/mcp"}
        gateway = stack.enter_context(episode(backends_for(**where)))
        word = "x" * 2_000_000  # over a pipe's buffer, and over the SDK's limit for one event
        result = gateway.call("count", {"word": word})
        assert result.structured == json.loads(result.text) == {"words": [word]}
        gateway.call("count", {})
    assert blame(gateway) == ("agent", "bad-argument")
    assert gateway.instructions == "Count with me."
    assert gateway.tools[0].description == "Remember a word."


def test_a_server_without_the_handshake(backends_for):
    refusing = f"""
import json, sys
for request in map(json.loads, sys.stdin):
    common = {{"resultType": "complete", "ttlMs": 0, "cacheScope": "public"}}
    result = {{
        "server/discover": {{"supportedVersions": ["2026-07-28"], "capabilities": {{}}}},
        "tools/list": {{"tools": [{toy_server.TOOLS[1]}]}},
    }}.get(request["method"])
    refusal = {{"error": {{"code": -32601, "message": "No such method"}}}}
    reply = {{"result": result | common}} if result else refusal
    print(json.dumps({{"jsonrpc": "2.0", "id": request["id"]}} | reply), flush=True)
"""
    with episode(backends_for(command=[sys.executable, "-c", refusing])) as gateway:
        assert gateway.tools[0].name == "act"


def test_pings_are_answered_and_chatter_is_ignored(backends_for):
    with episode(backends_for()) as gateway:
        assert act(gateway, "chatter").payload == {"jsonrpc": "2.0", "id": "toy-1", "result": {}}


def test_each_episode_has_its_own_process_and_leaves_none(backends_for):
    backends, seen = backends_for(), []
    for _ in range(2):
        with episode(backends) as gateway:
            seen.append(act(gateway, "whoami").payload)
        assert all_end(seen[-1]["pid"], seen[-1]["child"])
    assert seen[0]["pid"] != seen[1]["pid"]


def test_the_next_server_starts_once_the_last_is_gone_and_is_not_left_behind(
    backends_for, tmp_path
):
    pids = tmp_path / "pids"
    note = 'for old in $(cat "$0"); do kill -0 $old && exit; done; echo $$ >> "$0"; exec "$@"'
    backends = backends_for(command=["sh", "-c", note, str(pids), *toy_server.COMMAND])
    for visits in (1, 2):
        with backends.under_test("all-tools", another_follows=True) as backend:
            pid = act(Gateway(backend, Deadline.after(60)), "whoami").payload["pid"]
        patience = Deadline.after(30)
        while len(started := pids.read_text().split()) == visits and not patience.passed:
            time.sleep(0.01)
        assert started[visits - 1 :] == [str(pid), started[visits]]
    backends.close()
    assert all_end(*map(int, started))


def test_prestarted_servers_wait_during_an_episode_and_each_serves_one(backends_for, tmp_path):
    pids = tmp_path / "pids"
    command = ["sh", "-c", 'echo $$ >> "$0"; exec "$@"', str(pids), *toy_server.COMMAND]
    backends, served = backends_for(command=command, prestart=2), []
    for expected in (3, 4):
        with backends.under_test("all-tools", another_follows=True) as backend:
            served.append(act(Gateway(backend, Deadline.after(60)), "whoami").payload["pid"])
            assert wait_until(lambda: len(pids.read_text().split()) == expected)  # noqa: B023
    backends.close()
    started = list(map(int, pids.read_text().split()))
    assert len(started) == 4
    assert served[0] == started[0] != served[1] in started[1:3]
    assert all_end(*started)


@pytest.mark.parametrize("server", [{"reuse": True}, {"url": "http://127.0.0.1/unused"}])
def test_prestart_needs_a_process_for_each_episode(backends_for, server):
    with pytest.raises(ValueError, match="prestart goes with command"):
        backends_for(prestart=1, **server)


def test_a_reused_process_is_replaced_when_it_dies(backends_for):
    backends = backends_for(reuse=True)

    def whoami():
        with episode(backends) as gateway:
            return act(gateway, "whoami").payload["pid"]

    first = whoami()
    assert whoami() == first
    os.kill(first, signal.SIGKILL)
    second = whoami()
    assert second != first
    backends.close()
    assert all_end(second)


@pytest.mark.parametrize(("reuse", "sessions"), [(False, 3), (True, 2)])
def test_http_sessions_are_ended_and_a_lost_one_is_replaced(backends_for, http, reuse, sessions):
    backends = backends_for(url=http.url, reuse=reuse)
    for number in range(3):
        with episode(backends) as gateway:
            assert act(gateway, "hello").payload == "hello"
        if number == 1:
            http.ended.append("0")
    backends.close()
    assert len(http.sessions) == sessions
    assert set(http.ended) == set(http.sessions)


@pytest.mark.parametrize(
    ("how", "party", "kind"),
    [
        ("hang", "upstream", "server-hung"),
        ("die", "upstream", "server-died"),
        ("babble", "upstream", "server-flooded"),
        ("notify", "upstream", "server-flooded"),
        ("endless-line", "upstream", "server-flooded"),
        ("huge", "agent", "too-large"),
    ],
)
def test_a_broken_call_ends_and_the_next_works(backends_for, monkeypatch, how, party, kind):
    monkeypatch.setattr(wire, "OUTPUT_BYTES", 150_000)
    with episode(backends_for(call_timeout=1.5 if how == "hang" else 60)) as gateway:
        before = act(gateway, "whoami").payload
        result = act(gateway, how)
        assert (result.is_error, blame(gateway)) == (True, (party, kind))
        assert all_end(before["pid"], before["child"])
        assert act(gateway, "hello").payload == "hello"
    if how == "die":
        assert result.text == "The server exited with status 1. Its stderr ends: the toy broke"


@pytest.mark.parametrize(
    ("how", "party", "kind"),
    [
        ("hang", "upstream", "server-hung"),
        ("drop", "upstream", "unreachable"),
        ("babble", "upstream", "server-flooded"),
        ("html", "upstream", "bad-reply"),
        ("cut-off", "upstream", "bad-reply"),
        ("429", "upstream", "rate-limited"),
        ("502", "upstream", "server-error"),
        ("413", "agent", "too-large"),
        ("huge", "agent", "too-large"),
    ],
)
def test_a_broken_call_over_http(backends_for, http, monkeypatch, how, party, kind):
    monkeypatch.setattr(wire, "OUTPUT_BYTES", 150_000)
    with episode(backends_for(url=http.url, call_timeout=1.5 if how == "hang" else 60)) as gateway:
        act(gateway, how)
        assert blame(gateway) == (party, kind)
        assert act(gateway, "hello").payload == "hello"


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"content": "no list"}, ("upstream", "bad-reply")),
        ({"code": "no number"}, ("upstream", "bad-reply")),
        ({"code": -32603, "message": "Internal error"}, ("upstream", "server-error")),
        ({"code": -32603, "message": "Syntax error at 1:7"}, ("agent", "bad-query")),
        ({"code": -32602, "message": "No."}, ("agent", "bad-argument")),
        ({"content": [], "unsendable": math.nan}, ("agent", "bad-argument")),
    ],
)
def test_protocol_errors(backends_for, where, result, expected):
    with episode(backends_for(**where)) as gateway:
        assert gateway.call("reply", {"result": result}).is_error
    assert blame(gateway) == expected


@pytest.mark.parametrize("limit", [{"seconds": 0.3}, {"budget": 0.3}])
def test_our_own_deadline_is_no_upstream_fault(backends_for, where, limit):
    backends = backends_for(reuse=True, **where)
    with episode(backends, **limit) as gateway:
        act(gateway, "hang")
    assert blame(gateway) == ("agent", "timeout")
    with episode(backends) as gateway:  # and the busy server is not handed on
        assert act(gateway, "hello").payload == "hello"


def test_a_call_left_behind_by_its_episode(backends_for):
    with episode(backends_for(reuse=True)) as gateway:
        pid = act(gateway, "whoami").payload["pid"]
        caller = threading.Thread(target=act, args=(gateway, "hang"))
        caller.start()
        caller.join(0.3)
    caller.join()
    assert blame(gateway) == ("agent", "timeout")
    assert all_end(pid)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo no module mcp >&2; exit 3", "status 3. Its stderr ends:\nno module mcp$"),
        ("echo loading >&2; sleep 600", "start_timeout of 1 s. Its stderr ends:\nloading$"),
        ("echo $TOY_TOKEN >&2", r"status 0. Its stderr ends:\n\[redacted\]$"),
    ],
)
def test_a_server_that_will_not_start(backends_for, monkeypatch, script, message):
    monkeypatch.setenv("TOY_TOKEN", "made-up-toy-token")
    backends = backends_for(command=["sh", "-c", script], start_timeout=1, env=["TOY_TOKEN"])
    with pytest.raises(EpisodeError, match=message), episode(backends):
        pass


def test_headers_come_from_the_environment(backends_for, monkeypatch):
    with ToyHttpServer(authorization="Bearer made-up-header") as server:
        backends = backends_for(url=server.url, headers={"Authorization": "TOY_AUTH"})
        with pytest.raises(InputError, match="needs the environment variable TOY_AUTH"):
            backends.check()
        monkeypatch.setenv("TOY_AUTH", "Bearer made-up-wrong")
        with pytest.raises(EpisodeError, match="HTTP 401"), episode(backends):
            pass
        monkeypatch.setenv("TOY_AUTH", "Bearer made-up-header")
        with episode(backends) as gateway:
            assert act(gateway, "hello").payload == "hello"
    assert redact("made-up-header") == "[redacted]"
    with pytest.raises(EpisodeError, match="The connection failed"), episode(backends):
        pass


def test_a_stdio_server_inherits_only_what_is_named(backends_for, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-model-key")
    monkeypatch.setenv("UNRELATED", "1")
    monkeypatch.setenv("TOY_KEYSPACE", "http://example.org/zoo")
    with episode(backends_for(env=["TOY_KEYSPACE"])) as gateway:
        env = act(gateway, "whoami").payload["env"]
    assert not {"ANTHROPIC_API_KEY", "UNRELATED"} & env.keys()
    assert (redact(env["TOY_KEYSPACE"]), env["PATH"]) == (
        "http://example.org/zoo",
        os.environ["PATH"],
    )


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ({"command": ["no-such-server"]}, "'no-such-server' is not on PATH"),
        ({"command": ["./no-such-server"]}, "not an executable file"),
        ({"env": ["NO_SUCH_VARIABLE"]}, "NO_SUCH_VARIABLE. Set it"),
        ({"url": "http://127.0.0.1/", "headers": {"A": "Bearer x"}}, "name of an environment"),
        ({"url": "http://127.0.0.1/", "headers": {"A:": "PATH"}}, "not a header's name"),
    ],
)
def test_bad_input_is_found_without_starting(backends_for, server, message):
    with pytest.raises(InputError, match=message):
        backends_for(**server).check()


@pytest.mark.parametrize(
    ("toolset", "message"),
    [
        ({"withhold": ["replay"]}, "lacks. Did you mean 'reply'"),
        ({"only": ["act", "get_*"]}, "'get_.', which the server lacks"),
        ({"pin": {"acts": {"how": "x"}}}, "lacks. Did you mean 'act'"),
        ({"pin": {"act": {"who": "x"}}}, "does not take"),
        ({"pin": {"act": {"how": False}}}, "takes the type string"),
    ],
)
def test_a_toolset_must_fit_the_server(backends_for, toolset, message):
    with pytest.raises(InputError, match=message), backends_for({"x": toolset}).under_test("x"):
        pass


def test_a_build_that_lacks_an_expected_tool_is_refused(backends_for):
    with (
        pytest.raises(InputError, match="the server lacks query, which"),
        episode(backends_for(expect=["act", "query"])),
    ):
        pass


@pytest.mark.parametrize(
    ("server", "name"),
    [
        ({"url": "https://me:pw@example.org/mcp?token=x"}, "https://example.org/mcp"),
        ({"command": ["/home/me/bin/python", "-m", "srv"]}, "python -m srv"),
        ({"command": ["srv", "--kg=/home/me/kg.ttl", "a/b"]}, "srv --kg=kg.ttl a/b"),
        (
            {"command": ["srv", "--api-key", "x", "--token=y", "z"]},
            "srv --api-key '[redacted]' '--token=[redacted]' z",
        ),
        ({"command": ["srv", "https://me:pw@example.org/q"]}, "srv https://example.org/q"),
    ],
)
def test_the_servers_name_has_no_secret_and_no_path(backends_for, server, name):
    assert backends_for(**server).server_name == name


class OldTransport(BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_error(405)

    def do_GET(self):
        if self.path != "/sse":
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(b"event: endpoint\r\ndata: /messages/?session_id=1\r\n\r\n")
        return self.server.owner.closing.wait()


@pytest.mark.parametrize(
    ("path", "message"),
    [("/sse", "only MCP's old SSE transport.*streamable HTTP"), ("/other", "Not Allowed.$")],
)
def test_the_old_sse_transport_is_named_only_where_it_is_seen(backends_for, path, message):
    with (
        LoopbackServer(OldTransport, path) as server,
        pytest.raises(EpisodeError, match=message),
        episode(backends_for(url=server.url)),
    ):
        pass
