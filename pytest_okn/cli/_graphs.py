"""The options that say where the graphs and controls are, for the commands that query."""

import argparse
import configparser
import functools
import os
import shlex
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_okn.records.profile import DEFAULT_PROFILE
from pytest_okn.records.profile import find_profile
from pytest_okn.records.toml import explain
from pytest_okn.runs.options import Options
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import read_text

_GRAPH_OPTIONS = ("data", "endpoint", "profile")
# Where pytest looks for its settings, in its order, and the table that has them.
_CONFIGS = (
    ("pytest.toml", "pytest"),
    (".pytest.toml", "pytest"),
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("pyproject.toml", "tool.pytest.ini_options"),
    ("pyproject.toml", "tool.pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
)


def add_graph_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("graphs")
    group.add_argument(
        "--data", action="append", metavar="FILE", help="an RDF file or a folder; repeatable"
    )
    group.add_argument("--endpoint", metavar="URL", help="a SPARQL endpoint")
    group.add_argument("--profile", metavar="P", help="a name under profiles/, or a path")
    group.add_argument("--controls", metavar="DIR", help="where controls are")


def read_options(arguments: argparse.Namespace, *more: str) -> Options:
    """Return the options, with the project's settings under them as pytest would take them.

    ``more`` names the command's other options that pytest has too.
    """
    names = (*_GRAPH_OPTIONS, "controls", *more)
    given = {name: value for name in names if (value := getattr(arguments, name, None))}
    root, ini = _find_settings(getattr(arguments, "record", None))
    values: dict[str, Any] = {}
    for layer in (_ini_values(ini, names, root), _added_options(ini, names), given):
        if layer.keys() & {"data", "endpoint"}:  # either one replaces both
            values = {
                name: each for name, each in values.items() if name not in ("data", "endpoint")
            }
        values |= layer
    try:
        return Options(root=root, **values)
    except ValidationError as error:
        prefix = "--" if error.errors()[0]["loc"][0] in given else "pytest's okn_"
        raise InputError(f"{prefix}{explain(error)}") from error


def project_profile(arguments: argparse.Namespace) -> Path:
    """Return the path of the profile: ``--profile``, the project's, or the default.

    It is for commands that open no graph.
    """
    root, ini = _find_settings(None)
    settings = _ini_values(ini, ["profile"], root) | _added_options(ini, ["profile"])
    return find_profile(arguments.profile or settings.get("profile", DEFAULT_PROFILE), root)


def _find_settings(record: Path | None) -> tuple[Path, dict[str, Any]]:
    """Return the project's folder and pytest's settings: those above the record, or above here."""
    above_record = record.resolve().parents if record else ()
    for folder in (*above_record, Path.cwd(), *Path.cwd().parents):
        for name, table in _CONFIGS:
            if (folder / name).is_file():
                ini = _read_table(folder / name, table)
                if ini is not None or name.lstrip(".").startswith("pytest."):  # even if empty
                    return folder, ini or {}
    return Path.cwd(), {}


def _ini_values(ini: dict[str, Any], names: Sequence[str], root: Path) -> dict[str, Any]:
    """Return the ini keys that are set, with their paths taken from ``root``."""
    values = {
        name: value for name in names if (value := ini.get(f"okn_{name}")) not in (None, "", [])
    }
    if data := values.get("data"):
        lines = data.splitlines() if isinstance(data, str) else data
        values["data"] = [root / Path(line).expanduser() for line in lines if line]
    if controls := values.get("controls"):
        values["controls"] = root / Path(controls).expanduser()
    return values


def _added_options(ini: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Return the options in ``addopts`` and ``PYTEST_ADDOPTS``."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for name in names:
        flag = f"--okn-{name.replace('_', '-')}"
        parser.add_argument(flag, dest=name, action="append" if name == "data" else "store")
    added = ini.get("addopts", [])
    try:
        words = shlex.split(added) if isinstance(added, str) else added
        found, _ = parser.parse_known_args([*words, *shlex.split(os.getenv("PYTEST_ADDOPTS", ""))])
    except (argparse.ArgumentError, ValueError) as error:
        raise InputError(f"pytest's addopts cannot be read: {error}. Correct them.") from error
    return {name: value for name, value in vars(found).items() if value}


def _read_table(path: Path, table: str) -> dict[str, Any] | None:
    try:
        if path.suffix == ".toml":
            tables = tomllib.loads(read_text(path))
            return functools.reduce(lambda outer, name: outer[name], table.split("."), tables)
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(read_text(path))
        return dict(parser[table])
    except KeyError:
        return None
    except (configparser.Error, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path} cannot be read: {error}. Correct it.") from error
