"""Text from models and servers, made safe to keep and to print."""

import hashlib
import json
import re
from collections.abc import Iterable
from collections.abc import Mapping
from typing import Any
from typing import TypeVar
from typing import cast

from pydantic_core import from_json

from pytest_okn.util.secrets import redact

T = TypeVar("T")

FENCE = re.compile(r"^```[^\n`]*\n(.*?)^```", re.DOTALL | re.MULTILINE)
_ONE_FENCE = re.compile(r"```(?:\w+(?=\s))?(.*\n)\s*```", re.DOTALL)
# C0 and C1 controls but tab and newline, bidirectional overrides, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Return ``text`` with control characters escaped, so that it cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, length: int = 300) -> str:
    """Return ``text`` as one printable line, cut to ``length`` characters."""
    if len(text) > length:  # half of a secret could not be found later
        text = redact(text)
    line = printable(" ".join(text.split()))
    return line if len(line) <= length else f"{line[: length - 3]}..."


def marked_lines(sides: Mapping[str, Iterable[str]], most: int, length: int = 300) -> list[str]:
    """Return up to ``most`` lines of each side of a diff, each after its side's mark."""
    lines = []
    for mark, side in sides.items():
        texts = list(side)
        lines += [f"{mark} {one_line(text, length - 2)}" for text in texts[:most]]
        if len(texts) > most:
            lines.append(f"{mark} ... and {len(texts) - most} more")
    return lines


def says(text: str, phrase: str) -> bool:
    """Return whether ``text`` has the phrase's words in a row, ignoring case and separators."""
    words = re.findall(r"[^\W_]+", phrase)
    pattern = r"(?<![^\W_])" + r"[\s_:-]*".join(words) + r"(?![^\W_])"
    return bool(words and re.search(pattern, text, re.IGNORECASE))


def fenced_blocks(text: str) -> list[str]:
    """Return what stands inside each of a Markdown text's code fences."""
    return FENCE.findall(text.replace("\r\n", "\n"))


def unfenced(text: str) -> str | None:
    """Return what is inside a text that is one code fence, as copied from a chat, or else None.

    Only the fences and the language's name go, so that line numbers still hold.
    """
    found = _ONE_FENCE.fullmatch(text.strip())
    return found[1] if found and "\n```" not in found[1] else None


def counted(number: int, noun: str) -> str:
    """Return the number with its noun, as in "1 row" or "2 rows"."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def well_formed(value: T) -> T:
    """Return a string, or JSON data, with each lone surrogate (half an emoji) replaced.

    UTF-8 cannot hold one. So text is passed through this where it enters, and nowhere later.
    """
    mended: Any = value
    if isinstance(value, str) and not value.isascii():
        mended = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    elif isinstance(value, dict):
        mended = {well_formed(name): well_formed(each) for name, each in value.items()}
    elif isinstance(value, list | tuple):
        mended = [well_formed(each) for each in value]
    return cast(T, mended)


def read_json(data: str | bytes) -> Any:
    """Parse JSON from a model or a server, replacing lone surrogates. Raises ``ValueError``."""
    try:
        return from_json(data)
    except ValueError:  # it refuses a lone surrogate, which Python's parser takes
        try:
            return from_json(json.dumps(well_formed(json.loads(data))))
        except RecursionError as error:
            raise ValueError("it is nested too deeply") from error


def json_or_text(value: object) -> Any:
    """Return what a string holds as JSON. Any other string or value is returned as it is."""
    try:
        return read_json(value) if isinstance(value, str) else value
    except ValueError:
        return value


def digest(*values: object) -> str:
    """Return a stable hash of the values' JSON, as 16 hex digits."""
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
