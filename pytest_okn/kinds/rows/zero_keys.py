"""Telling a true 0 or false from one that a renamed term, or the wrong graph, gives too."""

from collections.abc import Container
from typing import NamedTuple

from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.core.table import says_nothing
from pytest_okn.graph.connect import EMBEDDED
from pytest_okn.graph.facts import EVERY_GRAPH
from pytest_okn.graph.facts import GraphFacts
from pytest_okn.graph.keys import Key
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.source import RunQuery
from pytest_okn.graph.source import SparqlError
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Triple
from pytest_okn.query.tree import Unreadable
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import TermRole
from pytest_okn.query.uses import Use
from pytest_okn.query.uses import uses
from pytest_okn.util.text import one_line


class StaleKey(QueryError):
    """A key is 0, false or unbound, and the data lacks a term that its query needs."""

    def __init__(self, key: Key, absent: list[str]) -> None:
        self.key = key
        self.rule = zero_rule(key.table)
        what = f"is just {' '.join(key.rows[0])}"
        if self.rule == "zero-column":
            what = f"has only 0, false or nothing for {', '.join(zero_columns(key.table))}"
        super().__init__("stale", f"{what} on {key.endpoint}, where {'; '.join(absent)}")


class AbsentTerms(NamedTuple):
    """The outcome of looking for a query's IRIs in the data."""

    lines: list[str]  # one for each term that the data lacks
    error: SparqlError | Unreadable | None = None  # what ended the search early
    stopped: str = ""  # the same, in words

    @property
    def details(self) -> list[str]:
        return [*self.lines, self.stopped] if self.stopped else self.lines


def is_nothing(cell: Term | None) -> bool:
    """Return whether a cell is unbound, empty, 0 or false."""
    return not cell or says_nothing(cell.value)


def zero_columns(table: Table) -> list[str]:
    """Return the variables that are 0, false or unbound in every row."""
    return [
        f"?{column}"
        for at, column in enumerate(table.columns)
        if all(is_nothing(row[at]) for row in table.rows)
    ]


def zero_rule(table: Table) -> str:
    """Return the ``--okn-check`` rule for a table with a column of only 0, false or unbound.

    It is ``zero-key`` for a single row that holds nothing else, and otherwise ``zero-column``.
    """
    is_all = len(table.rows) == 1 and all(map(is_nothing, table.rows[0]))
    return "zero-key" if is_all else "zero-column"


def is_in_doubt(table: Table, waived: Container[str] = ()) -> bool:
    """Return whether a key looks like the result of a query for an IRI that the data lacks.

    It does if it holds only 0, false or unbound cells, or has a column of 0 or false, unless that
    rule is ``waived``. A column that is only unbound, beside others, says truly that the data has
    no such value.
    """
    columns = zip(*table.rows, strict=True)
    zeros = [column for column in columns if all(map(is_nothing, column))]
    if not zeros or zero_rule(table) in waived or "empty-key" in waived:
        return False
    return len(zeros) == len(table.columns) or any(t and t.value for each in zeros for t in each)


def data_remedy(key: Key) -> str:
    """Return advice to name a graph of one's own if ``key`` came from the bundled data, or ""."""
    if not key.endpoint.startswith(EMBEDDED):
        return ""
    return "If the record is about a graph of your own, give --okn-data or --okn-endpoint. "


def absent_terms(query: str, select: RunQuery, *, only_needed: bool = False) -> AbsentTerms:
    """Return a message for each of the query's IRIs that the data lacks, and any error in looking.

    Each is looked up separately, since a renamed one gives no rows and no error. ``only_needed``
    leaves out those under MINUS or NOT EXISTS, whose absence removes no row.
    """
    tree = parse(query)
    if not isinstance(tree.root, Select):
        error = Unreadable("it could not be read")
        return AbsentTerms([], error, f"its IRIs were not looked for, since {error}")
    found = {
        (use.term, _role(use), None if use.role == "graph" else use.clause.graph): None
        for use in uses(tree.root)
        if isinstance(use.term, Iri) and use.term != RDF_TYPE  # its class says more
        if use.role == "predicate" or (use.must_occur and not isinstance(use.term.parent, Bind))
        if not (only_needed and _is_negated(use.clause))
    }
    facts, lines, empty_graphs = GraphFacts(select, tree), list[str](), set[Node]()
    for term, role, graph in found:
        if graph in empty_graphs:
            continue
        subject = f"the {'term' if role == 'entity' else role} <{term.value}>"
        try:
            # A term from a VALUES outside any GRAPH may be meant for any graph.
            if facts.has(term, role, EVERY_GRAPH if role == "entity" and not graph else [graph]):
                continue
        except SparqlError as failure:
            stopped = f"the search stopped at {subject}: {one_line(str(failure))}"
            return AbsentTerms(lines, failure, stopped)
        if role == "graph":
            empty_graphs.add(term)
            lines.append(f"{subject} is absent or empty")
        else:
            place = graph if isinstance(graph, Iri) else "the graphs that the key reads"
            lines.append(f"{subject} does not occur in {place}")
    return AbsentTerms(lines)


def _role(use: Use) -> TermRole:
    """Return how a term must occur in the data to count as present, given its ``use`` in a query.

    A class needs instances only after a plain ``rdf:type``. After a longer path, any mention will
    do.
    """
    is_direct = isinstance(use.clause, Triple) and use.clause.path == (Step(RDF_TYPE),)
    return "entity" if use.role == "class" and not is_direct else use.role


def _is_negated(clause: Node) -> bool:
    return sum(g.keyword.endswith(("MINUS", "NOT EXISTS")) for g in clause.groups) % 2 == 1
