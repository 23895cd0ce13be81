import json

import pytest

from pytest_okn.cli import main
from support.project import EXPAND

RECORD = "corpora/zoo/zoo-expand_birds.rq"


def grade(project, capsys, name, text, *options):
    project.write(name, text)
    status = main(["grade", RECORD, name, *(options or ["--data", "kg.trig"])])
    return status, capsys.readouterr()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"columns": ["x"], "rows": [["Ada"], ["Bo"], ["Cy"]]}'),
        ("a.json", '[{"x": "Cy"}, {"x": "Bo"}, {"x": "Ada"}]'),
        ("a.csv", "x\nAda\nBo\nCy\n"),
        ("a.md", "| x |\n|---|\n| Ada |\n| Bo |\n| Cy |\n"),
    ],
)
def test_a_right_answer(project, capsys, name, text):
    status, output = grade(project, capsys, name, text)
    assert (status, json.loads(output.out)["f1"]) == (0, 1)


def test_a_miss_has_its_cause(project, capsys):
    status, output = grade(project, capsys, "a.csv", "x\nAda\n", "--profile", "zoo")
    assert (status, json.loads(output.out)["cause"]) == (1, {"id": "A", "name": "root term only"})


@pytest.mark.parametrize(
    ("query", "status", "diagnoses"),
    [
        (EXPAND, 0, []),
        (EXPAND.replace("subClassOf*", "subClassOf+"), 1, ["hierarchy"]),
        (EXPAND.replace(":kind", "zoo:kind"), 1, ["query-failed"]),
    ],
)
def test_a_query_is_run_and_diagnosed(project, capsys, query, status, diagnoses):
    exited, output = grade(project, capsys, "a.rq", query)
    assert exited == status
    assert [each["id"] for each in json.loads(output.out)["diagnoses"]] == diagnoses


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('{"columns": [', [], "a.json"),
        ("[]", ["--data", "none.ttl"], "none.ttl does not exist"),
        ("[]", ["--set", "gene=TP53"], "has no cases"),
    ],
)
def test_bad_input(project, capsys, text, options, message):
    status, output = grade(project, capsys, "a.json", text, *options)
    assert (status, output.out) == (2, "")
    assert message in output.err
