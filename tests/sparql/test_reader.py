from collections import Counter

import pyoxigraph
import pytest

from pytest_okn.sparql.outline import Unreadable
from pytest_okn.sparql.reader import read_query
from support import bookshop
from support.bookshop import GRAPH
from support.bookshop import PREFIXES


@pytest.fixture(scope="module")
def rows():
    store = pyoxigraph.Store()
    store.load(GRAPH, pyoxigraph.RdfFormat.TURTLE)
    store.load(GRAPH, pyoxigraph.RdfFormat.TURTLE, to_graph=pyoxigraph.NamedNode("urn:shop"))
    return lambda query: Counter(map(tuple, store.query(query)))


@pytest.mark.parametrize(
    "query",
    [
        bookshop.FICTION,
        bookshop.DEAREST,
        bookshop.PHONES,
        bookshop.UNEDITED,
        bookshop.BY_TOWN,
        "select $t where { $b :title $t # a } in a comment\n ; :pages 412 }",
        "SELECT ?t { [ :title ?t ; :price [ :amount 30 ] ] }",
        "SELECT ?b { { ?b :author :ann } UNION { ?b :editor :ann } MINUS { ?b :genre :novel } }",
        "SELECT ?b { ?b (:author|:editor)/:livesIn :bath }",
        "SELECT ?x { :york ^(:author/:livesIn) ?x }",
        "SELECT ?x { :crime (rdfs:subClassOf/rdfs:subClassOf)? ?x }",
        "SELECT ?x { :ann !(a|:name) ?x }",
        """SELECT ?b { ?b :title 'Maps', \'\'\'Maps\'\'\' . FILTER(?b != "} #") }""",
        "SELECT ?b FROM NAMED <urn:shop> { GRAPH ?g { ?b a :Book } }",
        "SELECT * { { SELECT (MAX(?p) AS ?most) { ?b :pages ?p } } ?book :pages ?most }",
        "SELECT ?n { VALUES ?w { :ann :ben } ?w :name ?m BIND(UCASE(?m) AS ?n) }",
        "SELECT ?n { ?w :name ?n } VALUES ?w { :cat }",
        "BASE <http://example.org/> SELECT ?n { <ann> <name> ?n }",
    ],
)
def test_a_query_that_was_read_and_printed_gives_the_same_rows(rows, query):
    assert rows(str(read_query(PREFIXES + query))) == rows(PREFIXES + query) != Counter()


def test_shorthand_is_spelt_out():
    query = read_query(f"{PREFIXES}SELECT ?x {{ ?x a :Book ; :genre :novel, :crime }}")
    assert [each.predicate.rsplit("/", 1)[1] for each in query.triples()] == [
        "22-rdf-syntax-ns#type>",
        "genre>",
        "genre>",
    ]


@pytest.mark.parametrize(
    "text", ["", "No query.", "SELECT ?x { ?x :p }", "SELECT ?x { ?x :p ?y", "SELECT ?x"]
)
def test_what_is_no_query_is_unreadable(text):
    with pytest.raises(Unreadable):
        read_query(PREFIXES + text)
