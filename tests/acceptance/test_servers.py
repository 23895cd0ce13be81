"""Whole runs with a ``[server]`` in the profile."""

import json
import signal

import pytest

from support import toy_server
from support.pids import all_end
from support.processes import started
from support.processes import wait_until

TOY = f"[server]\ncommand = {json.dumps(toy_server.COMMAND)}\n"
REPLY = """
def reply(task, payload):
    content = [{"type": "text", "text": "see the structured result"}]
    result = {"content": content, "structuredContent": {"result": payload}}
    task.gateway.call("reply", {"result": result})
"""


def test_a_server_that_dies_excuses_a_miss_and_baselines_do_without_it(project):
    project.profile(TOY)
    project.agent(
        """
        if self.model == "scripted-unlucky":
            task.gateway.call("act", {"how": "die"})
        else:
            reply(task, {"columns": ["name"], "data": [["Ada"], ["Bo"], ["Cy"]]})
        task.gateway.call("submit_answer", {"last_result": True})
        """,
        REPLY,
    )
    models = ("scripted", "scripted-unlucky", "baseline:key")
    run = project.run("-k expand -rx", *(f"--okn-model {model}" for model in models))
    run.assert_outcomes(passed=2, xfailed=1)
    run.stdout.fnmatch_lines(["XFAIL *act: server-died: *status 1*"])


def test_a_server_that_will_not_start_is_an_error_and_costs_nothing(project):
    project.profile('[server]\ncommand = ["sh", "-c", "echo no module mcp >&2; exit 1"]')
    project.agent()
    run = project.run("--okn-model scripted -k expand")
    run.assert_outcomes(errors=1)
    run.stdout.fnmatch_lines(["error: the server sh * did not start*", "no module mcp"])
    assert (project.result()["verdict"], project.agent_calls) == ("error", 0)


def test_a_missing_command_is_named_before_any_model_is_called(project):
    project.agent()
    project.profile('[server]\ncommand = ["no-such-server"]')
    run = project.run("--okn-model scripted -k expand")
    assert "'no-such-server' is not on PATH" in run.stdout.str() + run.stderr.str()
    assert (run.ret != 0, project.agent_calls) == (True, 0)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_process_outlives_pytest(project, ending):
    project.profile(TOY)
    project.agent(
        """
        pathlib.Path("draft").write_text(task.gateway.call("act", {"how": "whoami"}).text)
        os.rename("draft", "whoami.json")
        task.gateway.call("act", {"how": "hang"})
        """
    )
    whoami = project.path / "whoami.json"
    with started(project, "--okn-model scripted -k expand") as process:
        assert wait_until(whoami.exists)
        process.send_signal(ending)
        process.communicate()
    server = json.loads(whoami.read_text())
    assert all_end(server["pid"], server["child"])


def test_a_hook_classifies_a_servers_own_payloads(project):
    project.profile(TOY)
    project.agent(
        """
        ending = self.model.removeprefix("scripted-")
        reply(task, {"state": ending} if ending == "stale" else {"error": f"HTTP 503 {ending}"})
        """,
        REPLY
        + """
def pytest_okn_classify_call(call):
    if call.result.payload.get("state") == "stale":
        return Fault(party="upstream", kind="stale-index", message="the index is stale")
    if "expected" in call.result.payload["error"]:
        return "fine"
    if "bug" in call.result.payload["error"]:
        1 / 0
""",
    )
    endings = ("stale", "expected", "down", "bug")
    run = project.run("-k expand", *(f"--okn-model scripted-{ending}" for ending in endings))
    run.assert_outcomes(xfailed=2, failed=1, errors=1)
    kinds = [[fault["kind"] for fault in each["upstream"]] for each in project.results().values()]
    assert kinds == [["stale-index"], [], ["server-error"], []]
