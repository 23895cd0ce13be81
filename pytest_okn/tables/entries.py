"""Files that list questions or replies, in JSON, JSON Lines or CSV, as other tools write them."""

import ast
import contextlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.graph.results import read_results
from pytest_okn.graph.source import SparqlError
from pytest_okn.tables.delimited import table_of_delimited
from pytest_okn.tables.shape import NotATable
from pytest_okn.util import limits
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import read_text
from pytest_okn.util.text import unfenced
from pytest_okn.util.text import well_formed

UNTAGGED = ""  # the language of a wording that names none
ID_FIELDS = ("id", "_id", "uid")
QUESTION_FIELDS = ("question", "corrected_question", "body")  # the others: LC-QuAD's, QALD-5's
QUERY_FIELDS = ("query", "sparql", "sparql_query")

_DELIMITED = (".csv", ".tsv", ".txt")
_LARGEST_FILE = 8 * limits.ANSWER_BYTES  # it holds a whole benchmark's answers


def field_name(written: object) -> str:
    """Return a field's name in lower case, with underscores for spaces."""
    return "_".join(str(written).lower().split())


@dataclass(frozen=True)
class FileEntry:
    """One question or reply. Field names are in any letter case; a blank field is absent."""

    place: str  # for messages
    fields: dict[str, Any]
    is_text: bool = False  # whether it is a row of CSV, whose values have no types

    @classmethod
    def at(cls, place: str, value: object) -> "FileEntry":
        if not isinstance(value, dict):
            raise InputError(f"{place} is not an object with named fields. Write it as one.")
        return cls(place, {field_name(name): field for name, field in value.items()})

    def get(self, *names: str) -> Any:
        """Return the first of these fields that has a value."""
        values = (self.fields.get(name) for name in names)
        stripped = (each.strip() if isinstance(each, str) else each for each in values)
        return next((each for each in stripped if each not in (None, "", [], {})), None)

    def data(self, *names: str) -> Any:
        """Return the first of these fields that is set, parsing a CSV cell's list or object.

        A data frame saves a list in Python's spelling, and other programs in JSON's.
        """
        value = self.get(*names)
        if self.is_text and isinstance(value, str) and value.startswith(("[", "{")):
            for read in (json.loads, ast.literal_eval):
                with contextlib.suppress(
                    MemoryError, RecursionError, SyntaxError, TypeError, ValueError
                ):
                    return well_formed(json.loads(json.dumps(read(value))))
        return value

    def text(self, *names: str) -> str | None:
        value = self.get(*names)
        if isinstance(value, dict | list):
            raise InputError(f"{self.place}: its {names[0]} is not text. Give one plain value.")
        return None if value is None else str(value)

    def part(self, name: str) -> "FileEntry":
        """Return a nested object as an entry. A plain value becomes that entry's id."""
        value = self.get(name)
        return FileEntry.at(self.place, value if isinstance(value, dict) else {"id": value})

    def entries(self, name: str) -> list["FileEntry"]:
        values = self.get(name) or []
        if not isinstance(values, list):
            raise InputError(f"{self.place}: its {name} are not a list. Write them as one.")
        return _numbered(self.place, values)

    @property
    def id(self) -> str | None:
        """The entry's id. 7.0, as a data frame with a gap in its column writes it, is read as 7."""
        id = self.text(*ID_FIELDS)
        return id and re.sub(r"^([0-9]+)\.0$", r"\1", id)

    @property
    def query(self) -> str | None:
        if isinstance(self.get("query"), dict):
            return self.part("query").text("sparql")
        return self.text(*QUERY_FIELDS)

    @property
    def wordings(self) -> list[tuple[str, str]]:
        """Each language and wording of the question, in any of the formats' shapes."""
        value = self.get(*QUESTION_FIELDS)
        if isinstance(value, dict) and "string" not in value:
            by_language = FileEntry.at(self.place, value)
            pairs = [(name, by_language.text(name)) for name in by_language.fields]
        elif isinstance(value, dict | list):
            wordings = value if isinstance(value, list) else [value]
            parts = [FileEntry.at(f"{self.place}: a wording", each) for each in wordings]
            pairs = [(each.text("language") or UNTAGGED, each.text("string")) for each in parts]
        else:
            pairs = [(self.text("language") or UNTAGGED, self.text(*QUESTION_FIELDS))]
        return [(language.lower().replace("_", "-"), text) for language, text in pairs if text]

    @property
    def qald_table(self) -> Table | None:
        """QALD's ``answers``: a list that holds one SPARQL result or, in QALD-5, the values."""
        answers = self.data("answers")
        results = [each for each in (answers if isinstance(answers, list) else [answers]) if each]
        if not results:
            return None
        if all(isinstance(each, dict) and each.keys() == {"string"} for each in results):
            return Table(("answer",), [(_untyped(str(each["string"])),) for each in results])
        try:
            (result,) = results
            return read_results(json.dumps(_with_true_columns(result)).encode())
        except (AttributeError, SparqlError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.place}: its answers are not one SPARQL JSON result. Write them as one."
            ) from error


def _untyped(value: str) -> Term:
    if re.fullmatch(r"https?://\S+", value):
        return Term("iri", value)
    if value in ("true", "false"):
        return Term("literal", value, XSD + "boolean")
    return Term("literal", value)


def _with_true_columns(result: dict[str, Any]) -> dict[str, Any]:
    """Return a SPARQL result whose head names the variables that its rows bind.

    In some published files the two differ.
    """
    if "boolean" in result:
        return {"boolean": {"true": True, "false": False}.get(str(result["boolean"]).lower())}
    if not result.keys() & {"head", "results"}:
        raise ValueError("it is no result")
    rows = (result.get("results") or {}).get("bindings") or []
    named = (result.get("head") or {}).get("vars") or []
    bound = dict.fromkeys(name for row in rows for name in row or {})
    columns = named if bound.keys() <= set(named) else list(bound)
    return {"head": {"vars": columns}, "results": {"bindings": rows}}


def read_entries(path: Path) -> tuple[FileEntry | None, list[FileEntry]]:
    """Read a file of questions or answers, and return an entry for each.

    Before the entries comes the object around the file's ``questions``, or None if it has none.
    """
    text = read_text(path, _LARGEST_FILE)
    if not text.strip():
        raise InputError(f"{path} is empty. Check that it was saved whole.")
    text = unfenced(text) or text
    if path.suffix.lower() in _DELIMITED and not re.match(r'\s*(\[\s*)?\{\s*"', text):
        return None, _rows_of_csv(path, text)
    try:
        document = _parse(text, path, 0)
    except _MoreFollows:
        lines = [(n, line) for n, line in enumerate(text.split("\n")) if line.strip()]
        return None, [
            FileEntry.at(f"{path}: line {n + 1}", _parse(line, path, n)) for n, line in lines
        ]
    return entries_in(path, document)


def entries_in(path: Path, document: object) -> tuple[FileEntry | None, list[FileEntry]]:
    """Return an entry for each question or answer in ``document``, the parsed file ``path``.

    Before the entries comes the object around the file's ``questions``, or None if it has none.
    The entries may be a list, the only list of objects in an object, or an object keyed by id.
    """
    if isinstance(document, list):
        return None, _numbered(str(path), document)
    whole = FileEntry.at(str(path), document)
    if "questions" in whole.fields:
        return whole, whole.entries("questions")
    if isinstance(document, dict) and not whole.fields.keys() & {*ID_FIELDS, *QUESTION_FIELDS}:
        lists = [
            v for v in document.values() if v and isinstance(v, list) and isinstance(v[0], dict)
        ]
        if len(lists) == 1 and not whole.fields.keys() & {"answer", "answers", "rows", "queries"}:
            return None, _numbered(str(path), lists[0])
        if document and all(isinstance(each, dict) for each in document.values()):
            return None, _numbered(str(path), [{"id": id} | each for id, each in document.items()])
    return None, [whole]


def _rows_of_csv(path: Path, text: str) -> list[FileEntry]:
    try:
        table = table_of_delimited(text)
    except NotATable as error:
        raise InputError(f"{path}: {error}") from error
    names = list(map(field_name, table.columns))
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}. Rename one.")
    rows = enumerate((dict(zip(names, row, strict=True)) for row in table.rows), 1)
    return [FileEntry(f"{path}: entry {n}", row, is_text=True) for n, row in rows]


def _numbered(place: str, values: list[Any]) -> list[FileEntry]:
    return [FileEntry.at(f"{place}: entry {n}", each) for n, each in enumerate(values, 1)]


class _MoreFollows(InputError):
    """A JSON value is followed by another."""


def _parse(text: str, path: Path, lines_above: int) -> Any:
    try:
        return well_formed(json.loads(text))
    except json.JSONDecodeError as error:
        kind = _MoreFollows if error.msg == "Extra data" else InputError
        raise kind(
            f"{path}: line {lines_above + error.lineno}, column {error.colno} is not valid JSON "
            f"({error.msg}). Write one JSON document, or one object on each line."
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: the JSON cannot be read ({error}). Simplify it.") from error
