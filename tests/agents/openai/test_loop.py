import contextlib
import dataclasses
import email.utils
import socket
import threading
import time

import pytest

from pytest_okn.agents import endings
from pytest_okn.agents.models import resolve_model
from pytest_okn.agents.protocol import Log
from pytest_okn.core.rates import Rates
from pytest_okn.util import limits
from pytest_okn.util.errors import ApiSilent
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import OverBudget
from pytest_okn.util.errors import StopRun
from support.openai_api import Failure
from support.openai_api import Turn
from support.tool_loop import ASK
from support.tool_loop import DONE
from support.tool_loop import PRICE
from support.tool_loop import SUBMIT
from support.tool_loop import TURN_USD
from support.tool_loop import raw
from support.tool_loop import run


def test_an_episode(script, backend, make_task, log):
    api = script([ASK, SUBMIT, Turn("Done.", cached_tokens=2000)])
    task = make_task(effort="low")
    run(api.url, task, log, parameters={"temperature": 0, "top_k": 5})
    assert task.gateway.submission.rows == [["SCN5A"]]
    first = api.requests[0]
    assert first.system == f"{task.system}\n\n{backend.instructions}"
    assert (first.prompt, first.tools) == (task.prompt, ["genes", "submit_answer"])
    assert [first.body[key] for key in ("temperature", "top_k", "reasoning_effort")] == [
        0,
        5,
        "low",
    ]
    assert (log.cache_read_tokens, log.prices) == (2000, [Rates(source="profile", **PRICE)])
    assert dataclasses.replace(log, turns=[], cache_read_tokens=None, prices=[]) == Log(
        "Done.", pytest.approx(3 * TURN_USD + 0.001), True, 5000, 150, "small", effort="low"
    )


def test_half_an_emoji_does_not_cost_the_reply(script, make_task, log):
    run(script([Turn("Ada \ud83d")]).url, make_task(), log)
    assert log.final_message == "Ada \ufffd"


def test_without_tools_or_a_price(script, make_task, log):
    api = script([DONE])
    run(api.url, make_task(tools=False), log, price=None)
    assert api.requests[0].body.keys() == {"model", "messages"}
    expected = Log("Done.", None, False, 1000, 50, "small", cache_read_tokens=0)
    assert dataclasses.replace(log, turns=[]) == expected


@pytest.mark.parametrize(("first", "cost"), [(1000, pytest.approx(TURN_USD)), (0, None)])
def test_missing_usage_is_not_free(script, make_task, log, first, cost):
    api = script([Turn(calls=ASK.calls, input_tokens=first), Turn("Done.", input_tokens=None)])
    run(api.url, make_task(), log)
    assert (log.cost_usd, log.cost_complete) == (cost, False)


def test_reasoning_that_shows_only_in_the_total_is_paid_for(script, make_task, log):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    run(script([raw({"content": "Done."}, usage=usage)]).url, make_task(), log)
    assert log.output_tokens == 105


def test_each_key_goes_only_to_its_own_endpoint(script, make_task, log, monkeypatch):
    api = script([DONE])
    for name, value in (api.environment | {"LOCAL_KEY": "made-up-local-key"}).items():
        monkeypatch.setenv(name, value)
    resolve_model("openai:small", {}).agent.run(make_task(), log)
    run(api.url, make_task(), log, api_key_env="LOCAL_KEY")
    run(f"{api.url}?api-version=1", make_task(), log)
    sent = [request.headers.get("authorization") for request in api.requests]
    assert sent == ["Bearer sk-made-up-for-tests", "Bearer made-up-local-key", None]
    assert api.requests[2].path == "/v1/chat/completions?api-version=1"


@pytest.mark.parametrize("arguments", ['{"disease": ', "[1]", '{"a": NaN}', "[" * 5000])
def test_broken_arguments_go_back_to_the_model(script, make_task, log, arguments):
    api = script([Turn(calls=[("genes", arguments), ("genes", "")]), DONE])
    task = make_task()
    run(api.url, task, log)
    broken, empty = api.requests[1].tool_results
    assert "must be a JSON object" in broken
    assert "SCN5A" in empty
    assert api.requests[1].body["messages"][2]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_dialects_of_compatible_servers(script, make_task, log):
    call = {"function": {"name": "genes", "arguments": {"disease": "x"}}, "signature": "s"}
    parts = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Done."}]
    replies = [raw({"reasoning_content": "hm", "tool_calls": [call]}), raw({"content": parts})]
    api = script(lambda request: replies[request.turn])
    task = make_task()
    run(api.url, task, log)
    said, result = api.requests[1].body["messages"][2:]
    assert (said["reasoning_content"], said["tool_calls"][0]["signature"]) == ("hm", "s")
    assert said["tool_calls"][0]["id"] == result["tool_call_id"] != ""
    assert task.gateway.calls[0].arguments == {"disease": "x"}
    assert log.final_message == "Done."


def test_tool_names_that_the_api_forbids(script, backend, make_task, log):
    backend.tools = [backend.tools[0].model_copy(update={"name": name}) for name in ("a.b", "a_b")]
    api = script(lambda r: DONE if r.turn else Turn(calls=[(name, {}) for name in r.tools[:2]]))
    task = make_task()
    run(api.url, task, log)
    assert api.requests[0].tools[:2] == ["a_b", "a_b_1"]
    assert [call.tool for call in task.gateway.calls] == ["a.b", "a_b"]


def test_rate_limits_are_retried_with_backoff(script, make_task, log, waits):
    date = email.utils.formatdate(time.time() + 50, usegmt=True)
    asking = [Failure(429, headers={"Retry-After": value}) for value in ("7", date, "soon")]
    run(
        script([*asking, Failure(429), Failure(503), Failure(429), DONE]).url,
        make_task(seconds=900),
        log,
    )
    assert waits[0] == 7
    assert 20 < waits[1] <= 50
    assert [0.75 <= wait / 2**n <= 1 for n, wait in enumerate(waits[2:], 1)] == [True] * 4
    assert (log.cost_usd, log.cost_complete) == (pytest.approx(TURN_USD), True)


@pytest.mark.parametrize(
    ("failure", "tries", "complete", "message"),
    [
        (Failure(401), 1, True, "HTTP 401.*Check the API key"),
        (Failure(404), 1, True, "HTTP 404.*Check the model's id"),
        (Failure(429, kind="insufficient_quota"), 1, True, "insufficient_quota"),
        (Failure(429, headers={"Retry-After": "3600"}), 1, True, "still failing.*3600"),
        (Failure(500), 5, True, "HTTP 500.*Check that the API is up"),
        (Failure(500, "context deadline exceeded"), 5, True, "Check that the API is up"),
        (Failure(200, body='{"usage": {"prompt_tokens": 0}}'), 5, False, "not a chat completion"),
        (Failure(504), 5, False, "HTTP 504"),
        (Failure(None), 5, False, "no reply"),
        (Failure(200, body="<html>Sign in"), 5, False, "not a chat completion: <html>Sign in"),
        (Failure(200, "provider down"), 5, False, "provider down"),
        (Failure(200, body='{"choices": []}'), 5, False, "not a chat completion"),
    ],
)
def test_api_errors(script, make_task, log, failure, tries, complete, message):
    api = script([ASK, failure])
    with pytest.raises(EpisodeError, match=message):
        run(api.url, make_task(), log)
    assert len(api.requests) == 1 + tries
    assert (log.cost_usd, log.cost_complete) == (pytest.approx(TURN_USD), complete)


def test_an_error_never_shows_the_key(script, make_task, log, monkeypatch):
    monkeypatch.setenv("LOCAL_KEY", "made-up-local-key")
    api = script([Failure(401, "Wrong key: made-up-local-key")])
    with pytest.raises(EpisodeError, match=r"Wrong key: \[redacted\]"):
        run(api.url, make_task(), log, api_key_env="LOCAL_KEY")


def test_an_endpoint_that_is_down_costs_nothing(make_task, log):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        with pytest.raises(EpisodeError, match="no reply"):
            run(f"http://127.0.0.1:{unlistening.getsockname()[1]}/v1", make_task(), log)
    assert (log.cost_usd, log.cost_complete) == (0, True)


def test_an_oversized_reply(script, make_task, log, monkeypatch):
    monkeypatch.setattr(limits, "ANSWER_BYTES", limits.MIB)
    with pytest.raises(EpisodeError, match="over 1 MiB"):
        run(script([Turn("x" * 2 * limits.MIB)]).url, make_task(), log)


@pytest.mark.parametrize(("before", "raised"), [([], ApiSilent), ([Failure(429)], EpisodeError)])
def test_the_deadline_during_a_request(script, make_task, log, before, raised):
    api = script([ASK, *before, Turn("Too late.", delay=60)])
    with pytest.raises(raised):
        run(api.url, make_task(seconds=1.5), log)
    assert (log.cost_usd, log.cost_complete) == (pytest.approx(TURN_USD), False)


def test_the_deadline_during_a_tool_call(script, make_task, log):
    with pytest.raises(DeadlinePassed):
        run(script([Turn(calls=[("genes", {"sleep": 1})])]).url, make_task(seconds=1), log)
    assert (log.cost_usd, log.cost_complete) == (pytest.approx(TURN_USD), True)


def test_a_reply_that_trickles_meets_the_deadline(make_task, log):
    def trickle():
        with contextlib.suppress(OSError), listener.accept()[0] as client:
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n")
            for _ in range(600):
                client.sendall(b" ")
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        with pytest.raises(DeadlinePassed):
            run(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", make_task(seconds=0.5), log)
    assert (log.cost_usd, log.cost_complete) == (None, False)


def test_the_dollar_budget_is_told_and_enforced(script, make_task, log):
    api = script([ASK])
    with pytest.raises(OverBudget):
        run(api.url, make_task(budget_usd=0.006), log)
    told = [result.splitlines()[-1] for result in api.requests[-1].tool_results]
    assert told == ["Budget left: $0.0035 of $0.006.", "Budget left: $0.0010 of $0.006."]
    assert (log.cost_usd, log.cost_complete) == (pytest.approx(3 * TURN_USD), True)


@pytest.mark.parametrize(
    ("price", "tokens", "lack"), [(None, 1000, "no cost"), (PRICE, None, "no usage")]
)
def test_a_budget_that_cannot_be_kept_stops_the_run(script, make_task, log, price, tokens, lack):
    api = script([Turn(calls=ASK.calls, input_tokens=tokens)])
    with pytest.raises(StopRun, match=f"--okn-budget-usd.*{lack}"):
        run(api.url, make_task(budget_usd=1), log, price=price)
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("step", "stopped"),
    [
        (ASK, endings.TURN_LIMIT),
        (Turn("And so", stop="length"), endings.CUT_OFF),
        (Turn(stop="content_filter"), endings.REFUSAL),
        (raw({"refusal": "No."}), endings.REFUSAL),
    ],
)
def test_the_models_own_doing_is_no_error(script, make_task, log, monkeypatch, step, stopped):
    monkeypatch.setattr(limits, "TURNS", 3)
    api = script([step])
    run(api.url, make_task(), log)
    assert log.stopped == stopped
    assert len(api.requests) == (3 if step is ASK else 1)


def test_schemas_have_single_types(script, backend, make_task, log):
    data = {"type": ["a", "b"]}
    given = {
        "type": {"type": ["array", "null"], "items": {"type": ["string", "number"]}},
        "mode": {"const": "all", "default": data},
        "rows": {"type": "array"},
    }
    schema = {"$schema": "draft-07", "type": "object", "properties": given}
    backend.tools = [backend.tools[0].model_copy(update={"input_schema": schema})]
    api = script([DONE])
    run(api.url, make_task(), log)
    cell = {"anyOf": [{"type": "string"}, {"type": "number"}]}
    assert api.requests[0].body["tools"][0]["function"]["parameters"] == {
        "type": "object",
        "properties": {
            "type": {"anyOf": [{"type": "array", "items": cell}, {"type": "null"}]},
            "mode": {"enum": ["all"], "default": data},
            "rows": {"type": "array", "items": {}},
        },
    }
    assert given["type"]["type"] == ["array", "null"]  # the gateway's own is left alone


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ('<tool_call>{"name": "genes", "arguments": {}}</tool_call>', True),
        ("<function=genes>\n<parameter=disease>x</parameter>", True),
        ('[TOOL_CALLS]genes[ARGS]{"disease": "x"}', True),
        ('[genes(disease="x")]', True),
        ('<invoke name="genes">', True),
        ("<|channel|>commentary to=functions.genes <|constrain|>json", True),
        ("<tool_call>genes\n<arg_key>disease</arg_key>", True),
        ('<|tool_sep|>genes\n```json\n{"disease": "x"}', True),
        ("I called `genes` (twice), and the genes are: none.", False),
        ("| genes |\n|---|\n| SCN5A |", False),
        ('{"columns": ["genes"], "rows": [["SCN5A"]]}', False),
    ],
)
def test_a_call_that_is_left_as_text(script, make_task, log, text, warns):
    run(script([Turn(text)]).url, make_task(), log)
    assert ("tool call as plain text" in (log.warning or "")) is warns


def with_a_context_of(window):
    def reply(request):
        calls = [("genes", {"size": 9000})] if request.turn < 3 else []
        return Turn("So.", calls, input_tokens=min(len(request.text) // 4, window))

    return reply


def test_a_prompt_that_is_cut_silently_is_no_miss(script, make_task, log):
    with pytest.raises(EpisodeError, match="cut silently"):
        run(script(with_a_context_of(4096)).url, make_task(), log)


@pytest.mark.parametrize(("window", "warns"), [(500, True), (10**6, False)])
def test_a_count_that_stalls_below_any_context(script, make_task, log, window, warns):
    run(script(with_a_context_of(window)).url, make_task(), log)
    assert ("cut silently" in (log.warning or "")) is warns
