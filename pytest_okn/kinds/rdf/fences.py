"""Finding the Turtle in a reply."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_okn.core.thinking import without_thinking

_MARK = r"(?:(?<!`)`{3,}+|(?<!~)~{3,}+)"
_LANGUAGE = r"(?:(?:text/|application/)?(?:x-)?(?:turtle|ttl|rdf|n3|nt|n-?triples|trig))(?![\w:/+])"
_OPENING = re.compile(
    rf"^[ \t]*+(?P<mark>{_MARK})[ \t]*+(?P<turtle>{_LANGUAGE})(?:[ \t]++\w++=.*+)?"
    rf"|(?P<other_mark>{_MARK})[ \t]*+(?:(?P<late_turtle>{_LANGUAGE})|[\w+/.-]*+)[ \t]*+$",
    re.MULTILINE | re.IGNORECASE,
)
_CLOSING = re.compile(rf"^[ \t]*+({_MARK})|({_MARK})[ \t]*+$", re.MULTILINE)
_STATEMENT_END = re.compile(r"\.[ \t]*+$", re.MULTILINE)
_DIRECTIVE = re.compile(r"^[ \t]*+@?prefix[ \t]", re.MULTILINE | re.IGNORECASE)
_RETRACTION = re.compile(
    r"\b(?:wait|oops|mistake|corrected|correction|revised|final (?:answer|version))\b",
    re.IGNORECASE,
)
_MOST_FENCES = 1000


class Extract(NamedTuple):
    """The Turtle found in a reply, with notes on what was ignored or tolerated."""

    turtle: str
    notes: list[str]  # what was tolerated


class _Block(NamedTuple):
    text: str
    is_turtle: bool  # its fence names Turtle as the language
    is_closed: bool
    span: int  # with its fences
    lead: str = ""  # the text since the fence before

    @property
    def starts_over(self) -> bool:
        """Whether the block is announced as a correction, and is a whole document, not a patch."""
        return bool(_RETRACTION.search(self.lead) and _DIRECTIVE.search(self.text))


def turtle_in(reply: str) -> Extract:
    """Return a reply's Turtle: its fences marked as Turtle, else other fences, else all of it."""
    answer = without_thinking(reply)
    notes = ["its thinking was left out"] if answer != reply else []
    answer = answer.replace("\r\n", "\n").lstrip("\ufeff").strip()
    if "```" not in answer and "~~~" not in answer:
        return Extract(answer, notes)
    blocks = [block for block in _blocks(answer) if block.text.strip()]
    chosen = (
        [block for block in blocks if block.is_turtle]
        or [block for block in blocks if ":" in block.text and _STATEMENT_END.search(block.text)]
        or blocks
    )
    if not chosen:
        return Extract(_CLOSING.sub("", _OPENING.sub("", answer)).strip(), notes)
    if drafts := max((at for at, block in enumerate(chosen) if block.starts_over), default=0):
        notes.append("a draft before its correction was left out")
        chosen = chosen[drafts:]
    if len(answer) - sum(block.span for block in chosen) > 2 * (len(chosen) - 1):
        notes.append("text outside the code fence was ignored")
    if len(chosen) > 1:
        notes.append(f"{len(chosen)} code fences were read as one document")
    if not chosen[-1].is_closed:
        notes.append("the code fence is never closed")
    return Extract("\n".join(block.text.strip() for block in chosen), notes)


def _blocks(text: str) -> Iterator[_Block]:
    position = 0
    for _ in range(_MOST_FENCES):
        if not (opening := _OPENING.search(text, position)):
            return
        mark = opening["mark"] or opening["other_mark"]
        marks = _CLOSING.finditer(text, opening.end())
        closing = next((each for each in marks if (each[1] or each[2])[0] == mark[0]), None)
        lead = text[position : opening.start()]
        end, position = closing.span() if closing else (len(text), len(text))
        is_turtle = bool(opening["turtle"] or opening["late_turtle"])
        span = position - opening.start()
        yield _Block(text[opening.end() : end], is_turtle, bool(closing), span, lead)
    yield _Block(text[position:], is_turtle=True, is_closed=True, span=0)  # never dropped unread
