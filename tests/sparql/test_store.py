import contextlib
import gzip

import pytest

from pytest_okn.core.deadline import Deadline
from pytest_okn.core.errors import InputError
from pytest_okn.sparql import store
from pytest_okn.sparql.source import QueryError
from pytest_okn.sparql.store import LocalStore
from pytest_okn.sparql.syntax import syntax_error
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
}
OBJECTS = "SELECT ?o { ?s ?p ?o }"
RUNAWAY = f"SELECT (COUNT(*) AS ?n) {{ {' '.join(f'?s{n} ?p{n} ?o{n} .' for n in range(9))} }}"


@pytest.fixture
def opened(tmp_path):
    with contextlib.ExitStack() as stack:

        def opened(name="kg.trig", content=GRAPH):
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
            return stack.enter_context(contextlib.closing(LocalStore([tmp_path / name], name)))

        yield opened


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
        ("a.csv", "", "unknown format"),
    ],
    ids=range(5),
)
def test_bad_data_is_named(opened, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        opened(name, content).open()


def test_from_is_honoured_and_no_from_means_every_graph(opened):
    source = opened()
    count = "SELECT (COUNT(*) AS ?n) {} {{ ?s ?p ?o }}"
    assert cells(source, count.format("")) == ["14"]
    assert cells(source, count.format("FROM <http://example.org/zoo>")) == ["8"]


def test_a_runaway_query_is_killed_and_the_next_one_runs(opened):
    source = opened()
    source.open()
    with pytest.raises(QueryError, match="stopped after"):
        source.select(RUNAWAY, Deadline.after(0.2))
    assert cells(source, "ASK {}") == ["true"]


def test_a_query_that_crashes_the_engine_is_only_an_error(opened):
    source = opened()
    with pytest.raises(QueryError):
        source.select(f"ASK {{ FILTER({'(' * 10**5}1{')' * 10**5}) }}")
    assert cells(source, "ASK {}") == ["true"]


def test_the_cache_follows_the_content_and_survives_damage(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_WORTH_CACHING_BYTES", 0)
    monkeypatch.setenv("OKN_CACHE_DIR", str(tmp_path / "cache"))
    assert cells(opened("a.ttl", "<a:s> <a:p> 1 ."), OBJECTS) == ["1"]
    (current,) = tmp_path.glob("cache/stores/*/CURRENT")
    built = current.stat().st_mtime_ns
    assert cells(opened("a.ttl", "<a:s> <a:p> 1 ."), OBJECTS) == ["1"]
    assert current.stat().st_mtime_ns == built
    current.write_text("damaged")
    assert cells(opened("a.ttl", "<a:s> <a:p> 1 ."), OBJECTS) == ["1"]
    assert cells(opened("a.ttl", "<a:s> <a:p> 2 ."), OBJECTS) == ["2"]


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
    assert "error at 1:" in syntax_error("SELECT * {")
