"""A model's reply, whichever of OpenAI's two APIs it came by."""

import json
import uuid
from collections.abc import Mapping
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from typing import Any
from typing import Protocol
from typing import Self

from pydantic_core import from_json

Json = dict[str, Any]


@dataclass(frozen=True)
class RequestedCall:
    """A tool call as the model asked for it, whether or not its arguments are valid JSON."""

    id: str
    name: str
    written: str  # the arguments, as the model wrote them
    arguments: Json = field(default_factory=dict)
    problem: str | None = None  # why they cannot be read

    @classmethod
    def read(cls, id: str | None, name: str, arguments: object) -> Self:
        id = id or f"call_{uuid.uuid4().hex}"
        written = arguments.strip() if isinstance(arguments, str) else json.dumps(arguments or {})
        try:
            value = from_json(written or "{}", allow_inf_nan=False)
        except ValueError as error:
            return cls(id, name, written, problem=str(error))
        if not isinstance(value, dict):
            return cls(id, name, written, problem=f"not a {type(value).__name__}")
        return cls(id, name, written, value)

    @property
    def echoed(self) -> str:
        """The call's arguments for the chat history: as the model wrote them, or ``{}`` if invalid.

        Servers refuse a history with broken JSON in it.
        """
        return self.written if self.arguments else "{}"


@dataclass(frozen=True)
class ModelReply:
    """One reply of the model: its text, reasoning and tool calls."""

    text: str
    thinking: str
    calls: list[RequestedCall]
    history: list[Json]  # the reply as later requests repeat it, with reasoning and signatures
    stopped: str | None = None  # why the model could not finish
    model: str | None = None
    effort: str | None = None  # the one that the API says it used


class Stream(Protocol):
    """Puts a streamed reply together again."""

    is_whole: bool  # it has said why it finished. Proxies send [DONE] after a cut stream too

    def add(self, event: Json) -> None: ...

    def body(self) -> Json:
        """Return what has come so far, in the shape of a reply that was not streamed."""


class Api(Protocol):
    """One of OpenAI's wire formats: how to write a request, and how to read its reply."""

    path: str
    reply_name: str

    def request(
        self,
        history: Sequence[Json],
        functions: Sequence[Json],
        effort: str | None,
        parameters: Mapping[str, Any],
    ) -> Json: ...

    def stream(self) -> Stream: ...

    def read(self, body: object) -> ModelReply:
        """Parse a reply's body. Raises ``ValueError`` if it is not a reply."""

    def result(self, call: RequestedCall, text: str) -> Json:
        """Return the history item that gives the model a tool's result."""


def words_in(value: object) -> str:
    """Return the text of a content part, or of a list of parts."""
    if isinstance(value, dict):
        return words_in(value.get("text") or value.get("summary"))
    if isinstance(value, list):
        return "\n".join(filter(None, map(words_in, value)))
    return value if isinstance(value, str) else ""
