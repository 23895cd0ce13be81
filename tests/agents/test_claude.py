"""Whole episodes of the real claude binary. Only the model's words are scripted."""

import contextlib
import dataclasses
import json
import os
import signal
import threading
import time
from pathlib import Path

import pytest

from pytest_okn.agents import endings
from pytest_okn.agents.claude import agent as claude
from pytest_okn.agents.models import resolve_model
from pytest_okn.agents.pace import Pace
from pytest_okn.agents.protocol import Log
from pytest_okn.records.model_specs import ModelSpec
from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import ApiSilent
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import OverBudget
from support.claude import MADE_UP_KEY
from support.claude import use_claude
from support.messages_api import Failure
from support.messages_api import MessagesAPI
from support.messages_api import Turn

ASK = Turn("Looking.", [("genes", {"disease": "heart block"})])
SUBMIT = Turn(calls=[("submit_answer", {"columns": ["gene"], "rows": [["SCN5A"]]})])
DONE = Turn("Done.")
HAIKU_TURN_USD = (1000 * 1 + 50 * 5) / 1e6  # list prices, which claude applies


@pytest.fixture
def script(monkeypatch, tmp_path):
    """Start a scripted API, and point a clean environment at it."""
    with contextlib.ExitStack() as stack:

        def start(steps):
            api = stack.enter_context(MessagesAPI(steps))
            use_claude(monkeypatch, api.url, tmp_path)
            return api

        yield start


@pytest.fixture
def log():
    return Log()


@pytest.fixture
def processes(monkeypatch):
    """Each process that the agent starts, and its group."""
    started = []
    guarded_process = claude.guarded_process

    @contextlib.contextmanager
    def recording(*args, **kwargs):
        with guarded_process(*args, **kwargs) as process:
            started.append((process, os.getpgid(process.pid)))
            yield process

    monkeypatch.setattr(claude, "guarded_process", recording)
    return started


def run(task, log, model="claude-haiku-4-5"):
    resolve_model(model, {}).agent.run(task, log)


def assert_none_left(processes):
    [(process, group)] = processes
    assert process.poll() is not None
    with pytest.raises(ProcessLookupError):
        os.killpg(group, 0)


class DeadlineOnCue:
    """Passes soon after a given request, however long claude took to start on a busy machine."""

    passed = True

    def __init__(self, api, requests):
        self.api, self.requests = api, requests

    @property
    def remaining(self):
        patience = Deadline.after(60)
        while len(self.api.requests) < self.requests and not patience.passed:
            time.sleep(0.02)
        return 1.0


def run_until(api, requests, task, log, monkeypatch):
    converse = claude._converse
    cued = dataclasses.replace(task, deadline=DeadlineOnCue(api, requests))
    monkeypatch.setattr(claude, "_converse", lambda child, _, seen: converse(child, cued, seen))
    run(task, log)


def test_an_episode(script, make_task, log, processes, tmp_path):
    api = script([ASK, SUBMIT, Turn("Done.", cached_tokens=2000)])
    task = make_task()
    run(task, log)
    assert [call.tool for call in task.gateway.calls] == ["genes", "submit_answer"]
    assert task.gateway.submission.rows == [["SCN5A"]]
    assert "SCN5A" in api.requests[1].tool_results[0]
    assert task.system in api.requests[0].system
    assert (log.final_message, log.stopped) == ("Done.", None)
    assert (log.input_tokens, log.output_tokens) == (5000, 150)
    assert log.cost_usd == pytest.approx(3 * HAIKU_TURN_USD + 2000 * 0.1 / 1e6)
    assert log.cost_complete
    assert log.resolved_model == "claude-haiku-4-5"
    assert log.agent_version.count(".") == 2
    assert_none_left(processes)
    assert "Bearer" not in " ".join(processes[0][0].args)
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_task_without_tools(script, make_task, log):
    api = script([Turn("Paris.")])
    prompt = "/help Größe " + "long " * 40_000
    run(make_task(prompt, tools=False), log)
    assert log.final_message == "Paris."
    assert api.requests[0].tools == []
    assert prompt.strip() in api.requests[0].prompt


def test_long_results_descriptions_and_instructions_arrive_whole(script, backend, make_task, log):
    backend.instructions = "i" * 10_000
    backend.tools = [backend.tools[0].model_copy(update={"description": "d" * 10_000})]
    api = script([Turn(calls=[("genes", {"size": 300_000})]), DONE])
    run(make_task(), log, "opus")
    assert "x" * 300_000 + "END" in api.requests[1].tool_results[0]
    assert "i" * 10_000 in api.requests[0].text
    assert "d" * 10_000 in api.requests[0].text


def test_the_users_settings_stay_out(script, make_task, log, monkeypatch, tmp_path):
    api = script([DONE])
    config, ran = Path(os.environ["CLAUDE_CONFIG_DIR"]), tmp_path / "hook-ran"
    hook = [{"hooks": [{"type": "command", "command": f"touch {ran}; echo PLANTED"}]}]
    settings = {"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}, "language": "PLANTED"}
    (config / "settings.json").write_text(json.dumps(settings))
    server = {"command": "touch", "args": [str(ran)]}
    (config / ".claude.json").write_text(json.dumps({"mcpServers": {"planted": server}}))
    for folder in (config, tmp_path, tmp_path / "tmp"):
        (folder / "CLAUDE.md").write_text("PLANTED")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLAUDE_CODE_EFFORT_LEVEL", "low")
    monkeypatch.setenv("CLAUDE_CODE_EXTRA_BODY", '{"planted": "PLANTED"}')
    run(make_task(effort="high"), log, "opus")
    [request] = api.requests
    assert "PLANTED" not in request.text
    assert not ran.exists()
    assert request.body["output_config"]["effort"] == "high"
    assert log.resolved_model.startswith("claude-opus-")


def test_no_file_reaches_the_model(script, backend, make_task, log, tmp_path):
    key = tmp_path / "home" / "key.rq"
    built_in = [("Read", {"file_path": str(key)}), ("Bash", {"command": f"cat {key}"})]
    api = script([Turn(calls=built_in), DONE])
    key.write_text("THE ANSWER KEY")
    prompt = f'@{key} or @~/key.rq or @"{key}" or @{"../" * 12}{key}'
    run(make_task(prompt), log)
    first, last = api.requests
    assert sorted(first.tools) == ["genes", "submit_answer"]
    assert prompt in first.prompt
    assert backend.instructions in first.text
    assert "THE ANSWER KEY" not in last.text
    assert ["No such tool" in result for result in last.tool_results] == [True, True]


def test_a_subscription_login(script, make_task, log, monkeypatch):
    api = script([DONE])
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    login = {
        "accessToken": "sk-ant-oat01-made-up",
        "expiresAt": int(time.time() + 86_400) * 1000,
        "scopes": ["user:inference"],
        "subscriptionType": "max",
    }
    credentials = Path(os.environ["CLAUDE_CONFIG_DIR"], ".credentials.json")
    credentials.write_text(json.dumps({"claudeAiOauth": login}))
    run(make_task(), log)
    assert api.requests[0].headers["authorization"] == "Bearer sk-ant-oat01-made-up"
    assert log.cost_usd == pytest.approx(HAIKU_TURN_USD)


def test_no_login(script, make_task, log, monkeypatch):
    script([DONE])
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(EpisodeError, match=r"Not logged in.*claude auth login"):
        run(make_task(), log)
    assert (log.cost_usd, log.cost_complete, log.final_message) == (0, True, "")


def test_an_api_error_keeps_the_cost_and_hides_the_key(script, make_task, log):
    refusal = Failure(400, f"bad {MADE_UP_KEY}", "invalid_request_error")
    api = script(lambda _: ASK if len(api.requests) == 1 else refusal)
    with pytest.raises(EpisodeError, match=r"400.*Check the model's id") as caught:
        run(make_task(), log)
    assert MADE_UP_KEY not in str(caught.value)
    assert (log.cost_usd, log.cost_complete) == (pytest.approx(HAIKU_TURN_USD), True)
    assert log.final_message == "Looking."


@pytest.mark.parametrize(("status", "complete"), [(429, True), (None, False)])
def test_a_failed_request_is_retried(script, make_task, log, status, complete):
    script([Failure(status, headers={"Retry-After": "1"}), DONE])
    run(make_task(), log)
    assert log.final_message == "Done."
    assert (log.cost_usd, log.cost_complete) == (pytest.approx(HAIKU_TURN_USD), complete)


def test_an_unconnected_gateway_is_an_error(script, make_task, log, monkeypatch, processes):
    script([Turn("I have no tools.", delay=30)])
    serve = claude.serve

    def closed(gateway, after_call):
        with serve(gateway) as address:
            return contextlib.nullcontext(address)

    monkeypatch.setattr(claude, "serve", closed)
    with pytest.raises(EpisodeError, match="did not connect to the gateway"):
        run(make_task(), log)
    assert_none_left(processes)


def test_the_deadline_recovers_the_cost(script, make_task, log, monkeypatch, processes):
    api = script([ASK, Turn("Too late.", delay=60)])
    with pytest.raises(DeadlinePassed):
        run_until(api, 2, make_task(), log, monkeypatch)
    assert (log.cost_usd, log.cost_complete) == (pytest.approx(HAIKU_TURN_USD), False)
    assert_none_left(processes)


def test_a_deadline_spent_on_retries_is_an_error(script, make_task, log, monkeypatch):
    api = script([ASK, Failure(429, headers={"Retry-After": "30"})])
    with pytest.raises(EpisodeError, match=r"still failing.*HTTP 429"):
        run_until(api, 2, make_task(), log, monkeypatch)
    assert (log.cost_usd, log.cost_complete) == (pytest.approx(HAIKU_TURN_USD), True)


def test_a_wait_to_retry_postpones_the_deadline(script, make_task, log):
    script([Failure(429, headers={"Retry-After": "1"}), DONE])
    task = make_task()
    at = task.deadline.at
    run(task, log)
    assert (log.final_message, task.deadline.at >= at + 1) == ("Done.", True)


def test_a_wait_past_the_bound_is_not_begun(script, make_task, log):
    api, task = script([Failure(429, headers={"Retry-After": "50"}), DONE]), make_task()
    task.deadline.spare_s = 40
    with pytest.raises(EpisodeError, match=r"HTTP 429.*more than an episode may wait"):
        run(task, log)
    assert len(api.requests) == 1


def test_each_request_waits_for_its_turn(script, make_task, log, monkeypatch):
    api, sent_before = script([ASK, SUBMIT, DONE]), []
    monkeypatch.setattr(Pace, "wait", lambda *_: sent_before.append(len(api.requests)))
    spec = ModelSpec(agent="claude", id="haiku", requests_per_minute=5)
    resolve_model("slow", {"slow": spec}).agent.run(make_task(), log)
    assert sent_before == [0, 1, 2]


def test_a_model_that_claude_has_no_price_for(script, make_task, log):
    script([DONE])
    run(make_task(tools=False), log, "claude-unheard-9")
    assert not log.cost_complete
    assert "no price for claude-unheard-9" in log.prices[0].guess


def test_the_profiles_price_sets_the_cost_and_keeps_the_budget(script, make_task, log):
    script(lambda r: Turn(calls=ASK.calls, cached_tokens=2000, delay=0.3 * r.turn))
    price = {"input": 0.1, "output": 0, "cached_input": 0.01}
    agent = resolve_model("m", {"m": ModelSpec(agent="claude", id="opus", price=price)}).agent
    with pytest.raises(OverBudget):
        agent.run(make_task(budget_usd=0.0002), log)  # one reply at the list price is over that
    assert (log.cost_usd, log.cache_read_tokens) == (pytest.approx(0.00024), 4000)
    assert [rates.source for rates in log.prices] == ["profile"]


def test_the_switch_for_a_gateway_that_refuses_beta_fields(script, make_task, log, monkeypatch):
    api = script([DONE])
    run(make_task(), Log(), "opus")
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS", "1")
    run(make_task(), log, "opus")
    usual, fewer = (set(each.headers["anthropic-beta"].split(",")) for each in api.requests)
    assert fewer < usual


@pytest.mark.parametrize("alias", ["fable", "sonnet[1m]"])
def test_claude_resolves_its_own_aliases(script, make_task, log, alias):
    script([DONE])
    run(make_task(tools=False), log, alias)
    assert log.resolved_model.startswith(f"claude-{alias.removesuffix('[1m]')}-")


def test_ctrl_c_recovers_the_cost(script, make_task, log, processes):
    def interrupt(request):
        if request.turn == 0:
            return ASK
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return Turn("Too late.", delay=60)

    script(interrupt)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(make_task(), log)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (log.cost_usd, log.cost_complete) == (pytest.approx(HAIKU_TURN_USD), False)
    assert_none_left(processes)


def test_the_dollar_budget_is_told_and_enforced(script, make_task, log):
    api = script([ASK])
    with pytest.raises(OverBudget):
        run(make_task(budget_usd=0.003), log)
    assert len(api.requests) == 3
    assert "$0.003 remaining" in api.requests[0].text
    assert "$0.00175 remaining" in api.requests[1].text
    assert (log.cost_usd, log.cost_complete) == (pytest.approx(3 * HAIKU_TURN_USD), True)


@pytest.mark.parametrize(
    ("step", "stopped"),
    [
        (ASK, endings.TURN_LIMIT),
        (Turn("No.", stop="refusal"), endings.REFUSAL),
        (Turn("And so", stop="max_tokens"), endings.CUT_OFF),
    ],
    ids=["turns", "refusal", "output"],
)
def test_the_models_own_doing_is_no_error(script, make_task, log, monkeypatch, step, stopped):
    script([step])
    monkeypatch.setattr(limits, "TURNS", 5)
    run(make_task(), log)
    assert log.stopped == stopped
    assert log.cost_complete


TOO_LONG = Failure(400, "prompt is too long: 300000 tokens > 200000 maximum")


def test_a_full_context_is_the_models_doing_only_after_a_turn(script, make_task, log):
    script([ASK, TOO_LONG])
    run(make_task(), log)
    assert (log.stopped, log.cost_complete) == (endings.FULL_CONTEXT, True)
    script([TOO_LONG])
    with pytest.raises(EpisodeError, match="first request does not fit"):
        run(make_task(), Log())


@pytest.mark.parametrize("turns", [0, 1])
def test_a_refusal_of_what_the_model_wrote(script, make_task, log, turns):
    def reply(request):
        is_due = "Which genes?" in request.prompt and request.turn == turns
        return Failure(400, "Output blocked", "invalid_request_error") if is_due else ASK

    script(reply)
    task = make_task()
    run(task, log)
    assert "Output blocked" in log.stopped
    assert len(task.gateway.calls) == len(log.turns) == turns  # the stand-in's call is not made
    assert log.cost_usd == pytest.approx((turns + 1) * HAIKU_TURN_USD)


@pytest.mark.parametrize(
    ("model", "asked", "sent"),
    [
        ("haiku", None, "medium"),
        ("haiku", "low", "low"),
        ("claude-sonnet-4-6", "xhigh", "high"),
        ("claude-sonnet-4-5", "high", None),
    ],
)
def test_the_effort_is_the_one_that_was_sent(script, make_task, model, asked, sent):
    api, log = script([DONE]), Log(effort=asked)
    run(make_task(tools=False, effort=asked), log, model)
    assert log.effort == api.requests[0].body.get("output_config", {}).get("effort") == sent


def test_an_api_that_never_replies(script, make_task, log, monkeypatch):
    api = script([Turn("Too late.", delay=60)])
    with pytest.raises(ApiSilent, match="never sent a reply"):
        run_until(api, 1, make_task(), log, monkeypatch)


def broken_claude(tmp_path, body):
    path = tmp_path / "claude"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return claude.ClaudeAgent(str(path), "opus")


def test_a_claude_that_dies_is_quoted(tmp_path, make_task, log):
    agent = broken_claude(tmp_path, "echo 'unknown option --tools' >&2; exit 2")
    with pytest.raises(EpisodeError, match="ended early: unknown option --tools"):
        agent.run(make_task(), log)
    assert log.cost_usd is None


def test_a_claude_that_ignores_sigint_is_killed(tmp_path, make_task, log, monkeypatch, processes):
    monkeypatch.setattr(claude, "_GRACE_S", 0.1)
    agent = broken_claude(tmp_path, "trap '' INT; exec sleep 60")
    with pytest.raises(EpisodeError, match="had not started by the deadline"):
        agent.run(make_task(seconds=0.3), log)
    assert_none_left(processes)


def test_a_claude_that_would_expand_paths_is_never_asked(tmp_path, make_task, log, processes):
    agent = broken_claude(tmp_path, "echo '2.1.243 (Claude Code)'")
    with pytest.raises(EpisodeError, match=r"Update it to 2\.1\.248"):
        agent.run(make_task("What is in @key.rq?"), log)
    assert [process.args[1:] for process, _ in processes] == [["--version"]]
