"""Traps: genes share associated_with with proteins, not all proteins are human, diseases reach
MONDO only by a mapping, and participates_in has two spellings, used here in turn."""

from federation.invented.terms import BL
from federation.invented.terms import DISEASES
from federation.invented.terms import NODE
from federation.invented.terms import NUMBERS
from federation.invented.terms import OBO
from federation.invented.terms import PROTEINS
from federation.invented.terms import UNIPROT
from federation.invented.terms import node
from federation.invented.terms import spread
from rdflib import RDF
from rdflib import SKOS
from rdflib import Namespace

NAME = "prokn"
BLM = Namespace("https://biolink.github.io/biolink-model/")
UP = Namespace("http://purl.uniprot.org/core/")
REACTOME = Namespace("https://identifiers.org/reactome/R-HSA-")
OMIM = Namespace("https://www.omim.org/entry/")

MOUSE_PROTEIN = UNIPROT.P99999
GENE = Namespace("http://identifiers.org/hgnc/")["99999"]
PATHWAY_PROTEINS = [*spread(NUMBERS, PROTEINS, "1111111111113112"), (54000, MOUSE_PROTEIN)]
VARIANTS = [
    *spread(PROTEINS, range(30), "9111111111113121"),
    *spread([UNIPROT.Q15086, UNIPROT.Q15087], range(30), "54"),
]
DISEASE_CAUSES = [
    *spread(DISEASES, PROTEINS, "0121111111111103"),
    (DISEASES[0], GENE),
    (DISEASES[1], GENE),
    (DISEASES[2], MOUSE_PROTEIN),
]


def triples():
    yield GENE, RDF.type, UP.Gene
    yield from node(MOUSE_PROTEIN, (RDF.type, UP.Protein), (UP.organism, "Mus musculus"))
    for protein in PROTEINS:
        yield from node(protein, (RDF.type, UP.Protein), (UP.organism, "Homo sapiens"))
        yield protein, BL.participates_in, NODE.other_pathway
    for n, (number, protein) in enumerate(PATHWAY_PROTEINS):
        yield protein, (BL.participates_in, OBO.RO_0000056)[n % 2], REACTOME[str(number)]
    for protein, number in VARIANTS:
        yield protein, BLM.has_sequence_variant, NODE[f"{protein[-6:]}-variant-{number}"]
    for disease, cause in DISEASE_CAUSES:
        entry = OMIM[disease[-6:]]
        yield cause, BLM.associated_with, entry
        yield entry, SKOS.exactMatch, disease
        yield entry, SKOS.exactMatch, OBO.HP_0001626
