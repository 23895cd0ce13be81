"""mcp-okn, the federation's newer server. It expands a term only when it is asked to."""

import contextlib
from collections.abc import Iterator

from pytest_okn.core.table import Answer
from pytest_okn.core.tools import Fault
from pytest_okn.gateway.dialects.dialect import Dialect
from pytest_okn.gateway.reading import CUT_OFF_REPLY
from pytest_okn.gateway.reading import CallFailure
from pytest_okn.gateway.reading import CallReading
from pytest_okn.gateway.reading import is_cut_off
from pytest_okn.gateway.reading import upstream_fault
from pytest_okn.query.lexer import form_of
from pytest_okn.tables.delimited import table_of_export
from pytest_okn.tables.shape import NotATable


class McpOkn(Dialect):
    signs = {
        "unknown-graph": r"Unknown (?:KG|shortname)",
        "too-heavy": r"request timed out after",
        # A connection that is reset raises an exception with no words.
        "unreachable": r"^Error executing tool (?:sparql_query|expand_ontology_term):?\s*$",
    }
    afterwords = ("\nQuery:\n",)

    def failures(self, reading: CallReading) -> Iterator[CallFailure]:
        if is_cut_off(reading.fields.get("text")):
            yield CallFailure(CUT_OFF_REPLY, reading.query)

    def faults(self, reading: CallReading) -> Iterator[Fault]:
        if self.lacks_rows(reading):
            yield upstream_fault("ask-lost", "The server gave no rows for an ASK, and no answer.")

    def lacks_rows(self, reading: CallReading) -> bool:
        """Return whether an ASK lost its answer.

        The server reads only a reply's bindings, so true and false both come out as an empty table.
        """
        fields = reading.fields
        is_bare = fields.get("vars", fields.get("columns")) == [] and "boolean" not in fields
        is_ask = reading.call.tool == "sparql_query" and form_of(reading.query or "") == "ASK"
        return is_ask and is_bare

    def table(self, reading: CallReading) -> Answer | None:
        """Return the table in the endpoint's own CSV or TSV, which the server wraps in JSON."""
        fields = reading.fields
        if fields.get("format") in ("csv", "tsv") and isinstance(text := fields.get("text"), str):
            with contextlib.suppress(NotATable):
                return table_of_export(text)
        return None

    def runs_nothing(self, reading: CallReading) -> bool:
        return reading.call.tool == "sparql_to_mermaid"

    def asks_for_expansion(self, reading: CallReading) -> bool:
        call = reading.call
        return call.tool == "expand_ontology_term" and call.sent.get("direction") != "ancestors"
