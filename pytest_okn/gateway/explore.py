"""What each built-in tool does. A class's docstring and fields are what the model is shown."""

import re
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict
from pydantic import Field

from pytest_okn.core.errors import suggest
from pytest_okn.core.stored import Frozen
from pytest_okn.core.table import Table
from pytest_okn.sparql.lexer import is_iri
from pytest_okn.sparql.lexer import string_literal
from pytest_okn.sparql.readonly import refuse_service
from pytest_okn.sparql.source import QueryError

Select = Callable[[str], Table]
Payload = dict[str, Any]

_PREFIXES = """\
PREFIX dct: <http://purl.org/dc/terms/>
PREFIX oio: <http://www.geneontology.org/formats/oboInOwl#>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
PREFIX schema: <http://schema.org/>
PREFIX skos: <http://www.w3.org/2004/02/skos/core#>
"""
_NAMING = ("rdfs:label", "skos:prefLabel", "skos:altLabel", "oio:hasExactSynonym", "schema:name")
_SCHEMA_ROWS = 200
_OBO_CURIE = re.compile(r"([A-Za-z]+)[:_]([0-9]+)")


class Call(Frozen):
    model_config = ConfigDict(extra="forbid")

    @abstractmethod
    def run(self, select: Select) -> Payload: ...


class ListGraphs(Call):
    """List the named graphs. A query with no GRAPH or FROM runs over all the data."""

    def run(self, select: Select) -> Payload:
        query = """SELECT ?graph (SAMPLE(?text) AS ?description) {
            { SELECT DISTINCT ?graph { GRAPH ?graph { } } }
            OPTIONAL { ?graph dct:description ?text }
        } GROUP BY ?graph ORDER BY ?graph"""
        return _payload(select(_PREFIXES + query))


class GetSchema(Call):
    """Show a graph's classes and predicates, with counts and an example of each."""

    graph: str = Field("", description="A graph's IRI or short name. Leave out for all the data.")

    def run(self, select: Select) -> Payload:
        dataset = f"FROM <{self._graph_iri(select)}>" if self.graph else ""
        classes = f"""SELECT ?class (COUNT(*) AS ?instances) (SAMPLE(?s) AS ?example) {dataset}
            {{ ?s a ?class }} GROUP BY ?class ORDER BY DESC(?instances) ?class"""
        predicates = f"""SELECT ?predicate (COUNT(*) AS ?triples)
            (SAMPLE(?s) AS ?example_subject) (SAMPLE(?o) AS ?example_object) {dataset}
            {{ ?s ?predicate ?o }} GROUP BY ?predicate ORDER BY DESC(?triples) ?predicate"""
        return {
            "classes": _capped(select, classes, _SCHEMA_ROWS),
            "predicates": _capped(select, predicates, _SCHEMA_ROWS),
        }

    def _graph_iri(self, select: Select) -> str:
        listed = select("SELECT DISTINCT ?graph { GRAPH ?graph { } }").rows
        iris = [graph.value for (graph,) in listed if graph and is_iri(graph.value)]
        by_name = {re.split("[/#:]", iri.rstrip("/#"))[-1]: iri for iri in iris}
        wanted = self.graph.strip("<> ")
        if wanted not in iris and wanted not in by_name:
            raise QueryError("unknown-graph", f"No graph {wanted!r}. {suggest(wanted, by_name)}")
        return by_name.get(wanted, wanted)


class LookupUri(Call):
    """Find IRIs whose label or synonym contains some text, in any case. Closest matches first."""

    label: str = Field(min_length=1)
    max_results: int = Field(25, ge=1, le=2000)

    def run(self, select: Select) -> Payload:
        names = " UNION ".join(f"{{ ?uri {predicate} ?label }}" for predicate in _NAMING)
        query = f"""SELECT DISTINCT ?uri ?label {{ {names}
            FILTER(CONTAINS(LCASE(STR(?label)), {string_literal(self.label.strip().lower())}))
        }} ORDER BY STRLEN(STR(?label)) ?label ?uri"""
        return _capped(select, query, self.max_results)


class GetDescendants(Call):
    """List everything below a class by rdfs:subClassOf, at any depth."""

    uri: str
    max_results: int = Field(2000, ge=1, le=20000)

    def run(self, select: Select) -> Payload:
        iri = self.uri.strip("<> ")
        if curie := _OBO_CURIE.fullmatch(iri):
            iri = f"http://purl.obolibrary.org/obo/{curie[1]}_{curie[2]}"
        if not is_iri(iri):
            raise QueryError("bad-argument", f"{self.uri!r} is not an IRI. Try lookup_uri.")
        query = f"""SELECT ?uri (MIN(?name) AS ?label) {{
            ?uri rdfs:subClassOf+ <{iri}> FILTER(?uri != <{iri}>)
            OPTIONAL {{ ?uri rdfs:label ?name }}
        }} GROUP BY ?uri ORDER BY ?uri"""
        below = _capped(select, query, self.max_results)
        used = f"SELECT ?p {{ {{ <{iri}> ?p ?o }} UNION {{ ?s ?p <{iri}> }} }} LIMIT 1"
        if not below["rows"] and not select(used).rows:  # or a misspelt term would pass for a leaf
            raise QueryError("bad-argument", f"<{iri}> is not in the data. Try lookup_uri.")
        return below


class Query(Call):
    """Run a SPARQL SELECT or ASK query exactly as written. SERVICE is refused."""

    sparql: str

    def run(self, select: Select) -> Payload:
        refuse_service(self.sparql)
        return _payload(select(self.sparql))


def _payload(table: Table) -> Payload:
    answer = table.as_answer()
    return {"columns": answer.columns, "rows": answer.rows, "count": len(answer.rows)}


def _capped(select: Select, query: str, most: int) -> Payload:
    table = select(f"{_PREFIXES}{query} LIMIT {most + 1}")
    payload = _payload(Table(table.columns, table.rows[:most]))
    return payload | {"truncated": True} if len(table.rows) > most else payload
