"""Sections as GitHub's Markdown."""

import re
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from typing import assert_never

from pytest_okn.report.document import Alert
from pytest_okn.report.document import Block
from pytest_okn.report.document import Code
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Items
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import Readout
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.document import SideBySide
from pytest_okn.util.text import printable

# An underscore inside a word is no markup, and record names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARK = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-+])")


def render_markdown(title: str, sections: Iterable[Section]) -> str:
    parts = [f"# {_inline(title)}"]
    for section in sections:
        parts.append(f"## {_inline(section.title)}")
        parts.extend(filter(None, map(_block, section.blocks)))
    return "\n\n".join(parts) + "\n"


def _block(block: Block) -> str:
    match block:
        case Paragraph(text) | Note(text):
            return _paragraph(text)
        case Items(lines):
            return "\n".join(f"- {_paragraph(line)}" for line in lines)
        case Alert(lines):
            return "\n".join(f"> - {_paragraph(line)}" for line in lines)
        case Readout():
            return ""
        case Code(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return f"{fence}text\n{printable(text)}\n{fence}"
        case SideBySide(listings):
            return "\n\n".join(
                f"{_paragraph(title)}:\n\n{_block(Code(''.join(pieces)))}"
                for title, pieces in listings
            )
        case ReportTable():
            return "\n".join(_table(block.shown))
        case Figure(name, caption):
            return f"![{_inline(name)}](figures/{name}.png)\n\n{_paragraph(caption)}"
        case _:
            assert_never(block)


def _table(table: ReportTable) -> Iterator[str]:
    yield _row(table.header)
    yield f"|{'|'.join('--:' if numeric else '---' for numeric in table.numeric)}|"
    yield from map(_row, table.rows)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_inline, cells))} |"


def _paragraph(text: str) -> str:
    return _LIST_MARK.sub(r"\1\\\2", _inline(text))


def _inline(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))
