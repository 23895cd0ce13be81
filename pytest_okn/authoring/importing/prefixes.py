"""Declaring the prefixes that a query leaves to its endpoint."""

import re
from collections import defaultdict
from collections.abc import Iterable
from collections.abc import Mapping

from pytest_okn.query.lexer import is_iri
from pytest_okn.query.nodes import Iri
from pytest_okn.query.prefixes import standard_prefixes
from pytest_okn.query.tree import parse

# From rdflib. It has more, but graphs disagree on what those mean.
_STANDARD = "dc dcat dcterms foaf owl prov qb rdf rdfs sh skos void xsd"
_COMMON = {
    "dct": "http://purl.org/dc/terms/",
    "obo": "http://purl.obolibrary.org/obo/",
    "oboInOwl": "http://www.geneontology.org/formats/oboInOwl#",
    "dbc": "http://dbpedia.org/resource/Category:",
    "dbo": "http://dbpedia.org/ontology/",
    "dbp": "http://dbpedia.org/property/",
    "dbr": "http://dbpedia.org/resource/",
    "yago": "http://dbpedia.org/class/yago/",
    "wd": "http://www.wikidata.org/entity/",
    "wdt": "http://www.wikidata.org/prop/direct/",
    "wikibase": "http://wikiba.se/ontology#",
}
# These mean other things elsewhere, so they hold only for a query that is plainly for that graph.
_BY_GRAPH = {
    r"dbpedia\.org|\bdb[copr]:": {
        "geo": "http://www.w3.org/2003/01/geo/wgs84_pos#",
        "georss": "http://www.georss.org/georss/",
        "res": "http://dbpedia.org/resource/",
        "schema": "http://schema.org/",
    },
    r"wikidata\.org|\bwdt?:|\bp:P[0-9]": {
        "bd": "http://www.bigdata.com/rdf#",
        "geo": "http://www.opengis.net/ont/geosparql#",
        "p": "http://www.wikidata.org/prop/",
        "pq": "http://www.wikidata.org/prop/qualifier/",
        "pqn": "http://www.wikidata.org/prop/qualifier/value-normalized/",
        "pqv": "http://www.wikidata.org/prop/qualifier/value/",
        "pr": "http://www.wikidata.org/prop/reference/",
        "ps": "http://www.wikidata.org/prop/statement/",
        "psn": "http://www.wikidata.org/prop/statement/value-normalized/",
        "psv": "http://www.wikidata.org/prop/statement/value/",
        "schema": "http://schema.org/",
        "wdno": "http://www.wikidata.org/prop/novalue/",
        "wds": "http://www.wikidata.org/entity/statement/",
    },
}
_NEVER_DECLARED = {"bif", "sql"}  # Virtuoso reserves these


def agreed_prefixes(declarations: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """Return the prefixes in these declarations, where all that have one agree on it."""
    meanings = defaultdict(set)
    for prefixes in declarations:
        for prefix, namespace in prefixes.items():
            meanings[prefix].add(namespace)
    return {name: found.pop() for name, found in sorted(meanings.items()) if len(found) == 1}


def lacking_prefixes(
    query: str, stated: Mapping[str, str], agreed: Mapping[str, str]
) -> dict[str, str]:
    """Return the namespace of each prefix that ``query`` uses but does not declare, if known.

    ``stated``, from the benchmark or its graph, outranks the well-known prefixes. Those outrank
    ``agreed``, which the benchmark's other queries declare.
    """
    standard = {prefix: standard_prefixes()[prefix] for prefix in _STANDARD.split()}
    known = {**agreed, **standard, **_COMMON}
    tree = parse(query)
    names = [*tree.prefixes.values(), *(iri.value for iri in tree.find_all(Iri))]
    for sign, prefixes in _BY_GRAPH.items():
        if any(re.search(sign, name) for name in names):
            known |= prefixes
    known |= stated
    return {name: known[name] for name in undeclared(query) if is_iri(known.get(name, ""))}


def undeclared(query: str) -> list[str]:
    """Return the prefixes that the query uses and should declare, but does not."""
    return sorted(set(parse(query).undeclared_prefixes) - _NEVER_DECLARED)
