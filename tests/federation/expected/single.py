"""Each single record's rows. ``control`` is the id of the mistake to make, if any."""

from federation.expected.ranking import Top10
from federation.expected.ranking import best
from federation.expected.ranking import chained
from federation.expected.ranking import distinct
from federation.expected.ranking import flipped
from federation.expected.ranking import numbered
from federation.expected.ranking import tally
from federation.invented import aopwiki
from federation.invented import atlas
from federation.invented import biomarkerkg
from federation.invented import digcfdekg
from federation.invented import genelab
from federation.invented import ncipidkg
from federation.invented import nde
from federation.invented import oard
from federation.invented import pankgraph
from federation.invented import prokn
from federation.invented import rdkg
from federation.invented import spoke
from federation.invented.terms import PROTEINS
from federation.invented.terms import symbol


def pathways_by_events(control):
    extra = aopwiki.PATHWAY_RELATIONSHIPS if control == "A" else []
    return numbered(distinct(aopwiki.PATHWAY_EVENTS + extra), aopwiki.pathway)


def diseases_by_biomarkers(control):
    return Top10(distinct(biomarkerkg.RISK if control == "A" else biomarkerkg.DIAGNOSTIC))


def genes_by_weight(control):
    weights = [(g, w) for g, trait, w in digcfdekg.WEIGHTS if trait == digcfdekg.BREAST_OVARIAN]
    return numbered(best(weights), symbol)


def diseases_by_assays(control):
    studies = atlas.DISEASE_STUDIES
    assays = chained(studies, [(assay[0], assay) for assay in atlas.ASSAYS])
    return Top10(distinct({"A": studies, "B": atlas.DISEASE_ASSAYS}.get(control, assays)))


def proteins_by_targets(control):
    pairs = [(a, b) for a, b in ncipidkg.ACTIVATIONS if a != b and ncipidkg.FAMILY not in (a, b)]
    return Top10(tally(pairs) if control == "A" else distinct(pairs))


def datasets_per_condition(datasets=nde.DATASETS):
    return tally((tag, None) for _, tags in datasets for tag in tags if "MONDO" in tag)


def conditions_by_datasets(control):
    return Top10(datasets_per_condition())


def marfan_phenotypes(control):
    ratios = [
        (target, ratio)
        for subject, target, ratio in oard.STUDIES
        if subject == oard.MARFAN and ratio < 100
    ]
    return Top10(best(pair for pair in ratios if control == "A" or "HP_" in pair[0]))


def terms_by_diabetes_genes(control):
    pairs = flipped(pankgraph.ANNOTATIONS)
    return Top10(distinct(pair for pair in pairs if pair[1] in pankgraph.DIABETES_GENES))


def pathways_by_proteins(control):
    human = distinct(pair for pair in prokn.PATHWAY_PROTEINS if pair[1] in PROTEINS)
    return numbered(human, lambda number: prokn.REACTOME[str(number)])


def diseases_by_phenotypes(control):
    pairs = rdkg.DISEASE_PHENOTYPES
    if control == "A":
        return Top10(distinct(pairs + flipped(pairs)))
    return Top10(distinct(pair for pair in pairs if pair[0] != rdkg.GROUP))


def studies_by_flight_assays(control):
    flown = [
        (study, tissue)
        for study, tissue, first, second in genelab.ASSAYS
        if first == genelab.FLIGHT and (second == genelab.GROUND or control == "A")
    ]
    return numbered(tally(flown), lambda number: genelab.STUDY[str(number)])


def genes_by_diseases(control):
    return numbered(distinct(flipped(spoke.DISEASE_GENES)), symbol)


ANSWERS = {
    "biobricks-aopwiki_single": pathways_by_events,
    "biomarkerkg_single": diseases_by_biomarkers,
    "digcfdekg_single": genes_by_weight,
    "gene-expression-atlas-okn_single": diseases_by_assays,
    "ncipidkg_single": proteins_by_targets,
    "nde_single": conditions_by_datasets,
    "oard-kg_single": marfan_phenotypes,
    "pankgraph_single": terms_by_diabetes_genes,
    "prokn_single": pathways_by_proteins,
    "rdkg_single": diseases_by_phenotypes,
    "spoke-genelab_single": studies_by_flight_assays,
    "spoke-okn_single": genes_by_diseases,
}
