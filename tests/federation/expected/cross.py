"""Each cross record's rows. Genes are bare NCBI numbers here, so nothing needs a rewrite."""

from federation.expected.ranking import Top10
from federation.expected.ranking import best
from federation.expected.ranking import chained
from federation.expected.ranking import distinct
from federation.expected.ranking import flipped
from federation.expected.ranking import last_number
from federation.expected.ranking import numbered
from federation.expected.ranking import tally
from federation.expected.single import datasets_per_condition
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
from federation.invented.terms import NCBI
from federation.invented.terms import OBO
from federation.invented.terms import PROTEINS


def ncbi(gene):
    return NCBI[str(gene)]


def diseases_sharing(genes):
    """Rare diseases, but for the groups, by how many of these genes each has."""
    pairs = flipped(rdkg.GENE_DISEASES)
    return Top10(distinct((d, gene) for d, gene in pairs if gene in genes and d != rdkg.GROUP))


def pathways_by_rare_disease_genes(control):
    pairs = chained(aopwiki.PATHWAY_EVENTS, aopwiki.EVENT_GENES)
    if control == "A":
        pairs += chained(aopwiki.PATHWAY_RELATIONSHIPS, aopwiki.RELATIONSHIP_GENES)
    if control != "B":
        pairs = [pair for pair in pairs if pair[1] in dict(rdkg.GENE_DISEASES)]
    return numbered(distinct(pairs), aopwiki.pathway)


def raised_proteins_by_events(control):
    holders = aopwiki.EVENT_GENES + (aopwiki.RELATIONSHIP_GENES if control == "A" else [])
    events = flipped(chained(holders, aopwiki.GENE_PROTEINS))
    pairs = chained([(protein, protein) for protein, _ in biomarkerkg.RAISED], events)
    return Top10(tally(pairs) if control == "B" else distinct(pairs))


def diseases_by_weighted_genes(control):
    weights = [(g, w) for g, trait, w in digcfdekg.WEIGHTS if trait == digcfdekg.BREAST_OVARIAN]
    return diseases_sharing({gene for gene, weight in weights if weight >= 5 or control == "A"})


def down_regulated_disease_genes(control):
    with_disease = dict(flipped(spoke.DISEASE_GENES))
    changes = [
        (gene, change)
        for (study, _), gene, change in atlas.RESULTS
        if study == atlas.NEPHROPATHY and change < 0 and (gene in with_disease or control == "A")
    ]
    return numbered(best(changes, min), ncbi, sign=1)


def ubiquitination_proteins_by_variants(control):
    ends = 1 if control == "B" else 2
    proteins = {protein for pair in ncipidkg.UBIQUITINATIONS for protein in pair[:ends]}
    if control == "A":
        proteins = {ncipidkg.ALIASES.get(protein) for protein in proteins}
    return Top10(distinct(pair for pair in prokn.VARIANTS if pair[0] in proteins))


def well_studied_rare_diseases(control):
    return [
        (condition, count)
        for condition, count in datasets_per_condition().items()
        if count >= 100 and (condition in oard.TYPED_DISEASES or control == "A")
    ]


def diseases_by_confirmed_phenotypes(control):
    seen = [study[:2] for study in oard.STUDIES if study[0] in oard.TYPED_DISEASES]
    if control == "A":
        return Top10(distinct(pair for pair in rdkg.DISEASE_PHENOTYPES if pair[0] in dict(seen)))
    confirmed = [pair for pair in seen if pair in rdkg.DISEASE_PHENOTYPES]
    return Top10(tally(confirmed) if control == "B" else distinct(confirmed))


def diseases_by_diabetes_genes(control):
    pairs = spoke.DISEASE_MARKERS if control == "A" else spoke.DISEASE_GENES
    shared = distinct(pair for pair in pairs if pair[1] in pankgraph.DIABETES_GENES)
    return Top10(shared, tie=last_number)


def protein_diseases_by_datasets(control):
    pairs = [pair for pair in prokn.DISEASE_CAUSES if pair[1] in PROTEINS or control == "A"]
    causes = distinct([*pairs, *((OBO.HP_0001626, cause) for _, cause in pairs)])
    datasets = tally((tag, None) for _, tags in nde.DATASETS for tag in tags if tag in causes)
    return Top10(datasets, row=lambda term, count: (term, causes[term], count))


def ataxia_genes_by_compounds(control):
    links = chained(rdkg.GENE_DISEASES, rdkg.DISEASE_PHENOTYPES)
    genes = {gene for gene, phenotype in links if phenotype == rdkg.ATAXIA}
    pairs = spoke.UPREGULATED + ([] if control == "A" else spoke.DOWNREGULATED)
    return numbered(distinct(pair for pair in pairs if pair[0] in genes), ncbi)


def flown_tissues_by_assays(control):
    flown = {
        tissue
        for _, tissue, *groups in genelab.ASSAYS
        if groups == [genelab.FLIGHT, genelab.GROUND] or control == "B"
    }
    studies = [(tissue, study) for tissue, (study, _) in atlas.TISSUE_ASSAYS]
    pairs = studies if control == "A" else atlas.TISSUE_ASSAYS
    return Top10(distinct(pair for pair in pairs if pair[0] in flown))


def asthma_genes_by_traits(control):
    pairs = [(g, t) for g, t, _ in digcfdekg.WEIGHTS if (OBO.DOID_2841, g) in spoke.DISEASE_GENES]
    return numbered(tally(pairs) if control == "A" else distinct(pairs), ncbi)


ANSWERS = {
    "biobricks-aopwiki_cross": pathways_by_rare_disease_genes,
    "biomarkerkg_cross": raised_proteins_by_events,
    "digcfdekg_cross": diseases_by_weighted_genes,
    "gene-expression-atlas-okn_cross": down_regulated_disease_genes,
    "ncipidkg_cross": ubiquitination_proteins_by_variants,
    "nde_cross": well_studied_rare_diseases,
    "oard-kg_cross": diseases_by_confirmed_phenotypes,
    "pankgraph_cross": diseases_by_diabetes_genes,
    "prokn_cross": protein_diseases_by_datasets,
    "rdkg_cross": ataxia_genes_by_compounds,
    "spoke-genelab_cross": flown_tissues_by_assays,
    "spoke-okn_cross": asthma_genes_by_traits,
}
