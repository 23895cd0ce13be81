"""Trouble that is not the model's: never green, never blamed on it, never paid for twice."""

import pytest

from support.openai_api import Failure
from support.openai_api import OpenAIAPI
from support.openai_api import Turn
from support.project import verdicts
from support.sparql_server import Reply
from support.sparql_server import SparqlServer

SUBMIT = Turn(calls=[("submit_answer", {"columns": ["x"], "rows": [["Ada"], ["Bo"], ["Cy"]]})])
HANG = Turn("Too late.", delay=60)
LOCAL = "--okn-model local -k expand"


def serve(project, api):
    project.profile(f'[models.local]\nagent = "openai"\nid = "x"\nbase_url = "{api.url}"')


def test_an_outage_is_red_without_a_gate_and_can_be_run_again(project):
    project.agent(
        """
        task.gateway.call("query", {"sparql": "ASK {}"})
        submit(task, *(["Ada", "Bo", "Cy"] if self.model == "scripted-right" else []))
        """
    )
    models = "--okn-model scripted-right --okn-model scripted-wrong -k expand --okn-upstream xfail"
    with SparqlServer(lambda query: Reply(404) if project.agent_calls else None) as server:
        options = (models, f"--okn-endpoint={server.url} --okn-probes 0")
        run = project.run(*options)
        run.assert_outcomes(passed=1, xfailed=1)
        run.stdout.fnmatch_lines(
            [
                "To rerun the 2 episodes that met an outage: * --okn-rerun-outages",
                "*FAIL 2 of 2 episodes met an outage, over --okn-max-outage 0.1",
            ]
        )
        assert run.ret == pytest.ExitCode.TESTS_FAILED
        assert (project.resume(*options, "--okn-max-outage 1").ret, project.agent_calls) == (0, 2)

        server.script = lambda query: None
        again = project.resume(*options, "--okn-rerun-outages")
        again.assert_outcomes(passed=1, failed=1)
        again.stdout.fnmatch_lines(["okn: resuming: 0 finished, $0.50 spent so far"])
        project.resume(*options, "--okn-rerun-outages")  # a plain miss is never rerolled
    assert project.agent_calls == 4
    assert [(r["upstream"], r["cost_usd"]) for r in project.results().values()] == [([], 0.5)] * 2


def test_rerunning_outages_needs_a_run(project):
    run = project.run("--okn-model baseline:key --okn-rerun-outages")
    run.stderr.fnmatch_lines(["*Add --okn-resume=DIR."])


def test_an_api_that_never_replies_is_an_outage(project):
    with OpenAIAPI([HANG]) as api:
        serve(project, api)
        options = "--okn-timeout 0.5 --okn-repeat 3 --okn-max-errors 2 --okn-fail-under 0"
        run = project.run(LOCAL, options)
    run.assert_outcomes(failed=2, skipped=1)
    run.stdout.fnmatch_lines(["timeout: the model's API never sent a reply*", "*2 of 2 * outage*"])


@pytest.mark.parametrize("trouble", [Failure(401), Failure(400), HANG])
def test_an_answer_counts_whatever_the_api_does_next(project, trouble):
    with OpenAIAPI([SUBMIT, trouble]) as api:
        serve(project, api)
        assert project.run(LOCAL, "--okn-timeout 3").ret == pytest.ExitCode.OK
        again = {"resume": project.path / "run", "rerun_outages": True}
        assert verdicts(project.drive("local", only="expand", timeout=3, **again)) == ["correct"]
    assert len(api.requests) == 2
    assert "cut short" in project.result()["notes"][0]


def test_a_warning_reaches_the_miss_and_the_report(project):
    with OpenAIAPI([Turn('{"name": "query", "arguments": {}}')]) as api:
        serve(project, api)
        project.run(LOCAL)
    assert "x wrote a tool call as plain text" in project.result()["message"]
    assert "x wrote a tool call as plain text" in (project.path / "run/SUMMARY.md").read_text()


def test_an_effort_that_was_not_sent_is_not_recorded(project):
    project.agent('log.effort = "high"\nsolve(task)')
    run = project.run("--okn-model scripted -k expand --okn-effort max")
    run.stdout.fnmatch_lines(["*scripted cannot take the effort max, and ran with high*"])
    assert project.result()["effort"] == "high"


def test_an_answer_over_its_budget_is_not_saved_by_an_error(project):
    project.agent('solve(task)\nraise EpisodeError("overloaded")')
    assert verdicts(project.drive("scripted", only="expand", budget_usd=0.1)) == ["over_budget"]


def test_a_data_file_that_changes_stops_the_run(project):
    project.agent('solve(task)\nwith open("kg.trig", "a") as data: data.write(":ed :name 1 .")')
    run = project.run("--okn-model scripted --okn-repeat 2")
    run.assert_outcomes(passed=1, errors=1, skipped=2)
    run.stdout.fnmatch_lines(["error: *kg.trig*changed*"])
    assert (run.ret, project.agent_calls) == (pytest.ExitCode.TESTS_FAILED, 1)
