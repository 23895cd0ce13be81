"""The arithmetic of each section, on constructed results."""

import pytest

from pytest_okn import data
from pytest_okn.core.episode import Spend
from pytest_okn.core.grade import Cause
from pytest_okn.graph.connect import EMBEDDED
from pytest_okn.kinds.rows.sections.expansion import who_expanded_the_term
from pytest_okn.report.arrangement import columns_of
from pytest_okn.report.arrangement import legend_of
from pytest_okn.report.study import Study
from pytest_okn.report.summary.budgets import budgets
from pytest_okn.report.summary.findings import findings
from pytest_okn.report.summary.lead import main_reasons
from pytest_okn.report.summary.lead import overview
from pytest_okn.report.summary.lead import ranking
from pytest_okn.report.summary.methods import data_and_credits
from pytest_okn.report.summary.methods import methods
from pytest_okn.report.summary.records import graph_or_join
from pytest_okn.report.summary.records import spread
from pytest_okn.report.summary.results import breakdown
from pytest_okn.report.summary.results import by_arm
from pytest_okn.report.summary.results import by_category
from pytest_okn.report.summary.results import without_faults
from pytest_okn.report.summary.spend import time_and_cost
from pytest_okn.report.summary.templates import by_template
from pytest_okn.report.summary.templates import template_intervals
from pytest_okn.report.summary.uncertainty import separation
from pytest_okn.report.summary.uncertainty import uncertainty
from pytest_okn.runs.result import UpstreamFault
from support.constructed import CONSTRUCTED
from support.constructed import MODELS
from support.constructed import result
from support.constructed import run_of
from support.sections import tables
from support.sections import text

LARGE, MEDIUM, SMALL = MODELS
FAULT = UpstreamFault(tool="query", kind="rewriter", message="no", call=0, arguments={"q": "ASK"})


def study_of(*results, **options):
    return Study.of([run_of(results, None, **options)])


def paid(usd, complete=True, **fields):
    spend = Spend(usd=usd, complete=complete)
    return result(**{"cost_usd": usd, "cost_complete": complete, "last_try": spend} | fields)


def test_the_headline_has_the_constructed_totals(study_run):
    whole, arms, unfaulted = (
        tables(section("rows", study_run.results[::-1]))[0]
        for section in (ranking, by_arm, without_faults)
    )
    assert [[*row[:2], arm[1], arm[3]] for row, arm in zip(whole, arms, strict=True)] == [
        [LARGE, "33/36", "15/18", "18/18"],
        [MEDIUM, "22/36", "10/18", "12/18"],
        [SMALL, "7/36", "0/18", "7/18"],
    ]
    assert [row[4][0] for row in whole] == ["≥", "$", "$"]  # one episode was killed
    assert whole[0][2] == f"{(33 + 11 / 12) / 36:.2f}"
    assert [row[1] for row in unfaulted] == ["33/35", "22/35", "7/36"]
    assert (study_run.folder / "SUMMARY.md").read_text().count(CONSTRUCTED) == 1


def test_verdicts_and_pass_rates(study_run):
    verdicts, rates, unfaulted = tables(breakdown("rows", study_run.results))
    assert verdicts[0] == [LARGE, "33", "1", "0", "1", "0", "1", "0"]
    assert rates[0] == [LARGE, "0.92", "1.00", "0.83"]
    assert rates[2] == [SMALL, "0.19", "0.42", "0.00"]
    assert unfaulted[0][3] == "0.91 (11 of 12)"


def test_errors_count_as_zero_and_questions_weigh_the_same():
    results = [result("a", attempt=n) for n in (1, 2, 3)]
    results += [
        result("b", "wrong"),
        result("b", "error", attempt=2),
        result("a", "error", model="z"),
    ]
    ((first, second),) = tables(ranking("rows", results))
    assert (*first[1:3], *first[-2:]) == ("3/5", "0.50", "1", "0.50 to 0.75")
    assert second == ["z", "-", "-", "-", "unknown", "1", "0.00 to 1.00"]


def test_a_correct_answer_after_a_fault_leaves_the_second_table_too():
    results = [result("a", upstream=[FAULT]), result("b", "wrong")]
    whole, unfaulted = tables([*ranking("rows", results), *without_faults("rows", results)])
    assert (whole[0][1], unfaulted[0][1]) == ("1/2", "0/1")


def test_correct_expand_answers_are_split_by_who_expanded():
    results = [result(expansion=by) for by in ("agent", "server", "server", "none")]
    results += [result(verdict="wrong", expansion="agent"), result("kg-exact_a", expansion="agent")]
    assert tables(who_expanded_the_term(results)) == [[["m", "4", "1", "2", "1"]]]


def test_sums_with_a_killed_episode_are_lower_bounds(study_run):
    ((large, medium, _),) = tables(time_and_cost(Study.of([study_run])))
    assert all(cell.startswith("≥ ") for cell in large[1:])
    assert medium[3] == "2,160.0 s"  # 36 attempts of a minute each


def test_cost_includes_errors_and_leaves_review_apart():
    study = study_of(
        paid(3.0, review_spend={"judge": Spend(usd=9.0, complete=True)}),
        paid(1.0, verdict="wrong", attempt=2),
        paid(2.0, verdict="error", attempt=3),
        paid(None, False, model="unpriced"),
    )
    (unpriced, priced), review = tables(time_and_cost(study))
    assert (priced[4:], unpriced[4:]) == (["$6.00", "$3.00", "$6.00"], ["unknown"] * 3)
    assert review == [["m", "$9.00"]]


def test_findings_count_calls_and_episodes_and_give_the_call():
    study = study_of(result(upstream=[FAULT, FAULT]), result("b", "upstream", upstream=[FAULT]))
    assert tables(findings(study)) == [[["query", "rewriter", "3", "2", "1", "no"]]]
    assert '"q": "ASK"' in text(findings(study))


def test_a_budget_counts_the_last_try_of_correct_attempts_and_finds_the_lead():
    results = [paid(usd, model="dear", cost_usd=99.0) for usd in (0.3, 0.4, 0.4)]
    results += [paid(usd, model="cheap") for usd in (0.1, 0.2)]
    results.append(paid(None, False, model="cheap", verdict="timeout"))
    sections = budgets("rows", results)
    assert "| ≤ $0.10 | ≤ $0.20 | ≤ $0.30 | ≤ $0.40 | no limit |" in text(sections)
    assert "drawn after the fact" in text(sections)
    assert tables(sections) == [
        [["dear", "0/3", "0/3", "1/3", "3/3", "3/3"], ["cheap", "1/3", "2/3", "2/3", "2/3", "2/3"]],
        [["$0.10", "cheap"], ["$0.40", "dear"]],
    ]


@pytest.mark.parametrize("usd", [None, 0.5])
def test_a_correct_episode_with_incomplete_spend_refuses_only_that_table(usd):
    sections = budgets("rows", [paid(1.0, server_s=2), paid(usd, False, record="b", server_s=3)])
    assert "no table for dollars" in text(sections)
    assert "1 correct episode, such as c/b[m-1]" in text(sections)
    assert len(tables(sections)) == 1


def test_a_live_budget_is_a_condition_of_its_own():
    sections = budgets("rows", [result(server_s=2), result(server_s=1, budget_server_s=20)])
    assert [row[0] for row in tables(sections)[0]] == ["m", "m (20 s budget)"]
    assert "live budget" in text(sections)


@pytest.mark.parametrize(
    ("single", "cross", "failed_at"),
    [
        ("yy", "yy", "neither"),
        ("yy", "yn", "the join"),
        ("nn", "nn", "the graph"),
        ("yn", "nn", "both"),
    ],
)
def test_the_graph_or_the_join(single, cross, failed_at):
    results = [
        result(f"kg_{side}", "correct" if letter == "y" else "wrong", corpus=side)
        for side, letters in (("single", single), ("cross", cross))
        for letter in letters
    ]
    (((*_, found),),) = tables(graph_or_join("rows", [*results, result("alone_single")]))
    assert found == failed_at


def test_spread_is_between_models_under_one_condition():
    results = [result(), result(model="n", verdict="wrong", score=0.25)]
    results.append(result(verdict="wrong", kg_hint="none"))
    assert tables(spread("rows", results)) == [[["c/kg-expand_a", "0.25 (n)", "1.00 (m)", "0.75"]]]


def test_pairs_say_whether_the_data_separate_them(study_run):
    sizes, pairs, _ = tables(uncertainty("rows", study_run.results))
    assert sizes[0][:4] == [LARGE, "6", "12", "36"]
    assert [row[:2] for row in pairs] == [[LARGE, MEDIUM], [LARGE, SMALL], [MEDIUM, SMALL]]
    assert pairs[1][3].startswith("0.00 to ")
    assert pairs[1][4:] == ["0.031", "0.094", "6", "not significant: too few clusters"]


def test_pairs_differ_in_model_or_in_condition_but_not_both():
    results = [result(), result(kg_hint="none"), result(model="n")]
    sizes, pairs = tables(uncertainty("rows", results))
    assert sizes[0][5] == "none: one cluster"
    assert [row[:2] for row in pairs] == [["m", "m (no hint)"], ["m", "n"]]


def test_each_expand_column_is_followed_by_its_exact_one():
    names = ["a-exact_x", "a-exact_y", "a-expand_x", "a-expand_y", "a_cross", "a_single"]
    columns = columns_of(result(name, corpus=".") for name in names)
    assert [names.index(column.question) for column in columns] == [2, 0, 3, 1, 5, 4]


def test_what_a_reader_must_know_is_said():
    study = study_of(
        result(model="baseline:key"),
        result(verdict="error"),
        unrun=[result("later")],
        rescored="2026-02-02",
        endpoint=f"{EMBEDDED} [1234]",
        info={"stopped": "the spend cap", "workers": 4, "gate": ["Gate failed:"]},
    )
    said = text(
        [*overview(study), *methods(study), *time_and_cost(study), *data_and_credits(study)]
    )
    for words in (
        "Partial: 2 of 3 planned episodes: 1 graded, 1 error.",
        "Baselines are not models",
        "the spend cap",
        "was rescored",
        "4 workers",
        "Gate failed:",
        *data.NOTICE.splitlines(),
    ):
        assert words in said


def test_all_that_is_wrong_with_a_run_is_in_its_overview():
    gate = ["Gate failed:", "  FAIL m: 0.5 is under 0.8", "  n: 1.0 meets 0.8"]
    results = [result("a", upstream=[FAULT]), result("b"), result("a", model="n")]
    results.append(result("b", "error", model="n", message="no login"))
    results.append(result("a", model="o"))
    said = text(overview(study_of(*results, info={"gate": gate})))
    for words in (
        "failed its gate: m: 0.5 is under 0.8.",
        "1 episode ended in an error, with no grade: no login",
        "1 episode met an upstream fault",
        "fewer than the 2 questions: o (1)",
    ):
        assert words in said
    assert "Nothing went wrong" not in said
    assert "Nothing went wrong" in text(overview(study_of(result())))


def test_the_lead_says_whether_the_data_separate_the_models(study_run):
    assert "7 independent questions, and there are 6" in separation(study_run.results)
    right = {"a": 9, "b": 8, "c": 0}
    results = [
        result(f"q{n}", "correct" if n < right[m] else "wrong", model=m)
        for m in right
        for n in range(9)
    ]
    assert separation(results) == (
        "a scores highest. Its lead over c is significant; its lead over b is not. "
        "Of the 3 pairs, 2 differ significantly after Holm's correction."
    )
    assert "takes 6 independent questions, and there is 1" in separation(
        [result(), result(model="n")]
    )
    level = [result(f"q{n}", model=model) for n in range(6) for model in "ab"]
    assert separation(level).startswith("The two do not differ significantly (p = 1)")
    assert separation([result()]) is None


def test_the_main_reasons_add_up_to_the_misses():
    named = [
        result(verdict="wrong", cause={"id": c, "name": c}, cause_in_trace=True)
        for c in "aaabbcdefg"
    ]
    results = [*named, result(verdict="wrong"), result(), result(verdict="error")]
    (rows,) = tables(main_reasons("rows", results))
    assert rows[0] == ["a", "3", "27%"]
    assert [row[:2] for row in rows[-2:]] == [["2 other reasons", "2"], ["unexplained", "1"]]
    assert sum(int(row[1]) for row in rows) == 11


def test_a_question_counts_in_each_of_its_categories():
    results = [result("a", categories=["COUNT", "ASK"]), result("b", "wrong", categories=["COUNT"])]
    results += [result("c", "wrong"), result("a", model="best", categories=["COUNT", "ASK"])]
    assert tables(by_category("rows", results)) == [
        [["COUNT", "2", "1.00", "0.50"], ["(none)", "1", "-", "0.00"], ["ASK", "1", "1.00", "1.00"]]
    ]
    assert by_category("rows", [result()]) == []


def test_a_template_is_both_arms_of_its_cases_and_counts_once_across_templates():
    results = [
        result(f"kg-{arm}_{tier}", "wrong" if tier + arm == "bexpand" else "correct", case=str(n))
        for tier in "ab"
        for arm in ("expand", "exact")
        for n in range(10)
    ]
    results = [each.model_copy(update={"tier": f"{each.tier}[{each.case}]"}) for each in results]
    results += [result("kg-expand_a", "wrong", corpus="d", case="x"), result("plain", "wrong")]
    assert tables(by_template("rows", results)) == [
        [["c/kg_a", "20", "1.00"], ["kg_b", "20", "0.50"], ["d/kg_a", "1", "0.00"]]
    ]
    across, within = tables(template_intervals("rows", results[:40]))
    assert within[0] == ["kg_a", "m", "10", "20/20", "1.00", "0.69 to 1.00", "1.00", "1.00"]
    assert across[0][:3] == ["m", "2", "0.75"]
    assert across[0][3] < "0.2" < "0.5" < tables(ranking("rows", results[:40]))[0][0][3]
    assert by_template("rows", [result()]) == template_intervals("rows", [result()]) == []


def test_replayed_answers_have_no_time_or_cost_and_leave_the_budgets():
    replayed = result(model="file", server_s=None, wall_s=None)
    assert tables(time_and_cost(study_of(replayed))) == [[["file", *["unknown"] * 6]]]
    assert budgets("rows", [replayed]) == []
    sections = budgets("rows", [replayed, paid(1.0, server_s=2)])
    assert [[row[0] for row in table] for table in tables(sections)] == [["m"], ["m"]]
    assert "unknown, so left out, for file" in text(sections)


def test_the_legend_names_a_mistake_only_if_every_query_shows_it():
    def meanings(*shown):
        cause = Cause(id="A", name="root term only")
        results = [result("q", "wrong", cause=cause, cause_in_trace=each) for each in shown]
        return [mark.meaning for _, mark in legend_of(results)]

    assert meanings(True) == ["root term only"]
    assert meanings(True, False) == ["same rows as control A (root term only)"]


def test_question_2_comes_before_question_10():
    columns = columns_of(result(name, corpus=".") for name in ("q10", "q2"))
    assert [column.question for column in columns] == ["q2", "q10"]
