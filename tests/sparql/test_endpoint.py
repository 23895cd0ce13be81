import json

import pytest

from pytest_okn.core import limits
from pytest_okn.core.table import Term
from pytest_okn.sparql import endpoint
from pytest_okn.sparql.endpoint import Endpoint
from pytest_okn.sparql.source import SparqlError
from support.project import EXACT
from support.sparql_server import Reply
from support.sparql_server import SparqlServer

EMPTY = '{"head": {"vars": ["x"]}, "results": {"bindings": []}}'


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(endpoint, "BACKOFF_S", (0, 0))


def fault_of(url, query=EXACT, timeout=30):
    with pytest.raises(SparqlError) as raised:
        Endpoint(url, timeout).select(query)
    return raised.value.fault


def qlever(status, exception, query=""):
    return Reply(status, json.dumps({"query": query, "status": "ERROR", "exception": exception}))


def test_a_query_is_posted_as_a_query_whatever_its_comments_say():
    query = f"PREFIX a: <http://a/> # add prefix\n{EXACT}"
    with SparqlServer() as server:
        table = Endpoint(server.url).select(query)
    assert table.rows == [(Term("literal", "Ada"),)]
    assert server.requests[0][1] == {"query": [query]}


def test_ask_and_qlevers_null_row():
    body = '{"head": {"vars": ["x"]}, "results": {"bindings": [null]}}'
    with SparqlServer(lambda query: None if "ASK" in query else Reply(body=body)) as server:
        assert Endpoint(server.url).select("ASK {}").as_answer().rows == [["true"]]
        assert Endpoint(server.url).select(EXACT).rows == [(None,)]


@pytest.mark.parametrize(
    ("reply", "party", "kind", "tries"),
    [
        (Reply(body=EMPTY[:30]), "upstream", "bad-reply", 1),
        (Reply(body=EMPTY, headers={"Content-Length": 999}), "upstream", "bad-reply", 3),
        (Reply(body=""), "upstream", "bad-reply", 1),
        (Reply(body="<html>Maintenance</html>"), "upstream", "bad-reply", 1),
        (Reply(body='{"error": "no"}'), "upstream", "bad-reply", 1),
        (Reply(body=EMPTY[:-1] + ', "exception": "x"}'), "upstream", "bad-reply", 1),
        (Reply(body='{"head": {"vars": []}}'), "upstream", "bad-reply", 1),
        (Reply(body=EMPTY + "\n!!!!>># An error has occurred"), "upstream", "bad-reply", 1),
        (Reply(500, "oops"), "upstream", "server-error", 3),
        (Reply(503, "<html>"), "upstream", "server-error", 3),
        (Reply(429, headers={"Retry-After": "0"}), "upstream", "rate-limited", 3),
        (Reply(429, headers={"Retry-After": "3600"}), "upstream", "rate-limited", 1),
        (Reply(404), "upstream", "unreachable", 1),
        (qlever(500, "disk", query="# Operation timed out"), "upstream", "server-error", 3),
        (qlever(400, "Invalid SPARQL query"), "agent", "bad-query", 1),
        (qlever(429, "Operation timed out."), "agent", "too-heavy", 1),
        (qlever(500, "Tried to allocate 9 GB"), "agent", "too-heavy", 1),
        (Reply(500, "Virtuoso S1T00 Error SR171: Transaction timed out"), "agent", "too-heavy", 1),
        (Reply(500, "java.util.concurrent.TimeoutException"), "agent", "too-heavy", 1),
        (Reply(503, "Query timed out"), "agent", "too-heavy", 1),
        (Reply(503, "Query evaluation took too long"), "agent", "too-heavy", 1),
        (Reply(500, "Virtuoso 37000 Error SP031: SPARQL compiler"), "agent", "bad-query", 1),
        (Reply(504, "upstream request timeout"), "upstream", "server-error", 3),
        (Reply(body=EMPTY, headers={"X-SQL-State": "S1TAT"}), "agent", "too-heavy", 1),
    ],
)
def test_a_failure_is_never_an_empty_table(reply, party, kind, tries):
    with SparqlServer(lambda query: reply) as server:
        fault = fault_of(server.url)
    assert (fault.party, fault.kind, len(server.queries)) == (party, kind, tries)


def test_a_passing_failure_is_retried():
    replies = [None, Reply(502)]
    with SparqlServer(lambda query: replies.pop()) as server:
        assert len(Endpoint(server.url).select(EXACT).rows) == 1


def test_an_endpoint_that_is_down():
    with SparqlServer() as server:
        pass
    assert fault_of(server.url).kind == "unreachable"


def test_a_redirect_is_not_taken_for_an_answer():
    with SparqlServer(lambda query: Reply(body=EMPTY)) as moved:
        redirect = Reply(301, headers={"Location": moved.url})
        with SparqlServer(lambda query: redirect) as server:
            assert f"Use {moved.url}" in fault_of(server.url).message


@pytest.mark.parametrize("reply", [Reply(stall_s=600), Reply(body=EMPTY * 99, drip_s=0.1)])
def test_the_deadline_is_total(reply):
    with SparqlServer(lambda query: reply) as server:
        assert fault_of(server.url, timeout=0.3).kind == "timeout"


def test_a_flood_is_cut_off(monkeypatch):
    monkeypatch.setattr(limits, "ENDPOINT_REPLY_BYTES", 10)
    with SparqlServer() as server:
        assert fault_of(server.url).kind == "too-large"


def test_an_update_is_never_sent():
    with SparqlServer() as server:
        assert fault_of(server.url, "INSERT DATA { <a:a> <a:b> <a:c> }").kind == "refused"
    assert server.queries == []


def test_credentials_in_the_url_are_sent_and_never_shown():
    with SparqlServer(lambda query: Reply(401, "bad login planted-password")) as server:
        fault = fault_of(server.url.replace("//", "//me:planted-password@"))
    assert server.requests[0][0]["Authorization"].startswith("Basic ")
    assert "planted-password" not in fault.message
