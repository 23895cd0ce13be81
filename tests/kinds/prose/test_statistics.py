import pytest

from pytest_okn.api import Violation
from pytest_okn.kinds.prose.calibration.editor import SeededText
from pytest_okn.kinds.prose.calibration.report import rates_by_defect
from pytest_okn.kinds.prose.calibration.trials import Calibration
from pytest_okn.kinds.prose.calibration.trials import Trial
from pytest_okn.kinds.prose.grade import ProseGrade
from pytest_okn.kinds.prose.sections import describe_correlation
from pytest_okn.kinds.prose.sections import noise_floor


def grade(checks="", scores=()):
    violations = [Violation(check=name, object="x", message="") for name in checks]
    verdict = "wrong" if checks else "correct"
    return ProseGrade(verdict=verdict, score=0, violations=violations, judge_scores=scores)


def test_noise_is_pooled_over_texts():
    grades = [grade(scores=[6, 7, 8]), grade(scores=[1, 5]), grade(scores=[9])]
    assert noise_floor(grades) == pytest.approx(((2 + 8) / 3) ** 0.5)
    assert noise_floor(grades[2:]) is None


def test_correlation_is_a_number_only_where_it_is_defined():
    grades = [grade("", [9]), grade("a", [5]), grade("ab", [7]), grade("abc")]
    assert "r = -0.50 (n = 3)" in describe_correlation(grades, "texts")
    assert "undefined" in describe_correlation(grades[1:], "texts")
    assert "never varies" in describe_correlation([grade("", [n]) for n in (1, 2, 3)], "texts")


def test_a_fault_that_the_clean_text_had_is_not_a_catch():
    found = Calibration({"defect": "a"})
    for n, (before, after) in enumerate([("a", "a"), ("b", "b"), ("", "b"), ("b", "ab")]):
        found.clean.append(Trial(name=str(n), state="graded", grade=grade(before)))
        seed = Trial(name="s", state="graded", grade=grade(after), base=str(n), defect="defect")
        found.seeds.append(seed)
    (rates,) = rates_by_defect(found)
    assert (rates.flagged, rates.intended, rates.movement) == ((2, 4), (1, 3), None)


@pytest.mark.parametrize(
    ("after", "lines"), [("a \n\n\nb\nc", 0), ("a\nB\nc", 1), ("x\na\nb", 2), ("z", 3)]
)
def test_changed_lines(after, lines):
    assert SeededText("a\nb\nc", after).changed_lines == lines
