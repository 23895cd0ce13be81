"""Oversized input is refused within a cap on memory, and never takes the run down."""

import resource
import subprocess
import sys

import pytest

from pytest_okn.util import limits
from support.messages_api import Turn
from support.openai_api import OpenAIAPI
from support.project import EXACT
from support.sparql_server import Reply
from support.sparql_server import SparqlServer

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA"),
]

CAP = 1024 * limits.MIB


def capped(project, *args):
    return subprocess.run(
        [sys.executable, "-m", *args],
        cwd=project.path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def sparse(path):
    with path.open("wb") as file:
        file.truncate(8 * CAP)


def test_records_and_answer_files(project):
    sparse(project.path / "corpora/zoo/huge.rq")
    laughs = ", ".join(f"&a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12))
    project.write("corpora/zoo/laughs.rq", f"#+ summary: Q\n#+ tags: [&a0 x, {laughs}]\n{EXACT}")
    project.write("corpora/zoo/deep.rq", f"#+ summary: Q\n#+ tags: {'[' * 500_000}\n{EXACT}")
    output = capped(project, "pytest", "--okn-model=baseline:key").stdout
    assert "2 passed, 3 errors" in output
    assert "huge.rq: larger than the limit of 1 MiB" in output
    assert output.count("is past the limit of 20 levels or 10 aliases") >= 2

    sparse(project.path / "a.json")
    project.write("a.csv", "x\n" * 15_000_000)
    for name, limit in [("a.json", "32 MiB"), ("a.csv", "1,000,000 lines")]:
        grade = ["grade", "corpora/zoo/zoo-exact_birds.rq", name, "--profile=zoo"]
        graded = capped(project, "pytest_okn", *grade)
        assert (graded.returncode, f"limit of {limit}" in graded.stdout) == (2, True)


def test_one_episodes_excesses(project):
    project.agent(
        """
        if "exactly" in task.prompt:
            return solve(task)
        for patterns in (4, 9):  # 14 triples to the power of 4, and of 9
            product = " ".join(f"?s{n} ?p{n} ?o{n} ." for n in range(patterns))
            task.gateway.call("query", {"sparql": f"SELECT * {{ {product} }}"})
        task.gateway.call("query", {"sparql": f"SELECT * {{ {product} }} ORDER BY ?o1"})
        nested = []
        for _ in range(100_000):
            nested = [nested]
        task.gateway.call("submit_answer", {"columns": ["x"], "rows": nested})
        submit(task, "x" * 33 * 2**20)
        log.final_message = "| x |\\n|---|\\n" + "| x |\\n" * 6 * 2**20
        """
    )
    assert (
        "1 failed, 1 passed"
        in capped(project, "pytest", "--okn-model=scripted", "--okn-out=run").stdout
    )
    result = project.results()["zoo-expand_birds[scripted-1]"]
    assert result["verdict"] == "no_answer"
    assert result["notes"] == ["a final message over the limit of 32 MiB was not read"]
    replies = [call["result"]["fault"]["message"] for call in project.episode(result)["calls"]]
    expected = ["over 8 MiB", "over 64 MiB", "out of memory", "nested too deeply", "over 32 MiB"]
    assert [part in reply for part, reply in zip(expected, replies, strict=True)] == [True] * 5


def test_an_endless_model_and_an_endless_reply(project):
    flood = Reply(body=" " * 65 * limits.MIB)
    calls = [("query", {"sparql": "ASK {} # flood"}), ("list_graphs", {})]
    with (
        OpenAIAPI([Turn(calls=[call]) for call in calls]) as api,
        SparqlServer(lambda query: flood if "flood" in query else None) as server,
    ):
        project.profile(
            f'[models.local]\nagent = "openai"\nid = "x"\nbase_url = "{api.url}"',
            sparql=f'endpoint = "{server.url}"',
        )
        capped(project, "pytest", "--okn-model=local", "-kexpand", "--okn-out=run")
    assert (project.result()["verdict"], len(api.requests)) == ("no_answer", limits.TURNS)
    assert "over 64 MiB" in api.requests[1].tool_results[0]
