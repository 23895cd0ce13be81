"""A scripted OpenAI-compatible endpoint on loopback. Scripts are as in ``messages_api``."""

import json
import uuid

from support.messages_api import Failure
from support.messages_api import ScriptedAPI
from support.messages_api import Turn

__all__ = ["Failure", "OpenAIAPI", "ResponsesAPI", "Turn", "as_events"]


class OpenAIAPI(ScriptedAPI):
    route = "/v1/chat/completions"

    @property
    def url(self):
        """The base URL."""
        return f"{super().url}/v1"

    @property
    def environment(self):
        """The variables that point ``openai:ID`` here."""
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "sk-made-up-for-tests"}

    def render(self, turn, request):
        message = {"role": "assistant", "content": turn.text or None}
        if turn.reasoning:
            message["reasoning_content"] = turn.reasoning
        if turn.calls:
            message["tool_calls"] = [_tool_call(*call) for call in turn.calls]
        finish = turn.stop or ("tool_calls" if turn.calls else "stop")
        completion = {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "object": "chat.completion",
            "created": 0,
            "model": request.body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        }
        if turn.input_tokens is not None:
            completion["usage"] = {
                "prompt_tokens": turn.input_tokens + turn.cached_tokens,
                "completion_tokens": turn.output_tokens,
                "total_tokens": turn.input_tokens + turn.cached_tokens + turn.output_tokens,
                "prompt_tokens_details": {"cached_tokens": turn.cached_tokens},
            } | ({} if turn.cost is None else {"cost": turn.cost})
        if not request.body.get("stream"):
            return "application/json", json.dumps(completion)
        if not request.body.get("stream_options", {}).get("include_usage"):
            completion.pop("usage", None)
        return "text/event-stream", as_events(*_chunks(completion), "[DONE]")


class ResponsesAPI(OpenAIAPI):
    """A script also gets the requests for chat completions, so that it can refuse them."""

    routes = ("/v1/responses", OpenAIAPI.route)

    def render(self, turn, request):
        output = []
        if turn.reasoning:
            summary = [{"type": "summary_text", "text": turn.reasoning}]
            output.append({"type": "reasoning", "summary": summary, "encrypted_content": "cipher"})
        if turn.text:
            content = [{"type": "output_text", "text": turn.text, "annotations": []}]
            message = {"type": "message", "role": "assistant", "status": "completed"}
            output.append(message | {"content": content})
        for call in (_tool_call(*each) for each in turn.calls):
            output.append({"type": "function_call", "call_id": call["id"], **call["function"]})
        response = {
            "id": f"resp_{uuid.uuid4().hex}",
            "object": "response",
            "model": request.body["model"],
            "status": "incomplete" if turn.stop else "completed",
            "error": None,
            "incomplete_details": turn.stop and {"reason": turn.stop},
            "reasoning": {"effort": "medium"} | request.body.get("reasoning", {}),
            "output": [item | {"id": f"item_{uuid.uuid4().hex}"} for item in output],
            "usage": {
                "input_tokens": turn.input_tokens + turn.cached_tokens,
                "input_tokens_details": {"cached_tokens": turn.cached_tokens},
                "output_tokens": turn.output_tokens,
            },
        }
        if not request.body.get("stream"):
            return "application/json", json.dumps(response)
        return "text/event-stream", as_events(
            {"type": "response.created", "response": {"status": "in_progress", "output": []}},
            *({"type": "response.output_item.done", "item": item} for item in response["output"]),
            {"type": f"response.{response['status']}", "response": response},
        )


def as_events(*events):
    texts = (event if isinstance(event, str) else json.dumps(event) for event in events)
    return ": keep-alive\n\n" + "".join(f"data: {text}\n\n" for text in texts)


def _chunks(completion):
    """Each text comes three characters at a time."""

    def pieces(text):
        return [text[at : at + 3] for at in range(0, len(text or ""), 3)]

    [choice] = completion["choices"]
    message, deltas = choice["message"], [{"role": "assistant", "content": ""}]
    for name in ("reasoning_content", "content"):
        deltas += [{name: piece} for piece in pieces(message.get(name))]
    for index, call in enumerate(message.get("tool_calls", [])):
        function = call["function"]
        parts = [call | {"function": function | {"arguments": ""}}]
        parts += [{"function": {"arguments": piece}} for piece in pieces(function["arguments"])]
        deltas += [{"tool_calls": [part | {"index": index}]} for part in parts]
    head = completion | {"object": "chat.completion.chunk", "usage": None}
    for delta in deltas:
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield head | {"choices": [], "usage": completion.get("usage")}


def _tool_call(tool, arguments):
    """A string is sent as it is, so that a script can hold broken JSON."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    function = {"name": tool, "arguments": text}
    return {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
