"""This project's modelling: which facts go into which graph, and under which IRIs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pyoxigraph import Literal

from .annotations import Gene
from .annotations import Links
from .annotations import read_disease_phenotypes
from .annotations import read_gene_diseases
from .annotations import read_gene_processes
from .annotations import read_genes
from .ontologies import Ontology
from .ontologies import live
from .ontologies import read_go
from .ontologies import read_hpo
from .ontologies import read_mondo
from .ontologies import read_orphanet_xrefs
from .trig import Triple

# Synonyms of every term would add a third to the load time; questions name the broad terms.
MIN_DESCENDANTS_FOR_SYNONYMS = 10


@dataclass(frozen=True)
class Facts:
    """The sources, cut down so that every link joins a live term or an approved gene."""

    terms: Ontology
    mondo_by_orphanet: dict[str, str]
    genes_by_ncbi: dict[str, Gene]
    disease_phenotypes: Links
    gene_diseases: Links
    gene_processes: Links


def read_facts(folder: Path) -> Facts:
    terms = live(read_mondo(folder) | read_hpo(folder) | read_go(folder, ("BP",)))
    mondo = {
        orphanet: candidates.pop()
        for orphanet, citing in read_orphanet_xrefs(folder).items()
        if len(candidates := citing & terms.keys()) == 1
    }
    approved = read_genes(folder)
    claims = Counter(gene.ncbi for gene in approved)
    genes = {gene.ncbi: gene for gene in approved if gene.ncbi and claims[gene.ncbi] == 1}
    return Facts(
        terms=terms,
        mondo_by_orphanet=mondo,
        genes_by_ncbi=genes,
        disease_phenotypes={
            (mondo[disease], phenotype)
            for disease, phenotype in read_disease_phenotypes(folder)
            if disease in mondo and phenotype in terms
        },
        gene_diseases={
            (gene, mondo[disease])
            for gene, disease in read_gene_diseases(folder)
            if gene in genes and disease in mondo
        },
        gene_processes={
            (gene, process)
            for gene, process in read_gene_processes(folder)
            if gene in genes and process in terms
        },
    )


def ontology(facts: Facts) -> Iterator[Triple]:
    descendants = _count_descendants(facts.terms)
    yield "BFO:0000050", "rdfs:label", Literal("part of")
    for curie, term in facts.terms.items():
        yield curie, "rdfs:label", Literal(term.label)
        for parent in term.parents:
            yield curie, "rdfs:subClassOf", parent
        for whole in term.part_of:
            yield curie, "BFO:0000050", whole
        if descendants[curie] >= MIN_DESCENDANTS_FOR_SYNONYMS:
            # Not hasExactSynonym: the MONDO and GO sources do not give a synonym's scope.
            for synonym in term.synonyms - {term.label}:
                yield curie, "skos:altLabel", Literal(synonym)
    annotated = {disease for disease, _ in facts.disease_phenotypes}
    annotated |= {disease for _, disease in facts.gene_diseases}
    for orphanet, disease in facts.mondo_by_orphanet.items():
        if disease in annotated:
            yield disease, "oboInOwl:hasDbXref", Literal(orphanet.replace("ORPHA", "Orphanet"))


def disease_phenotype(facts: Facts) -> Iterator[Triple]:
    for disease, phenotype in facts.disease_phenotypes:
        yield disease, "biolink:has_phenotype", phenotype
        yield from _disease(facts, disease)


def gene_disease(facts: Facts) -> Iterator[Triple]:
    for ncbi, disease in facts.gene_diseases:
        gene = f"ncbi:{ncbi}"
        yield gene, "biolink:gene_associated_with_condition", disease
        yield gene, "rdf:type", "biolink:Gene"
        yield gene, "rdfs:label", Literal(facts.genes_by_ncbi[ncbi].symbol)
        yield from _disease(facts, disease)


def go_annotation(facts: Facts) -> Iterator[Triple]:
    # A namespace that no other graph uses, and no symbols: every join on a gene needs a rewrite.
    for ncbi, process in facts.gene_processes:
        gene = f"ncbigene:{ncbi}"
        yield gene, "biolink:participates_in", process
        yield gene, "rdf:type", "biolink:Gene"


def gene_ids(facts: Facts) -> Iterator[Triple]:
    for ncbi in {ncbi for ncbi, _ in facts.gene_diseases | facts.gene_processes}:
        entry = facts.genes_by_ncbi[ncbi]
        gene = f"hgnc:{entry.hgnc}"
        yield gene, "rdfs:label", Literal(entry.symbol)
        yield gene, "skos:exactMatch", f"ncbi:{ncbi}"
        if entry.ensembl:
            yield gene, "skos:exactMatch", f"ensembl:{entry.ensembl}"
        for protein in entry.uniprot:
            yield gene, "biolink:has_gene_product", f"uniprot:{protein}"
        for symbol in entry.previous_symbols:
            yield gene, "skos:hiddenLabel", Literal(symbol)


# Agents read these descriptions, so none may hint that a term can be expanded.
GRAPHS = {
    "ontology": (
        "Terms for diseases (MONDO), phenotypes (HPO) and biological processes (GO).",
        ontology,
    ),
    "disease-phenotype": (
        "Rare diseases and the phenotypes that Orphanet records for them.",
        disease_phenotype,
    ),
    "gene-disease": (
        "Human genes, labelled by symbol, and the rare diseases that Orphanet links them to.",
        gene_disease,
    ),
    "go-annotation": (
        "Human genes and the biological processes that GO annotates them to.",
        go_annotation,
    ),
    "gene-ids": (
        "Human genes from HGNC, with their approved symbols as labels, their previous symbols"
        " as hidden labels, and their NCBI Gene, Ensembl and UniProt identifiers.",
        gene_ids,
    ),
}


def _disease(facts: Facts, disease: str) -> Iterator[Triple]:
    yield disease, "rdf:type", "biolink:Disease"
    yield disease, "rdfs:label", Literal(facts.terms[disease].label)


def _count_descendants(terms: Ontology) -> Counter[str]:
    @cache
    def ancestors(curie: str) -> frozenset[str]:
        parents = terms[curie].parents
        return frozenset(parents).union(*map(ancestors, parents))

    return Counter(ancestor for curie in terms for ancestor in ancestors(curie))
