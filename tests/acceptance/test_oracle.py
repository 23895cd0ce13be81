import json
import shutil
from pathlib import Path

import pytest

from pytest_okn.cli import main

CORPUS = Path(__file__).parents[2] / "corpora" / "oracle"
REPLY = (
    "NCBIGene:672 a biolink:Gene ; biolink:causes MONDO:0004975 . MONDO:0004975 a biolink:Disease ."
)
RECORD = """\
#+ summary: Write Turtle about {disease}.
#+ answer: rdf
#+ authorities: [biolink, mondo]
#+ cases: [{disease: dementia}, {disease: breast cancer}]
SELECT ?object { ?object a ?class FILTER isBlank(?object) }
"""


@pytest.mark.slow
def test_the_key_scores_one_on_every_shipped_case(project):
    shutil.copytree(CORPUS, project.path / "oracle")
    project.run("oracle", "--okn-model baseline:key").assert_outcomes(passed=65)
    assert {(each["kind"], each["score"]) for each in project.results().values()} == {("rdf", 1)}


def test_a_model_is_graded_reported_and_not_paid_twice(project):
    project.write("own/about.rq", RECORD)
    project.agent(f"assert task.gateway is None\nlog.final_message = {REPLY!r}")
    run = project.run("own", "--okn-model scripted")
    run.assert_outcomes(passed=1, failed=1)
    assert (
        'FAIL denotes [MONDO:0004975] is "Alzheimer disease", not "breast cancer"' in run.outlines
    )
    miss = project.results()["about[breast_cancer-scripted-1]"]
    assert (miss["verified"], miss["denotes"], miss["cause"]["id"]) == (True, False, "denotes")
    assert "Oracle: by model" in (project.path / "run" / "SUMMARY.md").read_text()
    assert list(project.path.glob("run/tables/oracle*verified*family.csv"))

    project.resume("own", "--okn-model scripted").assert_outcomes(passed=1, failed=1)
    assert project.agent_calls == 2


@pytest.mark.parametrize(("disease", "status"), [("dementia", 0), ("breast cancer", 1), ("", 2)])
def test_the_grade_command(project, capsys, disease, status):
    project.write("a.ttl", REPLY)
    values = ["--set", "gene=BRCA1", "--set", f"disease={disease}"]
    assert main(["grade", str(CORPUS / "gene-disease.rq"), "a.ttl", *values]) == status
    output = capsys.readouterr()
    if status == 2:
        assert "give a value for disease" in output.err
    else:
        grade = json.loads(output.out)
        assert (grade["verified"], grade["denotes"]) == (True, status == 0)
