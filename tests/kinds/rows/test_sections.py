"""The arithmetic and wording of the rows kind's own sections, on constructed results."""

import pytest

from pytest_okn.core.grade import Cause
from pytest_okn.core.grade import Diagnosis
from pytest_okn.kinds.rows.grade import Doubt
from pytest_okn.kinds.rows.grade import OtherReading
from pytest_okn.kinds.rows.grounding import Grounding
from pytest_okn.kinds.rows.message import opening
from pytest_okn.kinds.rows.sections.grounding import grounding
from pytest_okn.kinds.rows.sections.misses import misses_in_detail
from pytest_okn.kinds.rows.sections.misses import what_to_mend_first
from pytest_okn.kinds.rows.sections.misses import why_each_model_misses
from pytest_okn.kinds.rows.sections.readings import accepted_readings
from pytest_okn.kinds.rows.sections.readings import suspect_questions
from pytest_okn.kinds.rows.sections.scores import three_scores
from pytest_okn.kinds.rows.suspects.shared import with_shared_doubts
from pytest_okn.report.figures import save_figure
from support.constructed import result
from support.sections import tables
from support.sections import text

ROOT = Cause(id="A", name="root term only")
DEPTH = [Diagnosis(id="hierarchy", name="hierarchy", evidence="it left out the term itself")]


def wrong(record="q", **fields):
    return result(record, "wrong", rows_returned=1, **fields)


def scored(model, record, strict, lenient, **fields):
    scores = {"score": strict, "f1_strict": strict, "f1_lenient": lenient, "set_f1": 0.5}
    return result(record, "correct" if strict == 1 else "wrong", model=model, **scores | fields)


def test_what_to_mend_first_is_the_three_mistakes_that_cost_most_questions():
    def absent(record, term, **fields):
        found = Diagnosis(
            id="absent-term", name="absent term", evidence="", habit=f"it uses {term}"
        )
        return wrong(record, diagnoses=[found], **fields)

    results = [
        *(absent(record, ":in") for record in "abc"),
        absent("d", ":at"),
        absent("e", ":on"),
        *(wrong("f", diagnoses=DEPTH, attempt=attempt) for attempt in (1, 2, 3, 4)),
        wrong("g", cause=ROOT, cause_in_trace=True),
        *(wrong(record) for record in "hijk"),
        result("a", model="perfect"),
    ]
    (rows,) = tables(what_to_mend_first(results))
    assert [(row[0], row[2], row[3], row[4], row[5]) for row in rows] == [
        ("m", "absent term", "3", "11", "a"),
        ("m", "absent term", "2", "11", "d"),
        ("m", "hierarchy", "1", "11", "f"),
    ]
    assert rows[0][1] == "it uses :in"
    assert what_to_mend_first([result(), wrong()]) == []


def test_one_table_has_controls_diagnoses_and_the_unexplained(tmp_path):
    results = [
        wrong(cause=ROOT, cause_in_trace=True, diagnoses=DEPTH, is_proved=True),
        wrong(cause=ROOT, diagnoses=DEPTH, is_proved=True),
        wrong(diagnoses=DEPTH),
        wrong(model="other", cause=ROOT, diagnoses=DEPTH),
        wrong(model="other"),
        result("q", "timeout", model="other"),
        result("q", "error", model="other"),
        result("q", model="perfect"),
    ]
    sections = why_each_model_misses(results)
    assert "| reason | perfect | m | other |" in text(sections)
    assert "Misses with a reason: 5 of 6." in text(sections)
    assert ("Hierarchy: it takes" in text(sections), "Reversed:" in text(sections)) == (True, False)
    assert tables(sections) == [
        [
            ["hierarchy", "0", "2", "0"],
            ["root term only", "0", "1", "0"],
            ["same rows as control A (root term only)", "0", "0", "1"],
            ["timeout", "0", "0", "1"],
            ["unexplained", "0", "0", "1"],
        ]
    ]
    save_figure(sections[0].blocks[-1], tmp_path)
    assert "hierarchy" in (tmp_path / "misses.svg").read_text()
    assert why_each_model_misses([result()]) == []


def test_the_details_give_evidence_and_the_controls_that_never_matched():
    tested = {"controls_tested": [ROOT]}
    results = [wrong(diagnoses=DEPTH, **tested), wrong(diagnoses=DEPTH, **tested)]
    misses, idle = tables(misses_in_detail([*results, wrong("r", cause=ROOT, **tested)]))
    assert misses[0] == ["q", "m", "hierarchy", "it left out the term itself", "2"]
    assert idle == [["A", "root term only", "q", "2", "2"]]


def test_both_scores_are_shown_with_the_change_in_ranking():
    results = [scored("terse", "a", 1, 1), scored("terse", "b", 0, 0)]
    results += [scored("wordy", "a", 0, 1), scored("wordy", "b", 0, 1)]
    sections = three_scores(results)
    assert tables(sections) == [
        [
            ["terse", "1/2", "1/2", "0.50", "0.50", "0.50"],
            ["wordy", "0/2", "2/2", "0.00", "1.00", "0.50"],
        ]
    ]
    assert "2 answers of 4 pass only when lenient" in text(sections)
    assert "moves wordy from place 2 to 1 and terse from place 1 to 2" in text(sections)


@pytest.mark.parametrize("is_cut_off", [False, True])
def test_no_miss_is_told_to_copy_a_number_that_another_answer_shows_to_be_wrong(is_cut_off):
    advice = Diagnosis(id="wrong-term", name="wrong term", evidence="with 4 it returns the key")
    told = wrong(model="b", diagnoses=[advice], is_cut_off=is_cut_off)
    told = told.model_copy(update={"message": f"{opening(told, told, [], is_cut_off)}\n1 row"})
    shows = wrong(model="a", suspect=[Doubt(id="key-number", evidence="the key has 4")])
    results = with_shared_doubts([told, shows])
    assert (results[0].diagnoses, [each.id for each in results[0].suspect]) == ([], ["key-number"])
    assert [each for each in (advice.evidence, advice.name) if each in results[0].message] == []
    assert results[0].message.endswith("\n1 row")
    assert with_shared_doubts(results) == results


def test_answers_with_the_same_unseen_identifiers_share_a_row():
    def unseen(*names, **fields):
        counts = {"identifiers": 2, "unseen": len(names), "terms": 0, "nonexistent": 0}
        found = Grounding(**counts, unseen_listed=names, nonexistent_listed={})
        return wrong(model="a", grounding=found, **fields)

    results = [unseen("Bo"), unseen("Bo", attempt=2), unseen("Cy", attempt=3), unseen(attempt=4)]
    assert tables(grounding(results))[1] == [
        ["q", "a", "wrong", "Bo", "", "2"],
        ["q", "a", "wrong", "Cy", "", "1"],
    ]


def test_a_ranking_that_holds_is_said_to():
    results = [scored("a", "q", 1, 1), scored("b", "q", 0, 0.5)]
    assert "The ranking is the same under both." in text(three_scores(results))


def test_scores_that_agree_are_shown_only_for_an_outside_benchmark():
    assert three_scores([scored("a", "q", 1, 1)]) == []
    assert three_scores([result(record_id="7")]) == []  # an older run
    assert "agree on every answer" in text(three_scores([scored("a", "q", 1, 1, record_id="7")]))


def reading(model, table="same", **fields):
    other = OtherReading(hash=table, rows="Bo", key_rows="Ada, Bo", key_query="ASK {}")
    return wrong(model=model, reading=other, query=f"# by {model}", **fields)


def test_models_that_agree_on_a_wrong_table_put_its_question_up_for_review():
    sections = suspect_questions(
        with_shared_doubts([reading("a"), reading("b"), reading("c", "another")])
    )
    assert tables(sections) == [
        [["q", "2", "models-agree", "a and b gave the same table, which is not the key's"]]
    ]
    assert "# by a" in text(sections)
    assert "The key:\n\n```text\nASK {}" in text(sections)


@pytest.mark.parametrize(
    "results",
    [
        [reading("a"), reading("a", attempt=2)],
        [reading("a"), reading("baseline:A")],
        [reading("a"), reading("b", "another")],
        [reading("low", resolved_model="one"), reading("high", resolved_model="one")],
        [wrong(model="a"), wrong(model="b")],
        [reading("a", cause=ROOT), reading("b", cause=ROOT)],
        [reading("a"), reading("b"), *(result("q", model=name) for name in "cde")],
    ],
)
def test_one_opinion_is_no_agreement(results):
    assert suspect_questions(with_shared_doubts(results)) == []


@pytest.mark.parametrize(
    ("b_misses", "sentence"),
    [
        (["r"], "The ranking changes without them: a 1.00, b 0.50."),
        ([], "The ranking changes without them: a 1.00, b 1.00."),
    ],
)
def test_the_ranking_is_given_without_the_suspect_questions(b_misses, sentence):
    doubt = {"suspect": [Doubt(id="key-number", evidence="it has 4")]}
    results = [result(q, "wrong", model="a", **doubt) for q in ("p", "q")]
    results += [result(q, model="a") for q in "rs"]
    results += [result(q, "wrong" if q in b_misses else "correct", model="b") for q in "pqrs"]
    assert sentence in text(suspect_questions(results))


def test_a_ranking_that_holds():
    doubt = {"suspect": [Doubt(id="key-number", evidence="it has 4")]}
    results = [result("p", "wrong", model=name, **doubt) for name in "ab"]
    results += [result("q", model="a"), result("q", "wrong", model="b")]
    assert "The ranking holds without them: a 1.00, b 0.00." in text(suspect_questions(results))


def test_an_accepted_reading_is_named():
    sections = accepted_readings([result("q", accepted=ROOT), result("r")])
    assert tables(sections) == [[["q", "m", "A", "root term only", "1"]]]
