"""Whose a miss is when the server's rows are not the graph's. The server's replies are scripted."""

import contextlib
import shutil

import pytest

from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.offer import Offer
from pytest_okn.core.offer import ServerInfo
from pytest_okn.core.tools import Tool
from pytest_okn.gateway.blame import classify
from pytest_okn.gateway.submission import BadSubmission
from pytest_okn.gateway.submission import read_submission
from pytest_okn.graph.store import MissingData
from pytest_okn.records.reader import read_records
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.folder import Try
from pytest_okn.runs.grader import Grader
from pytest_okn.runs.options import Options
from pytest_okn.runs.stop_rules import StopRules
from support.calls import call

PREFIX = "PREFIX : <http://example.org/> "
GRAPH = """\
@prefix : <http://example.org/> .
:parks { :a :name "Ash" ; :kind :park . :b :name "Bell" ; :kind :park . :c :name "Cold" ; :kind :wood .
         :d :name "Dale" ; :kind :farm }
:farms { :e :name "Eden" ; :kind :farm }
<https://purl.org/okn/frink/kg/ubergraph> { :wood <http://www.w3.org/2000/01/rdf-schema#subClassOf> :park }
"""  # noqa: E501
RIGHT = PREFIX + "SELECT ?n WHERE { ?p :name ?n ; :kind ?k FILTER(?k != :farm) }"
BARE = PREFIX + "SELECT ?n WHERE { ?p :name ?n ; :kind :park }"
IN_GRAPH = (
    PREFIX + "SELECT ?n WHERE { GRAPH :parks { ?p :name ?n ; :kind ?k FILTER(?k != :farm) } }"
)
TWO = {"columns": ["n"], "data": [["Ash"], ["Bell"]], "count": 2}
NONE = {"columns": ["n"], "data": [], "count": 0}
ALL = {"columns": ["n"], "data": [["Ash"], ["Bell"], ["Cold"]]}
SCHEMA = {"properties": {"graph_name": {}, "query_string": {}, "lang": {"default": "en"}}}
OFFER = Offer(server=ServerInfo(name="parks"), tools=[Tool(name="query", input_schema=SCHEMA)])


def asked(payload, query=RIGHT, graph="parks", **more):
    return call(payload, query_string=query, **({"graph_name": graph} if graph else {}), **more)


def expanded(payload, size):
    return payload | {"ontology_expansion": {"expanded_uris": {"http://example.org/park": size}}}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    root = tmp_path_factory.mktemp("parks")
    (root / "kg.trig").write_text(GRAPH)
    (root / "q.rq").write_text(f"#+ summary: Name the parks.\n#+ tags: [parks]\n{IN_GRAPH}")
    with contextlib.closing(Bench(Options(root=root, data=[root / "kg.trig"]))) as bench:
        yield bench


def graded(bench, path, *calls, earlier=None, offer=OFFER):
    folder = RunFolder(path)
    folder.save_offer(offer)
    (record,) = read_records(bench.options.root / "q.rq", ".")
    episode_id = EpisodeId(corpus=".", record="q", model="m")
    question = bench.question(record, folder, {episode_id: earlier} if earlier else {})
    answer = None
    with contextlib.suppress(BadSubmission):
        answer = read_submission({"last_result": True}, calls)
    episode = Episode(
        id=episode_id,
        status="finished",
        started="",
        system="",
        prompt="",
        offer=offer.hash,
        calls=list(calls),
        submission=answer,
    )
    grader = Grader(bench.options, folder, StopRules(folder.scratch, None, 5), classify)
    grader.prepare(question)
    return grader.graded(question, episode_id, [Try(path / "episodes" / "e.json", episode)])


@pytest.mark.parametrize(
    "calls",
    [
        [asked(TWO)],
        [asked(NONE), asked(NONE, BARE.replace(":kind", ":sort"))],
        [asked("No results found.")],
        [asked(NONE, IN_GRAPH)],
        [asked(TWO, graph="http://example.org/parks")],
        [asked(TWO, f"{RIGHT} LIMIT 10", limit=100, format="json", lang="en")],
        [asked(ALL | {"data": [["Ash"], ["Bell"], ["Dale"]]}, f"{RIGHT} ORDER BY ?n LIMIT 3")],
        [asked(TWO | {"truncated": False, "schema_warnings": [{"type": "schema_not_fetched"}]})],
        [asked(expanded(NONE, 2), BARE)],
        [asked(expanded(TWO, 1), BARE)],
        [asked(expanded(NONE, 7), BARE)],
        [call({"columns": [], "data": []}, "multi_graph_query", queries={"parks": RIGHT})],
    ],
)
def test_other_rows_than_the_graphs_give_are_the_servers(bench, tmp_path, calls):
    result = graded(bench, tmp_path, *calls)
    assert (result.verdict, result.diagnoses, result.cause) == ("upstream", [], None)
    assert [(fault.kind, fault.call) for fault in result.upstream] == [("other-rows", 0)]
    assert result.tool_usage.tools[calls[0].tool].upstream_errors == 1


@pytest.mark.parametrize(
    "calls",
    [
        [asked(TWO, BARE)],
        [asked(NONE, graph="farms")],
        [asked(NONE, graph="nowhere")],
        [asked(NONE, graph=None)],
        [asked(TWO | {"truncated": True})],
        [asked(TWO | {"total": 3})],
        [asked(TWO | {"next_cursor": "x"})],
        [asked(TWO | {"note": "Results were limited to 2."})],
        [asked("| n |\n|---|\n| Ash |\n| Bell |\n\nOutput truncated.")],
        [asked(TWO, limit=2)],
        [asked(TWO, offset=1)],
        [asked(TWO, lang="de")],
        [asked(TWO | {"expanded_terms": ["a:b"]})],
        [asked(TWO | {"ontology_expansion": {"expanded": True}})],
        [asked(expanded(TWO, 7), BARE)],
        [asked(expanded(NONE, 7), BARE, max_depth=1)],
        [asked(expanded(TWO, 1), BARE, max_depth=0)],
        [asked(ALL | {"data": [["Ash"], ["Bell"], ["Dale"]]}, f"{RIGHT} LIMIT 3")],
        [asked(TWO), asked(ALL, f"{RIGHT} "), asked(TWO, BARE)],
    ],
)
def test_what_the_server_declared_or_the_call_asked_for_is_the_agents(bench, tmp_path, calls):
    result = graded(bench, tmp_path, *calls)
    assert result.verdict in ("wrong", "no_answer")
    assert result.upstream == []


def test_the_built_in_tools_are_not_gone_around(bench, tmp_path):
    built_in = Offer(tools=OFFER.tools)
    assert graded(bench, tmp_path, asked(TWO), offer=built_in).verdict == "wrong"


def test_probes_ask_in_the_graph_that_the_call_named(bench, tmp_path):
    """Over all the graphs, the mended query would find Eden too."""
    query = PREFIX + 'SELECT ?n WHERE { ?p :name ?n FILTER(?n != "Dale") } LIMIT 2'
    result = graded(bench, tmp_path, asked(TWO, query))
    assert (result.verdict, result.is_proved) == ("wrong", True)
    assert "FROM" not in result.diagnoses[0].evidence


def test_no_probes_means_no_query(bench, tmp_path):
    sparing = Bench(bench.options.model_copy(update={"probes": 0}), source=bench.source)
    result = graded(sparing, tmp_path, asked(TWO))
    assert result.verdict == "wrong"
    assert any("--okn-probes is 0" in note for note in result.notes)


def test_the_finding_needs_no_graph_the_second_time(bench, tmp_path):
    first = graded(bench, tmp_path, asked(TWO))
    offline = Bench(bench.options, source=MissingData(bench.source.name, "It is gone."))
    assert graded(offline, tmp_path, asked(TWO)).upstream == first.upstream
    shutil.rmtree(tmp_path / "probes")
    assert graded(offline, tmp_path, asked(TWO), earlier=first).upstream == first.upstream
    unknown = graded(offline, tmp_path, asked(TWO))
    assert unknown.verdict == "wrong"
    assert any("the server may be at fault" in note for note in unknown.notes)
