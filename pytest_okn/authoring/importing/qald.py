"""QALD's JSON, whose questions come with their answers."""

import re
from pathlib import Path

from pytest_okn.authoring.importing.question import Published
from pytest_okn.authoring.importing.table import categories_in
from pytest_okn.core.table import BARE
from pytest_okn.core.table import XSD
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.graph.facts import is_text
from pytest_okn.tables.entries import FileEntry
from pytest_okn.util.errors import InputError

_FLAGS = ("aggregation", "hybrid", "onlydbo")
# By answertype, each datatype that an untyped literal may have, and how that is spelt.
_SPELLINGS = {
    "number": {name: BARE[XSD + name].pattern for name in ("integer", "decimal", "double")},
    "date": {
        "date": r"-?[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:Z|[+-][0-9:]{5})?",
        "dateTime": r"-?[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+(?:Z|[+-][0-9:]{5})?",
        "gYearMonth": r"[0-9]{4}-[0-9]{2}",
        "gYear": r"[0-9]{4}",
    },
    "boolean": {"boolean": "true|false"},
}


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
        tags=categories_in(entry, "tags"),
        answer=answer and _typed(answer, (entry.text("answertype") or "").lower()),
        problem=problem,
    )


def _typed(answer: Table, answertype: str) -> Table:
    """Give untyped numbers and dates their datatypes, so that any spelling of them matches."""

    def typed(term: Term | None) -> Term | None:
        for name, spelling in _SPELLINGS.get(answertype, {}).items():
            if term and is_text(term) and re.fullmatch(spelling, text := term.value.strip()):
                if name == "date":  # DBpedia has dates such as 1863-7-3
                    text = re.sub(r"-([0-9])\b", r"-0\1", text)
                return Term("literal", text, XSD + name)
        return term

    return Table(answer.columns, [tuple(map(typed, row)) for row in answer.rows])
