"""``--okn-budget-server`` and ``--okn-budget-usd``."""

import json

import pytest

from support import toy_server
from support.claude import use_claude
from support.messages_api import MessagesAPI
from support.messages_api import Turn
from support.openai_api import OpenAIAPI
from support.project import EXPAND
from support.project import verdicts

TOY = f"[server]\ncommand = {json.dumps(toy_server.COMMAND)}\n"
ANSWER = {"columns": ["x"], "rows": [["Ada"], ["Bo"], ["Cy"]]}
ASK_FOR_EVER = [Turn(calls=[("query", {"sparql": EXPAND})], input_tokens=10_000)]


def test_claude_sees_what_is_left_and_can_submit_once_it_is_spent(project, monkeypatch, tmp_path):
    project.profile(TOY)
    structured = {"result": {"content": [], "structuredContent": {"a": 1}}}
    calls = [("reply", structured), ("act", {"how": "hang"}), ("act", {"how": "hello"})]
    script = [Turn(calls=[call]) for call in [*calls, ("submit_answer", ANSWER)]]
    with MessagesAPI([*script, Turn("Done.")]) as api:
        use_claude(monkeypatch, api.url, tmp_path)
        (result,) = project.drive("haiku", only="expand", budget_server=2)
    assert "2 s of server time" in api.requests[0].system
    first, stopped, refused, submitted = api.requests[-1].tool_results
    assert "Server time left: " in first
    assert "Server time left: 0.0 s of 2 s" in stopped
    assert "Only submit_answer still works" in refused
    assert submitted.startswith("Submitted 3 rows")
    assert (result["verdict"], result["upstream"], result["server_s"] >= 2) == ("correct", [], True)


def test_spending_the_server_budget_with_no_answer(project):
    project.profile(TOY)
    project.agent('task.gateway.call("act", {"how": "hang"})')
    project.run("--okn-model scripted -k expand --okn-budget-server 0.2").assert_outcomes(failed=1)
    assert (project.result()["verdict"], project.result()["upstream"]) == ("over_budget", [])


def test_dollars_are_told_and_enforced_through_the_openai_api(project):
    with OpenAIAPI(ASK_FOR_EVER) as api:
        project.profile(
            f'[models.local]\nagent = "openai"\nid = "x"\nbase_url = "{api.url}"\n'
            "price = {input = 1, output = 0}"
        )
        results = project.drive("local", only="expand", budget_usd=0.025)
    assert "$0.025" in api.requests[0].system
    assert "Budget left: $0.0150" in api.requests[1].text
    assert (verdicts(results), len(api.requests)) == (["over_budget"], 3)


def test_dollars_are_told_and_enforced_through_claude(project, monkeypatch, tmp_path):
    with MessagesAPI(ASK_FOR_EVER) as api:
        use_claude(monkeypatch, api.url, tmp_path)
        (result,) = project.drive("haiku", only="expand", budget_usd=0.025)
    assert "$0.025" in api.requests[0].system
    assert "remaining" in api.requests[1].text.partition("tool_result")[2]
    assert (result["verdict"], result["cost_usd"] >= 0.025) == ("over_budget", True)


@pytest.mark.parametrize("option", ["--okn-budget-usd", "--okn-max-usd"])
def test_a_limit_stops_the_run_if_there_is_no_cost_to_keep_it_by(project, option):
    with OpenAIAPI([Turn("Done.")]) as api:
        project.profile(f'[models.local]\nagent = "openai"\nid = "x"\nbase_url = "{api.url}"')
        run = project.run(f"--okn-model local {option} 1")
    run.stdout.fnmatch_lines([f"*{option} cannot be kept: * reports no cost. Give * `price`*"])
    assert (run.ret, len(api.requests)) == (pytest.ExitCode.TESTS_FAILED, 1)


def test_the_cap_is_kept_by_the_cost_that_the_api_reports(project):
    with OpenAIAPI([Turn("Done.", cost=0.4)]) as api:
        project.profile(f'[models.local]\nagent = "openai"\nid = "x"\nbase_url = "{api.url}"')
        run = project.run("--okn-model local --okn-repeat 3 --okn-max-usd 1")
    run.assert_outcomes(failed=3, skipped=3)
    run.stdout.fnmatch_lines(["*$1.20 is spent, and --okn-max-usd is 1*"])
