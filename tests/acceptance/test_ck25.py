"""How often a diagnosis fits the labelled reason: on a published benchmark, and on our own.

CK25 has nine published systems, and gives the figures in the docs. Its folder holds the challenge's
files, labels.csv with the main reason for each grade and the published set F1, and fits.csv with
the diagnoses that agree with each label. Those are not distributed, so the orchard of the docs goes
through the same steps everywhere.
"""

import csv
import json
from pathlib import Path

import pytest

from pytest_okn.cli import main
from support.project import Project

ROOT = Path(__file__).parents[2]
CK25 = ROOT.parent / "shared/cases/ck25"
OTHER_FORMS = ("extra-columns", "label-for-iri", "other-tie")
PREFIXES = """
PREFIX : <http://example.org/orchard/>
PREFIX r: <http://www.w3.org/2000/01/rdf-schema#>
"""
# For each system and question: the query, its label, and its set F1, worked out by hand.
ORCHARD = {
    "wordy": [
        ("SELECT ?fruit ?t { ?t :growsIn :north ; :bears ?fruit }", "extra-columns", 2 / 3),
        ("SELECT (COUNT(*) AS ?n) (:apple AS ?f) { ?t :bears :apple }", "extra-columns", 2 / 3),
        ("SELECT ?t { ?t :yieldKg ?kg } ORDER BY ?kg", "ranking", 1),
    ],
    "named": [
        ("SELECT ?name { ?t :growsIn :north ; :bears/r:label ?name }", "correct", 0),
        ("SELECT (COUNT(?t) AS ?n) { ?t :bears :apple ; :growsIn :north }", "constraint-added", 0),
        ("SELECT ?t { ?t :yield ?kg } ORDER BY DESC(?kg)", "absent-term", 0),
    ],
    "muddled": [
        ("SELECT ?fruit { :north :growsIn ?t . ?t :bears ?fruit }", "reversed", 0),
        ("SELECT (COUNT(?t) AS ?n) { ?t :bears :pear }", "wrong-term", 0),
        ("SELECT ?t { ?t ns1:yieldKg ?kg }", "query-failed", 0),
    ],
    "hasty": [
        ("SELECT DISTINCT ?fruit { ?t :bears ?fruit }", "constraint-dropped", 0.8),
        ("SELECT (COUNT(?t) AS ?n) { ?t :bears :apple", "query-failed", 0),
        (
            "SELECT ?t { ?t :yieldKg ?kg FILTER(?kg > 20) } ORDER BY DESC(?kg)",
            "constraint-added",
            6 / 7,
        ),
    ],
}


def graded(pytester, questions, graph, answers, labels):
    """Import the questions and replay the answers. Return each label's result, with that label."""
    assert main(["import", str(questions), "--out", "imported", "--match", "strict"]) == 0
    models = [f"--okn-model=answers:{path}" for path in answers]
    pytester.runpytest("imported", f"--okn-data={graph}", *models, "--okn-out=run", "--tb=no")
    results = {
        (int(each["record"].rsplit("-", 1)[1]), each["model"]): each
        for each in Project.results_in(pytester.path / "run").values()
    }
    return [
        results[int(question), f"answers:{system}.json"] | {"label": label, "published": float(f1)}
        for question, system, label, f1 in labels
    ]


def figures(episodes, fits):
    """Return the rows of the docs' table, each as how many hold and of how many."""
    wrong = [each for each in episodes if each["verdict"] == "wrong"]
    judged = [each for each in wrong if each["diagnoses"] and each["label"] in fits]
    rows = [
        [bool(each["diagnoses"]) for each in wrong],
        [each["diagnoses"][0]["id"] in fits[each["label"]] for each in judged],
        [bool(each["diagnoses"]) for each in episodes if each["verdict"] == "no_answer"],
        [each["f1_lenient"] == 1 for each in episodes if each["label"] in OTHER_FORMS],
        [abs(each["set_f1"] - each["published"]) < 0.005 for each in episodes],
    ]
    return [(sum(outcomes), len(outcomes)) for outcomes in rows]


def forgiven(episodes):
    """Return the labels of the wrong answers that lenient accepts."""
    wrong = (each for each in episodes if each["verdict"] == "wrong")
    return {each["label"] for each in wrong if each["f1_lenient"] == 1}


def test_the_figures_on_the_orchard(pytester, no_figures):
    answers, labels = [], []
    for system, rows in ORCHARD.items():
        replies = [{"id": n, "query": f"{PREFIXES} {row[0]}"} for n, row in enumerate(rows, 1)]
        answers.append(pytester.makefile(".json", **{system: json.dumps(replies)}))
        labels += [(n, system, *row[1:]) for n, row in enumerate(rows, 1)]
    orchard = ROOT / "docs/orchard"
    episodes = graded(pytester, orchard / "questions.yml", orchard / "graph.ttl", answers, labels)
    only_itself = {label: [label] for _, _, label, _ in labels}
    assert figures(episodes, only_itself) == [(9, 9), (9, 9), (2, 2), (2, 2), (12, 12)]
    assert forgiven(episodes) == {"extra-columns"}


@pytest.mark.slow
@pytest.mark.skipif(not CK25.exists(), reason="third-party files are not distributed")
def test_the_figures(pytester, no_figures):
    def table(name):
        return list(csv.reader((CK25 / name).read_text().splitlines()))[1:]

    answers, labels = sorted(CK25.glob("answers/*.json")), table("labels.csv")
    episodes = graded(pytester, CK25 / "questions.yml", CK25 / "graph.ttl.gz", answers, labels)
    counts = figures(episodes, {label: ids.split() for label, ids in table("fits.csv")})
    docs = (ROOT / "docs/tested.md").read_text()
    for target, (held, total) in zip((0.90, 0.85, 0.98, 0.85, 0.95), counts, strict=True):
        assert held >= target * total
        assert f"| {held} of {total} |" in docs
    assert forgiven(episodes) <= {*OTHER_FORMS, "duplicates"}
    assert [each["record"] for each in episodes if each["verdict"] == "error"] == []
