"""Grade an answer made elsewhere. Exits 0 if it passes, 1 if not, and 2 on bad input."""

import argparse
import contextlib
import json
from pathlib import Path

from pydantic import ValidationError

from pytest_okn.core.errors import InputError
from pytest_okn.records.reader import read_record
from pytest_okn.records.toml import explain
from pytest_okn.runs.harness import Harness
from pytest_okn.runs.options import Options

_OPTIONS = ("data", "endpoint", "profile", "controls")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("record", type=Path, metavar="RECORD")
    parser.add_argument(
        "answer",
        type=Path,
        metavar="ANSWER_FILE",
        help="a table (JSON, CSV, Markdown), Turtle, or prose",
    )
    parser.add_argument("--data", action="append", metavar="FILE", help="an RDF file; repeatable")
    parser.add_argument("--endpoint", metavar="URL", help="a SPARQL endpoint")
    parser.add_argument("--profile", metavar="P", help="a name under profiles/, or a path")
    parser.add_argument("--controls", metavar="DIR", help="where controls are")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a placeholder's value, for a record with cases; repeatable",
    )


def run(arguments: argparse.Namespace) -> int:
    given = {name: value for name in _OPTIONS if (value := getattr(arguments, name))}
    try:
        options = Options(root=Path.cwd(), **given)
    except ValidationError as error:
        raise InputError(f"--{explain(error)}") from error
    record = read_record(arguments.record.absolute(), _values(arguments.set))
    with contextlib.closing(Harness(options)) as harness:
        grade = harness.exam(record).grade_file(arguments.answer)
    print(json.dumps(grade.model_dump(mode="json", exclude={"key_file"}), indent=2))
    return 0 if grade.verdict == "correct" else 1


def _values(assignments: list[str]) -> dict[str, str]:
    if malformed := [each for each in assignments if "=" not in each]:
        raise InputError(f"--set {malformed[0]}: write it as NAME=VALUE.")
    return dict(each.split("=", 1) for each in assignments)
