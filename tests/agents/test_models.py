import json
import subprocess
import sys

import pytest

from pytest_okn.agents.models import resolve_model
from pytest_okn.records.model_specs import ModelSpec
from pytest_okn.util.errors import InputError

URL = "http://127.0.0.1:8080/v1"
SPECS = {
    "careful": ModelSpec(agent="claude", id="sonnet", effort="max"),
    "local": ModelSpec(agent="openai", id="qwen3", base_url=URL, price={"input": 0, "output": 0}),
    "hosted": ModelSpec(agent="openai", id="big", base_url=URL, api_key_env="HOSTED_KEY"),
    "twice": ModelSpec(agent="openai", id="big", base_url=URL, parameters={"n": 2}),
    "routed": ModelSpec(agent="openai", id="big", parameters={"reasoning": {"effort": "low"}}),
}


@pytest.fixture(autouse=True)
def claude_on_path(monkeypatch, tmp_path):
    (tmp_path / "claude").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "HOSTED_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("name", "asked", "effort"),
    [
        ("opus", None, "high"),
        ("sonnet", None, "medium"),
        ("haiku", None, None),
        ("haiku", "high", "high"),
        ("claude-opus-5", None, "high"),
        ("claude-sonnet-5-6", None, "medium"),
        ("claude-haiku-4-5", None, None),
        ("opus", "low", "low"),
        ("careful", None, "max"),
        ("careful", "low", "low"),
        ("local", None, None),
        ("local", "minimal", "minimal"),
    ],
)
def test_effort(name, asked, effort):
    assert resolve_model(name, SPECS, asked).effort == effort


@pytest.mark.parametrize(
    ("name", "effort", "message"),
    [
        ("opsu", None, r"--okn-model: unknown model 'opsu'. Did you mean 'opus'\?.*baseline:key"),
        ("openai:", None, "unknown model"),
        ("openai:big", None, "--okn-model openai:big needs .* OPENAI_API_KEY"),
        ("hosted", None, "--okn-model hosted needs .* HOSTED_KEY"),
        ("twice", None, "sets n itself"),
        ("routed", "high", "has two efforts"),
        ("opus", "minimal", "--okn-effort: .*Choose from: low, "),
        ("local", "hihg", "--okn-effort: .*'hihg'"),
    ],
)
def test_bad_input(name, effort, message):
    with pytest.raises(InputError, match=message):
        resolve_model(name, SPECS, effort)


def test_no_claude_on_path(tmp_path):
    (tmp_path / "claude").unlink()
    with pytest.raises(InputError, match=r"--okn-model opus .* not on PATH\. Install it"):
        resolve_model("opus", {})


def test_a_base_url_that_is_no_url(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "localhost:8080")
    with pytest.raises(InputError, match="OPENAI_BASE_URL is wrong"):
        resolve_model("openai:big", {})


def test_identity_holds_no_secret(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "planted-key")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://me:planted-password@127.0.0.1:8080/v1")
    model = resolve_model("openai:qwen3:8b", {})
    expected = {"agent": "openai", "id": "qwen3:8b", "base_url": URL, "parameters": {}}
    assert json.loads(json.dumps(model.identity)) == expected
    assert "planted" not in repr(model)


def test_which_models_are_priced(monkeypatch):
    monkeypatch.setenv("HOSTED_KEY", "made-up-key")
    priced = [resolve_model(name, SPECS).priced for name in ("opus", "local", "hosted")]
    assert priced == [True, True, False]


def test_importing_loads_no_client():
    code = "import sys, pytest_okn.agents.models; print({'mcp', 'openai'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
