"""What is not claimed, because its proof does not hold."""

import contextlib

import pytest

from pytest_okn.graph.readonly import syntax_error
from pytest_okn.kinds.rows.diagnosis.claims import Claim
from pytest_okn.kinds.rows.diagnosis.claims import Proof
from pytest_okn.kinds.rows.diagnosis.claims import ranked
from pytest_okn.kinds.rows.diagnosis.edits import edits_of
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.terms import QuerySpelling
from pytest_okn.query.nodes import Iri
from pytest_okn.query.tree import parse
from support.bookshop import BY_TOWN
from support.bookshop import FICTION
from support.bookshop import FROM_YORK
from support.bookshop import GRAPH
from support.bookshop import MEAN_PAGES
from support.bookshop import PREFIXES
from support.bookshop import Bookshop
from support.bookshop import claimed
from support.bookshop import edited


def test_claims_are_ranked_by_proof_and_a_mend_refutes_what_it_leaves_in():
    claims = [
        Claim("missing-columns", Proof.REMARK, ""),
        Claim("unrelated-query", Proof.TEXT, ""),
        Claim("absent-term", Proof.ABSENCE, "", blames=[Iri("urn:kept")]),
        Claim("dead-pattern", Proof.DEAD_JOIN, "", blames=[Iri("urn:kept"), Iri("urn:gone")]),
        Claim("reversed", Proof.MEND, "", mended=parse("ASK { ?s <urn:kept> ?o }")),
    ]
    for order in (claims, claims[::-1]):
        assert [each.id for each in ranked(order)] == [
            "reversed",
            "dead-pattern",
            "missing-columns",
        ]


@pytest.mark.parametrize(
    ("query", "added"),
    [
        ("SELECT ?b { ?b a :Book ; :author ?who }", "?b :author :ann"),
        ("SELECT ?b { ?b :author ?who ; :year ?y FILTER(?y > 0) }", "?b :author :ann"),
    ],
)
def test_nothing_is_called_wrong_if_adding_alone_does_as_well(shop, query, added):
    grade = shop.grade_query("SELECT ?b { ?b :author :ann }", query)
    assert claimed(grade) == [("constraint-dropped", "", added)]


def test_a_wider_threshold_is_mended_by_adding_alone(shop):
    key = "SELECT ?b { ?b :pages ?p FILTER(?p > 300) }"
    grade = shop.grade_query(key, edited(key, "300", "200"))
    assert claimed(grade) == [("constraint-dropped", "", "FILTER(?p > 300)")]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT ?b { ?b :year ?y FILTER(?y = 1) }",
        "SELECT ?b { ?b :pages ?p FILTER(?p > 0) }",
        "SELECT ?b ?p { VALUES ?b { :Tides } OPTIONAL { ?b :title ?p } }",
    ],
)
def test_the_key_is_not_pasted_into_a_query_that_goes_another_way(shop, query):
    grade = shop.grade_query("SELECT ?b { ?b a :Book ; :author :ann }", query)
    assert grade.diagnoses
    assert [each.edit for each in grade.diagnoses if each.edit] == []


def test_an_edit_that_empties_a_column_mends_nothing(shop):
    key = "SELECT ?who ?town { ?who :phone '103' . ?town a/rdfs:subClassOf* :Book }"
    query = "SELECT DISTINCT ?who ?name { ?who :phone '103' OPTIONAL { ?who :name ?name } }"
    assert [each.edit for each in shop.grade_query(key, query).diagnoses if each.edit] == []


def test_an_edit_that_changes_nothing_proves_nothing(shop):
    key = edited(FICTION, "?title", "?title ?genre")
    assert claimed(shop.grade_query(key, edited(key, "?genre", "?kind")))[0] == ("unbound-column",)


@pytest.mark.parametrize(
    "harmless",
    [
        "OPTIONAL { ?book :isbn ?isbn }",
        "FILTER NOT EXISTS { ?book :banned true }",
        "{ ?book a :Book } UNION { ?book a :Tome }",
        "VALUES ?kind { :Book :Tome } ?book a ?kind",
    ],
)
def test_a_term_that_the_query_does_not_need_is_not_called_absent(shop, harmless):
    query = edited(FROM_YORK, "?who :livesIn :york", harmless)
    assert claimed(shop.grade_query(FROM_YORK, query)) == [
        ("constraint-dropped", "", "?who :livesIn :york")
    ]


def test_a_negation_that_is_moved_out_of_its_graph_still_sees_the_rows_around_it():
    query = parse("ASK { GRAPH <urn:g> { ?s ?p ?o MINUS { ?s a ?c } } }").query
    assert str(query.clauses[2].in_its_graph()).startswith("MINUS { GRAPH <urn:g> {")


def test_a_yes_or_no_is_explained_only_by_an_edit_that_leaves_the_key_itself(shop):
    key = "ASK { :ben :livesIn :bath }"
    grade = shop.grade_query(key, edited(key, ":bath", ":york"))
    assert claimed(grade) == [("wrong-term", ":york", ":bath")]
    assert claimed(shop.grade_query(key, "ASK { :ann :livesIn :york }")) == []


@pytest.mark.parametrize(
    ("query", "other"),
    [
        ("SELECT ?b ?who { ?b :author ?who . ?who :livesIn ?town . ?b :year ?y }", FROM_YORK),
        ("SELECT ?who ?b (COUNT(*) AS ?n) { ?b :author ?who } GROUP BY ?who ?b", BY_TOWN),
        (
            "SELECT ?name ?pages { ?b :pages ?pages ; :author/:name ?name BIND(1 AS ?mean) }",
            MEAN_PAGES,
        ),
    ],
)
def test_every_edit_parses(query, other):
    trees = parse(PREFIXES + query), parse(PREFIXES + other)
    pairs = (
        QueryPair(*trees, False, QuerySpelling()),
        QueryPair(*trees[::-1], True, QuerySpelling()),
    )
    edits = [str(edit.tree) for pair in pairs for edit in edits_of(pair)]
    assert len(edits) > 5
    assert [each for each in edits if syntax_error(each)] == []


def test_a_shared_name_does_not_make_the_wrong_things_right(tmp_path):
    graph = GRAPH + ':newYork rdfs:label "York" .'
    query = 'SELECT ?town ?name { ?town rdfs:label ?name FILTER(?name = "York") }'
    with contextlib.closing(Bookshop(tmp_path, graph)) as shop:
        grade = shop.grade_query("SELECT ?town { :ann :livesIn ?town }", query)
    assert grade.diagnoses[0].id == "constraint-dropped"
    assert not [each for each in grade.diagnoses if "rest is right" in each.evidence]


@pytest.mark.parametrize(
    ("pattern", "name", "hint"),
    [
        (":ann :editor ?b . ?b :phone ?who", "dead-pattern", "other way round"),
        (":ann :editor ?who", "dead-pattern", "other way round"),
        ('?t :title "Nil" . ?who :editors ?t', "absent-term", ":editor "),
        ("?who :editors :ann", "absent-term", ":editor "),
    ],
)
def test_no_hint_is_given_that_does_not_lead_to_the_key(shop, pattern, name, hint):
    key = "SELECT ?who { ?who :livesIn/rdfs:label 'York' ; :phone ?p ; :name ?n }"
    first = shop.grade_query(key, f"SELECT ?who {{ {pattern} }}").diagnoses[0]
    assert (first.id, hint in f"{first.evidence} ") == (name, False)


def test_another_route_from_the_wrong_thing_is_not_unrelated(tmp_path):
    graph = (
        GRAPH + ':york :code "YO" ; :homeOf :ann, :ben, :dan . :bath :code "BA" ; :homeOf :cat .'
    )
    key, query = (
        "SELECT ?who { ?who :livesIn :york }",
        'SELECT ?who { ?t :code "BA" ; :homeOf ?who }',
    )
    with contextlib.closing(Bookshop(tmp_path, graph)) as shop:
        grade = shop.grade_query(key, query)
    assert claimed(grade) == [("wrong-term", '?t :code "BA"', "VALUES ?t { :york }")]


def test_to_drop_a_value_that_the_key_names_mends_nothing(shop):
    key = "SELECT ?who { ?who :phone '103' ; :livesIn :bath }"
    grade = shop.grade_query(key, "SELECT ?who { ?who :phone '103' ; rdfs:label 'Bath' }")
    assert grade.diagnoses[0].id != "constraint-added"
    assert [each for each in grade.diagnoses if each.edit and not each.edit[0].new] == []


def test_a_route_that_was_never_tried_from_the_right_thing_is_not_blamed(shop):
    query = 'SELECT ?g { ?b :title "Alibi" ; :genre ?kind . ?kind rdfs:label ?g }'
    grade = shop.grade_query("SELECT ?p { :Maps :pages ?p }", query)
    assert ("unrelated-query",) not in claimed(grade)
