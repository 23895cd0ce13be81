"""Traps: a pair can have several studies, a disease can be an object, a phenotype can be a
subject, a ratio can be infinite or a stand-in for that, and labels have a language."""

from math import inf

from federation.invented import ubergraph
from federation.invented.terms import BL
from federation.invented.terms import DISEASES
from federation.invented.terms import NODE
from federation.invented.terms import OBO
from federation.invented.terms import PHENOTYPES
from federation.invented.terms import node
from federation.invented.terms import spread
from rdflib import RDF
from rdflib import RDFS
from rdflib import Literal

NAME = "oard-kg"
MARFAN, STERNUM = OBO.MONDO_0007947, OBO.HP_0000766

STUDIES = [  # subject, object, log odds ratio
    *((MARFAN, phenotype, 2.5) for phenotype in PHENOTYPES),
    (MARFAN, PHENOTYPES[14], 7.354),
    (MARFAN, PHENOTYPES[15], 100.0),
    (MARFAN, DISEASES[0], 6.731),
    (DISEASES[1], MARFAN, 9.0),
    (MARFAN, STERNUM, 4.466),
    (MARFAN, OBO.HP_0000767, 4.598),
    *((disease, STERNUM, 1.5) for disease in DISEASES[:13]),
    (DISEASES[12], STERNUM, 3.25),
    (DISEASES[11], STERNUM, inf),
    (DISEASES[10], STERNUM, 999.0),
    (DISEASES[14], STERNUM, 8.0),  # has no gene
    (DISEASES[13], OBO.HP_0000767, 2.0),
    (DISEASES[10], OBO.HP_9910001, 5.0),
    (PHENOTYPES[0], STERNUM, 9.5),
    *((PHENOTYPES[15], disease, 1.0) for disease in DISEASES[13:15]),
    *((*pair, 1.0) for pair in spread(DISEASES[:15], PHENOTYPES, "111111111113123")),
    (DISEASES[3], PHENOTYPES[3], 0.5),
]
TERMS = {term for subject, target, _ in STUDIES for term in (subject, target)}
TYPED_DISEASES = {term for term in TERMS if "MONDO" in term}
LABEL = {term: ubergraph.LABEL.get(term, "invented term") for term in TERMS}


def triples():
    for term in TERMS:
        yield term, RDF.type, BL.Disease if term in TYPED_DISEASES else BL.PhenotypicFeature
        yield term, RDFS.label, Literal(LABEL[term], lang="en")
    for number, (subject, target, ratio) in enumerate(STUDIES):
        pair = "-".join(term.removeprefix(OBO) for term in (subject, target))
        study, odds, counts = (NODE[f"{kind}-{number}"] for kind in ("study", "odds", "counts"))
        ends = (BL.subject, subject), (BL.object, target)
        yield from node(NODE[pair], *ends, (BL.has_supporting_studies, study))
        yield from node(study, (BL.has_study_results, odds), (BL.has_study_results, counts))
        yield from node(odds, (BL.log_odds_ratio, ratio))
        yield from node(counts, (BL.concept_pair_count, 11))
