"""Write records and controls from a graph alone. It uses no model."""

import argparse
from pathlib import Path

from pytest_okn.cli._graphs import add_graph_arguments
from pytest_okn.cli._graphs import read_options
from pytest_okn.cli._search import add_budget_arguments
from pytest_okn.cli._search import add_number
from pytest_okn.cli._search import between
from pytest_okn.cli._search import read_budget


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the records")
    add_number(parser, "--count", between(int, 1), 20, "the records to write")
    add_number(parser, "--seed", int, 0, "decides which questions are tried")
    parser.add_argument(
        "--graph", action="append", metavar="NAME", help="keep to this named graph; repeatable"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="list each dropped question")
    add_budget_arguments(parser, queries=3000, pause_s=0.2)
    add_graph_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Generate question files from a graph. Return 1 if it gave none, and otherwise 0."""
    from pytest_okn.authoring.draft.command import DraftRequest
    from pytest_okn.authoring.draft.command import draft_records

    given = [f"--okn-data={each}" for each in arguments.data or ()]
    for name in ("endpoint", "profile", "controls"):
        if value := getattr(arguments, name):
            given.append(f"--okn-{name}={value}")
    request = DraftRequest(
        out=arguments.out,
        count=arguments.count,
        seed=arguments.seed,
        graphs=arguments.graph or (),
        budget=read_budget(arguments),
        is_verbose=arguments.verbose,
        pytest_options=given,
    )
    return 0 if draft_records(read_options(arguments), request) else 1
