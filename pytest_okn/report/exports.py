"""Tables for a paper: each as CSV, and as LaTeX with booktabs."""

import csv
import io
import re
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pytest_okn.report.document import Section
from pytest_okn.report.document import Table
from pytest_okn.report.spreadsheet import inert
from pytest_okn.report.wording import NOTHING
from pytest_okn.util.files import safe_name
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import printable

_UNKNOWN = (NOTHING, "unknown", "")
_AT_LEAST = "≥ "
_NUMBER = r"([-+]?\d[\d,]*(?:\.\d+)?)"
# How a column's cells read, and the columns of plain numbers that they become. A spreadsheet would
# take 7/36 for a date.
_SHAPES = (
    (re.compile(_NUMBER), ["{}"]),
    (re.compile(f"{_NUMBER}/{_NUMBER}"), ["{}", "{}, out of"]),
    (re.compile(f"{_NUMBER} to {_NUMBER}"), ["{}, low", "{}, high"]),
    (re.compile(rf"\${_NUMBER}"), ["{}, dollars"]),
    (re.compile(f"{_NUMBER} s"), ["{}, seconds"]),
)

_SIGNATURE = r"% Written by pytest-okn. It needs \usepackage{booktabs}."
_LONGEST_UNWRAPPED = 40
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After \\ or a rule, these would be read as its options.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        character: f"\\text{name}{{}}"
        for character, name in {
            "\\": "backslash",
            "~": "asciitilde",
            "^": "asciicircum",
            "<": "less",
            ">": "greater",
            "|": "bar",
            "`": "asciigrave",
            "†": "dagger",
        }.items()
    }
    | {"≥": r"$\geq$", "≤": r"$\leq$", "×": r"$\times$", "−": "$-$", "…": r"\ldots{}"}
)


def with_named_tables(sections: Iterable[Section]) -> Iterator[Section]:
    """A table with no name takes its section's, and the later ones a number too."""
    taken: set[str] = set()

    def named(table: Table, title: str) -> Table:
        name = stem = table.name or safe_name(title.lower().replace("'", "")) or "table"
        number = 1
        while name in taken:
            number += 1
            name = f"{stem}-{number}"
        taken.add(name)
        return replace(table, name=name)

    for section in sections:
        blocks = [named(b, section.title) if isinstance(b, Table) else b for b in section.blocks]
        yield replace(section, blocks=blocks)


def table_files(sections: Iterable[Section]) -> dict[str, str]:
    """The text of each file, by its name."""
    blocks = (block for section in sections for block in section.blocks)
    return {
        f"{table.name}.{suffix}": render(_redacted(table.whole))
        for table in blocks
        if isinstance(table, Table)
        for suffix, render in (("csv", as_csv), ("tex", as_latex))
    }


def save_tables(files: dict[str, str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())


def as_csv(table: Table) -> str:
    columns = [
        column
        for at, name in enumerate(table.header)
        for column in _csv_columns(name, [row[at] for row in table.rows], is_label=at == 0)
    ]
    text = io.StringIO()
    csv.writer(text).writerows(zip(*columns, strict=True))
    return text.getvalue()


def _csv_columns(name: str, cells: Sequence[str], *, is_label: bool) -> list[list[str]]:
    bounds = ["" if cell in _UNKNOWN else str(cell.startswith(_AT_LEAST)).lower() for cell in cells]
    for shape, headings in () if is_label else _SHAPES:
        found = [shape.fullmatch(cell.removeprefix(_AT_LEAST)) for cell in cells]
        if all(match or cell in _UNKNOWN for match, cell in zip(found, cells, strict=True)):
            return [
                [inert(heading.format(name)), *(m[n].replace(",", "") if m else "" for m in found)]
                for n, heading in enumerate(headings, 1)
            ] + [[inert(f"{name}, is a lower bound"), *bounds]] * ("true" in bounds)
    return [[inert(name), *("" if cell == NOTHING else inert(cell) for cell in cells)]]


def as_latex(table: Table) -> str:
    def column(at: int, is_numeric: bool) -> str:
        is_long = any(len(row[at]) > _LONGEST_UNWRAPPED and " " in row[at] for row in table.rows)
        return "r" if is_numeric else r"p{0.35\linewidth}" if is_long else "l"

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    lines = [
        _SIGNATURE,
        rf"\begin{{tabular}}{{{''.join(column(*each) for each in enumerate(table.numeric))}}}",
        *(r"\toprule", line(table.header), r"\midrule", *map(line, table.rows), r"\bottomrule"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _latex(text: str) -> str:
    escaped = printable(" ".join(text.split())).translate(_LATEX)
    escaped = re.sub(r"(?<!\S)-(?=\d)", "$-$", escaped)
    return re.sub(r"-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def _redacted(table: Table) -> Table:
    """Before escaping, which would hide a secret from the search for it."""
    rows = [
        redact("\0".join(map(printable, row))).split("\0") for row in (table.header, *table.rows)
    ]
    return Table(rows[0], rows[1:], table.name)
