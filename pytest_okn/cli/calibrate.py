"""Seed known defects into clean prose, and measure what the checks and a judge catch."""

import argparse
from pathlib import Path

from pytest_okn.cli._graphs import project_profile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", type=Path, metavar="CORPUS", help="a folder of *.okn.toml records, or one record")
    add("--offline", action="store_true", help="no model: seed the defects into the typed objects")
    add("--extractor", metavar="M", help="the model that turns prose into typed objects")
    add("--judge", metavar="M", help="a model that scores each text three times")
    add("--editor", metavar="M", help="the model that seeds the defects (default: the extractor)")
    add("--from-run", type=Path, metavar="DIR", help="also seed this run's cleanest texts")
    add("--per-writer", type=int, default=2, metavar="N", help="how many of those (default 2)")
    add("--out", type=Path, metavar="DIR", help="the folder; name it again to resume")
    add(
        "--accept",
        action="append",
        default=[],
        metavar="NAME",
        help="let a seed that is over its line budget count; repeatable",
    )
    add("--max-usd", type=float, metavar="X", help="make no call once the folder has cost this")
    add("--timeout", type=float, metavar="S", help="the deadline of each call (default 900)")
    add("--profile", metavar="P", help="where [models] are: a name under profiles/, or a path")


def run(arguments: argparse.Namespace) -> int:
    from pytest_okn.kinds.prose.calibration.command import calibrate

    arguments.profile = str(project_profile(arguments))
    return calibrate(arguments)
