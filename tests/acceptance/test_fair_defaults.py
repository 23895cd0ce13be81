"""Published systems on published benchmarks, with no option: the figures in docs/tested.md."""

import csv
import json
from collections import Counter
from pathlib import Path

import pytest

from pytest_okn.cli import main
from support.project import Project

ROOT = Path(__file__).parents[2]
CASES = ROOT.parent / "shared/cases"
RIGHT_IN_SUBSTANCE = ("right", "extra-columns", "label-for-iri", "other-tie", "duplicates")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CASES.exists(), reason="third-party files are not distributed"),
]


def graded(pytester, questions, graph, answers):
    assert main(["import", str(CASES / questions), "--out", "bench"]) == 0
    models = [f"--okn-model=answers:{path}" for path in sorted(CASES.glob(answers))]
    options = f"--okn-data={CASES / graph}", "--okn-probes=0", "--okn-out=run", "--tb=no"
    pytester.runpytest_inprocess("bench", *models, *options)
    results = Project.results_in(pytester.path / "run").values()
    return {(each["record_id"], each["model"]): each for each in results}


def test_the_winner_of_ck25_is_first_and_no_mistake_passes(pytester):
    results = graded(pytester, "ck25/questions.yml", "ck25/graph.ttl.gz", "ck25/answers/*.json")
    totals, mistakes = Counter(), []
    for row in csv.DictReader((CASES / "ck25/labels.csv").read_text().splitlines()):
        result = results[row["question"], f"answers:{row['system']}.json"]
        totals[row["system"]] += result["score"]
        if row["label"] not in RIGHT_IN_SUBSTANCE:
            mistakes.append(result["verdict"])
    assert totals.most_common(1)[0][0] == "INFAI"
    assert set(mistakes) == {"wrong", "no_answer"}
    assert f"none of the {len(mistakes)} replies" in (ROOT / "docs/tested.md").read_text()


def test_what_the_authors_of_talk2powersystem_call_right_passes(pytester):
    answers = "talk2power/answers/gpt-5.4.jsonl"
    results = graded(pytester, "talk2power/questions.jsonl", "talk2power/graph.nt.gz", answers)
    passed = Counter(
        reply["published_score"] == 1
        for reply in map(json.loads, (CASES / answers).read_text().splitlines())
        if results[reply["id"], "answers:gpt-5.4.jsonl"]["verdict"] == "correct"
    )
    assert (passed[True] > 100, passed[False]) == (True, 0)
    assert f"as right, {passed[True]} pass" in (ROOT / "docs/tested.md").read_text()
