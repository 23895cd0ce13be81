import contextlib
import json

import pytest

from pytest_okn.gateway import explore
from pytest_okn.gateway.builtin import BuiltinTools
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.gateway.gateway import offer_of
from pytest_okn.gateway.schema_prefixes import SchemaPrefixes
from pytest_okn.graph.endpoint import Endpoint
from pytest_okn.graph.keys import Key
from pytest_okn.graph.prober import Prober
from pytest_okn.graph.store import LocalStore
from pytest_okn.records.graph_specs import Toolset
from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline
from support.project import EXACT
from support.project import GRAPH
from support.proto_okn import oxigraph_with
from support.sparql_server import Reply
from support.sparql_server import SparqlServer


@pytest.fixture(scope="module", params=["files", "empty default graph"])
def source(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("kg") / "kg.trig"
    path.write_text(GRAPH)
    if request.param == "files":
        with contextlib.closing(LocalStore([path], "kg")) as source:
            yield source
    else:
        with oxigraph_with(path) as url:
            yield Endpoint(url)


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
    assert below["not_listed"] == "<http://example.org/bird> itself"
    assert [call.duration_s > 0 for call in gateway.calls] == [True] * 4


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }", 14),
        ("select (count(*) as ?n) where { graph ?g { ?s ?p ?o } ?s ?p ?o } # from", 14),
        ("SELECT (SUM(IF(EXISTS { ?s ?p ?o }, 1, 0)) AS ?n) { ?s ?p ?o }", 14),
        ("SELECT (COUNT(*) AS ?n) FROM <http://example.org/zoo> { ?s ?p ?o }", 8),
    ],
)
def test_a_query_reads_every_graph_unless_it_has_a_from(gateway, query, count):
    assert gateway.call("query", {"sparql": query}).payload["rows"] == [[str(count)]]


@pytest.mark.parametrize(("most", "is_sampled"), [(13, True), (14, False)])
def test_the_schema_reads_a_bounded_number_of_triples(gateway, monkeypatch, most, is_sampled):
    monkeypatch.setattr(explore, "_SCHEMA_TRIPLES", most)
    predicates = gateway.call("get_schema", {}).payload["predicates"]
    assert (sum(map(int, column(predicates, 1))), "sampled" in predicates) == (most, is_sampled)


def test_descendants_have_whatever_label_the_graph_uses(tmp_path):
    (path := tmp_path / "kg.ttl").write_text("""
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        <urn:a> rdfs:subClassOf <urn:top> ; <http://www.w3.org/2004/02/skos/core#prefLabel> "A" .
        <urn:b> rdfs:subClassOf <urn:top> ; rdfs:label "B" .
        <urn:c> rdfs:subClassOf <urn:top> .""")
    with contextlib.closing(LocalStore([path], "kg")) as source:
        gateway = Gateway(BuiltinTools(source), Deadline.after(60))
        rows = gateway.call("get_descendants", {"uri": "urn:top"}).payload["rows"]
    assert rows == [["urn:a", "A"], ["urn:b", "B"], ["urn:c", None]]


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


LABELS = "http://example.org/wikibase#label"
LABELLED = "SELECT * { ?s ?p ?o SERVICE wikibase:label { ?a ?b 'en' } }"


@pytest.mark.parametrize(
    ("query", "is_sent"),
    [
        ("SELECT ?n { ?p rdfs:label ?n ; preset:serviceRoad ?r }", True),
        ("SELECT ?service { ?service a preset:Service }", True),
        ("SELECT ?s COUNT(?service) { ?s preset:service ?service }", True),
        (f"PREFIX wikibase: <http://example.org/wikibase#> {LABELLED}", True),
        (f"ASK {{ SERVICE SILENT <{LABELS}> {{}} }}", True),
        (LABELLED, True),
        (f"PREFIX wikibase: <http://example.org/other#> {LABELLED}", False),
        (f"PREFIXwikibase: <http://example.org/other#> {LABELLED}", False),
        (f"ASK {{ SERVICE <{LABELS}> {{ SERVICE <a:other> {{}} }} }}", False),
        ("ASK { ?s preset:p ?o FILTER(?a<2)SERVICE#>\n<a:other> {} }", False),
        ("PREFIX e: <a:> ASK { SERVICEe:other {} }", False),
        (r"ASK { \u0053ERVICE ?where {} }", False),
    ],
)
def test_only_a_service_that_the_profile_names_is_sent(query, is_sent):
    with SparqlServer(lambda query: Reply(body='{"boolean": true}')) as server:
        tools = BuiltinTools(Endpoint(server.url), [LABELS, "wikibase:label"])
        result = tools.call("query", {"sparql": query}, Deadline.after(60))
    assert (result.is_error, server.queries) == (not is_sent, [query] * is_sent)


@pytest.mark.parametrize("name", ["wikibase:label", "<http://wikiba.se/ontology#label>"])
@pytest.mark.parametrize("prologue", ["", "PREFIX wikibase: <http://wikiba.se/ontology#> "])
def test_wikidatas_labels_are_allowed_in_either_spelling(name, prologue):
    with SparqlServer(lambda query: Reply(body='{"boolean": true}')) as server:
        tools = BuiltinTools(Endpoint(server.url), [name])
        assert not tools.call("query", {"sparql": prologue + LABELLED}, Deadline.after(60)).is_error


def test_a_large_result_is_shown_in_part_and_kept_whole(gateway):
    result = gateway.call("query", {"sparql": "SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }"})
    assert len(result.text) < limits.SHOWN_CHARACTERS + 500
    assert f"of {14**3} rows are shown" in result.text
    assert len(result.payload["rows"]) == 14**3
    gateway.call("submit_answer", {"last_result": True})
    assert len(gateway.submission.rows) == 14**3


def test_one_huge_cell_is_cut_for_the_model_only(gateway):
    result = gateway.call("query", {"sparql": f"SELECT ('{'x' * 50_000}' AS ?x) {{}}"})
    assert "Cells are cut" in result.text
    assert len(result.text) < 1000
    assert result.payload["rows"] == [["x" * 50_000]]


def test_a_cut_schema_keeps_its_flags(tmp_path, monkeypatch):
    (tmp_path / "kg.ttl").write_text("<a:s> <a:p> 1, 2 ; <a:q> 1 ; <a:r> 1 ; <a:t> 1 .")
    monkeypatch.setattr(limits, "SHOWN_CHARACTERS", 300)
    with contextlib.closing(LocalStore([tmp_path / "kg.ttl"], "kg")) as store:
        result = BuiltinTools(store).call("get_schema", {}, Deadline.after(60))
    assert "rows are shown" in result.text
    assert True in json.loads(result.text)["predicates"]["rows"][0]


def test_lookup_prefers_only_a_label_that_grading_takes(tmp_path):
    (tmp_path / "kg.ttl").write_text("""
        @prefix : <http://example.org/> .
        :order a :Order ; :productName "Widget" .
        :product a :Product ; :productName "Widget" .
        :person :name "Wim Ray" ; :firstName "Wim" ; :title "Dr Wi" .
    """)
    query = "SELECT DISTINCT ?thing { ?thing ?p ?o }"
    with contextlib.closing(LocalStore([tmp_path / "kg.ttl"], "kg")) as source:
        found = BuiltinTools(source).call("lookup_uri", {"label": "wi"}, Deadline.after(60))
        key = Key.fetch(query, Prober(source)).with_forms(query, source.select)
        iri = "http://example.org/order"
        order = BuiltinTools(source).call("lookup_uri", {"label": iri}, Deadline.after(60))
    assert order.payload["rows"] == [[iri, "Widget", None]]
    preferred = {(f"<{iri}>", f'"{label}"') for iri, _, label in found.payload["rows"] if label}
    stand_ins = key.forms.columns[0].stand_ins
    assert preferred == {(iri, label) for iri, labels in stand_ins.items() for label in labels}
    assert {label for _, label in preferred} == {'"Widget"', '"Wim Ray"'}


def test_lookup_gives_the_terms_own_label_and_takes_a_curie(tmp_path):
    (tmp_path / "kg.ttl").write_text("""
        @prefix s: <http://www.w3.org/2004/02/skos/core#> .
        <http://purl.obolibrary.org/obo/ZOO_01> s:prefLabel "Eule"@de, "owl"@en ;
            s:altLabel "hooter" .
        <http://example.org/pet/7> s:prefLabel "Bo" .
    """)
    with contextlib.closing(LocalStore([tmp_path / "kg.ttl"], "kg")) as source:
        gateway = Gateway(BuiltinTools(source), Deadline.after(60))
        found = {
            text: [row[1:] for row in gateway.call("lookup_uri", {"label": text}).payload["rows"]]
            for text in ("hoot", "eule", "ZOO:01", "obo:ZOO_01", "pet:7", "ZOO:02")
        }
    assert found == {
        "hoot": [["hooter", "owl"]],
        "eule": [["Eule", "Eule"]],
        "ZOO:01": [["owl", "owl"]],
        "obo:ZOO_01": [["owl", "owl"]],
        "pet:7": [["Bo", "Bo"]],
        "ZOO:02": [],
    }


def test_the_schema_says_what_a_query_must_know(tmp_path):
    (path := tmp_path / "kg.ttl").write_text(
        "@prefix zoo: <http://example.org/> . zoo:bo a zoo:Owl ; zoo:legs 2 ;"
        ' zoo:name "Bo"@en, "B" .'
        " zoo:Chick <http://www.w3.org/2000/01/rdf-schema#subClassOf> zoo:Owl ."
    )
    with contextlib.closing(LocalStore([path], "kg")) as source:
        tools = BuiltinTools(source, data_prefixes=lambda: {"zoo": ["http://example.org/"]})
        gateway = Gateway(tools, Deadline.after(60))
        assert "default graph" in gateway.call("list_graphs", {}).payload["note"]
        schema = gateway.call("get_schema", {}).payload
        below = gateway.call("get_descendants", {"uri": "zoo:Owl"}).payload
    assert list(schema["prefixes"]) == ["rdf", "rdfs", "xsd", "zoo"]
    assert schema["classes"]["rows"] == [["zoo:Owl", "1", "zoo:bo"]]
    assert {row[0]: row[4:] for row in schema["predicates"]["rows"]} == {
        "rdf:type": ["IRI", False],
        "rdfs:subClassOf": ["IRI", False],
        "zoo:legs": ["xsd:integer", False],
        "zoo:name": ["rdf:langString or xsd:string", True],
    }
    assert column(below) == ["Chick"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("query", {"sparql": "SELECT * { ?s ?p ?o }"}),
        ("lookup_uri", {"label": "bird", "max_results": 1}),
    ],
)
def test_a_cut_result_begins_with_its_count(gateway, monkeypatch, tool, arguments):
    monkeypatch.setattr(limits, "SHOWN_CHARACTERS", 300)
    assert gateway.call(tool, arguments).text.startswith('{"count": ')


def test_a_toolset_rewords_a_description(source):
    backend, toolset = BuiltinTools(source), Toolset(describe={"query": "Try me."})
    offered = Gateway(backend, Deadline.after(60), toolset).tools
    assert [tool.name for tool in offered if tool.description == "Try me."] == ["query"]
    assert offer_of(backend, toolset).tools == offered[:-1]


@pytest.mark.parametrize(("uses", "prefixes"), [(3, {}), (30, {"zoo": "http://example.org/zoo/"})])
def test_a_prefix_is_made_up_only_where_it_saves_enough(uses, prefixes):
    iris = [f"http://example.org/zoo/animal{n}" for n in range(uses)]
    assert SchemaPrefixes(dict).choose(iris) == prefixes
