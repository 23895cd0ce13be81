"""The nightly job's script, against loopback servers."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import yaml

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
        "PATH": os.pathsep.join(["bin", str(Path(sys.executable).parent), os.environ["PATH"]]),
        "GITHUB_STEP_SUMMARY": f"{name}.md",
        "GITHUB_RUN_NUMBER": settings.pop("run_number", "1"),
        "GITHUB_RUN_ATTEMPT": "1",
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
    assert "a significant drop" in summary
    assert "root term only" in summary
    assert "2 nights" in summary.partition("# Benchmark trend")[2]
    trend = (project.path / "tuesday/trend/index.html").read_text()
    assert all(
        f'href="{run}/index.html#episodes?' in trend for run in ("../run", "../../monday/run")
    )
    kept = {path.name for path in project.path.glob("tuesday/*")}
    assert kept == {"check.xml", "junit.xml", "run", "trend"}
    assert [path.name for path in project.path.glob("reports/history/*/*")] == ["report.json"] * 2
    assert project.report("reports/last-good") == project.report("monday/run")
    project.run("--okn-replay=reports/last-good", out=None).assert_outcomes(passed=4)
    assert night(project, "monday")[0] == 2


FAKE_PYTEST = r"""#!/bin/sh
for option; do case $option in
    --okn-resume=*) [ ! -f changed ] || echo "repeat: was 3" > "$OKN_CHANGES_FILE"; exit 4;;
    --okn-out=*) out=${option#*=}; mkdir -p "$out"; echo "$NIGHTLY_OUT" > "$out/report.json"
        printf ' "run_id": "%s"\n "started": "2026-01-01T00:00:00+00:00"\n' "$NIGHTLY_OUT" \
            > "$out/run.json"
        [ -z "$NIGHTLY_LABEL" ] || mkdir -p "$out/episodes/$NIGHTLY_OUT"
        echo "$@" > options.txt
        exit "${NIGHTLY_STATUS:-0}";;
esac; done
"""


class TestWhatIsKept:
    """The script's own decisions, with a pytest that only leaves a run folder and exits."""

    LAST_GOOD = Path("reports/last-good/report.json")

    @pytest.fixture(autouse=True)
    def _programs(self, project):
        Path("bin").mkdir()
        for name, text in (("pytest", FAKE_PYTEST), ("pytest-okn", "#!/bin/sh\nexit 2")):
            Path("bin", name).write_text(text)
            Path("bin", name).chmod(0o755)

    @pytest.mark.parametrize(("lost", "number"), [("reports", "2"), ("reports/last-good", "1")])
    def test_no_night_passes_after_a_loss_until_it_is_accepted(self, project, lost, number):
        assert night(project, "a")[0] == 0
        shutil.rmtree(lost)
        for name in "bc":
            status, summary = night(project, name, run_number=number)
            assert (status, "last good night is lost" in summary) == (1, True)
            assert not self.LAST_GOOD.exists()
        assert night(project, "d", run_number=number, start_afresh="true")[0] == 0
        assert self.LAST_GOOD.read_text() == "d\n"

    def test_the_last_good_night_keeps_its_calls_and_names_its_commit(self, project):
        for name, status in (("a", "0"), ("b", "0"), ("c", "1")):
            night(project, name, label="0123456789abcdef" * 2 + "01234567", status=status)
        assert [path.name for path in Path("reports/last-good/episodes").iterdir()] == ["b"]
        assert "--okn-label=0123456789ab" in Path("options.txt").read_text().split()

    def test_a_folder_of_the_users_is_not_replaced(self, project):
        frozen = project.write("mine/keys/birds.json", "{}")
        assert night(project, "a", last_good="mine")[0] == 2
        assert frozen.exists()

    def test_a_first_night_that_failed_is_no_loss(self, project):
        assert night(project, "a", status="1")[0] == 1
        assert night(project, "b", run_number="2")[0] == 0
        assert list(self.LAST_GOOD.parent.iterdir()) == [self.LAST_GOOD]

    def test_an_unfinished_night_is_given_up_only_for_a_change(self, project):
        assert night(project, "killed", status="137")[0] == 137
        assert night(project, "down")[0] == pytest.ExitCode.USAGE_ERROR
        Path("changed").touch()
        status, summary = night(project, "new")
        assert (status, "    repeat: was 3" in summary) == (0, True)
        assert Path("new/abandoned/report.json").read_text() == "killed\n"

    def test_only_its_own_copies_leave_the_history(self, project):
        Path("reports/history/0-mine").mkdir(parents=True)
        Path("reports/history/0-mine/report.json").touch()
        for name in "ab":
            night(project, name, keep="1")
        assert sorted(path.name for path in Path("reports/history").iterdir()) == [
            "0-mine",
            "20260101T000000-b",
        ]


def test_a_resume_that_is_refused_for_a_change_lists_it_for_the_script(project, monkeypatch):
    monkeypatch.setenv("OKN_CHANGES_FILE", "changes.txt")
    project.run("--okn-model baseline:key -k expand")
    project.resume("--okn-model baseline:key -k expand --okn-repeat 2")
    assert "repeat" in Path("changes.txt").read_text()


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
    workflows += REPOSITORY.glob("pytest_okn/starter/.github/workflows/*.yml")
    assert len(workflows) == 3
    linted = subprocess.run([actionlint, *workflows], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


@pytest.mark.skipif(not shutil.which("jq"), reason="no jq")
@pytest.mark.parametrize(("branch", "taken"), [("main", "2"), ("topic", "3"), ("new", "2")])
def test_the_workflow_restores_the_newest_nights_of_its_own(tmp_path, branch, taken):
    def page(id, head_branch, head=7, expired=False):
        run = {"id": id, "head_branch": head_branch, "repository_id": 7, "head_repository_id": head}
        artifact = {"created_at": f"2026-01-0{id}", "expired": expired, "workflow_run": run}
        return json.dumps({"artifacts": [artifact]})

    pages = [page(1, "main"), page(2, "main"), page(3, "topic")]
    pages += [page(4, "main", head=8), page(5, "main", expired=True)]
    gh = 'gh() { case $2 in --paginate) echo "$PAGES";; download) echo "$3";; *) echo main;; esac }'
    workflow = yaml.safe_load((REPOSITORY / ".github/workflows/nightly.yml").read_text())
    (step,) = (s for s in workflow["jobs"]["benchmark"]["steps"] if s.get("id") == "restore")
    env = {"PATH": os.environ["PATH"], "PAGES": "".join(pages), "GITHUB_REF_NAME": branch}
    command = ["bash", "-eo", "pipefail", "-c", f"{gh}\n{step['run']}"]
    assert subprocess.check_output(command, env=env, cwd=tmp_path, text=True).strip() == taken
