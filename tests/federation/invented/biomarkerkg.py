"""Traps: renamed predicates, used here in turn, and risk markers that outnumber the rest."""

from federation.invented.terms import CELLS
from federation.invented.terms import DISEASES
from federation.invented.terms import NODE
from federation.invented.terms import OBO
from federation.invented.terms import PROTEINS
from federation.invented.terms import spread

NAME = "biomarkerkg"
DIAGNOSTIC = spread(DISEASES, range(100, 120), "1111111111132112")  # disease, biomarker
RISK = spread(DISEASES, range(200, 220), "9000000000000590")
RAISED = [*spread(PROTEINS, range(100, 120), "0121111111111311"), (CELLS[0], 100)]
LOWERED = [(PROTEINS[0], 300)]


def triples():
    for links, spellings in [
        (DIAGNOSTIC, ("OBCI_1000002", "RO_0020327")),
        (RISK, ("OBCI_1000008", "RO_0020333")),
        (RAISED, ("OBCI_1000009", "OBCI_100000009")),
        (LOWERED, ("OBCI_1000015", "OBCI_100000015")),
    ]:
        for target, number in links:
            yield NODE[f"biomarker-{number}"], OBO[spellings[number % 2]], target
