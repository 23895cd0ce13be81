"""A scripted Messages API on loopback, for the real ``claude`` binary to talk to.

    script = [Turn(calls=[("query", {"sparql": "..."})]), Turn("Done.")]
    with MessagesAPI(script) as api:
        ...  # api.url, api.requests

A script is a list, or a function from a ``Request`` to a ``Turn`` or a ``Failure``. In a list,
each conversation gets the turns in order, and then the last one again and again. A ``Failure``
is served once (to whichever conversation comes first), or for ever if it ends the list.
"""

import contextlib
import itertools
import json
import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from http.server import BaseHTTPRequestHandler

from support.loopback import LoopbackServer

TOOL_PREFIX = "mcp__okn__"
_OUTPUT = "function_call_output"


@dataclass(frozen=True)
class Turn:
    """What the model says."""

    text: str = ""
    calls: Sequence = ()  # (tool, arguments) pairs, by the gateway's names
    delay: float = 0.0
    input_tokens: int | None = 1000  # None leaves usage out, on the OpenAI API
    cached_tokens: int = 0  # on top of input_tokens
    output_tokens: int = 50
    stop: str | None = None  # in place of the usual stop reason
    reasoning: str = ""
    cost: float | None = None  # as a router reports it


@dataclass(frozen=True)
class Failure:
    """An HTTP error. With no status, the connection is dropped instead."""

    status: int | None
    message: str = "scripted failure"
    kind: str = "api_error"
    headers: dict = field(default_factory=dict)
    delay: float = 0.0
    body: str | None = None  # in place of the usual JSON
    content_type: str = "application/json"


@dataclass(frozen=True)
class Request:
    """A request for a turn, on any API."""

    path: str
    headers: dict  # names in lower case
    body: dict

    @property
    def turn(self):
        """How many turns the model has had."""
        if "input" in self.body:  # a turn is several items, and its results follow it
            types = [item.get("type") for item in self.body["input"]]
            return sum(key == _OUTPUT for key, _ in itertools.groupby(types))
        return len(self._said_by("assistant"))

    @property
    def system(self):
        return "\n".join(map(_text, [self.body.get("system"), *self._said_by("system")])).strip()

    @property
    def prompt(self):
        return _text(self._said_by("user")[0])

    @property
    def tools(self):
        tools = self.body.get("tools", [])
        return [tool.get("function", tool)["name"].removeprefix(TOOL_PREFIX) for tool in tools]

    @property
    def tool_results(self):
        blocks = [b for said in self._said_by("user") if isinstance(said, list) for b in said]
        results = [block["content"] for block in blocks if block["type"] == "tool_result"]
        results += [each["output"] for each in self.body.get("input", []) if "output" in each]
        return [_text(result) for result in results + self._said_by("tool")]

    @property
    def text(self):
        """The whole body, to search."""
        return json.dumps(self.body, ensure_ascii=False)

    def _said_by(self, role):
        said = self.body.get("messages") or self.body["input"]
        return [each.get("content") for each in said if each.get("role") == role]


def _text(content):
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if block["type"] == "text")
    return content or ""


class ScriptedAPI(LoopbackServer):
    """The server and the script. A subclass supplies ``route`` and ``render``."""

    route = ""

    def __init__(self, script):
        super().__init__(_Handler)
        self.requests = []
        self._script = script if callable(script) else list(script)
        self._lock = threading.Lock()

    @property
    def routes(self):
        return [self.route]

    def render(self, turn, request):
        """The content type and the body of a reply."""
        raise NotImplementedError

    def step_for(self, request):
        self.requests.append(request)
        step = self._script(request) if callable(self._script) else self._listed_step(request)
        self.closing.wait(step.delay)
        return step

    def _listed_step(self, request):
        with self._lock:
            turns = 0
            for place, step in enumerate(self._script[:-1]):
                if turns == request.turn:
                    return step if isinstance(step, Turn) else self._script.pop(place)
                turns += isinstance(step, Turn)
            return self._script[-1]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        api = self.server.owner
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        if path.endswith("/count_tokens"):
            return self._send(200, "application/json", json.dumps({"input_tokens": len(body) // 4}))
        if path not in api.routes:
            return self.send_error(404)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, json.loads(body))
        step = api.step_for(request)
        if isinstance(step, Turn):
            return self._send(200, *api.render(step, request))
        if step.status is None:
            return None
        error = {"type": "error", "error": {"type": step.kind, "message": step.message}}
        text = json.dumps(error) if step.body is None else step.body
        return self._send(step.status, step.content_type, text, step.headers.items())

    def _send(self, status, content_type, text, headers=()):
        data = text.encode()
        with contextlib.suppress(ConnectionError):  # the client may have given up
            self.send_response(status)
            for header in [("Content-Type", content_type), ("Content-Length", len(data)), *headers]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *args):
        pass


class MessagesAPI(ScriptedAPI):
    route = "/v1/messages"

    def render(self, turn, request):
        thinking = {"type": "thinking", "thinking": turn.reasoning, "signature": "made-up"}
        blocks = [thinking] if turn.reasoning else []
        blocks += [{"type": "text", "text": turn.text}] if turn.text else []
        for tool, arguments in turn.calls:
            name = TOOL_PREFIX + tool if tool in request.tools else tool
            call_id = f"toolu_{uuid.uuid4().hex}"
            blocks.append({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
        message = {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": request.body["model"],
            "content": blocks,
            "stop_reason": turn.stop or ("tool_use" if turn.calls else "end_turn"),
            "stop_sequence": None,
            "usage": {
                "input_tokens": turn.input_tokens,
                "cache_creation_input_tokens": 0,
                "cache_read_input_tokens": turn.cached_tokens,
                "output_tokens": turn.output_tokens,
            },
        }
        if not request.body.get("stream"):
            return "application/json", json.dumps(message)
        return "text/event-stream", "".join(
            f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"
            for kind, data in _events(message)
        )


def _events(message):
    usage = message["usage"]
    start = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield "message_start", {"message": message | start}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        elif block["type"] == "thinking":
            empty = {"thinking": ""}
            delta = {"type": "thinking_delta", "thinking": block["thinking"]}
        else:
            empty, given = {"input": {}}, block["input"]  # a string stands for broken JSON
            text = given if isinstance(given, str) else json.dumps(given)
            delta = {"type": "input_json_delta", "partial_json": text}
        yield "content_block_start", {"index": index, "content_block": block | empty}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    delta = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield "message_delta", {"delta": delta, "usage": {"output_tokens": usage["output_tokens"]}}
    yield "message_stop", {}
