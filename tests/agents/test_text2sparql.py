import json
import sys
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs
from urllib.parse import urlsplit

import pytest

from pytest_okn.agents.models import resolve_model
from pytest_okn.agents.protocol import Log
from pytest_okn.core.question_info import QuestionInfo
from pytest_okn.core.tools import Tool
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from support.loopback import LoopbackServer
from support.proto_okn import listening
from support.systems import installed

ASKED = QuestionInfo("birds", "Who & why #1 = é+?", dataset="http://zoo/")
GOOD = (200, json.dumps({"query": "ASK {}"}))
# The `serve` command itself. The client's entry point would also import its scorer.
SERVE = """
import sys
sys.path.insert(0, sys.argv.pop(1))
from text2sparql_client.commands.serve import serve_command
from text2sparql_client.context import ApplicationContext
serve_command(obj=ApplicationContext(debug=False))
"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service = self.server.owner
        service.asked.append(parse_qs(urlsplit(self.path).query))
        status, body = service.replies.pop(0)
        if status is None:
            service.closing.wait()
            return
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def ask(backend, make_task, monkeypatch):
    monkeypatch.setattr("pytest_okn.agents.text2sparql._WAITS_S", (0, 0))
    backend.tools = [Tool(name="query", input_schema={"properties": {"sparql": {}}})]

    def ask(*replies, path="", seconds=60):
        with LoopbackServer(Handler, path) as service:
            service.replies, service.asked = list(replies), []
            agent = resolve_model(f"text2sparql:{service.url}", {}).agent
            task = make_task(question=ASKED, seconds=seconds)
            agent.run(task, Log())
        return service.asked, task.gateway

    return ask


def test_it_asks_again_after_an_outage(ask):
    asked, gateway = ask((503, "busy"), GOOD)
    assert asked == 2 * [{"question": [ASKED.text], "dataset": ["http://zoo/"]}]
    assert gateway.calls[0].sent == {"sparql": "ASK {}"}
    assert gateway.submission


def test_it_outlasts_a_rate_limit(ask, monkeypatch):
    monkeypatch.setattr("pytest_okn.agents.text2sparql._RATE_LIMIT_WAITS_S", (0.3,))
    asked, gateway = ask(*[(429, "slow down")] * 4, GOOD, seconds=1)
    assert (len(asked), gateway.submission is not None) == (5, True)


def test_the_url_may_name_the_dataset(ask):
    asked, _ = ask(GOOD, path="/?dataset=mine&mode=x")
    assert asked == [{"question": [ASKED.text], "dataset": ["mine"], "mode": ["x"]}]


@pytest.mark.parametrize("query", [None, " "])
def test_an_empty_query_hands_in_nothing(ask, query):
    assert ask((200, json.dumps({"query": query})))[1].calls == []


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        (3 * [(500, "crashed")], "HTTP 500: crashed. Check that it is up"),
        ([(429, "daily quota used up")], "Waiting will not cure"),
        ([(200, "<html>")], "its reply is not .*<html>"),
        ([(200, '{"query": 1}')], "its reply is not"),
        ([(200, '{"error": "no GPU"}')], "no GPU"),
    ],
)
def test_trouble_is_never_a_grade(ask, replies, message):
    with pytest.raises(EpisodeError, match=message):
        ask(*replies)


def test_a_slow_service_times_out(ask):
    with pytest.raises(DeadlinePassed):
        ask((None, ""), seconds=0.2)


def test_the_url_is_checked_and_its_secrets_are_hidden():
    with pytest.raises(InputError, match="starts with http"):
        resolve_model("text2sparql:localhost", {})
    model = resolve_model("text2sparql:http://me:pw@127.0.0.1:1/?api_key=k", {})
    assert model.name == f"text2sparql:{model.identity['url']}" == "text2sparql:http://127.0.0.1:1/"


def test_the_challenges_reference_server(project):
    project.write("kg.trig", "<urn:owl> a <urn:Bird> .")
    known = "#+ dataset: https://text2sparql.aksw.org/2025/corporate/"
    project.record("served-known", "SELECT ?s { ?s a ?kind }", header=known)
    project.record("served-unknown", "SELECT ?s { ?s a ?kind }", header="#+ dataset: other")
    serve = [sys.executable, "-c", SERVE, installed("text2sparql-client"), "--sleep=0"]
    with listening(lambda port: [*serve, "--host=127.0.0.1", f"--port={port}"]) as url:
        project.run(f"--okn-model text2sparql:{url} -k served").assert_outcomes(passed=1, errors=1)
    right, refused = project.results().values()
    assert right["cost_usd"] is None
    assert right["wall_s"] > 0
    assert "knows the dataset 'other'" in refused["message"]
