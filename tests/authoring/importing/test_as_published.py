"""Files that are imported without a script to tidy them first."""

import json
import shlex

import pytest

from pytest_okn.graph.keys import Key

QUERY = "SELECT ?x { ?x ?p ?o }"


def test_records_are_lenient_unless_told_otherwise(importer):
    table = [{"id": "a", "question": "Who?", "query": QUERY, "tags": ["zoo", "farm"]}]
    record = importer("q.jsonl", table)["a"]
    assert (record.match, record.tags) == ("lenient", ["zoo", "farm"])
    assert importer("q.jsonl", table, "--match=strict")["a"].match == "strict"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", f"QID,NL Question,Gold SPARQL\na,Who flies?,{QUERY}"),
        ("q.jsonl", [{"id": "a", "query": "Who flies?", "sparql": QUERY}]),
        ("q.json", {"data": [{"question_id": "a", "text": "Who flies?", "gold": {"q": QUERY}}]}),
        ("q.json", {"a": {"note": "not hard", "input": "Who flies?", "target": QUERY}}),
        ("q.json", {"questions": [{"id": "a", "utterance": "Who flies?", "sparql": QUERY}]}),
        ("q.yml", f"- id: a\n  question: Who flies?\n  sparql_wikidata: '{QUERY}'"),
    ],
)
def test_a_refusal_suggests_the_fields_that_mend_it(importer, name, content):
    assert not importer(name, content)
    record = importer.run(name, *shlex.split(importer.said.partition("Try ")[2]))["a"]
    assert (record.summary, record.query) == ("Who flies?", QUERY)


FENCED_ENTRY = {"id": "a", "question": '"Owls" is by whom?', "query": f"```sparql\n{QUERY}\n```"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.tsv", f'id\tquestion\tquery\na\t"Owls" is by whom?\t{QUERY}'),
        ("q.csv", f',id,question,query\n0,a,"""Owls"" is by whom?","```sparql\n{QUERY}\n```"'),
        ("q.csv", f'```csv\nid,question,query\na,"""Owls"" is by whom?",{QUERY}\n```\n'),
        ("q.json", f"```json\n{json.dumps([FENCED_ENTRY])}\n```"),
        ("q.csv", f',id,question,query\n5,a,"""Owls"" is by whom?",{QUERY}'),
    ],
)
def test_tables_as_programs_save_them(importer, name, content):
    record = importer(name, content)["a"]
    assert (record.summary, record.query) == ('"Owls" is by whom?', QUERY)


def test_prefixes_come_from_the_data_and_serve_every_reply(importer):
    importer.write("kg.ttl", "@prefix : <urn:zoo:> . @prefix dbo: <urn:own:> . :a dbo:b :c .")
    table = [
        {"id": "a", "question": "Who?", "query": "ASK { :a dbo:b ?o }"},
        {"id": "b", "question": "Why?", "query": "PREFIX x: <urn:x:> ASK { x:a ?p ?o }"},
    ]
    records = importer("q.jsonl", table, "--data=kg.ttl")
    assert records["a"].query.startswith("PREFIX : <urn:zoo:>\nPREFIX dbo: <urn:own:>\nASK")
    assert records["b"].reply_prefixes == {"": "urn:zoo:", "dbo": "urn:own:"}
    importer.write("kg.ttl", "@prefix broken")
    importer.run("q.jsonl", "--data=kg.ttl")
    assert (importer.status, "kg.ttl cannot be read" in importer.said) == (2, True)


@pytest.mark.parametrize(
    ("answertype", "value", "stored"),
    [
        ("number", "3.15e+06", "3.15e+06"),
        ("number", "720.0", "720.0"),
        ("number", "many", '"many"'),
        ("date", "1863-7-3", '"1863-07-03"^^<http://www.w3.org/2001/XMLSchema#date>'),
        ("string", "007", '"007"'),
    ],
)
def test_qalds_untyped_values_are_read_by_their_answertype(importer, answertype, value, stored):
    rows = [{"v": {"type": "literal", "value": value}}]
    answers = [{"head": {"vars": ["v"]}, "results": {"bindings": rows}}]
    entry = {"id": "a", "question": "Who?", "query": QUERY, "answers": answers}
    importer("q.json", {"questions": [entry | {"answertype": answertype}]})
    assert Key.load(importer.out / "keys/a.json").rows == [[stored]]
