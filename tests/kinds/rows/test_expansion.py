import pytest

from pytest_okn.core.table import Answer
from pytest_okn.kinds.rows.expansion import who_expanded
from support.calls import call
from support.calls import captured_calls

TERM = "http://purl.obolibrary.org/obo/MONDO_0000001"
PLAIN = f"SELECT ?g {{ ?g <a:p> <{TERM}> }}"
WALK = "SELECT ?g { ?g rdfs:subClassOf* <a:t> }"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
ROWS = {"columns": ["g"], "data": [["a:g"]]}


def expanded(size, **arguments):
    payload = ROWS | {"ontology_expansion": {"expanded": True, "expanded_uris": {TERM: size}}}
    return call(payload, query_string=PLAIN, **arguments)


def multi_graph(query, count=1):
    payload = ROWS | {"per_graph": {"kg": {"count": count, "status": "success"}}}
    return call(payload, "multi_graph_query", queries={"kg": query})


@pytest.mark.parametrize("argument", ["sparql", "query_string", "query"])
@pytest.mark.parametrize(
    ("query", "who"),
    [
        (WALK, "agent"),
        (f"ASK {{ ?a <{RDFS}subClassOf>+ ?b }}", "agent"),
        (f"prefix r: <{RDFS}> ASK {{ ?a ^r:subClassOf/r:label ?b }}", "agent"),
        (f"PREFIX below: <{RDFS}subClassOf> ASK {{ ?a below: ?b }}", "agent"),
        ("ASK { ?a bl:subclass_of ?b }", "agent"),
        (f"PREFIX unused: <{RDFS}subClassOf> {PLAIN}", "none"),
        (f"{PLAIN} # no rdfs:subClassOf needed", "none"),
        ('ASK { ?subClassOf <a:p> "rdfs:subClassOf" }', "none"),
    ],
)
def test_the_hierarchy_in_a_query(argument, query, who):
    assert who_expanded([call(ROWS, **{argument: query})]) == who


@pytest.mark.parametrize(
    ("calls", "who"),
    [
        ([], "none"),
        ([call(ROWS, "get_descendants", uri=TERM)], "agent"),
        ([call(ROWS, "expand_ontology_term", term=TERM)], "agent"),
        ([call(ROWS, "expand_ontology_term", direction="ancestors")], "none"),
        ([call({"descendants": [], "error": "down"}, "get_descendants")], "none"),
        ([call("No such tool.", "get_descendants", is_error=True)], "none"),
        ([call({"error": "bad"}, query_string=WALK), expanded(4)], "server"),
        ([expanded(4)], "server"),
        ([expanded(1)], "none"),
        ([expanded(4, auto_expand_descendants=True)], "agent"),
        ([expanded(4, bind_expansion_to=["t"])], "agent"),
        ([expanded(4, pinned={"auto_expand_descendants": True})], "server"),
        (
            [call(ROWS, auto_expand_descendants=True, pinned={"auto_expand_descendants": False})],
            "none",
        ),
        ([expanded(4), call(ROWS, query_string=WALK)], "agent"),
        ([multi_graph(PLAIN)], "server"),
        ([multi_graph(PLAIN), expanded(1)], "none"),
        ([multi_graph(PLAIN, count=0)], "none"),
        ([multi_graph("ASK { ?g <a:p> obo:MONDO_0000001 }")], "none"),
        ([multi_graph(WALK)], "agent"),
        ([multi_graph(WALK, count=0)], "none"),
    ],
)
def test_who_expanded(calls, who):
    assert who_expanded(calls) == who


def test_captured_payloads():
    expected = {
        "auto_expansion": "server",
        "batched_ok": "server",
        "multi_graph_errors": "server",
        "get_descendants": "agent",
        "expansion_off": "none",
        "leaf_term": "none",
        "prefixed_name_not_expanded": "none",
        "expansion_lookup_failed_silently": "none",
        "collision_bind_as": "none",
        "get_descendants_down": "none",
        "multi_graph_endpoint_down": "none",
    }
    calls = captured_calls()
    assert {name: who_expanded([calls[name]]) for name in expected} == expected


def returning(*values, tool="query", **arguments):
    return call({"columns": ["x"], "rows": [[each] for each in values]}, tool, **arguments)


CHILD = "http://purl.obolibrary.org/obo/MONDO_0000002"
FETCH = returning(CHILD, tool="get_descendants", uri=TERM)
EXACT = returning("Ada", sparql=PLAIN)
PASTED = returning(
    "Ada", "Bo", sparql=f"SELECT ?g {{ VALUES ?t {{ <{TERM}> <{CHILD}> }} ?g ?p ?t }}"
)
OF_CHILD = returning("Bo", sparql="SELECT ?g { ?g <a:p> obo:MONDO_0000002 }")
WALKED = returning("Ada", "Bo", sparql=WALK)


@pytest.mark.parametrize(
    ("calls", "rows", "who"),
    [
        ([FETCH, EXACT], ["Ada"], "none"),
        ([FETCH, EXACT], ["ada"], "none"),
        ([EXACT, WALKED], ["Ada"], "none"),
        ([WALKED, EXACT], ["Ada"], "none"),
        ([FETCH, expanded(4)], ["a:g"], "server"),
        ([EXACT, WALKED], ["Bo", "Ada"], "agent"),
        ([FETCH, PASTED], ["Ada", "Bo"], "agent"),
        ([FETCH, OF_CHILD, EXACT], ["Ada", "Bo"], "agent"),
        ([FETCH, OF_CHILD, returning(7, sparql='SELECT ?n { ?g <a:name> "Bo" }')], [7], "agent"),
        ([FETCH], ["MONDO:0000002"], "agent"),
        ([call(f"Below it: {CHILD}", "get_descendants", uri=TERM), PASTED], ["Ada", "Bo"], "agent"),
        ([FETCH, PASTED], [2], "agent"),
        ([FETCH, EXACT], [1], "none"),
    ],
)
def test_the_agent_expanded_only_if_its_answer_rests_on_that(calls, rows, who):
    assert who_expanded(calls, Answer(columns=["x"], rows=[[each] for each in rows])) == who
