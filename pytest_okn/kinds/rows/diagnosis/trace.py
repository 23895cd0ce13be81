"""An episode's calls for data, and which of their queries the answer came from."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from typing import Self

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.core.tools import ToolCall
from pytest_okn.gateway.blame import classify
from pytest_okn.gateway.dialects import has_failed
from pytest_okn.gateway.dialects import queries_in
from pytest_okn.gateway.dialects import table_in
from pytest_okn.gateway.reading import CallReading
from pytest_okn.gateway.submission import SUBMIT_ANSWER
from pytest_okn.graph.dataset import also_over
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.query.lexer import is_iri

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
MOST_COMPARED = 30  # of the latest results


class Lookup(NamedTuple):
    """A call that asked for data, and what came of it."""

    number: int  # among the episode's calls, from 1
    tool: str
    query: str | None = None
    table: Answer | None = None
    failure: str | None = None
    graphs: tuple[str, ...] = ()  # the IRIs of those that the call named beside its query

    @property
    def as_run(self) -> str | None:
        """The call's query with a FROM for each of ``graphs``, or None if it sent no query.

        A diagnosis must start from this text, so that its queries read the graphs that the call
        did.
        """
        return self.query and also_over(self.query, self.graphs)


@dataclass
class Trace:
    """An episode's tool calls, read as requests for data."""

    calls: Sequence[ToolCall] = ()
    is_whole: bool = False  # False for an answer made elsewhere, whose calls are not known

    @classmethod
    def of_query(cls, query: str, table: Answer | None = None, failure: str | None = None) -> Self:
        """Return the trace of an answer that is one query, with its result or its error."""
        trace = cls()
        trace.lookups = [Lookup(1, "query", query, table, failure)]
        return trace

    @functools.cached_property
    def lookups(self) -> list[Lookup]:
        """Every call but those that hand in an answer."""
        calls = enumerate(self.calls, 1)
        return [_lookup(number, call) for number, call in calls if call.tool != SUBMIT_ANSWER.name]

    @property
    def arguments(self) -> str:
        """The arguments of the calls that ran no query, as one text."""
        calls = (self.calls[each.number - 1] for each in self.lookups if each.query is None)
        return " ".join(str(value) for call in calls for value in call.sent.values())

    def query_behind(self, answer: Answer | None) -> str | None:
        """Return the query whose result is the answer, or else the last one."""
        queries = self.queries
        source = self.source_of(answer) if answer and len(queries) > 1 else None
        return (source or queries[-1]).query if queries else None

    @property
    def queries(self) -> list[Lookup]:
        """The calls that sent a SPARQL query."""
        return [each for each in self.lookups if each.query is not None]

    def source_of(self, answer: Answer) -> Lookup | None:
        """Return the latest query whose result is the answer, or else has it among its columns."""
        ran = [each for each in reversed(self.queries) if each.table][:MOST_COMPARED]
        if same := next((e for e in ran if e.table and e.table.rows == answer.rows), None):
            return same
        given = Expected(as_table(answer), is_generous=True)

        def gives(table: Answer) -> bool:
            # The fuller spelling is the key's side, so try both ways round.
            return 1 in (given.lenient(table).f1, Expected(as_table(table)).strict(answer).f1)

        return next((each for each in ran if each.table and gives(each.table)), None)


def _lookup(number: int, call: ToolCall) -> Lookup:
    reading = CallReading(call)
    query = next(reversed(queries_in(reading)), None)
    if not has_failed(reading):
        return Lookup(number, call.tool, query, table_in(reading))
    fault = classify(call)
    return Lookup(number, call.tool, query, failure=fault.message if fault else call.result.text)


def as_table(answer: Answer) -> Table:
    """Turn an answer's cells into RDF terms, so that other rows can be scored against it.

    A cell that looks like an IRI or a number becomes one, and any other a plain string.
    """
    rows = [tuple(map(_term, texts_of(row))) for row in answer.rows]
    return Table(tuple(answer.columns), rows)


def _term(text: str) -> Term | None:
    if text.startswith(("http:", "https:", "urn:")) and is_iri(text):
        return Term("iri", text)
    if _NUMBER.fullmatch(text):
        return Term("literal", text, XSD + "decimal")
    return Term("literal", text) if text else None
