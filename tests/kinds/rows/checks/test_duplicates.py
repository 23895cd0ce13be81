import pytest

PARKS = """@prefix : <http://example.org/> .
:g { :a a :Park ; :area 40 ; :gate :north } :h { :a a :Park ; :area 40 . :b :area 7 ; :gate :north }
"""


@pytest.fixture
def parks(check):
    check.server.load(PARKS)
    return check


@pytest.mark.parametrize(
    "query",
    [
        "SELECT (SUM(?n) AS ?total) FROM :g FROM :h { ?p :area ?n }",
        "SELECT (AVG(?n) AS ?mean) { ?p :area ?n }",
        "SELECT ?n { ?p :area ?n }",
        "SELECT (COUNT(*) AS ?n) { ?p a :Park }",
        "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }",
        "SELECT (SUM(?n) AS ?total) { GRAPH ?g { ?p :area ?n } }",
        "SELECT (SUM(?n) AS ?total) { VALUES ?g { :g :h } GRAPH ?g { ?p :area ?n } }",
        "SELECT (SUM(?n) AS ?total) { GRAPH ?g { ?p :area ?n } FILTER (?g != :old) }",
        "SELECT ?n { { GRAPH :g { ?p :area ?n } } UNION { GRAPH :h { ?p :area ?n } } }",
        "SELECT (SUM(?n) AS ?total) { :north ^:gate/:area ?n }",
        "SELECT (COUNT(?n) AS ?total) { ?p :gate [] OPTIONAL { ?p :area ?n } }",
        "SELECT ?p { ?p :area ?n } GROUP BY ?p HAVING (COUNT(?n) > 1)",
        "SELECT DISTINCT ?total { { SELECT (SUM(?n) AS ?total) { ?p :area ?n } } }",
    ],
)
def test_a_triple_of_two_graphs_counted_twice(parks, query):
    finding = parks.ask(query).finding()
    assert finding.rule == "counted-twice"
    assert finding.details[0].startswith("such as <http://example.org/a> ")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT (SUM(?n) AS ?total) { SELECT DISTINCT ?p ?n { ?p :area ?n } }",
        "SELECT (SUM(?n) AS ?total) FROM :h { ?p :area ?n }",
        "SELECT (SUM(?n) AS ?total) { GRAPH :h { ?p :area ?n } }",
        "SELECT ?g (SUM(?n) AS ?total) { GRAPH ?g { ?p :area ?n } } GROUP BY ?g",
        "SELECT (COUNT(DISTINCT ?p) AS ?n) { ?p :area ?a }",
        "SELECT (SUM(?n) AS ?total) { ?p :area ?n FILTER (?n < 10) }",
        # Repeats that are the query's own doing.
        "SELECT ?gate { ?p :gate ?gate }",
        "SELECT (COUNT(*) AS ?n) { [] :gate ?gate }",
        "SELECT (COUNT(*) AS ?n) { [] :gate ?gate . :b :area ?area }",
        "SELECT (COUNT(*) AS ?n) { { :b :area ?area } UNION { :b :area ?area } }",
        "SELECT (COUNT(*) AS ?n) { ?p :gate/^:gate ?q . ?q :area 7 }",
    ],
)
def test_a_key_that_counts_each_triple_once(parks, query):
    assert parks.ask(query).rules() == []


def test_a_key_that_cannot_count_twice_costs_no_query(check):
    check.ask("SELECT ?name { ?animal :name ?name }").outcome()
    assert len(check.server.queries) == 1
