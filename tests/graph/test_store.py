import contextlib
import gzip
import json
import resource
import signal
import sys

import pytest

from pytest_okn.graph import store
from pytest_okn.graph.connect import connect
from pytest_okn.graph.readonly import syntax_error
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.store import LocalStore
from pytest_okn.records.graph_specs import SparqlSpec
from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import StopRun
from pytest_okn.util.processes import guarded_process
from support.project import GRAPH
from support.sparql_server import SparqlServer

TRIPLE = '<http://e/s> <http://e/p> "é"'
XML = (
    '<?xml version="1.0"?><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="http://e/s"><p xmlns="http://e/">é</p></rdf:Description></rdf:RDF>'
)
FILES = {
    "a.ttl": f"{TRIPLE} .",
    "a b.NT": f"{TRIPLE} .\r\n",
    "a.nq": f"{TRIPLE} <http://e/g> .",
    "a.trig": f"<http://e/g> {{ {TRIPLE} }}",
    "a.rdf": XML,
    "a.jsonld": '{"@context": {"p": "http://e/p"}, "@id": "http://e/s", "p": "é"}',
}
OBJECTS = "SELECT ?o { ?s ?p ?o }"
RUNAWAY = f"SELECT (COUNT(*) AS ?n) {{ {' '.join(f'?s{n} ?p{n} ?o{n} .' for n in range(9))} }}"


@pytest.fixture
def _own_process(monkeypatch):
    """Each store starts and ends a process, as it does for users, and takes none from the pool."""
    monkeypatch.setattr("pytest_okn.graph.worker.guarded_process", guarded_process)


@pytest.fixture
def opened(tmp_path):
    with contextlib.ExitStack() as stack:

        def opened(name="kg.trig", content=GRAPH):
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
            return stack.enter_context(contextlib.closing(LocalStore([tmp_path / name], name)))

        yield opened


@pytest.fixture(scope="module")
def empty():
    with contextlib.closing(LocalStore([], "empty")) as source:
        yield source


def cells(source, query):
    return [row[0] for row in source.select(query).as_answer().rows]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_formats_plain_and_gzipped(opened, name, encoding):
    content = FILES[name].encode(encoding)
    assert cells(opened(name, content), OBJECTS) == ["é"]
    assert cells(opened(f"{name}.gz", gzip.compress(content)), OBJECTS) == ["é"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ttl", "<a> <b> .", "not valid Turtle.*line 1"),
        ("a.ttl", f"{TRIPLE} .".encode("cp1252"), "UTF-8"),
        ("a.ttl.gz", "plain", "not valid Turtle"),
        ("a.ttl.gz", gzip.compress(GRAPH.encode())[:-20], "not valid Turtle"),
        ("a.ttl.gz", "", "is empty. It may be cut off"),
        ("a.csv", "", "unknown format. A table has to be mapped"),
        ("a.hdt", "", "`hdt2rdf a.hdt a.nt`"),
        ("a.ttl.bz2", "", "`bunzip2 --keep a.ttl.bz2`"),
        ("a.owl", "Prefix(:=<http://e/>)", "`robot convert --input a.owl --output a.ttl`"),
        ("a.json", '{"rows": []}', "no triples"),
        *((name, FILES[name][:-9], "may be cut off") for name in FILES),
        ("a.rdf", XML.removesuffix("</rdf:RDF>"), "may be cut off"),
    ],
    ids=lambda value: str(value)[:12] if isinstance(value, str) else "bytes",
)
def test_bad_data_is_named(opened, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        opened(name, content).open()


def test_a_remote_context_is_never_fetched(opened):
    with SparqlServer() as listener, pytest.raises(InputError, match="never fetched"):
        opened("a.jsonld", json.dumps({"@context": listener.url, "@id": "a:s", "p": 1})).open()
    assert listener.requests == []


def test_a_folder_is_the_rdf_files_in_it(tmp_path):
    files = {
        "a.ttl": "<a:s> <a:p> 1 .",
        "deep/b.json": '{"@id": "a:s", "a:p": 2}',
        "deep/c.XML": XML,
        "README.md": "Not data.",
        "catalog.xml": "<catalog/>",
        "package.json": "{}",
        ".git/old.ttl": "<a:s> <a:p> 0 .",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    with contextlib.closing(LocalStore([tmp_path, tmp_path / "a.ttl"], "kg")) as source:
        assert sorted(cells(source, OBJECTS)) == ["1", "2", "é"]
    (tmp_path / "more.hdt").touch()
    with pytest.raises(InputError, match=r"more\.hdt: .*Convert it"):
        LocalStore([tmp_path], "kg").open()
    (tmp_path / "none").mkdir()
    with pytest.raises(InputError, match="the folder has no file named"):
        LocalStore([tmp_path / "none"], "kg")


@pytest.mark.parametrize("first", ["<a:g>", ""])
def test_a_triple_in_two_graphs_counts_once(opened, first):
    source = opened(content=f"{first} {{ _:s <a:p> 1 }} <a:h> {{ _:s <a:p> 1, 2 }}")
    assert sorted(cells(source, OBJECTS)) == ["1", "2"]
    assert len(cells(source, "SELECT ?s { ?s ?p 1 GRAPH <a:h> { ?s ?p ?o } }")) == 2


@pytest.mark.usefixtures("_own_process")
def test_data_that_changes_stops_the_run_and_data_that_is_touched_does_not(opened, tmp_path):
    source = opened("a.ttl", "<a:s> <a:p> 1 .")
    (tmp_path / "a.ttl").write_text("<a:s> <a:p> 1 .")
    source.open()
    (tmp_path / "a.ttl").write_text("<a:s> <a:p> 22 .")
    assert cells(source, OBJECTS) == ["1"]  # an episode that is under way can finish
    with pytest.raises(StopRun, match=r"a\.ttl changed during the run"):
        source.open()
    source.close()
    with pytest.raises(StopRun):
        source.select(OBJECTS)


def test_from_is_honoured_and_no_from_means_every_graph(opened):
    source = opened()
    count = "SELECT (COUNT(*) AS ?n) {} {{ ?s ?p ?o }}"
    assert cells(source, count.format("")) == ["14"]
    assert cells(source, count.format("FROM <http://example.org/zoo>")) == ["8"]


@pytest.mark.usefixtures("_own_process")
def test_a_runaway_query_is_killed_and_the_next_one_runs(opened):
    source = opened()
    source.open()
    with pytest.raises(QueryError, match="stopped after"):
        source.select(RUNAWAY, Deadline.after(0.2))
    assert cells(source, "ASK {}") == ["true"]


@pytest.mark.usefixtures("_own_process")
def test_a_query_that_uses_up_its_processor_time_is_at_fault(opened):
    source = opened()
    source.timeout = 0.2
    with pytest.raises(QueryError, match=r"stopped after"):
        source.select(RUNAWAY)


@pytest.mark.parametrize(("timeout", "deadline_s"), [(0.3, 60), (60, 1.5)])
@pytest.mark.usefixtures("_own_process")
def test_a_store_that_gets_no_processor_time_is_an_outage(opened, timeout, deadline_s):
    source = opened()
    source.timeout = timeout
    source.open()
    source._worker._process.send_signal(signal.SIGSTOP)
    with pytest.raises(EndpointError, match="machine is too busy"):
        source.select(OBJECTS, Deadline.after(deadline_s))
    assert len(cells(source, OBJECTS)) == 14


def test_the_embedded_graphs_give_a_shared_triple_once():
    label = "<http://purl.obolibrary.org/obo/MONDO_0018997> "
    label += "<http://www.w3.org/2000/01/rdf-schema#label> ?o"
    with contextlib.closing(connect(SparqlSpec())) as source:
        assert len(cells(source, f"SELECT ?o {{ GRAPH ?g {{ {label} }} }}")) > 1
        assert cells(source, f"SELECT ?o {{ {label} }}") == ["Noonan syndrome"]


def test_booleans_match_in_any_case(empty):
    query = "SELECT ?x { VALUES ?x { TRUE False 'TRUE' } FILTER(BOUND(?x) = True) }"
    assert syntax_error(query) is None
    assert cells(empty, query) == ["true", "false", "TRUE"]


@pytest.mark.usefixtures("_own_process")
def test_a_query_that_crashes_the_engine_is_only_an_error(opened):
    source = opened()
    with pytest.raises(QueryError):
        source.select(f"ASK {{ FILTER({'(' * 10**5}1{')' * 10**5}) }}")
    assert cells(source, "ASK {}") == ["true"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps the limit")
@pytest.mark.usefixtures("_own_process")
def test_the_engines_memory_is_bounded(opened):
    source = opened()
    source.open()
    _, most = resource.prlimit(source._worker._process.pid, resource.RLIMIT_DATA)
    assert 0 < most <= limits.STORE_BYTES


@pytest.mark.usefixtures("_own_process")
def test_the_cache_follows_the_content_and_survives_damage(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_MOST_BYTES_IN_MEMORY", 0)
    monkeypatch.setenv("OKN_CACHE_DIR", str(tmp_path / "cache"))
    assert cells(opened("a.ttl", "<a:s> <a:p> 1 ."), OBJECTS) == ["1"]
    (current,) = tmp_path.glob("cache/stores/*/CURRENT")
    built = current.stat().st_mtime_ns
    assert cells(opened("a.ttl", "<a:s> <a:p> 1 ."), OBJECTS) == ["1"]
    assert current.stat().st_mtime_ns == built
    current.write_text("damaged")
    assert cells(opened("a.ttl", "<a:s> <a:p> 1 ."), OBJECTS) == ["1"]
    assert cells(opened("a.ttl", "<a:s> <a:p> 2 ."), OBJECTS) == ["2"]


@pytest.mark.parametrize("is_running", [False, True])
@pytest.mark.usefixtures("_own_process")
def test_damaged_tables_in_the_cache_are_rebuilt(opened, tmp_path, monkeypatch, is_running):
    monkeypatch.setattr(store, "_MOST_BYTES_IN_MEMORY", 0)
    monkeypatch.setenv("OKN_CACHE_DIR", str(tmp_path / "cache"))
    source = opened()
    source.open()
    if not is_running:
        source.close()
    for table in tmp_path.glob("cache/stores/*/*.sst"):
        with table.open("r+b") as file:
            file.write(bytes(40))
    assert len(cells(source, OBJECTS)) == 14


def test_a_slow_path_is_told_how_to_finish(opened):
    source = opened()
    source.open()
    path = "?t (<a:p>|<a:q>)* <a:top>"
    with pytest.raises(QueryError) as raised:
        source.select(RUNAWAY.replace("}", f"OPTIONAL {{ {path} }} }}"), Deadline.after(0.2))
    assert str(raised.value).endswith(f"{{ SELECT DISTINCT ?t {{ {path} }} }}")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * { SERVICE <URL> { ?s ?p ?o } }",
        "select * { service silent <URL> { ?s ?p ?o } }",
        "SELECT * { ?s ?p ?o.SERVICE<URL>{} }",
        "PREFIX e: <URL> SELECT * { SERVICEe: { ?s ?p ?o } }",
        "SELECT * { BIND(1 AS ?a) FILTER(?a<2)SERVICE#>\n<URL> { ?s ?p ?o } }",
        r"SELECT * { \u0053ERVICE <URL> { ?s ?p ?o } }",
        "LOAD <URL>",
        "CLEAR ALL",
        "CONSTRUCT WHERE { ?s ?p ?o }",
    ],
)
def test_a_query_cannot_fetch_or_write(opened, query):
    source = opened()
    with SparqlServer() as listener:
        query = query.replace("URL", listener.url)
        with pytest.raises(QueryError):
            source.select(query)
        syntax_error(query)
    assert listener.requests == []
    assert len(cells(source, OBJECTS)) == 14


def test_from_fetches_and_opens_nothing(opened, tmp_path):
    source = opened()
    with SparqlServer() as listener:
        for graph in (listener.url, (tmp_path / "kg.trig").as_uri()):
            assert cells(source, f"SELECT ?o FROM <{graph}> {{ ?s ?p ?o }}") == []
    assert listener.requests == []


def test_the_word_service_is_fine_anywhere_else(opened):
    query = 'PREFIX service: <a:Service> SELECT ?service { BIND("SERVICE" AS ?service) } # service'
    assert cells(opened(), query) == ["SERVICE"]


def test_parsing_does_not_run():
    assert syntax_error(RUNAWAY.replace("?s0 ?p0 ?o0 .", "VALUES ?x { 1 2 }")) is None
    assert "Syntax error" in syntax_error("SELECT * {")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * { ?s rdfs:label [] ; a _:b }", "The prefix rdfs: is not declared"),
        ("PREFIX a: <a:> SELECT * { a:s b:p :o }", "The prefixes b:, : are not declared"),
        ("SELECT * {\n ?s ?p 'é😀' .\n FILTER(?s > ) }", "on line 3, near `) }`"),
        ("SELECT * { ?s ?p ?o } LIMIT 1 ORDER BY ?s", "near `ORDER BY ?s`"),
        ("SELECT * { ?s ?p ?o ", "at the end of the query. The query has 1 { and 0 }"),
        ("SELECT ?s COUNT(?o) { ?s ?p ?o } GROUP BY ?s", "(... AS ?name)"),
        ("ASK { { SELECT ?s (SUM(?o) AS ?n) { ?s ?p ?o } } ?a ?b ?c }", "grouped or aggregated"),
        ("SELECT * { ?s ?p ?o BIND(1 AS ?o) } LIMIT 10000", "BIND is overriding"),
        ("SELECT * { ?s ?p 'a }", "The string 'a } is not closed"),
        ("SELECT * { ?s http://e/p ?o }", "between < and >"),
        ("SELECT * { ?s <p> ?o }", "<p> is not an absolute IRI"),
    ],
)
def test_a_syntax_error_is_short_and_names_its_cause(empty, query, message):
    with pytest.raises(QueryError) as raised:
        empty.select(query)
    assert message in str(raised.value)
    assert len(str(raised.value)) < 160
    assert syntax_error(query) == str(raised.value)


@pytest.mark.parametrize(
    ("cast", "expected"),
    [
        ('xsd:int(" +042 ")', "42"),
        ('xsd:int("2") + xsd:long(3)', "5"),
        ("xsd:int(-3.9)", "-3"),
        ("xsd:short(1.5e2)", "150"),
        ("xsd:int(true)", "1"),
        ("xsd:int(2147483647)", "2147483647"),
        ("xsd:byte(-128)", "-128"),
        ("xsd:nonNegativeInteger(0)", "0"),
        ("xsd:anyURI(<a:b>)", "a:b"),
        *((cast, None) for cast in ('xsd:int("3.9")', 'xsd:int("1_0")', 'xsd:int("1"@en)')),
        *((cast, None) for cast in ("xsd:int(2147483648)", "xsd:byte(128)", "xsd:unsignedInt(-1)")),
        *((cast, None) for cast in ("xsd:positiveInteger(0)", "xsd:int(<a:b>)", "xsd:int(1, 2)")),
        *((cast, None) for cast in ('xsd:int("NaN"^^xsd:double)', "xsd:anyURI(1)")),
    ],
)
def test_casts_that_other_engines_have(empty, cast, expected):
    query = f"PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> SELECT ({cast} AS ?x) {{}}"
    assert cells(empty, query) == [expected]


@pytest.mark.parametrize("name", ["1.1.1.353", "1.-.-.-", "A.B%40c.org", r"J\._R._R._T", "c:U.S.A"])
def test_a_prefixed_name_may_have_many_dots(empty, name):
    query = f"PREFIX e: <urn:e:> SELECT ?x {{ VALUES ?x {{ e:{name} 'e:a.b.c' }} }}"
    assert syntax_error(query) is None
    assert cells(empty, query) == ["urn:e:" + name.replace("\\", ""), "e:a.b.c"]
