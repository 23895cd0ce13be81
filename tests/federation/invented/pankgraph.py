"""Genes are Ensembl IRIs. Trap: regulating hormone secretion is not a kind of it."""

from federation.invented.terms import BL
from federation.invented.terms import ENSEMBL
from federation.invented.terms import GENES
from federation.invented.terms import OBO
from federation.invented.terms import ensembl
from federation.invented.terms import reified
from federation.invented.terms import spread
from federation.invented.terms import symbol
from rdflib import RDF
from rdflib import RDFS
from rdflib import Literal

NAME = "pankgraph"
_PROCESSES = [OBO[f"GO_99000{n:02}"] for n in range(16)]

DIABETES_GENES = GENES[:14]
ANNOTATIONS = [
    *spread(GENES, _PROCESSES, "1111111111211131"),
    *((gene, OBO.GO_0046879) for gene in GENES[1:13]),
    (10000, OBO.GO_0030072),
    (54000, OBO.GO_0030072),
    (100000, OBO.GO_0030073),
    (200001, OBO.GO_0046883),
]


def triples():
    iri = {gene: ENSEMBL[ensembl(gene)] for gene in GENES}
    for gene in GENES:
        yield iri[gene], RDFS.label, Literal(symbol(gene))
    for gene in DIABETES_GENES:
        yield from reified(iri[gene], BL.gene_associated_with_condition, OBO.MONDO_0005147)
    for gene, term in ANNOTATIONS:
        yield term, RDF.type, BL.OntologyClass
        yield from reified(iri[gene], BL.functional_association, term)
