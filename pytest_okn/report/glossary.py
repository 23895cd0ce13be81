"""The benchmark's own words, each explained where a reader first meets it."""

import itertools
import re
from collections.abc import Iterable
from collections.abc import Iterator
from dataclasses import replace

from pytest_okn.report.document import Alert
from pytest_okn.report.document import Block
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Items
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section

# A pattern for each word, and its meaning. No meaning depends on another.
TERMS = {
    r"(?<![\w:-])(?<!API )keys?\b": (
        "The key is a question's reference query, and the rows that it returns."
    ),
    r"\bcontrols?\b": "A control is the reference query with one known mistake put in.",
    r"(?<![\w-])(?<!; )(expand|exact)\b": (  # not the "rounded 2; exact 2.4" of a doubt
        "An expand question names a term and means it with all that lies below it; "
        "its exact twin asks for the term alone."
    ),
}


def meanings(text: str) -> list[str]:
    """Return the explanation of each glossary term that occurs in ``text``."""
    return [meaning for word, meaning in TERMS.items() if re.search(word, text, re.IGNORECASE)]


def explained(sections: Iterable[Section]) -> Iterator[Section]:
    """Yield the sections, with each glossary term explained after the first block that uses it."""
    said: set[str] = set()
    for section in sections:
        blocks: list[Block] = []
        for block in section.blocks:
            blocks.append(block)
            if new := [each for each in meanings("\n".join(_texts(block))) if each not in said]:
                said.update(new)
                blocks.append(Note(" ".join(new)))
        yield replace(section, blocks=blocks)


def _texts(block: Block) -> Iterable[str]:
    match block:
        case Paragraph(text) | Note(text) | Figure(caption=text):
            return [text]
        case Items(lines) | Alert(lines):
            return lines
        case ReportTable():
            cells = itertools.chain(block.shown.header, *block.shown.rows)
            # A model's name is the user's word, not ours.
            return [cell for cell in cells if "model" not in getattr(cell, "filters", ())]
        case _:
            return []
