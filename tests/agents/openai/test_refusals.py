import pytest

from pytest_okn.agents import endings
from pytest_okn.agents import refusals
from pytest_okn.agents.protocol import Log
from pytest_okn.util.errors import EpisodeError
from support.openai_api import Failure
from support.tool_loop import ASK
from support.tool_loop import DONE
from support.tool_loop import TURN_USD
from support.tool_loop import finished
from support.tool_loop import inside_200
from support.tool_loop import run
from support.tool_loop import streamed


@pytest.mark.parametrize(
    "refusal",
    [
        Failure(400, "Zu viele Zeichen"),
        Failure(403, "flagged by moderation"),
        Failure(413, body="<html>Too large"),
        Failure(422, "the arguments do not parse"),
        inside_200({"code": 400, "message": "over the limit of 262144"}),
        inside_200({"code": "content_filter", "message": "no"}),
        streamed({"error": {"code": "400", "message": "no"}}),
    ],
)
def test_after_a_turn_in_any_wording(script, make_task, log, refusal):
    api = script([ASK, refusal])
    run(api.url, make_task(), log)
    assert log.stopped.startswith("the API refused what the model had written or read (HTTP 4")
    assert [request.turn for request in api.requests] == [0, 1, 0, 1]
    assert len(log.turns) == 1
    assert log.cost_usd == pytest.approx(2 * TURN_USD)  # the stand-in is paid for


@pytest.mark.parametrize("status", [400, 500])
def test_a_context_that_has_filled_up(script, make_task, log, status):
    api = script([ASK, Failure(status, "the maximum context length is 8192")])
    run(api.url, make_task(), log)
    assert (log.stopped, len(api.requests)) == (endings.FULL_CONTEXT, 2)


@pytest.mark.parametrize(
    ("refusal", "remedy"),
    [
        (Failure(400, "the maximum context length is 8192"), "first request does not fit"),
        (Failure(400, "top_k is unknown"), "Check the model's id, effort and parameters"),
        (inside_200({"code": 400, "message": "top_k is unknown"}), "top_k is unknown"),
    ],
)
def test_of_the_set_up(script, make_task, log, refusal, remedy):
    with pytest.raises(EpisodeError, match=remedy):
        run(script([refusal]).url, make_task(), log)
    assert (log.cost_usd, log.cost_complete) == (0, True)


@pytest.mark.parametrize(
    "said",
    [
        "Conversation roles must alternate user/assistant",
        "Unknown role 'tool'",
        "Function call is missing a thought_signature",
        "Missing `reasoning_content` field in the assistant message",
    ],
)
def test_of_any_history_with_a_tool_result(script, make_task, log, said):
    with pytest.raises(EpisodeError, match="does not take a conversation with tool results"):
        run(script([ASK, Failure(400, said)]).url, make_task(), log)


def test_of_a_question_for_its_length(script, make_task, log):
    api = script(lambda r: Failure(400, "Zu lang") if len(r.prompt) >= 5000 else DONE)
    with pytest.raises(EpisodeError, match="Zu lang"):
        run(api.url, make_task("gene " * 1000), log)


def test_of_the_first_reply_to_one_question(script, make_task, log):
    api = script(lambda r: Failure(400, "bad call") if "genes?" in r.prompt else DONE)
    run(api.url, make_task(), log)
    assert "bad call" in log.stopped
    real, stand_in, _ = api.requests
    assert stand_in.prompt == refusals.stand_in(real.prompt)
    assert (stand_in.tools, stand_in.system) == (real.tools, real.system)


def test_that_quotes_the_models_output(script, make_task, log):
    api = script([Failure(400, body='{"error": {"failed_generation": "<genes"}}')])
    run(api.url, make_task(), log)
    assert ("<genes" in log.stopped, len(api.requests), log.cost_complete) == (True, 1, False)


@pytest.mark.parametrize(
    "refusal",
    [
        Failure(500, "error parsing tool call: raw='{]'"),
        Failure(500, "Failed to parse tool call arguments as JSON"),
        finished("error", native_finish_reason="MALFORMED_FUNCTION_CALL"),
    ],
)
def test_of_a_malformed_call_is_no_second_chance(script, make_task, log, refusal):
    api = script([refusal, DONE])
    run(api.url, make_task(), log)
    assert ("the API refused what" in log.stopped, len(api.requests)) == (True, 1)


@pytest.mark.parametrize(
    "crash", [Failure(500, "KV cache overflow: context is full"), inside_200("Input too long")]
)
def test_in_the_guise_of_a_crash(script, make_task, log, crash):
    run(script(lambda r: crash if r.turn else ASK).url, make_task(), log)
    assert "the API refused what" in log.stopped
    down = script(lambda _: crash if down.requests[1:] else ASK)
    with pytest.raises(EpisodeError):
        run(down.url, make_task(), Log())


@pytest.mark.parametrize(
    ("reason", "stopped"),
    [
        ("content_filter: PROHIBITED_CONTENT", endings.REFUSAL),
        ("SAFETY", endings.REFUSAL),
        ("function_call_filter: MALFORMED_FUNCTION_CALL", endings.MALFORMED_CALL),
        ("model_length", endings.CUT_OFF),
    ],
)
def test_that_leaves_no_message(script, make_task, log, reason, stopped):
    run(script([finished(reason)]).url, make_task(), log)
    assert log.stopped == stopped


def test_of_an_account_that_has_run_dry(script, make_task, log):
    api = script(lambda _: ASK if len(api.requests) == 1 else Failure(400, "no credit"))
    with pytest.raises(EpisodeError, match="no credit"):
        run(api.url, make_task(), log)


def test_that_does_not_repeat(script, make_task, log):
    run(script([ASK, Failure(400), DONE]).url, make_task(), log)
    assert (log.stopped, log.final_message) == (None, "Done.")


@pytest.mark.parametrize("code", [429, "429", "rate_limit_exceeded"])
def test_a_rate_limit_inside_a_200_is_waited_out(script, make_task, log, code):
    run(script([*[inside_200({"code": code})] * 6, DONE]).url, make_task(), log)
    assert (log.final_message, log.cost_complete) == ("Done.", True)
