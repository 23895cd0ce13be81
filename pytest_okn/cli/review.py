"""Go through a run's wrong answers, suspect questions first, and decide whose fault each is."""

import argparse
from pathlib import Path

from pydantic import ValidationError

from pytest_okn.cli._graphs import add_graph_arguments
from pytest_okn.records.toml import explain
from pytest_okn.util.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument(
        "items",
        nargs="*",
        metavar="ITEM",
        help="review only these, named as pytest prints them: 'birds[opus-1]'",
    )
    for option, effect in (
        ("--accept", "accept its answer as another reading"),
        ("--replace-key", "make its query the key"),
    ):
        parser.add_argument(
            option, action="append", default=[], metavar="ITEM", help=f"{effect}; repeatable"
        )
    add_graph_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from pytest_okn.authoring.review.command import RunReview

    if arguments.items and (arguments.accept or arguments.replace_key):
        raise InputError(f"{arguments.items[0]} has no decision. Repeat the option for each item.")
    names = ("data", "endpoint", "profile", "controls")
    graphs = {name: value for name in names if (value := getattr(arguments, name))}
    try:
        review = RunReview(arguments.folder, graphs)
    except ValidationError as error:
        raise InputError(f"--{explain(error)}") from error
    with review:
        if arguments.accept or arguments.replace_key:
            review.decide(arguments.accept, arguments.replace_key)
        else:
            review.go_through(arguments.items)
    return 0
