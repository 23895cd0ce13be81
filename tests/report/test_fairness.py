"""Neither errors nor the number of pairs can put a model ahead."""

import pytest

from pytest_okn.kinds.prose.sections import writer_blocks
from pytest_okn.kinds.rdf.sections import sections as oracle_sections
from pytest_okn.kinds.rows.sections.scores import three_scores
from pytest_okn.report.summary.budgets import budgets
from pytest_okn.report.summary.lead import ranking
from pytest_okn.report.summary.results import breakdown
from pytest_okn.report.summary.results import by_arm
from pytest_okn.report.summary.results import by_category
from pytest_okn.report.summary.uncertainty import separation
from pytest_okn.report.summary.uncertainty import uncertainty
from pytest_okn.report.trend.nights import nights_of
from pytest_okn.report.trend.sections import trend_sections
from scripts.simulate_power import false_claims
from support.constructed import result
from support.constructed import run_of
from support.sections import tables

VERDICTS = {"y": "correct", "n": "wrong", "e": "error"}


def answers(model, letters, fields=lambda letter: {}):
    """One question for each letter."""
    return [
        result(f"kg-expand_{n}", VERDICTS[letter], model=model, **fields(letter))
        for n, letter in enumerate(letters)
    ]


def crashing_and_trying(fields=lambda letter: {}):
    return [*answers("crash", "yyeeee", fields), *answers("tries", "yyynnn", fields)]


def test_a_program_that_crashes_on_what_it_cannot_do_does_not_lead():
    results = crashing_and_trying(lambda _: {"categories": ["all"], "server_s": 1.0})
    ((first, second),) = tables(ranking("rows", results))
    assert (first[:3], first[-1]) == (["tries", "3/6", "0.50"], "-")
    assert (second[:3], second[-1]) == (["crash", "2/6", "0.33"], "0.33 to 1.00")
    assert tables(by_arm("rows", results))[0][1] == ["crash", "2/6", "0.33", "0.33 to 1.00"]
    assert tables(by_category("rows", results)) == [
        [["all", "6", "0.50", "0.33"]],
        [["all", "-", "0.33 to 1.00"]],
    ]
    within, leads = tables(budgets("rows", results))
    assert (within[1][-1], leads[-1][-1]) == ("2/6", "tries")
    _, (pair,) = tables(uncertainty("rows", results))
    assert (pair[:3], pair[-2]) == (["tries", "crash", "+0.17"], "-0.50 to +0.17")


def test_of_two_that_tie_the_one_with_errors_is_second():
    (rows,) = tables(ranking("rows", [*answers("crash", "ye"), *answers("tries", "yn")]))
    assert [row[0] for row in rows] == ["tries", "crash"]


def test_an_error_is_a_failed_attempt_in_the_pass_rates():
    _, (row,) = tables(breakdown("rows", [result(), result(verdict="error", attempt=2)]))
    assert row == ["m", "0.50", "1.00", "0.00"]


def test_errors_count_as_zero_in_each_kinds_own_tables():
    def three(letter):
        return {} if letter == "e" else {"f1_strict": float(letter == "y"), "f1_lenient": 1.0}

    assert tables(three_scores(crashing_and_trying(three)))[0][1][:4] == [
        *("crash", "2/6", "2/6", "0.33")
    ]
    turtle = crashing_and_trying(lambda letter: {"kind": "rdf", "raw": letter != "e"})
    assert [row[:2] for row in tables(oracle_sections(turtle))[0]] == [
        ["tries", "1.00"],
        ["crash", "0.33"],
    ]
    fault = {"check": "c", "object": "o", "message": "m"}
    prose = crashing_and_trying(lambda c: {"kind": "prose", "violations": [fault] * (c == "n")})
    assert [(row[0], row[3], row[-1]) for row in writer_blocks(prose)[0].rows] == [
        ("tries", "1", "0"),
        ("crash", "2", "4"),
    ]


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        ("yyyyyyy", "nnnnnny", "a scores highest. Its lead over b is significant."),
        ("yyyyyyy", "eeeeeey", "No difference is significant: the order may be due to errors."),
        ("yyyyyyy", "nnnnnne", "a scores highest. Its lead over b is significant."),
        ("yyyyyye", "nnnnnne", "a scores highest. Its lead over b is significant."),  # a broken key
        (
            "yyyyyyeeee",
            "nnnnnnyyyy",
            "The two do not differ significantly (p = 0.75), so this run cannot separate them.",
        ),
    ],
)
def test_a_lead_must_stand_whatever_the_errors_would_have_scored(first, second, said):
    assert separation([*answers("a", first), *answers("b", second)]) == said


def test_a_night_of_crashes_is_a_drop_in_the_trend(tmp_path):
    runs = [
        run_of(answers("m", letters), tmp_path, run_id=letters, day=day)
        for day, letters in enumerate(["yyyyyyy", "yeeeeee"], 1)
    ]
    (latest,) = tables(trend_sections(nights_of(runs)))[0]
    assert latest[1:] == [
        *("0.86", "2026-01-02", "0.14", "1.00", "1/7", "2026-01-02"),
        *("2026-01-02, when 6 episodes ended in an error", "0.14 to 1.00"),
    ]


@pytest.mark.slow
def test_nine_equal_models_are_seldom_told_apart():
    uncorrected, corrected = false_claims(models=9, questions=40, studies=40)
    assert corrected <= 0.05 < 0.25 < uncorrected
