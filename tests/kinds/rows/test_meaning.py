"""Cells that mean more than their text says: computed numbers, bound prefixes and geometries."""

import contextlib
import json

import pytest

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.graph.keys import Key
from pytest_okn.graph.prober import Prober
from pytest_okn.graph.results import read_results
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.compare.strict import compare
from pytest_okn.kinds.rows.meaning import Meaning
from pytest_okn.kinds.rows.views import RowDiffs
from pytest_okn.report.page.views import Caps
from pytest_okn.tables.json_tables import table_of_json
from support import bookshop
from support.constructed import result

WARD = """\
@prefix : <http://example.org/> .
@prefix doc: <http://example.org/doctor/> .
@prefix pat: <http://example.org/patient/> .
pat:1 :age 2 ; :seenBy doc:3 . pat:2 :age 1 . pat:3 :age 60 ; :seenBy doc:1 ; :code "doc:3" .
"""
OLDEST = "SELECT ?p { ?p :age 60 }"
EVERYONE = "SELECT ?p { ?p :age [] }"
COUNT = "SELECT (COUNT(?p) AS ?n) { ?p :age [] }"


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    shop = bookshop.Bookshop(tmp_path_factory.mktemp("ward"), graph=WARD, probes=0)
    with contextlib.closing(shop):
        yield shop


@pytest.mark.parametrize(
    ("query", "f1"),
    [
        (COUNT, 0),
        ("SELECT (SUM(?a) AS ?n) { ?p :age ?a FILTER(?a < 9) }", 0),
        ("SELECT ?n { ?p :age 2, ?a BIND(?a + 1 AS ?m) BIND(STR(?m) AS ?n) }", 0),
        (f"SELECT ?n {{ {{ {COUNT} }} }}", 0),
        ("SELECT (STRAFTER(STR(?p), 'patient/') AS ?n) { ?p :age 60 }", 1),
        ("SELECT (SUBSTR(STR(?p), STRLEN(STR(?p))) AS ?n) { ?p :age 60 }", 1),
    ],
)
def test_a_computed_number_is_no_local_name(ward, query, f1):
    for grade in ward.grade_query(OLDEST, query), ward.grade_episode(OLDEST, [query], query):
        assert (grade.f1_strict, grade.f1_lenient) == (f1, f1)
        assert "not-submitted" not in [each.id for each in grade.diagnoses]


@pytest.mark.parametrize("select", ["COUNT(?s)", "COUNT(?s) SAMPLE(?p)", "COUNT DISTINCT ?s"])
def test_a_column_that_virtuoso_names_is_computed(select):
    key = Expected(Table(("p",), [(Term("iri", "http://example.org/patient/3"),)]))
    result = Answer(columns=["callret-0"], rows=[["3"]])
    meant = Meaning([key], OLDEST, None).of_result(f"SELECT {select} {{ ?s ?p ?o }}", result)
    assert (key.lenient(result).f1, key.lenient(meant).f1) == (1, 0)


def test_a_number_that_is_typed_out_is_the_count_unless_the_iri_was_seen(ward):
    assert ward.grade_episode(OLDEST, [COUNT], [[3]]).f1 == 0
    assert ward.grade_episode(OLDEST, [OLDEST, COUNT], [[3]]).f1 == 1
    assert ward.grade_episode(OLDEST, [EVERYONE, COUNT], COUNT).f1 == 0


def test_the_page_does_not_show_a_count_as_the_iri(ward, tmp_path):
    query = bookshop.PREFIXES + OLDEST
    key = Key.fetch(query, Prober(ward._bench.source))
    key.save(tmp_path / "key.json")
    graded = result("q", "wrong", key_file="key.json", key_hash=key.rows_hash)
    shown = RowDiffs(Caps.for_page_of(1)).view(graded, ward.episode([COUNT], COUNT), None, tmp_path)
    assert "1 row in the answer, not in the key" in str(shown)


def test_a_count_beside_an_iri_that_ends_alike_is_still_a_count(ward):
    key = f"SELECT ?q ?n {{ ?q :age 60 {{ {COUNT} }} }}"
    grade = ward.grade_query(key, key)
    assert (grade.f1, grade.set_f1) == (1, 1)


@pytest.mark.parametrize(
    ("key", "cell", "f1"),
    [
        (OLDEST, "pat:3", 1),
        (OLDEST, "doc:3", 0),
        (OLDEST, "ex:3", 1),
        (OLDEST, '"3"^^xsd:integer', 0),
        (f"PREFIX d: <http://example.org/doctor/> {OLDEST}", "d:3", 0),
        (f"PREFIX doctor: <http://example.org/patient/> {OLDEST}", "doctor:3", 1),
        (f"PREFIX pat: <http://example.org/patent/> {OLDEST}", "pat:3", 1),
        ("SELECT ?c { [] :code ?c }", "doc:3", 1),
    ],
)
def test_a_bound_prefix_means_what_it_is_bound_to(ward, key, cell, f1):
    grade = ward.grade_rows(key, [[cell]])
    assert (grade.f1_strict, grade.f1_lenient) == (f1, f1)


@pytest.mark.parametrize(
    ("key", "cell", "f1"),
    [
        ("Point(11.25 47.5)", "POINT(11.250000 47.500000)", 1),
        ("POINT(-0.127758 51.507351)", "Point (-0.1277583 51.5073509)", 1),
        (
            "Point(11.25 47.5)",
            "<http://www.opengis.net/def/crs/OGC/1.3/CRS84> POINT(11.25 47.5)",
            1,
        ),
        ("Point(1 2)", '"POINT(1.0 2e0)"^^geo:wktLiteral', 1),
        ("Polygon((0 0, 1 0, 1 1, 0 0))", "POLYGON ((0.0 0.0,1.0 0.0,1.0 1.0,0.0 0.0))", 1),
        ("MultiPoint((1 2), (3 4))", "MULTIPOINT(1 2,3 4)", 1),
        ("Point Z (1 2 3)", "POINTZ(1.0 2 3)", 1),
        ("Point(11.25 47.5)", "POINT(47.5 11.25)", 0),
        ("Point(11.25 47.5)", "POINT(11.250001 47.5)", 0),
        ("Point(1 2)", "<http://www.wikidata.org/entity/Q405> Point(1 2)", 0),
        ("LineString(1 2, 3 4)", "MULTIPOINT(1 2, 3 4)", 0),
        ("Point (album)", "POINT (ALBUM)", 0),
    ],
)
def test_a_geometry_in_another_spelling(key, cell, f1):
    term = Term("literal", key, "http://www.opengis.net/ont/geosparql#wktLiteral")
    assert compare(Table(("x",), [(term,)]), Answer(columns=["x"], rows=[[cell]])).f1 == f1


def test_a_triple_term_in_sparql_json():
    def results(obj):
        iri = {"value": "http://example.org/a", "type": "uri"}
        term = {"type": "triple", "value": {"subject": iri, "predicate": iri, "object": obj}}
        return {"head": {"vars": ["t"]}, "results": {"bindings": [{"t": term}]}}

    text = {"type": "literal", "value": "é"}
    key = read_results(json.dumps(results(text), sort_keys=True).encode())
    typed = text | {"datatype": "http://www.w3.org/2001/XMLSchema#string"}
    answers = [table_of_json(results(each)) for each in (text, typed, text | {"value": "e"})]
    assert [compare(key, answer).f1 for answer in answers] == [1, 1, 0]
