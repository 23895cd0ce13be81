"""What an episode's calls add: which query counts, and what became of its result."""

import pytest

from support.bookshop import FICTION
from support.bookshop import FROM_YORK
from support.bookshop import LONG
from support.bookshop import PREFIXES
from support.bookshop import claimed
from support.bookshop import edited
from support.calls import call

BELOW = edited(FICTION, "Of*", "Of+")


def test_no_query(shop):
    grade = shop.grade_episode(FICTION, [call({"matches": []}, "lookup_uri", label="fiction")])
    assert claimed(grade) == [("no-query",)]
    assert "lookup_uri" in grade.diagnoses[0].evidence


def test_an_answer_from_memory(shop):
    assert claimed(shop.grade_episode(FICTION, [], [["Dune"], ["Emma"]])) == [("no-query",)]


@pytest.mark.parametrize("answer", [None, LONG])
def test_a_right_result_that_was_not_handed_in(shop, answer):
    grade = shop.grade_episode(FICTION, [FROM_YORK, FICTION, LONG], answer)
    assert claimed(grade) == [("not-submitted",)]
    assert "call 2" in grade.diagnoses[0].evidence


@pytest.mark.parametrize(
    ("first", "name"),
    [
        ('SELECT ?who { ?who :name "Cat Elm" }', "constraint-added"),
        ('SELECT ?who { ?who :livesIn/rdfs:label "Bath" }', "not-submitted"),
    ],
)
def test_a_look_up_on_the_way_is_no_withheld_answer(shop, first, name):
    key = "SELECT ?who { ?who :livesIn :bath }"
    others = edited(key, "}", "FILTER(?who != :cat) }")
    assert shop.grade_episode(key, [first, others], others).diagnoses[0].id == name


def test_a_name_that_was_guessed_is_told_from_one_that_was_looked_up(shop):
    guess = edited(FROM_YORK, ":york", ":leeds")
    alone, later = (shop.grade_episode(FROM_YORK, c, guess) for c in ([guess], [LONG, guess]))
    assert ["look-up" in each.diagnoses[0].habit for each in (alone, later)] == [True, False]


def test_the_query_is_the_one_whose_result_was_handed_in(shop):
    grade = shop.grade_episode(FICTION, [BELOW, LONG], BELOW)
    assert (grade.query, grade.diagnoses[0].id) == (PREFIXES + BELOW, "hierarchy")


def test_without_an_answer_its_last_result_is_explained(shop):
    grade = shop.grade_episode(FICTION, [LONG, BELOW])
    assert (grade.verdict, grade.diagnoses[0].id) == ("no_answer", "hierarchy")


def test_descendants_fetched_and_then_pasted(shop):
    fetch = "SELECT ?genre { ?genre rdfs:subClassOf+ :fiction }"
    pasted = edited(
        FICTION, "?genre rdfs:subClassOf* :fiction", "VALUES ?genre { :novel :crime :poetry }"
    )
    grade = shop.grade_episode(FICTION, [fetch, pasted], pasted)
    assert claimed(grade) == [("hierarchy", "", ":fiction")]


def test_an_earlier_query_that_used_the_predicates_of_the_key_is_named(shop):
    first = "SELECT ?who { ?book :author ?who }"
    second = "SELECT ?year { :Tides :year ?year }"
    (only,) = shop.grade_episode(FROM_YORK, [first, second], second).diagnoses
    assert (only.id, "call 1" in only.evidence) == ("unrelated-query", True)


def test_a_last_query_that_only_describes_the_right_thing(shop):
    key = "SELECT ?who { ?who :livesIn :bath ; :phone ?phone }"
    last = "SELECT ?phone { :cat :phone ?phone }"
    assert claimed(shop.grade_episode(key, [last], last)) == [("unrelated-query",)]


def test_another_server_with_its_own_names_and_shapes(shop):
    rows = shop.rows(BELOW)
    payload = {"result": {"columns": rows.columns, "data": rows.rows}}
    asked = call(payload, "run_sparql", query_string=PREFIXES + BELOW)
    grade = shop.grade_episode(FICTION, [asked], BELOW)
    assert (grade.diagnoses[0].id, grade.is_proved) == ("hierarchy", True)


def test_a_query_that_the_server_changed_is_not_blamed(shop):
    """Its text gives the key, so no edit of it can be what went wrong."""
    rewritten = call(shop.rows(BELOW).model_dump(), sparql=PREFIXES + FICTION)
    grade = shop.grade_episode(FICTION, [rewritten], BELOW)
    assert (grade.verdict, grade.is_proved) == ("wrong", False)


def test_a_query_in_an_engines_own_dialect_gets_what_needs_no_parser(shop):
    wider = edited(FROM_YORK, "?title", "?title ?who")
    query = f"DEFINE sql:big-data-const 0 {PREFIXES}{wider} OPTION (ORDER)"
    asked = call(shop.rows(wider).model_dump(), sparql=query)
    grade = shop.grade_episode(FROM_YORK, [asked], wider)
    assert [each.id for each in grade.diagnoses] == ["extra-columns"]
    assert "not read from `DEFINE sql:big-data-const 0` on" in grade.notes[0]
