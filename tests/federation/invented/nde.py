"""Traps: conditions come from several vocabularies, and each has two names."""

from federation.invented import ubergraph
from federation.invented.terms import DISEASES
from federation.invented.terms import NODE
from federation.invented.terms import OBO
from rdflib import RDF
from rdflib import Literal
from rdflib import Namespace

NAME = "nde"
SDO = Namespace("http://schema.org/")
CATALOG = Namespace("https://okn.wobd.org/catalog/")

NAMES = ubergraph.LABEL | {OBO.HP_0001626: "Abnormality of the cardiovascular system"}
_BATCHES = [  # how many datasets, their catalog, their conditions
    (120, "north", [DISEASES[0]]),
    (100, "north", [DISEASES[1]]),
    (99, "north", [DISEASES[2]]),
    (101, "south", [DISEASES[15]]),
    (5, "south", [OBO.HP_0001626]),
    *((2, "south", [OBO.MONDO_0004995, OBO.HP_0001626, disease]) for disease in DISEASES[3:15]),
    (3, "north", [OBO.MONDO_0005267, OBO.MONDO_0004994]),
    (1, "north", [OBO.MONDO_0004994, OBO.MONDO_0004995]),
    (4, "north", [OBO.MONDO_9910001]),
    (1, "north", [OBO.MONDO_0005044, DISEASES[0], DISEASES[1]]),
    (1, "south", [OBO.MONDO_0005044]),
    (1, "north", [OBO.MONDO_0005044, OBO.MONDO_0005149]),
    (1, "north", [OBO.MONDO_0005149, DISEASES[15]]),
    (2, "west", [OBO.MONDO_0005081, DISEASES[0]]),
    (1, "west", [OBO.MONDO_0005550, OBO.HP_0001626, DISEASES[0], *DISEASES[3:]]),
    (1, "west", [OBO.MONDO_0005550, OBO.MONDO_0005108, DISEASES[15]]),
    (1, "west", [OBO.MONDO_0100096, *DISEASES[12:15]]),
    (1, "west", [OBO.MONDO_9910002, *DISEASES[10:12]]),
    (1, "west", [OBO.MONDO_0007179, OBO.HP_0001626, DISEASES[0], *DISEASES[3:13]]),
    (1, "west", [OBO.MONDO_0016264, DISEASES[3]]),
    (1, "west", [OBO.MONDO_0008383, *DISEASES[13:15]]),
    (1, "west", [OBO.MONDO_9910003, DISEASES[1], DISEASES[15]]),
]
DATASETS = [(CATALOG[name], set(tags)) for count, name, tags in _BATCHES for _ in range(count)]


def triples():
    for number, (catalog, conditions) in enumerate(DATASETS):
        dataset = NODE[f"dataset-{number}"]
        yield dataset, RDF.type, SDO.Dataset
        yield dataset, SDO.includedInDataCatalog, catalog
        for condition in conditions:
            yield dataset, SDO.healthCondition, condition
            name = NAMES.get(condition, "invented disease")
            yield condition, SDO.name, Literal(name)
            yield condition, SDO.name, Literal(name.upper())
