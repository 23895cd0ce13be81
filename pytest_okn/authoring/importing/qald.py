"""QALD's JSON, whose questions come with their answers."""

from pathlib import Path

from pytest_okn.authoring.importing.question import Published
from pytest_okn.authoring.importing.table import categories_in
from pytest_okn.tables.entries import FileEntry
from pytest_okn.util.errors import InputError

_FLAGS = ("aggregation", "hybrid", "onlydbo")


def qald_question(path: Path, entry: FileEntry, dataset: FileEntry) -> Published:
    if isinstance(inner := entry.get("question"), dict) and "metadata" in inner:
        raise InputError(f"{path} is in QALD's extended form. Import the plain file beside it.")
    try:
        answer, problem = entry.qald_table, None
    except InputError:
        answer, problem = None, "its answers are not one SPARQL JSON result"
    is_empty = not any(map(any, answer.rows)) if answer else "answers" in entry.fields
    if is_empty and not problem:
        problem = "its published answer is empty, so a system that found nothing would score 1"
    flags = [flag for flag in _FLAGS if str(entry.get(flag)).lower() == "true"]
    kinds = categories_in(entry, "answertype", "query_type", "category", "categories")
    return Published(
        file=path,
        place=entry.place,
        wordings=entry.wordings,
        query=entry.query,
        id=entry.id,
        dataset=dataset.text("id"),
        categories=[*kinds, *flags],
        answer=answer,
        problem=problem,
    )
