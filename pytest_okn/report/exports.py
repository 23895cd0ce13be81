"""Tables for a paper: each as CSV, and as LaTeX with booktabs."""

import csv
import io
import re
from collections.abc import Iterable
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pytest_okn.report.cells import CellValue
from pytest_okn.report.cells import TableCell
from pytest_okn.report.cells import values_of
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.latex import as_latex
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.spreadsheet import inert
from pytest_okn.report.wording import short_names
from pytest_okn.runs.result import Result
from pytest_okn.util.files import safe_name
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import printable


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


def with_short_names(sections: Iterable[Section], results: Iterable[Result]) -> Iterator[Section]:
    """Give each model its short name in every table, except under Methods, which has them in full.

    The page and the saved tables both go through this, so they name a system alike.
    """
    models = {ModelGroup(result.kind, result.model) for result in results}
    names = {group.model: str(name) for group, name in short_names(models).items()}
    if all(name == short for name, short in names.items()):
        yield from sections
        return
    longest_first = sorted(names, key=lambda name: (-len(name), name))
    pattern = re.compile(rf"(?<![^\s(])(?:{'|'.join(map(re.escape, longest_first))})(?![^\s,;)])")

    def cell(text: str) -> str:
        short = pattern.sub(lambda found: names.get(found[0], ""), text)
        return text if short == text else TableCell.of(text).worded(short)

    def table(block: ReportTable) -> ReportTable:
        rows, left_out = (
            [[*map(cell, row)] for row in each] for each in (block.rows, block.left_out)
        )
        return replace(block, header=[*map(cell, block.header)], rows=rows, left_out=left_out)

    for section in sections:
        blocks = [table(b) if isinstance(b, ReportTable) else b for b in section.blocks]
        yield section if section.part == "methods" else replace(section, blocks=blocks)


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
    table = table.stacked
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


def _csv_value(value: CellValue) -> CellValue:
    if isinstance(value, str):
        return inert(redact(printable(value)))
    return str(value).lower() if isinstance(value, bool) else value
