"""Each verdict, as pytest shows it and as report.json holds it."""

import pytest

from pytest_okn.graph.evidence import TRIVIAL_QUERY
from support.project import EXACT
from support.project import EXPAND
from support.project import KEYWORD
from support.sparql_server import Reply
from support.sparql_server import SparqlServer

ONE = "--okn-model scripted -k expand"


def test_baselines_and_their_named_causes(project):
    run = project.run("--okn-model baseline:key --okn-model baseline:A --okn-model baseline:Z")
    run.assert_outcomes(passed=3, failed=1, skipped=2)
    run.stdout.fnmatch_lines(
        [
            "okn: graphs: kg.trig *",
            "okn: Baselines are not models*",
            "*_ zoo-expand_birds[[]baseline:A-1[]] _*",
            "wrong, F1 0.50: hierarchy",
            "  it left out what is below the term: *",
            "  matches control A (root term only)",
            "1 row returned, 3 in the key; missing: Bo, Cy*",
            "*4 of 4 planned episodes*",
        ]
    )
    run.stdout.no_fnmatch_line("*Traceback*")
    expected = {
        "corpus": "corpora/zoo",
        "record": "zoo-expand_birds",
        "case": None,
        "tier": "birds",
        "arm": "expand",
        "model": "baseline:A",
        "effort": None,
        "tools": "all-tools",
        "kg_hint": "tags",
        "attempt": 1,
        "kind": "rows",
        "verdict": "wrong",
        "score": 0.5,
        "f1": 0.5,
        "precision": 1,
        "recall": pytest.approx(1 / 3),
        "cause": {"id": "A", "name": "root term only"},
        "also_matches": [],
        "upstream": [],
        "expansion": "none",
        "cost_usd": 0,
        "cost_complete": True,
    }
    result = project.results()["zoo-expand_birds[baseline:A-1]"]
    assert {name: result[name] for name in expected} == expected
    assert "root term only" in (project.path / "run/SUMMARY.md").read_text()


def test_each_way_to_end(project):
    project.agent(
        """
        ending = self.model.removeprefix("scripted-")
        if ending == "message":
            log.final_message = "Here:\\n\\n| bird |\\n|---|\\n| Ada |\\n| Bo |\\n| Cy |"
        if ending == "empty":
            submit(task)
        if ending == "query":
            log.final_message = EXPAND
        if ending == "login":
            log.cost_usd = None
            raise EpisodeError("not logged in")
        if ending == "bug":
            solve(task)
            1 / 0
        """
    )
    endings = ("message", "empty", "query", "login", "bug")
    run = project.run("-k expand", *(f"--okn-model scripted-{ending}" for ending in endings))
    run.assert_outcomes(passed=1, failed=2, errors=2)
    run.stdout.fnmatch_lines(["error: not logged in", "error: ZeroDivisionError*"])
    results = list(project.results().values())
    assert [(each["verdict"], each["score"], each["cost_usd"]) for each in results] == [
        ("correct", 1, 0.25),
        ("wrong", 0, 0.25),
        ("no_answer", 0, 0.25),
        ("error", None, None),
        ("error", None, 0.25),
    ]


def test_an_answer_from_memory_scores_the_same_and_shows(project):
    project.agent('task.gateway.call("query", {"sparql": EXACT})\nsubmit(task, "Ada", "Bo", "Cy")')
    project.run(ONE).assert_outcomes(passed=1)
    assert project.result()["grounding"]["unseen_listed"] == ["Bo", "Cy"]
    assert any("Bo, Cy" in each.read_text() for each in project.path.glob("run/tables/*.csv"))


def test_expanding_when_told_not_to(project):
    project.agent('submit(task, "Ada", "Bo", "Cy")')
    (result,) = project.drive("scripted", only="exact")
    assert (result["verdict"], result["cause"]["name"]) == ("wrong", "expanded when told not to")


def test_an_equivalence_control_names_no_cause_and_a_failing_control_stops_nothing(project):
    project.write("controls/zoo/birds.A.rq", f"#+ summary: same\n#+ equivalent: true\n{EXACT}")
    project.write("controls/zoo/birds.B.rq", "#+ summary: broken\nSELECT")
    project.agent('submit(task, "Ada")')
    project.run(ONE).stdout.fnmatch_lines(["birds.B.rq was not tested*"])
    assert (project.result()["verdict"], project.result()["cause"]) == ("wrong", None)


@pytest.mark.parametrize("option", ["--okn-timeout 2", "--timeout 2"])
def test_the_run_goes_on_after_a_timeout(project, monkeypatch, option):
    monkeypatch.setattr("pytest_okn.adapter.item.GRACE_S", 0.1)
    project.agent('solve(task)\nif "exactly" in task.prompt: time.sleep(600)')
    run = project.run("--okn-model scripted", option)
    run.assert_outcomes(passed=1, failed=1)
    run.stdout.fnmatch_lines(["timeout: the agent had not finished after 2 s"])
    result = project.results()["zoo-exact_birds[scripted-1]"]
    assert (result["verdict"], result["score"], result["cost_usd"]) == ("timeout", 0, 0.25)


def test_keys_run_once_and_outside_the_deadline(project):
    project.agent('submit(task, "Ada", "Bo", "Cy")')
    with SparqlServer() as server:
        slow = server.answer(EXPAND)
        slow.stall_s = 2.5
        server.script = lambda query: slow if "subClassOf" in query else None
        run = project.run(ONE, f"--okn-repeat 3 --okn-timeout 2 --okn-endpoint={server.url}")
    run.assert_outcomes(passed=3)
    sent = [query.strip() + "\n" for query in server.queries]
    assert len(sent) == len(set(sent))
    assert {EXPAND, EXACT, KEYWORD} <= set(sent)  # the others are for the key's labels


def test_an_empty_or_failing_key_is_an_error_before_any_model_is_called(project):
    project.agent("submit(task)")
    nothing = "SELECT ?x { ?x <a:renamed> ?y }"
    project.record("stale", nothing)
    project.record("typo", "SELECT ?x {")
    project.record("waived", nothing, header="#+ waive: {empty-key: nothing is the answer}")
    run = project.run("--okn-model scripted", "-k", "not birds")
    run.assert_outcomes(passed=1, errors=2)
    run.stdout.fnmatch_lines(["*key of stale.rq is empty*", "*key query of typo.rq failed*"])
    assert project.agent_calls == 1


class TestUpstream:
    @pytest.fixture
    def run(self, project):
        project.agent(
            """
            ending = self.model.removeprefix("scripted-")
            task.gateway.call("query", {"sparql": "ASK {" if ending == "typo" else "ASK {} #boom"})
            if ending == "right":
                solve(task)
            if ending == "late":
                raise DeadlinePassed
            if ending == "bug":
                1 / 0
            """
        )
        endings = ("right", "miss", "typo", "late", "bug")
        models = [f"--okn-model scripted-{ending}" for ending in endings]

        def outage(query):  # it fails the trivial query too, so the agent is not to blame
            return Reply(body="<html>") if "ASK {}" in query or query == TRIVIAL_QUERY else None

        with SparqlServer(outage) as server:
            yield lambda *args: project.run(
                "-k expand -rx", *models, f"--okn-endpoint={server.url}", *args
            )

    @pytest.mark.parametrize(
        ("mode", "right", "miss", "workers"),
        [
            ("xfail-strict", "failed", "xfailed", "-n 0"),
            ("xfail-strict", "failed", "xfailed", "-n 1"),
            ("xfail", "passed", "xfailed", "-n 0"),
            ("fail", "failed", "failed", "-n 0"),
        ],
    )
    def test_modes(self, project, run, mode, right, miss, workers):
        output = run(f"--okn-upstream {mode}", workers).stdout
        outcomes = {
            test["user_properties"][0]["okn"]["model"].removeprefix("scripted-"): (
                test["outcome"],
                test["user_properties"][0]["okn"]["verdict"],
            )
            for test in project.report()["tests"]
        }
        assert outcomes == {
            "right": (right, "correct"),
            "miss": (miss, "upstream"),
            "typo": ("failed", "no_answer"),
            "late": ("failed", "timeout"),
            "bug": ("error", "error"),
        }
        if mode == "xfail-strict":
            output.fnmatch_lines(["*XPASS(strict)* correct despite an upstream fault: query: bad*"])
            output.fnmatch_lines(["XFAIL *upstream fault: query: bad-reply*"])

    @pytest.mark.parametrize("workers", ["-n 0", "-n 1"])
    def test_a_declared_fault_is_strict_and_hides_no_timeout(self, project, workers):
        project.record("zoo-expand_birds", EXPAND, header="#+ xfail: the rewriter: again")
        project.agent("raise DeadlinePassed")
        run = project.run(
            ONE, "--okn-model baseline:key --okn-model baseline:A --okn-upstream xfail", workers
        )
        run.assert_outcomes(xfailed=1, failed=2)
        run.stdout.fnmatch_lines(["*XPASS(strict)*the rewriter: again"])


def test_other_plugins_finalisers_run_at_exit(project):
    project.write(
        "conftest.py",
        "class Cycle:\n    def __del__(self, mkdir=__import__('os').mkdir): mkdir('finalised')\n"
        "cycle = Cycle()\ncycle.itself = cycle\n",
    )
    run = project.pytester.runpytest_subprocess("--okn-model=baseline:key", "-kexpand")
    run.assert_outcomes(passed=1)
    assert (project.path / "finalised").exists()
