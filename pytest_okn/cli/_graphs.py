"""The options that say where the graphs and controls are, for the commands that query."""

import argparse
from pathlib import Path

from pydantic import ValidationError

from pytest_okn.records.toml import explain
from pytest_okn.runs.options import Options
from pytest_okn.util.errors import InputError


def add_graph_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("graphs")
    group.add_argument(
        "--data", action="append", metavar="FILE", help="an RDF file or a folder; repeatable"
    )
    group.add_argument("--endpoint", metavar="URL", help="a SPARQL endpoint")
    group.add_argument("--profile", metavar="P", help="a name under profiles/, or a path")
    group.add_argument("--controls", metavar="DIR", help="where controls are")


def read_options(arguments: argparse.Namespace, *more: str) -> Options:
    names = ("data", "endpoint", "profile", "controls", *more)
    given = {name: value for name in names if (value := getattr(arguments, name))}
    try:
        return Options(root=Path.cwd(), **given)
    except ValidationError as error:
        raise InputError(f"--{explain(error)}") from error
