"""OpenAI's Responses API. Nothing is stored with the provider: each request has the history."""

from collections.abc import Mapping
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from pytest_okn.agents import endings
from pytest_okn.agents.fields import field_of
from pytest_okn.agents.openai.replies import Json
from pytest_okn.agents.openai.replies import ModelReply
from pytest_okn.agents.openai.replies import RequestedCall
from pytest_okn.agents.openai.replies import words_in

# So that a profile written for chat completions still holds.
_RENAMED = {"max_tokens": "max_output_tokens", "max_completion_tokens": "max_output_tokens"}
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class _Item(BaseModel, extra="allow"):
    type: str
    content: list[Json] | None = None
    summary: list[Json] | None = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None

    def echoed(self) -> list[Json]:
        """Return the item as later requests repeat it, or nothing for reasoning with no content.

        With nothing stored, the API cannot look an item up by its id alone.
        """
        if self.type != "reasoning":
            return [self.model_dump(exclude_none=True, exclude={"id"})]
        return (
            [self.model_dump(exclude_none=True)] if self.encrypted_content or self.content else []
        )


class _Response(BaseModel):
    model: str | None = None
    output: list[_Item]
    status: str | None = None
    incomplete_details: Json | None = None
    reasoning: Json | None = None

    def items(self, type: str) -> list[_Item]:
        return [item for item in self.output if item.type == type]

    @property
    def stopped(self) -> str | None:
        if self.status != "incomplete":
            return None
        is_filtered = (self.incomplete_details or {}).get("reason") == "content_filter"
        return endings.REFUSAL if is_filtered else endings.CUT_OFF


class Responses:
    """The ``Api`` for ``/responses``."""

    path = "/responses"
    reply_name = "a finished response"

    def request(
        self,
        history: Sequence[Json],
        functions: Sequence[Json],
        effort: str | None,
        parameters: Mapping[str, Any],
    ) -> Json:
        given = {_RENAMED.get(name, name): value for name, value in parameters.items()}
        body: Json = {"store": False, **given, "input": history}
        if functions:
            # Here strict is the default, and it would make every argument a required one.
            body["tools"] = [{"type": "function", "strict": False, **each} for each in functions]
        if effort:
            body["reasoning"] = field_of(body, "reasoning", dict) | {"effort": effort}
        if "reasoning" in body:
            body.setdefault("include", ["reasoning.encrypted_content"])
        return body

    def stream(self) -> "_StreamedResponse":
        return _StreamedResponse()

    def read(self, body: object) -> ModelReply:
        response = _Response.model_validate(body)
        if response.status not in (None, "completed", "incomplete"):
            raise ValueError(f"it is {response.status}")
        calls = []
        for item in response.items("function_call"):
            call = RequestedCall.read(item.call_id, item.name or "", item.arguments)
            item.call_id, item.arguments = call.id, call.echoed
            calls.append(call)
        messages = [item.content or [] for item in response.items("message")]
        refusal = words_in([part.get("refusal") for parts in messages for part in parts])
        return ModelReply(
            text=words_in(messages) or refusal,
            thinking=words_in(
                [each.content or each.summary for each in response.items("reasoning")]
            ),
            calls=calls,
            history=[echoed for item in response.output for echoed in item.echoed()],
            stopped=endings.REFUSAL if refusal else response.stopped,
            model=response.model,
            effort=words_in((response.reasoning or {}).get("effort")) or None,
        )

    def result(self, call: RequestedCall, text: str) -> Json:
        return {"type": "function_call_output", "call_id": call.id, "output": text}


class _StreamedResponse:
    """Rebuilds a streamed response.

    The last event has all of it; the earlier ones are used if that event has not come, or has no
    output.
    """

    def __init__(self) -> None:
        self.is_whole = False
        self._response: Json = {}
        self._items: list[Json] = []
        self._words: dict[str, list[str]] = {"reasoning": [], "message": []}  # of the open item

    def add(self, event: Json) -> None:
        match event.get("type"):
            case "error":
                self._response = {"error": event.get("error") or event}
            case last if last in _LAST_EVENTS:
                self._response, self.is_whole = dict(event["response"]), True
            case "response.output_item.done":
                self._items.append(event["item"])
                self._words = {type: [] for type in self._words}
            case "response.output_text.delta":
                self._words["message"].append(words_in(event["delta"]))
            case "response.reasoning_text.delta" | "response.reasoning_summary_text.delta":
                self._words["reasoning"].append(words_in(event["delta"]))
            case None if event.get("error"):
                self._response = event

    def body(self) -> Json:
        unfinished = [
            {"type": type, "content": [{"text": "".join(words)}]}
            for type, words in self._words.items()
            if words
        ]
        return self._response | {"output": self._response.get("output") or self._items + unfinished}
