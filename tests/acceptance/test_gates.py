"""Spending, and when a run is red."""

import json

import pytest

from support.project import EXPAND
from support.project import GRAPH
from support.sparql_server import Reply
from support.sparql_server import SparqlServer

RUN = "--okn-model scripted --okn-repeat 3"
FORGETS_TO_EXPAND = 'submit(task, "Ada")'


def test_the_plan_and_progress(project):
    project.agent()
    project.run(RUN, "--okn-kg-hint tags --okn-kg-hint none").stdout.fnmatch_lines(
        [
            "okn: 2 records × 1 model × 2 conditions × 3 attempts = 12 episodes (6 expand, 6 *",
            "okn: 1 of 12 episodes, $0.25 spent, about 0:*:* left",
        ]
    )


def test_a_fall_on_too_few_attempts_says_that_it_could_not_have_failed(project):
    project.agent()
    project.run("--okn-model scripted", out="before")
    project.agent(FORGETS_TO_EXPAND)
    project.run("--okn-model scripted --okn-compare=before")
    assert "so few attempts could show none" in str(project.report()["okn"]["gate"])


def test_the_spend_cap_covers_the_whole_run(project):
    project.agent()
    run = project.run(RUN, "--okn-max-usd 0.5")
    run.assert_outcomes(passed=2, skipped=4)
    run.stdout.fnmatch_lines(
        ["*$0.50 is spent, and --okn-max-usd is 0.5", "To go on, raise --okn-max-usd: *"]
    )
    assert run.ret == pytest.ExitCode.TESTS_FAILED
    project.resume(RUN, "--okn-max-usd 1").assert_outcomes(passed=4, skipped=2)


def test_errors_in_a_row_stop_the_run_though_another_model_works(project):
    project.agent('raise EpisodeError("not logged in")')
    run = project.run("--okn-model baseline:key --okn-model scripted --okn-repeat 4")
    run.assert_outcomes(passed=8, errors=5, skipped=3)
    run.stdout.fnmatch_lines(["*5 errors in a row for scripted; the last: not logged in"])


def test_an_endpoint_that_is_down_stops_the_run_resumably(project):
    project.agent()
    project.record("zoo_single", EXPAND)
    with SparqlServer(lambda query: Reply(404)) as server:
        options = (RUN, f"--okn-endpoint={server.url} --okn-max-errors 2")
        project.run(*options).assert_outcomes(errors=4, skipped=5)
        assert project.agent_calls == 0
        server.script = lambda query: None
        project.resume(*options).assert_outcomes(passed=9)


@pytest.mark.parametrize(("threshold", "status"), [("0.75", 0), ("0.76", 1)])
def test_fail_under_applies_to_each_model_apart(project, threshold, status):
    run = project.run(
        f"--okn-model baseline:key --okn-model baseline:A --okn-fail-under {threshold}"
    )
    assert (run.ret, project.report()["exitcode"]) == (status, status)
    run.stdout.fnmatch_lines(["*baseline:A: 0.750 * --okn-fail-under*"])


def test_what_fails_any_gate(project):
    project.write("corpora/test_ordinary.py", "def test_it():\n    assert False")
    project.record("zoo-exact_birds", EXPAND, header="#+ xfail: known")
    project.agent('solve(task) if self.model == "scripted" else 1 / 0')
    run = project.run(RUN, "--okn-model scripted-bug --okn-fail-under 0 --okn-max-usd 2.5")
    assert run.ret == pytest.ExitCode.TESTS_FAILED
    run.stdout.fnmatch_lines(
        [
            "Gate failed:",
            "  FAIL the run is incomplete: 10 of 12 planned episodes",
            "  FAIL 4 episodes ended in an error",
            "  FAIL corpora/zoo/zoo-exact_birds was answered despite its `#+ xfail:`*",
            "  FAIL broken records or ordinary tests failed: 1",
        ]
    )


@pytest.mark.parametrize(("share", "status"), [("0.1", 1), ("0.5", 0)])
def test_an_outage_is_never_green(project, share, status):
    project.agent(
        """
        if "exactly" in task.prompt:
            return solve(task)
        task.gateway.call("query", {"sparql": "ASK { ?s ?p ?o }"})
        """
    )
    with SparqlServer(lambda query: Reply(404) if "{ ?s ?p ?o }" in query else None) as server:
        run = project.run(
            RUN, f"--okn-endpoint={server.url} --okn-fail-under 0 --okn-max-outage {share}"
        )
    run.assert_outcomes(passed=3, xfailed=3)
    assert run.ret == status


def test_comparing_tells_a_changed_agent_from_a_changed_key(project):
    project.agent()
    project.run(RUN, out="before")
    assert project.run(RUN, "--okn-compare=before", out="same").ret == 0

    project.agent(f'log.resolved_model = "v2"\n{FORGETS_TO_EXPAND}')
    worse = project.run(RUN, "--okn-compare=before", out="worse")
    assert worse.ret == pytest.ExitCode.TESTS_FAILED
    worse.stdout.fnmatch_lines(
        [
            "*/zoo-expand_birds: 1.00 -> 0.50, now root term only ×3; was correct ×3",
            "  FAIL scripted: 1.000 -> 0.750 on 2 records: a significant drop (p = 0.05)",
        ]
    )

    project.write("kg.trig", GRAPH.replace("Bo", "Bob"))
    moved = project.run(RUN, "--okn-compare=before", out="moved")
    assert moved.ret == pytest.ExitCode.TESTS_FAILED
    moved.stdout.fnmatch_lines(
        [
            "*/zoo-expand_birds: 1.00 -> 0.50, the answer key changed*",
            "- the data changed: other rows for corpora/zoo/zoo-expand_birds",
            "  FAIL scripted: 1.000 -> 0.500 on 1 record whose answer key changed: a signif*",
        ]
    )
    assert "1.000 on 1 record: no significant drop" in str(project.report("moved")["okn"]["gate"])
    project.agent()
    assert project.run(RUN, "--okn-compare=before", out="kept-up").ret == 0

    project.agent(FORGETS_TO_EXPAND)
    project.record("zoo-expand_birds", EXPAND, "Name every bird.")
    reworded = project.run(RUN, "--okn-compare=before", out="reworded")
    assert reworded.ret == 0
    reworded.stdout.fnmatch_lines(["*/zoo-expand_birds: *the question changed*"])


def test_a_gate_is_not_green_while_ordinary_tests_never_ran(project):
    project.write("test_last.py", "def test_it():\n    assert False")
    run = project.run("corpora", "test_last.py", "--okn-model baseline:A --okn-fail-under 0 -x")
    assert run.ret == pytest.ExitCode.TESTS_FAILED
    run.stdout.fnmatch_lines(["  FAIL the session ended with 1 item not run"])


@pytest.mark.parametrize("fault", ["log.final_message = ['hi']", "raise SystemExit(1)"])
def test_a_faulty_agent_keeps_its_cost_and_meets_the_cap(project, fault):
    project.agent(f"solve(task)\n{fault}")
    results = project.drive("scripted", repeat=3, max_usd=0.5)
    assert [(each["verdict"], each["cost_usd"]) for each in results] == [("error", 0.25)] * 2


def test_the_users_own_json_report_agrees(project):
    project.run("--okn-model baseline:A --okn-fail-under 0 --json-report")
    assert json.loads((project.path / ".report.json").read_text()) == project.report()


def test_comparing_with_nothing_is_never_green(project):
    project.agent()
    project.run(RUN, "--okn-compare=nowhere").stderr.fnmatch_lines(["ERROR: *nowhere*"])
    assert project.agent_calls == 0
    project.run("--okn-model baseline:key", out="other")
    run = project.run(RUN, "--okn-compare=other")
    assert run.ret == pytest.ExitCode.TESTS_FAILED
    run.stdout.fnmatch_lines(["  FAIL *has no model, condition and record in common*"])
