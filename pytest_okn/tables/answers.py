"""Finding the answer in a file, in a model's final message, or in a tool's result."""

import re
from pathlib import Path

from pytest_okn.core.episode import Episode
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.core.thinking import has_thinking
from pytest_okn.core.thinking import reply_of
from pytest_okn.core.thinking import without_thinking
from pytest_okn.graph.source import CUT_OFF
from pytest_okn.tables.dates import with_iso_dates
from pytest_okn.tables.delimited import table_of_delimited
from pytest_okn.tables.delimited import table_of_export
from pytest_okn.tables.delimited import with_decimal_points
from pytest_okn.tables.json_tables import json_tables
from pytest_okn.tables.json_tables import load_json
from pytest_okn.tables.json_tables import table_of_json
from pytest_okn.tables.key_types import NO_KEY
from pytest_okn.tables.key_types import KeyTypes
from pytest_okn.tables.layout import without_title
from pytest_okn.tables.layout import without_totals
from pytest_okn.tables.markdown import markdown_tables
from pytest_okn.tables.shape import Line
from pytest_okn.tables.shape import NotATable
from pytest_okn.tables.shape import table_of_lines
from pytest_okn.util import limits
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import read_text
from pytest_okn.util.text import unfenced

_JSON = re.compile(r'\s*(?:\{|\[\s*[\[\]{"0-9])')
_ERROR_TEXT = re.compile(r"\W*(?:\w*(?:error|exception)|traceback|(?:query )?failed)\b", re.I)
_NOTE = re.compile(
    r"^[ \t#*_>(-]{0,20}(?:(?:side |foot)?notes?\b|n\.?b\b|p\.?s\b|aside\b|appendix\b|caveats?\b"
    r"|for (?:reference|comparison|context|completeness|information)\b"
    r"|(?:sources?|references)\W*$)",
    re.IGNORECASE | re.MULTILINE,
)
_CORRECTION = re.compile(
    r"\b(?:correct|revis|updat|final|actual|instead|mistake|wrong|fixed|answer(?: is|\W*$))",
    re.IGNORECASE | re.MULTILINE,
)
# Any text is valid CSV, so a tool's text must start with what can only be a header.
_HEADER = re.compile(
    r"\?\w+(?:\t\?\w+)*(?:\n|$)"  # SPARQL's TSV
    r'|(?:\w+|"\w+"|""|)(?:[,;\t](?:\w+|"\w+"))+\n|"\w+"\n'
)


def read_answer_file(path: Path, key: Table | None = None) -> Answer:
    """Return the table in a JSON, CSV, TSV or Markdown file. Raises ``InputError``.

    The types of ``key`` settle how a doubtful cell is read.
    """
    text = read_text(path, limits.ANSWER_BYTES)
    try:
        return _table_in_file(text, path.suffix.lower(), KeyTypes(key))
    except NotATable as error:
        raise InputError(f"{path}: {error}") from error


def _table_in_file(text: str, suffix: str, types: KeyTypes) -> Answer:
    if "\0" in text:
        raise NotATable("it holds a NUL byte, so it is not text. Save it as JSON or CSV.")
    if not text.strip():
        raise NotATable("it is empty. An answer with no rows still needs its header.")
    if suffix not in (".csv", ".tsv") and has_thinking(text):  # a model's reply, saved whole
        if answer := answer_in_message(text, types):
            return answer
        raise NotATable("it has no table outside the model's reasoning. Ask the model again.")
    if inside := unfenced(text):
        text, suffix = inside, ""
    if text.lstrip().startswith(("<?xml", "<sparql", "<!", "<html")):
        raise NotATable("this format is not read. Save it as JSON, CSV or a Markdown table.")
    if CUT_OFF in text:
        raise NotATable("the endpoint cut this result off with an error. Run the query again.")
    if suffix in (".json", ".srj") or _JSON.match(text):
        return _with_iso_dates(table_of_json(load_json(text, types)), types)
    if problem := excess(text):
        raise NotATable(f"it is {problem}. Shorten it.")
    tables = list(markdown_tables(text, types))
    if len(tables) > 1:
        lines = " and ".join(str(table.header.number) for table in tables[:2])
        raise NotATable(f"tables start on lines {lines}. Keep only the answer.")
    if tables:
        header, body = tables[0].header, [line for line in tables[0].body if line.filled]
        body = with_iso_dates(body, types)
        answer = table_of_lines(header, with_decimal_points(header, body, "|", types))
        return without_totals(answer, types)
    if suffix in (".md", ".markdown") or text.lstrip().startswith(("|", "```")):
        if answer := answer_in_message(text, types):
            return answer
        raise NotATable("there is no table. Put a line such as |---|---| under the header.")
    return without_totals(without_title(table_of_delimited(text, types), types), types)


def _with_iso_dates(answer: Answer, types: KeyTypes) -> Answer:
    if not types.days:
        return answer
    texts = ([cell if isinstance(cell, str) else "" for cell in row] for row in answer.rows)
    lines = with_iso_dates([Line(*each) for each in enumerate(texts, 1)], types, "row")
    rows = [
        [text or cell for text, cell in zip(line.cells, row, strict=True)]
        for line, row in zip(lines, answer.rows, strict=True)
    ]
    return Answer.model_construct(columns=answer.columns, rows=rows)


def answer_of(episode: Episode, key: Table | None = None) -> Answer | None:
    """Return what the agent submitted, or else the table in its final message."""
    return episode.submission or answer_in_message(reply_of(episode), KeyTypes(key))


def answer_in_message(text: str, types: KeyTypes = NO_KEY) -> Answer | None:
    """Return the last JSON or Markdown table outside the model's thinking and its closing notes.

    If that one is broken there is no answer: an earlier table may be a draft.
    """
    if excess(text):
        return None
    text = without_thinking(text).replace("\r\n", "\n")
    tables: dict[int, Answer | None] = {}  # by where each ends
    for end, answer in json_tables(text, types):
        tables.setdefault(end, answer)
    for table in markdown_tables(text, types):
        try:
            tables[table.end] = without_totals(table.leniently(), types)
        except NotATable:
            tables[table.end] = None
    ends = sorted(tables)
    while len(ends) > 1:
        before, last = tables[ends[-2]], tables[ends[-1]]
        is_another_draft = not before or not last or before.columns == last.columns
        if is_another_draft or not _is_an_aside(text[ends[-2] : ends[-1]]):
            break
        ends.pop()
    return tables[ends[-1]] if ends else None


def _is_an_aside(text: str) -> bool:
    """Whether the table that ends ``text`` is introduced as a note, and not as a correction."""
    lead_in = text.partition("|")[0].partition("{")[0].partition("```")[0].rstrip("[ \n")
    return bool(_NOTE.search(lead_in.rpartition("\n\n")[2])) and not _CORRECTION.search(lead_in)


def excess(text: str) -> str | None:
    """Return the size limit that a text exceeds, in words, or None."""
    if len(text) > limits.ANSWER_BYTES:
        return f"over the limit of {limits.in_mib(limits.ANSWER_BYTES)}"
    if text.count("\n") > limits.ANSWER_LINES:
        return f"over the limit of {limits.ANSWER_LINES:,} lines"
    return None


def answer_in_payload(payload: object) -> Answer | None:
    """Return the table in a tool's result; None if there is none, or the result holds an error."""
    try:
        return _table_in_text(payload) if isinstance(payload, str) else table_of_json(payload)
    except NotATable:
        return None


def _table_in_text(text: str) -> Answer | None:
    text = text.replace("\r\n", "\n").lstrip()
    if CUT_OFF in text:
        return None
    if _JSON.match(text):
        return table_of_json(load_json(text))
    if excess(text):
        return None
    tables = list(markdown_tables(text))
    if _ERROR_TEXT.match(text) and not (tables and tables[0].header.number == 1):
        return None
    if tables:
        return tables[0].strictly() if len(tables) == 1 else None
    return table_of_export(text) if _HEADER.match(text) else None
