"""Removing the reasoning that some models put in their reply."""

import re

_TAG = re.compile(
    r"<(?P<end>/)?(?:think|thinking|thought|reasoning)>|\[(?P<mistral_end>/)?(?-i:THINK)\]"
    r"|<\|channel\|>(?:analysis|(?P<harmony_end>final))<\|message\|>",
    re.IGNORECASE,
)


def without_thinking(text: str) -> str:
    """``text`` without its ``<think>`` blocks, in any model's spelling.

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
