import contextlib

import pytest

from pytest_okn.core import limits
from pytest_okn.core.deadline import Deadline
from pytest_okn.gateway import builtin
from pytest_okn.gateway.builtin import BuiltinTools
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.sparql.endpoint import Endpoint
from pytest_okn.sparql.store import LocalStore
from support.project import EXACT
from support.project import GRAPH
from support.sparql_server import Reply
from support.sparql_server import SparqlServer


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("kg") / "kg.trig"
    path.write_text(GRAPH)
    with contextlib.closing(LocalStore([path], "kg")) as source:
        yield source


@pytest.fixture
def gateway(source):
    return Gateway(BuiltinTools(source), Deadline.after(60))


def column(payload, number=0):
    return [row[number].removeprefix("http://example.org/") for row in payload["rows"]]


def test_the_tools(gateway):
    assert [tool.name for tool in gateway.tools] == [
        *("list_graphs", "get_schema", "lookup_uri", "get_descendants", "query", "submit_answer")
    ]
    assert column(gateway.call("list_graphs", {}).payload) == ["terms", "zoo"]
    schema = gateway.call("get_schema", {"graph": "zoo"}).payload
    assert column(schema["predicates"]) == ["kind", "name"]
    found = gateway.call("lookup_uri", {"label": "BIRD", "max_results": 2}).payload
    assert (column(found), found["truncated"]) == (["bird", "ladybird"], True)
    below = gateway.call("get_descendants", {"uri": "http://example.org/bird"}).payload
    assert column(below, 1) == ["blackbird", "owl"]
    assert [call.duration_s > 0 for call in gateway.calls] == [True] * 4


def test_a_leaf_has_no_descendants(gateway):
    assert gateway.call("get_descendants", {"uri": "http://example.org/owl"}).payload["rows"] == []


@pytest.mark.parametrize("label", ['")) } #', "\\", "a\nb", "\\u0022)) }"])
def test_a_label_stays_text(gateway, label):
    assert gateway.call("lookup_uri", {"label": label}).payload["rows"] == []


@pytest.mark.parametrize(
    ("tool", "arguments", "kind"),
    [
        ("query", {"sparql": "SELEC"}, "bad-query"),
        ("query", {"query": EXACT}, "bad-argument"),
        ("query", {"sparql": "DROP ALL"}, "refused"),
        ("get_schema", {"graph": "zo"}, "unknown-graph"),
        ("get_descendants", {"uri": "a:b> } #"}, "bad-argument"),
        ("get_descendants", {"uri": "ex:bird"}, "bad-argument"),
        ("get_descendants", {"uri": "https://example.org/bird"}, "bad-argument"),
        ("Bash", {}, "unknown-tool"),
        ("submit_answer", {"last_result": True}, "bad-argument"),
        ("submit_answer", {"columns": ["a"], "rows": [[1, 2]]}, "bad-argument"),
        ("submit_answer", {"columns": ["a"], "rows": [[{"a": 1}]]}, "bad-argument"),
        ("submit_answer", {"sparql": EXACT}, "bad-argument"),
    ],
)
def test_the_agents_mistakes_are_its_own(gateway, tool, arguments, kind):
    result = gateway.call(tool, arguments)
    assert (result.is_error, result.fault.party, result.fault.kind) == (True, "agent", kind)
    assert gateway.submission is None


def test_the_last_good_submission_counts(gateway):
    gateway.call("submit_answer", {"columns": ["a"], "rows": [["first"]]})
    gateway.call("query", {"sparql": EXACT})
    gateway.call("submit_answer", {"last_result": True})
    gateway.call("query", {"sparql": "SELEC"})
    assert gateway.call("submit_answer", {"last_result": True}).is_error
    assert gateway.submission.rows == [["Ada"]]


def test_nothing_is_accepted_after_the_end(gateway):
    gateway.close()
    assert gateway.call("submit_answer", {"columns": [], "rows": []}).is_error
    assert (gateway.submission, gateway.calls) == (None, [])


@pytest.mark.parametrize("limit", ["TOOL_RESULT_BYTES", "TOOL_CALLS"])
def test_past_a_limit_only_submitting_works(gateway, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 0)
    assert gateway.call("query", {"sparql": EXACT}).fault.party == "agent"
    assert not gateway.call("submit_answer", {"columns": [], "rows": []}).is_error


def test_service_never_reaches_a_remote_endpoint():
    with SparqlServer() as server:
        query = {"sparql": f"ASK {{ SERVICE <{server.url}> {{}} }}"}
        result = BuiltinTools(Endpoint(server.url)).call("query", query, Deadline.after(60))
    assert (result.fault.kind, server.queries) == ("refused", [])


@pytest.mark.parametrize(("stalls_on", "party"), [("SELECT", "agent"), ("", "upstream")])
def test_a_heavy_query_is_told_from_an_endpoint_that_hangs(monkeypatch, stalls_on, party):
    monkeypatch.setattr(builtin, "_PROBE_S", 1)
    with SparqlServer(lambda query: Reply(stall_s=60) if stalls_on in query else None) as server:
        tools = BuiltinTools(Endpoint(server.url, timeout=1))
        assert tools.call("query", {"sparql": EXACT}, Deadline.after(60)).fault.party == party
