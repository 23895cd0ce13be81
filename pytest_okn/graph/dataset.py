"""Which named graphs a source has, and making a query read all of them.

A query with no FROM reads the default graph. On Jena and ``oxigraph serve`` that graph is empty
when the data is in named graphs, unless the server is told to use their union.
"""

from collections.abc import Sequence

from pytest_okn.core.table import Table
from pytest_okn.graph.facts import reads_named_graphs
from pytest_okn.graph.source import RunQuery
from pytest_okn.graph.source import SparqlError
from pytest_okn.query.lexer import is_iri
from pytest_okn.query.lexer import keywords
from pytest_okn.query.lexer import tokens
from pytest_okn.query.nodes import From
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Span
from pytest_okn.query.tree import parse

_ANY_NAMED_GRAPH = "SELECT ?graph { GRAPH ?graph { ?s ?p ?o } } LIMIT 1"
_OTHER_ORIGINS = frozenset({"FROM", "GRAPH", "SERVICE", "("})  # a computed value needs a bracket


def named_graphs(select: RunQuery) -> list[str]:
    """Return the IRIs of the named graphs, sorted.

    Virtuoso and older QLevers cannot list graphs without matching their triples, so that is the
    last resort, and only where a named graph is known to exist.
    """
    try:
        rows = select("SELECT DISTINCT ?graph { GRAPH ?graph {} }").rows
    except SparqlError as error:
        if error.fault.kind in ("timeout", "unreachable"):
            raise
        rows = []
    if not any(map(any, rows)) and select(_ANY_NAMED_GRAPH).rows:
        # Virtuoso can take many times as long over DISTINCT.
        rows = select("SELECT ?graph { GRAPH ?graph { ?s ?p ?o } } GROUP BY ?graph").rows
    return sorted(term.value for row in rows for term in row if term and is_iri(term.value))


def graphs_by_name(select: RunQuery) -> dict[str, str]:
    """Return each named graph's IRI, by its short name and by that IRI."""
    iris = named_graphs(select)
    return {Iri(iri).local_name: iri for iri in iris} | {iri: iri for iri in iris}


def shows_default_graph(query: str, table: Table) -> bool:
    """Return whether a query's result proves that the default graph has data.

    It does if it has a string that the query did not write, build or read from a named graph.
    """
    if "\\" in query or any(token.text.upper() in _OTHER_ORIGINS for token in tokens(query)):
        return False
    literals = (term for row in table.rows for term in row if term and term.kind == "literal")
    return any(term.datatype is None and term.value not in query for term in literals)


def has_from(query: str) -> bool:
    """Return whether a query names its own dataset."""
    return "FROM" in query.upper() and "FROM" in keywords(query)


def over_graphs(query: str, graphs: Sequence[str]) -> str:
    """Return ``query`` with the union of ``graphs`` as its default graph, unless it has a FROM.

    No line is added, so an endpoint's syntax error still names the author's line.
    """
    if not graphs or has_from(query):
        return query
    has_graph = reads_named_graphs(parse(query).root)
    words = ("FROM", "FROM NAMED") if has_graph else ("FROM",)  # FROM alone hides named graphs
    clauses = " ".join(f"{word} <{graph}>" for word in words for graph in graphs)
    return with_dataset(query, f" {clauses} ")


def also_over(query: str, graphs: Sequence[str]) -> str:
    """Return ``query`` with ``graphs`` added to its dataset, as by a tool that takes their names.

    The graphs that its own FROM and GRAPH clauses name stay within reach.
    """
    if not graphs:
        return query
    names = [group.name for group in parse(query).find_all(Group) if group.keyword == "GRAPH"]
    named = [*graphs, *(name.value for name in names if isinstance(name, Iri))] if names else []
    clauses = [f"FROM <{graph}>" for graph in graphs]
    clauses += [f"FROM NAMED <{graph}>" for graph in dict.fromkeys(named)]
    own = {str(each) for each in parse(query).find_all(From)}
    return with_dataset(query, "".join(f" {each} " for each in clauses if each not in own))


def with_dataset(query: str, clauses: str) -> str:
    """Return ``query`` with some FROM clauses before its pattern, and all else as it was."""
    tree = parse(query)
    if not isinstance(tree.root, Select) or not (span := tree.root.where.span):
        return query
    return tree.spliced([(Span(span.start, span.start), clauses)])
