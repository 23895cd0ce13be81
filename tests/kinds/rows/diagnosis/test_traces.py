"""What an episode's calls add: which query counts, and what became of its result."""

import pytest

from support.bookshop import FICTION
from support.bookshop import FROM_YORK
from support.bookshop import LONG
from support.bookshop import PREFIXES
from support.bookshop import edited
from support.bookshop import said
from support.calls import call

BELOW = edited(FICTION, "Of*", "Of+")


def test_no_query(shop):
    grade = shop.grade_episode(FICTION, [call({"matches": []}, "lookup_uri", label="fiction")])
    assert said(grade) == ["no-query: it ran no query, and only called lookup_uri"]


def test_an_answer_from_memory(shop):
    assert said(shop.grade_episode(FICTION, [], [["Dune"], ["Emma"]])) == [
        "no-query: it ran no query"
    ]


@pytest.mark.parametrize(("answer", "what"), [(None, "nothing"), (LONG, "something else")])
def test_a_right_result_that_was_not_handed_in(shop, answer, what):
    grade = shop.grade_episode(FICTION, [FROM_YORK, FICTION, LONG], answer)
    assert said(grade) == [
        f"not-submitted: call 2, to query, returned the right rows, and it handed in {what}"
    ]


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
    assert said(shop.grade_episode(FICTION, [fetch, pasted], pasted)) == [
        "hierarchy: it left out the term itself: with :fiction added to its list, "
        "its query returns the key"
    ]


def test_an_earlier_query_may_have_used_the_predicates_of_the_key(shop):
    first = "SELECT ?book { ?book :author/:livesIn :york }"
    second = "SELECT ?title { VALUES ?book { :Tides :Maps :Kings } ?book :title ?title }"
    names = [
        [each.id for each in shop.grade_episode(FROM_YORK, calls, second).diagnoses]
        for calls in ([second], [first, second])
    ]
    assert ["unrelated-query" in each for each in names] == [True, False]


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
