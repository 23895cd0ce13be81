"""From a model's name to the agent that runs it."""

import os
from collections.abc import Mapping
from collections.abc import Sequence
from pathlib import Path

from pytest_okn.agents.answers import ANSWERS
from pytest_okn.agents.answers import answers_model
from pytest_okn.agents.claude.model import ALIASES
from pytest_okn.agents.claude.model import claude_model
from pytest_okn.agents.openai.model import openai_model
from pytest_okn.agents.protocol import Model
from pytest_okn.records.command_spec import AgentSpec
from pytest_okn.records.command_spec import CommandSpec
from pytest_okn.records.model_specs import ModelSpec
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import suggest
from pytest_okn.util.secrets import public_url

TEXT2SPARQL = "text2sparql:"


def resolve_model(
    name: str, specs: Mapping[str, AgentSpec], effort: str | None = None, fields: Sequence[str] = ()
) -> Model:
    """Return the model that ``name`` stands for. ``effort`` overrides the model's own.

    ``fields`` name the columns of a file of answers.
    """
    if name not in specs and name.startswith(ANSWERS):
        return answers_model(name, fields)
    if name not in specs and name.startswith(TEXT2SPARQL):
        from pytest_okn.agents.text2sparql import text2sparql_model  # imports httpx2

        return text2sparql_model(_public(name), name.removeprefix(TEXT2SPARQL).strip())
    spec = specs.get(name) or _implied_spec(name, specs)
    if isinstance(spec, CommandSpec):
        from pytest_okn.agents.command import command_model  # imports mcp, which is slow

        return command_model(name, spec, effort or spec.effort)
    build = claude_model if spec.agent == "claude" else openai_model
    return build(name, spec, effort or spec.effort)


def short_names(names: Sequence[str]) -> list[str]:
    """Return the models' names as reports show them, with no secret in a URL.

    A file of answers keeps only the folders that tell it from the others.
    """
    files = {
        name: Path(os.path.normpath(Path.cwd() / name.removeprefix(ANSWERS).strip())).parts
        for name in names
        if name.startswith(ANSWERS)
    }

    def shorten(name: str) -> str:
        parts, depth = files[name], 1
        while any(other != parts and other[-depth:] == parts[-depth:] for other in files.values()):
            depth += 1
        return f"{ANSWERS}{Path(*parts[-depth:])}"

    return [shorten(name) if name in files else _public(name) for name in names]


def _public(name: str) -> str:
    if not name.startswith(TEXT2SPARQL):
        return name
    try:
        return TEXT2SPARQL + public_url(name.removeprefix(TEXT2SPARQL).strip())
    except ValueError as error:
        raise InputError(f"--okn-model {TEXT2SPARQL}URL: {error}. Correct the URL.") from error


def _implied_spec(name: str, specs: Mapping[str, AgentSpec]) -> ModelSpec:
    if name.removesuffix("[1m]") in ALIASES or name.startswith("claude-"):
        return ModelSpec(agent="claude", id=name)
    if name.startswith("openai:") and (model_id := name.removeprefix("openai:").strip()):
        return ModelSpec(agent="openai", id=model_id)
    raise InputError(
        f"--okn-model: unknown model {name!r}. {suggest(name, [*ALIASES, *specs])} "
        "You can also give a full claude-* id, openai:ID for an OpenAI-compatible endpoint, "
        "answers:FILE, text2sparql:URL, "
        "a name from the profile's [models], or baseline:key, which needs no model."
    )
