"""Traps: has_phenotype has reversed copies, some diseases are groups, and related_to runs either
way and has other uses."""

from federation.invented.terms import BL
from federation.invented.terms import DISEASES
from federation.invented.terms import GENES
from federation.invented.terms import NODE
from federation.invented.terms import OBO
from federation.invented.terms import PHENOTYPES
from federation.invented.terms import spread
from rdflib import RDF
from rdflib import Namespace

NAME = "rdkg"
NCBIGENE = Namespace("http://identifiers.org/ncbigene/")
GROUP = Namespace("https://rdaccelerate.org/resource/")["MONDO_GROUPED_1_2"]
ATAXIA = OBO.HP_0001251

GENE_DISEASES = [
    *spread(GENES, DISEASES[:14], "1111111111211110"),
    *((gene, GROUP) for gene in GENES[1:5]),
    (54000, DISEASES[12]),
    (2200, OBO.MONDO_0007947),
    (7157, OBO.MONDO_0004995),
]
DISEASE_PHENOTYPES = [
    *spread(DISEASES, PHENOTYPES, "1111111111123131"),
    *((disease, ATAXIA) for disease in DISEASES[1:14]),
    *((GROUP, phenotype) for phenotype in PHENOTYPES[:5]),
]


def triples():
    for n, (gene, disease) in enumerate(GENE_DISEASES):
        iri = NCBIGENE[str(gene)]
        yield iri, RDF.type, BL.Gene
        yield disease, RDF.type, BL.Disease
        if n % 3 != 1:
            yield iri, BL.related_to, disease
        if n % 3 != 2:
            yield disease, BL.related_to, iri
    for disease, phenotype in DISEASE_PHENOTYPES:
        yield disease, RDF.type, BL.Disease
        yield disease, BL.has_phenotype, phenotype
        yield phenotype, BL.has_phenotype, disease
    yield NODE.exposure, RDF.type, BL.ChemicalExposure
    for other in OBO.MONDO_0004995, DISEASES[14], *(NCBIGENE[str(gene)] for gene in GENES):
        yield other, BL.related_to, NODE.exposure
