"""Values go into a query as RDF terms, whatever they hold and wherever they stand."""

import pyoxigraph
import pytest
import rdflib
from hypothesis import example
from hypothesis import given
from hypothesis import settings
from hypothesis import strategies as st

from pytest_okn.core.table import XSD
from pytest_okn.kinds.rows.cases.parameters import bind
from pytest_okn.records.header import HeaderError

PREFIXES = {"ex": "http://example.org/"}


def rows(query, **values):
    store = pyoxigraph.Store()
    store.load("<a:s> <a:p> 1, 2, 3 .", pyoxigraph.RdfFormat.TURTLE)
    return [[cell and cell.value for cell in row] for row in store.query(bind(query, values, {}))]


@pytest.mark.parametrize(
    ("variable", "value", "term"),
    [
        ("?_x", "5", '"5"'),
        ("$_x", "a", '"a"'),
        ("?__x", "a", '"a"'),
        ("?_x_literal", "a", '"a"'),
        ("?_x_en", "owl", '"owl"@en'),
        ("?_x_iri", "http://example.org/a#b", "<http://example.org/a#b>"),
        ("?_x_iri", "<a:b>", "<a:b>"),
        ("?_x_iri", "ex:owl", "<http://example.org/owl>"),
        ("?_x_number", "-1.5e3", "-1.5e3"),
        ("?_x_integer", "5", "5"),
        ("?_x_decimal", "5", f'"5"^^<{XSD}decimal>'),
        ("?_x_xsd_date", "2020-02-01", f'"2020-02-01"^^<{XSD}date>'),
        ("?_x_ex_metre", "5", '"5"^^<http://example.org/metre>'),
    ],
)
def test_grlcs_types(variable, value, term):
    assert bind(f"ASK {{ ?s ?p {variable} }}", {"x": value}, PREFIXES) == f"ASK {{ ?s ?p {term} }}"


@pytest.mark.parametrize(
    ("pattern", "value", "complaint"),
    [
        ("?_x_iri", "http://example.org/a> . ?s ?p <b", "is no IRI"),
        ("?_x_iri", "obo:GO_1", "declare its prefix"),
        ("?_x_integer", "1 } UNION { ?s ?p ?o", "is no integer"),
        ("?_x_number", "1,5", "is no number"),
        ("?_x_date", "01/02/2020", "is no date"),
        ("?_x_uri", "a", "unknown type uri"),
        ("?_y", "a", "no value for y"),
        ("<{x}>", "a", "only as a whole term"),
        ('"{x}"', "a", "only as a whole term"),
        ("?o BIND (1 AS ?_x)", "a", "assigns"),
        ("?o VALUES (?a ?_x) { (1 2) }", "a", "assigns"),
    ],
)
def test_what_is_refused(pattern, value, complaint):
    with pytest.raises(HeaderError, match=complaint):
        bind(f"ASK {{ ?s ?p {pattern} }}", {"x": value}, PREFIXES)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text("\"'\\uU02 #{}?_x\n\r.<>é", min_size=1))
@example("\\u0022 AS ?y) } # \\U00000022")
def test_any_text_comes_back_unchanged(text):
    query = "SELECT ?v { BIND (?_x AS ?v) }"
    assert rows(query, x=text) == [[text]]
    decoded_first = rdflib.Graph().query(bind(query, {"x": text}, {}))
    assert [str(row[0]) for row in decoded_first] == [text]


def test_only_whole_variables_are_parameters():
    query = 'ASK { ?s ?_xy "?_x", <a:?_x>, ?_x } # ?_x'
    bound = bind(query, {"x": "?_xy", "xy": "b"}, {})
    assert bound == 'ASK { ?s "b" "?_x", <a:?_x>, "?_xy" } # ?_x'


def test_a_parameter_may_be_a_value_in_a_list():
    assert rows("SELECT ?v { VALUES ?v { ?_x 2 } }", x="a") == [["a"], ["2"]]


def test_a_name_may_hold_an_underscore():
    values = {"gene": "a", "gene_id": "ex:b"}
    bound = bind("ASK { ?_gene_id_iri ?p ?_gene }", values, PREFIXES)
    assert bound == 'ASK { <http://example.org/b> ?p "a" }'


def test_an_optional_parameter_with_no_value_matches_anything():
    query = "SELECT ?o { ?s ?p ?o FILTER (!BOUND(?__n_integer) || ?o = ?__n_integer) } ORDER BY ?o"
    assert rows(query) == [["1"], ["2"], ["3"]]
    assert rows(query, n="2") == [["2"]]


def test_places_that_take_only_a_variable():
    query = """PREFIX a: <a:>
        SELECT ?_s_iri (COUNT(*) AS ?n) {
          { SELECT ?_s_iri ?o { ?_s_iri a:p ?o } ORDER BY ?_s_iri ?o LIMIT?_most_integer }
        } GROUP BY ?_s_iri"""
    assert rows(query, s="a:s", most="2") == [["a:s", "2"]]
