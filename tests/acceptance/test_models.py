"""Whole runs through the real agents. Only the model's words are scripted."""

import pytest

from support.claude import use_claude
from support.messages_api import Failure
from support.messages_api import MessagesAPI
from support.messages_api import Turn
from support.openai_api import OpenAIAPI
from support.project import EXPAND
from support.project import QUESTION

SOLVE = [
    Turn(calls=[("query", {"sparql": EXPAND})]),
    Turn(calls=[("submit_answer", {"last_result": True})]),
    Turn("Done."),
]


def test_claude(project, monkeypatch, tmp_path):
    with MessagesAPI(SOLVE) as api:
        use_claude(monkeypatch, api.url, tmp_path)
        (result,) = project.drive("opus", only="expand")
    assert result["verdict"] == "correct"
    assert (result["effort"], result["expansion"], result["cost_complete"]) == (
        "high",
        "agent",
        True,
    )
    assert result["resolved_model"].startswith("claude-opus")
    assert result["agent_version"]
    assert result["cost_usd"] > 0
    assert QUESTION in api.requests[0].text
    assert "?animal" not in api.requests[0].text  # the key never goes to the agent


def test_an_api_error_is_no_grade(project, monkeypatch, tmp_path):
    with MessagesAPI([Failure(400, "credit balance is too low")]) as api:
        use_claude(monkeypatch, api.url, tmp_path)
        run = project.run("--okn-model haiku -k expand")
    run.assert_outcomes(errors=1)
    run.stdout.fnmatch_lines(["error: *Credit balance is too low*"])
    assert project.result()["score"] is None


@pytest.mark.parametrize(
    ("price", "cost"), [("price = {input = 1, output = 10}", 0.0045), ("", None)]
)
def test_an_openai_compatible_endpoint(project, price, cost):
    with OpenAIAPI(SOLVE) as api:
        project.profile(
            f'[models.local]\nagent = "openai"\nid = "x"\nbase_url = "{api.url}"\n{price}'
        )
        (result,) = project.drive("local", only="expand")
    assert (result["verdict"], result["cost_usd"]) == ("correct", pytest.approx(cost))
