"""Running a record's query over a reply, in a process that can be killed."""

import atexit
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from pyoxigraph import NamedNode

from pytest_okn.core.grade import Violation
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.graph.readonly import refuse_service
from pytest_okn.graph.results import read_results
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.store import DEFAULT_TIMEOUT_S
from pytest_okn.graph.worker import Worker
from pytest_okn.kinds.rdf.authorities.library import Library
from pytest_okn.kinds.rdf.graph import ReplyGraph
from pytest_okn.kinds.rdf.turtle import WELL_KNOWN
from pytest_okn.query.lexer import form_of
from pytest_okn.query.lexer import keywords

TERMS_GRAPH = "urn:okn:terms"

_store = Worker({"files": [], "cache": None})
_one_reply_at_a_time = threading.Lock()
atexit.register(_store.stop)


def require_check(query: str) -> None:
    """Raise a ``SparqlError`` unless the query is a SELECT with no FROM and no SERVICE."""
    if form_of(query) != "SELECT" or "FROM" in keywords(query):
        raise QueryError("refused", "Write a SELECT with no FROM: its default graph is the reply.")
    refuse_service(query)


def run_check(query: str, quads: str = "") -> Table:
    """Run a record's query over N-Quads text, within the default timeout, and return its rows."""
    require_check(query)
    with _one_reply_at_a_time, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "reply.nq")
        path.write_text(quads, encoding="utf-8")
        _store.start()
        _store.work({"load": {"files": [str(path)], "cache": None}}, DEFAULT_TIMEOUT_S, None)
        return read_results(_store.work({"select": query, "union": False}, DEFAULT_TIMEOUT_S, None))


def structure_faults(query: str, graph: ReplyGraph, library: Library) -> list[Violation]:
    """Run a record's query over a reply, and return a violation for each row."""
    table = run_check(query, "".join(_quads(graph, library)))
    rows = (dict(zip(table.columns, row, strict=True)) for row in table.rows)
    return sorted((_violation(row, graph) for row in rows), key=str)


def _quads(graph: ReplyGraph, library: Library) -> Iterator[str]:
    yield from (f"{triple} .\n" for triple in graph.triples)
    is_a = f"<{WELL_KNOWN['rdfs']}subClassOf>"
    for node, claim in graph.claims.items():
        if claim.official and library.term(claim):
            for curie in {claim.curie, *library[claim.authority].lineage(claim.curie)}:
                yield f"{node} {is_a} <{library.spelling.iri(curie)}> <{TERMS_GRAPH}> .\n"


def _violation(row: dict[str, Term | None], graph: ReplyGraph) -> Violation:
    cells = {name: _show(term, graph) for name, term in row.items() if term}
    check, message = cells.pop("check", "structure"), cells.pop("message", None)
    culprit = cells.pop("object" if "object" in row else next(iter(cells), ""), "reply")
    message = message or ", ".join(cells.values()) or "is returned by the record's query"
    return Violation(check=check, object=culprit, message=message)


def _show(term: Term, graph: ReplyGraph) -> str:
    if term.kind == "iri":
        return graph.show(NamedNode(term.value))
    return term.value if term.kind == "literal" else "a blank node"
