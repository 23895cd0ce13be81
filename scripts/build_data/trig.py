"""The federation's namespaces, and one named graph as reproducible gzipped TriG."""

import gzip
from collections.abc import Iterable
from pathlib import Path

from pyoxigraph import Literal
from pyoxigraph import NamedNode
from pyoxigraph import Quad
from pyoxigraph import RdfFormat
from pyoxigraph import serialize

PREFIXES = {
    "GO": "http://purl.obolibrary.org/obo/GO_",
    "HP": "http://purl.obolibrary.org/obo/HP_",
    "MONDO": "http://purl.obolibrary.org/obo/MONDO_",
    "BFO": "http://purl.obolibrary.org/obo/BFO_",
    "biolink": "https://w3id.org/biolink/vocab/",
    "dct": "http://purl.org/dc/terms/",
    "ensembl": "http://identifiers.org/ensembl/",
    "graph": "https://example.org/pytest-okn/graph/",
    "hgnc": "http://identifiers.org/hgnc/",
    "ncbi": "http://www.ncbi.nlm.nih.gov/gene/",
    "ncbigene": "http://identifiers.org/ncbigene/",
    "oboInOwl": "http://www.geneontology.org/formats/oboInOwl#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "uniprot": "http://purl.uniprot.org/uniprot/",
}

# A plain string is a CURIE.
Triple = tuple[str, str, str | Literal]


def write_graph(folder: Path, name: str, description: str, triples: Iterable[Triple]) -> int:
    """Write `<name>.trig.gz`, sorted and with no timestamp, and return its number of triples."""
    graph = f"graph:{name}"
    described = {*triples, (graph, "dct:description", Literal(description))}
    quads = (
        Quad(_iri(s), _iri(p), _iri(o) if isinstance(o, str) else o, _iri(graph))
        for s, p, o in sorted(described, key=lambda triple: tuple(map(str, triple)))
    )
    text = serialize(quads, format=RdfFormat.TRIG, prefixes=PREFIXES)
    assert text is not None
    with (
        (folder / f"{name}.trig.gz").open("wb") as file,
        gzip.GzipFile(filename="", fileobj=file, mode="wb", mtime=0) as compressed,
    ):
        compressed.write(text)
    return len(described)


def _iri(curie: str) -> NamedNode:
    prefix, _, local = curie.partition(":")
    return NamedNode(PREFIXES[prefix] + local)
