"""Six small hierarchies, each with a member that its keyword misses."""

from federation.invented.terms import OBO
from rdflib import RDFS
from rdflib import BNode
from rdflib import Literal

NAME = "ubergraph"
_TERMS = [  # term, label, parent
    ("MONDO_0004995", "cardiovascular disorder", None),
    ("MONDO_0005267", "heart disorder", "MONDO_0004995"),
    ("MONDO_0004994", "cardiomyopathy", "MONDO_0005267"),
    ("MONDO_9910001", "fear of cardiovascular disorder", None),
    ("MONDO_0005044", "hypertensive disorder", "MONDO_0004995"),
    ("MONDO_0005149", "pulmonary hypertension", "MONDO_0005044"),
    ("MONDO_0005081", "preeclampsia", "MONDO_0005044"),
    ("MONDO_0005550", "infectious disease", None),
    ("MONDO_0005108", "viral infectious disease", "MONDO_0005550"),
    ("MONDO_0100096", "COVID-19", "MONDO_0005108"),
    ("MONDO_9910002", "noninfectious colitis", None),
    ("MONDO_0007179", "autoimmune disease", None),
    ("MONDO_0016264", "autoimmune hepatitis", "MONDO_0007179"),
    ("MONDO_0008383", "rheumatoid arthritis", "MONDO_0007179"),
    ("MONDO_9910003", "non-autoimmune anemia", None),
    ("GO_0046879", "hormone secretion", None),
    ("GO_0030072", "peptide hormone secretion", "GO_0046879"),
    ("GO_0030073", "insulin secretion", "GO_0030072"),
    ("GO_0046883", "regulation of hormone secretion", None),
    ("HP_0000766", "Abnormal sternum morphology", None),
    ("HP_0000767", "Pectus excavatum", "HP_0000766"),
    ("HP_9910001", "Pain behind the sternum", None),
]
LABEL = {OBO[term]: label for term, label, _ in _TERMS}
PARENT = {OBO[term]: OBO[parent] for term, _, parent in _TERMS if parent}


def triples():
    for term, label in LABEL.items():
        yield term, RDFS.label, Literal(label)
        yield term, RDFS.subClassOf, BNode()  # a restriction
        ancestor = term
        while ancestor:  # stored transitive and reflexive, as in the real graph
            yield term, RDFS.subClassOf, ancestor
            ancestor = PARENT.get(ancestor)
    yield OBO.GO_0046883, OBO.RO_0002211, OBO.GO_0046879  # regulates, which is not is-a
