"""Reading a saved call, in the shapes that many servers share. Their dialects know the rest."""

import contextlib
import json
import re
from collections.abc import Collection
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from typing import NamedTuple

from pytest_okn.core.table import Answer
from pytest_okn.core.tools import Fault
from pytest_okn.core.tools import ToolCall
from pytest_okn.graph.source import CUT_OFF
from pytest_okn.query.lexer import form_of
from pytest_okn.query.lexer import keywords
from pytest_okn.query.lexer import tokens
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import parse
from pytest_okn.tables.answers import answer_in_payload
from pytest_okn.tables.answers import excess
from pytest_okn.tables.delimited import table_of_export
from pytest_okn.tables.shape import NotATable
from pytest_okn.util.text import FENCE
from pytest_okn.util.text import fenced_blocks
from pytest_okn.util.text import json_or_text
from pytest_okn.util.text import one_line

CUT_OFF_REPLY = "The endpoint gave up in mid-reply."

_MESSAGE_LENGTH = 200
_QUERY_ARGUMENT = re.compile(r"sparql|query|^q$", re.IGNORECASE)
_SPARQL_ARGUMENT = re.compile(r"sparql(?:_?(?:query|text|string))?", re.IGNORECASE)
_ERROR_FIELDS = ("error", "exception", "error_message", "errormessage")
_WRAPPERS = ("result", "results", "response", "data", "output")
_ERROR_TEXT = re.compile(
    r"\s*(?:[^\n,\t|]{0,60}\b(?:error|exception|failed)\b[^\n,\t|]{0,80}:|query failed\b)", re.I
)
# A query's reply that has no table need not be so plain about it.
_TROUBLE = re.compile(
    r"(?<!\bno )(?<!\b0 )(?<!without )(?:error|exception|fail(?:ed|ure)|timed? ?out|unavailable"
    r"|unreachable|refused|denied|bad gateway|too many requests|could ?n[o']t|unable to"
    r"|(?:is|was|went|seems|be|currently) down|offline|outage|maintenance|overloaded|too busy"
    r"|(?:not|n't) (?:available|reachable|respond|answer)|no (?:response|reply)|went wrong"
    r"|can(?:no|')t (?:be )?(?:connect|reach)|(?:try again|retry) (?:later|in )|rate.limit"
    r"|(?:HTTP|status|code)\W{1,3}(?:429|5\d\d)\b)",
    re.IGNORECASE,
)
_SENTENCE_LENGTH = 300
_TRUNCATION_FLAGS = ("truncated", "is_truncated", "isTruncated", "has_more", "hasMore")
_GRAPH_ARGUMENT = re.compile(
    r"(?:(?:default|named|knowledge)[-_]?)?(?:graph|kg|dataset)s?(?:[-_]?(?:name|uri|iri|id)s?)?",
    re.IGNORECASE,
)
# How a field's name, or a note, says that the rows are not just those of the query as it was sent.
_ALTERED = re.compile(
    r"expan[ds]|rewrit|rewrote|infer(?:red|ence)|truncat|partial|incomplete|sampled|capped|omitted"
    r"|(?<![a-z])cut(?![a-z])|cursor|next[-_ ]?(?:page|offset)|(?:has|are)[-_ ]?more"
    r"|more (?:rows|results)|limit(?:ed|[-_ ]?(?:reached|applied|hit))|(?:first|showing|top) \d+",
    re.IGNORECASE,
)
_CUT_NOTE = re.compile(r"\btruncated\W*$|\b\d+ (?:more )?(?:rows|results)\b|\bshowing \d", re.I)
_TOTAL = re.compile(r"total(?:_?(?:count|rows|results))?", re.IGNORECASE)
_NOTES = ("note", "notes", "notice", "message", "hint", "warning", "warnings", "status")
_SHOWN_OF_ALL = re.compile(
    r"\b(?:first|showing|top) (\d+)(?: rows| results)? (?:out )?of (\d+)", re.IGNORECASE
)


class CallFailure(NamedTuple):
    """An error that a reply reports, and the query that it is about."""

    message: str
    query: str | None = None  # as the server got it


class CallReading:
    """A tool call with its reply parsed: the query sent, and the table or failure returned."""

    def __init__(self, call: ToolCall) -> None:
        self.call = call
        self.query_argument = _sparql_argument(call)
        self.query: str | None = call.sent[self.query_argument] if self.query_argument else None

    @cached_property
    def payload(self) -> Any:
        """The whole reply as data, or as text if it is not JSON."""
        return self.call.result.payload

    @property
    def fields(self) -> dict[str, Any]:
        """The reply's fields by name. There are none unless it is a JSON object."""
        return self.payload if isinstance(self.payload, dict) else {}

    @cached_property
    def failure(self) -> CallFailure | None:
        """The failure of the call as a whole, if any, whether or not the server set ``isError``."""
        result = self.call.result
        if error := _error_in(self.payload):
            return CallFailure(error, self.query)
        if result.is_error:
            return CallFailure(result.text or "The tool failed, and gave no reason.", self.query)
        if any(map(is_cut_off, (self.payload, *result.texts))):
            return CallFailure(CUT_OFF_REPLY, self.query)
        reason = next(filter(None, map(self._trouble_in, self._parts())), None)
        return CallFailure(reason, self.query) if reason and not self.table else None

    @cached_property
    def table(self) -> Answer | None:
        """The table found anywhere in the reply. None if there is none, or several that differ."""
        if table := answer_in_payload(self.payload):
            return table
        parts = list(self._parts())
        if any(isinstance(part, str) and _ERROR_TEXT.match(part) for part in parts):
            return None  # a table after an error is an example, or a list of choices
        tables = [table for table in map(answer_in_payload, parts) if table]
        tables = tables or [table for table in map(self._table_of_variables, parts) if table]
        if tables:
            return tables[0] if all(table == tables[0] for table in tables) else None
        # The SDK sends a list as one block for each item.
        items = [json_or_text(text) for text in self.call.result.texts]
        is_list = len(items) > 1 and all(isinstance(item, dict) for item in items)
        return answer_in_payload(items) if is_list else None

    def _table_of_variables(self, part: object) -> Answer | None:
        """Return text as CSV if its header names the query's variables.

        Nothing else tells a table of one column, or of no rows, from a few lines of prose.
        """
        if not (self.query and isinstance(part, str)) or excess(part) or is_cut_off(part):
            return None
        names = re.findall(r"[^\s,;\"]+", part.partition("\n")[0])
        variables = {each.name for each in parse(self.query).find_all(Var)}
        if not names or not variables.issuperset(names):
            return None
        with contextlib.suppress(NotATable):
            table = table_of_export(part)
            ends_in_a_note = len(names) == 1 and _CUT_NOTE.search(part.rstrip().rpartition("\n")[2])
            return None if ends_in_a_note else table
        return None

    @property
    def is_truncated(self) -> bool:
        """Whether the server says that its table is only the start of the result."""
        for part in self._parts():
            if isinstance(part, dict) and any(map(part.get, _TRUNCATION_FLAGS)):
                return True
            if isinstance(part, str) and self.table:
                ends = f"{part[:_SENTENCE_LENGTH]}\n{part[-_SENTENCE_LENGTH:]}".replace(",", "")
                rows = str(len(self.table.rows))
                if any(shown == rows != total for shown, total in _SHOWN_OF_ALL.findall(ends)):
                    return True
        return False

    def says_rows_differ(self, apart_from: Collection[str] = ()) -> bool:
        """Return whether the reply says that it cut, expanded or otherwise changed the result.

        ``apart_from`` names fields that the caller reads for itself.
        """
        rows = self.table.rows if self.table else []

        def says_so(name: str, value: object) -> bool:
            if not value or name in apart_from:
                return False
            if _TOTAL.fullmatch(name):
                return str(value) != str(len(rows))
            if name in ("meta", "metadata", "pagination") and isinstance(value, dict):
                return any(says_so(str(inner), each) for inner, each in value.items())
            return bool(_ALTERED.search(as_text(value) if name.lower() in _NOTES else name))

        values = {*(self.table.columns if self.table else ()), *(str(c) for r in rows for c in r)}
        for part in self._parts():
            if isinstance(part, dict) and any(says_so(str(n), v) for n, v in part.items()):
                return True
            if isinstance(part, str):
                own = {word for value in values for word in _ALTERED.findall(value)}
                if set(_ALTERED.findall(FENCE.sub("", part))) - own:
                    return True
        return self.is_truncated

    def _parts(self) -> Iterator[object]:
        """Yield the payload and each text block, and whatever is wrapped or fenced in them."""
        result = self.call.result
        texts = result.texts if result.whole is None else []
        for part in (self.payload, *(json_or_text(text) for text in texts if text != self.payload)):
            yield from _unwrapped(part)

    def _trouble_in(self, part: object) -> str | None:
        if isinstance(part, dict):
            note = part.get("message") or part.get("detail")
            return _error_in(part) or (self._trouble_in(note) if isinstance(note, str) else None)
        if not isinstance(part, str):
            return None
        first_line = part.lstrip()[:_SENTENCE_LENGTH].partition("\n")[0]
        is_sentence = self.query and " " in first_line  # and not a header, such as error,meaning
        says_so = _ERROR_TEXT.match(part) or (is_sentence and _TROUBLE.search(first_line))
        return part if says_so else None


def _unwrapped(part: object, room: int = 3) -> Iterator[object]:
    yield part
    inner: list[object] = []
    if isinstance(part, str):
        inner = [json_or_text(text) for text in fenced_blocks(part)]
        if not inner and (start := re.search(r"[\s:][\[{]", part[:_SENTENCE_LENGTH])):
            inner = [
                each
                for each in [json_or_text(part[start.end() - 1 :])]
                if not isinstance(each, str)
            ]
    elif isinstance(part, dict) and not answer_in_payload(part):
        inner = [json_or_text(part[name]) for name in (*_WRAPPERS, "rows") if part.get(name)]
    for each in inner if room else ():
        yield from _unwrapped(each, room - 1)


def _error_in(part: object) -> str | None:
    """Return the error that a JSON object reports, under any of the usual names."""
    if not isinstance(part, dict):
        return None
    fields = {str(name).lower(): value for name, value in part.items()}
    errors = fields.get("errors")
    error = next(filter(None, map(fields.get, _ERROR_FIELDS)), None)
    error = error or (errors if isinstance(errors, list | str) else None)
    if error and error is not True:
        return as_text(error)
    has_failed = (
        any(flag is True for flag in (error, fields.get("iserror"), fields.get("is_error")))
        or any(fields.get(flag) is False for flag in ("ok", "success"))
        or str(fields.get("status")).lower() in ("error", "failed", "failure")
    )
    return as_text(fields.get("message") or fields.get("detail") or part) if has_failed else None


def _sparql_argument(call: ToolCall) -> str | None:
    """Return the name of the argument that holds SPARQL, judged by its name and its text.

    The name alone is not enough: a search tool also has a ``query``.
    """
    for name, value in call.sent.items():
        is_candidate = isinstance(value, str) and _QUERY_ARGUMENT.search(name)
        if is_candidate and (_SPARQL_ARGUMENT.fullmatch(name) or _reads_as_sparql(value)):
            return name
    texts = ((name, value) for name, value in call.sent.items() if isinstance(value, str))
    return next((name for name, text in texts if _opens_as_a_query(text)), None)


def names_graphs(argument: str) -> bool:
    """Return whether an argument's name says that it chooses the graphs to query."""
    return bool(_GRAPH_ARGUMENT.fullmatch(argument))


def _opens_as_a_query(text: str) -> bool:
    """Return whether ``text`` is SPARQL from its start, unlike a note that quotes a query."""
    first = next(iter(keywords(text)), None) if "{" in text else None
    return first in ("PREFIX", "BASE", "SELECT", "ASK") and _reads_as_sparql(text)


def _reads_as_sparql(text: str) -> bool:
    """Return whether ``text`` is meant as SPARQL, typos and all. "Describe foot drop" is not."""
    found = list(tokens(text))
    has_terms = any(token.kind in ("variable", "iri") for token in found)
    has_braces = any(token.text == "{" for token in found)
    return has_terms + has_braces + (form_of(text) is not None) >= 2


def is_cut_off(text: object) -> bool:
    """Return whether ``text`` has the notice that an endpoint appends on giving up in mid-reply."""
    return isinstance(text, str) and f"\n{CUT_OFF}" in text.replace("\n ", "\n")


def agent_fault(kind: str, message: str) -> Fault:
    return Fault(party="agent", kind=kind, message=one_line(message, _MESSAGE_LENGTH))


def upstream_fault(kind: str, message: str) -> Fault:
    return Fault(party="upstream", kind=kind, message=one_line(message, _MESSAGE_LENGTH))


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
