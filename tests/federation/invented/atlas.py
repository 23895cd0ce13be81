"""Traps: human results hang on https NCBI Gene IRIs, a pig's genes share the human symbols,
and only some assays of a disease's studies have it as an attribute."""

from federation.invented.terms import BL
from federation.invented.terms import DISEASES
from federation.invented.terms import ENSEMBL
from federation.invented.terms import GENES
from federation.invented.terms import NODE
from federation.invented.terms import OBO
from federation.invented.terms import TISSUES
from federation.invented.terms import ensembl
from federation.invented.terms import node
from federation.invented.terms import spread
from federation.invented.terms import symbol
from rdflib import RDF
from rdflib import Namespace

NAME = "gene-expression-atlas-okn"
WOBD = Namespace("http://purl.org/okn/wobd/")
HTTPS_NCBI = Namespace("https://www.ncbi.nlm.nih.gov/gene/")

NEPHROPATHY, PIG = "E-GEOD-1009", "E-MTAB-9900"
STUDIES = [NEPHROPATHY, PIG, *(f"E-GEOD-1009{n}" for n in range(14))]
ASSAYS = spread(STUDIES, range(20), "1211111111113121")  # an assay is a study and a contrast
DISEASE_STUDIES = spread(DISEASES, STUDIES, "1111111111121111")
TISSUE_ASSAYS = spread(TISSUES, ASSAYS, "1111111111311241")
DISEASE_ASSAYS = spread(DISEASES, ASSAYS, "1101101101101101")

_CHANGES = [-5.0, -1.5, -1.5, 3.0, *[-1.5] * 7, -4.3, -1.5, -1.5, -2.9, -1.5]
RESULTS = [  # assay, gene, log2 fold change
    *((ASSAYS[0], gene, change) for gene, change in zip(GENES, _CHANGES, strict=True)),
    (ASSAYS[0], 7157, -1.1),  # a second probe
    *((assay, gene, -6.0) for gene, assay in spread(GENES, ASSAYS[3:], "0100000000002031")),
]
PIG_RESULTS = [(ASSAYS[1], 85, 2.0), (ASSAYS[2], 85, 2.0), (ASSAYS[1], 10000, 2.0)]


def _assay(assay):
    return WOBD["assay/{}-g{}".format(*assay)]


def _result(number, assay, gene, change):
    values = (BL.subject, _assay(assay)), (BL.object, gene), (WOBD.log2fc, change)
    return node(NODE[f"result-{number}"], (RDF.type, BL.GeneExpressionMixin), *values)


def triples():
    for assay in ASSAYS:
        organism = "Sus scrofa" if assay[0] == PIG else "Homo sapiens"
        values = (RDF.type, BL.Study), (WOBD.organism, organism), (BL.has_output, _assay(assay))
        yield from node(WOBD[f"study/{assay[0]}"], *values)
        yield _assay(assay), RDF.type, BL.Assay
    for disease, study in DISEASE_STUDIES:
        yield disease, RDF.type, BL.Disease
        yield WOBD[f"study/{study}"], BL.studies, disease
        yield WOBD[f"study/{study}"], BL.studies, OBO.PATO_0000461  # normal, which is no disease
    for attribute, assay in TISSUE_ASSAYS + DISEASE_ASSAYS:
        yield _assay(assay), BL.has_attribute, attribute
    for gene in GENES:
        for iri in HTTPS_NCBI[str(gene)], ENSEMBL[ensembl(gene)]:
            yield from node(iri, (BL.id, ensembl(gene)), (BL.symbol, symbol(gene)))
    for number, (assay, gene, change) in enumerate(RESULTS):
        yield from _result(number, assay, HTTPS_NCBI[str(gene)], change)
    for number, (assay, gene, change) in enumerate(PIG_RESULTS, len(RESULTS)):
        accession = f"ENSSSCG9{gene:010}"
        yield from node(ENSEMBL[accession], (BL.id, accession), (BL.symbol, symbol(gene)))
        yield from _result(number, assay, ENSEMBL[accession], change)
