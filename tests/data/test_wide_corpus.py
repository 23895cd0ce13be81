"""Every case of ``corpora/wide``, worked out without SPARQL; and one of each template with it."""

import itertools
from collections import defaultdict
from pathlib import Path

import pytest

from pytest_okn.graph.keys import Key
from pytest_okn.records.profile import read_profile
from pytest_okn.records.reader import read_records

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
WIDE = ROOT / "corpora" / "wide"
TEMPLATES = {
    path.stem.partition("_")[2]: read_records(path, "corpora/wide")
    for path in sorted(WIDE.glob("*-expand_*.rq"))
}
CASES = list(itertools.chain(*TEMPLATES.values()))


def term_of(record):
    return record.template.iris_of(record.filled_with)["term"]


def local(iri):
    return iri.rpartition("/")[2]


class Answers:
    def __init__(self, edges):
        def index(graph, predicate, pair=lambda subject, target: (target, subject)):
            found = defaultdict(set)
            for key, value in itertools.starmap(pair, edges[graph, predicate]):
                found[key].add(value)
            return found

        self.label = dict(edges["ontology", "label"])
        self.lowered = [(term, label.lower()) for term, label in self.label.items()]
        self.children = index("ontology", "subClassOf")
        self.parts = index("ontology", "BFO_0000050")
        self.annotated = index("go-annotation", "participates_in", lambda g, p: (p, local(g)))
        self.showing = index("disease-phenotype", "has_phenotype")
        self.shown = index("disease-phenotype", "has_phenotype", lambda d, p: (d, p))
        linked = "gene-disease", "gene_associated_with_condition"
        self.genes = index(*linked, lambda gene, disease: (disease, local(gene)))
        self.diseases = index(*linked, lambda gene, disease: (local(gene), disease))
        symbols = dict(edges["gene-ids", "label"])
        self.symbol = {local(gene): symbols[e] for e, gene in edges["gene-ids", "exactMatch"]}

    def below(self, root, *more):
        found, frontier = set(), {root}
        while frontier:
            found |= frontier
            links = itertools.product([self.children, *more], frontier)
            frontier = {each for index, term in links for each in index[term]} - found
        return found

    def rows(self, template, terms):
        label, symbol, genes, diseases = self.label, self.symbol, self.genes, self.diseases
        active = {gene for term in terms for gene in self.annotated[term]}
        ill = {disease for term in terms for disease in self.showing[term]}
        return {
            "process-genes": {(symbol[g],) for g in active},
            "process-pairs": {(symbol[g], label[d]) for g in active for d in diseases[g]},
            "process-counts": {(symbol[g], str(len(diseases[g]))) for g in active if diseases[g]},
            "phenotype-diseases": {(label[d],) for d in ill},
            "phenotype-genes": {(symbol[g],) for d in ill for g in genes[d]},
            "phenotype-counts": {(label[d], str(len(genes[d]))) for d in ill if genes[d]},
            "disease-phenotypes": {(label[p],) for term in terms for p in self.shown[term]},
        }[template]

    def key_and_controls(self, template, term):
        keyword = self.label[term].lower()
        named = [each for each, label in self.lowered if keyword in label]
        return [self.rows(template, terms) for terms in (self.below(term), [term], named)]


@pytest.fixture(scope="module")
def answers(edges):
    return Answers(edges)


def test_its_size_and_that_it_runs_only_when_named():
    assert len(CASES) >= 60
    assert len(TEMPLATES) <= 8
    assert {local(term_of(each)).partition("_")[0] for each in CASES} == {"GO", "HP", "MONDO"}
    naming = [
        profile.stem
        for profile in (ROOT / "profiles").glob("*.toml")
        if any(WIDE.is_relative_to(each.resolve()) for each in read_profile(profile).corpora)
    ]
    assert naming == ["wide"]
    docs = (ROOT / "docs" / "corpora.md").read_text()
    assert f"{len(CASES)} tiers" in docs


@pytest.mark.parametrize("template", TEMPLATES)
def test_the_traps_bite_in_every_case(template, answers):
    for record in TEMPLATES[template]:
        term = term_of(record)
        key, bare, keyword = answers.key_and_controls(template, term)
        assert record.filled_with.values["label"].lower() == answers.label[term].lower()
        assert 10 <= len(key) <= 400, record.case
        assert bare != keyword, record.case
        for control in (bare, keyword):
            f1 = 2 * len(key & control) / (len(key) + len(control))
            assert 0 < f1 <= (0.8 if "MONDO" in term else 0.6), record.case
        assert answers.rows(template, answers.below(term, answers.parts)) == key, record.case


def test_no_two_subtrees_overlap_much(answers):
    subtrees = {each.case: answers.below(term_of(each)) for each in CASES}
    assert len(subtrees) == len(CASES)
    for (one, first), (other, second) in itertools.combinations(subtrees.items(), 2):
        assert len(first & second) <= 0.2 * min(len(first), len(second)), (one, other)


def test_a_case_of_each_template_passes_the_check_with_those_answers(pytester, answers):
    chosen = {template: cases[0] for template, cases in TEMPLATES.items()}
    marks = " or ".join(f"okn(case='{each.case}')" for each in chosen.values())
    options = "--okn-check", "--okn-freeze", f"--rootdir={pytester.path}", "-m", marks
    run = pytester.runpytest_inprocess(WIDE, "-c", pytester.makeini("[pytest]"), *options)
    assert run.parseoutcomes()["passed"] == 2 * len(chosen)
    run.stdout.fnmatch_lines(["*0 errors, 0 warnings*"])
    for template, record in chosen.items():
        key, bare, keyword = answers.key_and_controls(template, term_of(record))
        exact = record.path_of_arm("exact").stem
        files = {record.name: key, exact: bare, f"{template}.A": bare, f"{template}.B": keyword}
        for name, expected in files.items():
            frozen = Key.load(pytester.path / "keys/wide" / name / f"{record.case}.json").table
            assert sorted(tuple(cell.value for cell in row) for row in frozen.rows) == sorted(
                expected
            )
