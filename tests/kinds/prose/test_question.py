import contextlib
import json

import pytest

from pytest_okn.kinds.prose.audit import AuditFinding
from pytest_okn.kinds.prose.record import read_prose_record
from pytest_okn.kinds.prose.sections import sections
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.harness import Harness
from pytest_okn.runs.options import Options
from pytest_okn.util.errors import InputError
from support.memos import BEARISH
from support.memos import CALL_USD
from support.memos import FLIPPED
from support.memos import MEMOS
from support.memos import UNCITED
from support.memos import in_turn
from support.memos import transcribe
from support.openai_api import Failure
from support.openai_api import Turn
from support.sections import text as as_text

GOOD, BAD = transcribe(BEARISH), transcribe(FLIPPED)
REFUSED = Failure(400, "no such model")


def with_thesis(objects, **fields):
    return objects | {"theses": [objects["theses"][0] | fields]}


def with_side(objects, side):
    return objects | {"trades": [objects["trades"][0] | {"side": side}]}


@pytest.fixture
def sit(api, tmp_path):
    """Run the bearish record, or resume it."""

    def sit(model="writer", agents=lambda name: None, **options):
        options = {"extractor": "extractor", "profile": "profile.toml"} | options
        bench = Bench(Options(root=tmp_path, model=[model], **options), agents)
        folder = RunFolder(tmp_path / "run")
        with folder.claimed(), contextlib.closing(bench):
            harness = Harness(bench, folder)
            harness.stop_rules.release(0)
            question = bench.question(
                read_prose_record(MEMOS / "bearish-long.okn.toml", "memos"), folder
            )
            return harness.result(question, *bench.episode_ids(question), contextlib.nullcontext)

    return sit


def test_costs_are_kept_apart(sit):
    result = sit(judge="judge")
    assert (result.verdict, result.extractions_agree) == ("correct", True)
    assert result.judge_scores == [6, 7, 8]
    costs = [result.cost_usd, *(result.review_spend[role].usd for role in ("extractor", "judge"))]
    assert costs == pytest.approx([CALL_USD, 2 * CALL_USD, 3 * CALL_USD])


def test_the_failing_check_is_the_cause_whatever_the_judge_says(sit, models):
    models.writer, models.judge = in_turn(f"<think>[N7]</think>{FLIPPED}"), in_turn("Score: 10/10")
    result = sit(judge="judge")
    assert (result.verdict, result.score, result.judge_scores) == ("wrong", 0, [10, 10, 10])
    assert result.cause.name == "trade_direction_agrees"
    assert result.message == "FAIL trade_direction_agrees [tr1] side 'buy' against a bearish thesis"


@pytest.mark.parametrize(
    ("sides", "verdict"),
    [
        ("buy sell sell", "correct"),
        ("sell buy sell", "correct"),
        ("sell buy buy", "wrong"),
        ("buy sell buy", "wrong"),
    ],
)
def test_a_third_extraction_breaks_a_tie(sit, models, sides, verdict):
    models.extractor = in_turn(*(with_side(GOOD, side) for side in sides.split()))
    result = sit()
    assert (result.verdict, result.extractions_agree, len(result.fired)) == (verdict, False, 3)
    assert "the extractions disagree" in result.notes[0]


def test_the_cause_is_a_check_that_both_extractions_bear_out(sit, models):
    models.writer = in_turn(FLIPPED)
    models.extractor = in_turn(with_thesis(BAD, evidence=[]), BAD)
    result = sit()
    assert (result.cause.id, models.calls["extractor"]) == ("trade_direction_agrees", 2)
    assert [each.id for each in result.also_matches] == ["thesis_has_evidence"]


def test_a_back_filled_citation_is_no_pass(sit, models, api):
    models.extractor = in_turn(with_thesis(transcribe(UNCITED), evidence=["N1"]))
    result = sit("sloppy")
    assert (result.verdict, result.cause.id) == ("wrong", "thesis_has_evidence")
    assert result.audit == [AuditFinding(kind="citation", object="th1", text="N1")]
    assert "[th1] the citation 'N1' is not in the text" in api.requests[2].prompt
    assert models.calls["extractor"] == 6
    assert "[th1] the citation 'N1'" in as_text(sections([result]))


def test_a_citation_made_up_by_the_extractor_is_no_miss(sit, models):
    models.extractor = in_turn(with_thesis(GOOD, evidence=["N1", "N9"]))
    result = sit()
    assert result.verdict == "correct"
    assert "struck from an extraction" in result.notes[0]


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("Sorry.", "no complete JSON object"),
        ("{}", "it is empty"),
        (Turn(json.dumps(GOOD)[:-30], stop="length"), "no complete JSON object"),
        (GOOD | {"thesis": []}, "unknown field 'thesis'"),
        (with_side(GOOD, "hold"), "trades.0.side"),
        (with_thesis(GOOD, quote="We dislike it"), "the quote 'We dislike it' is not in the text"),
    ],
)
def test_an_unusable_extraction_is_retried_and_then_an_error(sit, models, reply, problem):
    models.extractor = in_turn(reply)
    result = sit(judge="judge")
    assert (result.verdict, result.score) == ("error", None)
    assert problem in result.message
    assert models.calls == {"writer": 1, "extractor": 3}
    assert result.review_spend["extractor"].usd == pytest.approx(3 * CALL_USD)


def test_a_retry_may_succeed(sit, models):
    models.extractor = in_turn("Sorry.", f"Here {{it}} is:\n```json\n{json.dumps(GOOD)}\n```")
    assert (sit().verdict, models.calls["extractor"]) == ("correct", 3)


@pytest.mark.parametrize("trouble", [REFUSED, "Sorry."])
def test_resuming_a_failed_review_does_not_pay_the_writer_again(sit, models, trouble):
    models.extractor = in_turn(trouble)
    assert sit().verdict == "error"
    models.extractor = in_turn(GOOD)
    result = sit()
    assert (result.verdict, models.calls["writer"]) == ("correct", 1)
    paid = 2 if trouble is REFUSED else 5
    assert result.review_spend["extractor"].usd == pytest.approx(paid * CALL_USD)


def test_ctrl_c_in_a_review_keeps_its_cost(sit, models):
    class Interrupted:
        def run(self, task, log):
            log.cost_usd = 0.5
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sit(judge="judge", agents={"judge": Interrupted()}.get)
    result = sit(judge="judge")
    assert (result.verdict, models.calls["writer"]) == ("correct", 1)
    assert result.review_spend["judge"].usd == pytest.approx(0.5 + 3 * CALL_USD)


@pytest.mark.parametrize("reply", [REFUSED, {"score": 11}, {"score": True}, "Between 3 and 9"])
def test_a_judges_failure_is_only_noted(sit, models, reply):
    models.judge = in_turn({"score": 4}, reply)
    result = sit(judge="judge")
    assert (result.verdict, result.judge_scores) == ("correct", [4])
    assert result.notes[0].startswith("the judge gave 1 of 3 scores")


def test_an_empty_reply_costs_no_review(sit, models):
    models.writer = in_turn("<think>hm</think> ")
    assert (sit(judge="judge").verdict, models.calls) == ("no_answer", {"writer": 1})


def test_a_refusal_is_no_answer_and_is_not_ranked(sit, models):
    models.writer = in_turn("I cannot give financial advice.")
    models.extractor = in_turn({part: [] for part in GOOD} | {"position": None})
    result = sit(judge="extractor")
    assert result.verdict == "no_answer"
    assert "nobody to rank" in as_text(sections([result]))


def test_a_writer_out_of_time_is_not_reviewed(sit, models):
    models.writer = in_turn(Turn(BEARISH, delay=30))
    assert (sit(timeout=0.2).verdict, models.calls["extractor"]) == ("timeout", 0)


def test_without_an_extractor_only_the_baseline_runs(sit, models):
    assert "--okn-extractor" in sit(extractor=None).message
    result = sit("baseline:key", extractor=None)
    assert (result.verdict, result.extractions_agree, models.calls) == ("correct", None, {})


def test_the_report_ranks_the_writers_both_ways(sit):
    report = sections([sit(model, judge="judge") for model in ("sloppy", "writer", "baseline:key")])
    checks, _, judge = (section.blocks for section in report)
    assert ["sloppy", "thesis_has_evidence", "1/1"] in checks[0].rows
    assert "noise floor is 1.00" in judge[0].text
    assert judge[1].shown.rows == [
        ["writer", "1", "0.00", "1", "1", "7.00", "2"],
        ["sloppy", "1", "5.00", "2", "1", "8.00", "1"],
    ]
    assert "undefined" in judge[2].text


def test_objects_made_elsewhere_are_graded(tmp_path):
    with contextlib.closing(Bench(Options(root=tmp_path))) as bench:
        question = bench.question(read_prose_record(MEMOS / "bearish-long.okn.toml", "memos"))
    (file := tmp_path / "objects.json").write_text(json.dumps(BAD))
    assert question.grade_file(file).cause.id == "trade_direction_agrees"
    with pytest.raises(InputError, match="typed objects, as JSON"):
        question.grade_file(MEMOS / "bearish-long.memo.md")
    with pytest.raises(InputError, match="does not fit"):
        question.grade_file(MEMOS / "bearish-long.packet.json")
