import contextlib
import json
import socket
import threading
import time

import pytest

from pytest_okn.agents.protocol import Log
from pytest_okn.util.errors import ApiSilent
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import EpisodeError
from support.openai_api import Failure
from support.openai_api import OpenAIAPI
from support.openai_api import ResponsesAPI
from support.openai_api import Turn
from support.tool_loop import ASK
from support.tool_loop import DONE
from support.tool_loop import STREAM
from support.tool_loop import SUBMIT
from support.tool_loop import chunk
from support.tool_loop import run
from support.tool_loop import streamed


@pytest.mark.parametrize(
    ("server", "more"),
    [
        (OpenAIAPI, {"parameters": STREAM}),
        (ResponsesAPI, {"api": "responses"}),
        (ResponsesAPI, {"api": "responses", "parameters": STREAM}),
    ],
)
def test_every_way_of_asking_gives_the_same_episode(script, make_task, server, more):
    calls = [*ASK.calls, ("genes", '{"broken'), ("genes", {"disease": "Größe 😀"})]
    steps = [Turn("Looking.", calls, reasoning="Hm, so."), SUBMIT, Turn("Done.", cached_tokens=9)]
    episodes = []
    for api, spec in ((script(steps), {}), (script(steps, server), more)):
        task, log = make_task(effort="low"), Log()
        run(api.url, task, log, **spec)
        arguments = [call.arguments for call in task.gateway.calls]
        episodes.append((log, arguments, task.gateway.submission, api.requests[-1].tool_results))
    assert episodes[0] == episodes[1]
    assert (len(log.turns), log.turns[0].parts[0].text, log.cost_complete) == (3, "Hm, so.", True)


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_calls_that_are_not_numbered(script, make_task, log, index):
    def call(id):
        function = {"name": "genes", "arguments": json.dumps({"disease": id})}
        return {"id": id, "function": function, "extra_content": {"signature": id}} | index

    first = streamed(chunk(tool_calls=[call("a")]), chunk("stop", tool_calls=[call("b")]))
    api, task = script(lambda r: DONE if r.turn else first), make_task()
    run(api.url, task, log, parameters=STREAM)
    assert [each.arguments["disease"] for each in task.gateway.calls] == ["a", "b"]
    echoed = api.requests[1].body["messages"][2]["tool_calls"]
    assert [each["extra_content"]["signature"] for each in echoed] == ["a", "b"]


def test_reasoning_in_parts_is_sent_back_whole(script, make_task, log):
    words = {"type": "reasoning.text", "index": 0}
    pieces = [words | {"text": "Hm, "}, words | {"text": "so."}, words | {"signature": "s"}]
    ciphers = [{"type": "reasoning.encrypted", "data": data} for data in "ab"]
    first = streamed(
        *(chunk(reasoning_details=[piece]) for piece in pieces + ciphers),
        chunk("tool_calls", tool_calls=[{"function": {"name": "genes"}}]),
    )
    api = script(lambda r: DONE if r.turn else first)
    run(api.url, make_task(), log, parameters=STREAM)
    assert log.turns[0].parts[0].text == "Hm, so."
    whole = words | {"text": "Hm, so.", "signature": "s"}
    assert api.requests[1].body["messages"][2]["reasoning_details"] == [whole, *ciphers]


def test_an_emoji_across_two_events(script, make_task, log):
    halves = streamed(chunk(content="\ud83d"), chunk("stop", content="\ude00"))
    run(script([halves]).url, make_task(), log, parameters=STREAM)
    assert log.final_message == "😀"


@pytest.mark.parametrize(
    "end",
    [
        *([], ["[DONE]"], [chunk(""), "[DONE]"], [{"choices": [], "usage": {}}, "[DONE]"]),
        *(["{broken"], ["[1]"], [{"error": {"code": 429}}], [chunk("error")], [chunk("abort")]),
    ],
)
def test_half_a_reply_is_never_graded_or_free(script, make_task, log, end):
    api = script([streamed(chunk(content="The answer is"), *end), DONE])
    run(api.url, make_task(), log, parameters=STREAM)
    assert (log.final_message, len(log.turns), log.cost_complete) == ("Done.", 1, False)


def test_a_server_that_insists_on_it(script, make_task, log):
    api = script(lambda r: DONE if r.body.get("stream") else Failure(400, "Streaming only"))
    run(api.url, make_task(), log)
    assert (log.final_message, log.cost_complete) == ("Done.", True)
    with pytest.raises(EpisodeError, match="Streaming only"):
        run(api.url, make_task(), Log(), parameters={"stream": False})


def test_a_server_that_refuses_stream_options(script, make_task, log):
    api = script([DONE])
    run(api.url, make_task(), log, parameters=STREAM | {"stream_options": {}})
    assert "stream_options" not in api.requests[0].body


@pytest.mark.parametrize(
    ("event", "raised", "turns"),
    [
        (f"data: {json.dumps(chunk(reasoning='Hm. '))}", DeadlinePassed, 1),
        (": still here", ApiSilent, 0),
    ],
)
def test_the_deadline_in_mid_stream(make_task, log, event, raised, turns):
    def trickle():
        with contextlib.suppress(OSError), listener.accept()[0] as client:
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
            for _ in range(600):
                client.sendall(f"{event}\n\n".encode())
                time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        with pytest.raises(DeadlinePassed) as caught:
            run(url, make_task(seconds=1.5), log, parameters=STREAM)
    assert (caught.type, len(log.turns), log.cost_complete) == (raised, turns, False)
