"""Declaring the prefixes that a query leaves to its endpoint."""

import re
from collections import defaultdict
from collections.abc import Iterable
from collections.abc import Mapping

from pytest_okn.sparql.lexer import is_iri
from pytest_okn.sparql.lexer import tokens

_COMMON = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "dcat": "http://www.w3.org/ns/dcat#",
    "dct": "http://purl.org/dc/terms/",
    "dcterms": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "obo": "http://purl.obolibrary.org/obo/",
    "oboInOwl": "http://www.geneontology.org/formats/oboInOwl#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "prov": "http://www.w3.org/ns/prov#",
    "qb": "http://purl.org/linked-data/cube#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "sh": "http://www.w3.org/ns/shacl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "void": "http://rdfs.org/ns/void#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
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
_NEVER_DECLARED = {"_", "bif", "sql"}  # blank nodes, and two that Virtuoso reserves


def agreed_prefixes(queries: Iterable[str]) -> dict[str, str]:
    """The prefixes that these queries declare, where all that do so agree."""
    meanings = defaultdict(set)
    for query in queries:
        for prefix, namespace in _declared(query).items():
            meanings[prefix].add(namespace)
    return {prefix: found.pop() for prefix, found in meanings.items() if len(found) == 1}


def with_prefixes(query: str, stated: Mapping[str, str], agreed: Mapping[str, str]) -> str:
    """What the benchmark states outranks what is well known, and that its other queries."""
    known = {**agreed, **_COMMON}
    for sign, prefixes in _BY_GRAPH.items():
        if re.search(sign, query):
            known |= prefixes
    known |= stated
    added = [name for name in undeclared(query) if is_iri(known.get(name, ""))]
    return "".join(f"PREFIX {name}: <{known[name]}>\n" for name in added) + query


def undeclared(query: str) -> list[str]:
    used = {token.text.partition(":")[0] for token in tokens(query) if token.kind == "prefixed"}
    return sorted(used - _declared(query).keys() - _NEVER_DECLARED)


def _declared(query: str) -> dict[str, str]:
    words = [token.text for token in tokens(query)]
    return {
        name.removesuffix(":"): iri[1:-1]
        for keyword, name, iri in zip(words, words[1:], words[2:], strict=False)
        if keyword.upper() == "PREFIX"
    }
