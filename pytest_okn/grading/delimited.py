"""CSV and TSV, as programs write them and as spreadsheets save them."""

import contextlib
import csv
import io
import re
from collections import Counter
from itertools import pairwise

from pytest_okn.core.table import Answer
from pytest_okn.core.table import parse_term
from pytest_okn.grading.shape import BrokenTable
from pytest_okn.grading.shape import Line
from pytest_okn.grading.shape import NotATable
from pytest_okn.grading.shape import table_of_lines

_SEPARATORS = "\t,;|"
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_SAMPLE_ROWS = 200
_SPARQL_HEADER = re.compile(r"\?\w+(?:\t\?\w+)*")
_A_VALUE = re.compile(r"[+-]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?|<?https?://\S+|[A-Za-z]+:[0-9]+")

_NUMBER = re.compile(r"[+-]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_WITH_COMMA = re.compile(r"[+-]?(?:[0-9]+|[0-9]{1,3}(?:\.[0-9]{3})+),[0-9]+(?:[eE][+-]?[0-9]+)?")
_WITH_POINT = re.compile(r"[+-]?(?:[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+)\.[0-9]+(?:[eE][+-]?[0-9]+)?")
_GROUPED_BY_POINTS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+")


def table_of_delimited(text: str) -> Answer:
    """Raises ``NotATable`` where the text can be read in more than one way."""
    if _SPARQL_HEADER.fullmatch(text.partition("\n")[0]):
        with contextlib.suppress(ValueError):  # SPARQL's header over plain cells
            return _sparql_tsv(text)
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        separator = max(_SEPARATORS, key=lambda separator: _fit(text, separator))
        if not _fit(text, separator)[0]:
            separator = ","
    header, *body = _from_the_header(_without_empty_columns(_lines(text, separator)))
    if all(_A_VALUE.fullmatch(name.strip()) for name in header.cells):
        raise BrokenTable(
            f"line {header.number} holds values, not column names. Put a header above it."
        )
    return table_of_lines(header, with_decimal_points(body, separator))


def _sparql_tsv(text: str) -> Answer:
    header, *rows = (line.split("\t") for line in text.removesuffix("\n").split("\n"))
    body = [
        Line(number, [term.value if cell and (term := parse_term(cell)) else "" for cell in row])
        for number, row in enumerate(rows, 2)
        if row != [""] or len(header) == 1
    ]
    return table_of_lines(Line(1, [name[1:] for name in header]), body)


def _fit(text: str, separator: str) -> tuple[int, bool]:
    """How many of the first rows this separator cuts alike, and whether the very first is one."""
    try:
        widths = [len(line.cells) for line in _lines(text, separator, _SAMPLE_ROWS)]
    except BrokenTable:
        return 0, False
    width, rows = max(Counter(widths).items(), key=lambda item: item[::-1], default=(1, 0))
    return (rows, widths[0] == width) if width > 1 else (0, False)


def _lines(text: str, separator: str, most: int | None = None) -> list[Line]:
    """The rows that are not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    lines: list[Line] = []
    number = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                lines.append(Line(number, cells))
            if len(lines) == most:
                break
            number = reader.line_num + 1
    except csv.Error as error:
        raise BrokenTable(
            f"line {number} is not valid CSV ({error}). Check its quotes, or write JSON."
        ) from error
    return lines


def _without_empty_columns(lines: list[Line]) -> list[Line]:
    used = {at for line in lines for at, cell in enumerate(line.cells) if cell.strip()}
    return [
        Line(line.number, [cell for at, cell in enumerate(line.cells) if at in used])
        for line in lines
    ]


def _from_the_header(lines: list[Line]) -> list[Line]:
    """The lines without a title above the header."""
    if not lines:
        raise NotATable("it is empty. An answer with no rows still needs its header.")
    widths = Counter(len(line.cells) for line in lines)
    width = max(widths, key=lambda width: (widths[width], width))
    if width == 1:
        _refuse_a_possible_title(lines)
        return lines
    start = next((at for at, line in enumerate(lines) if line.filled > 1), 0)
    header = lines[start]
    if start and (
        header.filled < len(header.cells) or _may_be_one_column(lines[start - 1], header)
    ):
        raise BrokenTable(
            f"the header may be line {lines[0].number} or line {header.number}. "
            "Remove any title, name every column, and quote values that hold a separator."
        )
    return lines[start:]


def _refuse_a_possible_title(lines: list[Line]) -> None:
    """In one column, only a blank line sets a title apart, and it may as well be a blank row."""
    gaps = [
        below.number
        for above, below in pairwise(lines[:4])
        if below.number > above.number + 1 + above.cells[0].count("\n")
    ]
    evenly_spaced = len(lines) > 2 and len(gaps) == len(lines[1:4])
    if gaps and not evenly_spaced and not lines[0].cells[0].strip().isidentifier():
        raise BrokenTable(
            f"the header may be line {lines[0].number} or line {gaps[0]}. "
            "Remove the title, or the blank line."
        )


def _may_be_one_column(title: Line, header: Line) -> bool:
    """``label`` above ``heart block, congenital`` is a header above a value."""
    return len(title.cells) == 1 and header.number == title.number + 1 and header.cells[1][0] == " "


def with_decimal_points(body: list[Line], separator: str) -> list[Line]:
    """The rows with ``7,35`` as ``7.35``, if the columns of numbers show that this is meant."""
    cells = [(line, at, cell.strip()) for line in body for at, cell in enumerate(line.cells)]
    textual = {at for _, at, cell in cells if cell and not _NUMBER.fullmatch(cell)}
    numbers = [(line, at, cell) for line, at, cell in cells if at not in textual]
    commas = [(line, cell) for line, _, cell in numbers if _WITH_COMMA.fullmatch(cell)]
    if not commas:
        return body
    clear = [(line, cell) for line, cell in commas if not _EITHER_WAY.fullmatch(cell)]
    points = any(_WITH_POINT.fullmatch(c) and not _EITHER_WAY.fullmatch(c) for *_, c in numbers)
    if not clear and (points or separator != ";"):
        return body  # the commas group thousands
    if not clear or points or separator == ",":
        line, cell = (clear or commas)[0]
        raise BrokenTable(
            f"line {line.number}: the comma in {cell!r} may or may not be a decimal comma. "
            "Write numbers with a decimal point and no separators, or write JSON."
        )
    body = [Line(line.number, list(line.cells)) for line in body]
    for line in body:
        for at, cell in enumerate(map(str.strip, line.cells)):
            is_number = _WITH_COMMA.fullmatch(cell) or _GROUPED_BY_POINTS.fullmatch(cell)
            if is_number and at not in textual:
                line.cells[at] = cell.replace(".", "").replace(",", ".")
    return body
