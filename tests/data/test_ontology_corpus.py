"""Each key and control, run on pyoxigraph, against the same answer worked out without SPARQL."""

import re
from collections import Counter
from collections import defaultdict
from itertools import chain
from pathlib import Path

import pytest
import yaml
from pyoxigraph import Store

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
CORPUS = ROOT / "corpora" / "embedded" / "ontology"
CONTROLS = ROOT / "controls" / "embedded" / "ontology"
OBO = "http://purl.obolibrary.org/obo/"


def local(iri):
    return iri.rpartition("/")[2]


def grouped(pairs):
    groups = defaultdict(set)
    for key, value in pairs:
        groups[key].add(value)
    return groups


class Answers:
    """Each tier's answer, for any set of terms. Genes are NCBI numbers throughout."""

    def __init__(self, edges):
        self.edges = edges
        self.label = dict(edges["ontology", "label"])
        symbols = dict(edges["gene-ids", "label"])
        self.symbol = {
            local(gene): symbols[entry] for entry, gene in edges["gene-ids", "exactMatch"]
        }
        self.phenotypes = edges["disease-phenotype", "has_phenotype"]
        self.genes = grouped(
            (disease, local(gene))
            for gene, disease in edges["gene-disease", "gene_associated_with_condition"]
        )

    def below(self, root, *predicates):
        children = grouped((b, a) for p in predicates for a, b in self.edges["ontology", p])
        found, frontier = set(), {root}
        while frontier:
            found |= frontier
            frontier = {child for term in frontier for child in children[term]} - found
        return found

    def containing(self, keyword):
        return {term for term, label in self.label.items() if keyword in label.lower()}

    def process_genes(self, terms):
        annotations = self.edges["go-annotation", "participates_in"]
        return {local(gene) for gene, process in annotations if process in terms}

    def genetic_diseases(self, terms):
        return {d for d, phenotype in self.phenotypes if phenotype in terms and d in self.genes}

    def hypogonadism(self, terms):
        return {(self.label[p],) for d, p in self.phenotypes if d in terms and d in self.genes}

    def hormone_secretion(self, terms):
        return {(self.symbol[gene],) for gene in self.process_genes(terms)}

    def amino_acid_transport(self, terms):
        wanted = self.process_genes(terms)
        return {(self.symbol[g], self.label[d]) for d in self.genes for g in self.genes[d] & wanted}

    def cholestasis(self, terms):
        return {(self.symbol[g],) for d in self.genetic_diseases(terms) for g in self.genes[d]}

    def brain_atrophy(self, terms):
        return {(self.label[d],) for d in self.genetic_diseases(terms)}

    def aortic_aneurysm(self, terms):
        return {(self.label[d], str(len(self.genes[d]))) for d in self.genetic_diseases(terms)}


TIERS = {
    "hypogonadism": ("MONDO_0018555", Answers.hypogonadism),
    "hormone-secretion": ("GO_0046879", Answers.hormone_secretion),
    "amino-acid-transport": ("GO_0006865", Answers.amino_acid_transport),
    "cholestasis": ("HP_0001396", Answers.cholestasis),
    "brain-atrophy": ("HP_0012444", Answers.brain_atrophy),
    "aortic-aneurysm": ("HP_0004942", Answers.aortic_aneurysm),
}
# Readings that the question rules out: its words, and the subtree that such a reader adds or drops.
RULED_OUT = {
    "amino-acid-transport.C": ("Regulating a process does not count", set.union, "GO_0051955"),
    "hormone-secretion.E": ("Regulating a process does not count", set.union, "GO_0046883"),
    "cholestasis.C": ("classified, go by the data", set.difference, "HP_0000952"),
}
each_tier = pytest.mark.parametrize("tier", TIERS)


@pytest.fixture(scope="module")
def answers(edges):
    return Answers(edges)


@pytest.fixture(scope="module")
def rows(quads_by_file):
    """Run a `.rq` file. Rows stay a list, so that a duplicate shows."""
    store = Store()
    store.extend(chain.from_iterable(quads_by_file.values()))

    def run(path):
        return sorted(tuple(cell.value for cell in row) for row in store.query(path.read_text()))

    return run


def record(arm, tier):
    [path] = CORPUS.glob(f"*-{arm}_{tier}.rq")
    return path


def header(path):
    return yaml.safe_load("\n".join(re.findall(r"^#\+ (.*)", path.read_text(), re.M)))


def f1(first, second):
    return 2 * (Counter(first) & Counter(second)).total() / (len(first) + len(second))


def test_no_record_or_control_escapes_these_tests():
    assert set(CORPUS.glob("*.rq")) == {record(a, t) for a in ("expand", "exact") for t in TIERS}
    controls = {f"{tier}.{id_}" for tier in TIERS for id_ in "AB"}
    controls |= {"hormone-secretion.C", "hormone-secretion.D", *RULED_OUT}
    assert {path.stem for path in CONTROLS.glob("*.rq")} == controls


@each_tier
def test_keys_and_controls_return_the_independent_answers(tier, rows, answers):
    term, answer = TIERS[tier]
    root = OBO + term
    key = sorted(answer(answers, answers.below(root, "subClassOf")))
    bare = sorted(answer(answers, {root}))
    keyword = sorted(answer(answers, answers.containing(answers.label[root].lower())))
    assert rows(record("expand", tier)) == key
    assert rows(record("exact", tier)) == bare
    assert rows(CONTROLS / f"{tier}.A.rq") == bare
    assert rows(CONTROLS / f"{tier}.B.rq") == keyword

    assert 0 < len(key) <= 500
    assert bare != keyword
    assert 0 < f1(key, bare) <= 0.9
    assert 0 < f1(key, keyword) <= 0.9
    docs = (ROOT / "docs" / "corpora.md").read_text(encoding="utf-8")
    assert re.search(rf"`{tier}`.*{term}.*\| {len(key)} \| {len(bare)} \| {len(keyword)} \|", docs)


@each_tier
def test_following_part_of_too_gives_the_same_key(tier, answers):
    term, answer = TIERS[tier]
    with_parts = answers.below(OBO + term, "subClassOf", "BFO_0000050")
    assert answer(answers, with_parts) == answer(answers, answers.below(OBO + term, "subClassOf"))


def test_the_broken_join_gives_other_genes(rows, answers, edges):
    numbers = answers.process_genes(answers.below(OBO + "GO_0046879", "subClassOf"))
    mistaken = sorted((s,) for entry, s in edges["gene-ids", "label"] if local(entry) in numbers)
    assert mistaken
    assert rows(CONTROLS / "hormone-secretion.C.rq") == mistaken
    assert f1(mistaken, rows(record("expand", "hormone-secretion"))) <= 0.9


@pytest.mark.parametrize("control", RULED_OUT)
def test_another_reading_is_ruled_out_by_the_question_and_named(control, rows, answers):
    tier = control.partition(".")[0]
    (words, combine, other), (term, answer) = RULED_OUT[control], TIERS[tier]
    terms = combine(*(answers.below(OBO + each, "subClassOf") for each in (term, other)))
    assert rows(CONTROLS / f"{control}.rq") == sorted(answer(answers, terms))
    assert words in header(record("expand", tier))["summary"]


def test_the_equivalence_control_reproduces_the_key(rows):
    control = CONTROLS / "hormone-secretion.D.rq"
    assert header(control)["equivalent"] is True
    assert rows(control) == rows(record("expand", "hormone-secretion"))


@each_tier
def test_the_arms_differ_by_one_sentence_and_only_that_gives_the_task_away(tier, answers):
    expand, exact = (header(record(arm, tier))["summary"] for arm in ("expand", "exact"))
    assert re.fullmatch(re.escape(expand) + r" [A-Z][^.?!]*\.", exact)
    assert not re.search("expan|sub.?(class|type)|descend|hierarch|closure|ontolog", expand, re.I)
    assert answers.label[OBO + TIERS[tier][0]].lower() in expand


@each_tier
@pytest.mark.parametrize("arm", ["expand", "exact"])
def test_tags_are_the_two_data_graphs_that_the_key_joins(arm, tier):
    path = record(arm, tier)
    anchor, other = header(path)["tags"]
    assert path.stem == f"{anchor}-{arm}_{tier}"
    used = set(re.findall(r"GRAPH graph:(\S+)", path.read_text())) - {"ontology"}
    assert used == {anchor, other}


@each_tier
def test_controls_name_their_mistakes(tier):
    assert header(CONTROLS / f"{tier}.A.rq") == {"summary": "root term only"}
    assert header(CONTROLS / f"{tier}.B.rq") == {"summary": "keyword matching"}
