import unicodedata
from pathlib import Path

import pyoxigraph
import pytest
from hypothesis import example
from hypothesis import given
from hypothesis import settings
from hypothesis import strategies as st

from pytest_okn.authoring.importing.drafts import Conventions
from pytest_okn.authoring.importing.drafts import draft
from pytest_okn.authoring.importing.question import Published
from pytest_okn.records.header import split_header
from pytest_okn.records.rq import RqFile
from pytest_okn.records.rq import common_fields

PIECES = [
    *"#:'\"\\\n\r\t ,[]{}|>&*!%-\xa0\x85\u2028\x00é😀a1",
    "\n#+ tags: [x]",
    ": ",
    "\n\n",
    "|-",
]
TEXT = st.lists(st.sampled_from(PIECES), min_size=1).map("".join).map(str.strip).filter(bool)


def drafted(query="ASK {}", wording="Who?", agreed=None, **fields):
    question = Published(Path("q"), "q", [("", wording)], query, **fields)
    return draft(question, "en", Conventions(agreed_prefixes=agreed or {}))


@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(TEXT)
@example('"Quoted"')
@example("First line\n  id: 7\n\nlast # line")
def test_any_text_survives_the_header(text):
    made = drafted(wording=text, id=text, dataset=text, categories=[text, "b"])
    rq = RqFile(*split_header(made.text))
    read = common_fields(rq, Path("q.rq"), ".")
    assert read["id"] == read["dataset"] == unicodedata.normalize("NFC", text)
    assert read["summary"] == read["id"].replace("\xa0", " ")
    assert (read["categories"], read["tags"], read["other"]) == (
        [text, "b"],
        [],
        {"match": "lenient"},
    )
    assert rq.query == "ASK {}"


def test_a_query_cannot_add_to_the_header_or_lose_its_text():
    query = '#+ tags: [x]\nSELECT ("""a  \n#+ b\n""" AS ?text) {}'
    made = drafted(query)
    assert list(split_header(made.text)[0]) == ["summary", "match"]
    assert next(iter(pyoxigraph.Store().query(made.query)))["text"].value == "a  \n#+ b\n"


@pytest.mark.parametrize(
    ("query", "declared"),
    [
        (
            "ASK { ?s rdfs:label 'owl:x', _:b } # skos:x",
            ["rdfs: <http://www.w3.org/2000/01/rdf-schema#>"],
        ),
        ("prefix dbo:<urn:mine> ASK { ?s dbo:x ?o }", []),
        ("ASK { ?s p:P31 ?o }", ["p: <http://www.wikidata.org/prop/>"]),
        ("ASK { ?s p:name ?o }", ["p: <urn:agreed>"]),
        ("ASK { ?s p:name ?o } # unlike wikidata.org", ["p: <urn:agreed>"]),
        ("ASK { ?s foaf:name ?o }", ["foaf: <urn:stated>"]),
        ("ASK { ?s bif:contains 'x' }", []),
    ],
)
def test_prefixes(query, declared):
    made = drafted(query, agreed={"p": "urn:agreed"}, prefixes={"foaf": "urn:stated"})
    assert made.query.split("\n") == [*(f"PREFIX {each}" for each in declared), query]
    assert not [remark for remark in made.remarks if "prefix" in remark]


def test_a_prefix_that_other_queries_dispute_is_left_and_named(importer):
    queries = [
        "PREFIX a: <urn:a> PREFIX b: <urn:b> ASK {}",
        "PREFIX b: <urn:other> ASK {}",
        "ASK { a:s b:p 1 }",
    ]
    rows = [{"id": n, "question": "Is it?", "query": query} for n, query in enumerate(queries)]
    assert importer("q.jsonl", rows)["q2"].query == "PREFIX a: <urn:a>\nASK { a:s b:p 1 }"
    assert "the prefix b: is unknown. Give --data, or declare it.\n  out/q2.rq" in importer.said
