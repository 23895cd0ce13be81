import json
import re
import sys
import textwrap
from pathlib import Path

import pytest

from pytest_okn.agents.models import resolve_model
from pytest_okn.agents.protocol import Log
from pytest_okn.core.question_info import QuestionInfo
from pytest_okn.records.profile import read_profile
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from support.openai_api import OpenAIAPI
from support.openai_api import Turn
from support.pids import all_end
from support.project import EXPAND
from support.project import QUESTION
from support.systems import installed

PAGE = Path(__file__).parents[2] / "docs/models.md"
IMPORTS = "import json, os, pathlib, signal, subprocess, sys, time\n"
REPORT = "pathlib.Path(os.environ['OKN_USAGE_FILE']).write_text"


@pytest.fixture
def model(tmp_path):
    def model(script="", more="", command=(sys.executable, "-S", "agent.py")):
        (tmp_path / "agent.py").write_text(IMPORTS + textwrap.dedent(script))
        profile = tmp_path / "profile.toml"
        profile.write_text(
            f'[models.m]\nagent = "command"\ncommand = {json.dumps(command)}\n{more}'
        )
        return resolve_model("m", read_profile(profile).models)

    return model


def test_what_a_program_gets(model, make_task, monkeypatch):
    monkeypatch.setenv("NAMED", "yes")
    monkeypatch.setenv("UNNAMED", "no")
    script = """
        task = json.load(open(os.environ["OKN_TASK_FILE"]))
        stdin = sys.stdin.buffer.read().decode()
        print(json.dumps([stdin, task, dict(os.environ), os.listdir(), os.getcwd()]))
    """
    task, log = make_task("é" * 200_000, question=QuestionInfo("r", "Who?", id="7")), Log()
    model(script, 'env = ["NAMED"]').agent.run(task, log)
    stdin, described, env, files, folder = json.loads(log.final_message)
    assert stdin == f"{task.system}\n\n{task.prompt}\n"
    assert (described["system"], described["question"]["id"]) == (task.system, "7")
    ours = {f"OKN_{name}" for name in ("MCP_URL", "MCP_TOKEN", "TASK_FILE", "USAGE_FILE")}
    # Python sets LC_CTYPE for itself.
    assert env.keys() - {"LC_CTYPE"} == {"NAMED", "PATH", "HOME", "TMPDIR", *ours}
    assert files == []
    assert not any(Path(path).exists() for path in (folder, env["HOME"]))
    assert (log.cost_usd, log.cost_complete) == (None, False)


def test_it_leaves_no_process_and_waits_for_none(model, make_task):
    script = """
        for apart in (False, sys.platform == "linux"):
            print(subprocess.Popen(["sleep", "600"], start_new_session=apart).pid)
    """
    task, log = make_task("unread" * 100_000), Log()
    model(script).agent.run(task, log)
    assert not task.deadline.passed
    assert all_end(*map(int, log.final_message.split()))


def test_at_the_deadline_it_may_report_its_cost_and_is_then_killed(model, make_task, monkeypatch):
    monkeypatch.setattr("pytest_okn.agents.command._GRACE_S", 1)
    script = """echo $$; trap 'echo {\\"cost_usd\\": 0.5} > $OKN_USAGE_FILE' TERM
        while true; do sleep 600 & wait; done"""
    agent, log = model(command=["sh", "-c", script]).agent, Log()
    with pytest.raises(DeadlinePassed):
        agent.run(make_task(seconds=1, tools=False), log)
    assert (log.cost_usd, log.cost_complete) == (0.5, False)
    assert all_end(int(log.final_message))


def test_a_crash_is_an_error_that_keeps_the_cost_and_no_secret(model, make_task, monkeypatch):
    monkeypatch.setenv("MY_KEY", "made-up-command-secret")
    script = f"""{REPORT}('{{"cost_usd": 1}}'); sys.exit("bad key " + os.environ["MY_KEY"])"""
    log = Log()
    with pytest.raises(EpisodeError, match=r"(?s)exit status 1.*bad key \[redacted\]"):
        model(script, 'env = ["MY_KEY"]').agent.run(make_task(tools=False), log)
    assert (log.cost_usd, log.cost_complete) == (1, False)


@pytest.mark.parametrize("usage", ['{"cost": 1}', '{"cost_usd": -1}', "0.5 dollars"])
def test_a_bad_report_costs_no_answer(model, make_task, usage):
    log = Log()
    model(f"{REPORT}({usage!r}); print('Ada')").agent.run(make_task(tools=False), log)
    assert (log.final_message, log.cost_usd) == ("Ada", None)
    assert "OKN_USAGE_FILE cannot be read" in log.warning


def test_endless_output_is_stopped(model, make_task, monkeypatch):
    monkeypatch.setattr("pytest_okn.util.limits.ANSWER_BYTES", 2**20)
    log = Log()
    model(command=["yes"]).agent.run(make_task(tools=False), log)
    assert (log.final_message, log.stopped) == ("", "it printed over 1 MiB")


def test_its_identity_follows_its_script_and_holds_no_path_or_secret(model, tmp_path):
    command = [sys.executable, "agent.py", "--api-key=abc"]
    identity = model("1", command=command).identity
    assert identity == model("1", command=command).identity != model("2", command=command).identity
    assert identity["command"].endswith(" agent.py '--api-key=[redacted]'")


@pytest.mark.parametrize(
    ("command", "more", "message"),
    [
        (["no-such-program"], "", "no-such-program is not on PATH"),
        (["./agent.py"], "", "agent.py is not an executable file"),
        ([], "", "models.m.command: List should have at least 1 item"),
        (["sh"], 'env = ["NOT_SET"]', "needs the environment variable NOT_SET"),
        (["sh"], 'env = ["A=secret"]', "models.m.env: give the names"),
        (["sh"], "envs = []", "models.m: unknown key 'envs'. Did you mean 'env'"),
    ],
)
def test_a_bad_profile(model, command, more, message):
    with pytest.raises(InputError, match=message):
        model(command=command, more=more)


@pytest.mark.slow
def test_the_docs_example_with_the_real_pydantic_ai(project, monkeypatch):
    profile, script = re.findall(r"```(?:toml|python)\n(.*?)```", PAGE.read_text(), re.S)[-2:]
    profile = profile.replace('"python"', json.dumps(sys.executable))
    project.profile(profile.replace("env = [", 'env = ["OPENAI_BASE_URL", "PYTHONPATH", '))
    project.write("profiles/agent.py", script)
    turns = [
        *2 * [Turn(calls=[("query", {"sparql": "SELEKT"})])],
        Turn(calls=[("query", {"sparql": EXPAND})]),
        Turn(calls=[("submit_answer", {"last_result": True})]),
        Turn("Done."),
    ]
    with OpenAIAPI(turns) as api:
        for name, value in (api.environment | {"PYTHONPATH": installed("pydantic-ai")}).items():
            monkeypatch.setenv(name, value)
        project.run("--okn-model mine -k expand --okn-max-usd 1").assert_outcomes(passed=1)
    assert QUESTION in api.requests[0].prompt
    result = project.result()
    assert (result["tool_calls"], result["input_tokens"], result["output_tokens"]) == (4, 5000, 250)
    assert result["cost_usd"] > 0
    assert result["cost_complete"]
    assert project.episode(result)["final_message"] == "Done."
