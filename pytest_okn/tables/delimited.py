"""CSV and TSV, as programs write them and as spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from itertools import pairwise
from itertools import zip_longest

from pytest_okn.core.table import Answer
from pytest_okn.core.table import parse_term
from pytest_okn.tables.dates import with_iso_dates
from pytest_okn.tables.key_types import NO_KEY
from pytest_okn.tables.key_types import ColumnType
from pytest_okn.tables.key_types import KeyTypes
from pytest_okn.tables.numbers import exact_value
from pytest_okn.tables.numbers import with_plain_sign
from pytest_okn.tables.shape import BrokenTable
from pytest_okn.tables.shape import Line
from pytest_okn.tables.shape import NotATable
from pytest_okn.tables.shape import table_of_lines

_SEPARATORS = "\t,;"
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_SAMPLE_ROWS = 200
_SPARQL_HEADER = re.compile(r"\?\w+(?:\t\?\w+)*")
_TAGGED_CELL = re.compile(
    r'(?<![^\n\t,;])"(?:[^"\\\n]|\\.)*+(?<![\t,;])"(?:@[\w-]+|\^\^[^\s,;"]+)(?![^\n\t,;])'
)
_OPENS_A_QUOTE = (  # a cell of TSV, and one of CSV
    re.compile(r'(?<![^\n\t])"[^\n\t]*'),
    re.compile(r'(?<![^\n,;])"[^\n,;]*'),
)
_QUOTE_IN_PLAIN_TSV = re.compile(r'(?<![^\n\t])"[^"\n\t]++"[^"\n\t,;]')
_A_VALUE = re.compile(r"[+-]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?|<?https?://\S+|[A-Za-z]+:[0-9]+")
_NO_VALUE = re.compile(r"\W*|#?n[/.]?[ad]\.?|none|null|undef|unknown|missing", re.IGNORECASE)

_NUMBER = re.compile(r"[+-]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?")
_THOUSANDS_SPACE = re.compile(r"(?<=[0-9])[ \xa0\u2009\u202f](?=[0-9]{3}(?![0-9]))")
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_WITH_COMMA = re.compile(r"[+-]?(?:[0-9]+|[0-9]{1,3}(?:\.[0-9]{3})+),[0-9]+(?:[eE][+-]?[0-9]+)?")
_WITH_POINT = re.compile(r"[+-]?(?:[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+)\.[0-9]+(?:[eE][+-]?[0-9]+)?")
_MILLIONS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3}){2,}")
_GROUPED_BY_POINTS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+")


def table_of_export(text: str) -> Answer:
    """Read a program's CSV or TSV: the first line is the header, and no cell is altered."""
    text = text.replace("\r\n", "\n")
    if answer := _sparql_tsv(text):
        return answer
    first_line = text.partition("\n")[0]
    lines = list(_all_lines(text, next((s for s in _SEPARATORS if s in first_line), ",")))
    if not lines or not lines[0].filled:
        raise NotATable("it has no header.")
    header, *body = lines
    if len(header.cells) == 1:  # then an empty line is an unbound cell
        return table_of_lines(header, [Line(line.number, line.cells or [""]) for line in body])
    body = [line for line in body if line.cells]
    if not header.cells[0] and all(line.cells[0].isdecimal() for line in body):  # a frame's index
        header, *body = (Line(line.number, line.cells[1:]) for line in (header, *body))
    return table_of_lines(header, body)


def table_of_delimited(text: str, types: KeyTypes = NO_KEY) -> Answer:
    """Read a CSV or TSV file that a person saved. Raises ``NotATable`` if it is ambiguous."""
    first_line = text.lstrip().partition("\n")[0]
    if answer := _sparql_tsv(text):
        return answer
    text = _TAGGED_CELL.sub(_as_csv, text)
    for pattern in _OPENS_A_QUOTE if types.quoted else ():
        text = pattern.sub(lambda cell: _as_csv(cell) if cell[0] in types.quoted else cell[0], text)
    if "\t" in first_line and not _fit(text, "\t", most=None)[0]:  # plain TSV quotes nothing
        text = _OPENS_A_QUOTE[0].sub(_as_csv, text) if _QUOTE_IN_PLAIN_TSV.search(text) else text
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() - 1 :]
    elif _is_a_list(text, types):
        separator = "\t"
    else:
        separators = _SEPARATORS + "|" * ("|" in first_line)  # else it joins values in a cell
        separator = max(separators, key=lambda separator: _fit(text, separator))
        if not _fit(text, separator)[0]:
            separator = ","
    lines = _without_row_numbers(_without_empty_columns(_lines(text, separator)))
    header, *body = _from_the_header(lines)
    if all(_A_VALUE.fullmatch(name.strip()) for name in header.cells):
        raise BrokenTable(
            f"line {header.number} holds values, not column names. Put a header above it."
        )
    if _is_a_second_header(body, types):
        raise BrokenTable(
            f"line {body[0].number} has words where all later lines have numbers, so the header "
            "may have two lines. Keep it to one, or write JSON."
        )
    body = with_iso_dates(body, types)
    return table_of_lines(header, with_decimal_points(header, body, separator, types))


def _as_csv(literal: re.Match[str]) -> str:
    """Quote a cell whose own quotes are part of its value, as in ``"Rom"@de``."""
    return '"{}"'.format(literal[0].replace('"', '""'))


def _is_a_list(text: str, types: KeyTypes) -> bool:
    """Return whether the text is one column whose values hold unquoted commas."""
    header, *lines = text.strip().split("\n")
    if not types.has_one_column or "\t" in text or "," in header or ";" in header:
        return False
    return any(types.is_text(line) for line in lines if "," in line or ";" in line)


def _is_a_second_header(body: list[Line], types: KeyTypes) -> bool:
    if len(body) < 3 or any(_NUMBER.fullmatch(cell.strip()) for cell in body[0].cells):
        return False
    columns = zip(*(line.cells for line in body), strict=False)
    tops = [top for top, *rest in columns if all(_NUMBER.fullmatch(c.strip()) for c in rest)]
    words = [top for top in map(str.strip, tops) if top and exact_value(top) is None]
    words = [word for word in words if not types.is_text(word)]  # such as the chromosome X
    if body[0].filled > len(words):  # beside a row's own values, "n/a" is a gap and no unit
        words = [word for word in words if not _NO_VALUE.fullmatch(word)]
    return len(body[0].cells) > 1 and bool(words)


def _sparql_tsv(text: str) -> Answer | None:
    if not _SPARQL_HEADER.fullmatch(text.partition("\n")[0]):
        return None
    header, *rows = (line.split("\t") for line in text.removesuffix("\n").split("\n"))
    try:
        body = [
            Line(number, [term.value if c and (term := parse_term(c)) else "" for c in row])
            for number, row in enumerate(rows, 2)
            if row != [""] or len(header) == 1
        ]
    except ValueError:  # SPARQL's header over plain cells
        return None
    return table_of_lines(Line(1, [name[1:] for name in header]), body)


def _fit(text: str, separator: str, most: int | None = _SAMPLE_ROWS) -> tuple[int, bool]:
    """Return how many rows have the commonest width, and whether the first row has it.

    The first ``most`` rows are split at ``separator``. Return ``(0, False)`` if they cannot be
    read, or if that width is 1.
    """
    try:
        widths = [len(line.cells) for line in _lines(text, separator, most)]
    except BrokenTable:
        return 0, False
    width, rows = max(Counter(widths).items(), key=lambda item: item[::-1], default=(1, 0))
    return (rows, widths[0] == width) if width > 1 else (0, False)


def _lines(text: str, separator: str, most: int | None = None) -> list[Line]:
    """The rows that are not blank."""
    filled = (line for line in _all_lines(text, separator) if any(map(str.strip, line.cells)))
    return list(islice(filled, most))


def _all_lines(text: str, separator: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    number = 1
    try:
        for cells in reader:
            yield Line(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise BrokenTable(
            f"line {number} is not valid CSV ({error}). Check its quotes, or write JSON."
        ) from error


def _without_empty_columns(lines: list[Line]) -> list[Line]:
    used = {at for line in lines for at, cell in enumerate(line.cells) if cell.strip()}
    return [
        Line(line.number, [cell for at, cell in enumerate(line.cells) if at in used])
        for line in lines
    ]


def _without_row_numbers(lines: list[Line]) -> list[Line]:
    """Drop the first column if it has no name and counts the rows, as a data frame's index does.

    Other whole numbers there, as in a frame that was filtered, are kept under the name "index".
    """
    if len(lines) < 2 or len({len(line.cells) for line in lines}) > 1:
        return lines
    header, *body = lines
    index = [line.cells[0].strip() for line in body]
    if header.cells[0].strip() or header.filled != len(header.cells) - 1:
        return lines
    if index in ([str(n + first) for n in range(len(body))] for first in (0, 1)):
        return [Line(line.number, line.cells[1:]) for line in lines]
    if all(map(str.isdecimal, index)):
        return [Line(header.number, ["index", *header.cells[1:]]), *body]
    if len(header.cells) == 2:  # or the header would be taken for a title
        raise BrokenTable(
            f"line {header.number} may be a title, or a header that leaves a column without a "
            "name. Remove the title, or name that column."
        )
    return lines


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
    if start and _may_be_one_column(lines[start - 1], header):
        raise BrokenTable(
            f"the header may be line {lines[0].number} or line {header.number}. "
            "Remove any title, and quote values that hold a separator."
        )
    if header.filled < len(header.cells):
        raise BrokenTable(
            f"the header on line {header.number} leaves a column without a name. "
            "Name or remove that column, and keep the header to one line."
        )
    return lines[start:]


def _refuse_a_possible_title(lines: list[Line]) -> None:
    """Raise if the first line of a one-column file may be a title or a comment.

    Only a blank line sets a title apart there, and that may as well be a blank row.
    """
    first = lines[0].cells[0].strip()
    if first.startswith("#"):
        raise BrokenTable(
            f"line {lines[0].number} may be a comment or the header. Remove it, or its '#'."
        )
    gaps = [
        below
        for above, below in pairwise(lines[:4])
        if below.number > above.number + 1 + above.cells[0].count("\n")
    ]
    evenly_spaced = len(gaps) == len(lines[1:4]) > 1
    if gaps and not evenly_spaced and (gaps[0] is lines[1] or not first.isidentifier()):
        raise BrokenTable(
            f"the header may be line {lines[0].number} or line {gaps[0].number}. "
            "Remove the title, or the blank line."
        )


def _may_be_one_column(title: Line, header: Line) -> bool:
    """Return whether a seeming title and header may be a header and a value with a comma.

    An example is ``label`` above ``heart block, congenital``.
    """
    if len(title.cells) > 1 or header.number > title.number + 1:
        return False
    return title.cells[0].strip().isidentifier() or header.cells[-1].startswith(" ")


def _closed_up(cell: str) -> str:
    """Return a number with a plain sign and no spaces: ``(1 234,5)`` as ``-1234,5``."""
    return with_plain_sign(_THOUSANDS_SPACE.sub("", cell.strip()))


def _column_types(header: Line, body: list[Line], types: KeyTypes) -> dict[int, ColumnType | None]:
    columns = zip_longest(header.cells, *(line.cells for line in body), fillvalue="")
    return {at: types.of_column(name, cells) for at, (name, *cells) in enumerate(columns)}


def _without_grouping(cell: str) -> str:
    """Drop the thousands marks from a cell in a column of whole numbers.

    Among whole numbers, ``1.409`` and ``1,409`` can only be 1409. ``7,000`` may still be 7.
    """
    number = _closed_up(cell)
    is_grouped = _EITHER_WAY.fullmatch(number) and not number.endswith("000")
    return re.sub("[.,]", "", number) if is_grouped or _MILLIONS.fullmatch(number) else cell


def with_decimal_points(
    header: Line, body: list[Line], separator: str, types: KeyTypes
) -> list[Line]:
    """Return the rows with ``7,35`` as ``7.35``, if their numbers show that this is meant."""
    if separator != ";" and not any("," in cell for line in body for cell in line.cells):
        return body
    known = _column_types(header, body, types)
    body = [Line(line.number, list(line.cells)) for line in body]
    if separator == ";":
        for line in body:
            for at, cell in enumerate(line.cells):
                if known[at] == "whole" and not types.is_text(cell):
                    line.cells[at] = _without_grouping(cell)
    cells = [(line, at, _closed_up(cell)) for line in body for at, cell in enumerate(line.cells)]
    tally = Counter((at, bool(_NUMBER.fullmatch(cell))) for _, at, cell in cells if cell)
    textual = {at for at in known if known[at] == "text" or tally[at, False] > tally[at, True]}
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
    for line in body:
        for at, cell in enumerate(map(_closed_up, line.cells)):
            is_number = _WITH_COMMA.fullmatch(cell) or _GROUPED_BY_POINTS.fullmatch(cell)
            if is_number and at not in textual:
                line.cells[at] = cell.replace(".", "").replace(",", ".")
    return body
