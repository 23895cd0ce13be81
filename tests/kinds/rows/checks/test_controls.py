import pytest

from pytest_okn.checks.orphans import find_orphans
from pytest_okn.records.profile import Profile
from support.project import EXACT
from support.project import EXPAND

EQUIVALENT = "#+ equivalent: true"


def numbers(count):
    return f"SELECT ?n {{ VALUES ?n {{ {' '.join(map(str, range(1, count + 1)))} }} }}"


@pytest.mark.parametrize(
    ("query", "header", "rule"),
    [
        (numbers(9), "", None),  # F1 is 0.9 exactly
        (numbers(10), "", "weak-control"),
        (numbers(11), "", "control-is-key"),
        (numbers(11).replace("?n", "?other"), "", "control-is-key"),
        (numbers(0), "", "empty-control"),
        (f"{numbers(11)} LIMIT 3", "", "control-tie"),
        ("SELECT {", "", "control-fails"),
        (numbers(11), EQUIVALENT, None),
        (numbers(10), EQUIVALENT, "not-equivalent"),
    ],
)
def test_a_control_against_its_key(check, query, header, rule):
    check.ask(numbers(11)).control("q.A", query, header)
    findings = check.outcome().findings
    assert [finding.rule for finding in findings] == ([rule] if rule else [])
    assert all("q.A.rq" in finding.problem for finding in findings)


def test_two_controls_with_the_same_rows(check):
    check.ask(numbers(11)).control("q.A", numbers(2))
    check.control("q.B", numbers(3))
    check.control("q.C", f"{numbers(2)} ORDER BY DESC(?n)")
    finding = check.finding()
    assert (finding.rule, finding.problem[:17]) == ("control-twins", "q.A.rq and q.C.rq")


def test_a_tiers_controls_are_held_against_its_expand_key_alone(check):
    assert check.rules("zoo-exact_birds") == []  # though control A is its key
    check.control("birds.C", EXPAND)
    assert check.rules("zoo-expand_birds") == ["control-is-key"]
    assert check.rules("zoo-exact_birds") == []


def test_a_control_of_the_exact_arm_itself_is_held_against_that(check):
    check.control("zoo-exact_birds.C", EXACT)
    assert check.rules("zoo-exact_birds") == ["control-is-key"]


def test_orphans(project):
    control = f"#+ summary: a mistake\n{EXACT}"
    project.write("elsewhere/fish.rq", control)
    for name in ("fish.A", "zoo/brids.C", "zoo/birds", "zooo/birds.D"):
        project.write(f"controls/{name}.rq", control)
    checked = [project.path / "corpora/zoo/zoo-exact_birds.rq"]
    orphans = find_orphans(checked, Profile(), project.path)
    remedies = {path.name: finding.remedy for path, finding in orphans.items()}
    assert remedies.keys() == {"brids.C.rq", "birds.rq", "birds.D.rq"}
    assert remedies["brids.C.rq"].endswith("Did you mean 'birds'?")
    assert remedies["birds.rq"].startswith("Name it <tier or record name>.<ID>.rq")
    assert remedies["birds.D.rq"].startswith("Move it")


def test_an_accepted_reading_is_no_mistake_but_a_mistake_must_differ_from_it(check):
    names = "SELECT ?name { ?animal :name ?name FILTER (%s) }"
    check.ask(names % "true").control("q.A", names % "true", "#+ accepted: true")
    check.control("q.B", names % "?name < 'C'", "#+ accepted: true")
    assert check.rules() == []
    check.control("q.C", names % "?name < 'Cx'")
    assert "the rows of the accepted q.B.rq" in check.finding().problem
    check.control("q.B", names % "false", "#+ accepted: true")
    assert check.rules() == ["empty-accepted"]


def test_controls_are_scored_with_the_records_tolerance(check):
    check.control("q.A", "SELECT (10.001 AS ?n) {}")
    assert check.ask("SELECT (10.002 AS ?n) {}").rules() == ["control-is-key"]
    assert check.ask("SELECT (10.002 AS ?n) {}", header="#+ tolerance: 0.00001").rules() == []
