"""Every predicate and class is one that its graph publishes: a wrong IRI would give no error."""

import csv
import re
from collections import defaultdict

import pytest
from federation.corpus import QUERIES
from federation.corpus import ROOT
from federation.invented.graphs import DATA_GRAPHS
from federation.invented.terms import KG
from rdflib import RDF
from rdflib import URIRef
from rdflib.paths import AlternativePath
from rdflib.paths import InvPath
from rdflib.paths import MulPath
from rdflib.plugins.sparql import prepareQuery
from rdflib.plugins.sparql.parserutils import CompValue

PUBLISHED = ROOT.parent / "shared" / "federation"


def read(name):
    if not PUBLISHED.is_dir():
        pytest.skip("the graphs' published counts are not beside this checkout")
    with (PUBLISHED / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def changes():
    return read("changes-since-july.csv")


@pytest.fixture(scope="module")
def inventory(changes):
    """Each graph's (kind, IRI) pairs. The list of changes does not say which kind an IRI is."""
    found = defaultdict(set)
    for row in read("void-counts.csv"):
        found[row["graph"]].add((row["kind"], row["iri"]))
    for row in changes:
        found[row["graph"]] |= {("class", row["new_iri"]), ("predicate", row["new_iri"])}
    return found


def patterns(part, graph=None):
    """Each triple pattern of a parsed query, with its graph's short name."""
    if isinstance(part, CompValue):
        if part.name == "Graph":
            graph = part.term.removeprefix(KG)
        if part.name == "BGP":
            yield from ((graph, triple) for triple in part.triples)
        for child in part.values():
            yield from patterns(child, graph)


def steps(path):
    match path:
        case AlternativePath():
            return [step for branch in path.args for step in steps(branch)]
        case InvPath(arg=inner) | MulPath(path=inner):
            return steps(inner)
    assert isinstance(path, URIRef), f"cannot look up {path!r}"
    return [path]


def vocabulary(triples):
    for graph, (_, path, target) in triples:
        yield from ((graph, "predicate", str(step)) for step in steps(path))
        if path in (RDF.type, RDF.predicate):
            yield graph, "class" if path == RDF.type else "predicate", str(target)


def used_by(query):
    return set(vocabulary(patterns(prepareQuery(query).algebra)))


def unpublished(used, inventory):
    return {(graph, iri) for graph, kind, iri in used if (kind, iri) not in inventory[graph]}


@pytest.mark.parametrize("name", QUERIES)
@pytest.mark.slow
def test_a_query_uses_published_terms_and_both_spellings_of_renamed_ones(name, inventory, changes):
    used = used_by(QUERIES[name])
    assert {graph for graph, _, _ in used} == set(re.findall(r"GRAPH kg:(\S+)", QUERIES[name]))
    assert not unpublished(used, inventory)
    for row in changes:
        if row["old_iri"] and row["new_iri"]:
            old, new = ((row["graph"], "predicate", row[end]) for end in ("old_iri", "new_iri"))
            assert (old in used) == (new in used), row


@pytest.mark.parametrize("graph", DATA_GRAPHS, ids=lambda graph: graph.NAME)
def test_the_invented_graph_has_the_real_schema(graph, inventory):
    used = vocabulary((graph.NAME, triple) for triple in graph.triples())
    assert not unpublished(used, inventory)


SDO = "http://schema.org/"


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("GRAPH kg:nde { ?a a sdo:Dataset ; sdo:name ?b }", None),
        ("GRAPH kg:nde { ?a sdo:nane ?b }", ("nde", "nane")),
        ("GRAPH kg:nde { ?a sdo:name|^sdo:nane ?b }", ("nde", "nane")),
        ("OPTIONAL { SELECT ?a { GRAPH kg:nde { ?a a sdo:DataSet } } }", ("nde", "DataSet")),
        ("GRAPH kg:nde { ?a a sdo:name }", ("nde", "name")),
        ("GRAPH kg:rdkg { ?a sdo:name ?b }", ("rdkg", "name")),
        ("?a sdo:name ?b", (None, "name")),
    ],
)
def test_a_misspelt_misplaced_or_unscoped_term_is_found(pattern, found):
    terms = {("class", f"{SDO}Dataset"), ("predicate", f"{SDO}name"), ("predicate", str(RDF.type))}
    used = used_by(f"PREFIX kg: <{KG}> PREFIX sdo: <{SDO}> SELECT * {{ {pattern} }}")
    expected = {(found[0], SDO + found[1])} if found else set()
    assert unpublished(used, defaultdict(set, nde=terms)) == expected


def test_a_misspelt_predicate_in_a_shipped_key_is_found(inventory):
    used = used_by(QUERIES["nde_single"].replace("healthCondition", "healthConditions"))
    assert unpublished(used, inventory) == {("nde", f"{SDO}healthConditions")}
