"""Trap: a gene and a trait can have several statements, each with its own weight."""

from federation.invented.terms import DISEASES
from federation.invented.terms import GENES
from federation.invented.terms import KG
from federation.invented.terms import NCBI
from federation.invented.terms import NODE
from federation.invented.terms import reified
from federation.invented.terms import spread
from federation.invented.terms import symbol
from rdflib import RDFS
from rdflib import Literal
from rdflib import Namespace

NAME = "digcfdekg"
SCHEMA = Namespace(KG[f"{NAME}/schema/"])
BREAST_OVARIAN = Namespace("http://www.orpha.net/ORDO/").Orphanet_145

_WEIGHTS = [4.99, 5.0, 5.0, 5.0, 5.0, 5.0, 5.0, 10.2, 5.0, 5.0, 5.0, 8.23, 5.0, 0.5, 9.55, 5.0]
WEIGHTS = [  # gene, trait, weight
    *((gene, BREAST_OVARIAN, weight) for gene, weight in zip(GENES, _WEIGHTS, strict=True)),
    (672, BREAST_OVARIAN, 6.5),
    (3630, BREAST_OVARIAN, 1.5),
    *((gene, trait, 11.0) for gene, trait in spread(GENES, DISEASES, "2000000000001030")),
]


def triples():
    for gene, trait, weight in WEIGHTS:
        yield NCBI[str(gene)], RDFS.label, Literal(symbol(gene))
        yield from reified(NCBI[str(gene)], SCHEMA.geneToTrait, trait, (SCHEMA.weight, weight))
    # Neither a gene set nor a gene without an NCBI number is asked for.
    for other, link in (NODE.set, SCHEMA.geneSetToTrait), (NODE.gene, SCHEMA.geneToTrait):
        yield other, RDFS.label, Literal("other")
        yield from reified(other, link, BREAST_OVARIAN, (SCHEMA.weight, 12.0))
