"""The short form: those sections that are meant for the terminal, without notes or figures."""

import textwrap
from collections.abc import Iterable

from tabulate import tabulate

from pytest_okn.report.document import Alert
from pytest_okn.report.document import Block
from pytest_okn.report.document import Code
from pytest_okn.report.document import Items
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.util.text import one_line
from pytest_okn.util.text import printable

_CELL_WIDTH = 80
_LINE_LENGTH = 600
_MOST_ROWS = 40


def render_terminal(sections: Iterable[Section]) -> str:
    return "\n\n".join(_section(section) for section in sections if section.in_terminal)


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
    return f"\n... and {rows - _MOST_ROWS} more in SUMMARY.md" if rows > _MOST_ROWS else ""
