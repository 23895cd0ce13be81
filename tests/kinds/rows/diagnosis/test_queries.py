"""One mistake in a query, and what is said of it."""

import pytest

from support.bookshop import ANY_IN_BATH
from support.bookshop import BY_TOWN
from support.bookshop import DEAREST
from support.bookshop import FICTION
from support.bookshop import FROM_YORK
from support.bookshop import LONG
from support.bookshop import MEAN_PAGES
from support.bookshop import PHONES
from support.bookshop import UNEDITED
from support.bookshop import WRITERS
from support.bookshop import edited
from support.bookshop import said

UNDER_FICTION = "?genre rdfs:subClassOf* :fiction"
IN_YORK = "?who :livesIn :york"


def first_said(shop, key, old, new):
    grade = shop.grade_query(key, edited(key, old, new))
    assert (grade.verdict != "correct", grade.notes) == (True, [])
    return said(grade)[0]


@pytest.mark.parametrize(
    ("instead", "remark"),
    [
        (
            "?genre rdfs:subClassOf+ :fiction",
            "it left out the term itself: with rdfs:subClassOf* in",
        ),
        ("?genre rdfs:subClassOf? :fiction", "it goes only one level"),
        ("VALUES ?genre { :fiction }", "it left out what is below the term"),
        ('?genre rdfs:label "fiction"', "it left out what is below the term"),
        ('?genre rdfs:label ?l FILTER(LCASE(?l) = "fiction")', "it left out what is below"),
        (
            "VALUES ?genre { :novel :crime :poetry }",
            "it left out the term itself: with :fiction added",
        ),
        (
            "FILTER(?genre IN (:fiction, :novel))",
            "its list of 2 terms is not the set of those under",
        ),
        ('?genre rdfs:label ?l FILTER(CONTAINS(?l, "fiction"))', "it chose terms by a word in"),
    ],
)
def test_hierarchy(shop, instead, remark):
    assert first_said(shop, FICTION, UNDER_FICTION, instead).startswith(f"hierarchy: {remark}")


@pytest.mark.parametrize(
    ("key", "old", "new", "expected"),
    [
        (FICTION, ":fiction", ":novel", "wrong-term: with :fiction in place of :novel"),
        (FROM_YORK, ":author", ":editor", "wrong-term: with :author in place of :editor"),
        (
            LONG,
            "300",
            "400",
            "wrong-term: with FILTER(?pages > 300) in place of FILTER(?pages > 400)",
        ),
        (
            FROM_YORK,
            IN_YORK,
            ":york :livesIn ?who",
            f"reversed: with {IN_YORK} in place of :york :livesIn ?who",
        ),
        (DEAREST, "/:amount", "", "missing-hop: with :price/:amount in place of :price"),
        (
            FROM_YORK,
            "?who . ?who :livesIn",
            "",
            "missing-hop: with :author/:livesIn in place of :author",
        ),
        (FROM_YORK, IN_YORK, "", f"constraint-dropped: with {IN_YORK} added"),
        (LONG, "FILTER(?pages > 300)", "", "constraint-dropped: with FILTER(?pages > 300) added"),
        (
            FROM_YORK,
            ":york",
            ":york ; :phone ?phone",
            "constraint-added: without ?who :phone ?phone",
        ),
        (
            PHONES,
            "OPTIONAL",
            "",
            "optional: it requires what the key leaves optional: "
            "with ?who :phone ?phone in OPTIONAL",
        ),
        (BY_TOWN, "DISTINCT ", "", "counting: with COUNT(DISTINCT ?who) in place of COUNT(?who)"),
        (MEAN_PAGES, "AVG", "SUM", "counting: with AVG(?pages) in place of SUM(?pages)"),
        (
            DEAREST,
            "DESC",
            "ASC",
            "ranking: with ORDER BY DESC(?cost) in place of ORDER BY ASC(?cost)",
        ),
        (DEAREST, "LIMIT 3", "LIMIT 5", "ranking: with LIMIT 3 in place of LIMIT 5"),
        (FROM_YORK, "york }", "york } LIMIT 4", "ranking: without LIMIT 4"),
    ],
)
def test_an_edit_is_proved_by_running_it(shop, key, old, new, expected):
    assert first_said(shop, key, old, new) == f"{expected}, its query returns the key"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (":livesIn", ":basedIn", ":basedIn is not in the data; the key uses :livesIn"),
        (":york", ":York", ":York is not in the data; the key uses :york"),
        ("?book", "?book a :Books ;", ":Books is not in the data; the nearest is :Book"),
        (
            " :york",
            '/rdfs:label "City of York"',
            '"City of York" is not in the data; the nearest is "York"',
        ),
        (IN_YORK, '?who :name "Ann"', '"Ann" is not in the data; the nearest is "Ann Oak"'),
    ],
)
def test_an_absent_term_comes_with_the_nearest_real_one(shop, old, new, expected):
    assert first_said(shop, FROM_YORK, old, new) == f"absent-term: {expected}"


@pytest.mark.parametrize(
    ("key", "old", "new", "expected"),
    [
        (
            FROM_YORK,
            ":york",
            ":york ; a :Person",
            "nothing matches ?who rdf:type :Person; only its subclasses have members",
        ),
        (
            ANY_IN_BATH,
            "?who :livesIn :bath",
            ":bath :livesIn ?who . ?who :name ?name",
            "nothing matches :bath :livesIn ?who; the data has it the other way round",
        ),
        (
            FROM_YORK,
            IN_YORK,
            "?who :year ?year",
            "nothing satisfies these together: ?book :author ?who . ?who :year ?year",
        ),
        (
            FROM_YORK,
            IN_YORK,
            "?book :year ?y FILTER(?y < 0)",
            "nothing satisfies these together: ?book :year ?y . FILTER(?y < 0)",
        ),
    ],
)
def test_the_smallest_dead_pattern(shop, key, old, new, expected):
    assert first_said(shop, key, old, new) == f"dead-pattern: {expected}"


@pytest.mark.parametrize(
    ("key", "old", "new", "expected"),
    [
        (FROM_YORK, "?title", "?title ?who", "extra-columns: it also gives 'who'"),
        (
            BY_TOWN,
            "(COUNT(DISTINCT ?who) AS ?n)",
            "",
            "missing-columns: its rows are right, but lack the key's ?n",
        ),
        (WRITERS, "?who {", "?name { ?who :name ?name .", "label-for-iri: it gives "),
        (WRITERS, "DISTINCT", "", "duplicates: 4 of its 7 rows are repeats"),
        (ANY_IN_BATH, "ASK", "SELECT ?who", "rows-for-boolean: it gives 1 row; the answer is true"),
        (
            FROM_YORK,
            "?title",
            "(COUNT(*) AS ?n)",
            "counting: it gives the number of the key's rows, 7",
        ),
        (
            MEAN_PAGES,
            "AVG(?pages)",
            "ROUND(AVG(?pages))",
            "counting: its figures are the key's, rounded to whole",
        ),
    ],
)
def test_what_the_tables_show_costs_no_probe(shop, key, old, new, expected):
    grade = shop.grade_query(key, edited(key, old, new))
    assert (said(grade)[0][: len(expected)], grade.probes) == (expected, 0)


@pytest.mark.parametrize(
    "more",
    [
        '. ?who :name "Ann\\u0020Oak", ?name',
        "; :year ?y FILTER((?y<5)||?y>3)",
        "; :year ?y FILTER(DATATYPE(?y) = <http://www.w3.org/2001/XMLSchema#integer>)",
        "FILTER(STRSTARTS(STR(?book), STR(:))) MINUS { ?book :year -1.5 }",
    ],
)
def test_a_valid_spelling_elsewhere_in_the_query_does_not_hide_its_mistake(shop, more):
    key = "SELECT ?book { ?book :author ?who . VALUES ?who { :ann } }"
    query = f"SELECT ?book {{ VALUES ?who {{ :ann }} ?who :author ?book . ?book a :Book {more} }}"
    assert shop.grade_query(key, query).diagnoses[0].id == "reversed"


def test_more_of_a_tie_than_the_limit_keeps(shop):
    key = "SELECT ?who { ?book :author ?who } GROUP BY ?who ORDER BY COUNT(*) LIMIT 1"
    grade = shop.grade_rows(key, [[f"http://example.org/{each}"] for each in ("ben", "cat")])
    assert (grade.diagnoses[0].id, grade.verdict) == ("other-tie", "wrong")


@pytest.mark.parametrize(
    ("key", "old", "new", "name"),
    [
        (FICTION, "rdfs:sub", "^rdfs:sub", "reversed"),
        (FICTION, UNDER_FICTION, '?genre rdfs:label "poetry"', "wrong-term"),
        (FROM_YORK, " :york", '/rdfs:label "Bath"', "wrong-term"),
        (FROM_YORK, ":york", '"York"', "wrong-term"),
        (DEAREST, ":price/:amount", ":pages", "wrong-term"),
        (FROM_YORK, IN_YORK, "?one :livesIn :york", "constraint-dropped"),
        (UNEDITED, "NOT ", "", "constraint-dropped"),
        (UNEDITED, "FILTER NOT EXISTS", "", "constraint-dropped"),
        (UNEDITED, "FILTER NOT EXISTS { ?book :editor ?who }", "", "constraint-dropped"),
        (UNEDITED.replace("NOT ", ""), "EXISTS", "NOT EXISTS", "constraint-added"),
        (LONG, "300", "300 && ?pages < 600", "constraint-added"),
        (LONG.replace("300", "300 && ?pages < 600"), " && ?pages < 600", "", "constraint-dropped"),
        (LONG, "?title", "?pages", "missing-columns"),
        (LONG, "?title", "(GROUP_CONCAT(?title) AS ?all)", "counting"),
    ],
)
def test_a_mistake_that_is_not_one_word_of_the_key(shop, key, old, new, name):
    first = first_said(shop, key, old, new)
    assert (first.partition(":")[0], first[-25:]) == (name, "its query returns the key")


def test_a_yes_or_no_is_explained_only_by_an_edit_that_leaves_the_key_itself(shop):
    key = "ASK { :ben :livesIn :bath }"
    assert said(shop.grade_query(key, edited(key, ":bath", ":york"))) == [
        "wrong-term: with :bath in place of :york, its query returns the key"
    ]
    assert said(shop.grade_query(key, "ASK { :ann :livesIn :york }")) == []


def test_a_missing_branch_is_no_dropped_constraint(shop):
    key = "SELECT ?title { ?b :title ?title { ?b :author :ann } UNION { ?b :editor :ann } }"
    assert said(shop.grade_query(key, "SELECT ?title { ?b :title ?title ; :author :ann }")) == [
        "constraint-added: the key gives its rows without the branch { ?b :editor :ann }"
    ]


def test_an_edit_that_changes_nothing_proves_nothing(shop):
    key = edited(FICTION, "?title", "?title ?genre")
    grade = shop.grade_query(key, edited(key, "?genre", "?kind"))
    assert [each.id for each in grade.diagnoses] == ["unbound-column"]


def test_the_wrong_graph(shop):
    assert first_said(shop, LONG, "{", "FROM :archive {") == (
        "dead-pattern: nothing matches ?book :title ?title; "
        "the data has it outside the graphs of its FROM"
    )


def test_a_column_that_nothing_binds(shop):
    assert first_said(shop, PHONES, "?phone", "?tel") == (
        "unbound-column: ?tel is empty in every row: it is selected, and in no pattern"
    )


def test_an_unrelated_query(shop):
    assert said(shop.grade_query(FROM_YORK, LONG)) == [
        "unrelated-query: it uses none of the predicates that the key needs: :author, :livesIn"
    ]


def test_a_query_that_one_edit_mends_is_not_unrelated(shop):
    key = "SELECT ?book { ?book :author :ann }"
    grade = shop.grade_query(key, edited(key, ":author", ":genre"))
    assert [each.id for each in grade.diagnoses] == ["wrong-term", "dead-pattern"]


def test_an_edit_that_mends_only_the_columns_that_are_there_says_so(shop):
    key = edited(FROM_YORK, "?title", "?title ?who")
    assert said(shop.grade_query(key, edited(FROM_YORK, IN_YORK, ""))) == [
        f"constraint-dropped: with {IN_YORK} added, "
        "its query returns the key's rows, in the columns that it fills",
        "missing-columns: it has nothing for the key's ?who",
    ]


@pytest.mark.parametrize(("function", "is_named"), [("SUM", True), ("MAX", False)])
def test_a_total_that_was_never_computed(shop, function, is_named):
    key = f"SELECT ?who ({function}(?p * 2) AS ?n) {{ ?b :pages ?p ; :author ?who }} GROUP BY ?who"
    grade = shop.grade_query(key, "SELECT ?who ?t ?y { ?b :title ?t ; :year ?y ; :author ?who }")
    assert any("its query has no aggregate" in each for each in said(grade)) == is_named


def test_an_absent_term_that_turned_a_no_into_a_yes(shop):
    key = "ASK { ?book :title ?title FILTER NOT EXISTS { ?book :price/:amount ?cost } }"
    query = "ASK { ?book a :Book OPTIONAL { ?book :costs ?cost } FILTER(!BOUND(?cost)) }"
    assert said(shop.grade_query(key, query))[0].startswith("absent-term: :costs is not in the")


def test_two_mistakes_are_both_named(shop):
    query = edited(FROM_YORK, ":author", ":editor").replace("}", 'FILTER(?title != "Maps") }')
    grade = shop.grade_query(FROM_YORK, query)
    assert [each.id for each in grade.diagnoses] == ["wrong-term", "constraint-added"]


@pytest.mark.parametrize("shop", ["files"], indirect=True)  # a server words it in its own way
def test_an_undeclared_prefix(shop):
    grade = shop.grade_query(FROM_YORK, edited(FROM_YORK, ":livesIn", "ns1:livesIn"))
    assert grade.message.splitlines()[:2] == [
        "no answer: query failed",
        "  its last query uses the prefix ns1:, which it did not declare",
    ]


def test_a_failure_shows_the_diagnosis_the_rows_and_the_query(shop):
    query = edited(FICTION, "Of*", "Of+")
    lines = shop.grade_query(FICTION, query).message.splitlines()
    assert lines[:4] + lines[-1:] == [
        "wrong, F1 0.92: hierarchy",
        "  it left out the term itself: with rdfs:subClassOf* in place of rdfs:subClassOf+, "
        "its query returns the key",
        "6 rows returned, 7 in the key; missing: Tides",
        "its query:",
        f"    {query}",
    ]


def test_a_right_answer_has_no_diagnosis_and_costs_no_probe(shop):
    grade = shop.grade_query(FICTION, edited(FICTION, "?genre . ?genre ", "/"))
    assert (grade.verdict, grade.diagnoses, grade.probes) == ("correct", [], 0)
