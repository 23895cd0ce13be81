"""Removing the reasoning that some models put in their reply."""

import re

from pytest_okn.core.episode import Episode
from pytest_okn.core.format_1 import CUT_OFF

_TAG = re.compile(
    r"<(?P<end>/)?(?:think|thinking|thought|reasoning)>|\[(?P<mistral_end>/)?(?-i:THINK)\]"
    r"|<\|channel\|>(?:analysis|(?P<harmony_end>final))<\|message\|>",
    re.IGNORECASE,
)
# Reasoning too may open with a heading or a draft table, but then prose follows.
_STARTS_AS_AN_ANSWER = re.compile(
    r"\s*+(?:(?:\{|\[\s*[\[{\"])[\s\S]*[]}]\s*+\Z"
    r"|(?:#.*\n\s*+)*+(?:@prefix\b|PREFIX\b|(?:\|.*\s*+)++\Z)"
    r"|(?P<fence>```|~~~)(?:(?!(?P=fence))[\s\S])*+(?:(?P=fence)\s*)?\Z)"
)


def reply_of(episode: Episode) -> str:
    """Return the final message, or "" if it may be reasoning that was cut off.

    If a chat template put ``<think>`` in the prompt, such reasoning has no tag at all. So a cut-off
    message counts only if it has a reasoning tag, the turn has separate reasoning, or it looks like
    a bare answer, such as JSON or a table.
    """
    text = episode.final_message
    if episode.reason != CUT_OFF or _TAG.search(text) or _STARTS_AS_AN_ANSWER.match(text):
        return text
    parts = episode.turns[-1].parts if episode.turns else []
    return text if any(part.type == "reasoning" for part in parts) else ""


def has_thinking(text: str) -> bool:
    """Return whether a reasoning tag starts or ends a line.

    In mid-line, it may be a table's value.
    """
    return any(
        not text[tag.start() - 1 : tag.start()].strip("\n")
        or not text[tag.end() : tag.end() + 1].strip("\n")
        for tag in _TAG.finditer(text)
    )


def without_thinking(text: str) -> str:
    """Return ``text`` without its ``<think>`` blocks, in any model's spelling.

    A block that is never closed runs to the end. One that was never opened began at the start:
    some chat templates put the opening tag in the prompt.
    """
    kept: list[str] = []
    position, thinking, first = 0, False, True
    for tag in _TAG.finditer(text):
        closes = any(tag.groups())
        if not thinking and not (closes and first):
            kept.append(text[position : tag.start()])
        position, thinking, first = tag.end(), not closes, False
    if not thinking:
        kept.append(text[position:])
    return "".join(kept)
