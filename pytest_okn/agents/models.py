"""From a model's name to the agent that runs it."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import JsonValue

from pytest_okn.agents.protocol import Agent
from pytest_okn.core.errors import InputError
from pytest_okn.core.errors import suggest
from pytest_okn.core.secrets import public_url
from pytest_okn.core.secrets import read_secret
from pytest_okn.records.profile import ModelSpec
from pytest_okn.records.profile import check_url

_DEFAULT_EFFORTS = {"opus": "high", "sonnet": "medium", "haiku": None}
_CLAUDE_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_OPENAI_EFFORTS = ("none", "minimal", *_CLAUDE_EFFORTS)
_OPENAI_URL = "https://api.openai.com/v1"
_OWN_PARAMETERS = {"model", "messages", "tools", "stream", "n", "reasoning_effort"}


@dataclass(frozen=True)
class Model:
    name: str
    agent: Agent
    effort: str | None
    priced: bool  # whether its episodes have a cost in dollars
    identity: dict[str, JsonValue]  # what a resumed run must find unchanged; holds no secret


def resolve_model(name: str, specs: Mapping[str, ModelSpec], effort: str | None = None) -> Model:
    """The model that ``name`` stands for. ``effort`` overrides the profile's and the default."""
    spec = specs.get(name) or _implied_spec(name, specs)
    build = _claude_model if spec.agent == "claude" else _openai_model
    return build(name, spec, effort or spec.effort)


def _implied_spec(name: str, specs: Mapping[str, ModelSpec]) -> ModelSpec:
    if name in _DEFAULT_EFFORTS or name.startswith("claude-"):
        return ModelSpec(agent="claude", id=name)
    if name.startswith("openai:") and (model_id := name.removeprefix("openai:").strip()):
        return ModelSpec(agent="openai", id=model_id)
    raise InputError(
        f"--okn-model: unknown model {name!r}. {suggest(name, [*_DEFAULT_EFFORTS, *specs])} "
        "You can also give a full claude-* id, openai:ID for an OpenAI-compatible endpoint, "
        "a name from the profile's [models], or baseline:key, which needs no model."
    )


def _claude_model(name: str, spec: ModelSpec, effort: str | None) -> Model:
    from pytest_okn.agents.claude import ClaudeAgent

    family = next((each for each in _DEFAULT_EFFORTS if each in spec.id), "")
    _check_effort(name, effort, _CLAUDE_EFFORTS)
    if family == "haiku":
        effort = None  # claude would drop it, and the report name an effort that was never used
    executable = shutil.which("claude")
    if executable is None:
        raise InputError(
            f"--okn-model {name} needs the claude command, which is not on PATH. Install it "
            "(npm install -g @anthropic-ai/claude-code) and log in, or try baseline:key."
        )
    return Model(
        name=name,
        agent=ClaudeAgent(os.path.abspath(executable), spec.id),  # noqa: PTH100 (keeps symlinks)
        effort=effort or _DEFAULT_EFFORTS.get(family),
        priced=True,
        identity={"agent": "claude", "id": spec.id},
    )


def _openai_model(name: str, spec: ModelSpec, effort: str | None) -> Model:
    _check_effort(name, effort, _OPENAI_EFFORTS)
    if taken := sorted(_OWN_PARAMETERS & spec.parameters.keys()):
        raise InputError(
            f"--okn-model {name}: the agent sets {', '.join(taken)} itself. Remove that from "
            "the model's parameters in the profile (for reasoning_effort, use effort)."
        )
    base_url = spec.base_url or _base_url_from_environment(name)
    # OPENAI_API_KEY is for OPENAI_BASE_URL alone: a profile's own endpoint never gets it unasked.
    variable = spec.api_key_env or (None if spec.base_url else "OPENAI_API_KEY")
    api_key = read_secret(variable, f"--okn-model {name}") if variable else None

    from pytest_okn.agents.openai import OpenAIAgent

    return Model(
        name=name,
        agent=OpenAIAgent(spec.id, base_url, api_key, spec.price, spec.parameters),
        effort=effort,
        priced=spec.price is not None,
        identity={
            "agent": "openai",
            "id": spec.id,
            "base_url": public_url(base_url),
            "parameters": spec.model_dump(mode="json")["parameters"],
        },
    )


def _base_url_from_environment(name: str) -> str:
    try:
        return check_url(os.environ.get("OPENAI_BASE_URL", "").strip() or _OPENAI_URL)
    except ValueError as error:
        raise InputError(f"--okn-model {name}: OPENAI_BASE_URL is wrong: {error}.") from error


def _check_effort(name: str, effort: str | None, known: tuple[str, ...]) -> None:
    if effort and effort not in known:
        raise InputError(
            f"--okn-effort: {name} cannot take the effort {effort!r}. "
            f"Choose from: {', '.join(known)}."
        )
