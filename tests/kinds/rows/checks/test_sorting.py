import pytest

from support.sparql_server import Reply

XSD = "PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>\n"


def ranked(values, order="?v", cut="LIMIT 1"):
    """Rows are named a, b, c... in the order of ``values``."""
    rows = " ".join(f'("{name}" {value})' for name, value in zip("abcdef", values, strict=False))
    return f"{XSD}SELECT ?name {{ VALUES (?name ?v) {{ {rows} }} }} ORDER BY {order} {cut}"


@pytest.mark.parametrize(
    ("values", "order", "problem"),
    [
        (["UNDEF", "12", "40"], "?v", "no value first"),
        (['"n/a"', '"12"', '"40"'], "xsd:integer(?v)", "no value first"),
        (['"100"', '"9"', '"40"'], "?v", "numbers by size"),
        (['"9"', '"100"', '"40"'], "DESC(?v)", "numbers by size"),
        (["9", "100", "40"], "DESC(STR(?v))", "numbers by size"),
        (['"900 kg"', '"1,200 kg"', '"40 kg"'], "DESC(?v)", "numbers by size"),
        (['"9,5"', '"10,25"'], "DESC(?v)", "numbers by size"),
        (['"-1"', '"-2"', '"3"'], "?v", "numbers by size"),
        (['"unknown"', "100", "40"], "DESC(?v)", "numbers by size"),
        (['"900 g"', '"1.2 kg"'], "DESC(?v)", "numbers by size"),
        (['"$900k"', '"$2 million"'], "DESC(?v)", "numbers by size"),
        (['"900"', '"1 200"'], "DESC(?v)", "numbers by size"),
        (['"900,25"', '"1.200,50"'], "DESC(?v)", "numbers by size"),
        (['"USD 900"', '"USD 1,000"'], "DESC(?v)", "numbers by size"),
        (['"\N{MINUS SIGN}5"', '"\N{MINUS SIGN}7"'], "?v", "numbers by size"),
        (['"PT90M"', '"PT2H"'], "DESC(?v)", "durations or months"),
        (['"April"', '"March"'], "?v", "durations or months"),
        ([":unknown", "12", "40"], "?v", "blank nodes before the values"),
        (['"10:15"', '"9:05"'], "?v", "dates by time"),
        (['"01/02/21"', '"30/01/20"'], "?v", "dates by time"),
        (['"01/02/2021"', '"30/01/2020"'], "?v", "dates by time"),
        (['"April 1, 2020"', '"March 3, 2020"'], "?v", "dates by time"),
        (['"2020-01-01T10:00:00Z"', '"2020-01-01T11:00:00+05:00"'], "?v", "dates by time"),
    ],
)
def test_values_that_sort_against_their_meaning(check, values, order, problem):
    finding = check.ask(ranked(values, order), "Name the first.").finding()
    assert (finding.rule, finding.severity) == ("sort-values", "error")
    assert problem in finding.problem
    assert finding.details[0].startswith('the key has      "a", sorted by')
    assert finding.details[1].startswith('a reader expects "b", sorted by')


@pytest.mark.parametrize(
    "order", ["?misspelt ?name", "xsd:decimal(?v) ?name", "?v ?misspelt ?name"]
)
def test_a_sort_key_that_never_has_a_value(check, order):
    finding = check.ask(ranked(['"$5"', '"$5"'], order), "Name the first.").finding()
    assert (finding.rule, "no value in any row" in finding.problem) == ("sort-values", True)


def test_the_absent_iri_behind_an_empty_sort_key_is_named(check):
    query = "SELECT ?name { ?x :name ?name OPTIONAL { ?x :mass ?m } } ORDER BY ?m ?name LIMIT 1"
    (detail,) = check.ask(query, "Name the lightest.").finding().details
    assert detail.startswith("the predicate <http://example.org/mass> does not occur")


@pytest.mark.parametrize(
    "values",
    [['"Zebra"', '"ant"'], ['"fox"', '"élan"'], ['"Room 10"', '"Room 9"'], ['"1.10.0"', '"1.9.2"']],
)
def test_case_accents_and_numbers_within_text_are_a_warning(check, values):
    finding = check.ask(ranked(values), "Name the first.").finding()
    assert (finding.rule, finding.severity) == ("sort-letters", "warning")


@pytest.mark.parametrize(
    ("values", "order"),
    [
        (["UNDEF", "12", "40"], "DESC(?v)"),
        (["UNDEF", "12", "40"], "DESC(BOUND(?v)) ?v"),
        (['"100"', '"9"', '"40"'], "xsd:decimal(?v)"),
        (['"10"', '"9"', '"40"'], "DESC(xsd:decimal(?v)) ?name"),
        (['"1"', '"9"', '"40"'], "?v"),  # wrongly sorted, but not across the cut
        (['"2020-01-30"', '"2021-01-02"'], "?v"),
        (['"01/02/2020"', '"02/01/2020"'], "?v"),  # right if the month comes first
        (['"Zebra"', '"ant"'], "LCASE(?v)"),
        (['"a,z"', '"a-b"'], "?v"),
        (['"-0500-01-01"^^xsd:date', '"1066-01-01"^^xsd:date', '"1815-01-01"^^xsd:date'], "?v"),
        (['"1066-10"', '"1815"', '"1914"'], "?v"),
        ([":g10", ":g9"], "?v"),
        (["1", "2"], "?v ?misspelt"),  # there is no tie for it to break
        (['"PT2H"^^xsd:duration', '"PT90M"^^xsd:duration'], "?v"),
        (['"April"', '"Bo"', '"March"'], "?v"),
        (['"10 kg"', '"9 t"'], "?v"),
        (['"10 Elm Road"', '"9 Oak Lane"'], "?v"),
        ([":unknown", "12", "40"], "DESC(?v)"),
    ],
)
def test_a_sound_order_has_no_finding(check, values, order):
    assert check.ask(ranked(values, order), "Name the first.").rules() == []


def test_numbers_are_text_where_the_summary_says_alphabetical(check):
    query = ranked(['"100"', '"9"'])
    assert check.ask(query, "Name the first, in alphabetical order of codes.").rules() == []


@pytest.mark.parametrize(
    ("query", "expression"),
    [
        (ranked(['"100"', '"9"'], "STRLEN(?name) ?v"), "?v"),
        (ranked(['"100"', '"9"']).replace("SELECT ?name", "SELECT *"), "?v"),
        (
            "SELECT DISTINCT ?kind { ?animal :kind ?kind OPTIONAL { ?animal :name ?name "
            'FILTER (?name != "Bo") } } ORDER BY ?name LIMIT 1',
            "?name",
        ),
        (
            'SELECT ?k { VALUES (?k ?v) { (:a "10") (:b "9") (:b "8") } } '
            "GROUP BY ?k ORDER BY DESC(MAX(?v)) LIMIT 1",
            "MAX(?v)",
        ),
        (
            'SELECT ?k (MAX(?v) AS ?most) { VALUES (?k ?v) { (:a "10") (:b "9") } } '
            "GROUP BY ?k ORDER BY DESC(?most) LIMIT 1",
            "?most",
        ),
        (
            "SELECT ?name { GRAPH :zoo { ?animal :name ?name { SELECT ?animal { ?animal :name ?n "
            "OPTIONAL { ?animal :kind ?k FILTER (?k != :owl) } } ORDER BY ?k LIMIT 1 } } }",
            "?k in a sub-select",
        ),
    ],
)
def test_any_sort_key_of_any_select_is_read(check, query, expression):
    finding = check.ask(query, "Name the first.").finding()
    assert finding.problem.startswith(f"ORDER BY {expression} ")


def test_the_order_within_the_rows_matters_only_to_an_ordered_record(check):
    query = ranked(['"100"', '"9"'], cut="")
    assert check.ask(query, "Sort them.").rules() == []
    assert check.ask(query, "Sort them.", "#+ ordered: true").rules() == ["sort-values"]


@pytest.mark.parametrize(
    ("order", "summary", "rules"),
    [
        ("ORDER BY ?name", "Name them, in alphabetical order.", []),
        ("ORDER BY ?name", "Name them.", ["order-unstated"]),
        ("", "Name them, in alphabetical order.", ["order-missing"]),
    ],
)
def test_an_ordered_record_needs_an_order_in_its_key_and_summary(check, order, summary, rules):
    query = f"SELECT ?name {{ ?animal :name ?name }} {order}"
    assert check.ask(query, summary, "#+ ordered: true").rules() == rules


def test_a_failed_look_is_not_a_pass(check):
    answer = check.server.answer
    check.server.script = lambda query: Reply(400, "no") if "okn_key" in query else answer(query)
    assert check.ask(ranked(["1", "2"]), "Name the first.").rules() == ["key-unchecked"]
