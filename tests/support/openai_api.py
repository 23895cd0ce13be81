"""A scripted OpenAI-compatible endpoint on loopback. Scripts are as in ``messages_api``."""

import json
import uuid

from support.messages_api import Failure
from support.messages_api import ScriptedAPI
from support.messages_api import Turn

__all__ = ["Failure", "OpenAIAPI", "Turn"]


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
                "prompt_tokens_details": {"cached_tokens": turn.cached_tokens},
            }
        return "application/json", json.dumps(completion)


def _tool_call(tool, arguments):
    """A string is sent as it is, so that a script can hold broken JSON."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    function = {"name": tool, "arguments": text}
    return {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
