"""SPARQL JSON results, read strictly: a reply that is not a whole table is an error."""

import json
from typing import Any

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.graph.source import CUT_OFF
from pytest_okn.graph.source import TOO_HEAVY
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.source import SparqlError
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import one_line
from pytest_okn.util.text import read_json
from pytest_okn.util.text import well_formed


def read_results(body: bytes) -> Table:
    """Return the table in a SPARQL JSON reply. Raises ``SparqlError`` if it has no whole one."""
    try:
        reply = _read_json(body)
    except (RecursionError, ValueError) as error:
        raise _not_json(body) from error
    if isinstance(reply, dict) and (problem := reply.get("exception") or reply.get("error")):
        raise EndpointError("bad-reply", f"The reply holds an error: {excerpt(str(problem))}")
    try:
        return _table(reply)
    except (AttributeError, KeyError, TypeError) as error:
        message = f"The reply is not a SPARQL result: {excerpt(body)}"
        raise EndpointError("bad-reply", message) from error


def excerpt(text: str | bytes, length: int = 600) -> str:
    """Return the start of a text on one line, with secrets redacted."""
    if isinstance(text, bytes):
        text = text[: length * 4].decode(errors="replace")
    return one_line(redact(text), length)


def _read_json(body: bytes) -> Any:
    try:
        return read_json(body)
    except ValueError:  # some endpoints leave a tab or a line break in a string unescaped
        return well_formed(json.loads(body, strict=False))


def _not_json(body: bytes) -> SparqlError:
    _, is_cut_off, reason = body.rpartition(CUT_OFF.encode())
    if is_cut_off:
        return QueryError("too-heavy", f"The endpoint gave up in mid-reply: {excerpt(reason)}")
    if body.lstrip().startswith(b"<"):
        message = f"The reply is HTML or XML, not SPARQL JSON: {excerpt(body, 200)}"
        return EndpointError("bad-reply", message)
    tail = body[-20_000:].decode(errors="replace")
    if sign := TOO_HEAVY.search(tail):  # Blazegraph appends a stack trace
        message = f"The endpoint gave up in mid-reply: {excerpt(tail[sign.start() :], 200)}"
        return QueryError("too-heavy", message)
    message = f"The reply is cut off or is not JSON. It ends: {excerpt(body[-100:])}"
    return EndpointError("bad-reply", message)


def _truth(value: bool) -> Table:
    return Table(("boolean",), [(Term("literal", json.dumps(value), XSD + "boolean"),)])


def _table(reply: Any) -> Table:
    if isinstance(reply.get("boolean"), bool):
        return _truth(reply["boolean"])
    columns, bindings = reply["head"]["vars"], reply["results"]["bindings"]
    if not isinstance(columns, list) or not isinstance(bindings, list):
        raise TypeError("vars and bindings are lists")
    # QLever sends null for a row with nothing bound.
    rows = [tuple(_term((row or {}).get(name)) for name in columns) for row in bindings]
    if columns == ["__ASK_RETVAL"]:  # Virtuoso's ASK: a row with 1, or else none
        return _truth(any(term and term.value == "1" for (term,) in rows))
    return Table(tuple(columns), rows)


def _term(cell: Any) -> Term | None:
    if cell is None:
        return None
    kind, value = cell["type"], cell["value"]
    if not isinstance(value, str):
        return Term("literal", json.dumps(value), cell.get("datatype"))  # a triple term, say
    if kind in ("uri", "bnode"):
        return Term("iri" if kind == "uri" else "bnode", value)
    language = cell.get("xml:lang")
    return Term("literal", value, None if language else cell.get("datatype"), language)
