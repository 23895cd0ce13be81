import json

import pytest
import SPARQLWrapper

from pytest_okn.core.table import Term
from pytest_okn.graph import endpoint
from pytest_okn.graph.connect import connect
from pytest_okn.graph.endpoint import Endpoint
from pytest_okn.graph.source import SparqlError
from pytest_okn.records.graph_specs import SparqlSpec
from pytest_okn.util import limits
from pytest_okn.util.errors import InputError
from support.bookshop import PREFIXES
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


DOUBTFUL = [
    (Reply(body=EMPTY[:30]), "bad-reply", "too-heavy"),
    (Reply(body=EMPTY, headers={"Content-Length": 999}), "bad-reply", "too-heavy"),
    (Reply(body=""), "bad-reply", "too-heavy"),
    (Reply(body="<html>Maintenance</html>"), "bad-reply", "too-heavy"),
    (Reply(body='{"error": "no"}'), "bad-reply", "too-heavy"),
    (Reply(body=EMPTY[:-1] + ', "exception": "x"}'), "bad-reply", "too-heavy"),
    (Reply(body='{"head": {"vars": []}}'), "bad-reply", "too-heavy"),
    (Reply(body=EMPTY + "\n!!!!>># An error has occurred"), "server-error", "too-heavy"),
    (Reply(body=EMPTY[:-2] + "java.util.concurrent.TimeoutException"), "server-error", "too-heavy"),
    (Reply(body=EMPTY, headers={"X-SQL-State": "S1TAT"}), "server-error", "too-heavy"),
    (Reply(500, "words that no engine has used yet"), "server-error", "bad-query"),
    (Reply(504, "upstream request timeout"), "server-error", "bad-query"),
    (Reply(429, headers={"Retry-After": "0"}), "rate-limited", "too-heavy"),
    (Reply(403), "unreachable", "refused"),
    (qlever(500, "disk", query="# Operation timed out"), "server-error", "bad-query"),
    (qlever(429, "Operation timed out."), "server-error", "too-heavy"),
    (Reply(500, "Virtuoso S1T00 Error SR171: Transaction timed out"), "server-error", "too-heavy"),
    (Reply(503, "Query timed out"), "server-error", "too-heavy"),
]


@pytest.mark.parametrize(("reply", "as_outage", "as_the_querys"), DOUBTFUL)
def test_the_same_failure_is_blamed_by_what_a_trivial_query_does(reply, as_outage, as_the_querys):
    with SparqlServer(lambda query: reply) as server:
        fault = fault_of(server.url)
        assert (fault.party, fault.kind) == ("upstream", as_outage)
        server.script = lambda query: reply if query == EXACT else None
        fault = fault_of(server.url)
        assert (fault.party, fault.kind) == ("agent", as_the_querys)


@pytest.mark.parametrize(
    ("reply", "party", "kind"),
    [
        (qlever(400, "Invalid SPARQL query"), "agent", "bad-query"),
        (Reply(500, "Virtuoso 37000 Error SP031: SPARQL compiler"), "agent", "bad-query"),
        (Reply(429, headers={"Retry-After": "3600"}), "upstream", "rate-limited"),
    ],
)
def test_a_plain_refusal_is_not_asked_about(reply, party, kind):
    with SparqlServer(lambda query: reply) as server:
        fault = fault_of(server.url)
    assert (fault.party, fault.kind, server.queries) == (party, kind, [EXACT])


def test_an_outage_that_ends_with_the_trivial_query_gives_the_table():
    replies = [Reply(500)] * 3
    with SparqlServer(lambda query: replies.pop() if replies else None) as server:
        assert len(Endpoint(server.url).select(EXACT).rows) == 1


def test_a_rate_limit_with_room_for_one_query_is_no_heavy_query():
    replies = [Reply(429), Reply(429), None, None, *[Reply(429)] * 3]
    with SparqlServer(lambda query: replies.pop()) as server:
        assert fault_of(server.url).kind == "rate-limited"


def test_a_passing_failure_is_retried():
    replies = [Reply(502)]
    with SparqlServer(lambda query: replies.pop() if replies else None) as server:
        assert len(Endpoint(server.url).select(EXACT).rows) == 1


def test_a_front_end_that_answers_without_its_store_is_down():
    with SparqlServer(lambda query: Reply(503) if "?" in query else None) as server:
        assert fault_of(server.url).party == "upstream"


def test_sparql_json_is_ranked_above_plain_json():
    with SparqlServer() as server:
        Endpoint(server.url).select(EXACT)
    accepted = server.requests[0][0]["Accept"]
    assert accepted == "application/sparql-results+json, application/json;q=0.5"


@pytest.mark.parametrize("text", ["a\tb", "a\r\nb"])
def test_an_unescaped_control_character_is_read(text):
    body = EMPTY.replace("[]", f'[{{"x": {{"type": "literal", "value": "{text}"}}}}]')
    with SparqlServer(lambda query: Reply(body=body)) as server:
        assert Endpoint(server.url).select(EXACT).rows == [(Term("literal", text),)]


@pytest.mark.parametrize("status", [403, 404, 405, 501])
def test_an_endpoint_that_takes_only_get(status):
    with SparqlServer(post_status=status) as server:
        source = Endpoint(f"{server.url}?dataset=zoo")
        with pytest.raises(SparqlError, match="HTTP 400"):
            source.select("SELECT {")
        assert source.select(EXACT).rows == [(Term("literal", "Ada"),)]
        server.post_status = 500
        assert source.select(EXACT).rows == [(Term("literal", "Ada"),)]
    assert server.requests[-1][1] == {"dataset": ["zoo"], "query": [EXACT]}


def test_other_users_of_sparqlwrapper_keep_its_own_behaviour():
    with SparqlServer(lambda query: Reply(400)) as server:
        fault_of(server.url)
        with pytest.raises(SPARQLWrapper.SPARQLExceptions.QueryBadFormed):
            SPARQLWrapper.SPARQLWrapper(server.url).query()


def test_a_failed_look_at_the_default_graph_is_an_outage_and_is_not_remembered():
    with SparqlServer(lambda q: None if q == EXACT else Reply(503), is_union=False) as server:
        source = Endpoint(server.url)
        with pytest.raises(SparqlError) as raised:
            source.select(EXACT)
        assert raised.value.party == "upstream"
        server.script = lambda query: None
        assert source.select(EXACT).rows == [(Term("literal", "Ada"),)]


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("?x :name ?y", 4),
        ("?x rdfs:subClassOf* :bird", 3),
        ("VALUES ?y { 'Ada' 'Bo' } OPTIONAL { ?x ?p ?o . ?x :name ?y }", 4),
    ],
)
def test_the_first_query_sees_the_named_graphs_too(pattern, count):
    with SparqlServer(is_union=False) as server:
        table = Endpoint(server.url).select(f"{PREFIXES}SELECT ?x ?y {{ {pattern} }}")
    assert len(table.rows) == count


def test_too_many_graphs_for_a_request_is_not_the_querys_fault():
    with SparqlServer(lambda q: Reply(414) if "FROM" in q else None, is_union=False) as server:
        fault = fault_of(server.url)
    assert (fault.party, "use their union by default" in fault.message) == ("upstream", True)


def test_an_endpoint_that_is_down():
    with SparqlServer() as server:
        pass
    assert fault_of(server.url).kind == "unreachable"


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_named_and_not_followed(status):
    with SparqlServer(lambda query: Reply(body=EMPTY)) as moved:
        redirect = Reply(status, headers={"Location": moved.url})
        with SparqlServer(lambda query: redirect) as server:
            assert f"Use {moved.url}" in fault_of(server.url).message
    assert moved.requests == []


@pytest.mark.parametrize("reply", [Reply(stall_s=600), Reply(body=EMPTY * 99, drip_s=0.1)])
def test_the_deadline_is_total_and_an_endpoint_that_hangs_is_down(reply):
    with SparqlServer(lambda query: reply) as server:
        assert fault_of(server.url, timeout=0.3).kind == "unreachable"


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


@pytest.mark.parametrize("token", ["planted-token", "Bearer planted-token\n"])
def test_a_bearer_token_comes_from_a_variable_and_is_never_shown(monkeypatch, token):
    refusal = Reply(401, "bad token planted-token", {"WWW-Authenticate": "Bearer"})
    with SparqlServer(lambda query: refusal) as server:
        spec = SparqlSpec(endpoint=server.url, token_env="KG_TOKEN")
        with pytest.raises(InputError, match="KG_TOKEN"):
            connect(spec)
        monkeypatch.setenv("KG_TOKEN", token)
        with pytest.raises(SparqlError, match=r"bad token \[redacted\]"):
            connect(spec).select(EXACT)
    assert server.requests[0][0]["Authorization"] == "Bearer planted-token"
