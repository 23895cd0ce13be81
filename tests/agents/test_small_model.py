"""A real model behind a real llama-server. Opt-in: see docs/models.md."""

import os
import socket
import time
import urllib.request

import pytest

from pytest_okn.agents import endings
from pytest_okn.agents.models import resolve_model
from pytest_okn.agents.protocol import Log
from pytest_okn.core import limits
from pytest_okn.core.deadline import Deadline
from pytest_okn.core.processes import guarded_process
from pytest_okn.core.tools import ToolResult
from pytest_okn.records.profile import ModelSpec

SERVER = os.environ.get("OKN_TEST_LLAMA_SERVER")
WEIGHTS = os.environ.get("OKN_TEST_GGUF")

pytestmark = pytest.mark.skipif(
    not (SERVER and WEIGHTS), reason="opt-in: set OKN_TEST_LLAMA_SERVER and OKN_TEST_GGUF"
)


def is_ready(url):
    try:
        with urllib.request.urlopen(f"{url}/health", timeout=5):
            return True
    except OSError:
        return False


@pytest.fixture(scope="module")
def agent():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    options = f"--host 127.0.0.1 --port {port} --offline --jinja -c 2048 -t 1 -np 1".split()
    with guarded_process([SERVER, "-m", WEIGHTS, *options]) as server:
        patience = Deadline.after(120)
        while not is_ready(url):
            assert server.poll() is None, "llama-server ended"
            assert not patience.passed, "llama-server did not start"
            time.sleep(0.2)
        spec = ModelSpec(
            agent="openai",
            id="smollm2",
            base_url=f"{url}/v1",
            price={"input": 0.0, "output": 0.0},
            parameters={"temperature": 0, "max_tokens": 80},
        )
        yield resolve_model("local", {"local": spec}).agent


def test_the_model_calls_a_tool_and_reads_its_result(agent, backend, make_task, monkeypatch):
    # A sentence: given a JSON table, this model describes its shape and leaves out its values.
    backend.call = lambda *call: ToolResult.of("The gene is SCN5A.")
    monkeypatch.setattr(limits, "TURNS", 3)
    task, log = make_task("Call the genes tool for the disease 'heart block'.", 400), Log()
    agent.run(task, log)
    first = task.gateway.calls[0]
    assert (first.tool, first.arguments) == ("genes", {"disease": "heart block"})
    assert "SCN5A" in log.final_message
    assert log.input_tokens > log.output_tokens > 0
    assert (log.cost_usd, log.cost_complete) == (0, True)


def test_a_prompt_that_does_not_fit(agent, make_task):
    log = Log()
    agent.run(make_task("gene " * 5000), log)
    assert log.stopped == endings.FULL_CONTEXT
