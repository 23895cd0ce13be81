from pathlib import Path

import pytest

from pytest_okn.report.study import Study
from support.constructed import result
from support.constructed import run_of


def run(name, *results, run_id=None, **options):
    return run_of(results or [result()], Path(name), run_id=run_id or name, **options)


def models(study):
    return [each.model for each in study.results]


@pytest.mark.parametrize("order", [1, -1])
def test_a_rescored_episode_counts_once_by_its_newest_grade(order):
    source = run("source", result(verdict="wrong"), result("b"))
    rescored = run("again", result(), run_id="source", rescored="2026-02-02")
    study = Study.of([source, rescored, source][::order])
    assert [(e.result.verdict, e.folder.name) for e in study.entries] == [
        ("correct", "again"),
        ("correct", "source"),
    ]
    assert (study.planned, study.is_partial) == (2, False)
    assert "3 repeated episodes counted once" in study.remarks[0]


def test_a_try_made_after_the_rescoring_wins():
    rescored = run("again", result(verdict="error"), run_id="source", rescored="2026-02-02")
    (only,) = Study.of([run("source", result(tries=2)), rescored]).results
    assert only.verdict == "correct"


def test_two_runs_of_one_model_are_more_attempts():
    study = Study.of([run(name, result(), result(attempt=2)) for name in "ab"])
    assert [each.attempt for each in study.results] == [1, 2, 3, 4]
    assert [entry.original.attempt for entry in study.entries] == [1, 2, 1, 2]
    assert (study.planned, study.remarks) == (4, ["m ran more than once; its attempts are pooled."])


def test_one_run_for_each_model_merges_without_remark():
    study = Study.of([run(name, result(model=name)) for name in "ab"])
    assert (models(study), study.remarks) == (["a", "b"], [])


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        (
            {"models": {"m": {"effort": "low"}}},
            {"models": {"m": {"effort": None}}},
            ["m [effort low]", "m [effort default]"],
        ),
        ({"models": {"m": {"id": "a"}}}, {"models": {"m": {"id": "b"}}}, ["m [id a]", "m [id b]"]),
        ({}, {"deadline_s": 60}, ["m [deadline_s 900]", "m [deadline_s 60]"]),
        ({}, {"endpoint": "http://127.0.0.1:7878/a/long/path"}, ["m [setup 1]", "m [setup 2]"]),
    ],
)
def test_one_name_for_different_things_is_not_pooled(first, second, names):
    study = Study.of([run("a", **first), run("b", **second)])
    assert models(study) == names
    assert "not pooled" in study.remarks[-1]


def test_an_alias_that_moved_is_not_pooled_but_silence_is_no_move():
    old, new, silent = (run(str(n), result(resolved_model=n)) for n in ("m-1", "m-2", None))
    assert models(Study.of([old, new])) == ["m [resolved m-1]", "m [resolved m-2]"]
    assert models(Study.of([old, silent])) == ["m", "m"]


def test_a_toolset_that_changed_is_another_condition():
    runs = [run(tool, result(tools="few"), toolsets={"few": {"withhold": [tool]}}) for tool in "ab"]
    assert len({each.tools for each in Study.of(runs).results}) == 2


def test_an_edited_record_is_another_question():
    runs = [run(name, result("q"), result("same")) for name in "abc"]
    runs[1].info.manifest.plan.questions["c/q"]["question"] = "other words"
    study = Study.of(runs)
    assert [(each.record, each.attempt) for each in study.results if each.record != "same"] == [
        ("q", 1),
        ("q [version 2]", 1),
        ("q", 2),
    ]
    assert study.remarks[0].startswith("Records differ between runs for 1 question: c/q.")


def test_strict_and_lenient_grades_are_not_pooled():
    runs = [run(name, result()) for name in "ab"]
    runs[1].info.manifest.graphs["match"] = "lenient"
    assert models(Study.of(runs)) == ["m [match default]", "m [match lenient]"]


def test_different_keys_settings_and_questions_are_said():
    first = run("a", result(model="a", key_hash="1"))
    second = run("b", result(model="b", key_hash="2"), result("more", model="b"), deadline_s=60)
    settings, keys, questions = Study.of([first, second]).remarks
    assert settings == "Settings differ: deadline_s is 900 in run 1, 60 in run 2."
    assert keys.startswith("Keys differ between runs for 1 question: c/kg-expand_a.")
    assert "different questions" in questions
