"""The short form of a report, for someone with a minute, and its text for the terminal."""

import textwrap
from collections.abc import Iterable
from collections.abc import Iterator
from dataclasses import replace

from tabulate import tabulate

from pytest_okn.report.document import Alert
from pytest_okn.report.document import Block
from pytest_okn.report.document import Code
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Items
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.markdown import render_markdown
from pytest_okn.report.wording import at_most
from pytest_okn.util.text import one_line
from pytest_okn.util.text import printable

_CELL_WIDTH = 80
_LINE_LENGTH = 600
_MOST_ROWS = 40
_CUTS = ((5, 45), (4, 30), (3, 24), (2, 20))  # the most lines in a list, and words in a line


def short_form(sections: Iterable[Section]) -> Iterator[Section]:
    """Yield the sections that are meant for the terminal, in brief and without notes or figures."""
    for section in sections:
        if section.in_terminal:
            blocks = section.brief or section.blocks
            yield replace(section, blocks=[b for b in blocks if not isinstance(b, Note | Figure)])


def fitted(sections: Iterable[Section], most_words: int) -> list[Section]:
    """Return the sections meant for the terminal, with lists cut to fit in ``most_words``.

    No table, paragraph or line of an alert is left out, so a run of many models may not fit.
    """
    whole = list(short_form(sections))
    for lines, words in _CUTS:
        short = [
            replace(each, blocks=[_cut(block, lines, words) for block in each.blocks], brief=())
            for each in whole
        ]
        if len(render_markdown("", short).split()) <= most_words:
            break
    return short


def _cut(block: Block, lines: int, words: int) -> Block:
    def shortened(line: str) -> str:
        parts = line.split(" ")
        return line if len(parts) <= words + 1 else f"{' '.join(parts[:words])}..."

    match block:
        case Items():
            return Items([shortened(line) for line in at_most(block.lines, lines)])
        case Alert():
            return Alert([shortened(line) for line in block.lines])
        case Code(text):
            return Code("\n".join(map(shortened, text.split("\n")[:lines])))
        case _:
            return block


def render_terminal(sections: Iterable[Section]) -> str:
    return "\n\n".join(_section(section) for section in short_form(sections))


def _section(section: Section) -> str:
    lines = [f"{one_line(section.title)}:"]
    for block in section.blocks:
        if text := _block(block):
            lines.append(f"{text}\n" if isinstance(block, ReportTable) else text)
    return "\n".join(lines).rstrip()


def _block(block: Block) -> str | None:
    match block:
        case Paragraph(text):
            return one_line(text, _LINE_LENGTH)
        case Items(lines) | Alert(lines):
            shown = (f"- {one_line(line, _LINE_LENGTH)}" for line in lines[:_MOST_ROWS])
            return "\n".join(shown) + _more(len(lines))
        case Code(text):
            return textwrap.indent(printable(text), "    ")
        case ReportTable():
            return _table(block.shown)
        case _:
            return None


def _table(table: ReportTable) -> str:
    rows = [[one_line(cell, _CELL_WIDTH) for cell in row] for row in table.rows[:_MOST_ROWS]]
    text = tabulate(
        rows,
        [one_line(name, _CELL_WIDTH) for name in table.header],
        disable_numparse=True,
        colalign=["right" if numeric else "left" for numeric in table.numeric] if rows else None,
    )
    return text + _more(len(table.rows))


def _more(rows: int) -> str:
    return f"\n... and {rows - _MOST_ROWS} more in the report" if rows > _MOST_ROWS else ""
