"""Planted keys reach no file and no message, even when a server or a model echoes them."""

import pytest

from pytest_okn.graph.evidence import TRIVIAL_QUERY
from pytest_okn.util.secrets import mask_urls
from pytest_okn.util.secrets import public_url
from support.claude import MADE_UP_KEY
from support.claude import use_claude
from support.messages_api import Failure
from support.messages_api import MessagesAPI
from support.messages_api import Turn
from support.openai_api import OpenAIAPI
from support.sparql_server import Reply
from support.sparql_server import SparqlServer


def everything_written(project, run):
    files = [project.path / "junit.xml", *(project.path / "run").rglob("*")]
    texts = [path.read_bytes().decode(errors="replace") for path in files if path.is_file()]
    return "\n".join([*texts, *run.outlines, *run.errlines])


def test_openai_and_endpoint_secrets(project, monkeypatch):
    planted = "planted-api-key planted-url-password planted-url-token"
    monkeypatch.setenv("LOCAL_KEY", "planted-api-key")

    def model(request):
        if "exactly" in request.prompt:
            return Failure(401, f"Incorrect key: {planted}")
        if request.turn == 0:
            return Turn(calls=[("query", {"sparql": f"ASK {{}} # {planted}"})])
        return Turn(f"| x |\n|---|\n| {planted} |")

    echo = Reply(body=f"<html>{planted}")
    server = SparqlServer(lambda q: echo if "ASK" in q or q == TRIVIAL_QUERY else None)
    with OpenAIAPI(model) as api, server:
        project.profile(
            f'[models.local]\nagent = "openai"\nid = "x"\nbase_url = "{api.url}"\n'
            'api_key_env = "LOCAL_KEY"'
        )
        url = server.url.replace("//", "//me:planted-url-password@") + "?token=planted-url-token"
        run = project.run(
            f"--okn-model local --okn-endpoint={url} --junitxml=junit.xml -rA -l", apart=True
        )
    run.assert_outcomes(errors=1, xfailed=1)
    assert api.requests[0].headers["authorization"] == "Bearer planted-api-key"
    written = everything_written(project, run)
    assert "[redacted]" in written
    assert "planted-" not in written


def test_claudes_key(project, monkeypatch, tmp_path):
    with MessagesAPI([Failure(400, f"bad key {MADE_UP_KEY}")]) as api:
        use_claude(monkeypatch, api.url, tmp_path)
        run = project.run("--okn-model haiku -k expand --junitxml=junit.xml", apart=True)
    written = everything_written(project, run)
    assert "bad key" in written
    assert MADE_UP_KEY not in written


def test_a_secret_that_is_also_an_answer_is_refused_before_it_can_spoil_a_grade(
    project, monkeypatch
):
    project.record("zoo-expand_birds", "SELECT ?label { <http://example.org/ladybird> ?p ?label }")
    monkeypatch.setenv("OPENAI_API_KEY", "ladybird")
    project.agent()
    run = project.run("--okn-model scripted -k expand", apart=True)
    run.stdout.fnmatch_lines(["error: the key of zoo-expand_birds.rq holds the value of a key*"])
    assert project.agent_calls == 0


@pytest.mark.parametrize(
    ("url", "public", "masked"),
    [
        ("http://me:pw@h/s", "http://h/s", "http://[redacted]@h/s"),
        ("http://h/?token=a+b/c%3D&x=1", "http://h/?x=1", "http://h/?token=[redacted]&x=1"),
        ("http://h/?api_key=k&sig=s", "http://h/", "http://h/?api_key=[redacted]&sig=[redacted]"),
        ("http://h/?keyspace=a&author=b",) * 3,
    ],
)
def test_credentials_in_urls(url, public, masked):
    assert public_url(url) == public
    assert mask_urls(f"--okn-endpoint={url}") == f"--okn-endpoint={masked}"


def test_a_programs_flags_and_variables(project, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://app:planted-password@db.invalid/kg")
    echo = 'echo "$@" $DATABASE_URL >&2; exit 1'
    flags = ["--token", "planted-flag", "-H", "Authorization: Bearer planted-header"]
    project.profile(
        f"[models.program]\nagent = 'command'\ncommand = {['sh', '-c', echo, 'sh', *flags]}\n"
        "env = ['DATABASE_URL']"
    )
    run = project.run("--okn-model program -k expand --junitxml=junit.xml", apart=True)
    written = everything_written(project, run)
    assert "postgresql://app:[redacted]@db.invalid/kg" in written
    assert "planted-" not in written


def test_what_an_agent_in_python_prints(project, monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "planted-vendor-key")
    project.pytester.makeconftest("""
        import os

        class Chatty:
            def run(self, task, log):
                print("using", os.environ["VENDOR_API_KEY"])

        def pytest_okn_agent():
            return Chatty()
    """)
    run = project.run("--okn-model chatty -k expand --junitxml=junit.xml", apart=True)
    written = everything_written(project, run)
    assert "using [redacted]" in written
    assert "planted-" not in written
