"""What the model said and did, in order."""

from typing import Literal

from pydantic import NonNegativeInt

from pytest_okn.core.stored import Frozen


class Part(Frozen):
    """One thing in a turn. A malformed call is one that never reached the gateway."""

    type: Literal["reasoning", "text", "call", "malformed_call"]
    text: str = ""  # for a malformed call, its arguments as they were written
    call: int | None = None  # its place in the episode's calls, from 0
    tool: str | None = None  # that a malformed call named
    problem: str | None = None  # what the model was told of it


class Turn(Frozen):
    """One reply of the model. Tokens that were not reported are None."""

    parts: list[Part] = []
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None
    cache_read_tokens: NonNegativeInt | None = None  # these two are among input_tokens
    cache_write_tokens: NonNegativeInt | None = None
