"""Whether one call gave two results, and how they differ. A replay and a comparison both ask here.

Rows may come in any order unless the query orders them. Timings, request ids and the date of the
request are no difference, but a table's cells are always data.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from datetime import date
from datetime import timedelta
from functools import cached_property
from typing import Literal
from typing import NamedTuple

from pytest_okn.core.episode import Episode
from pytest_okn.core.table import Answer
from pytest_okn.core.tools import ToolCall
from pytest_okn.gateway.blame import classify
from pytest_okn.gateway.dialects import has_failed
from pytest_okn.gateway.dialects import table_in
from pytest_okn.gateway.reading import CallReading
from pytest_okn.gateway.submission import SUBMIT_ANSWER
from pytest_okn.graph.ties import sort_columns
from pytest_okn.query.nodes import Select
from pytest_okn.query.tree import parse
from pytest_okn.util.text import counted
from pytest_okn.util.text import digest
from pytest_okn.util.text import json_or_text
from pytest_okn.util.text import marked_lines
from pytest_okn.util.text import one_line

Way = Literal["fails", "works", "empty", "fewer", "more", "rows", "order", "wording"]

_UNIT = r"(?:ms|millis|milliseconds|s|secs?|seconds|us|ns)"
_OF_THE_REQUEST = (
    rf"(?:elapsed|took|latency|timings?|(?:query|exec|execution|response|processing|total)[ _-]?"
    rf"(?:time|duration)|elapsed[ _-]?time|runtime(?=_))(?:[ _-]?{_UNIT})?"
    rf"|(?:time|duration)[ _-]?{_UNIT}"
    r"|(?:x-)?(?:request|req|trace|span|correlation|session|query|call)[ _-]?(?:uu)?id"
    r"|(?:generated|retrieved|fetched|executed|requested|queried|served)[ _-]?at"
)
# Elsewhere these may be data: a film has a duration.
_BESIDE_A_TABLE = re.compile(r"time|timestamp|duration|runtime|date|id|ms|seconds", re.IGNORECASE)
_TABLE_FIELDS = frozenset({"rows", "data", "bindings", "columns", "vars"})
_TIME_TAKEN = re.compile(
    rf"(?:\b(?:took|in|after|elapsed|time:)\s+|\()\d[\d.]*\s?{_UNIT}\b", re.IGNORECASE
)
_TIME_OF_DAY = r"(?:[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d)?)?"
_SHOWN_LINES = 5
# The gateway itself refused these calls or cut them short, so no result is the server's.
_NEVER_ANSWERED = frozenset({"unknown-tool", "limit", "over-budget", "timeout", "too-large"})


class Difference(NamedTuple):
    """How a call's later result differs from its earlier one."""

    way: Way
    words: str  # such as "query gave 318 rows, and now gives 62"
    gone: Sequence[str] = ()
    new: Sequence[str] = ()

    def lines(self) -> list[str]:
        """Return the first few rows or fields that went and that came, as a diff shows them."""
        return marked_lines({"-": self.gone, "+": self.new}, _SHOWN_LINES, 200)


class Reply:
    """A call's result, read for comparing.

    ``sent`` is when the call's episode began, in ISO 8601. ``ignore`` names more fields and columns
    to leave out.
    """

    def __init__(self, call: ToolCall, sent: str, ignore: Sequence[str] = ()) -> None:
        self.call = call
        self.reading = CallReading(call)
        self._sent = sent
        self._ignore = ignore

    @cached_property
    def failure(self) -> str | None:
        """The error's message, if the call failed."""
        if not (self.call.result.fault or has_failed(self.reading)):
            return None
        fault = classify(self.call.model_copy(update={"evidence": None}))
        return fault.message if fault else one_line(self.call.result.text)

    @cached_property
    def table(self) -> Answer | None:
        return None if self.failure else table_in(self.reading)

    @property
    def columns(self) -> list[str]:
        """The sorted names of the table's columns, without those that the comparison ignores."""
        names = self.table.columns if self.table else []
        return sorted(name for name in names if name not in self._ignore)

    def rows(self, columns: Sequence[str]) -> list[str]:
        """Return a line of text for each row. A blank node is ``[]``, since its label varies."""
        assert self.table
        places = sorted(map(self.table.columns.index, columns), key=self.table.columns.__getitem__)
        return [
            " ".join("[]" if str(row[at]).startswith("_:") else _json(row[at]) for at in places)
            for row in self.table.rows
        ]

    def rest(self) -> list[str]:
        """Return a line for each field, item or line of text that is not in the table."""
        result = self.call.result
        if result.whole is None and result.structured is None and len(result.texts) > 1:
            parts = list(map(json_or_text, result.texts))
        else:
            parts = [self.reading.payload]
        lines = [line for part in parts for line in self._lines(part, "")]
        images = (block for block in result.content if "data" in block)
        return lines + [f"{block.get('type')} {digest(block)}" for block in images]

    def steady(self, text: str) -> str:
        """Return ``text`` without what varies between calls: timings, request ids and the date."""
        return _TIME_TAKEN.sub("...", self._passing.sub("...", text))

    @cached_property
    def _fields(self) -> re.Pattern[str]:
        names = "|".join([_OF_THE_REQUEST, *map(re.escape, self._ignore)])
        return re.compile(f"(?:{names})", re.IGNORECASE)

    @cached_property
    def _passing(self) -> re.Pattern[str]:
        day = date.fromisoformat(self._sent[:10])  # the server may be in any time zone
        days = "|".join(str(day + timedelta(days=shift)) for shift in (-1, 0, 1))
        field = rf"\b{self._fields.pattern}[\"']?\s*[:=]\s*\S+"
        return re.compile(f"{field}|(?:{days}){_TIME_OF_DAY}", re.IGNORECASE)

    def _lines(self, value: object, path: str) -> Iterator[str]:
        if isinstance(value, dict):
            for name, inner in value.items():
                is_of_table = self.table and name in _TABLE_FIELDS and isinstance(inner, list)
                is_passing = self.table and _BESIDE_A_TABLE.fullmatch(name)
                if not (is_of_table or is_passing or self._fields.fullmatch(name)):
                    yield from self._lines(inner, f"{path}{name}: ")
        elif isinstance(value, list):
            for item in () if self.table and not path else value:
                if isinstance(item, list):  # a row, whose cells keep their places
                    yield f"{path}{_json(item)}"
                else:
                    yield path + "; ".join(sorted(self._lines(item, "")))
        elif isinstance(value, str):
            lines = filter(None, map(str.strip, value.splitlines()))
            yield from (path + self.steady(line) for line in lines if not self._is_a_row(line))
        else:
            yield f"{path}{_json(value)}"

    def _is_a_row(self, line: str) -> bool:
        """Return whether a line of text may be a row of the table, as Markdown, CSV or TSV."""
        first = re.split(r"[,;\t]", line, maxsplit=1)[0].strip('"<>')
        return bool(self.table) and (line.startswith("|") or first in self._first_cells)

    @cached_property
    def _first_cells(self) -> set[str]:
        return {str(row[0]) for row in self.table.rows if row} if self.table else set()


def difference(before: Reply, now: Reply) -> Difference | None:
    """Return how two results of one call differ, or None if they are the same."""
    tool = one_line(before.call.tool)
    if dict(before.call.result) == dict(now.call.result):  # the usual case needs no parsing
        return None
    if before.failure or now.failure:
        return _of_failures(tool, before, now)
    if before.table and now.table and (found := _of_tables(tool, before, now)):
        return found
    if bool(before.table) != bool(now.table):
        gone, came = (
            each.rows(each.columns) if each.table else each.rest() for each in (before, now)
        )
        return Difference(
            "rows", f"{tool} gave {_size(before)}, and now gives {_size(now)}", gone, came
        )
    gone, came = _gone_and_new(before.rest(), now.rest())
    what = "the same rows, with other details" if now.table else "other text or fields"
    return Difference("wording", f"{tool} gives {what}", gone, came) if gone or came else None


def answered_calls(episode: Episode) -> list[ToolCall]:
    """Return the episode's calls that its server answered."""
    return [
        call
        for call in episode.calls
        if call.tool != SUBMIT_ANSWER.name
        and not (call.result.fault and call.result.fault.kind in _NEVER_ANSWERED)
    ]


def shown_call(call: ToolCall) -> str:
    """Return the tool's name and its arguments as JSON, on one line."""
    return f"{one_line(call.tool)} {_json(call.sent)}"


def _of_failures(tool: str, before: Reply, now: Reply) -> Difference | None:
    if not now.failure:
        return Difference("works", f"{tool} failed, and now works", [before.failure or ""])
    if not before.failure:
        gave = f"gave {_size(before)}" if before.table else "worked"
        return Difference("fails", f"{tool} {gave}, and now fails: {now.failure}")
    if before.steady(before.failure) == now.steady(now.failure):
        return None
    return Difference("wording", f"{tool} fails in other words", [before.failure], [now.failure])


def _of_tables(tool: str, before: Reply, now: Reply) -> Difference | None:
    old, new = before.rows(before.columns), now.rows(now.columns)
    gone, came = _gone_and_new(old, new)
    if len(old) != len(new):
        way: Way = "more" if len(new) > len(old) else "fewer" if new else "empty"
        return Difference(way, f"{tool} gave {_size(before)}, and now gives {len(new)}", gone, came)
    if before.columns != now.columns:
        were, are = (one_line(", ".join(each.columns)) for each in (before, now))
        return Difference(
            "rows", f"{tool} gave the columns {were}, and now gives {are}", gone, came
        )
    query = _sorted_select(before)
    if gone:
        words = f"{tool} gave {_size(before)}, and now gives other values in {len(gone)}"
        if query and _may_be_another_tie(query, before, now):
            words += ", though they may only be another side of a tie at its LIMIT"
        return Difference("rows", words, gone, came)
    keys = query and (sort_columns(query, before.columns) or before.columns)
    if keys and before.rows(keys) != now.rows(keys):
        return Difference("order", f"{tool} gives its {_size(now)} in another order", old, new)
    return None


def _sorted_select(reply: Reply) -> Select | None:
    """Return the call's query, if it is a SELECT with an ORDER BY."""
    root = parse(reply.reading.query).root if reply.reading.query else None
    return root if isinstance(root, Select) and root.order_by else None


def _may_be_another_tie(query: Select, before: Reply, now: Reply) -> bool:
    """Return whether two results of ``query`` could differ only in the tied rows its LIMIT kept."""
    keys = sort_columns(query, before.columns)
    if len(keys) < len(query.order_by):
        return False
    ranks = before.rows(keys)
    sure = ranks.index(ranks[-1])
    old, new = (Counter(each.rows(each.columns)[:sure]) for each in (before, now))
    return query.limit == len(ranks) and ranks == now.rows(keys) and old == new


def _gone_and_new(before: Iterable[str], now: Iterable[str]) -> tuple[list[str], list[str]]:
    old, new = Counter(before), Counter(now)
    return list((old - new).elements()), list((new - old).elements())


def _size(reply: Reply) -> str:
    return counted(len(reply.table.rows), "row") if reply.table else "no table"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
