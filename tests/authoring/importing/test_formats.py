from pathlib import Path

import pytest

from pytest_okn.graph.keys import Key
from pytest_okn.graph.readonly import parses

ROOT = Path(__file__).parents[3]
ORCHARD = ROOT / "docs/orchard/questions.yml"
CASES = ROOT.parent / "shared/cases"
QUERY = "SELECT ?s { ?s ?p ?o }"


def test_text2sparql(importer):
    records = importer.run(ORCHARD)
    assert list(records) == [f"orchard-{n}" for n in "1234"]
    record = records["orchard-3"]
    assert record.summary == "List the trees by their yield, the largest first."
    assert (record.id, record.dataset) == ("3", "http://example.org/orchard/")
    assert (record.categories, record.tags) == (["SELECT", "ORDER"], [])
    assert record.query.startswith("PREFIX : <http://example.org/orchard/>\nSELECT ?tree")
    assert [n for n, r in records.items() if "#+ ordered: true" in r.path.read_text()] == [
        "orchard-3"
    ]
    assert "Skipped 1: its query is a CONSTRUCT" in importer.said
    assert "questions.yml: id 5" in importer.said
    assert "pytest out --okn-data=GRAPH.ttl --okn-check" in importer.said


def test_languages_share_a_folder(importer):
    importer.run(ORCHARD)
    records = importer.run(ORCHARD, "--language", "DE")
    assert records["orchard-2-de"].summary == "Wie viele Apfelbäume gibt es?"
    assert records["orchard-2"].summary == "How many apple trees are there?"
    assert "Skipped 2: it has no wording in de. --language can be: en." in importer.said


def test_yaml_scalars_stay_as_written(importer):
    text = "questions:\n- id: 010\n  features: null\n  question: {no: Hvem}\n  query: ASK {}"
    record = importer("q.yml", text, "--language", "no")["q010-no"]
    assert (record.id, record.categories) == ("010", [])


def qald(id, answers, query=QUERY, **more):
    wordings = [{"language": "de", "string": "Wer?"}, {"language": "en", "string": f"Who {id}?"}]
    return {"id": id, "question": wordings, "query": {"sparql": query}, "answers": answers, **more}


def result(column, *values):
    rows = [{column: {"type": "uri", "value": value}} for value in values]
    return [{"head": {"vars": ["uri"]}, "results": {"bindings": rows}}]


def test_qald(importer):
    questions = [
        qald(1, result("uri", "urn:b", "urn:a"), answertype="resource", aggregation="true"),
        qald(2, [{"head": {}, "results": {}, "boolean": False}], "ASK {}"),
        qald(3, result("other", "urn:c")),
        qald(4, result("uri")),
        qald(5, []),
        qald(6, ["nonsense"]),
        qald(7, result("uri", "urn:a"), "OUT OF SCOPE"),
    ]
    records = importer("qald.json", {"dataset": {"id": "mine"}, "questions": questions})
    assert list(records) == ["q1", "q2", "q3"]
    assert (records["q1"].dataset, records["q1"].summary) == ("mine", "Who 1?")
    assert records["q1"].categories == ["resource", "aggregation"]
    assert [Key.load(Path(f"out/keys/{name}.json")).rows for name in records] == [
        [["<urn:a>"], ["<urn:b>"]],
        [["false"]],
        [["<urn:c>"]],
    ]
    assert "Skipped 2: its published answer is empty" in importer.said
    assert "Skipped 1: its answers are not one SPARQL JSON result" in importer.said
    assert "Skipped 1: its query is neither a SELECT nor an ASK" in importer.said


def test_qald_5_lists_bare_values(importer):
    body = [{"language": "en", "string": "Who?"}]
    values = {"1": ["http://example.org/a", "Ada"], "2": ["true"]}
    questions = [
        {"id": id, "body": body, "query": QUERY, "answers": [{"string": each} for each in strings]}
        for id, strings in values.items()
    ]
    records = importer("qald.json", {"questions": questions})
    assert [Key.load(Path(f"out/keys/{name}.json")).rows for name in records] == [
        [['"Ada"'], ["<http://example.org/a>"]],
        [["true"]],
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.json", {"questions": [{"id": 7, "question": {"string": "Who?"}, "query": QUERY}]}),
        ("q.jsonl", [{"_id": "7", "corrected_question": "Who?", "sparql_query": QUERY}]),
        ("q.jsonl", [{"uid": 7.0, "question": {"en_GB": "Who?"}, "sparql": QUERY}]),
        ("q.csv", f"ID,Question,SPARQL query\n7.0,Who?,{QUERY}"),
    ],
)
def test_other_spellings_of_one_question(importer, name, content):
    record = importer(name, content)["q7"]
    assert (record.id, record.summary, record.query) == ("7", "Who?", QUERY)


def test_no_break_spaces_stay_only_in_strings(importer):
    copied = {"question": "Who\xa0else?", "query": 'ASK\xa0{\xa0?s ?p "a\xa0b" }'}
    record = importer("q.jsonl", [copied])["who-else"]
    assert (record.summary, record.query) == ("Who else?", 'ASK { ?s ?p "a\xa0b" }')
    assert "Look at" not in importer.said


def test_a_query_that_does_not_parse_is_imported_and_named(importer):
    rows = [{"id": "odd", "question": "How many?", "query": "SELECT COUNT(?s) { ?s ?p ?o }"}]
    assert list(importer("q.jsonl", rows)) == ["odd"]
    assert "Look at 1: it is not standard SPARQL" in importer.said


def example(name, form, query, comment='"Who?"@en'):
    return f"""
    @prefix sh: <http://www.w3.org/ns/shacl#> .
    <https://sparql.example.org/examples/{name}> sh:{form} "{query}" ;
        <http://www.w3.org/2000/01/rdf-schema#comment> {comment} ;
        <https://schema.org/keywords> "birds", "a, b" ;
        <https://schema.org/target> <http://127.0.0.1:1/sparql> .
    """


def test_a_folder_of_shacl_examples(importer):
    link = """'Which <a href="x">birds</a>?'@en-GB"""
    html = '"Is <b>a</b> &lt; b?"^^<http://www.w3.org/1999/02/22-rdf-syntax-ns#HTML>'
    importer.write("sib/a/1.ttl", example("1", "select", "SELECT ?s { ?s a zoo:Bird }", link))
    importer.write("sib/a/2.ttl", example("2", "ask", "ASK { SERVICE <urn:x> {} }", html))
    importer.write("sib/b/3.ttl", example("3", "construct", "CONSTRUCT WHERE { ?s ?p ?o }"))
    importer.write("sib/b/broken.ttl", "<a> <b")
    importer.write(
        "sib/prefixes.ttl",
        "@prefix sh: <http://www.w3.org/ns/shacl#> ."
        '_:all sh:declare [ sh:prefix "zoo" ; sh:namespace "http://example.org/zoo/" ] .',
    )
    first, second = importer.run("sib").values()
    assert (first.name, first.id) == ("example-1", "https://sparql.example.org/examples/1")
    assert (first.dataset, first.categories) == ("http://127.0.0.1:1/sparql", ["birds", "a, b"])
    assert first.query.startswith("PREFIX zoo: <http://example.org/zoo/>\n")
    assert (first.summary, second.summary) == ("Which birds?", "Is a < b?")
    for said in ("CONSTRUCT", "broken.ttl", "SERVICE", "--okn-endpoint=http://127.0.0.1:1/sparql"):
        assert said in importer.said


def test_examples_for_several_endpoints_get_a_warning(importer):
    importer.write("sib/1.ttl", example("1", "select", QUERY))
    importer.write("sib/2.ttl", example("2", "select", QUERY).replace(":1/", ":2/"))
    importer.run("sib")
    assert "The records are for 2 endpoints" in importer.said


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_spreadsheet(importer, encoding, separator):
    rows = [
        ["Question ", "SPARQL", "Category", "Ordered", "notes"],
        ["Wer frißt?", '"SELECT ?s {\r\n ?s ?p ""x"", ?o }"', '"a; b"', "Yes", "mine"],
        ["No query yet", "", "", "", ""],
    ]
    Path("q.csv").write_bytes("\r\n".join(map(separator.join, rows)).encode(encoding))
    (record,) = importer.run("q.csv").values()
    assert (record.name, record.id, record.summary) == ("wer-fri-t", None, "Wer frißt?")
    assert (record.query, record.categories) == ('SELECT ?s {\n ?s ?p "x", ?o }', ["a", "b"])
    assert "#+ ordered: true" in record.path.read_text()
    assert "Skipped 1: it has no query.\n  q.csv: entry 2" in importer.said


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "text,query\nWho?,ASK {}", "no column `question`. Its columns are text, query"),
        ("q.csv", "question,query,Query\nWho?,ASK {},x", "two columns named query"),
        ("q.csv", "question,query,ordered\nWho?,ASK {},maybe", "entry 1: ordered is 'maybe'"),
        ("q.jsonl", '{"question": "a"}\n{"question"', "line 2, column 12 is not valid JSON"),
        ("q.jsonl", [{"question": "a", "query": ["x"]}], "its query is not text"),
        ("q.json", " ", "q.json is empty"),
        ("q.json", "[1]", "entry 1 is not an object"),
        ("q.json", {"questions": []}, "there is no question in q.json"),
        ("q.csv", "", "q.csv is empty"),
        ("q.json", {"questions": [{"question": {"metadata": {}}}]}, "extended form"),
        ("q.yml", "questions:\n\t- a", "line 2 is not valid YAML"),
        ("q.yml", "a: b", "no list of `questions`"),
        ("q.ttl", "<a> <b", "not valid Turtle"),
        ("q.xlsx", "", "Save the sheet as CSV"),
        ("q.xml", "", "this kind of file is not read"),
        ("q.jsonl", [{"question": "a", "query": "DESCRIBE <urn:x>"}], "nothing was imported"),
    ],
)
def test_a_bad_source_writes_nothing(importer, name, content, message):
    importer(name, content)
    assert importer.status == 2
    assert message in importer.said
    assert not importer.out.exists()


@pytest.mark.skipif(not CASES.exists(), reason="third-party files are not distributed")
@pytest.mark.parametrize(
    ("source", "count", "unparsed"),
    [("ck25/questions.yml", 25, []), ("formats/qald.json", 9, ["q73"]), ("formats/sib", 5, [])],
)
def test_published_benchmarks(importer, source, count, unparsed):
    records = importer.run(CASES / source)
    assert len(records) == count
    assert [name for name, record in records.items() if not parses(record.query)] == unparsed
