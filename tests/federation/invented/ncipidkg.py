"""Traps: sameAs leads to other accessions, an edge can have several statements, and processType
has two namespaces, used here in turn."""

from federation.invented.terms import BL
from federation.invented.terms import NODE
from federation.invented.terms import OBO
from federation.invented.terms import PROTEINS
from federation.invented.terms import UNIPROT
from federation.invented.terms import reified
from federation.invented.terms import spread
from rdflib import OWL
from rdflib import RDF
from rdflib import Namespace

NAME = "ncipidkg"
PROTEIN = Namespace("http://semanticscience.org/resource/").SIO_010043
_NAMESPACES = (
    Namespace("https://www.ndexbio.org/vocab/ncipid/"),
    Namespace("http://example.org/okn/"),
)

FAMILY = NODE.family
ACTIVATIONS = [  # one for each statement
    *spread(PROTEINS, PROTEINS[1:] + PROTEINS[:1], "1111111111131121"),
    (PROTEINS[2], PROTEINS[3]),
    (PROTEINS[4], PROTEINS[4]),
    (PROTEINS[5], FAMILY),
    *((FAMILY, protein) for protein in PROTEINS[:4]),
]
UBIQUITINATIONS = [*zip(PROTEINS[2::2], PROTEINS[3::2], strict=True), (PROTEINS[2], PROTEINS[5])]
ALIASES = {PROTEINS[2]: UNIPROT.Q15086, PROTEINS[3]: UNIPROT.Q15087}


def triples():
    yield FAMILY, RDF.type, BL.GeneFamily
    for protein in PROTEINS:
        yield protein, RDF.type, PROTEIN
    for protein, alias in ALIASES.items():
        yield protein, OWL.sameAs, alias
    for actor, target in ACTIVATIONS:
        phosphorylation = _NAMESPACES[0].processType, OBO.GO_0006468
        yield from reified(actor, OBO.RO_0002629, target, phosphorylation)
    for n, (actor, target) in enumerate(UBIQUITINATIONS):
        ubiquitination = _NAMESPACES[n % 2].processType, OBO.GO_0016567
        yield from reified(actor, OBO.RO_0002578, target, ubiquitination)
