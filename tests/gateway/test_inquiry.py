"""Blame by evidence, through the built-in tools and through a server's."""

import json
import time

import pytest

from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.tools import ToolResult
from pytest_okn.gateway.blame import classify
from pytest_okn.gateway.builtin import BuiltinTools
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.graph import endpoint
from pytest_okn.graph import evidence
from pytest_okn.graph.endpoint import Endpoint
from pytest_okn.util.deadline import Deadline
from support.project import EXACT
from support.sparql_server import Reply
from support.sparql_server import SparqlServer

ROWS = {"columns": ["n"], "rows": [["Ada"]]}
NEW_WORDS = "Error: the flux capacitor said no"


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(endpoint, "BACKOFF_S", (0, 0))


class Server:
    """``reply`` maps a call's arguments to its payload."""

    server = instructions = None
    tools = (Tool(name="run", input_schema={}),)

    def __init__(self, reply):
        self.reply, self.received = reply, []

    def call(self, tool, arguments, deadline):
        self.received.append(arguments)
        return ToolResult.of(self.reply(arguments))


def blame(gateway):
    """As a rescoring would have it, from the stored calls alone."""
    gateway.close()
    gateway.gather_evidence()
    stored = [ToolCall.model_validate_json(call.model_dump_json()) for call in gateway.calls]
    return [f"{f.party} {f.kind}" if (f := classify(call)) else "fine" for call in stored]


@pytest.mark.parametrize(
    ("afterwards", "expected"),
    [
        (lambda query: Reply(500, NEW_WORDS) if query == EXACT else None, "agent bad-query"),
        (lambda query: Reply(500, NEW_WORDS), "upstream server-error"),
        (lambda query: None, "upstream server-error"),
        (lambda query: Reply(400) if query == EXACT else None, "upstream server-error"),
        (lambda query: Reply(500 if query == EXACT else 400, NEW_WORDS), "agent bad-query"),
    ],
    ids=[
        "it repeats",
        "all fail",
        "it has passed",
        "the agent was not told of its mistake",
        "the engine has no ASK",
    ],
)
def test_the_built_in_tools(afterwards, expected):
    with SparqlServer(lambda query: Reply(500, NEW_WORDS)) as server:
        gateway = Gateway(BuiltinTools(Endpoint(server.url)), Deadline.after(60))
        gateway.call("query", {"sparql": EXACT})
        assert set(server.queries) == {EXACT}
        server.script = afterwards
        assert blame(gateway) == [expected]


def test_a_failure_that_was_never_looked_into_is_not_the_agents():
    gateway = Gateway(Server(lambda sent: NEW_WORDS), Deadline.after(60))
    gateway.call("run", {"query": EXACT})
    (call,) = gateway.calls_with_doubts()
    assert classify(ToolCall.model_validate_json(call.model_dump_json())).party == "upstream"


def test_retries_and_evidence_are_not_the_agents_time():
    with SparqlServer(lambda q: Reply(500, stall_s=0.1) if q == EXACT else None) as server:
        gateway = Gateway(BuiltinTools(Endpoint(server.url)), Deadline.after(60))
        started = time.monotonic()
        gateway.call("query", {"sparql": EXACT})
        at_most_s = time.monotonic() - started - 0.2
        assert blame(gateway) == ["agent bad-query"]
    assert 0.1 <= gateway.budget.spent_s <= at_most_s
    assert 0.1 <= gateway.calls[0].duration_s <= at_most_s


@pytest.mark.parametrize(
    ("stalls_on", "expected"), [(EXACT, "agent timeout"), ("", "upstream unreachable")]
)
def test_an_endpoint_that_hangs_until_the_deadline_is_an_outage(monkeypatch, stalls_on, expected):
    monkeypatch.setattr(evidence, "TRIVIAL_S", 10 if stalls_on else 0.2)
    with SparqlServer(lambda query: Reply(stall_s=60) if stalls_on in query else None) as server:
        gateway = Gateway(
            BuiltinTools(Endpoint(server.url)), Deadline.after(60), budget_server_s=0.3
        )
        gateway.call("query", {"sparql": EXACT})
        assert blame(gateway) == [expected]
    assert server.queries.count(EXACT) == 1


@pytest.mark.parametrize(
    ("error", "as_the_querys", "as_outage"),
    [
        (NEW_WORDS, "unexplained", "server-error"),
        ("Error: HTTP 500: SL001: not a string", "bad-query", "server-error"),
        ("Error: HTTP Error 429", "too-heavy", "rate-limited"),
        ("The graph is offline for now.", "unexplained", "server-error"),
        ({"message": "The store did not respond."}, "unexplained", "server-error"),
        ("The request timed out after 60 s", "too-heavy", "server-error"),
    ],
)
@pytest.mark.parametrize("is_down", [False, True])
def test_a_server(error, as_the_querys, as_outage, is_down):
    server = Server(lambda sent: error if is_down or sent["query"] == EXACT else ROWS)
    gateway = Gateway(server, Deadline.after(60))
    gateway.call("run", {"query": EXACT})
    gateway.call("run", {"query": EXACT})
    assert blame(gateway) == [f"upstream {as_outage}" if is_down else f"agent {as_the_querys}"] * 2
    assert server.received.count({"query": EXACT}) == (2 if is_down else 3)


@pytest.mark.parametrize("error", ["Error: what is nowhere?", NEW_WORDS])
def test_a_wrong_argument_beside_the_query_is_no_outage(error):
    server = Server(lambda sent: ROWS if sent["kg"] == "zoo" else error)
    gateway = Gateway(server, Deadline.after(60))
    gateway.call("run", {"kg": "nowhere", "query": EXACT})
    if error == NEW_WORDS:  # only a call that works can show that the server is up
        gateway.call("run", {"kg": "zoo", "query": EXACT})
    assert blame(gateway)[0] == "agent unexplained"


def test_a_call_that_ran_no_query_is_not_repeated():
    server = Server(lambda sent: NEW_WORDS)
    gateway = Gateway(server, Deadline.after(60))
    gateway.call("run", {"query": "foot drop"})
    assert (blame(gateway), len(server.received)) == (["agent unexplained"], 1)


def test_sparql_under_any_name_is_looked_into():
    gateway = Gateway(Server(lambda sent: NEW_WORDS), Deadline.after(60))
    gateway.call("run", {"statement": EXACT})
    gateway.call("run", {"note": f"I then ran {EXACT}"})
    assert blame(gateway) == ["upstream server-error", "agent unexplained"]


@pytest.mark.parametrize(
    ("reply", "is_whole"),
    [
        (f"Results (showing first 1 of 1,200):\n```\n{json.dumps(ROWS)}\n```", False),
        (f"Results (showing 1 of 1):\n```\n{json.dumps(ROWS)}\n```", True),
        (ROWS | {"has_more": True}, False),
    ],
)
def test_the_start_of_a_table_is_not_handed_in_as_the_whole(reply, is_whole):
    gateway = Gateway(Server(lambda sent: reply), Deadline.after(60))
    gateway.call("run", {"query": EXACT})
    said = gateway.call("submit_answer", {"last_result": True}).text
    assert ("Submitted 1" if is_whole else "only part of its table") in said
