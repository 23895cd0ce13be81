"""A tool's exception: the server's crash, or its refusal of the agent's call."""

import pytest

from pytest_okn.core.offer import Offer
from pytest_okn.core.tools import Tool
from pytest_okn.gateway.blame import faults_of_calls
from pytest_okn.gateway.crashes import misfits
from support.calls import call

SCHEMA = {"type": "object", "properties": {"graph": {"type": "string"}}, "required": ["graph"]}
OFFER = Offer(tools=[Tool(name="get_schema", input_schema=SCHEMA)])
RAISED = "Error executing tool get_schema"


def blame(message, *others, **arguments):
    failed = call(message, "get_schema", is_error=True, **arguments)
    fault = faults_of_calls([failed, *others], OFFER)[0]
    return f"{fault.party} {fault.kind}"


@pytest.mark.parametrize(
    "message",
    [
        f"{RAISED}: run() got an unexpected keyword argument 'format'",
        f"{RAISED}: 'NoneType' object has no attribute 'graph'",
        f"{RAISED}: 'predicates'",
        f"{RAISED}: the cache is in a bad way",
        RAISED,
        "Cannot read properties of undefined (reading 'map')",
        "MCP error -32603: rows.map is not a function",
        'Traceback (most recent call last):\n  File "s.py", line 1\nZeroDivisionError: by zero',
    ],
)
def test_a_crash_on_a_call_that_fits_is_the_servers(message):
    assert blame(message, graph="parks") == "upstream tool-crashed"


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        (f"{RAISED}: Unknown graph: 'park'", {"graph": "park"}),
        (f"{RAISED}: 'park'", {"graph": "park"}),
        (f"{RAISED}: graph is one of a, b", {"graph": "park"}),
        (f"{RAISED}: call list_graphs first", {"graph": "parks"}),
        ("MCP error -32603: that was not found", {"graph": "park"}),
        (f"{RAISED}: 'int' object has no attribute 'lower'", {"graph": 3}),
        ("MCP error -32603: boom", {}),
        (f"{RAISED}: got an unexpected keyword argument 'deep'", {"graph": "parks", "deep": 1}),
        ("No graph is called Service Unavailable.", {"graph": "Service Unavailable"}),
    ],
)
def test_a_refusal_or_a_call_that_does_not_fit_is_the_agents(message, arguments):
    assert blame(message, **arguments).startswith("agent ")


def test_an_argument_that_another_call_got_away_with_is_not_the_mistake():
    worked = call({"rows": []}, "describe", graph="parks")
    assert blame(f"{RAISED}: 'parks'", worked, graph="parks") == "upstream tool-crashed"


def test_a_crash_on_a_query_is_the_servers_only_if_the_query_is_valid():
    message = "Error executing tool query: list index out of range"
    calls = [call(message, is_error=True, sparql=q) for q in ("ASK { ?s ?p ?o }", "ASK { ?s ?p")]
    assert [fault.kind for fault in faults_of_calls(calls, None)] == ["tool-crashed", "bad-query"]


@pytest.mark.parametrize("schema", [{"type": "nonsense"}, {"$ref": "other.json"}])
def test_a_schema_that_cannot_be_applied_forbids_nothing(schema):
    assert misfits(Tool(name="t", input_schema=schema), {"a": 1}) == []
