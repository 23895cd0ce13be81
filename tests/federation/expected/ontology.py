"""Each tier's rows. An -exact record's are those of control A."""

from federation.expected.ranking import Top10
from federation.expected.ranking import best
from federation.expected.ranking import distinct
from federation.expected.ranking import flipped
from federation.expected.single import datasets_per_condition
from federation.invented import atlas
from federation.invented import nde
from federation.invented import oard
from federation.invented import pankgraph
from federation.invented import prokn
from federation.invented import rdkg
from federation.invented import ubergraph
from federation.invented.terms import ENSEMBL
from federation.invented.terms import OBO
from federation.invented.terms import ensembl


def below(root):
    children = (child for child, parent in ubergraph.PARENT.items() if parent == root)
    return {root}.union(*map(below, children))


def terms(control, root, keyword, labels=ubergraph.LABEL):
    if control == "B":
        return {term for term, label in labels.items() if keyword in label.lower()}
    return {root} if control == "A" else below(root)


def datasets_about(wanted):
    return [(catalog, tags) for catalog, tags in nde.DATASETS if tags & wanted]


def cardiovascular(control):
    datasets = datasets_about(terms(control, OBO.MONDO_0004995, "cardio"))
    genes = distinct(flipped(rdkg.GENE_DISEASES))
    return Top10(datasets_per_condition(datasets), row=lambda term, n: (term, n, genes[term]))


def hypertension(control):
    datasets = datasets_about(terms(control, OBO.MONDO_0005044, "hypertens"))
    rare = {catalog: [] for catalog, _ in datasets}
    for catalog, tags in datasets:
        rare[catalog].append(bool(tags & oard.TYPED_DISEASES))
    return [(catalog, len(flags), sum(flags)) for catalog, flags in rare.items()]


def infectious(control):
    counts = datasets_per_condition(datasets_about(terms(control, OBO.MONDO_0005550, "infecti")))
    return Top10({term: n for term, n in counts.items() if term in dict(prokn.DISEASE_CAUSES)})


def autoimmune(control):
    datasets = datasets_about(terms(control, OBO.MONDO_0007179, "autoimmun"))
    conditions = datasets_per_condition(datasets)
    return Top10(distinct(flipped(p for p in rdkg.DISEASE_PHENOTYPES if p[0] in conditions)))


def hormone_secretion(control):
    wanted = terms(control, OBO.GO_0046879, "hormone secretion")
    genes = {gene for gene, term in pankgraph.ANNOTATIONS if term in wanted}
    results = atlas.RESULTS + (atlas.PIG_RESULTS if control == "C" else [])
    return Top10(distinct((ENSEMBL[ensembl(g)], assay) for assay, g, _ in results if g in genes))


def sternum(control):
    wanted = terms(control, oard.STERNUM, "sternum", oard.LABEL)
    genetic = dict(flipped(rdkg.GENE_DISEASES))
    ratios = [(d, ratio) for d, term, ratio in oard.STUDIES if term in wanted and d in genetic]
    return Top10(best(pair for pair in ratios if pair[1] < 100))


ANSWERS = {
    "autoimmune": autoimmune,
    "cardiovascular": cardiovascular,
    "hormone-secretion": hormone_secretion,
    "hypertension": hypertension,
    "infectious": infectious,
    "sternum": sternum,
}
