"""Text from models and servers, made safe to keep and to print."""

import json
import re
from typing import Any

from pydantic_core import from_json

# C0 and C1 controls but tab and newline, bidirectional overrides, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, length: int = 300) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= length else f"{line[: length - 3]}..."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def read_json(data: bytes) -> Any:
    """Raises ``ValueError``. Half an emoji, which strict parsers refuse, is replaced."""
    try:
        return from_json(data)
    except ValueError:
        try:
            text = json.dumps(json.loads(data), ensure_ascii=False)
        except RecursionError as error:
            raise ValueError("it is nested too deeply") from error
        return from_json(text.encode(errors="replace"))
