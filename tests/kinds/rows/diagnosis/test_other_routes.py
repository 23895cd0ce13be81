"""Queries that are written otherwise than the key, or that have more than one mistake."""

import contextlib

import pytest

from pytest_okn.core.table import XSD
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.edits.results import counting
from pytest_okn.kinds.rows.diagnosis.terms import QuerySpelling
from pytest_okn.query.tree import Tree
from support.bookshop import ANY_LIMIT
from support.bookshop import DEAREST
from support.bookshop import FROM_YORK
from support.bookshop import GRAPH
from support.bookshop import LONG
from support.bookshop import PREFIXES
from support.bookshop import UNEDITED
from support.bookshop import Bookshop
from support.bookshop import claimed

YORK_WRITERS = "SELECT (COUNT(DISTINCT ?who) AS ?n) { ?book :author ?who . ?who :livesIn :york }"
IN_BOTH = "SELECT ?who { ?who ^:author/:genre :novel, :crime }"


def first(shop, key, query):
    grade = shop.grade_query(key, query, ANY_LIMIT)
    assert (grade.verdict, grade.notes) == ("wrong", [])
    return claimed(grade)[0], grade.diagnoses[0]


@pytest.mark.parametrize(
    ("key", "query", "expected"),
    [
        pytest.param(
            "SELECT ?title ?tel { ?b :title ?title ; :author ?a OPTIONAL { ?a :phone ?tel } }",
            "SELECT ?t ?p { ?book :title ?t ; :author ?who OPTIONAL { ?book :phone ?p } }",
            ("wrong-term", "?book :phone ?p", "?who :phone ?p"),
            id="a property of the wrong thing",
        ),
        pytest.param(
            "SELECT ?t (?year - ?pages AS ?gap) { ?b :title ?t ; :year ?year ; :pages ?pages }",
            "SELECT ?t ?gap { ?b :title ?t ; :year ?y ; :pages ?p BIND(?p - ?y AS ?gap) }",
            ("counting", "?p - ?y", "?y - ?p"),
            id="a formula in a BIND",
        ),
        pytest.param(
            LONG.replace("?title {", "?title ?pages {"),
            "SELECT ?t ?n { ?b :title ?t ; :pages ?p ; :year ?n FILTER(?p > 300) }",
            ("wrong-term", ":year", ":pages"),
            id="a column from another predicate",
        ),
        pytest.param(
            YORK_WRITERS,
            "SELECT (COUNT(?a) AS ?n) { ?b :author ?a }",
            ("counting", "COUNT(?a)", "COUNT(DISTINCT ?a)", "", "?a :livesIn :york"),
            id="two edits, of which neither brings a count nearer",
        ),
    ],
)
def test_the_mend(shop, key, query, expected):
    assert first(shop, key, query)[0] == expected


def test_a_named_value_may_go_if_the_key_has_no_need_of_it(shop):
    query = FROM_YORK.replace(":york", ":york ; :phone ?p FILTER(?p != 'York')")
    claim, _ = first(shop, FROM_YORK, query)
    assert claim == ("constraint-added", '?who :phone ?p . FILTER(?p != "York")', "")


def test_a_variable_that_the_key_has_and_does_not_count_is_not_tried():
    """To count it would give the key's number only by chance."""
    query = "SELECT (COUNT(DISTINCT ?a) AS ?n) { ?b :author ?a ; :editor ?e }"
    own, key = (Tree(PREFIXES + each) for each in (query, YORK_WRITERS))
    tried = {each.new for each in counting(QueryPair(own, key, False, QuerySpelling(PREFIXES)))}
    assert tried & {"COUNT(DISTINCT ?b)", "COUNT(DISTINCT ?e)"} == {"COUNT(DISTINCT ?e)"}


@pytest.mark.parametrize(
    ("key", "query", "own_test"),
    [
        (LONG, LONG.replace("?pages > 300", 'STR(?pages) > "300"'), 'FILTER(STR(?pages) > "300")'),
        (
            UNEDITED,
            "SELECT ?title { ?book :title ?title FILTER(!BOUND(?editor)) }",
            "FILTER(!BOUND(?editor))",
        ),
    ],
)
def test_a_test_that_is_too_weak_is_named_beside_the_one_that_is_added(shop, key, query, own_test):
    (name, taken_out, _), diagnosis = first(shop, key, query)
    assert (name, taken_out) == ("constraint-dropped", "")
    assert own_test in diagnosis.evidence


def test_a_test_of_something_else_is_not_named(shop):
    query = "SELECT ?title { ?book :title ?title ; :pages ?pages ; :year ?y FILTER(?y > 1900) }"
    claim, diagnosis = first(shop, LONG, query)
    assert claim == ("constraint-dropped", "", "FILTER(?pages > 300)")
    assert "?y" not in diagnosis.evidence


@pytest.mark.parametrize(
    ("keys", "right_test"),
    [
        ("FILTER(?p > 300) FILTER(?p < 500)", "FILTER(300 < ?p)"),
        ('?b :year 2010 FILTER(STRSTARTS(?t, "M"))', 'FILTER(REGEX(?t, "^M"))'),
        ("?w :livesIn :york FILTER(?w != :ann)", "FILTER NOT EXISTS { ?b :author :ann }"),
        ("FILTER(?w != :ann) MINUS { ?b :editor ?e }", "FILTER NOT EXISTS { ?b :author :ann }"),
    ],
)
def test_a_right_test_in_other_words_is_not_blamed_for_a_missing_one(shop, keys, right_test):
    start = "SELECT ?t { ?b :title ?t ; :pages ?p ; :author ?w ."
    claim, diagnosis = first(shop, f"{start} {keys} }}", f"{start} {right_test} }}")
    assert claim[0] == "constraint-dropped"
    assert right_test not in diagnosis.evidence


def test_a_conditional_sum_is_not_said_to_count_all_that_it_matches(shop):
    key = "SELECT (COUNT(?b) AS ?n) { ?b :pages ?p FILTER(?p > 500) }"
    query = "SELECT (SUM(IF(?y > 2011, 1, 0)) AS ?n) { ?b :year ?y }"
    grade = shop.grade_query(key, query)
    assert (grade.verdict, ":Alibi" in grade.message) == ("wrong", False)  # of 2004


def test_an_optional_on_another_thing_is_not_what_the_key_requires(shop):
    key = 'SELECT ?n { ?w :name ?n ; :livesIn/rdfs:label "Bath" }'
    query = "SELECT ?n { ?b :editor ?w ; :genre ?g . ?w :name ?n OPTIONAL { ?g rdfs:label ?l } }"
    assert ("optional",) not in claimed(shop.grade_query(key, query))


@pytest.mark.parametrize(
    ("key", "query", "false_hint"),
    [
        (
            "SELECT ?t { ?b :title ?t ; :editor ?e }",
            "SELECT ?t { ?b :title ?t FILTER(!EXISTS { ?o :editor ?e }) }",
            "binds ?o",
        ),
        (
            'SELECT ?w { ?w :name "Ann Oak" }',
            """SELECT ?w { ?w :name ?n BIND(LCASE(?n) AS ?l) FILTER(?l = "ann oak")
                ?w :livesIn :bath }""",
            'the key has "Ann Oak"',
        ),
    ],
)
def test_a_sound_part_of_a_dead_pattern_gets_no_hint(shop, key, query, false_hint):
    grade = shop.grade_query(key, query)
    assert (grade.verdict, false_hint in grade.message) == ("wrong", False)


def test_a_negation_is_not_turned_round_to_make_way_for_a_second_edit(shop):
    key = "SELECT ?t { ?b :title ?t ; :year ?y } ORDER BY ?y LIMIT 1"
    query = """SELECT ?t { ?b :title ?t ; :year ?y
        FILTER NOT EXISTS { ?o :year ?z FILTER(?z > ?y) } } LIMIT 1"""
    assert "FILTER EXISTS" not in first(shop, key, query)[1].evidence


def test_any_of_is_told_from_all_of_by_a_row(shop):
    query = "SELECT DISTINCT ?who { ?who ^:author/:genre ?g, ?h FILTER(?g IN (:novel, :crime)) }"
    claim, diagnosis = first(shop, IN_BOTH, query)
    assert claim == ("constraint-dropped",)
    assert [each for each in (":ann", ":crime") if each not in diagnosis.evidence] == []


def test_a_wrong_total_is_explained_by_a_thing_that_it_counts(shop):
    key = """SELECT ?g (COUNT(DISTINCT ?b) AS ?n) {
        ?b :genre ?g ; :author ?a FILTER NOT EXISTS { ?a :livesIn :bath } } GROUP BY ?g"""
    query = """SELECT ?g (COUNT(?b) AS ?n) {
        ?b :genre ?g ; :author ?a . ?a ?has ?value FILTER(?value != :bath) } GROUP BY ?g"""
    grade = shop.grade_query(key, query)
    assert claimed(grade) == [("constraint-dropped",)]  # and not the DISTINCT, which is no cure
    assert ":Motive" in grade.diagnoses[0].evidence


def test_patterns_that_are_not_joined(shop):
    key = """SELECT (?a - ?b AS ?gap) {
        { SELECT (SUM(?p) AS ?a) { ?x :author :ann ; :pages ?p } }
        { SELECT (SUM(?q) AS ?b) { ?y :author :ben ; :pages ?q } } }"""
    query = """SELECT (SUM(?p) - SUM(?q) AS ?gap) {
        ?x :author :ann ; :pages ?p . ?y :author :ben ; :pages ?q }"""
    claim, diagnosis = first(shop, key, query)
    assert (claim, diagnosis.habit) == (("constraint-dropped",), "its patterns are not joined")


def test_a_limit_with_no_order(shop):
    query = """SELECT ?title { ?b :title ?title ; :price/:amount ?cost FILTER(?cost < 20) }
        GROUP BY ?title LIMIT 3"""
    assert ("ranking",) in claimed(shop.grade_query(DEAREST, query, ANY_LIMIT))


def test_a_value_in_another_datatype(tmp_path):
    key = "SELECT ?b { ?b :weight ?w FILTER(?w = 64) }"
    with contextlib.closing(Bookshop(tmp_path, GRAPH + ":Maps :weight 2.5, 64.0 .")) as shop:
        claim, diagnosis = first(shop, key, "SELECT ?b { ?b :weight 64 }")
    assert claim == ("dead-pattern",)
    assert "decimal" in diagnosis.evidence
    assert ":pages" not in diagnosis.evidence  # which has 64 too, by chance


def test_a_cast_that_only_reads_text_is_no_rounding(tmp_path):
    graph = GRAPH + ':a :mass 10 ; :lot "1" . :b :mass 10.4 ; :lot "2" .'
    key = f"SELECT ?m {{ ?p :mass ?m ; :lot ?n FILTER(<{XSD}integer>(?n) = 1) }}"
    with contextlib.closing(Bookshop(tmp_path, graph)) as shop:
        claim, _ = first(shop, key, 'SELECT ?m { ?p :mass ?m ; :lot ?n FILTER(?n = "2") }')
    assert claim[0] == "wrong-term"


def test_an_empty_column_that_is_all_that_is_wrong_is_mended(shop):
    key = "SELECT ?title ?town { ?b :title ?title ; :author/:livesIn ?town }"
    query = "SELECT ?t ?place { ?b :title ?t OPTIONAL { ?b :livesIn ?place } }"
    assert first(shop, key, query)[0] == ("missing-hop", ":livesIn", ":author/:livesIn")


def test_a_condition_in_an_optional_rules_nothing_out(shop):
    key = "ASK { ?b :author :ann ; :genre :crime }"
    query = 'ASK { ?b :author :ann OPTIONAL { ?b :genre/rdfs:label "crime novel" } }'
    assert first(shop, key, query)[0] == ("optional",)


def test_an_optional_whose_value_is_used_is_not_called_idle(shop):
    key = "SELECT ?name ?phone { ?who :name ?name ; :phone ?phone ; :livesIn :york }"
    query = "SELECT ?name ?p { ?who :name ?name OPTIONAL { ?who :phone ?p } }"
    assert ("optional",) not in claimed(shop.grade_query(key, query))


def test_all_the_values_where_the_key_has_the_greatest(shop):
    key = """SELECT ?name ?last { ?who :name ?name
        { SELECT ?who (MAX(?year) AS ?last) { ?b :author ?who ; :year ?year } GROUP BY ?who } }"""
    query = "SELECT ?name ?y { ?b :author/:name ?name ; :year ?y }"
    claim, diagnosis = first(shop, key, query)
    assert claim == ("counting",)
    assert "MAX(?year)" in diagnosis.evidence


def test_one_column_by_another_route(shop):
    key = "SELECT ?y ?town { ?b :year ?y ; :author ?a . ?a :livesIn/rdfs:label ?town }"
    query = "SELECT ?y ?place { ?b :year ?y ; :genre ?g . ?g rdfs:label ?place }"
    claim, diagnosis = first(shop, key, query)
    assert claim[0] == "wrong-term"
    assert [each for each in (":genre", ":livesIn") if each not in diagnosis.evidence] == []


def test_a_filter_on_a_column_that_it_cannot_see(shop):
    key = "SELECT ?t ?sum { ?b :title ?t ; :pages ?p BIND(?p + 1 AS ?sum) FILTER(?sum > 500) }"
    query = "SELECT ?t (?p + 1 AS ?total) { ?b :title ?t ; :pages ?p FILTER(?total > 500) }"
    told = shop.grade_query(key, query).diagnoses
    assert (told[0].id, told[0].evidence.count("?total")) == ("dead-pattern", 2)  # with a hint


def test_a_name_that_lacks_its_language_is_not_sent_to_the_keys_iri(tmp_path):
    key = "SELECT ?name { ?who :livesIn :leeds ; :name ?name }"
    query = 'SELECT ?name { ?who :livesIn/rdfs:label "Leeds" ; :phone ?name }'
    graph = GRAPH + ':leeds rdfs:label "Leeds"@en . :cat :livesIn :leeds .'
    with contextlib.closing(Bookshop(tmp_path, graph)) as shop:
        claim, diagnosis = first(shop, key, query)
    assert claim == ("absent-term",)
    assert '"Leeds"@en' in diagnosis.evidence


def test_an_aggregate_in_a_filter(shop):
    key = "SELECT ?who { ?b :author ?who } GROUP BY ?who HAVING(COUNT(?b) > 2)"
    query = "SELECT ?who { ?b :author ?who FILTER(COUNT(?b) > 2) } GROUP BY ?who"
    assert first(shop, key, query)[0] == ("counting",)


def test_a_negation_that_the_key_lacks_is_removed_and_not_blunted(shop):
    key = "SELECT ?title { ?book :title ?title ; :author/:livesIn ?town }"
    negation = "FILTER NOT EXISTS { ?book :author ?who }"
    query = f"SELECT ?title {{ ?book :title ?title {negation} }}"
    assert first(shop, key, query)[0][:2] == ("constraint-added", negation)


def test_a_surplus_negation_is_neither_blunted_nor_turned_round(shop):
    needed, surplus = "FILTER NOT EXISTS { ?b :editor ?e }", "FILTER NOT EXISTS { ?b :year ?y }"
    key = f"SELECT ?t {{ ?b :title ?t ; :author ?who . ?who :name ?name {needed} }}"
    query = f"SELECT ?t {{ ?b :title ?t {surplus} {needed} }}"
    assert first(shop, key, query)[0] == ("constraint-added", surplus, "")


def test_a_test_of_bound_is_named_with_its_optional(shop):
    key = "SELECT ?t { ?b :title ?t FILTER NOT EXISTS { ?b :author/:livesIn :york } }"
    optional = "OPTIONAL { ?b :livesIn ?town . ?b :phone ?phone }"
    query = f"SELECT ?t {{ ?b :title ?t {optional} FILTER(!BOUND(?town)) }}"
    assert optional in first(shop, key, query)[1].evidence
