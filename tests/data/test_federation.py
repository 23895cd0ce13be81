"""What the corpus, the credits and the docs promise about the shipped graphs."""

import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from pyoxigraph import Literal

import pytest_okn.data
from pytest_okn.data import NOTICE

pytestmark = pytest.mark.slow

GRAPH = "https://example.org/pytest-okn/graph/"
OBO = "http://purl.obolibrary.org/obo/"
NCBI = "http://www.ncbi.nlm.nih.gov/gene/"
DOCS = Path(__file__).parents[2] / "docs" / "corpora.md"


def subjects(pairs):
    return {subject for subject, _ in pairs}


def objects(pairs):
    return {object_ for _, object_ in pairs}


def ontology_of(iri):
    return iri.removeprefix(OBO).partition("_")[0]


def test_each_file_holds_the_one_graph_it_is_named_for(quads_by_file):
    names = ["disease-phenotype", "gene-disease", "gene-ids", "go-annotation", "ontology"]
    found = {name: {q.graph_name.value for q in quads} for name, quads in quads_by_file.items()}
    assert found == {name: {GRAPH + name} for name in names}


def test_the_documented_sizes_are_true(quads_by_file):
    for name, quads in quads_by_file.items():
        assert f"| `{name}` | {len(quads):,} |" in DOCS.read_text(encoding="utf-8")


def test_each_graph_describes_itself_without_hinting_at_expansion(quads_by_file, edges):
    for name in quads_by_file:
        [(subject, description)] = edges[name, "description"]
        assert subject == GRAPH + name
        assert not re.search("expan|sub.?(class|type)|descend|hierarch|closure", description, re.I)


def test_a_label_names_one_term_in_each_ontology(edges):
    labels = edges["ontology", "label"]
    assert len(subjects(labels)) == len(labels)
    assert len({(ontology_of(term), label) for term, label in labels}) == len(labels)


def test_every_live_term_of_the_releases_is_present(edges):
    counts = Counter(map(ontology_of, subjects(edges["ontology", "label"])))
    assert counts == {"MONDO": 27_990, "HP": 19_034, "GO": 28_140, "BFO": 1}


def test_the_hierarchy_joins_labelled_terms_and_has_no_cycle(edges):
    terms = subjects(edges["ontology", "label"])
    sorter = TopologicalSorter()
    for child, parent in edges["ontology", "subClassOf"] | edges["ontology", "BFO_0000050"]:
        assert child in terms
        assert parent in terms
        assert ontology_of(child) == ontology_of(parent)
        sorter.add(child, parent)
    sorter.prepare()


def test_every_annotation_uses_a_term_of_the_right_ontology(edges):
    terms = subjects(edges["ontology", "label"])
    for used, ontology in [
        (subjects(edges["disease-phenotype", "has_phenotype"]), "MONDO"),
        (objects(edges["disease-phenotype", "has_phenotype"]), "HP"),
        (objects(edges["gene-disease", "gene_associated_with_condition"]), "MONDO"),
        (objects(edges["go-annotation", "participates_in"]), "GO"),
    ]:
        assert used <= terms
        assert set(map(ontology_of, used)) == {ontology}


def test_a_thing_has_the_same_label_in_every_graph(edges):
    symbols = dict(edges["gene-ids", "label"])
    assert len(set(symbols.values())) == len(edges["gene-ids", "label"])
    agreed = edges["ontology", "label"] | {
        (gene, symbols[entry]) for entry, gene in edges["gene-ids", "exactMatch"]
    }
    assert edges["disease-phenotype", "label"] <= agreed
    assert edges["gene-disease", "label"] <= agreed


def test_go_annotation_shares_no_gene_and_no_text_with_another_graph(quads_by_file, edges):
    genes = subjects(edges["go-annotation", "participates_in"])
    elsewhere = [pairs for (name, _), pairs in edges.items() if name != "go-annotation"]
    assert all(genes.isdisjoint(subjects(pairs) | objects(pairs)) for pairs in elsewhere)
    with_text = [q.subject for q in quads_by_file["go-annotation"] if isinstance(q.object, Literal)]
    assert [subject.value for subject in with_text] == [GRAPH + "go-annotation"]


def test_every_gene_has_exactly_one_entry_in_gene_ids(edges):
    genes = subjects(edges["gene-disease", "gene_associated_with_condition"]) | {
        gene.replace("http://identifiers.org/ncbigene/", NCBI)
        for gene in subjects(edges["go-annotation", "participates_in"])
    }
    entries = Counter(gene for _, gene in edges["gene-ids", "exactMatch"] if gene.startswith(NCBI))
    assert entries == dict.fromkeys(genes, 1)


def test_well_known_facts_survive_the_build(edges):
    insulin = "http://identifiers.org/hgnc/6081"
    assert (insulin, "INS") in edges["gene-ids", "label"]
    assert (insulin, NCBI + "3630") in edges["gene-ids", "exactMatch"]
    cftr_and_cystic_fibrosis = (NCBI + "1080", OBO + "MONDO_0009061")
    assert cftr_and_cystic_fibrosis in edges["gene-disease", "gene_associated_with_condition"]
    assert (OBO + "MONDO_0004995", "cardiovascular disease") in edges["ontology", "altLabel"]


def test_the_credits_carry_the_notice():
    credits = Path(pytest_okn.data.__file__).with_name("CREDITS.md").read_text(encoding="utf-8")
    hpo, orphanet = NOTICE.splitlines()
    assert hpo in credits
    assert orphanet in credits
