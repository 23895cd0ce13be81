"""What release 99de94c stored, and code written against it, still work.

That release wrote everything under ``project/``, with scripted agents. Never write it again: only
the absolute paths in each ``report.json`` were made relative, and pages and figures left out.
"""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest

from pytest_okn import api
from pytest_okn.cli import main
from support.project import Project

RELEASED = Path(__file__).parent / "project"
ROWS = "corpora/rows --okn-budget-usd=1 --okn-model=literal --okn-model=unlucky --okn-model=slow "
COMMANDS = {
    "rows": ROWS + "--okn-model=costly --okn-model=baseline:key",
    "rdf": "corpora/rdf --okn-model=turtle",
    "prose": "corpora/prose --okn-model=writer --okn-model=baseline:key "
    "--okn-extractor=extractor --okn-judge=judge",
}
TIMES = {"server_s", "wall_s"}
each_kind = pytest.mark.parametrize("kind", COMMANDS)


@pytest.fixture
def released(project):
    shutil.rmtree(project.path / "corpora")
    shutil.copytree(RELEASED, project.path, dirs_exist_ok=True)
    ini = (RELEASED / "pytest.ini").read_text()
    project.write("pytest.ini", f"{ini}addopts = -p no_figures\npythonpath = .\n")
    return project


def stored(run):
    return Project.results_in(RELEASED / "runs" / run)


def assert_keeps(before, now, but=()):
    """Every field of every result has the value it had. A message may say more."""
    assert before
    for name, result in before.items():
        kept = result.keys() - {"message", *but}
        assert {field: now[name][field] for field in kept} == {f: result[f] for f in kept}


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_project_uses_every_released_name():
    sources = "".join(path.read_text() for path in RELEASED.rglob("*.py"))
    used = set(re.findall(r"from pytest_okn\.api import (\w+)", sources))
    assert len(used) == 16
    assert used <= set(api.__all__)


def test_no_fixture_holds_an_absolute_path():
    files = [path for path in RELEASED.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert [path.name for path in files if re.search(r"""["'= ]/\w+/""", path.read_text())] == []


@each_kind
def test_report(released, kind, no_figures):
    assert main(["report", f"runs/{kind}", "--out", "again"]) == 0
    before = table(RELEASED / "runs" / kind / "episodes.csv")
    now = table(released.path / "again" / "episodes.csv")
    assert [{column: row[column] for column in before[0]} for row in now] == before
    page = (released.path / "again" / "index.html").read_text()
    assert all(row["episode_file"] in page for row in before)
    assert "missing or damaged" not in page


def test_a_merged_report(released, capsys, no_figures):
    runs = sorted(map(str, (released.path / "runs").iterdir()))
    assert main(["report", *runs, "--out", "all"]) == 0
    assert "17 of 19 planned episodes" in capsys.readouterr().out


@each_kind
def test_rescore(released, kind):
    released.run(f"--okn-rescore=runs/{kind}")
    assert_keeps(stored(kind), released.results())
    assert released.agent_calls == 0


@each_kind
def test_resuming_a_finished_run_pays_for_nothing(released, kind):
    released.resume(*COMMANDS[kind].split(), folder=f"runs/{kind}")
    assert_keeps(stored(kind), released.results(f"runs/{kind}"))
    assert released.agent_calls == 0


def test_resuming_an_interrupted_run(released):
    released.resume(
        "corpora/rows",
        "-k expand --okn-model=literal --okn-model=slow --okn-kg-hint=none",
        "--okn-tools=all-tools --okn-tools=lean",
        folder="runs/interrupted",
    )
    results = released.results("runs/interrupted")
    assert_keeps(stored("interrupted"), results)
    retried = results["zoo-expand_birds[slow-hint-none-1]"]
    assert (retried["verdict"], retried["tries"], retried["cost_usd"]) == ("timeout", 2, 0.5)
    assert (len(results), released.agent_calls) == (4, 2)


def test_resuming_a_failed_review_keeps_the_reply(released):
    options = "--okn-model=writer --okn-extractor=extractor"
    released.resume("corpora/prose", options, folder="runs/unreviewed")
    assert released.result("runs/unreviewed")["cause"]["id"] == "outages_are_urgent"
    assert "writer" not in (released.path / "calls.txt").read_text()


@each_kind
def test_the_same_code_gives_the_same_results_and_compares(released, kind):
    run = released.run(*COMMANDS[kind].split(), f"--okn-compare=runs/{kind}")
    run.stdout.fnmatch_lines(["Gate passed:", "*no significant drop*"])
    assert_keeps(stored(kind), released.results(), but=TIMES)


def test_frozen_keys(released):
    graph = released.path / "kg.trig"
    graph.write_text(graph.read_text().replace(":kind :owl", ":kind :bird"))
    released.run("corpora/rows", "--okn-model=literal --okn-keys=frozen")
    results = released.results()
    assert [each["rows_expected"] for each in results.values()] == [1, 2]
    assert [each["verdict"] for each in results.values()] == ["wrong", "correct"]


def test_a_calibration_opens_with_every_paid_call(released):
    """Nothing listens at its model's address, so a call that was not kept would fail."""
    findings = released.path / "calibration" / "findings.json"
    before = json.loads(findings.read_text())
    findings.unlink()
    command = "calibrate corpora/prose --extractor helper --judge helper --profile zoo"
    assert main([*command.split(), "--out", "calibration"]) == 0
    assert json.loads(findings.read_text()) == before
