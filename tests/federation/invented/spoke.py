"""Diseases are DOID terms. Trap: markers resemble associations."""

from federation.invented.terms import BL
from federation.invented.terms import ENSEMBL
from federation.invented.terms import GENES
from federation.invented.terms import KG
from federation.invented.terms import NCBI
from federation.invented.terms import NODE
from federation.invented.terms import NUMBERS
from federation.invented.terms import OBO
from federation.invented.terms import ensembl
from federation.invented.terms import node
from federation.invented.terms import reified
from federation.invented.terms import spread
from federation.invented.terms import symbol
from rdflib import RDF
from rdflib import RDFS
from rdflib import Namespace

NAME = "spoke-okn"
SCHEMA = Namespace(KG[f"{NAME}/schema/"])

_NAMED = [  # disease, label, genes
    (OBO.DOID_2841, "asthma", GENES[1:15]),
    (OBO.DOID_409, "liver disease", GENES[1:13]),
    (OBO.DOID_2237, "hepatitis", [10000, 100000]),
    (OBO.DOID_9900001, "invented disease", [54000]),
    (OBO.DOID_934, "viral infectious disease", [9, 30]),
    (OBO.DOID_0080600, "COVID-19", [9, 12]),
    (OBO.DOID_526, "human immunodeficiency virus infectious disease", [200001, 85]),
]
_OTHERS = [OBO[f"DOID_{number}"] for number in NUMBERS[1:]]
LABEL = dict.fromkeys(_OTHERS, "invented disease") | {term: label for term, label, _ in _NAMED}
DISEASE_GENES = [
    *((disease, gene) for disease, _, genes in _NAMED for gene in genes),
    *spread(_OTHERS, GENES[1:], "111111111111111"),
]
DISEASE_MARKERS = spread(_OTHERS, GENES, "300000000020000")
UPREGULATED = spread(GENES, range(20), "3111111111111211")  # gene, compound
DOWNREGULATED = spread(GENES, range(20), "0010000000030000")


def triples():
    for gene in GENES:
        names = (RDFS.label, symbol(gene)), (SCHEMA.ensembl, ENSEMBL[ensembl(gene)])
        yield from node(NCBI[str(gene)], (RDF.type, BL.Gene), *names)
    for disease, label in LABEL.items():
        yield from node(disease, (RDF.type, BL.Disease), (RDFS.label, label))
    for disease, gene in DISEASE_GENES:
        yield from reified(disease, SCHEMA.ASSOCIATES_DaG, NCBI[str(gene)])
    for disease, gene in DISEASE_MARKERS:
        yield from reified(NCBI[str(gene)], SCHEMA.MARKER_POS_GmpD, disease)
    for links, name in (UPREGULATED, "UPREGULATES_CuG"), (DOWNREGULATED, "DOWNREGULATES_CdG"):
        for gene, compound in links:
            yield from reified(NODE[f"compound-{compound}"], SCHEMA[name], NCBI[str(gene)])
