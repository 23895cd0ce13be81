"""Chat completions, as compatible servers really send them."""

import re
from collections.abc import Mapping
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from pydantic import Field

from pytest_okn.agents import endings
from pytest_okn.agents.openai.replies import Json
from pytest_okn.agents.openai.replies import ModelReply
from pytest_okn.agents.openai.replies import RequestedCall
from pytest_okn.agents.openai.replies import words_in

# By a reply's reason to finish. Compatible servers pass their own names through.
_STOPS = {
    "malformed": endings.MALFORMED_CALL,
    "length|max_|context": endings.CUT_OFF,
    "filter|safety|sensitive|refusal|prohibited|blocklist|recitation|spii": endings.REFUSAL,
}
# A stream sends these texts in pieces. It sends other fields whole, and may repeat them.
_IN_PIECES = frozenset(
    {"content", "refusal", "arguments", "reasoning", "reasoning_content", "text", "summary"}
)


class _Echoed(BaseModel, extra="allow"):
    """Unknown fields are kept: some servers need their reasoning or signatures sent back."""


class _Function(_Echoed):
    name: str
    arguments: Any = None


class _ChatToolCall(_Echoed):
    id: str | None = None
    type: str = "function"
    function: _Function


class _ChatMessage(_Echoed):
    role: str = "assistant"
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    tool_calls: list[_ChatToolCall] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(str(p.get("text", "")) for p in self.content if p.get("type") == "text")
        return self.content or self.refusal or ""

    @property
    def thinking(self) -> str:
        """The model's reasoning. Each server has a place of its own for it, and some use two."""
        fields = self.model_extra or {}
        parts = self.content if isinstance(self.content, list) else []
        places = (
            *map(fields.get, ("reasoning_content", "reasoning", "reasoning_details")),
            [part.get("thinking") for part in parts],
        )
        return next(filter(None, map(words_in, places)), "")


class _Choice(BaseModel):
    message: _ChatMessage | None = None  # a filter may leave none
    finish_reason: str | None = None

    @property
    def stopped(self) -> str | None:
        reason = (self.finish_reason or "").lower()
        return next((stop for sign, stop in _STOPS.items() if re.search(sign, reason)), None)


class _Completion(BaseModel):
    model: str | None = None
    choices: list[_Choice] = Field(min_length=1)


class ChatCompletions:
    """The ``Api`` for ``/chat/completions``."""

    path = "/chat/completions"
    reply_name = "a chat completion"

    def request(
        self,
        history: Sequence[Json],
        functions: Sequence[Json],
        effort: str | None,
        parameters: Mapping[str, Any],
    ) -> Json:
        body = {**parameters, "messages": history}
        # Unless asked, a stream has no usage. An empty table is for servers that refuse that.
        if body.get("stream") and not body.setdefault("stream_options", {"include_usage": True}):
            del body["stream_options"]
        if functions:
            body["tools"] = [{"type": "function", "function": each} for each in functions]
        if effort:
            body["reasoning_effort"] = effort
        return body

    def stream(self) -> "_Chunks":
        return _Chunks()

    def read(self, body: object) -> ModelReply:
        completion = _Completion.model_validate(body)
        choice = completion.choices[0]
        if not (choice.message or choice.stopped):
            raise ValueError("it has no message")
        message, calls = choice.message or _ChatMessage(), []
        for each in message.tool_calls or []:
            call = RequestedCall.read(each.id, each.function.name, each.function.arguments)
            each.id, each.function.arguments = call.id, call.echoed
            calls.append(call)
        return ModelReply(
            text=message.text,
            thinking=message.thinking,
            calls=calls,
            history=[{"content": "", **message.model_dump(exclude_none=True)}],
            stopped=endings.REFUSAL if message.refusal else choice.stopped,
            model=completion.model,
        )

    def result(self, call: RequestedCall, text: str) -> Json:
        return {"role": "tool", "tool_call_id": call.id, "content": text}


class _Chunks:
    def __init__(self) -> None:
        self.is_whole = False
        self._completion: Json = {}
        self._choice: Json = {}
        self._message: Json = {}
        self._calls: list[Json] = []

    def add(self, event: Json) -> None:
        self._completion |= {name: value for name, value in event.items() if value}
        for choice in event.get("choices") or []:
            self._choice |= {name: value for name, value in choice.items() if value}
            delta = dict(choice.get("delta") or {})
            for piece in delta.pop("tool_calls", None) or []:
                _merge(self._call_for(piece), piece)
            _merge(self._message, delta)
        self.is_whole = "finish_reason" in self._choice

    def body(self) -> Json:
        calls = [{k: v for k, v in call.items() if k != "index"} for call in self._calls]
        choice = self._choice | {"message": self._message | {"tool_calls": calls or None}}
        return self._completion | {"choices": [choice] if self._choice else []}

    def _call_for(self, piece: Json) -> Json:
        """Return the tool call that ``piece`` continues, or start a new one.

        The index is not enough: some servers number every call 0, or none.
        """
        for call in reversed(self._calls):
            if piece.get("index") not in (None, call.get("index")):
                continue
            if piece.get("id") and call.get("id"):
                is_next = piece["id"] != call["id"]
            else:
                is_next = piece.get("index") is None and (piece.get("function") or {}).get("name")
            if not is_next:
                return call
        self._calls.append({})
        return self._calls[-1]


def _merge(whole: Json, piece: Json) -> None:
    for name, value in piece.items():
        before = whole.get(name)
        if value is None or (before and not value):
            continue
        if isinstance(before, dict) and isinstance(value, dict):
            _merge(before, value)
        elif isinstance(before, list) or isinstance(value, list):
            whole[name] = _joined(_as_parts(before), _as_parts(value))
        elif name in _IN_PIECES and isinstance(before, str) and isinstance(value, str):
            whole[name] = before + value
        else:
            whole[name] = value


def _as_parts(value: Any) -> list[Any]:
    """Return content as a list of parts. One stream can mix plain text and such lists."""
    if isinstance(value, list):
        return value
    return [{"type": "text", "text": value}] if value else []


def _joined(parts: list[Any], more: list[Any]) -> list[Any]:
    for part in more:
        if parts and _goes_on_from(parts[-1], part):
            _merge(parts[-1], part)
        else:
            parts.append(part)
    return parts


def _goes_on_from(last: object, part: object) -> bool:
    """Return whether ``part`` continues the text of ``last``, with the same type and index.

    A part with no text, such as encrypted reasoning, comes whole.
    """
    return (
        isinstance(last, dict)
        and isinstance(part, dict)
        and any(name in last for name in ("text", "summary", "thinking"))
        and all(last.get(name) == part.get(name) for name in ("type", "index"))
    )
