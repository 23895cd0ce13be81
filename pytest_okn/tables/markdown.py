"""Tables written in Markdown.

A CommonMark parser would cut long rows short without a word, and would read the stars in
``HLA-A*02:01, HLA-B*07:02`` as emphasis. Every pattern here stops at its own opening mark,
which keeps the time linear.
"""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_okn.core.table import Answer
from pytest_okn.tables.key_types import NO_KEY
from pytest_okn.tables.key_types import KeyTypes
from pytest_okn.tables.shape import Line
from pytest_okn.tables.shape import check_size
from pytest_okn.tables.shape import table_of_lines

_PIPE = re.compile(r"(?<!\\)\|")
_QUOTE_MARKS = re.compile(r"^(?:>(?:\s+|$|(?=[|>])))+")
_RULE = re.compile(r":?-+:?")
_DIVIDER = re.compile(r":?-{3,}:?")  # a shorter dash may be a value
_MARK = re.compile(r"[`\\<&\[*_]")
_VERBATIM = re.compile(
    r"``(?P<wide_code>[^`]+)``|`(?P<code>[^`]+)`"
    r"|\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|<(?P<autolink>https?://[^\s<>]+)>"
    r"|(?P<entity>&#?\w{1,8};)"
    r"|(?P<line_break><br ?/?>)"
)
_LINK = re.compile(r"\[([^\[\]]+)\]\((?:https?://|[#/])(?:[^()\[]|\([^()\[]*\))*\)")
_EMPHASIS = (
    re.compile(r"(?<![\w*])(\*{1,3})(?=[^\s*])([^*]+)(?<!\s)\1(?![\w*])"),
    re.compile(r"(?<![\w*])(\*\*)(?=[^\s*])([^*]+(?:\*[^*]+)+)(?<!\s)\1(?![\w*])"),
    re.compile(r"^(_{1,3})(?=[^\s_:])(.+)(?<![\s_])\1$"),
)
_HELD = "\0"  # stands in for verbatim text while the decoration around it is removed


class MarkdownTable(NamedTuple):
    """The lines of a Markdown table that was found in a text."""

    header: Line
    body: list[Line]
    end: int  # offset in the text

    def strictly(self) -> Answer:
        """Return the table. Raises ``BrokenTable`` if a row has the wrong length."""
        return table_of_lines(self.header, self.body)

    def leniently(self) -> Answer:
        """Return the table, with short rows padded and the surplus of long ones joined.

        A row of the wrong length costs that row, not the whole answer.
        """
        width = len(self.header.cells)
        check_size(len(self.body), width)
        return table_of_lines(self.header, [_fitted(line, width) for line in self.body])


def _fitted(line: Line, width: int) -> Line:
    cells = line.cells + [""] * (width - len(line.cells))
    return Line(line.number, [*cells[: width - 1], "|".join(cells[width - 1 :])])


def markdown_tables(text: str, types: KeyTypes = NO_KEY) -> Iterator[MarkdownTable]:
    lines: list[tuple[int, str, int]] = []
    end = -1
    for number, line in enumerate(text.split("\n"), 1):
        end += len(line) + 1
        if line := _QUOTE_MARKS.sub("", line.strip()):
            lines.append((number, line, end))

    def starts_table(at: int) -> bool:
        return at + 1 < len(lines) and _is_rule_under(lines[at][1], lines[at + 1][1])

    at = 0
    while at < len(lines):
        if not starts_table(at):
            at += 1
            continue
        header = Line(lines[at][0], _values(lines[at][1], NO_KEY))
        fenced = lines[at][1].startswith("|")
        body, at = [], at + 2
        while at < len(lines):
            number, line, _ = lines[at]
            adjacent = number == lines[at - 1][0] + 1
            continues = "|" in line and (not fenced or len(_split(line)) == len(header.cells))
            if not (line.startswith("|") or (adjacent and continues)):
                break
            if starts_table(at) and not adjacent:
                break
            if not ("---" in line and all(map(_DIVIDER.fullmatch, _split(line)))):
                body.append(Line(number, _values(line, types)))
            at += 1
        yield MarkdownTable(header, body, lines[at - 1][2])


def _is_rule_under(header: str, line: str) -> bool:
    return "|" in header and "|" in line and all(map(_RULE.fullmatch, _split(line)))


def _split(line: str) -> list[str]:
    cells = _PIPE.split(line.removeprefix("|"))
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    return [cell.strip() for cell in cells]


def _values(line: str, types: KeyTypes) -> list[str]:
    return [_undecorated(cell.replace("\\|", "|"), types) for cell in _split(line)]


def _undecorated(cell: str, types: KeyTypes) -> str:
    if not _MARK.search(cell) or _HELD in cell or types.is_text(cell):
        return cell
    held: list[str] = []

    def hold(match: re.Match[str]) -> str:
        if match["entity"]:
            held.append(html.unescape(match[0]))
        else:
            held.append("\n" if match["line_break"] else match[match.lastgroup or 0])
        return f"{_HELD}{len(held) - 1}{_HELD}"

    cell = _LINK.sub(r"\1", _VERBATIM.sub(hold, cell))
    for emphasis in _EMPHASIS:
        cell = emphasis.sub(r"\2", cell)
    parts = cell.split(_HELD)
    parts[1::2] = [held[int(number)] for number in parts[1::2]]
    return "".join(parts).strip()
