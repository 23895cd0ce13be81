import re
from pathlib import Path

import pytest

from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Model
from pytest_okn.agents.wrapping import custom_model
from pytest_okn.api import OverBudget
from pytest_okn.api import builtin_agent
from pytest_okn.util.errors import InputError
from support.claude import use_claude
from support.messages_api import MessagesAPI
from support.openai_api import OpenAIAPI
from support.openai_api import Turn
from support.project import EXPAND
from support.project import QUESTION

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text()
EXAMPLE = re.findall(r"```python\n(.*?)```", PAGE, re.S)[1]


def forgetful(request):
    """It queries, and submits only when it is reminded."""
    if request.turn:
        return Turn("Done.")
    if request.prompt.endswith("Call submit_answer."):
        return Turn(calls=[("submit_answer", {"last_result": True})])
    return Turn(calls=[("query", {"sparql": EXPAND})])


def calls_by_turn(episode):
    return [[p["call"] for p in turn["parts"] if p["type"] == "call"] for turn in episode["turns"]]


def test_the_docs_example_keeps_the_price_effort_and_identity(project):
    project.write("conftest.py", EXAMPLE)
    options = "--okn-model persistent:local -k expand"
    with OpenAIAPI(forgetful) as api:
        spec = f'[models.local]\nagent = "openai"\nbase_url = "{api.url}"\neffort = "low"\n'
        project.profile(spec + 'id = "one"\nprice = { input = 100, output = 0 }')
        project.run(options).assert_outcomes(passed=1)
    result = project.result()
    assert (result["cost_usd"], result["cost_complete"]) == (pytest.approx(0.4), True)
    assert (result["input_tokens"], result["resolved_model"]) == (4000, "one")
    assert {result["effort"], *(each.body["reasoning_effort"] for each in api.requests)} == {"low"}
    assert calls_by_turn(project.episode(result)) == [[0], [], [1], []]
    project.profile(spec + 'id = "two"')
    project.resume(options).stderr.fnmatch_lines(["*wraps.1.id: was one; is now two"])


def test_the_real_claude_run_twice(project, monkeypatch, tmp_path):
    project.write("conftest.py", EXAMPLE)
    with MessagesAPI(forgetful) as api:
        use_claude(monkeypatch, api.url, tmp_path)
        (result,) = project.drive("persistent:haiku", only="expand")
    assert result["verdict"] == "correct"
    assert (result["input_tokens"], result["cost_complete"]) == (4000, True)
    assert calls_by_turn(project.episode(result)) == [[0], [], [1], []]


class Costing:
    def __init__(self, cost):
        self.cost, self.budgets = cost, []

    def run(self, task, log):
        self.budgets.append(task.budget_usd)
        log.cost_usd, log.cost_complete, log.input_tokens = self.cost, bool(self.cost), 1


def wrapped(inner):
    model = Model("inner", inner, None, priced=bool(inner.cost), identity={})
    return custom_model("mine", None, builtin_agent, lambda name: model)


def test_each_run_gets_what_is_left_of_the_budget(make_task):
    inner, task, log = Costing(0.5), make_task(budget_usd=1), Log()
    agent = wrapped(inner).agent
    agent.run(task, log)
    agent.run(task, log)
    with pytest.raises(OverBudget):
        agent.run(task, log)
    assert (inner.budgets, log.cost_usd) == ([1, 0.5], 1)


def test_an_unknown_cost_stays_unknown(make_task):
    unpriced, log = wrapped(Costing(None)), Log()
    unpriced.agent.run(make_task(), log)
    assert (unpriced.priced, log.cost_usd) == (False, None)
    wrapped(Costing(0.5)).agent.run(make_task(), log)
    assert (log.cost_usd, log.cost_complete) == (0.5, False)


def test_outside_the_hook():
    with pytest.raises(InputError, match="Call it in pytest_okn_agent"):
        builtin_agent("opus")


def test_an_agent_learns_its_question_but_the_prompt_does_not_tell(project):
    project.record("mine", EXPAND, header="#+ id: i-7\n#+ dataset: d-8\n#+ category: c-9")
    project.agent(
        "q = task.question; log.final_message = f'{q.record} {q.id} {q.dataset} {q.text}'"
    )
    (episode,) = map(project.episode, project.drive("scripted", only="mine"))
    assert episode["final_message"] == f"mine i-7 d-8 {QUESTION}"
    assert not re.search("i-7|d-8|c-9", episode["system"] + episode["prompt"])
