"""Tables written as JSON."""

import contextlib
import itertools
import json
import math
import re
from collections.abc import Iterator
from typing import Any

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Cell
from pytest_okn.tables.key_types import NO_KEY
from pytest_okn.tables.key_types import KeyTypes
from pytest_okn.tables.shape import BrokenTable
from pytest_okn.tables.shape import NotATable
from pytest_okn.tables.shape import check_size
from pytest_okn.util import limits
from pytest_okn.util.text import well_formed

_ERROR_FIELDS = ("error", "errors", "batch_errors", "exception")
_FORMS = 'Write {"columns": [...], "rows": [[...], ...]}, a list of objects, or SPARQL results.'
_START = re.compile(r'\{\s*"|\[\s*\{|^\[\][ \t]*$', re.MULTILINE)
_TOKEN = re.compile(
    r'([\[{])|([\]}])|"[^"\\\n]*(?:\\.[^"\\\n]*)*"|[\s,:0-9.eE+-]+|true|false|null|NaN|Infinity'
)
_BRACKETED = re.compile(r"\s*[\[{].*[\]}]\s*", re.DOTALL)
_TABLE_START = re.compile(r'\[\s*\{\s*"|\{\s*"(?:columns|rows|head)"')


def load_json(text: str, types: KeyTypes = NO_KEY) -> Any:
    """Parse JSON. Raises ``NotATable`` if it is invalid or repeats a key."""

    def number(spelling: str) -> float | str:
        """Parse a float, unless the key has it as text: the version 1.10 would become 1.1."""
        return spelling if types.is_text(spelling) else float(spelling)

    try:
        value = json.loads(text, object_pairs_hook=_without_repeats, parse_float=number)
        return well_formed(value) if "\\u" in text else value
    except json.JSONDecodeError as error:
        raise NotATable(
            f"line {error.lineno}, column {error.colno} is not valid JSON ({error.msg}). Fix it."
        ) from error
    except RecursionError as error:
        raise NotATable(f"the JSON is nested too deeply. {_FORMS}") from error
    except ValueError as error:
        raise NotATable("a JSON number has too many digits. Write it as a string.") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        seen = set()
        for name, _ in pairs:
            if name in seen:
                raise BrokenTable(f"a JSON object has the key {name!r} twice. Rename one.")
            seen.add(name)
    return fields


def table_of_json(value: object) -> Answer:
    """Return a JSON value as a table. Raises ``NotATable``."""
    if isinstance(value, list) and all(isinstance(row, dict) for row in value):
        if len(value) == 1 and value[0].keys() <= {*_ERROR_FIELDS, "message", "status"}:
            _refuse_errors(value[0])
        return table_of_rows(None, value)
    if not isinstance(value, dict):
        raise NotATable(f"the JSON is not a table. {_FORMS}")
    fields = {str(name).lower(): field for name, field in value.items()}
    _refuse_errors(fields)
    head, results = fields.get("head"), fields.get("results")
    if isinstance(results, dict) and "bindings" in results:
        return table_of_rows(
            head.get("vars") if isinstance(head, dict) else None, results["bindings"]
        )
    if isinstance(fields.get("boolean"), bool):
        return table_of_rows(["boolean"], [[fields["boolean"]]])
    columns = fields.get("columns", fields.get("vars"))
    rows = fields.get("rows", fields.get("data"))
    if columns is None or rows is None:
        raise NotATable(f"the JSON is not a table. {_FORMS}")
    return table_of_rows(columns, rows)


def _refuse_errors(fields: dict[str, Any]) -> None:
    if any(map(fields.get, _ERROR_FIELDS)) or str(fields.get("status")).lower() == "error":
        raise NotATable("the JSON reports an error, so it is no result. Run the query again.")


def unquoted(value: object) -> object:
    """Parse a string that holds a JSON list or object, as models often send. Keep all else."""
    if isinstance(value, str) and _BRACKETED.fullmatch(value):
        with contextlib.suppress(NotATable):
            return load_json(value)
    return value


def table_of_rows(columns: object, rows: object) -> Answer:
    """Build a table from JSON columns and rows.

    Rows are lists or objects, or bare values under one column. Raises ``BrokenTable``.
    """
    if not isinstance(rows, list):
        raise BrokenTable("the rows are not a list. Write them as [[...], ...].")
    if columns is None:
        columns = list({name: None for row in rows if isinstance(row, dict) for name in row})
    if not isinstance(columns, list) or not all(isinstance(name, str) for name in columns):
        raise BrokenTable('the columns are not a list of names. Write them as ["name", ...].')
    check_size(len(rows), len(columns))
    if _are_plain(rows, len(columns)):
        return Answer.model_construct(columns=columns, rows=rows)
    names = set(columns)
    table = []
    for number, row in enumerate(rows, 1):
        if row is None:  # how QLever writes a row with nothing bound
            row = {}
        if isinstance(row, dict) and row.keys() <= names:
            row = [row.get(name) for name in columns]
        elif not isinstance(row, dict | list) and not _BRACKETED.fullmatch(str(row)):
            row = [row]
        if not isinstance(row, list) or len(row) != len(columns):
            raise BrokenTable(
                f"row {number} does not fit the {len(columns)} column(s). "
                "Give every row one value for each column."
            )
        table.append([_cell(value, number) for value in row])
    return Answer.model_construct(columns=columns, rows=table)


def _are_plain(rows: list[Any], width: int) -> bool:
    """Return whether the rows need no conversion, which spares a long result its copies."""
    if set(map(type, rows)) != {list} or set(map(len, rows)) != {width}:
        return False
    return set(map(type, itertools.chain.from_iterable(rows))) <= {str, int, bool, type(None)}


def _cell(value: object, row: int) -> Cell:
    if isinstance(value, dict) and "value" in value:  # a term of SPARQL results
        is_triple = value.get("type") == "triple"  # it is held as its JSON, as a key's is
        value = json.dumps(value["value"]) if is_triple else value["value"]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # stored as a float, it would come back as null
    if value is None or isinstance(value, str | int | float):
        return value
    raise BrokenTable(f"row {row} has a list or an object in a cell. Give plain values.")


def json_tables(text: str, types: KeyTypes = NO_KEY) -> Iterator[tuple[int, Answer | None]]:
    """Yield the end offset of each JSON table in prose, and the table, or None if broken."""
    position = 0
    while start := _START.search(text, position):
        position = _end_of_json(text, start.start())
        try:
            value = load_json(text[start.start() : position], types)
        except NotATable:
            if _TABLE_START.match(text, start.start()):
                yield position, None
        else:
            for table in _tables_within(value):
                yield position, table


def _end_of_json(text: str, position: int) -> int:
    """Return where the brackets close or the text stops being JSON. No character is read twice."""
    depth = 0
    while token := _TOKEN.match(text, position):
        position = token.end()
        depth += bool(token[1]) - bool(token[2])
        if not 0 < depth <= limits.JSON_DEPTH:
            break
    return position


def _tables_within(value: object, room: int = limits.JSON_DEPTH) -> Iterator[Answer | None]:
    """Yield each table in a JSON value, or None for a broken one.

    Models wrap a table in ``{"answer": ...}``, or in the tool call they meant to make.
    """
    try:
        yield table_of_json(value)
    except BrokenTable:
        yield None
    except NotATable:
        if room and isinstance(value, dict) and not any(map(value.get, _ERROR_FIELDS)):
            for field in _wrapped(value):
                yield from _tables_within(field, room - 1)


def _wrapped(wrapper: dict[str, Any]) -> list[object]:
    """Return the values in a JSON object that may hold a table.

    That is ``answer`` or ``arguments`` alone if present, or else each non-empty list or object.
    """
    for name in ("answer", "arguments"):
        if isinstance(named := unquoted(wrapper.get(name)), dict | list):
            return [named]
    return [field for field in wrapper.values() if field and isinstance(field, dict | list)]
