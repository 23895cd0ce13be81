import pytest

from pytest_okn.core.table import Answer
from pytest_okn.graph.keys import Key
from pytest_okn.kinds.rows.compare.booleans import with_booleans
from pytest_okn.kinds.rows.compare.strict import compare

ENDPOINT = "http://127.0.0.1:8890/sparql"


def f1(select, terms, cells, endpoint=ENDPOINT, where="?s ?p ?o", name="v"):
    rows = [[term] for term in terms]
    key = Key(query_hash="", endpoint=endpoint, date="", duration_s=0, columns=[name], rows=rows)
    table = with_booleans(key, f"SELECT {select} {{ {where} }}")
    return compare(table, Answer(columns=["x"], rows=[[cell] for cell in cells])).f1


@pytest.mark.parametrize("select", ["?v", "(BOUND(?o) AS ?v)", "(COUNT(?o) > 2 AS ?v)"])
def test_an_endpoints_ones_and_zeros_may_be_booleans(select):
    terms = ["1", "1", "0", "UNDEF"]
    assert f1(select, terms, [True, "true", False, None]) == 1
    assert f1(select, terms, [1, "1", 0, None]) == 1
    assert f1(select, terms, [False, False, True, None]) == 0.75


@pytest.mark.parametrize("select", ["(count(*) as ?v)", "(SUM(IF(?o > 2, 1, 0)) AS ?v)"])
def test_yes_is_no_count(select):
    assert f1(select, ["1"], [True]) == 0
    assert f1(select, ["1"], [1]) == 1


def test_yes_is_no_count_however_the_count_reaches_its_column():
    counted = "{ SELECT (COUNT(*) AS ?c) { ?s ?p ?o } }"
    assert f1("?v", ["1"], ["yes"], where=f"{counted} BIND(?c AS ?v)") == 0
    assert f1("(?c - 1 AS ?v)", ["1"], ["yes"], where=counted) == 0
    inner = "{ SELECT ?s { { SELECT ?s (MAX(?o) AS ?v) { ?s ?p ?o } GROUP BY ?s } } }"
    assert f1("(COUNT(?s) AS ?v)", ["1"], ["yes"], where=inner) == 0
    assert f1("COUNT(*)", ["1"], ["yes"], name="callret-0") == 0
    assert f1("(?c > 0 AS ?v)", ["1"], ["yes"], where=counted) == 1


def test_other_integers_stay_numbers():
    assert f1("?v", ["1", "2"], [True, 2]) == 0.5
    assert f1("?v", ["1"], [True], endpoint="kg.ttl [0a1b2c3d]") == 0
