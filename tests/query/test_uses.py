import pytest

from pytest_okn.query.tree import parse
from pytest_okn.query.uses import listed_terms


@pytest.mark.parametrize(
    ("clause", "terms"),
    [
        ("VALUES ?x { <a:1> <a:2> }", "<a:1> <a:2>"),
        ("FILTER(?x IN (<a:1>, <a:2>))", "<a:1> <a:2>"),
        ("FILTER(?x = <a:1> || <a:2> = ?x)", "<a:1> <a:2>"),
        ('BIND("one" AS ?x)', '"one"'),
        ("VALUES ?x { <a:1> UNDEF }", None),
        ("VALUES ?x { }", None),
        ("FILTER(?x = <a:1> || ?y = <a:2>)", None),
        ("FILTER(?x = <a:1> || ?x != <a:2>)", None),
        ("FILTER(?x = <a:1> && ?x = <a:2>)", None),
        ("FILTER(?x = 1)", None),
    ],
)
def test_a_list_of_terms_is_read_however_it_is_written(clause, terms):
    found = listed_terms(parse(f"SELECT * {{ {clause} }}").query.where.clauses[0])
    assert (found and " ".join(map(str, [found[0], *found[1]]))) == (terms and f"?x {terms}")
