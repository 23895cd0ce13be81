"""Trap: comparisons are stored both ways round, and not all are of flight with ground control."""

from federation.invented.terms import KG
from federation.invented.terms import NUMBERS
from federation.invented.terms import TISSUES
from federation.invented.terms import node
from federation.invented.terms import spread
from rdflib import Namespace

NAME = "spoke-genelab"
SCHEMA = Namespace(KG[f"{NAME}/schema/"])
STUDY = Namespace(KG[f"{NAME}/node/OSD-"])
FLIGHT, GROUND, BASAL = "Space Flight", "Ground Control", "Basal Control"

_FLOWN = spread(NUMBERS, TISSUES, "1111111111311101")
ASSAYS = [  # study, tissue, first group, second group
    *((study, tissue, FLIGHT, GROUND) for study, tissue in _FLOWN),
    *((study, tissue, GROUND, FLIGHT) for study, tissue in _FLOWN),
    (100000, TISSUES[14], FLIGHT, BASAL),
    (100000, TISSUES[14], BASAL, GROUND),
    (54000, TISSUES[13], FLIGHT, BASAL),
]


def triples():
    for number, (study, tissue, first, second) in enumerate(ASSAYS):
        assay = STUDY[f"{study}-{number}"]
        yield STUDY[str(study)], SCHEMA.PERFORMED_SpAS, assay
        groups = (SCHEMA.factor_space_1, first), (SCHEMA.factor_space_2, second)
        yield from node(assay, (SCHEMA.INVESTIGATED_ASiA, tissue), *groups)
