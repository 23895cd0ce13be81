"""The manual's entry for a model, against scripted servers with each provider's habits."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from support.openai_api import Failure
from support.openai_api import OpenAIAPI
from support.openai_api import ResponsesAPI
from support.openai_api import Turn
from support.project import EXPAND

MANUAL = (Path(__file__).parents[2] / "docs/models.md").read_text()
ENTRIES = re.search(r"## Providers.*?```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
ENTRIES += """
[models.openrouter]
agent = "openai"
id = "qwen/qwen3-235b-a22b"
base_url = "https://openrouter.ai/api/v1"
api_key_env = "OPENROUTER_API_KEY"
parameters = { stream = true }

[models.gemini]
agent = "openai"
id = "gemini-2.5-pro"
base_url = "https://generativelanguage.googleapis.com/v1beta/openai"
api_key_env = "GEMINI_API_KEY"
price = { input = 1.25, output = 10 }

[models.local]  # vLLM or Ollama
agent = "openai"
id = "qwen3:32b"
base_url = "http://127.0.0.1:11434/v1"
price = { input = 0, output = 0 }
parameters = { stream = true }
"""
SOLVE = [
    Turn(calls=[("query", {"sparql": EXPAND})], reasoning="Owls are birds."),
    Turn(calls=[("submit_answer", {"last_result": True})]),
    Turn("Done."),
]


def gpt(request, number):
    return SOLVE[request.turn] if "input" in request.body else Failure(400, "no tools here")


def openrouter(request, number):
    busy = Failure(200, body=json.dumps({"error": {"code": 429, "message": "busy"}}))
    return busy if number == 1 else replace(SOLVE[request.turn], cost=0.01)


def gemini(request, number):
    is_refused = re.search(r'"type": \[|"\$schema"|"const"', json.dumps(request.body["tools"]))
    return Failure(400, "Invalid JSON payload") if is_refused else SOLVE[request.turn]


def local(request, number):
    return Failure(401) if "authorization" in request.headers else SOLVE[request.turn]


@pytest.mark.parametrize(
    ("name", "server", "habits", "usd"),
    [
        ("gpt", ResponsesAPI, gpt, 0.00975),
        ("openrouter", OpenAIAPI, openrouter, 0.03),
        ("gemini", OpenAIAPI, gemini, 0.00525),
        ("local", OpenAIAPI, local, 0),
    ],
)
def test_an_entry(project, monkeypatch, name, server, habits, usd):
    for variable in re.findall(r'api_key_env = "(\w+)"', ENTRIES):
        monkeypatch.setenv(variable, "made-up-for-tests")
    with server(lambda request: habits(request, len(api.requests))) as api:
        project.profile(re.sub(r'base_url = ".*"', f'base_url = "{api.url}"', ENTRIES))
        (result,) = project.drive(name, only="expand", max_usd=1)
    assert result["verdict"] == "correct"
    assert (result["cost_usd"], result["cost_complete"]) == (pytest.approx(usd), True)
    assert project.episode(result)["turns"][0]["parts"][0]["text"] == "Owls are birds."
