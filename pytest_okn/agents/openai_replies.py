"""Chat completions as compatible servers really send them, and what they cost."""

import json
import uuid
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from pydantic import Field
from pydantic import NonNegativeInt
from pydantic import field_validator

from pytest_okn.agents.protocol import Log
from pytest_okn.records.profile import Price


class _Echoed(BaseModel, extra="allow"):
    """Unknown fields are kept: some servers need their reasoning or signatures sent back."""


class Function(_Echoed):
    name: str
    arguments: str = "{}"

    @field_validator("arguments", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> str:
        return (value.strip() or "{}") if isinstance(value, str) else json.dumps(value or {})


class Call(_Echoed):
    id: str = Field("", validate_default=True)
    type: str = "function"
    function: Function

    @field_validator("id", mode="before")
    @classmethod
    def _never_empty(cls, value: object) -> object:
        return value or f"call_{uuid.uuid4().hex}"


class Message(_Echoed):
    role: str = "assistant"
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    tool_calls: list[Call] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(str(p.get("text", "")) for p in self.content if p.get("type") == "text")
        return self.content or self.refusal or ""


class Choice(BaseModel):
    message: Message
    finish_reason: str | None = None

    @field_validator("finish_reason")
    @classmethod
    def _is_no_error(cls, value: str | None) -> str | None:
        if value == "error":  # how a router reports a provider that failed mid-reply
            raise ValueError("the reply ended in an error")
        return value


class PromptDetails(BaseModel):
    cached_tokens: NonNegativeInt | None = None


class Usage(BaseModel):
    prompt_tokens: NonNegativeInt
    completion_tokens: NonNegativeInt
    total_tokens: NonNegativeInt | None = None
    prompt_tokens_details: PromptDetails | None = None


class Completion(BaseModel):
    model: str | None = None
    choices: list[Choice] = Field(min_length=1)
    usage: Usage | None = None

    @field_validator("usage", mode="before")
    @classmethod
    def _unknown_unless_counted(cls, value: Any) -> Any:
        """No prompt has 0 tokens: that is a server which does not count."""
        counted = isinstance(value, dict) and value.get("prompt_tokens")
        return value if counted and value.get("completion_tokens") is not None else None


@dataclass
class Meter:
    """An episode's tokens and dollars."""

    price: Price | None
    uncounted: int = 0  # requests that may be billed, and whose usage is not known
    input_tokens: int = 0
    cached_tokens: int = 0  # among input_tokens
    output_tokens: int = 0

    def count(self, usage: Usage) -> None:
        cached = usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens
        self.input_tokens += usage.prompt_tokens
        self.cached_tokens += min(cached or 0, usage.prompt_tokens)
        # Some servers bill reasoning, but show it only in the total.
        beyond_prompt = (usage.total_tokens or 0) - usage.prompt_tokens
        self.output_tokens += max(usage.completion_tokens, beyond_prompt)

    @property
    def usd(self) -> float:
        assert self.price is not None
        price = self.price
        cached_price = price.input if price.cached_input is None else price.cached_input
        return (
            (self.input_tokens - self.cached_tokens) * price.input
            + self.cached_tokens * cached_price
            + self.output_tokens * price.output
        ) / 1_000_000

    def fill(self, log: Log) -> None:
        if self.input_tokens or not self.uncounted:
            log.input_tokens, log.output_tokens = self.input_tokens, self.output_tokens
            log.cost_usd = self.usd if self.price else None
        log.cost_complete = log.cost_usd is not None and not self.uncounted
