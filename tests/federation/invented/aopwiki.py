"""Trap: relationships between events have genes too, by the same predicate as events."""

from federation.invented.terms import GENES
from federation.invented.terms import NODE
from federation.invented.terms import NUMBERS
from federation.invented.terms import PROTEINS
from federation.invented.terms import ensembl
from federation.invented.terms import spread
from rdflib import RDF
from rdflib import SKOS
from rdflib import Namespace

NAME = "biobricks-aopwiki"
AOP = Namespace("http://aopkb.org/aop_ontology#")
IDENTIFIERS = Namespace("https://identifiers.org/")
HAS_GENE = Namespace("http://edamontology.org/").data_1025

EVENTS = [IDENTIFIERS[f"aop.events/{n}"] for n in range(16)]
RELATIONSHIPS = [IDENTIFIERS[f"aop.relationships/{n}"] for n in range(16)]
PATHWAY_EVENTS = spread(NUMBERS, EVENTS, "1111111111113112")
PATHWAY_RELATIONSHIPS = spread(NUMBERS, RELATIONSHIPS, "0200000000000200")
EVENT_GENES = spread(EVENTS, GENES, "1111111111112121")
RELATIONSHIP_GENES = spread(RELATIONSHIPS, GENES, "0320000000000030")
GENE_PROTEINS = spread(GENES, PROTEINS, "1111111111111211")


def pathway(number):
    return IDENTIFIERS[f"aop/{number}"]


def triples():
    for number, event in PATHWAY_EVENTS:
        yield pathway(number), RDF.type, AOP.AdverseOutcomePathway
        yield pathway(number), AOP.has_key_event, event
        yield event, RDF.type, AOP.KeyEvent
    for number, relationship in PATHWAY_RELATIONSHIPS:
        yield pathway(number), AOP.has_key_event_relationship, relationship
    for relationship in RELATIONSHIPS:
        yield relationship, RDF.type, AOP.KeyEventRelationship
    for holder, gene in EVENT_GENES + RELATIONSHIP_GENES:
        yield holder, HAS_GENE, NODE[f"gene-{gene}"]
    for gene, protein in GENE_PROTEINS:
        accession = protein.rpartition("/")[2]
        for match in f"ncbigene/{gene}", f"ensembl/{ensembl(gene)}", f"uniprot/{accession}":
            yield NODE[f"gene-{gene}"], SKOS.exactMatch, IDENTIFIERS[match]
