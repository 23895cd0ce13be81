import pytest

XSD = "PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>\n"
PERCENT = "ROUND(10000 * ?n / 24) / 100"


def computing(expression):
    return f"{XSD}SELECT ({expression} AS ?value) {{ VALUES ?n {{ 1 }} }}"


@pytest.mark.parametrize(
    ("expression", "summary", "problem"),
    [
        (PERCENT, "What share of the places is on the ground?", "does not say so"),
        (PERCENT, "What share, rounded reasonably?", "to how many places"),
        ("FLOOR(100 * ?n / 24)", "What share?", "does not say so"),
        ("xsd:integer(4.1666666)", "What share?", "does not say so"),
        ("ROUND(100 * ?n / 24)", "What share of the floor was sold in the first round?", "say so"),
        (PERCENT, "What significant share is next to the nearest station?", "does not say so"),
        (PERCENT, "Return the share of the way to the nearest station.", "does not say so"),
        (PERCENT, "What share is of the 19th century, or the last decade?", "does not say so"),
        (PERCENT, "What share, over the full year 2020?", "does not say so"),
        (PERCENT, "What share, to one decimal place?", "not as the summary says"),
        (PERCENT, "What share, to 3 decimal places?", "not as the summary says"),
        (PERCENT, "What share, as a whole number?", "not as the summary says"),
        ("FLOOR(10000 * ?n / 24) / 100", "What share, to 2 places?", "not as the summary says"),
        ("ceil(100 * ?n / 24)", "What share?", "does not say so"),
        ("xsd:integer(100 * ?n / 24)", "What share?", "does not say so"),
    ],
)
def test_rounding_that_the_summary_does_not_ask_for(check, expression, summary, problem):
    finding = check.ask(computing(expression), summary).finding()
    assert (finding.rule, finding.problem.endswith(problem)) == ("key-rounds", True)
    assert finding.details[1].startswith("exact   4.1666")


@pytest.mark.parametrize(
    ("query", "summary", "header"),
    [
        (computing(PERCENT), "What share, to two decimal places?", ""),
        (computing("ROUND(100 * ?n / 24)"), "What share, rounded?", ""),
        (computing("ROUND(1000000 * ?n / 24) / 10000"), "What share?", ""),
        (computing("FLOOR(10000 * ?n / 24) / 100"), "What share, rounded down to 2 d.p.?", ""),
        (computing("ROUND(1e4 * ?n / 24) / 100"), "What share? Round to 2 decimals.", ""),
        (computing("ROUND(100 * ?n / 24)"), "What share? Round it.", ""),
        (computing("ROUND(100 * ?n / 24)"), "What share, to the nearest percent?", ""),
        (computing("ROUND(100 * ?n / 24) * 10"), "How many, to the nearest ten?", ""),
        (computing("ROUND(100 * ?n / 24)"), "How far, to the nearest kilometre?", ""),
        (computing("FLOOR(1987 / 10) * 10"), "In which decade?", ""),
        (computing("FLOOR(100 * ?n / 24)"), "How old, in completed years?", ""),
        (computing(PERCENT), "What share, to 3 significant figures?", ""),
        (computing(PERCENT), "What share?", "#+ tolerance: 0.01"),
        (computing('xsd:integer("12")'), "How many?", ""),
        (computing('"ROUND(1.5)"'), "Which?", ""),
        (
            "SELECT ?band (COUNT(*) AS ?n) { VALUES ?age { 21 25 37 } } "
            "GROUP BY (FLOOR(?age / 10) * 10 AS ?band)",
            "How many are in their twenties, thirties and so on?",
            "",
        ),
    ],
)
def test_rounding_that_is_asked_for_or_harmless(check, query, summary, header):
    assert check.ask(query, summary, header).rules() == []


@pytest.mark.parametrize(
    ("aggregate", "rule"),
    [
        ("GROUP_CONCAT(?name)", "key-concat"),
        ('group_concat(DISTINCT CONCAT(?name, ";"); separator=", ")', "key-concat"),
        ("SAMPLE(?name)", "key-sample"),
    ],
)
def test_an_aggregate_is_a_finding_only_if_a_group_has_several_values(check, aggregate, rule):
    query = f"SELECT ({aggregate} AS ?names) {{ ?animal :name ?name }}"
    assert check.ask(query).rules() == [rule]
    assert check.ask(f"{query} GROUP BY ?animal").rules() == []


@pytest.mark.parametrize("condition", ["YEAR(NOW()) > 2000", "RAND() < 2", "STRUUID() != ''"])
def test_a_function_that_varies(check, condition):
    query = f"SELECT ?name {{ ?animal :name ?name FILTER ({condition}) }}"
    assert check.ask(query).rules() == ["key-varies"]
    assert check.ask(query, header="#+ waive: {key-varies: always true}").rules() == []
