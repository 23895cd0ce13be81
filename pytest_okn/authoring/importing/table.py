"""A table of questions and queries, as CSV or JSON Lines."""

import re
import unicodedata
from pathlib import Path

from pytest_okn.authoring.importing.question import Published
from pytest_okn.tables.columns import FieldNames
from pytest_okn.tables.columns import holds_sparql
from pytest_okn.tables.entries import QUERY_FIELDS
from pytest_okn.tables.entries import QUESTION_FIELDS
from pytest_okn.tables.entries import FileEntry
from pytest_okn.util.errors import InputError

_YES, _NO = ("true", "yes", "y", "x", "1"), ("false", "no", "n", "0")


def table_questions(path: Path, entries: list[FileEntry], names: FieldNames) -> list[Published]:
    require_questions(path, entries, names)
    return [
        Published(
            file=path,
            place=entry.place,
            wordings=entry.wordings,
            query=entry.query,
            id=entry.id,
            dataset=entry.text("dataset"),
            categories=categories_in(entry, "category", "categories"),
            tags=categories_in(entry, "tags"),
            is_ordered=_is_ordered(entry),
        )
        for entry in entries
    ]


def require_questions(path: Path, entries: list[FileEntry], names: FieldNames) -> None:
    """Refuse a file with no column of questions or of queries, and say which to name."""
    columns = {name for entry in entries for name in entry.fields}
    lacking = [
        each[0] for each in (QUESTION_FIELDS, QUERY_FIELDS) if not columns.intersection(each)
    ]
    if entries and lacking:
        problem = f"{path} has no column {' or '.join(f'`{name}`' for name in lacking)}"
        is_misnamed = not any(holds_sparql(entry.get("query")) for entry in entries)
        raise names.refusal(
            problem, entries, *lacking, *["query"] * ("query" in columns and is_misnamed)
        )


def categories_in(entry: FileEntry, *names: str) -> list[str]:
    """Return a field's categories, given as a list or as text with commas or semicolons."""
    value = entry.data(*names)
    values = value if isinstance(value, list) else re.split("[,;]", entry.text(*names) or "")
    labels = (FileEntry(entry.place, {names[0]: each}).text(names[0]) for each in values)
    return list(dict.fromkeys(unicodedata.normalize("NFC", each) for each in labels if each))


def _is_ordered(entry: FileEntry) -> bool:
    value = (entry.text("ordered") or "false").lower()
    if value not in (*_YES, *_NO):
        raise InputError(f"{entry.place}: ordered is {value!r}. Write true or false.")
    return value in _YES
