"""Telling a true 0 or false from one that a renamed term, or the wrong graph, gives too."""

import re
from collections.abc import Container
from collections.abc import Iterator
from typing import NamedTuple

from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.sparql.connect import EMBEDDED
from pytest_okn.sparql.forms import Select
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.mentions import Mention
from pytest_okn.sparql.mentions import mentions
from pytest_okn.sparql.outline import Outline
from pytest_okn.sparql.outline import Unreadable
from pytest_okn.sparql.source import QueryError
from pytest_okn.sparql.source import SparqlError
from pytest_okn.util.text import one_line

_NOTHING = re.compile(r"[+-]?0+(\.0*)?([eE][+-]?0+)?|false|")
_PATTERNS = {
    "predicate": ["?s {} ?o"],
    "class": ["?s a {}"],
    "term": ["{} ?p ?o", "?s ?p {}", "?s {} ?o"],
}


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
    lines: list[str]  # one for each term that the data lacks
    error: SparqlError | Unreadable | None = None  # what ended the search early
    stopped: str = ""  # the same, in words

    @property
    def details(self) -> list[str]:
        return [*self.lines, self.stopped] if self.stopped else self.lines


def is_nothing(cell: Term | None) -> bool:
    return not cell or bool(_NOTHING.fullmatch(cell.value))


def zero_columns(table: Table) -> list[str]:
    """Return the variables that are 0, false or unbound in every row."""
    return [
        f"?{column}"
        for at, column in enumerate(table.columns)
        if all(is_nothing(row[at]) for row in table.rows)
    ]


def zero_rule(table: Table) -> str:
    """Return the rule of ``--okn-check`` that a table with such a column falls under."""
    is_all = len(table.rows) == 1 and all(map(is_nothing, table.rows[0]))
    return "zero-key" if is_all else "zero-column"


def is_in_doubt(table: Table, waived: Container[str] = ()) -> bool:
    """Whether an absent term would make this key wrong, and the record has not waived that.

    It would if the key holds nothing else, or has a column of 0 or false. A column that is only
    unbound, beside others, says truly that the data has no such value.
    """
    columns = zip(*table.rows, strict=True)
    zeros = [column for column in columns if all(map(is_nothing, column))]
    if not zeros or zero_rule(table) in waived or "empty-key" in waived:
        return False
    return len(zeros) == len(table.columns) or any(t and t.value for each in zeros for t in each)


def data_remedy(key: Key) -> str:
    """Return what to tell a user whose records fell on the embedded data, or else nothing."""
    if not key.endpoint.startswith(EMBEDDED):
        return ""
    return "If the record is about a graph of your own, give --okn-data or --okn-endpoint. "


def absent_terms(query: str, select: Select, *, only_needed: bool = False) -> AbsentTerms:
    """Look for each of the query's IRIs apart, since a renamed one gives no rows and no error.

    ``only_needed`` leaves out those under MINUS or NOT EXISTS, whose absence removes no row.
    """
    try:
        outline = Outline(query)
        found = mentions(outline)
    except Unreadable as error:
        return AbsentTerms([], error, f"its IRIs were not looked for, since {error}")
    if only_needed:
        needed = _not_negated(outline)
        found = [mention for mention in found if mention.name in needed]
    lines: list[str] = []
    empty_graphs: set[str] = set()
    for mention in found:
        if mention.graph in empty_graphs:
            continue
        subject = f"the {mention.role} <{outline.iri(mention.name)}>"
        try:
            if any(select(probe).rows for probe in _probes(outline, mention)):
                continue
        except SparqlError as error:
            stopped = f"the search stopped at {subject}: {one_line(str(error))}"
            return AbsentTerms(lines, error, stopped)
        if mention.role == "graph":
            empty_graphs.add(mention.name)
            lines.append(f"{subject} is absent or empty")
        else:
            lines.append(f"{subject} does not occur in {_place(outline, mention.graph)}")
    return AbsentTerms(lines)


def _not_negated(outline: Outline) -> set[str]:
    words = outline.words
    negations = [
        range(at, closer)
        for at, closer in outline.closers.items()
        if words[at - 1] == "MINUS" or words[at - 2 : at] == ["NOT", "EXISTS"]
    ]
    return {
        token.text
        for at, token in enumerate(outline.tokens)
        if sum(at in each for each in negations) % 2 == 0
    }


def _probes(outline: Outline, mention: Mention) -> Iterator[str]:
    if mention.role == "graph":  # not among the query's own FROM clauses, which hide named graphs
        yield f"{outline.prologue}SELECT ?s {{ GRAPH {mention.name} {{ ?s ?p ?o }} }} LIMIT 1"
        return
    graphs = [mention.graph]
    if mention.role == "term" and not mention.graph:  # from VALUES, it may be meant for any graph
        graphs.append("?graph")
    for graph in graphs:
        for pattern in _PATTERNS[mention.role]:
            triple = pattern.format(mention.name)
            if graph and graph[0] in "?$":
                graph = "?graph"
            yield outline.probe(f"GRAPH {graph} {{ {triple} }}" if graph else triple) + " LIMIT 1"


def _place(outline: Outline, graph: str | None) -> str:
    if graph is None or graph[0] in "?$":
        return "the graphs that the key reads"
    return f"<{outline.iri(graph)}>"
