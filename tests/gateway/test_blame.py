import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_okn.core.tools import OUTAGE_KINDS
from pytest_okn.gateway.blame import classify
from pytest_okn.gateway.dialects import queries_in
from pytest_okn.gateway.reading import CallReading
from pytest_okn.kinds.rows.expansion import who_expanded
from support.calls import call
from support.calls import captured_calls
from support.seeded import seeded
from support.sparql_server import SparqlServer

VALID = "SELECT ?g WHERE { ?g <a:p> <a:term> }"
TYPO = "SELECT ?g WHERE { ?g <a:p> "
COLLIDED = "SELECT ?g WHERE { VALUES ?t { ?t } ?g <a:p> ?t }"
REBOUND = "SELECT ?g WHERE { VALUES ?t { <a:term> } BIND(?t AS ?t) }"
REJECTED = "Query execution failed: QueryBadFormed: A bad request has been sent"
ROWS = {"columns": ["g"], "data": [["a:g"]], "count": 1}
BATCHED = ROWS | {"ontology_expansion": {"batched": True, "num_batches": 3}}

CAPTURED = {
    "fine": """good auto_expansion expansion_off leaf_term prefixed_name_not_expanded ask
        values_expansion_off bind_as_defaults batched_ok cross_graph_no_where_keyword
        cross_graph_FROM multi_graph_ragged join_true lookup_uri get_descendants
        get_schema_no_metadata"""
    # These are the server's faults, but nothing in the payload shows it.
    """ expansion_lookup_failed_silently cross_graph_GRAPH multi_graph_endpoint_down
        get_schema_down join_false""",
    "agent bad-query": "syntax_error syntax_error_with_expansion",
    "agent refused": "construct",
    "agent unknown-graph": "unknown_graph multi_graph_errors",
    "agent bad-argument": "missing_argument",
    "agent unknown-tool": "unknown_tool",
    "upstream rewriter": """collision_values_bind_expansion_to collision_values_defaults
        collision_bind_as from_injected_into_subquery""",
    "upstream batch-failed": "batched_partial_errors",
    "upstream batch-merged": "batched_count_wrong batched_limit_wrong",
    "upstream rate-limited": "endpoint_429",
    "upstream server-error": "endpoint_500 endpoint_503 batched_all_fail",
    "upstream bad-reply": "endpoint_200_html endpoint_200_truncated",
    "upstream unreachable": "endpoint_down lookup_uri_down get_descendants_down",
}


def blame(saved):
    fault = classify(saved)
    assert not fault or (len(fault.message) <= 200 and "\n" not in fault.message)
    return f"{fault.party} {fault.kind}" if fault else "fine"


def test_the_44_captured_payloads():
    expected = {name: label for label, names in CAPTURED.items() for name in names.split()}
    assert len(expected) == 44
    assert {name: blame(saved) for name, saved in captured_calls().items()} == expected


@pytest.mark.parametrize(
    ("query", "rewritten", "more", "expected"),
    [
        (VALID, COLLIDED, {}, "upstream rewriter"),
        (VALID, REBOUND, {"bind_expansion_to": ["?t"]}, "upstream rewriter"),
        (VALID, COLLIDED, {"bind_expansion_to": ["no name"]}, "agent bad-argument"),
        (TYPO, COLLIDED, {}, "agent bad-query"),
        ("SELECT ?g WHERE { ?g undeclared:p ?t }", COLLIDED, {}, "agent bad-query"),
        (VALID, VALID, {}, "agent bad-query"),  # the engine's dialect
        ("ASK " + "{" * 50_000, COLLIDED, {}, "agent bad-query"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_rejected_query(query, rewritten, more, expected):
    assert (
        blame(call({"error": REJECTED, "query": rewritten}, query_string=query, **more)) == expected
    )


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        # mcp-proto-okn
        (
            "Query execution failed: <urlopen error [Errno 60] Operation timed out>",
            "upstream unreachable",
        ),
        ("Query execution failed: timed out", "upstream unreachable"),
        ("Query execution failed: HTTP Error 502: Bad Gateway", "upstream server-error"),
        ("Query execution failed: HTTP Error 429: Too Many Requests", "upstream rate-limited"),
        (
            "Query execution failed: EndPointInternalError: Tried to allocate 9 GB",
            "agent too-heavy",
        ),
        ("Query execution failed: EndPointInternalError: Syntax error", "agent bad-query"),
        ("Query execution failed: Extra data: line 9 column 2 (char 80)", "upstream bad-reply"),
        ("Query failed on kg: 'head'", "upstream server-error"),
        ("Unknown graph: 'HTTP Error 503'. Available graphs: a, b", "agent unknown-graph"),
        (f"{REJECTED}: near 'Connection refused'" + "." * 9999, "agent bad-query"),
        # mcp-okn
        ("SPARQL endpoint returned HTTP 400: Invalid SPARQL query", "agent bad-query"),
        ("SPARQL endpoint returned HTTP 429: Operation timed out. Last: Sort", "agent too-heavy"),
        ("SPARQL endpoint returned HTTP 429: slow down", "upstream rate-limited"),
        (
            "SPARQL endpoint returned HTTP 503: <html>\nQuery:\n# syntax error",
            "upstream server-error",
        ),
        ("SPARQL request timed out after 120.0s", "agent too-heavy"),
        (
            "Error executing tool sparql_query: All connection attempts failed",
            "upstream unreachable",
        ),
        # any server
        ("Server error '500 Internal Server Error' for url 'x'", "upstream server-error"),
        ("Error executing tool q: 2 validation errors for qArguments", "agent bad-argument"),
        ("HTTP 503: Query timed out", "agent too-heavy"),
        ("HTTP 500: Virtuoso S1T00 Error SR171: Transaction timed out", "agent too-heavy"),
        ("HTTP 500: Virtuoso 37000 Error SP031: SPARQL compiler", "agent bad-query"),
        ("No term has the id 503.", "agent unexplained"),
    ],
    ids=lambda value: value[:60],
)
def test_an_error_is_blamed_alike_in_either_envelope(error, expected):
    assert blame(call({"error": error}, "sparql_query", query=VALID)) == expected
    assert blame(call(error, is_error=True, sparql=VALID)) == expected


@pytest.mark.parametrize("text", ["foot drop", "describe foot drop", "what to ask a nurse?"])
def test_a_searchs_query_is_not_sparql(text):
    crashed = call("MCP error -32603: Internal error", "search", is_error=True, query=text)
    assert blame(crashed) == "upstream server-error"
    assert queries_in(CallReading(crashed)) == []


def test_the_queries_that_a_call_ran():
    assert queries_in(CallReading(call(ROWS, "run", query=TYPO))) == [TYPO]
    assert queries_in(CallReading(call(ROWS, queries={"a": VALID, "b": TYPO}))) == [VALID, TYPO]
    assert queries_in(CallReading(call("graph TD", "sparql_to_mermaid", query=VALID))) == []


def test_mcp_okns_own_faults():
    reset = call("Error executing tool sparql_query: ", "sparql_query", is_error=True, query=VALID)
    assert blame(reset) == "upstream unreachable"
    for bare in ({"vars": [], "rows": [], "row_count": 0}, {"columns": [], "data": [], "count": 0}):
        assert blame(call(bare, "sparql_query", query="ASK { ?s ?p ?o }")) == "upstream ask-lost"


def test_a_slow_429_is_qlevers_timeout():
    payload = {"error": "Query execution failed: HTTP Error 429: Too Many Requests"}
    assert blame(call(payload, query_string=VALID, duration_s=30.2)) == "agent too-heavy"


def test_a_server_that_trips_over_the_agents_mistake_does_not_excuse_it():
    payload = {"error": "Query failed on kg: a bytes-like object is required, not 'str'"}
    assert blame(call(payload, query_string=VALID)) == "upstream bad-reply"
    assert blame(call(payload, query_string="DESCRIBE <a:b>")) == "agent refused"
    assert blame(call({"error": "Query failed on kg: ?"}, query_string=TYPO)) == "agent bad-query"


@pytest.mark.parametrize(
    ("payload", "query", "expected"),
    [
        (BATCHED, "SELECT (count(?g) AS ?n) { ?g <a:p> <a:t> }", "upstream batch-merged"),
        (BATCHED | {"data": [["a"], ["b"]]}, f"{VALID} limit 1", "upstream batch-merged"),
        (BATCHED | {"data": [["a"], ["b"]]}, f"{VALID} LIMIT 2", "fine"),
        (BATCHED, f"{VALID} LIMIT 5 OFFSET 1", "upstream batch-merged"),
        (BATCHED, f"SELECT * {{ {{ {VALID} LIMIT 5 }} }}", "upstream batch-merged"),
        (BATCHED, "ASK { ?g <a:p> <a:t> }", "upstream batch-merged"),
        (BATCHED, 'SELECT ?count { ?count <a:limit> "SUM" } # LIMIT 1', "fine"),
        (ROWS | {"ontology_expansion": {"batched": False}}, f"{VALID} LIMIT 5", "fine"),
        (BATCHED | {"batch_errors": [{"error": "HTTP Error 503"}]}, VALID, "upstream batch-failed"),
        ({"format": "csv", "text": "g\na\n !!!!>># An error"}, VALID, "agent too-heavy"),
        ("The query returned error: '503 Service Unavailable'.", VALID, "upstream server-error"),
        ("Sorry, the endpoint is unavailable (HTTP 502).", VALID, "upstream server-error"),
        ({"success": False, "message": "Connection refused"}, VALID, "upstream unreachable"),
        ({"status": "ERROR", "exception": "Invalid SPARQL"}, VALID, "agent bad-query"),
        ({"result": {"errors": ["HTTP Error 503"]}}, VALID, "upstream server-error"),
        ('Sorry:\n```json\n{"error": "HTTP 503"}\n```', VALID, "upstream server-error"),
        ("It ran with no errors, and found nothing.", VALID, "fine"),
        ("Inborn errors of metabolism\n\n| g |\n|---|\n| a |", VALID, "fine"),
        ({"vars": [], "rows": [], "row_count": 0}, VALID, "fine"),
        (ROWS | {"error": None, "data": [["HTTP Error 503"]]}, VALID, "fine"),
        ("error,meaning\n503,Service Unavailable: down", VALID, "fine"),
        ("Error: connect ECONNREFUSED", VALID, "upstream unreachable"),
    ],
)
def test_a_result_that_looks_like_success(payload, query, expected):
    assert blame(call(payload, query_string=query)) == expected


def test_one_graphs_outage_outranks_the_agents_mistake_on_another():
    errors = {"a": "Unknown graph: 'a'", "b": "Query failed: HTTP Error 503"}
    queries = {"a": VALID, "b": VALID}
    assert blame(call({"errors": errors}, queries=queries)) == "upstream server-error"
    assert blame(call({"errors": None}, queries={"a": TYPO})) == "agent bad-query"


def test_wrong_logic_is_no_outage():
    assert not {"rewriter", "batch-failed", "batch-merged", "ask-lost"} & OUTAGE_KINDS


def test_parsing_never_runs_the_query():
    with SparqlServer() as server:
        query = f"SELECT * {{ SERVICE <{server.url}> {{ ?s ?p ?o }} }}"
        saved = call({"error": REJECTED, "query": COLLIDED}, query_string=query)
        assert blame(saved) == "upstream rewriter"
    assert server.queries == []


_NAMES = st.sampled_from(
    [
        *("error", "errors", "query", "queries", "batch_errors", "ontology_expansion", "text"),
        *("expanded_uris", "batched", "per_graph", "count", "bind_expansion_to"),
    ]
)
_ODD = st.recursive(
    st.sampled_from([None, True, 2, "", VALID, REJECTED, "PREFIX"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_NAMES, inner, max_size=3),
    max_leaves=6,
)


@seeded
@given(st.dictionaries(_NAMES, _ODD, max_size=3), st.dictionaries(_NAMES, _ODD, max_size=2))
def test_no_shape_of_payload_costs_an_episode_its_grade(payload, arguments):
    saved = call(payload, **arguments)
    assert blame(saved) != "fine" or not payload.get("error")
    # No query here follows a hierarchy, so only a reply that reports an expansion has one.
    if payload.get("error") or not payload.get("ontology_expansion"):
        assert who_expanded([saved]) == "none"
    elif not arguments.get("bind_expansion_to"):
        assert who_expanded([saved]) != "agent"


def test_a_batched_count_for_each_expanded_term_is_whole():
    query = "SELECT ?t (COUNT(?g) AS ?n) { ?g <a:p> <a:term>, ?t } GROUP BY ?t"
    expansion = {"batched": True, "num_batches": 3, "expanded_uris": {"a:term": 50}}
    payload = ROWS | {"ontology_expansion": expansion}
    assert blame(call(payload, query_string=query, bind_expansion_to=["t"])) == "fine"
    assert blame(call(payload, query_string=query)) == "upstream batch-merged"
