"""Nothing that was paid for is lost, or paid for twice."""

import json
import os
import random
import shutil
import signal
from pathlib import Path

import pytest

from pytest_okn.cli import main
from pytest_okn.util.errors import InputError
from support.processes import started
from support.processes import survivors
from support.processes import wait_until
from support.project import EXACT
from support.project import EXPAND
from support.project import GRAPH
from support.project import verdicts
from support.sparql_server import Reply
from support.sparql_server import SparqlServer

RUN = "--okn-model scripted --okn-repeat 2"
CHANGED_BY_A_KILL = {
    *("server_s", "wall_s", "time_complete", "cost_usd", "cost_complete"),
    *("last_try", "tries", "episode_file", "notes"),
}


def episode_files(project, folder="run"):
    return {path: path.read_bytes() for path in (project.path / folder).glob("episodes/*.json")}


def without_costs(results):
    def kept(fields):
        return {name: value for name, value in fields.items() if name not in CHANGED_BY_A_KILL}

    return json.loads(json.dumps(results), object_hook=kept)


def test_errors_are_retried_and_wrong_answers_are_not(project):
    project.agent(
        'if "exactly" in task.prompt: raise EpisodeError("overloaded")\nsubmit(task, "X")'
    )
    first = project.run(RUN)
    first.assert_outcomes(errors=2, failed=2)
    first.stdout.fnmatch_lines([f"To go on: pytest *{RUN} --okn-resume=run"])
    saved = episode_files(project)

    project.agent()
    again = project.resume(RUN, "--okn-max-usd 99 --okn-fail-under 0")
    again.assert_outcomes(passed=2, failed=2)
    again.stdout.fnmatch_lines(["okn: resuming: 2 finished, $1.00 spent so far"])
    assert (again.ret, project.agent_calls) == (0, 6)
    assert [each["cost_usd"] for each in project.results().values()] == [0.5, 0.5, 0.25, 0.25]
    assert saved.items() <= episode_files(project).items()


def test_a_resumed_run_grades_against_its_saved_keys(project):
    project.agent('submit(task, "Ada", "Bo", "Cy")')
    with SparqlServer() as server:
        options = {"only": "expand", "repeat": 2, "endpoint": server.url}
        assert verdicts(project.drive("scripted", max_usd=0.1, **options)) == ["correct"]
        server.load(GRAPH.replace("Ada", "Eve"))
        server.queries.clear()
        resumed = project.drive("scripted", resume=project.path / "run", **options)
    assert (verdicts(resumed), server.queries) == (["correct"] * 2, [])


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"models": ["scripted", "scripted2"]}, "models: was scripted; is now scripted, scripted2"),
        ({"effort": "low"}, "models.scripted.effort: was not set; is now low"),
        ({"kg_hint": ["none"]}, "kg_hints: was .*tags.*; is now .*none"),
        ({"timeout": 5}, "deadline_s: was 900.*; is now 5"),
        ({"budget_server": 5}, "budget_server_s: was not set; is now 5"),
        ({"endpoint": "http://127.0.0.1:9/"}, "endpoint: was kg.trig.*; is now http://127"),
        ({"only": "exact"}, "record corpora/zoo/zoo-expand_birds is no longer selected"),
    ],
)
def test_a_changed_run_is_refused_by_name(project, change, difference):
    project.agent()
    project.drive("scripted")
    options = {"models": ["scripted"], "resume": project.path / "run"} | change
    with pytest.raises(InputError, match=rf"(?s)this is not the run.*\n  {difference}"):
        project.drive(*options.pop("models"), **options)
    assert project.agent_calls == 2


def test_a_refusal_under_xdist_is_a_usage_error_and_leaves_the_report(project):
    project.agent()
    project.run(RUN)
    report = project.report()
    project.record("zoo-expand_birds", EXACT)
    refused = project.resume(RUN, "-n 1")
    assert refused.ret == pytest.ExitCode.USAGE_ERROR
    difference = "  record corpora/zoo/zoo-expand_birds: its query changed"
    refused.stderr.fnmatch_lines(["ERROR: --okn-resume: this is not the run*", difference])
    assert (project.agent_calls, project.report()) == (4, report)


def test_a_damaged_episode_runs_again_and_a_newer_one_is_refused(project):
    project.agent()
    project.run(RUN)
    damaged, newer, *_ = sorted(episode_files(project))
    damaged.write_bytes(damaged.read_bytes()[:50])
    project.resume(RUN).stdout.fnmatch_lines([f"okn: *{damaged.name} is damaged*", "*4 passed*"])
    assert project.agent_calls == 5
    assert [each["cost_complete"] for each in project.results().values()].count(False) == 1

    newer.write_text(json.dumps({"format": 99}))
    project.resume(RUN).stderr.fnmatch_lines([f"*{newer.name} has format version 99*Upgrade*"])
    assert project.agent_calls == 5


def test_a_folder_is_never_overwritten_or_shared(project):
    project.agent("time.sleep(600)")
    with started(project, RUN, "--okn-out=run"):
        wait_until(lambda: project.agent_calls)
        project.resume(RUN).stderr.fnmatch_lines(["ERROR: another run is using *"])
    project.run(RUN).stderr.fnmatch_lines(["ERROR: --okn-out: * is not empty*"])
    assert project.agent_calls == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_leaves_a_partial_report_and_the_way_on(project, number):
    project.agent('solve(task) if "exactly" in task.prompt else time.sleep(600)')
    with started(project, RUN, "--okn-out=run") as process:
        wait_until(lambda: project.agent_calls == 3)
        process.send_signal(number)
        output, _ = process.communicate(timeout=120)
    assert process.returncode == pytest.ExitCode.INTERRUPTED
    assert "2 of 4 planned episodes" in output
    assert f"To go on: pytest {RUN} --okn-resume=run" in output
    assert "their cost: $0.25" in output  # the episode that was cut short
    assert "partial" in (project.path / "run/SUMMARY.md").read_text().lower()

    project.agent()
    project.resume(RUN).assert_outcomes(passed=4)
    assert sum(each["cost_usd"] for each in project.results().values()) == 5 * 0.25


def test_the_way_on_gets_past_exitfirst(project):
    project.agent("submit(task)")
    project.run(RUN, "-x").stdout.fnmatch_lines(["To go on: * -x --maxfail=0 --okn-resume=run"])
    project.resume(RUN, "-x --maxfail=0").assert_outcomes(failed=4)


def test_copies_that_were_resumed_apart_are_not_merged(project, capsys):
    project.agent("time.sleep(float(os.environ.get('PAUSE', 0)))\nsolve(task)")
    project.run(RUN, "--okn-max-usd 0.5")
    shutil.copytree(project.path / "run", project.path / "copy")
    project.resume(RUN)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PAUSE", "0.1")
        project.resume(RUN, folder="copy")
    assert main(["report", "run", "copy"]) == 2
    assert "resumed apart" in capsys.readouterr().err


def test_a_full_disk_stops_the_spending(project):
    project.agent(
        """
        solve(task)
        if os.environ.get("FULL") and "exactly" not in task.prompt:
            def full(descriptor):
                raise OSError(28, "No space left on device")
            os.fsync = full
        """
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FULL", "yes")
        patch.setattr(os, "fsync", os.fsync)  # so that the agent's change is undone
        run = project.run(RUN)
    run.assert_outcomes(passed=2, errors=1, skipped=1)
    run.stdout.fnmatch_lines(["*No space left on device. Make room, then resume."])
    assert len(list((project.path / "run/episodes").iterdir())) == 2
    project.resume(RUN).assert_outcomes(passed=4)
    assert project.agent_calls == 4  # the answer had been kept when it was handed in


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_answer_that_was_handed_in_outlives_the_run(project, number):
    project.agent("solve(task)\npathlib.Path('submitted').touch()\ntime.sleep(600)")
    with started(project, "--okn-model scripted -k expand", "--okn-out=run") as process:
        wait_until((project.path / "submitted").exists)
        process.send_signal(number)
        process.wait(60)
    project.resume("--okn-model scripted -k expand").assert_outcomes(passed=1)
    result = project.result()
    assert (project.agent_calls, result["cost_usd"], result["time_complete"]) == (1, 0.25, False)
    assert result["cost_complete"] is (number == signal.SIGINT)
    assert len(project.episode(result)["calls"]) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_run_stopped_during_the_evidence_keeps_the_episode_and_gathers_it_later(project, number):
    project.agent(
        """
        task.gateway.call("query", {"sparql": "SELECT ?heavy {}"})
        pathlib.Path("ended").touch()
        """
    )
    ended = project.path / "ended"

    def script(query):
        return (
            Reply(500, "memory limit", stall_s=600 * ended.exists()) if "heavy" in query else None
        )

    with SparqlServer(script) as server:
        options = f"--okn-model scripted -k expand --okn-endpoint={server.url}"
        with started(project, options, "--okn-out=run") as process:
            wait_until(lambda: server.queries.count("SELECT ?heavy {}") == 2)
            process.send_signal(number)
            process.wait(60)
        ended.unlink()
        project.run("--okn-rescore=run", out="again")
        project.resume(options, "--okn-rerun-outages")
    assert project.result("again")["verdict"] == "upstream"
    result = project.result()
    assert (result["verdict"], result["cost_complete"], project.agent_calls) == (
        "no_answer",
        True,
        1,
    )
    assert project.episode(result)["calls"][0]["evidence"]["repeat"] == "failed alike"


def test_a_killed_try_makes_the_cost_a_lower_bound(project):
    project.agent(
        """
        task.gateway.call("list_graphs", {})
        os.kill(os.getpid(), signal.SIGKILL)
        """
    )
    project.run("--okn-model scripted -k expand", apart=True)
    project.agent()
    resumed = project.resume("--okn-model scripted -k expand")
    resumed.stdout.fnmatch_lines(["okn: resuming: 0 finished, ≥*$0.25 spent so far"])
    project.run("--okn-rescore=run", out="again")
    for result in (project.result(), project.result("again")):
        assert (result["cost_usd"], result["cost_complete"], result["tries"]) == (0.5, False, 2)


@pytest.mark.slow
def test_killing_a_run_at_random_moments(project):
    """Set OKN_TEST_KILLS for more than five."""
    kills = int(os.environ.get("OKN_TEST_KILLS", 5))
    planned = 2 * 6 * kills
    run = f"--okn-model scripted --okn-repeat {planned // 2}"
    project.agent(
        'time.sleep(0.02)\nsolve(task) if "exactly" in task.prompt else submit(task, "Ada")'
    )
    project.run(run, out="whole")
    (project.path / "calls.txt").unlink()

    moments = random.Random(0)
    (project.path / "run").mkdir()
    for _ in range(kills):
        saved, calls = episode_files(project), project.agent_calls
        with started(project, run, "--okn-resume=run") as process:
            if moments.random() < 0.8:  # otherwise, while it starts up
                wait_until(lambda: project.agent_calls > calls)  # noqa: B023
            wait_until(lambda: False, give_up_s=moments.uniform(0, 0.1))
            process.kill()
        assert wait_until(lambda: not survivors(project))
        assert saved.items() <= episode_files(project).items()
        paid = project.agent_calls - calls
        assert paid - 1 <= len(episode_files(project)) - len(saved) <= paid

    unfinished, calls = planned - len(episode_files(project)), project.agent_calls
    assert 0 < unfinished < planned
    project.resume(run)
    assert unfinished - kills <= project.agent_calls - calls <= unfinished
    resumed = project.results()
    assert without_costs(resumed) == without_costs(project.results("whole"))
    unknown = sum(result["tries"] for result in resumed.values() if not result["cost_complete"])
    known = sum(result["cost_complete"] for result in resumed.values())
    assert known + unknown >= project.agent_calls  # no try that was paid for is forgotten


class TestRescore:
    def test_todays_controls_and_the_runs_keys(self, project):
        project.agent('submit(task, "Bo")')
        with SparqlServer() as server:
            project.run(RUN, f"--okn-endpoint={server.url}").assert_outcomes(failed=4)
            original = project.report()
            owls = EXACT.replace(":bird }", ":owl }")
            project.write("controls/zoo/birds.C.rq", f"#+ summary: owls only\n{owls}")
            project.record("zoo-exact_birds", owls, "Name the birds. Use the term exactly.")
            server.load(GRAPH.replace("Ada", "Eve").replace(":cy :name", ":cy :nickname"))
            run = project.run("--okn-rescore=run", out="again")
        run.assert_outcomes(passed=2, failed=2)
        result = project.results("again")["zoo-expand_birds[scripted-1]"]
        assert (result["cause"]["id"], result["f1"], result["cost_usd"]) == ("C", 0.5, 0.25)
        assert (project.agent_calls, project.report()) == (4, original)

    def test_a_missing_episode_is_not_run_and_a_changed_question_is_not_graded(self, project):
        project.agent()
        project.run(RUN, "--okn-max-usd 0.75").assert_outcomes(passed=3, skipped=1)
        project.record("zoo-expand_birds", EXPAND, "Name the fish.")
        run = project.run("--okn-rescore=run -n 1", out="again")
        run.assert_outcomes(passed=2, errors=1, skipped=1)
        run.stdout.fnmatch_lines(["*the question in zoo-expand_birds.rq has changed*"])
        assert project.agent_calls == 3

    def test_the_runs_graph_comes_before_the_ini_files(self, project):
        project.write("other.trig", GRAPH.replace("Ada", "Eve"))
        project.run("--okn-model baseline:key --okn-data=other.trig")
        project.record("zoo-expand_birds", EXPAND.replace("SELECT", "SELECT DISTINCT"))
        project.run("--okn-rescore=run", out="again").assert_outcomes(passed=2)
        moved = project.run("--okn-rescore=run --okn-data=kg.trig", out="moved")
        moved.stdout.fnmatch_lines(["*new keys and controls on other graphs: kg.trig*"])

    @pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("broken")])
    def test_a_lost_record_leaves_the_run_partial(self, project, harm):
        project.run("--okn-model baseline:key")
        harm(project.path / "corpora/zoo/zoo-exact_birds.rq")
        project.run("--okn-rescore=run", out="again").stdout.fnmatch_lines(
            ["okn: corpora/zoo/zoo-exact_birds is gone or cannot be read", "Partial: 1 of 2 *"]
        )


@pytest.mark.parametrize("graphs", ["--okn-profile=zoo", "--okn-data=kg.trig"])
def test_rescoring_needs_the_data_only_for_a_new_query(project, graphs):
    project.run("--okn-model baseline:A", graphs, out="first")
    (project.path / "kg.trig").unlink()
    project.run("--okn-rescore=first").assert_outcomes(passed=1, failed=1)
    assert project.results() == project.results("first")

    project.record("zoo-expand_birds", f"{EXPAND} LIMIT 9")
    project.run("--okn-rescore=first -k expand", out="changed").assert_outcomes(errors=1)
    assert "kg.trig: No such file" in project.result("changed")["message"]
