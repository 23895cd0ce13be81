import pytest

from pytest_okn.gateway.difference import Reply
from pytest_okn.gateway.difference import difference
from support.calls import call

ANY_ORDER = "SELECT ?name ?age { ?name ?p ?age }"
BY_AGE = f"{ANY_ORDER} ORDER BY ?age"
ADA, BO, CY = ["Ada", "1"], ["Bo", "2"], ["Cy", "2"]


def table(*rows, columns=("name", "age"), **more):
    return {"columns": columns, "data": rows, **more}


def compared(before, now, query=ANY_ORDER, ignore=()):
    return difference(
        Reply(call(before, sparql=query), "2026-01-01T03:00:00+00:00", ignore),
        Reply(call(now, sparql=query), "2026-02-02T09:00:00+00:00", ignore),
    )


@pytest.mark.parametrize(
    ("before", "now"),
    [
        (table(ADA, BO), table(BO, ADA)),
        (table(ADA), table(ADA[::-1], columns=["age", "name"])),
        (table(["_:b0", "1"]), table(["_:b7", "1"])),
        (table(ADA, elapsed_ms=3, requestId="a"), table(ADA, elapsed_ms=9, requestId="b")),
        (table(ADA, meta={"query-time-ms": 3}), table(ADA, meta={"query-time-ms": 4})),
        (table(ADA, time=0.1, id="a"), table(ADA, time=0.2, id="b")),
        ("name,age\nAda,1\nBo,2", "name,age\nBo,2\nAda,1"),
        ("Found it in 0.3 s. Request id: a1", "Found it in 0.41 s. Request id: b2"),
        ("Saved on 2026-01-01T03:00:04Z", "Saved on 2026-02-02T09:00:01Z"),
        ({"classes": ["a", "b"]}, {"classes": ["b", "a"]}),
        ({"error": "Gave up after 3 s"}, {"error": "Gave up after 4 s"}),
    ],
)
def test_what_is_no_difference(before, now):
    assert compared(before, now) is None


@pytest.mark.parametrize(
    ("before", "now", "way"),
    [
        (table(ADA, BO), table(), "empty"),
        (table(ADA, BO), table(ADA), "fewer"),
        (table(ADA), table(ADA, ADA), "more"),
        (table(ADA), table(BO), "rows"),
        (table(ADA), "Nothing here", "rows"),
        (table(["1"], columns=["elapsed"]), table(["2"], columns=["elapsed"]), "rows"),
        (table(ADA), table(ADA, hint="Add a LIMIT"), "wording"),
        ({"film": "Up", "duration": 96}, {"film": "Up", "duration": 69}, "wording"),
        ("Born on 1990-01-01", "Born on 1990-01-02", "wording"),
        (table(ADA), {"error": "No"}, "fails"),
        ({"error": "No"}, table(ADA), "works"),
    ],
)
def test_what_is_one(before, now, way):
    assert compared(before, now).way == way


def test_order_counts_only_as_far_as_the_query_fixes_it():
    assert compared(table(ADA, BO, CY), table(ADA, CY, BO), BY_AGE) is None
    assert compared(table(ADA, BO, CY), table(BO, CY, ADA), BY_AGE).way == "order"


def test_rows_that_tie_on_a_selected_expression_may_change_places():
    query = "SELECT ?name (COUNT(*) AS ?age) { ?name ?p ?o } GROUP BY ?name ORDER BY COUNT(*)"
    assert compared(table(ADA, BO, CY), table(ADA, CY, BO), query) is None
    assert compared(table(ADA, BO, CY), table(BO, CY, ADA), query).way == "order"


@pytest.mark.parametrize(
    ("now", "limit", "is_a_tie"),
    [([ADA, CY], 2, True), ([ADA, CY], 3, False), ([["Di", "1"], BO], 2, False)],
)
def test_another_side_of_a_tie_at_a_limit_is_told_as_that(now, limit, is_a_tie):
    found = compared(table(ADA, BO), table(*now), f"{BY_AGE} LIMIT {limit}")
    assert (found.way, "tie" in found.words) == ("rows", is_a_tie)


def test_a_profile_names_more_fields_and_columns():
    before, now = table(ADA, node="a"), table(["Ada", "5"], node="b")
    assert compared(before, now, ignore=["age"]).lines() == ["- node: a", "+ node: b"]
    assert compared(before, now, ignore=["age", "node"]) is None
