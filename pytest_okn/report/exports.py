"""Tables for a paper: each as CSV, and as LaTeX with booktabs."""

import csv
import io
import re
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pytest_okn.report.cells import Value
from pytest_okn.report.cells import values_of
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.spreadsheet import inert
from pytest_okn.util.files import safe_name
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import printable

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
    """Name each table that has no name after its section, with a number if that is taken."""
    taken: set[str] = set()

    def named(table: ReportTable, title: str) -> ReportTable:
        name = stem = table.name or safe_name(title.lower().replace("'", "")) or "table"
        number = 1
        while name in taken:
            number += 1
            name = f"{stem}-{number}"
        taken.add(name)
        return replace(table, name=name)

    for section in sections:
        blocks = [
            named(b, section.title) if isinstance(b, ReportTable) else b for b in section.blocks
        ]
        yield replace(section, blocks=blocks)


def table_files(sections: Iterable[Section]) -> dict[str, str]:
    """Return the text of each table's files, by their names."""
    blocks = (block for section in sections for block in section.blocks)
    return {
        f"{table.name}.{suffix}": render(table.whole)
        for table in blocks
        if isinstance(table, ReportTable)
        for suffix, render in (("csv", as_csv), ("tex", as_latex))
    }


def save_tables(files: dict[str, str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())


def as_csv(table: ReportTable) -> str:
    """Write the values behind the cells, at full precision. What is unknown is left empty."""
    rows = [list(map(values_of, row)) for row in table.rows]
    columns = [
        (at, part)
        for at in range(len(table.header))
        for part in {part: None for row in rows for part in row[at]} or [""]
    ]
    text = io.StringIO()
    writer = csv.writer(text)
    headings = (f"{values_of(table.header[at])['']}{part and ', '}{part}" for at, part in columns)
    writer.writerow(map(_csv_value, headings))
    writer.writerows([_csv_value(row[at].get(part)) for at, part in columns] for row in rows)
    return text.getvalue()


def _csv_value(value: Value) -> Value:
    if isinstance(value, str):
        return inert(redact(printable(value)))
    return str(value).lower() if isinstance(value, bool) else value


def as_latex(table: ReportTable) -> str:
    """Write the table as a reader sees it, as a ``tabular`` with booktabs' rules."""
    table = table.shown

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
    # A secret is hidden first: escaping would disguise it.
    escaped = " ".join(redact(printable(text)).split()).translate(_LATEX)
    escaped = re.sub(r"(?<!\S)-(?=\d)", "$-$", escaped)
    return re.sub(r"-(?=-)", "-{}", escaped)  # two hyphens would become a dash
