"""The nightly job's script, against loopback servers."""

import os
import signal
import subprocess
import sys
import threading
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


def start(name, **settings):
    settings = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_STEP_SUMMARY": f"{name}.md",
        "NIGHTLY_PROFILE": "zoo",
        "NIGHTLY_MODELS": "local baseline:key",
        "NIGHTLY_MAX_USD": "5",
        "NIGHTLY_OUT": name,
    } | {f"NIGHTLY_{setting.upper()}": value for setting, value in settings.items()}
    return subprocess.Popen([REPOSITORY / "scripts/nightly"], env=os.environ | settings)


def night(project, name, **settings):
    return start(name, **settings).wait(), (project.path / f"{name}.md").read_text()


@pytest.fixture
def scripts(project):
    """The model follows the last of these."""
    scripts = [model(EXPAND)]
    with SparqlServer() as server, OpenAIAPI(lambda request: scripts[-1](request)) as api:
        project.profile(
            f'[models.local]\nagent = "openai"\nid = "x"\nbase_url = "{api.url}"\n'
            "price = {input = 1, output = 5}",
            sparql=f'endpoint = "{server.url}"',
        )
        yield scripts


@pytest.mark.slow
def test_a_night_out_of_time_is_resumed_and_the_next_has_a_regression(project, scripts):
    begun, is_over = [], threading.Event()

    def until_the_time_is_up(request):
        if not request.turn:
            begun.append(request.prompt)
        if len(begun) == 3 and not is_over.is_set():
            sunday.send_signal(signal.SIGALRM)  # as the script's timer does
            is_over.wait(60)
        return model(EXPAND)(request)

    scripts.append(until_the_time_is_up)
    sunday = start("sunday")
    assert sunday.wait() == pytest.ExitCode.INTERRUPTED
    is_over.set()
    summary = (project.path / "sunday.md").read_text()
    assert "reached NIGHTLY_MINUTES" in summary
    assert "Benchmark report (partial)" in summary

    status, summary = night(project, "monday", workers="2")
    assert (status, "resumes a night" in summary, "2 workers" in summary) == (0, True, True)
    assert len(begun) == 6 + 1  # only the episode in flight ran twice

    scripts.append(model(EXACT))
    status, summary = night(project, "tuesday")
    assert status == 1
    assert "a drop beyond run-to-run noise" in summary
    assert "root term only" in summary
    assert "2 nights" in summary.partition("# Benchmark trend")[2]
    kept = {path.name for path in project.path.glob("tuesday/*")}
    assert kept == {"check.xml", "junit.xml", "run", "trend"}
    assert [path.name for path in project.path.glob("reports/history/*/*")] == ["report.json"] * 2
    assert project.report("reports/last-good") == project.report("monday/run")
    assert night(project, "monday")[0] == 2


def test_the_timer_stops_a_night_and_a_bad_setting_is_refused(project):
    assert night(project, "short", minutes="0.001") == (
        2,
        "**The night reached NIGHTLY_MINUTES during the key check.** No model was run.\n\n",
    )
    assert "NIGHTLY_WORKERS must be" in night(project, "bad", workers="auto")[1]


def test_the_workflows_pass_actionlint():
    actionlint = REPOSITORY / ".tools/bin/actionlint"
    if not actionlint.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no actionlint: run `make tools`")
    workflows = sorted(REPOSITORY.glob(".github/workflows/*.yml"))
    assert len(workflows) == 2
    linted = subprocess.run([actionlint, *workflows], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")
