"""The nightly job's script, against loopback servers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.messages_api import Turn
from support.openai_api import OpenAIAPI
from support.project import EXACT
from support.project import EXPAND
from support.sparql_server import SparqlServer

REPOSITORY = Path(__file__).parents[2]


def model(expanding):
    def reply(request):
        query = EXACT if "exactly" in request.prompt else expanding
        calls = [("query", {"sparql": query}), ("submit_answer", {"last_result": True})]
        return Turn("Done.") if request.turn else Turn(calls=calls)

    return reply


def night(project, name):
    settings = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_STEP_SUMMARY": f"{name}.md",
        "NIGHTLY_PROFILE": "zoo",
        "NIGHTLY_MODELS": "local baseline:key",
        "NIGHTLY_MAX_USD": "5",
        "NIGHTLY_OUT": name,
    }
    status = subprocess.run([REPOSITORY / "scripts/nightly"], env=os.environ | settings).returncode
    return status, (project.path / f"{name}.md").read_text()


def test_two_nights_the_second_with_a_regression(project):
    scripts = [model(EXPAND)]
    with SparqlServer() as server, OpenAIAPI(lambda request: scripts[-1](request)) as api:
        project.profile(
            f'[models.local]\nagent = "openai"\nid = "x"\nbase_url = "{api.url}"\n'
            "price = {input = 1, output = 5}",
            sparql=f'endpoint = "{server.url}"',
        )
        status, summary = night(project, "monday")
        assert (status, "Gate passed" in summary) == (0, True)
        scripts.append(model(EXACT))
        status, summary = night(project, "tuesday")
    assert status == 1
    assert night(project, "monday")[0] == 2
    assert "a drop beyond run-to-run noise" in summary
    assert "root term only" in summary
    assert {"check.xml", "junit.xml", "run"} == {p.name for p in project.path.glob("tuesday/*")}
    assert project.report("reports/last-good") == project.report("monday/run")


def test_the_workflows_pass_actionlint():
    actionlint = REPOSITORY / ".tools/bin/actionlint"
    if not actionlint.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no actionlint: run `make tools`")
    workflows = sorted(REPOSITORY.glob(".github/workflows/*.yml"))
    assert len(workflows) == 2
    linted = subprocess.run([actionlint, *workflows], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")
