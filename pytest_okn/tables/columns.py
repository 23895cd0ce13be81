"""Which column of a published file holds which field: as the user says, or as we would guess."""

import re
import shlex
from collections.abc import Collection
from collections.abc import Iterator
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytest_okn.tables.entries import ID_FIELDS
from pytest_okn.tables.entries import QUERY_FIELDS
from pytest_okn.tables.entries import QUESTION_FIELDS
from pytest_okn.tables.entries import FileEntry
from pytest_okn.tables.entries import field_name
from pytest_okn.util.errors import InputError

# Once a field's column is named, a column with one of its usual names no longer counts. Beside a
# system's reply, such a column is likely to hold the benchmark's own answer.
REPLY_FIELDS = (*QUERY_FIELDS, "queries", "answers", "answer", "table", "rows")
_USUAL_NAMES = (ID_FIELDS, QUESTION_FIELDS, REPLY_FIELDS, ("category", "categories"))

_UNKNOWN = "COLUMN"
_SAMPLE = 50  # entries
_SPARQL = re.compile(r"\b(?:select|ask)\b[^{]{0,1000}\{", re.IGNORECASE)
_OF_A_SYSTEM = re.compile("pred|generat|output|response|completion|model|system|llm")
_OF_THE_KEY = re.compile("gold|ref|expect|tru[et]|target|correct")
_HINTS = {
    "id": re.compile("(?:^q?|[_.])(?:id|no|nr|number|key|index)$"),
    "question": re.compile("question|utterance|nl|text|prompt|input|query"),
    "answer": re.compile("answer|result|pred|output|response"),
}


class FieldNames:
    """The columns that ``--field`` or ``--okn-field`` names."""

    def __init__(self, flag: str, known: Collection[str], assignments: Sequence[str] = ()) -> None:
        """Parse the ``NAME=COLUMN`` options of ``flag``. Raise ``InputError`` for a bad one.

        A field may be given several columns, for several files. The first that a file has is used.
        """
        self._flag = flag
        self._columns: dict[str, list[str]] = {}
        for assignment in assignments:
            name, _, column = map(field_name, assignment.partition("="))
            if name not in known or not column:
                raise InputError(
                    f"{flag} {assignment}: write NAME=COLUMN, where NAME is one of: "
                    f"{', '.join(known)}."
                )
            self._columns.setdefault(name, []).append(column)

    def applied(self, path: Path, entries: Sequence[FileEntry]) -> list[FileEntry]:
        """Return the entries with columns renamed as the user's ``NAME=COLUMN`` options say."""
        if not (self._columns and entries):
            return list(entries)
        rows = [dict(_cells(entry.fields)) for entry in entries]
        chosen = {}
        for name, columns in self._columns.items():
            if not (found := [each for each in columns if any(each in row for row in rows)]):
                raise InputError(
                    f"{self._flag} {name}={columns[0]}: {path} has no such column, only "
                    f"{_listed(entries)}. Name one of those; for several files, repeat the option."
                )
            chosen[name] = found[0]
        replaced = {each for names in _USUAL_NAMES if chosen.keys() & names for each in names}
        replaced.update(chosen.values())
        return [
            FileEntry(
                entry.place,
                {name: value for name, value in entry.fields.items() if name not in replaced}
                | {name: row.get(column) for name, column in chosen.items()},
                entry.is_text,
            )
            for entry, row in zip(entries, rows, strict=True)
        ]

    def refusal(
        self, problem: str, entries: Sequence[FileEntry], *wanted: str, is_reply: bool = False
    ) -> InputError:
        """Return the error for a file that lacks the fields ``wanted``, with options to map them.

        The message starts with ``problem``. ``is_reply`` says that the file holds a system's
        answers.
        """
        guesses = _guesses(entries, is_reply)
        if "query" in wanted and "query" not in guesses and is_reply:
            wanted = tuple("answer" if name == "query" else name for name in wanted)
        if "id" in guesses and not any(entry.id for entry in entries):
            wanted = ("id", *(name for name in wanted if not is_reply or name != "question"))
        options = (
            f"{self._flag} {shlex.quote(f'{name}={guesses.get(name, _UNKNOWN)}')}"
            for name in dict.fromkeys(wanted)
        )
        return InputError(f"{problem}. Its columns are {_listed(entries)}. Try {' '.join(options)}")

    def refuse_two_queries(self, path: Path, entries: Sequence[FileEntry]) -> None:
        """Raise ``InputError`` if a file of answers has both ``query`` and a system's own column.

        Beside one such as ``generated_query``, the first may hold the benchmark's answer key.
        """
        column = _guesses(entries, is_reply=True).get("query", "")
        if _OF_A_SYSTEM.search(column) and not self._columns.keys() & REPLY_FIELDS:
            problem = f"{path} has queries in `{column}` too, so it is not clear which to grade"
            raise self.refusal(problem, entries, "query", is_reply=True)


def holds_sparql(value: object) -> bool:
    """Return whether a value is text with a SELECT or an ASK in it."""
    return isinstance(value, str) and bool(_SPARQL.search(value))


def _cells(fields: dict[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each field, and each field of an object in it by its path, as ``output.sparql``."""
    for name, value in fields.items():
        yield (column := above + field_name(name)), value
        if isinstance(value, dict) and column.count(".") < 2:
            yield from _cells(value, f"{column}.")


def _values_by_column(entries: Sequence[FileEntry]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for entry in entries[:_SAMPLE]:
        for column, value in _cells(entry.fields):
            if not isinstance(value, dict):
                columns.setdefault(column, []).extend([value] if value not in (None, "") else [])
    return columns


def _listed(entries: Sequence[FileEntry]) -> str:
    columns = list(_values_by_column(entries))
    return ", ".join(columns[:30]) + ", ..." * (len(columns) > 30)


def _guesses(entries: Sequence[FileEntry], is_reply: bool) -> dict[str, str]:
    """Guess which column holds the query, the question, the id and the answer in ``entries``.

    Values decide first, and then names. ``is_reply`` prefers a system's query to the answer key's.
    """
    columns = _values_by_column(entries)
    queries = [name for name, values in columns.items() if any(map(holds_sparql, values))]
    liked, disliked = (_OF_A_SYSTEM, _OF_THE_KEY) if is_reply else (_OF_THE_KEY, _OF_A_SYSTEM)
    queries.sort(key=lambda name: (not liked.search(name), bool(disliked.search(name))))
    others = [name for name in columns if name not in queries]
    prose = [n for n in others if any(isinstance(v, str) and " " in v for v in columns[n])]
    prose.sort(
        key=lambda name: (
            not any(str(value).rstrip().endswith("?") for value in columns[name]),
            not _HINTS["question"].search(name),
        )
    )
    found = {
        "query": queries,
        "question": prose,
        "id": [name for name in others if _HINTS["id"].search(name)],
        "answer": [n for n in others if _HINTS["answer"].search(n) and not _OF_THE_KEY.search(n)],
    }
    return {name: options[0] for name, options in found.items() if options}
