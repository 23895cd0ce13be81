"""What each built-in tool does. A class's docstring and fields are what the model is shown."""

import itertools
import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable
from collections.abc import Sequence
from dataclasses import dataclass
from string import Template
from typing import Any

from pydantic import ConfigDict
from pydantic import Field

from pytest_okn.core.stored import Frozen
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.gateway.schema_prefixes import SchemaPrefixes
from pytest_okn.graph.dataset import graphs_by_name
from pytest_okn.graph.dataset import named_graphs
from pytest_okn.graph.facts import GraphFacts
from pytest_okn.graph.facts import Named
from pytest_okn.graph.facts import is_english
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.source import RunQuery
from pytest_okn.query.lexer import is_iri
from pytest_okn.query.lexer import string_literal
from pytest_okn.query.nodes import RDF
from pytest_okn.query.nodes import RDFS
from pytest_okn.query.nodes import Iri
from pytest_okn.query.prefixes import Prefixes
from pytest_okn.query.tree import Unreadable
from pytest_okn.util.errors import suggest
from pytest_okn.util.groups import grouped

Payload = dict[str, Any]

_PREFIXES = f"PREFIX dct: <http://purl.org/dc/terms/> PREFIX rdfs: <{RDFS}> "
_SCHEMA_ROWS = 200
_SCHEMA_TRIPLES = 1_000_000  # the most that one query reads: a large graph would time out
_SORTED_ROWS = 10_000  # Virtuoso refuses ORDER BY with a LIMIT above this
_OBO_CURIE = re.compile(r"(?:obo:)?([A-Za-z]+)[:_]([0-9]+)")
_CURIE = re.compile(r"([A-Za-z]\w*):([\w-]+)")
_FOUND = ["uri", "label", "preferred_label"]
_NO_NAMED_GRAPHS = (
    "There are no named graphs: all the data is in the default graph. Query it with no GRAPH or "
    "FROM, and call get_schema with no graph."
)
# Reading every value's datatype takes ten times as long as counting them.
_DATATYPES = Template(f"""{{ SELECT ?o {{ ?s $predicate ?o }} LIMIT 1000 }} BIND(
    IF(isLiteral(?o), IF(LANG(?o) = "", STR(DATATYPE(?o)), "{RDF}langString"),
    IF(isBlank(?o), "blank node", "IRI")) AS ?found)""")
_SECOND_VALUE = Template(
    "{ SELECT ?found { ?s $predicate ?o, ?found FILTER(!sameTerm(?o, ?found)) } LIMIT 1 }"
)
_PREDICATES_AT_ONCE = 25
_IDENTIFIER = re.compile(r"\S+[:_]\S+")


@dataclass
class Explorer:
    """What the built-in tools draw on."""

    select: RunQuery  # within the present call's deadline
    namings: Callable[[], list[Iri]]  # the graph's predicates for names, which are found once
    prefixes: SchemaPrefixes


class BuiltinCall(Frozen):
    model_config = ConfigDict(extra="forbid")

    @abstractmethod
    def run(self, graph: Explorer) -> Payload: ...


class ListGraphs(BuiltinCall):
    """List the named graphs. A query with no GRAPH or FROM runs over all the data."""

    def run(self, graph: Explorer) -> Payload:
        select = graph.select
        graphs = named_graphs(select)
        query = f"""SELECT ?graph (SAMPLE(?text) AS ?description) {{
            VALUES ?graph {{ {" ".join(f"<{iri}>" for iri in graphs[:_SCHEMA_ROWS])} }}
            ?graph dct:description ?text
        }} GROUP BY ?graph"""
        described = select(_PREFIXES + query).as_answer().rows if graphs else []
        texts = {row[0]: row[1] for row in described}
        rows = [[iri, texts.get(iri)] for iri in graphs]
        listed = {"columns": ["graph", "description"], "rows": rows, "count": len(rows)}
        return listed if graphs else {"note": _NO_NAMED_GRAPHS} | listed


class GetSchema(BuiltinCall):
    """Show a graph's classes and predicates, with counts and an example of each."""

    graph: str = Field("", description="A graph's IRI or short name. Leave out for all the data.")

    def run(self, graph: Explorer) -> Payload:
        select = graph.select
        dataset = f"FROM <{self._graph_iri(select)}>" if self.graph else ""
        query = f"""SELECT ?class (COUNT(*) AS ?instances) (SAMPLE(?s) AS ?example) {dataset}
            {{ {{ SELECT ?s ?class {{ ?s a ?class }} LIMIT {_SCHEMA_TRIPLES} }} }}
            GROUP BY ?class ORDER BY DESC(?instances) ?class LIMIT {_SCHEMA_ROWS + 1}"""
        classes = select(query)
        query = f"""SELECT ?predicate (COUNT(*) AS ?triples) (SAMPLE(?s) AS ?example_subject)
            (SAMPLE(?o) AS ?example_object) (COUNT(DISTINCT ?s) AS ?subjects) {dataset}
            {{ {{ SELECT ?s ?predicate ?o {{ ?s ?predicate ?o }} LIMIT {_SCHEMA_TRIPLES} }} }}
            GROUP BY ?predicate ORDER BY DESC(?triples) ?predicate LIMIT {_SCHEMA_ROWS + 1}"""
        predicates = select(query)
        counts = [(str(row[0]), row[1], row[4]) for row in predicates.as_answer().rows]
        types = _for_each(select, dataset, _DATATYPES, [name for name, _, _ in counts])
        # An endpoint may give a triple once for each graph that has it, which is no second value.
        repeated = [name for name, triples, subjects in counts if triples != subjects]
        several = _for_each(select, dataset, _SECOND_VALUE, repeated)

        terms = (term for row in (*classes.rows, *predicates.rows) for term in row)
        iris = [term.value for term in terms if term and term.kind == "iri"]
        namespaces = graph.prefixes.choose([*iris, *itertools.chain(*types.values())])
        prefixes = Prefixes(namespaces)

        def short(iri: str) -> str:
            return prefixes.write(Iri(iri)).strip("<>")

        def cells(row: Sequence[Term | None]) -> list[Any]:
            return [t and (short(t.value) if t.kind == "iri" else t.value) for t in row]

        described = [
            [*cells(row[:4]), " or ".join(map(short, types[name])) or None, name in several]
            for row, (name, _, _) in zip(predicates.rows, counts, strict=True)
        ]
        columns = [*predicates.columns[:4], "datatype", "several_values"]
        return {
            "note": "Declare these prefixes in a query. Datatypes are of the first 1,000 values.",
            "prefixes": namespaces,
            "classes": self._counts(
                select, classes.columns, [*map(cells, classes.rows)], f"{dataset} {{ ?s a ?class }}"
            ),
            "predicates": self._counts(select, columns, described, f"{dataset} {{ ?s ?p ?o }}"),
        }

    def _counts(
        self, select: RunQuery, columns: Sequence[str], rows: list[list[Any]], counted: str
    ) -> Payload:
        """Return a table of counts, with a warning if they came from only a sample of the data.

        ``counted`` is the graph pattern whose matches were counted, after any FROM clause.
        """
        table = _first_rows(columns, rows, _SCHEMA_ROWS)
        may_be_more = table.get("truncated") or (
            sum(int(row[1] or 0) for row in table["rows"]) >= _SCHEMA_TRIPLES
        )
        if may_be_more and select(f"SELECT ?s {counted} LIMIT 1 OFFSET {_SCHEMA_TRIPLES}").rows:
            table["sampled"] = (
                f"Only the first {_SCHEMA_TRIPLES:,} triples were read. The counts are lower "
                "bounds, and there may be other terms, datatypes and values: query for them."
            )
        return table

    def _graph_iri(self, select: RunQuery) -> str:
        by_name, wanted = graphs_by_name(select), self.graph.strip("<> ")
        if wanted not in by_name:
            names = [name for name, iri in by_name.items() if name != iri]
            advice = suggest(wanted, names) if by_name else _NO_NAMED_GRAPHS
            raise QueryError("unknown-graph", f"No graph {wanted!r}. {advice}")
        return by_name[wanted]


class LookupUri(BuiltinCall):
    """Find IRIs whose label or synonym contains some text, in any case. Closest matches first.

    label is the name that matched, and preferred_label the term's own.
    A CURIE such as GO:0008150, or an IRI, finds that term.
    """

    label: str = Field(min_length=1)
    max_results: int = Field(25, ge=1, le=2000)

    def run(self, graph: Explorer) -> Payload:
        select = graph.select
        text = self.label.strip()
        curie = _CURIE.fullmatch(text)
        iris = [graph.prefixes.expand(text), _iri_of(text)] if _IDENTIFIER.fullmatch(text) else []
        iris += [f"http://identifiers.org/{curie[1].lower()}/{curie[2]}"] if curie else []
        for iri in filter(is_iri, dict.fromkeys(iris)):
            if GraphFacts(select).has(Iri(iri), "entity"):
                (own,) = _names(select, [(iri, "")])
                return {"columns": _FOUND, "rows": [[iri, *own]], "count": 1}
        test = f"CONTAINS(LCASE(STR(?matched)), {string_literal(text.lower())})"
        if curie:  # under any other namespace
            ending = string_literal(f"[/#]{curie[1]}[/#:_]{curie[2]}$")
            test += f' || REGEX(STR(?uri), {ending}, "i")'
        names = " UNION ".join(f"{{ ?uri {predicate} ?matched }}" for predicate in graph.namings())
        query = f"""SELECT DISTINCT ?uri ?matched {{ {names} FILTER({test}) }}
            ORDER BY STRLEN(STR(?matched)) ?matched ?uri"""
        found = _capped(select, query, self.max_results)
        named = _names(select, found["rows"])
        rows = [[*row, label] for row, (_, label) in zip(found["rows"], named, strict=True)]
        return found | {"columns": _FOUND, "rows": rows}


class GetDescendants(BuiltinCall):
    """List everything below a class by rdfs:subClassOf, at any depth.

    The class itself is not in the list.
    """

    uri: str
    max_results: int = Field(2000, ge=1, le=20000)

    def run(self, graph: Explorer) -> Payload:
        select = graph.select
        iri = _iri_of(graph.prefixes.expand(self.uri.strip()))
        if not is_iri(iri):
            raise QueryError("bad-argument", f"{self.uri!r} is not an IRI. Try lookup_uri.")
        query = f"""SELECT ?uri (MIN(?name) AS ?label) {{
            ?uri rdfs:subClassOf+ <{iri}> FILTER(?uri != <{iri}>)
            OPTIONAL {{ ?uri rdfs:label ?name }}
        }} GROUP BY ?uri ORDER BY ?uri"""
        if self.max_results >= _SORTED_ROWS:
            query = f"SELECT ?uri ?label {{ {{ {query} }} }}"
        below = _capped(select, query, self.max_results)
        if not below["rows"] and not GraphFacts(select).has(Iri(iri), "entity"):  # or it is a leaf
            raise QueryError("bad-argument", f"<{iri}> is not in the data. Try lookup_uri.")
        if unnamed := [row for row in below["rows"] if row[1] is None]:  # it may have other labels
            for row, (name, _) in zip(unnamed, _names(select, unnamed), strict=True):
                row[1] = name
        return below | {"not_listed": f"<{iri}> itself"}


class RunSparql(BuiltinCall):
    """Run a SPARQL SELECT or ASK query exactly as written. SERVICE is refused."""

    sparql: str

    def run(self, graph: Explorer) -> Payload:
        return _payload(graph.select(self.sparql))


def _iri_of(identifier: str) -> str:
    text = identifier.strip("<> ")
    if curie := _OBO_CURIE.fullmatch(text):
        space = curie[1].upper() if curie[1].islower() else curie[1]  # but NCBITaxon stays
        return f"http://purl.obolibrary.org/obo/{space}_{curie[2]}"
    return text


def _names(select: RunQuery, found: Sequence[Sequence[str]]) -> list[tuple[str | None, str | None]]:
    """Return a name of any kind and a true label for each ``(IRI, matched text)`` in ``found``.

    Grading takes only a true label in place of the IRI. Each is the matched text if that qualifies,
    or else an English one where possible, and None if there is none.
    """
    things = [Term("iri", iri) for iri in dict.fromkeys(iri for iri, _ in found) if is_iri(iri)]
    facts = GraphFacts(select)
    try:
        names = sorted(
            facts.names_of(things), key=lambda n: (not is_english(n.label), n.label.value)
        )
        labels = facts.labels_among(names)
    except Unreadable as error:
        raise QueryError("too-large", "The terms have too many labels. Ask for fewer.") from error
    names_of, labels_of = (grouped(each, lambda n: n.thing.value) for each in (names, labels))

    def best(choices: Sequence[Named], matched: str) -> str | None:
        texts = [each.label.value for each in choices]
        return matched if matched in texts else next(iter(texts), None)

    return [
        (best(own or names_of.get(iri, []), matched), best(own, matched))
        for iri, matched in found
        for own in [labels_of.get(iri, [])]
    ]


def _payload(table: Table) -> Payload:
    answer = table.as_answer()
    return {"columns": answer.columns, "rows": answer.rows, "count": len(answer.rows)}


def _capped(select: RunQuery, query: str, most: int) -> Payload:
    answer = select(f"{_PREFIXES}{query} LIMIT {most + 1}").as_answer()
    return _first_rows(answer.columns, answer.rows, most)


def _first_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]], most: int) -> Payload:
    """Return at most so many rows. If there were more, the payload begins by saying so."""
    table = {"columns": list(columns), "rows": rows[:most], "count": min(len(rows), most)}
    return {"count": most, "truncated": True} | table if len(rows) > most else table


def _for_each(
    select: RunQuery, dataset: str, pattern: Template, predicates: Sequence[str]
) -> dict[str, list[str]]:
    """Run ``pattern`` with each predicate as ``$predicate``, and return the values of ``?found``.

    They are listed by predicate. ``dataset`` is a FROM clause, or is empty.
    """
    found, iris = defaultdict(list), list(filter(is_iri, predicates))
    for start in range(0, len(iris), _PREDICATES_AT_ONCE):
        branches = " UNION ".join(
            f"{{ {pattern.substitute(predicate=f'<{iri}>')} BIND(<{iri}> AS ?predicate) }}"
            for iri in iris[start : start + _PREDICATES_AT_ONCE]
        )
        table = select(f"SELECT DISTINCT ?predicate ?found {dataset} {{ {branches} }}")
        for predicate, value in sorted((str(p), str(v)) for p, v in table.as_answer().rows):
            found[predicate].append(value)
    return found
