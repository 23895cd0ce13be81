"""An answer that came with no query, and the tables from which nothing follows."""

import pytest

from support.bookshop import ANY_IN_BATH
from support.bookshop import ANY_LIMIT
from support.bookshop import BY_TOWN
from support.bookshop import DEAREST
from support.bookshop import FICTION
from support.bookshop import FROM_YORK
from support.bookshop import PHONES
from support.bookshop import claimed
from support.bookshop import edited

COUNT_FICTION = edited(FICTION, "?title", "(COUNT(*) AS ?n)")


@pytest.mark.parametrize(
    ("key", "old", "new", "name"),
    [
        (FICTION, "rdfs:subClassOf*", "rdfs:subClassOf+", "hierarchy"),
        (FICTION, ":fiction", ":novel", "wrong-term"),
        (
            "SELECT ?t { VALUES ?who { :ben } ?b :title ?t ; :author ?who }",
            ":ben",
            ":ann",
            "wrong-term",
        ),
        (FROM_YORK, ":author", ":editor", "wrong-term"),
        (FROM_YORK, "?who :livesIn :york", "", "constraint-dropped"),
        (
            PHONES.replace(" OPT", " . OPT"),
            "OPTIONAL { ?who :phone ?phone }",
            "?who :phone ?phone",
            "optional",
        ),
        (DEAREST, ":price/:amount", ":price", "missing-hop"),
        (DEAREST, "LIMIT 3", "LIMIT 5", "ranking"),
        (BY_TOWN, "COUNT(DISTINCT ?who)", "COUNT(?who)", "counting"),
    ],
)
def test_an_edit_of_the_key_gives_the_rows(shop, key, old, new, name):
    grade = shop.grade_rows(key, edited(key, old, new), ANY_LIMIT)
    assert claimed(grade) == [(name, old, new)]
    assert (grade.diagnoses[0].edit[0].of, grade.is_proved) == ("key", False)


@pytest.mark.parametrize(
    ("key", "rows"),
    [
        (COUNT_FICTION, [[0]]),
        (ANY_IN_BATH, [[False]]),
        (FICTION, [["Dune"], ["Emma"], ["Ulysses"]]),
        (FICTION, "SELECT ?title { ?title :title 0 }"),
    ],
    ids=["a count of 0", "one boolean", "invented rows", "no rows"],
)
def test_a_table_that_tells_nothing_stays_unexplained(shop, key, rows):
    grade = shop.grade_rows(key, rows)
    assert (grade.verdict, grade.diagnoses) == ("wrong", [])
    assert "No reason was found" in grade.message


@pytest.mark.parametrize(
    ("key", "control"),
    [
        (COUNT_FICTION, edited(COUNT_FICTION, ":fiction", ":drama")),
        (ANY_IN_BATH, edited(ANY_IN_BATH, ":bath", ":leeds")),
        (PHONES, edited(PHONES, ":phone", ":fax")),
    ],
    ids=["a count of 0", "one boolean", "an unbound column"],
)
def test_nor_does_it_match_a_control(shop, key, control):
    grade = shop.grade_rows(key, control, A=control)
    assert (grade.verdict, grade.cause, len(grade.controls_tested)) == ("wrong", None, 1)


LISTED = edited(
    FICTION, "?genre rdfs:subClassOf* :fiction", 'FILTER(?title NOT IN ("Tides", "Maps", "Kings"))'
)
BELOW = edited(FICTION, "Of*", "Of+")


def test_a_control_is_named_as_the_mistake_only_if_the_query_makes_it(shop):
    def headline(grade):
        return grade.message.splitlines()[0].partition(": ")[2]

    assert (
        headline(shop.grade_rows(FICTION, BELOW, A=BELOW)) == "same rows as control A (mistake A)"
    )
    assert "matches control A" in shop.grade_query(FICTION, BELOW, A=BELOW).message

    other = shop.grade_query(FICTION, BELOW, B=LISTED)
    assert (headline(other), other.cause.id) == ("hierarchy", "B")
    assert "same rows as control B" in other.message
