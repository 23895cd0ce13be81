"""Grade an answer made elsewhere. Exits 0 if it passes, 1 if not, and 2 on bad input."""

import argparse
import contextlib
import json
from pathlib import Path

from pytest_okn.cli._graphs import add_graph_arguments
from pytest_okn.cli._graphs import read_options
from pytest_okn.records.reader import read_record
from pytest_okn.runs.bench import Bench
from pytest_okn.util.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("record", type=Path, metavar="RECORD")
    parser.add_argument(
        "answer",
        type=Path,
        metavar="ANSWER_FILE",
        help="a table (JSON, CSV, Markdown), a query that gives one (.rq), Turtle, or prose",
    )
    add_graph_arguments(parser)
    parser.add_argument("--match", choices=("strict", "lenient"), help="which F1 decides")
    parser.add_argument("--probes", metavar="N", help="the most queries spent on explaining a miss")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a placeholder's value, for a record with cases; repeatable",
    )


def run(arguments: argparse.Namespace) -> int:
    options = read_options(arguments, "match", "probes")
    record = read_record(arguments.record.absolute(), _values(arguments.set))
    with contextlib.closing(Bench(options)) as bench:
        grade = bench.question(record).grade_file(arguments.answer)
    print(json.dumps(grade.model_dump(mode="json", exclude={"key_file"}), indent=2))
    return 0 if grade.verdict == "correct" else 1


def _values(assignments: list[str]) -> dict[str, str]:
    if malformed := [each for each in assignments if "=" not in each]:
        raise InputError(f"--set {malformed[0]}: write it as NAME=VALUE.")
    return dict(each.split("=", 1) for each in assignments)
