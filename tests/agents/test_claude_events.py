import contextlib
import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings
from hypothesis import strategies as st

from pytest_okn.agents.claude.events import Events
from pytest_okn.agents.protocol import Log
from pytest_okn.core.rates import Rates
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import OverBudget

CAPTURES = Path(__file__).parents[3] / "shared" / "captures"
INIT = {
    "type": "system",
    "subtype": "init",
    "tools": ["mcp__okn__genes"],
    "mcp_servers": [{"name": "okn", "status": "connected"}],
    "claude_code_version": "2.1.358",
}
REQUEST = {"type": "system", "subtype": "status", "status": "requesting"}
RETRY = {"type": "system", "subtype": "api_retry", "error_status": 529, "retry_delay_ms": 0}
MESSAGE = {"id": "m", "model": "opus", "usage": {"input_tokens": 9, "output_tokens": 1}}
START = {"type": "stream_event", "event": {"type": "message_start", "message": MESSAGE}}
ENDING = {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}}
DELTA = {"type": "stream_event", "event": {"type": "message_delta", **ENDING}}
STOP = {"type": "stream_event", "event": {"type": "message_stop"}}
FAILED = {"type": "assistant", "message": {"model": "<synthetic>"}, "error": "server_error"}
RESULT = {"type": "result", "subtype": "success", "is_error": False, "total_cost_usd": 0.5}


def says(text):
    return {"type": "assistant", "message": MESSAGE | {"content": [{"type": "text", "text": text}]}}


EPISODE = [INIT, REQUEST, START, says("A table."), says("A remark."), DELTA, STOP, RESULT]
fuzzing = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def read(lines, tools=1):
    events, log = Events(tools, Deadline.after(60)), Log()
    for line in lines:
        events.feed(line if isinstance(line, bytes) else json.dumps(line).encode())
    events.fill(log)
    return events, log


def test_the_final_message_is_all_of_its_blocks():
    log = Log("A table.\nA remark.", 0.5, True, 9, 5, "opus", "2.1.358")
    log.prices = [Rates(source="claude's own figure")]
    assert read(EPISODE)[1] == log


def test_claudes_price_for_another_servers_model_is_a_guess():
    log = read([*EPISODE[:-1], RESULT | {"modelUsage": {"claude-opus-5": {}}}])[1]
    assert (log.cost_complete, "came from opus" in log.prices[0].guess) == (False, True)


def test_a_stream_with_no_stop_reason_was_cut():
    events, log = read(each for each in EPISODE if each is not DELTA)
    with pytest.raises(EpisodeError, match="no reason to finish"):
        events.conclude(log, True, "")
    assert not log.cost_complete


def test_the_cache_is_counted():
    usage = MESSAGE["usage"] | {"cache_read_input_tokens": 3, "cache_creation_input_tokens": 2}
    events, log = read([INIT, {"type": "assistant", "message": MESSAGE | {"usage": usage}}])
    for each in (log, *events.conversation.turns([])):
        assert (each.input_tokens, each.cache_read_tokens, each.cache_write_tokens) == (14, 3, 2)


def test_half_an_emoji_does_not_lose_the_message():
    assert read([INIT, says("SCN5A \ud83d")])[1].final_message == "SCN5A \ufffd"


def test_a_killed_claude_has_tokens_but_no_cost():
    log = read(EPISODE[:-1])[1]
    assert (log.output_tokens, log.cost_usd, log.cost_complete) == (5, None, False)


@pytest.mark.parametrize(
    ("middle", "complete"),
    [
        ([RETRY, START, DELTA, STOP], True),
        ([RETRY], False),
        ([START], False),
        ([START, RETRY, START, DELTA, STOP], False),
        ([START, START, DELTA, STOP], False),
        ([FAILED], False),
        ([FAILED | {"api_error_status": 529}], True),
    ],
)
def test_a_request_that_may_be_billed_makes_the_cost_a_lower_bound(middle, complete):
    assert read([INIT, REQUEST, *middle, RESULT])[1].cost_complete is complete


def test_a_retry_that_worked_does_not_excuse_a_timeout():
    events, log = read([INIT, REQUEST, RETRY, START])
    with pytest.raises(DeadlinePassed):
        events.conclude(log, False, "")


@pytest.mark.parametrize("tools", [[], ["mcp__okn__genes", "Bash"]])
def test_other_tools_than_the_gateways_are_an_error(tools):
    events, log = read([INIT | {"tools": tools}, *EPISODE[1:]])
    with pytest.raises(EpisodeError, match="not the gateway's 1"):
        events.conclude(log, True, "")


@pytest.mark.skipif(not CAPTURES.is_dir(), reason="the captured streams are not here")
@pytest.mark.parametrize(
    ("name", "error", "cost"),
    [
        ("success", None, 0.0153),
        ("api-error-529", "529 Overloaded", 0.00765),
        ("killed-sigint", "claude failed", 0.00765),
        ("killed-sigkill-partial-messages", "ended early", None),
    ],
)
def test_captured_streams(name, error, cost):
    events, log = read((CAPTURES / f"claude-{name}.jsonl").read_bytes().splitlines(), tools=13)
    with pytest.raises(EpisodeError, match=error) if error else contextlib.nullcontext():
        events.conclude(log, True, "")
    assert log.cost_usd == pytest.approx(cost)


JUNK = [None, True, -1, 0, 10**400, 1e308, math.nan, math.inf, "", "\ud800", [], [[]], {}, {"a": 1}]
EVENTFUL = [INIT, REQUEST, RETRY, FAILED, *EPISODE[1:]]


def damaged(value):
    """Every way to swap ``value``, or one part of it, for junk."""
    yield from JUNK
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: other} for other in damaged(part))
    elif isinstance(value, list):
        for place, part in enumerate(value):
            yield from ([*value[:place], other, *value[place + 1 :]] for other in damaged(part))


def test_each_damaged_field_gives_a_sound_log_or_a_known_ending():
    for lines in damaged(EVENTFUL):
        if isinstance(lines, list):
            assert_sound(lines, in_time=True)


@fuzzing
@given(
    st.lists(st.one_of([st.sampled_from([e, *damaged(e)]) | st.just(e) for e in EVENTFUL])),
    st.booleans(),
)
def test_events_in_any_order_give_a_sound_log_or_a_known_ending(lines, in_time):
    assert_sound(lines, in_time)


def assert_sound(lines, in_time):
    events, log = read(lines)
    with contextlib.suppress(EpisodeError, DeadlinePassed, OverBudget):
        events.conclude(log, in_time, "")
    assert log.cost_usd is None or 0 <= log.cost_usd < math.inf
    assert log.cost_usd is not None or not log.cost_complete
    assert all(0 <= (count or 0) < 2**63 for count in (log.input_tokens, log.output_tokens))
    assert log.final_message.encode().decode() == log.final_message


@fuzzing
@given(st.binary() | st.just(b"[" * 100_000), st.integers(0, len(EPISODE)))
def test_noise_between_events_changes_nothing(noise, place):
    assert read([*EPISODE[:place], noise, *EPISODE[place:]])[1] == read(EPISODE)[1]


def test_a_stream_cut_off_anywhere_is_never_a_success():
    stream = "\n".join(map(json.dumps, EPISODE)).encode()
    for end in range(len(stream)):
        events, log = read(stream[:end].splitlines())
        with pytest.raises(EpisodeError, match="ended early"):
            events.conclude(log, True, "")
