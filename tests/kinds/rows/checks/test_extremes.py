import pytest

XSD = "PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>\n"


def extreme(call, values):
    return f"{XSD}SELECT ({call} AS ?extreme) {{ VALUES ?v {{ {values} }} }}"


@pytest.mark.parametrize(
    ("query", "picked", "expected"),
    [
        (extreme("MAX(?v)", '"900" "1000"'), "900", "1000"),
        (extreme("min(DISTINCT ?v)", '"900 g" "1.2 kg"'), "1.2 kg", "900 g"),
        (extreme("MAX(STR(?v))", "9 10"), "9", "10"),
        (extreme("MAX(?v)", '"n/a" "12" "7"'), "n/a", "12"),
        (extreme("MIN(?v)", '"01/02/2021" "30/01/2020"'), "01/02/2021", "30/01/2020"),
        (
            "SELECT ?k ?v { { SELECT ?k (MAX(?w) AS ?v) "
            '{ VALUES (?k ?w) { (:a "9") (:a "10") (:b "2") } } '
            "GROUP BY ?k HAVING (COUNT(*) > 0) } }",
            "9",
            "10",
        ),
    ],
)
def test_an_extreme_of_text_that_a_reader_would_not_pick(check, query, picked, expected):
    finding = check.ask(query).finding()
    assert finding.rule == "key-extreme"
    assert finding.details == [f'the key has      "{picked}"', f'a reader expects "{expected}"']


@pytest.mark.parametrize(
    "query",
    [
        extreme("MAX(?v)", "900 1000"),
        extreme("MAX(xsd:decimal(?v))", '"900" "1000"'),
        extreme("MAX(?v)", '"2019" "2020"'),
        extreme("MIN(?v)", '"Zebra" "ant"'),
        extreme("MIN(?v)", ":g10 :g9"),
        'SELECT ?k (MAX(?v) AS ?m) { VALUES (?k ?v) { (:a "9") (:b "10") } } GROUP BY ?k',
    ],
)
def test_a_sound_extreme(check, query):
    assert check.ask(query).rules() == []


def test_text_is_text_where_the_summary_says_so(check):
    query = extreme("MAX(?v)", '"900" "1000"')
    assert check.ask(query, "Which code is alphabetically last?").rules() == []
