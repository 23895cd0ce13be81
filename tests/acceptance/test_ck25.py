"""Nine published systems on a published benchmark: the figures in the docs, and their targets.

The folder holds the challenge's files, labels.csv with the main reason for each grade and the
published set F1, and fits.csv with the diagnoses that agree with each label.
"""

import csv
from pathlib import Path

import pytest

from pytest_okn.cli import main
from support.project import Project

ROOT = Path(__file__).parents[2]
CK25 = ROOT.parent / "shared/cases/ck25"
OTHER_FORMS = ("extra-columns", "label-for-iri", "other-tie")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CK25.exists(), reason="third-party files are not distributed"),
]


def table(name):
    return list(csv.reader((CK25 / name).read_text().splitlines()))[1:]


def test_the_figures(pytester):
    assert main(["import", str(CK25 / "questions.yml"), "--out", "ck25"]) == 0
    models = [f"--okn-model=answers:{path}" for path in sorted(CK25.glob("answers/*.json"))]
    pytester.runpytest_inprocess(
        "ck25", f"--okn-data={CK25 / 'graph.ttl.gz'}", *models, "--okn-out=run", "--tb=no"
    )
    results = {
        (int(each["record"].rsplit("-", 1)[1]), each["model"]): each
        for each in Project.results_in(pytester.path / "run").values()
    }
    episodes = [
        results[int(question), f"answers:{system}.json"] | {"label": label, "published": float(f1)}
        for question, system, label, f1 in table("labels.csv")
    ]
    fits = {label: ids.split() for label, ids in table("fits.csv")}
    wrong = [each for each in episodes if each["verdict"] == "wrong"]
    judged = [each for each in wrong if each["diagnoses"] and each["label"] in fits]
    figures = [
        (0.90, [bool(each["diagnoses"]) for each in wrong]),
        (0.85, [each["diagnoses"][0]["id"] in fits[each["label"]] for each in judged]),
        (0.98, [bool(each["diagnoses"]) for each in episodes if each["verdict"] == "no_answer"]),
        (0.85, [each["f1_lenient"] == 1 for each in episodes if each["label"] in OTHER_FORMS]),
        (0.95, [abs(each["set_f1"] - each["published"]) < 0.005 for each in episodes]),
    ]
    docs = (ROOT / "docs/diagnosis.md").read_text()
    for target, outcomes in figures:
        assert sum(outcomes) >= target * len(outcomes)
        assert f"| {sum(outcomes)} of {len(outcomes)} |" in docs
    forgiven = {each["label"] for each in wrong if each["f1_lenient"] == 1}
    assert forgiven <= {*OTHER_FORMS, "duplicates"}
    assert [each["record"] for each in episodes if each["verdict"] == "error"] == []
