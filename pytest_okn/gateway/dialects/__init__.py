"""The known servers: one module each, and one line here."""

from pytest_okn.core.table import Answer
from pytest_okn.gateway.dialects.dialect import Dialect
from pytest_okn.gateway.dialects.mcp_okn import McpOkn
from pytest_okn.gateway.dialects.mcp_proto_okn import McpProtoOkn
from pytest_okn.gateway.reading import CallReading
from pytest_okn.gateway.reading import names_graphs

DIALECTS: tuple[Dialect, ...] = (
    McpProtoOkn(),
    McpOkn(),
)


def has_failed(reading: CallReading) -> bool:
    """Return whether the call, or any part of it, ended in an error."""
    return bool(reading.failure) or any(
        list(dialect.failures(reading)) or dialect.lacks_rows(reading) for dialect in DIALECTS
    )


def table_in(reading: CallReading) -> Answer | None:
    """Return the table in a tool call's reply, in a known server's format or a common one."""
    tables = (dialect.table(reading) for dialect in DIALECTS)
    return next(filter(None, tables), None) or reading.table


def queries_in(reading: CallReading) -> list[str]:
    """Return the SPARQL queries that the call asked to have run, as the agent wrote them."""
    if any(dialect.runs_nothing(reading) for dialect in DIALECTS):
        return []
    own = [query for dialect in DIALECTS for query in dialect.queries_sent(reading)]
    return own if reading.query is None else [reading.query, *own]


def graphs_in(reading: CallReading) -> list[str]:
    """Return the graphs that the call named beside its last query, as names or IRIs."""
    values = [value for name, value in reading.call.sent.items() if names_graphs(name) and value]
    names = [each for value in values for each in (value if isinstance(value, list) else [value])]
    names += [name for dialect in DIALECTS for name in dialect.graphs(reading)]
    return [str(name).strip("<> ") for name in names]
