"""The two diffs of an episode's view."""

import pytest

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.core.table import parse_term
from pytest_okn.kinds.rows.views.query_diff import query_diff
from pytest_okn.kinds.rows.views.row_diff import row_diff

KEY = """PREFIX : <urn:x:>
SELECT ?name { ?kind :below* :bird . ?animal :kind ?kind ; :name ?name }"""


def diff(key_rows, columns, rows, tolerance=None):
    key = Table(("name", "age"), [tuple(map(parse_term, row)) for row in key_rows])
    view = row_diff(key, Answer(columns=columns, rows=rows), tolerance, 100)
    return view["note"], {table["title"]: table["rows"] for table in view["tables"]}


ADA, BO = ('"Ada"', "3"), ('"Bo"', "4")


def test_a_repeated_row_is_not_said_to_be_missing_from_the_key():
    rows = [[3, "Ada"], ["3.0", "Ada"], [3, "Ada"], [9, "Cy"], [9, "Cy"]]
    _, parts = diff([ADA, BO], ["a", "n"], rows)
    assert {title: len(rows) for title, rows in parts.items()} == {
        "1 row in the key, not in the answer": 1,
        "2 rows in the answer, not in the key": 2,
        "2 rows that the answer has more often than the key": 2,
        "1 row in both": 1,
    }
    assert parts["2 rows in the answer, not in the key"] == [["Cy", "9"]] * 2


def test_a_row_that_the_key_repeats_is_not_said_to_be_missing_from_the_answer():
    _, parts = diff([ADA, ADA], ["n", "a"], [["Ada", 3]])
    assert list(parts) == ["1 row that the key has more often than the answer", "1 row in both"]


def test_an_extra_column_is_named_and_the_rows_are_compared_without_it():
    note, parts = diff([ADA, BO], ["id", "n", "a"], [["x", "Ada", 3], ["y", "Bo", 5]])
    assert note.startswith("Only the answer has 'id'.")
    assert parts == {
        "1 row in the key, not in the answer": [["Bo", "4"]],
        "1 row in the answer, not in the key": [["Bo", "5", "y"]],
        "1 row in both": [["Ada", "3", "x"]],
    }


def test_a_missing_column_is_named_too():
    note, parts = diff([ADA, BO], ["n"], [["Ada"], ["Bo"]])
    assert (note.startswith("Only the key has 'age'."), list(parts)) == (True, ["2 rows in both"])


def test_unrelated_tables_share_no_row():
    note, parts = diff([ADA], ["x"], [["y"]])
    assert (note, [title[-6:] for title in parts]) == ("", ["answer", "he key"])


def test_the_records_tolerance_holds_in_the_diff():
    key, rows = [('"Ada"', "3.5")], [["Ada", 3.6]]
    assert list(diff(key, ["n", "a"], rows, 0.1)[1]) == ["1 row in both"]
    assert "1 row in both" not in diff(key, ["n", "a"], rows)[1]


@pytest.mark.parametrize(
    ("query", "in_answer", "in_key"),
    [
        (KEY.replace("*", "+"), ["+"], ["*"]),
        (KEY.replace(":name", ":label"), [":label"], [":name"]),
        (KEY + " LIMIT 5", ["LIMIT 5"], []),
        (
            KEY.replace("?animal :kind ?kind ;", "?kind :kind ?animal . ?animal"),
            *[["?kind", "?animal"], ["?animal", "?kind"]],
        ),
        (KEY.replace("SELECT ?name", "SELECT ?kind"), ["?kind"], ["?name"]),
        (KEY.replace("; :name ?name", ". OPTIONAL { ?animal :name ?name }"), ["OPTIONAL"], []),
        (KEY.replace("; :name", "; a :Pet ; :name"), ["a :Pet"], []),
        # Variables have other names in these, and another difference must not hide theirs.
        ("SELECT ?a ?n { ?k :below+ :bird . ?a :kind ?k ; :name ?n }", ["?a", "+"], ["*"]),
        (
            "SELECT ?n { ?k :below* :bird ; :name ?n . ?a :kind ?k } ORDER BY ?n",
            *[["?k", "ORDER BY ?n"], ["?animal"]],
        ),
        (
            "SELECT ?n { :bird :below* ?k . ?a :kind ?k ; :name ?n } LIMIT 1",
            *[[":bird", "?k", "LIMIT 1"], ["?kind", ":bird"]],
        ),
        ("SELECT ?n { ?k :below* :bird . ?a :kind ?k ; :label ?n }", [":label"], [":name"]),
        ("SELECT * { ?k :below* :bird . ?a :kind ?k ; :name ?n }", ["*"], []),
        ("no query ; at : all {", None, None),
        (
            "prefix z: <urn:x:> # birds\nselect ?n where {\n?a z:name ?n . ?a <urn:x:kind> ?k .\n"
            "?k z:below* z:bird } LIMIT 1",
            ["LIMIT 1"],
            [],
        ),
    ],
)
def test_only_what_differs_is_marked_in_the_queries(query, in_answer, in_key):
    view = query_diff(query, KEY)
    marks = [view[side]["pieces"][1::2] for side in ("answer", "key")]
    if in_answer is None:
        assert all(marks)
    else:
        assert marks == [in_answer, in_key]
    shown = view["answer"]["prefixes"] + "".join(view["answer"]["pieces"])
    assert "".join(shown.split()) == "".join(query.split())


def test_a_base_makes_no_difference():
    view = query_diff(
        "BASE <http://e/> PREFIX ex: <http://e/> SELECT ?a { ?a ex:p <b> }",
        "PREFIX : <http://e/> SELECT ?a { ?a :p :b }",
    )
    assert [view[side]["pieces"][1::2] for side in ("answer", "key")] == [[], []]


def test_a_prefix_that_means_something_else_is_shown_and_marked():
    view = query_diff(KEY.replace("urn:x:", "urn:y:"), KEY)["answer"]
    assert (view["prefixes"], view["pieces"][1]) == ("", "<urn:y:>")


@pytest.mark.parametrize(
    "query",
    [
        KEY.replace("?animal", "?a").replace("SELECT", "select"),
        "SELECT ?n WHERE { ?a :name ?n . ?k :below* :bird . ?a :kind ?k . }",
    ],
)
def test_a_query_that_is_only_spelt_or_ordered_otherwise_has_no_marks(query):
    view = query_diff(query, KEY)
    assert (len(view["answer"]["pieces"]), "same query" in view["note"]) == (1, True)


@pytest.mark.parametrize(
    ("query", "key"),
    [
        ("?a :p ?b OPTIONAL { ?a :q ?c }", "?a :q ?c OPTIONAL { ?a :p ?b }"),
        ("?a :p ?b ; :q ?c FILTER(?b < ?c)", "?a :p ?b ; :q ?c FILTER(?c < ?b)"),
        ("?a :p [ :q 1 ] ; :r 2", "?a :p [ :q 2 ] ; :r 1"),
    ],
)
def test_the_same_terms_put_together_otherwise_are_not_the_same_query(query, key):
    view = query_diff(f"SELECT ?a {{ {query} }}", f"SELECT ?a {{ {key} }}")
    assert "put them together differently" in view["note"]
