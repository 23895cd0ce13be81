"""The part of a profile that makes a program the agent."""

import os
from pathlib import Path
from typing import Annotated
from typing import Literal

from pydantic import Field
from pydantic import PlainValidator
from pydantic import ValidationInfo
from pydantic import field_validator

from pytest_okn.records.model_specs import ModelSpec
from pytest_okn.records.toml import TomlTable


class CommandSpec(TomlTable):
    """A profile's ``[models.NAME]`` table for an agent that is a program."""

    agent: Literal["command"]
    command: list[str] = Field(min_length=1)
    env: list[str] = []  # the variables that it inherits
    effort: str | None = None

    @field_validator("command")
    @classmethod
    def _has_whole_paths(cls, words: list[str], info: ValidationInfo) -> list[str]:
        """Make the command's paths absolute, since the program runs in an empty folder."""
        folder: Path = info.context["folder"] if info.context else Path()
        program, *arguments = words
        if os.sep in program:
            program = _whole(program, folder)
        return [
            program,
            *(_whole(word, folder) if _is_path(word, folder) else word for word in arguments),
        ]

    @field_validator("env")
    @classmethod
    def _names_variables(cls, names: list[str]) -> list[str]:
        if not all(map(str.isidentifier, names)):
            raise ValueError("give the names of environment variables, without their values")
        return names


def _is_path(word: str, folder: Path) -> bool:
    """Return whether ``word`` names an existing path.

    A bare word such as ``run`` never does, even if something beside the profile is so named.
    """
    looks_like_one = "." in word or os.sep in word
    # Unlike Path.exists, this takes a word that is too long for a file's name.
    return looks_like_one and os.path.exists(_whole(word, folder))  # noqa: PTH110


def _whole(word: str, folder: Path) -> str:
    """Return the absolute path. Links are not followed: a virtual environment's python is one."""
    return os.path.normpath(folder.absolute() / os.path.expanduser(word))  # noqa: PTH111


def _by_agent(table: object, info: ValidationInfo) -> ModelSpec | CommandSpec:
    """Validate a model's table as a command or as a language model, whichever it describes.

    Choosing first keeps the other kind's complaints out of an error.
    """
    fields = {k.strip().lower(): v for k, v in table.items()} if isinstance(table, dict) else {}
    if fields.get("agent") == "command" or "command" in fields:
        return CommandSpec.model_validate(table, context=info.context)
    return ModelSpec.model_validate(table, context=info.context)


AgentSpec = Annotated[ModelSpec | CommandSpec, PlainValidator(_by_agent)]
