"""The embedded corpora, the checks and the built-in tools, on a real Virtuoso."""

import contextlib
import json
import shutil
from pathlib import Path

import pytest

from pytest_okn.data import federation_files
from pytest_okn.gateway.builtin import BuiltinTools
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.graph.connect import connect
from pytest_okn.graph.endpoint import Endpoint
from pytest_okn.graph.source import EndpointError
from pytest_okn.records.graph_specs import SparqlSpec
from pytest_okn.util.deadline import Deadline
from support.project import GRAPH
from support.project import verdicts
from support.virtuoso import PASSWORD
from support.virtuoso import USER
from support.virtuoso import virtuoso

pytestmark = pytest.mark.slow  # the server is first loaded with all the embedded data

ROOT = Path(__file__).parents[2]
TYPE_ERROR = "SELECT ?n { ?animal <http://example.org/legs> ?n FILTER(CONTAINS(?n, '2')) }"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("virtuoso")
    (folder / "zoo.trig").write_text(GRAPH + ":zoo { :bo :legs 2 ; :flies true . }")
    with virtuoso(folder, [*federation_files(), folder / "zoo.trig"]) as address:
        yield address


def gateway_to(source):
    return Gateway(BuiltinTools(source), Deadline.after(300))


def test_embedded_records_pass_their_checks_with_the_stores_own_rows(project, address):
    project.write("pytest.ini", "[pytest]\naddopts = -p no_figures\npythonpath = .")
    for folder in ("corpora", "controls"):
        shutil.rmtree(project.path / folder)
        shutil.copytree(ROOT / folder / "embedded", project.path / folder / "embedded")
    endpoint = f"--okn-endpoint={address}/sparql"
    checked = project.run("corpora", "--okn-check --okn-freeze", endpoint, out=None)
    assert checked.ret == 0
    # The keys are now Virtuoso's, and the answers come from the embedded store.
    done = project.run("corpora", "--okn-model baseline:key --okn-keys frozen")
    done.assert_outcomes(passed=len(list(project.path.glob("corpora/**/*.rq"))))


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("lookup_uri", {"label": "heart attack"}),
        ("lookup_uri", {"label": "GO:0006865"}),
        ("get_descendants", {"uri": "GO:0006865"}),
        ("get_descendants", {"uri": "GO:0006865", "max_results": 10_000}),
        ("query", {"sparql": "ASK { ?s ?p ?o }"}),
        ("query", {"sparql": "ASK { <a:absent> ?p ?o }"}),
    ],
)
def test_a_tool_gives_what_it_gives_on_the_store(address, embedded, tool, arguments):
    result = gateway_to(Endpoint(f"{address}/sparql")).call(tool, arguments)
    assert result.payload["rows"]
    assert result.payload == gateway_to(embedded).call(tool, arguments).payload


@pytest.fixture(scope="module")
def embedded():
    with contextlib.closing(connect(SparqlSpec())) as source:
        yield source


def test_graphs_and_their_schemas(address, embedded):
    gateway = gateway_to(Endpoint(f"{address}/sparql"))
    listed = gateway.call("list_graphs", {}).payload["rows"]
    assert all(
        row in listed for row in gateway_to(embedded).call("list_graphs", {}).payload["rows"]
    )
    predicates = gateway.call("get_schema", {"graph": "zoo"}).payload["predicates"]["rows"]
    assert [(row[0].rpartition("/")[2], row[1], *row[4:]) for row in predicates] == [
        ("kind", "4", "IRI", False),
        ("name", "4", "xsd:string", False),
        ("flies", "1", "xsd:boolean", False),
        ("legs", "1", "xsd:integer", False),
    ]


def test_an_agents_type_error_excuses_nothing_even_when_rescored(project, address):
    project.profile(sparql=f'endpoint = "{address}/sparql"')
    project.agent(f'task.gateway.call("query", {{"sparql": {TYPE_ERROR!r}}}); submit(task, "No")')
    assert project.run("-k expand --okn-model scripted").ret == 1
    result = project.result()
    (call, _) = project.episode(result)["calls"]
    assert "HTTP 500" in json.dumps(call["result"])
    assert call["evidence"] == {"trivial_error": None, "repeat": "failed alike", "pending": None}
    project.run("--okn-rescore=run", out="again")
    assert [(each["verdict"], each["upstream"]) for each in (result, project.result("again"))] == [
        ("wrong", [])
    ] * 2


@pytest.mark.parametrize("selected", ["?flies", "(BOUND(?flies) AS ?known)"])
def test_true_is_right_though_virtuoso_says_1(project, address, selected):
    project.profile(sparql=f'endpoint = "{address}/sparql"')
    project.record("flies", f"SELECT {selected} {{ ?bird <http://example.org/flies> ?flies }}")
    project.agent("submit(task, True)")
    assert verdicts(project.drive("scripted", only="flies")) == ["correct"]


def test_a_digest_login(address):
    def behind(password):
        return Endpoint(f"{address}/sparql-auth".replace("//", f"//{USER}:{password}@"))

    endpoint = behind(PASSWORD)
    assert [endpoint.select("ASK {}").as_answer().rows for _ in range(2)] == [[["true"]]] * 2
    with pytest.raises(EndpointError, match="HTTP 401"):
        behind("mistyped").select("ASK {}")
