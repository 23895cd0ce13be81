"""A record's own rules of grading, from its header to the verdict."""

import json
import re
from pathlib import Path

import pytest

from pytest_okn.cli import main
from support.project import EXACT
from support.project import EXPAND
from support.project import KEYWORD

NUMBER = "SELECT ?x { VALUES ?x { 7.354 } }"


@pytest.fixture
def grade(project, capsys):
    def grade(query, header, rows, *options):
        record = project.record("zoo-expand_birds", query, header=header)
        rows = [row if isinstance(row, list) else [row] for row in rows]
        columns = list("abc"[: len(rows[0])])
        answer = project.write("answer.json", json.dumps({"columns": columns, "rows": rows}))
        main(["grade", str(record), str(answer), "--profile=zoo", "--probes=0", *options])
        return json.loads(capsys.readouterr().out)

    return grade


@pytest.mark.parametrize(
    ("header", "options", "verdict"),
    [
        ("", [], "wrong"),
        ("#+ match: lenient", [], "correct"),
        ("#+ match: lenient", ["--match=strict"], "wrong"),
    ],
)
def test_the_option_outranks_the_record(grade, header, options, verdict):
    result = grade(EXPAND, header, [["Ada", 1], ["Bo", 2], ["Cy", 3]], *options)
    assert (result["f1_strict"], result["f1_lenient"], result["set_f1"]) == (0, 1, 2 / 3)
    assert (result["verdict"], result["f1"]) == (verdict, verdict == "correct")


@pytest.mark.parametrize(
    ("header", "verdict", "is_noted"),
    [("#+ ordered: true", "wrong", False), ("#+ ordered: false", "correct", True)],
)
def test_another_order_is_a_miss_or_a_note(grade, header, verdict, is_noted):
    result = grade(f"{EXPAND} ORDER BY DESC(?name)", header, ["Ada", "Bo", "Cy"])
    assert result["verdict"] == verdict
    assert any("in another order" in note for note in result["notes"]) == is_noted


@pytest.mark.parametrize(
    ("tolerance", "number", "f1"), [("0", 7.355, 0), ("1e-6", 7.355, 0), ("0.01", 7.4, 1)]
)
def test_the_tolerance_holds_for_both_scores(grade, tolerance, number, f1):
    result = grade(NUMBER, f"#+ tolerance: {tolerance}", [[number, "kg"]])
    assert result["f1_lenient"] == f1
    assert grade(NUMBER, f"#+ tolerance: {tolerance}", [number])["f1_strict"] == f1


def test_a_tolerance_that_can_have_no_effect_is_noted(grade):
    result = grade("SELECT ?x { VALUES ?x { 100 } }", "#+ tolerance: 0.1", [99])
    assert result["f1"] == 0
    assert any("has no effect" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("rows", "options", "f1", "accepted"),
    [
        (["Ada", "Bo", "Cy"], [], 1, None),
        (["Ada", "Cy", "Di"], [], 1, "B"),
        (["Ada", "Di"], [], 0.4, None),
        (["ex:ada", "ex:cy", "ex:di"], [], 0, None),
        (["ex:ada", "ex:cy", "ex:di"], ["--match=lenient"], 1, "B"),
    ],
)
def test_an_accepted_reading_gives_full_credit_or_none(project, grade, rows, options, f1, accepted):
    project.write("controls/zoo/birds.B.rq", f"#+ summary: by name\n#+ accepted: true\n{KEYWORD}")
    result = grade(EXPAND, "", rows, *options)
    assert (result["f1"], result["accepted"] and result["accepted"]["id"]) == (f1, accepted)
    assert [cause["id"] for cause in result["controls_tested"]] == ["A"]


def test_one_name_with_every_candidate_beside_it_is_wrong(grade):
    result = grade(EXACT, "#+ match: lenient", [["Ada", "Bo"]])
    assert (result["verdict"], result["f1_lenient"]) == ("wrong", 0)


def test_the_manuals_example(project, capsys):
    docs = Path(__file__).parents[3] / "docs"
    blocks = re.findall(r"```\w+\n(.*?)```", (docs / "scoring.md").read_text(), re.DOTALL)
    project.write("graph.ttl", (docs / "orchard/graph.ttl").read_text())
    project.write("north.rq", blocks[0])
    project.write("answer.csv", blocks[1])
    command, *shown = blocks[2].splitlines()
    assert main(command.split()[2:]) == 1
    assert set(shown) <= set(capsys.readouterr().out.splitlines())
    assert main([*command.split()[2:], "--match", "lenient"]) == 0
