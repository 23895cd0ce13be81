"""A table of questions and queries, as CSV or JSON Lines."""

import re
from pathlib import Path

from pytest_okn.authoring.importing.question import Published
from pytest_okn.tables.delimited import table_of_delimited
from pytest_okn.tables.entries import QUERY_FIELDS
from pytest_okn.tables.entries import QUESTION_FIELDS
from pytest_okn.tables.entries import FileEntry
from pytest_okn.tables.entries import field_name
from pytest_okn.tables.shape import NotATable
from pytest_okn.util import limits
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import read_text

_YES, _NO = ("true", "yes", "y", "x", "1"), ("false", "no", "n", "0")


def read_csv(path: Path) -> list[Published]:
    if not (text := read_text(path, limits.ANSWER_BYTES)).strip():
        raise InputError(f"{path} is empty. Check that it was saved whole.")
    try:
        table = table_of_delimited(text)
    except NotATable as error:
        raise InputError(f"{path}: {error}") from error
    names = list(map(field_name, table.columns))
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}. Rename one.")
    rows = enumerate((dict(zip(names, row, strict=True)) for row in table.rows), 1)
    return table_questions(path, [FileEntry.at(f"{path}: entry {n}", row) for n, row in rows])


def table_questions(path: Path, entries: list[FileEntry]) -> list[Published]:
    columns = dict.fromkeys(name for entry in entries for name in entry.fields)
    for names in (QUESTION_FIELDS, QUERY_FIELDS):
        if entries and not columns.keys() & names:
            raise InputError(
                f"{path} has no column `{names[0]}`, only {', '.join(columns)}. Name one so."
            )
    return [
        Published(
            file=path,
            place=entry.place,
            wordings=entry.wordings,
            query=entry.query,
            id=entry.id,
            dataset=entry.text("dataset"),
            categories=categories_in(entry, "category", "categories"),
            is_ordered=_is_ordered(entry),
        )
        for entry in entries
    ]


def categories_in(entry: FileEntry, *names: str) -> list[str]:
    """Return a field's categories, given as a list or as text with commas or semicolons."""
    value = entry.get(*names)
    values = value if isinstance(value, list) else re.split("[,;]", entry.text(*names) or "")
    labels = (FileEntry(entry.place, {names[0]: each}).text(names[0]) for each in values)
    return list(dict.fromkeys(filter(None, labels)))


def _is_ordered(entry: FileEntry) -> bool:
    value = (entry.text("ordered") or "false").lower()
    if value not in (*_YES, *_NO):
        raise InputError(f"{entry.place}: ordered is {value!r}. Write true or false.")
    return value in _YES
