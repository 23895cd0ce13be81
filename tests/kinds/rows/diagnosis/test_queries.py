"""One mistake in a query, and what is said of it."""

import pytest

from support.bookshop import ANY_IN_BATH
from support.bookshop import ANY_LIMIT
from support.bookshop import BY_TOWN
from support.bookshop import DEAREST
from support.bookshop import FICTION
from support.bookshop import FROM_YORK
from support.bookshop import LONG
from support.bookshop import MEAN_PAGES
from support.bookshop import PHONES
from support.bookshop import UNEDITED
from support.bookshop import WRITERS
from support.bookshop import claimed
from support.bookshop import edited

UNDER_FICTION = "?genre rdfs:subClassOf* :fiction"
IN_YORK = "?who :livesIn :york"


def first_of(shop, key, old, new):
    grade = shop.grade_query(key, edited(key, old, new), ANY_LIMIT)
    assert (grade.verdict != "correct", grade.notes) == (True, [])
    return grade.diagnoses[0], claimed(grade)[0]


@pytest.mark.parametrize(
    ("instead", "edit"),
    [
        ("?genre rdfs:subClassOf+ :fiction", ("rdfs:subClassOf+", "rdfs:subClassOf*")),
        ("?genre rdfs:subClassOf? :fiction", ("rdfs:subClassOf?", "rdfs:subClassOf*")),
        ("VALUES ?genre { :novel :crime :poetry }", ("", ":fiction")),
        ("VALUES ?genre { :fiction }", None),
        ('?genre rdfs:label "fiction"', None),
        ("FILTER(?genre IN (:fiction, :novel))", None),
        (
            '?genre rdfs:label ?l FILTER(LCASE(?l) = "fiction")',
            ('FILTER(LCASE(?l) = "fiction")', UNDER_FICTION),
        ),
        (
            '?genre rdfs:label ?l FILTER(CONTAINS(?l, "fiction"))',
            ('FILTER(CONTAINS(?l, "fiction"))', UNDER_FICTION),
        ),
    ],
)
def test_hierarchy(shop, instead, edit):
    _, claim = first_of(shop, FICTION, UNDER_FICTION, instead)
    assert claim == ("hierarchy", *(edit or (instead, UNDER_FICTION)))


@pytest.mark.parametrize(
    ("key", "right", "wrong", "name"),
    [
        (FICTION, ":fiction", ":novel", "wrong-term"),
        (FROM_YORK, ":author", ":editor", "wrong-term"),
        (FROM_YORK, ":york", '"York"', "wrong-term"),
        (LONG, "FILTER(?pages > 300)", "FILTER(?pages > 400)", "wrong-term"),
        (FROM_YORK, IN_YORK, ":york :livesIn ?who", "reversed"),
        (DEAREST, ":price/:amount", ":price", "missing-hop"),
        (FROM_YORK, IN_YORK, "", "constraint-dropped"),
        (LONG, "FILTER(?pages > 300)", "", "constraint-dropped"),
        (
            PHONES.replace(" OPT", " . OPT"),
            "OPTIONAL { ?who :phone ?phone }",
            "?who :phone ?phone",
            "optional",
        ),
        (BY_TOWN, "COUNT(DISTINCT ?who)", "COUNT(?who)", "counting"),
        (MEAN_PAGES, "AVG(?pages)", "SUM(?pages)", "counting"),
        (DEAREST, "ORDER BY DESC(?cost)", "ORDER BY ASC(?cost)", "ranking"),
        (DEAREST, "LIMIT 3", "LIMIT 5", "ranking"),
        (FROM_YORK, ":livesIn", ":basedIn", "absent-term"),
        (FROM_YORK, ":york", ":York", "absent-term"),
    ],
)
def test_the_edit_that_is_told_undoes_the_mistake(shop, key, right, wrong, name):
    diagnosis, claim = first_of(shop, key, right, wrong)
    assert claim == (name, wrong, right)
    assert diagnosis.edit[0].of == "query"
    assert [each for each in (wrong, right) if each not in diagnosis.evidence] == []


@pytest.mark.parametrize(
    ("key", "old", "new", "expected"),
    [
        (FROM_YORK, "?who . ?who :livesIn", "", ("missing-hop", ":author", ":author/:livesIn")),
        (FROM_YORK, ":york", ":york ; :phone ?p", ("constraint-added", "?who :phone ?p", "")),
        (FROM_YORK, "york }", "york } LIMIT 4", ("ranking", "LIMIT 4", "")),
        (FROM_YORK, IN_YORK, "?one :livesIn :york", ("constraint-dropped", "?one", "?who")),
        (LONG, "?title", "?pages", ("missing-columns", "SELECT ?pages", "SELECT ?title")),
    ],
)
def test_other_edits(shop, key, old, new, expected):
    assert first_of(shop, key, old, new)[1] == expected


def test_it_stops_short_of_the_values_that_the_key_selects(shop):
    key = "SELECT ?cost { ?book :author :ann ; :price/:amount ?cost }"
    assert claimed(shop.grade_query(key, "SELECT ?book { ?book :author :ann }")) == [
        ("missing-hop", "SELECT ?book", "SELECT ?cost and ?book :price/:amount ?cost")
    ]


@pytest.mark.parametrize(
    ("old", "new", "term", "meant"),
    [
        ("?book", "?book a :Books ;", ":Books", ":Book"),
        (" :york", '/rdfs:label "City of York"', '"City of York"', '"York"'),
        (IN_YORK, '?who :name "Ann"', '"Ann"', '"Ann Oak"'),
        (IN_YORK, '?who :name ?n FILTER(?n = "Ann")', '"Ann"', '"Ann Oak"'),
        (IN_YORK, "?who :livesIn ?t VALUES ?t { :York :Leeds }", ":York", ":york"),
        (IN_YORK, "{ ?who :from :x ; :livesIn :York } UNION { ?who :near :y }", ":York", ":york"),
        (IN_YORK, ":york :hosts ?who ; :mayor ?m", ":hosts", ":livesIn, the other way round"),
    ],
)
def test_an_absent_term_comes_with_the_one_that_the_data_has_there(shop, old, new, term, meant):
    diagnosis, _ = first_of(shop, FROM_YORK, old, new)
    assert (diagnosis.id, diagnosis.evidence[: len(term)]) == ("absent-term", term)
    assert meant in diagnosis.evidence.partition(";")[2]


def test_an_absent_term_behind_a_count_of_0(shop):
    key = edited(FROM_YORK, "?title", "(COUNT(*) AS ?n)")
    assert first_of(shop, key, ":author", ":writer")[1] == ("absent-term", ":writer", ":author")


def test_one_misspelt_term_in_a_list(shop):
    key = "SELECT ?book { ?book :author ?who VALUES ?who { :ann :ben } }"
    assert first_of(shop, key, ":ann", ":Ann")[1] == ("absent-term", ":Ann", ":ann")


def test_a_term_is_not_suggested_for_its_spelling_alone(shop):
    diagnosis, _ = first_of(shop, FROM_YORK, IN_YORK, "?who :editors ?e")
    assert (diagnosis.id, ":editor " in f"{diagnosis.evidence} ") == ("absent-term", False)


@pytest.mark.parametrize(
    ("key", "query", "term"),
    [
        (
            PHONES,
            "SELECT ?name ?tel { ?who :name ?name OPTIONAL { ?who :tel ?tel ; :cell ?c } }",
            ":tel",
        ),
        (UNEDITED, edited(UNEDITED, ":editor ?who", ":editor ?who . ?who :paid true"), ":paid"),
        (
            "ASK { ?book :title ?title FILTER NOT EXISTS { ?book :price/:amount ?cost } }",
            "ASK { ?book a :Book OPTIONAL { ?book :costs ?cost } FILTER(!BOUND(?cost)) }",
            ":costs",
        ),
    ],
)
def test_an_absent_term_in_an_optional_or_a_negation(shop, key, query, term):
    first = shop.grade_query(key, query).diagnoses[0]
    assert (first.id, first.evidence.split()[0]) == ("absent-term", term)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (":york", ":york ; a :Person", ["?who rdf:type :Person", "subclasses"]),
        (IN_YORK, ":york :livesIn ?who . ?who :phone ?p", [":york :livesIn", "other way round"]),
        (IN_YORK, '?who :name "101"', ['?who :name "101"', ":phone"]),
        (IN_YORK, "?who :Author ?a", ["?who :Author ?a", "as a predicate"]),
        ("{", "FROM :archive {", ["?book :title ?title", "FROM"]),
        (IN_YORK, "?who :year ?year", [": ?book :author ?who . ?who :year ?year"]),
        (IN_YORK, "?book :year ?y FILTER(?y < 0)", [": ?book :year ?y . FILTER(?y < 0)"]),
    ],
)
def test_the_smallest_dead_pattern(shop, old, new, named):
    diagnosis, _ = first_of(shop, FROM_YORK, old, new)
    assert diagnosis.id == "dead-pattern"
    assert [each for each in named if each not in diagnosis.evidence] == []


@pytest.mark.parametrize(
    ("query", "name", "named"),
    [
        (
            "SELECT ?b { ?b :author ?who ; :year ?y ; :pages ?p "
            "FILTER(?y > 1992) FILTER(?p < 600) }",
            "constraint-added",
            ["FILTER(?p < 600)", ":Maps"],
        ),
        ("SELECT ?b { ?b :genre ?g }", "constraint-dropped", ["?who :livesIn :york", ":Motive"]),
    ],
)
def test_where_no_edit_is_found_a_row_shows_the_clause_at_fault(shop, query, name, named):
    key = "SELECT ?b { ?b :author ?who . ?who :livesIn :york }"
    first = shop.grade_query(key, query).diagnoses[0]
    assert (first.id, first.edit) == (name, [])
    assert [each for each in named if each not in first.evidence] == []


@pytest.mark.parametrize(
    ("key", "old", "new", "name"),
    [
        (FROM_YORK, "?title", "?title ?who", "extra-columns"),
        (BY_TOWN, "(COUNT(DISTINCT ?who) AS ?n)", "", "missing-columns"),
        (WRITERS, "?who {", "?name { ?who :name ?name .", "label-for-iri"),
        (WRITERS, "DISTINCT", "", "duplicates"),
        (ANY_IN_BATH, "ASK", "SELECT ?who", "rows-for-boolean"),
        (FROM_YORK, "?title", "(COUNT(*) AS ?n)", "counting"),
        (MEAN_PAGES, "AVG(?pages)", "ROUND(AVG(?pages))", "counting"),
    ],
)
def test_what_the_tables_show_costs_no_probe(shop, key, old, new, name):
    grade = shop.grade_query(key, edited(key, old, new))
    assert (claimed(grade)[0], grade.probes) == ((name,), 0)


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
        (UNEDITED, "NOT ", "", "constraint-dropped"),
        (UNEDITED, "FILTER NOT EXISTS", "", "constraint-dropped"),
        (UNEDITED, "FILTER NOT EXISTS { ?book :editor ?who }", "", "constraint-dropped"),
        (UNEDITED.replace("NOT ", ""), "EXISTS", "NOT EXISTS", "constraint-added"),
        (LONG, "300", "300 && ?pages < 600", "constraint-added"),
        (LONG.replace("300", "300 && ?pages < 600"), " && ?pages < 600", "", "constraint-dropped"),
        (LONG, "?title", "(GROUP_CONCAT(?title) AS ?all)", "counting"),
    ],
)
def test_a_mistake_that_is_not_one_word_of_the_key(shop, key, old, new, name):
    first, _ = first_of(shop, key, old, new)
    assert (first.id, [each.of for each in first.edit]) == (name, ["query"])


def test_a_missing_branch_is_no_dropped_constraint(shop):
    key = "SELECT ?title { ?b :title ?title { ?b :author :ann } UNION { ?b :editor :ann } }"
    grade = shop.grade_query(key, "SELECT ?title { ?b :title ?title ; :author :ann }")
    assert claimed(grade) == [("constraint-added", "{ ?b :editor :ann }", "")]


def test_a_column_that_nothing_binds(shop):
    assert first_of(shop, PHONES, "?phone", "?tel")[1] == ("unbound-column",)


def test_an_unrelated_query(shop):
    grade = shop.grade_query(FROM_YORK, "SELECT ?year { ?book :year ?year }")
    assert claimed(grade) == [("unrelated-query",)]


def test_a_query_that_one_edit_mends_is_not_unrelated(shop):
    key = "SELECT ?book { ?book :author :ann }"
    grade = shop.grade_query(key, edited(key, ":author", ":genre"))
    assert claimed(grade) == [("wrong-term", ":genre", ":author"), ("dead-pattern",)]


def test_an_edit_may_mend_only_the_columns_that_are_there(shop):
    key = edited(FROM_YORK, "?title", "?title ?who")
    grade = shop.grade_query(key, edited(FROM_YORK, IN_YORK, ""))
    assert claimed(grade) == [("constraint-dropped", "", IN_YORK), ("missing-columns",)]


@pytest.mark.parametrize(("function", "is_named"), [("SUM", True), ("MAX", False)])
def test_a_total_that_was_never_computed(shop, function, is_named):
    key = f"SELECT ?who ({function}(?p * 2) AS ?n) {{ ?b :pages ?p ; :author ?who }} GROUP BY ?who"
    grade = shop.grade_query(key, "SELECT ?who ?t ?y { ?b :title ?t ; :year ?y ; :author ?who }")
    assert (("counting",) in claimed(grade)) == is_named


def test_two_edits_are_told_as_one_mend(shop):
    query = edited(FROM_YORK, ":author", ":editor").replace("}", 'FILTER(?title != "Maps") }')
    grade = shop.grade_query(FROM_YORK, query)
    assert claimed(grade) == [("wrong-term", ":editor", ":author", 'FILTER(?title != "Maps")', "")]


def test_an_undeclared_prefix(shop):
    grade = shop.grade_query(FROM_YORK, edited(FROM_YORK, ":livesIn", "ns1:livesIn"))
    assert claimed(grade) == [("query-failed",)]
    assert "ns1:" in grade.diagnoses[0].evidence


def test_a_failure_shows_the_diagnosis_the_rows_and_the_query(shop):
    query = edited(FICTION, "Of*", "Of+")
    grade = shop.grade_query(FICTION, f"PREFIX idle: <urn:idle:>\n{query}")
    lines = grade.message.splitlines()
    assert "idle" not in grade.message
    assert lines[:4] + lines[-1:] == [
        "wrong, F1 0.92: hierarchy",
        f"  {grade.diagnoses[0].evidence}",
        "6 rows returned, 7 in the key; missing: Tides",
        "its query:",
        f"    {query}",
    ]


def test_a_right_answer_has_no_diagnosis_and_costs_no_probe(shop):
    grade = shop.grade_query(FICTION, edited(FICTION, "?genre . ?genre ", "/"))
    assert (grade.verdict, grade.diagnoses, grade.probes) == ("correct", [], 0)
