"""A real model behind a real llama-server. It tests the protocol, and is opt-in.

To run it:

    micromamba create -y -p .tools/llama -c conda-forge 'llama.cpp=*=cpu*'
    python3 -m venv .tools/convert
    .tools/convert/bin/pip install gguf huggingface_hub safetensors sentencepiece
    .tools/convert/bin/python scripts/small_model/build.py .tools/smollm2.gguf
    export OKN_TEST_LLAMA_SERVER=.tools/llama/bin/llama-server OKN_TEST_GGUF=.tools/smollm2.gguf
    .venv/bin/pytest tests/agents/test_small_model.py
"""

import os
import socket
import time
import urllib.request

import pytest

from pytest_okn.agents.models import resolve_model
from pytest_okn.agents.protocol import Log
from pytest_okn.core.tools import ToolResult
from pytest_okn.records.model_specs import ModelSpec
from pytest_okn.util import limits
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.processes import guarded_process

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
def base_url():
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
        yield f"{url}/v1"


@pytest.fixture(params=["chat", "chat-streamed", "responses", "responses-streamed"])
def agent(request, base_url):
    api, _, streamed = request.param.partition("-")
    spec = ModelSpec(
        agent="openai",
        id="smollm2",
        base_url=base_url,
        api=api,
        price={"input": 0.0, "output": 0.0},
        parameters={"temperature": 0, "max_tokens": 80, "stream": bool(streamed)},
    )
    return resolve_model("local", {"local": spec}).agent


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
    assert log.warning is None


def test_a_prompt_that_does_not_fit(agent, make_task):
    with pytest.raises(EpisodeError, match="first request does not fit"):
        agent.run(make_task("gene " * 5000), Log())
