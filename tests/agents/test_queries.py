import json

import pytest

from pytest_okn.agents.queries import gateway_of
from pytest_okn.agents.queries import hand_in_result
from pytest_okn.core.tools import Tool
from pytest_okn.util.errors import EpisodeError
from support.proto_okn import KG
from support.proto_okn import oxigraph_endpoint
from support.proto_okn import server_command


def offer(backend, **arguments):
    backend.tools = [
        Tool(name=name, input_schema={"properties": {argument: {}}})
        for name, argument in arguments.items()
    ]


def test_the_plainest_tool_runs_the_query(backend, make_task):
    offer(backend, search="query", validate_sparql="query", sparql_query="query", run="code")
    gateway = make_task().gateway
    hand_in_result(gateway, ["ASK {}"], {})
    assert (gateway.calls[0].tool, gateway.calls[0].sent) == ("sparql_query", {"query": "ASK {}"})
    assert gateway.submission.rows == [["SCN5A"]]


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ({"search": "query"}, "no tool on offer runs a SPARQL query"),
        ({"query_a": "sparql", "query_b": "sparql"}, "each of query_a, query_b takes a query"),
    ],
)
def test_no_tool_is_guessed(backend, make_task, tools, message):
    offer(backend, **tools)
    with pytest.raises(EpisodeError, match=message):
        hand_in_result(make_task().gateway, ["ASK {}"], {})


def test_only_rows_records_are_answered(make_task):
    with pytest.raises(EpisodeError, match="only answer rows records"):
        gateway_of(make_task(tools=False), "mine")


def test_an_argument_that_nobody_gave_is_no_miss(backend, make_task):
    schema = {"properties": {"sparql": {}, "graph": {}}, "required": ["sparql", "graph"]}
    backend.tools = [Tool(name="query", input_schema=schema)]
    with pytest.raises(EpisodeError, match="needs graph beside the query"):
        hand_in_result(make_task().gateway, ["ASK {}"], {})


@pytest.mark.slow
def test_through_the_real_mcp_proto_okn(project):
    pattern = "?d <https://w3id.org/biolink/vocab/has_phenotype> <http://purl.obolibrary.org/obo/HP_0004942>"
    project.record("kg", f"SELECT DISTINCT ?d {{ GRAPH <{KG}disease-phenotype> {{ {pattern} }} }}")
    reply = {"id": "kg", "query": f"SELECT DISTINCT ?d\nWHERE {{ {pattern} }}"}
    project.write("a.jsonl", json.dumps(reply))
    with oxigraph_endpoint() as endpoint:
        project.profile(
            f"""
            [server]
            command = {json.dumps(server_command(endpoint, "disease-phenotype"))}
            [toolsets.plain]
            pin = {{ query = {{ auto_expand_descendants = false }} }}
            """,
            sparql=f'endpoint = "{endpoint}"',
        )
        run = project.run("corpora/zoo/kg.rq", "--okn-model answers:a.jsonl --okn-tools plain")
    run.assert_outcomes(passed=1)
    assert project.episode(project.result())["calls"][0]["arguments"] == {
        "query_string": reply["query"]
    }
