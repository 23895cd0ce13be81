"""The options that say where the graphs and controls are, for the commands that query."""

import argparse
import configparser
import functools
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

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
    """Return the options. Where they name no graph, it is the one that pytest would use here."""
    names = (*_GRAPH_OPTIONS, "controls", *more)
    given = {name: value for name in names if (value := getattr(arguments, name))}
    project = {} if given.keys() & _GRAPH_OPTIONS else _project_graphs()
    try:
        return Options(**{"root": Path.cwd(), **project, **given})
    except ValidationError as error:
        prefix = "--" if error.errors()[0]["loc"][0] in given else "pytest's okn_"
        raise InputError(f"{prefix}{explain(error)}") from error


def _project_graphs() -> dict[str, Any]:
    """Return what the nearest pytest configuration says about graphs and controls."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        for name, table in _CONFIGS:
            if (folder / name).is_file() and (ini := _read_table(folder / name, table)) is not None:
                data, controls = ini.get("okn_data", []), ini.get("okn_controls")
                lines = data.splitlines() if isinstance(data, str) else data
                found = {
                    "profile": ini.get("okn_profile"),
                    "endpoint": ini.get("okn_endpoint"),
                    "data": [folder / Path(line).expanduser() for line in lines if line],
                    "controls": controls and folder / Path(controls).expanduser(),
                }
                found = {option: value for option, value in found.items() if value}
                return found and {"root": folder, **found}
    return {}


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
