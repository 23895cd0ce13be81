"""Whole replays, of a night on a server whose replies the test writes."""

import json
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_okn.cli import main
from pytest_okn.replay.recording import Recording
from pytest_okn.replay.replayer import Replayer
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.options import Options
from support import canned_server
from support.project import EXPAND

ROOT = Path(__file__).parents[2]
NIGHT = "--okn-model scripted --okn-probes 0"
AGENT = """
task.gateway.call("get_schema", {})
task.gateway.call("query", {"sparql": EXPAND})
task.gateway.call("submit_answer", {"last_result": True})
"""


def rows(names, **more):
    return {"columns": ["name"], "data": [[name] for name in names.split()], **more}


GOOD = {"get_schema": {"classes": ["bird"]}, "query": rows("Ada Bo Cy", call="{calls}")}


@pytest.fixture
def serve(project):
    """Two questions with one key, and a function that changes the server's replies."""

    def serve(**replies):
        given = {tool: reply for tool, reply in (GOOD | replies).items() if reply}
        return project.write("replies.json", json.dumps(given))

    project.profile(f"[server]\ncommand = {json.dumps([*canned_server.COMMAND, str(serve())])}")
    project.record("zoo-exact_birds", EXPAND, "Name them all.")
    project.agent(AGENT)
    return serve


def replayed(project):
    options = Options(root=project.path, profile="zoo")
    recording, bench = Recording(project.path / "run", project.path), Bench(options)
    try:
        return Replayer(bench, recording).replay(recording.scripts(bench.profile)[0])
    finally:
        bench.close()


def test_each_finding(project, serve):
    project.run(NIGHT, "-k expand")
    for state, replies in [
        ("same", {}),
        ("changed", {"get_schema": {"classes": ["bird", "owl"]}}),
        ("broken", {"query": rows("Ada")}),
        ("broken", {"get_schema": {"error": "KeyError: 'classes'"}}),
        ("broken", {"get_schema": None}),
        ("broken", {"get_schema": "die"}),
        (
            "outage",
            {
                "get_schema": {"classes": []},
                "query": {"error": "HTTP Error 503: Service Unavailable"},
            },
        ),
    ]:
        serve(**replies)
        found = replayed(project)
        assert found.state == state, replies
    assert [each.state for each in found.findings] == ["outage"]

    serve(query=rows("Ada Bo"))
    graph = project.path / "kg.trig"
    graph.write_text(graph.read_text().replace(':cy :name "Cy" ;', ":cy"))
    (finding,) = replayed(project).findings
    assert (finding.state, "changed too" in finding.key) == ("changed", True)


def test_a_miss_is_mended_and_the_command_has_the_calls_that_it_needs(project, serve):
    serve(query=rows("Ada"))
    project.run(NIGHT, "-k expand")
    serve()
    assert replayed(project).state == "mended"
    serve(get_schema={"error": "KeyError"}, query=rows("Ada"))
    assert replayed(project).findings[0].command.endswith(" get_schema '{}'")


def test_one_fault_is_told_once_and_junit_has_each_in_full(project, serve, capsys):
    project.run(NIGHT, "--okn-repeat 2")
    shutil.rmtree(project.path / "corpora/zoo")
    serve(query=rows("Ada"))
    replay = project.run("--okn-replay=run --junitxml=junit.xml", out="replay")
    replay.assert_outcomes(failed=2)
    replay.stdout.fnmatch_lines(["Broken, 2 items: query gave 3 rows, and now gives 1", '  - "Bo"'])
    (command,) = re.findall(r"repeat it: pytest-okn (.*)", replay.stdout.str())
    failures = ElementTree.parse("junit.xml").findall(".//failure")
    assert [command in each.text for each in failures] == [True, True]
    assert command in Path("replay/REPLAY.md").read_text()
    capsys.readouterr()
    assert (main(shlex.split(command)), json.loads(capsys.readouterr().out)) == (0, rows("Ada"))

    serve(query={"error": "Connection refused"})
    outage = project.run("--okn-replay=run -k", "expand and scripted-2", out=None)
    outage.assert_outcomes(xfailed=1, deselected=1)
    assert outage.ret == pytest.ExitCode.TESTS_FAILED


def test_a_call_that_needs_an_earlier_one_is_repeated_after_it(project, serve):
    project.run(NIGHT, "-k expand")
    serve(query=rows("{calls}"))
    assert " get_schema '{}' query " in replayed(project).findings[0].command


@pytest.mark.slow
def test_workers_give_the_same_summary(project, serve):
    project.run(NIGHT)
    serve(query=rows("Ada"))
    replay = project.run("--okn-replay=run -n 2", out=None)
    replay.assert_outcomes(failed=2)
    assert replay.stdout.str().count("repeat it:") == 1


def test_a_run_that_never_used_the_server_is_refused(project, serve):
    project.run("--okn-model baseline:key -k expand")
    project.run("--okn-replay=run", out=None).stderr.fnmatch_lines(["*baselines never do*"])


@pytest.mark.parametrize(("release", "run"), [("project", "rows"), ("e7347d5", "diagnosed")])
def test_the_runs_of_earlier_releases(pytester, release, run):
    shutil.copytree(ROOT / "tests/released" / release, pytester.path, dirs_exist_ok=True)
    replay = pytester.runpytest_inprocess(f"--okn-replay=runs/{run}")
    assert (replay.ret, replay.parseoutcomes()["passed"] > 1) == (0, True)


@pytest.mark.slow
def test_the_guide_from_init_to_a_red_night(pytester, monkeypatch, capsys):
    def serve(numbers):
        Path("replies.json").write_text(json.dumps({"query": rows(numbers)}))

    guide = (ROOT / "docs/guides/server.md").read_text()
    commands = [shlex.split(line) for line in re.findall(r"^\$ (.*)", guide, re.MULTILINE)]
    init, check, record, green, red, repeat, night, trend = commands
    monkeypatch.setattr("pytest_okn.report.figures.save_figure", lambda figure, folder: None)
    assert main(init[1:]) == 0
    command = json.dumps([*canned_server.COMMAND, str(pytester.path / "replies.json")])
    with Path("profiles/mine.toml").open("a") as profile:
        profile.write(
            re.search(r"```toml\n(.*?)```", guide, re.S)[1].replace('["my-server"]', command)
        )
    pytester.makeconftest(
        """
        class Agent:
            def run(self, task, log):
                drums = "SELECT ?n { ?i <http://example.org/inventoryNumber> ?n }"
                drums += " ORDER BY ?n LIMIT 4"
                task.gateway.call("query", {"sparql": drums})
                task.gateway.call("submit_answer", {"last_result": True})

        def pytest_okn_agent():
            return Agent()
        """
    )
    serve("M-001 M-002 M-003 M-004")
    for words in (check, record, green):
        assert pytester.runpytest_inprocess(*words[1:]).ret == 0, words
    serve("")
    replay = pytester.runpytest_inprocess(*red[1:])
    assert (replay.ret, main(repeat[1:])) == (1, 0)
    compared = pytester.runpytest_inprocess(*night[1:])
    assert compared.ret == 1
    for run, block in zip(
        (replay, compared), re.findall(r"```text\n(.*?)```", guide, re.S), strict=True
    ):
        assert set(block.splitlines()) <= set(run.outlines)
    assert "Missing from this report" not in compared.stdout.str()
    capsys.readouterr()
    assert main(trend[1:]) == 0
    assert "when the build changed" in capsys.readouterr().out
    main(["report", "reports/monday", "reports/tuesday", "--out=both"])
    assert "sonnet [label v1]; sonnet [label v2]" in capsys.readouterr().out
