"""An answer that came with no query, and the tables from which nothing follows."""

import pytest

from support.bookshop import ANY_IN_BATH
from support.bookshop import BY_TOWN
from support.bookshop import DEAREST
from support.bookshop import FICTION
from support.bookshop import FROM_YORK
from support.bookshop import PHONES
from support.bookshop import edited
from support.bookshop import said

COUNT_FICTION = edited(FICTION, "?title", "(COUNT(*) AS ?n)")


@pytest.mark.parametrize(
    ("key", "old", "new", "name", "change"),
    [
        (FICTION, "Of*", "Of+", "hierarchy", "with rdfs:subClassOf+ in place of rdfs:subClassOf*"),
        (FICTION, ":fiction", ":novel", "wrong-term", "with :novel in place of :fiction"),
        (
            "SELECT ?title { VALUES ?who { :ben } ?book :title ?title ; :author ?who }",
            ":ben",
            ":ann",
            "wrong-term",
            "with :ann in place of :ben",
        ),
        (FROM_YORK, ":author", ":editor", "wrong-term", "with :editor in place of :author"),
        (FROM_YORK, "?who :livesIn :york", "", "constraint-dropped", "without ?who :livesIn :york"),
        (
            FROM_YORK.replace("?who :livesIn :york", "?book :editor ?editor"),
            "?book :editor ?editor",
            "",
            "constraint-dropped",
            "without ?book :editor ?editor",
        ),
        (PHONES, "OPTIONAL", "", "optional", "with ?who :phone ?phone required"),
        (DEAREST, "/:amount", "", "missing-hop", "with :price in place of :price/:amount"),
        (DEAREST, "LIMIT 3", "LIMIT 5", "ranking", "with LIMIT 5 in place of LIMIT 3"),
        (BY_TOWN, "DISTINCT ", "", "counting", "with COUNT(?who) in place of COUNT(DISTINCT ?who)"),
    ],
)
def test_an_edit_of_the_key_gives_the_rows(shop, key, old, new, name, change):
    (only,) = said(shop.grade_rows(key, edited(key, old, new)))
    assert only.startswith(f"{name}: the key gives its rows {change}")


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
