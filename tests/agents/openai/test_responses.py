import pytest

from pytest_okn.agents import endings
from pytest_okn.agents.protocol import Log
from pytest_okn.util.errors import EpisodeError
from support.openai_api import Failure
from support.openai_api import ResponsesAPI
from support.openai_api import Turn
from support.tool_loop import ASK
from support.tool_loop import DONE
from support.tool_loop import STREAM
from support.tool_loop import run
from support.tool_loop import streamed


def test_the_requests(script, make_task, log):
    api = script([Turn(calls=ASK.calls, reasoning="Hm."), DONE], ResponsesAPI)
    parameters = {"max_tokens": 99, "reasoning": {"summary": "auto"}}
    run(api.url, make_task(effort="high"), log, api="responses", parameters=parameters)
    body = api.requests[1].body
    assert body["reasoning"] == {"summary": "auto", "effort": "high"}
    assert (body["store"], body["max_output_tokens"]) == (False, 99)
    assert [tool["strict"] for tool in body["tools"]] == [False, False]
    reasoning, call, result = body["input"][2:]
    assert (reasoning["encrypted_content"], call["call_id"]) == ("cipher", result["call_id"])


def test_the_effort_is_the_one_that_the_api_used(script, make_task, log):
    run(script([DONE], ResponsesAPI).url, make_task(), log, api="responses")
    assert log.effort == "medium"


@pytest.mark.parametrize("status", [400, 404])
def test_an_endpoint_that_asks_for_it(script, make_task, log, status):
    refusal = Failure(status, "Tools with reasoning need /v1/responses")
    api = script(lambda r: DONE if "input" in r.body else refusal, ResponsesAPI)
    run(api.url, make_task(), log)
    assert (log.final_message, log.cost_complete) == ("Done.", True)
    with pytest.raises(EpisodeError, match="need /v1/responses"):
        run(api.url, make_task(), Log(), api="chat")


@pytest.mark.parametrize(
    ("reason", "stopped"),
    [("max_output_tokens", endings.CUT_OFF), ("content_filter", endings.REFUSAL)],
)
def test_an_incomplete_response(script, make_task, log, reason, stopped):
    api = script([Turn("And", stop=reason)], ResponsesAPI)
    run(api.url, make_task(), log, api="responses")
    assert log.stopped == stopped


@pytest.mark.parametrize(
    "event",
    [
        {"type": "error", "code": "context_length_exceeded"},
        {"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}},
    ],
)
def test_a_stream_that_fails(script, make_task, log, event):
    api = script([ASK, streamed(event)], ResponsesAPI)
    run(api.url, make_task(), log, api="responses", parameters=STREAM)
    assert log.stopped == endings.FULL_CONTEXT


def test_a_stream_without_its_last_event(script, make_task, log):
    half = streamed({"type": "response.output_text.delta", "delta": "The answer is"}, "[DONE]")
    api = script([half, DONE], ResponsesAPI)
    run(api.url, make_task(), log, api="responses", parameters=STREAM)
    assert (log.final_message, log.cost_complete) == ("Done.", False)
