import csv
import re
import shutil
import sys
from pathlib import Path

import pytest

from pytest_okn.cli import main
from support.sections import OUTPUTS

BASELINES = "--okn-model baseline:key --okn-model baseline:B --okn-repeat 2"


def report(project, *arguments):
    ran = project.pytester.run(Path(sys.executable).with_name("pytest-okn"), "report", *arguments)
    assert ran.ret == 0
    return ran.stdout


def files_of(folder):
    paths = [folder / name for name in OUTPUTS] + [
        *folder.glob("figures/*"),
        *folder.glob("tables/*"),
    ]
    return {path.name: path.read_bytes() for path in paths if path.is_file()}


def rows_of(folder):
    with (folder / "episodes.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_hook_and_the_command_write_the_same_report(project):
    ran = project.run(BASELINES, "-p no:no_figures")
    folder = project.path / "run"
    by_hook = files_of(folder)
    assert "results.tex" in by_hook
    assert {"SUMMARY.md", "QUESTIONS.md", "episodes.csv", "index.html", "grid.png"} < by_hook.keys()
    shutil.rmtree(folder / "figures")
    shutil.rmtree(folder / "tables")
    for name in by_hook.keys() & OUTPUTS:
        (folder / name).unlink()

    short = report(project, "run").str().partition("\n\nReport: ")[0]
    assert files_of(folder) == by_hook
    assert re.search(r"the agent's +4 +keyword matching ×4", short)
    assert short in ran.stdout.str()
    assert not any(str(project.path).encode() in content for content in by_hook.values())


def test_a_run_its_rescoring_and_another_run_merge(project, capsys, no_figures):
    project.agent()
    project.run("--okn-model scripted", out="first")
    project.run("--okn-rescore=first", out="rescored")
    project.run("--okn-model scripted", out="second")

    capsys.readouterr()
    assert main(["report", "rescored", "first", "second", "--out", "paper"]) == 0
    pytest.LineMatcher(capsys.readouterr().out.splitlines()).fnmatch_lines(
        [
            "4 of 4 planned episodes: 4 graded, 0 errors. Run 1 was rescored*",
            "- 2 repeated episodes counted once*",
            "scripted * 4/4 *",
            "In all, the episodes cost $1.00 *",
        ]
    )
    runs_and_attempts = [(row["run"], row["attempt"]) for row in rows_of(project.path / "paper")]
    assert runs_and_attempts == [("1", "1")] * 2 + [("3", "2")] * 2


def test_a_failure_in_drawing_loses_nothing_else(project, monkeypatch):
    monkeypatch.setattr("pytest_okn.report.figures.save_figure", lambda figure, folder: 1 / 0)
    project.agent()
    ran = project.run("--okn-model scripted -p no:no_figures")
    ran.stdout.fnmatch_lines(["*The figure grid failed: ZeroDivisionError*", "Results:"])
    assert ran.ret == pytest.ExitCode.OK
    assert len(project.results()) == len(rows_of(project.path / "run")) == 2
