"""The options of the commands that search a graph: ``cases`` and ``draft``."""

import argparse
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_okn.graph.prober import ProbeBudget


def between(kind: type[float], least: float, most: float = math.inf) -> Callable[[str], float]:
    """Return a parser of numbers in a range, for argparse."""

    def number(text: str) -> float:
        if not (least <= (value := kind(text)) <= most and math.isfinite(value)):
            upper = "or more" if most == math.inf else f"to {most}"
            raise argparse.ArgumentTypeError(f"give a number from {least} {upper}")
        return value

    return number


def add_number(
    group: "argparse._ActionsContainer",
    flag: str,
    parse: Callable[[str], float],
    default: object,
    meaning: str,
) -> None:
    """Add an option that takes a number, with its default in its help."""
    suffix = "" if default is None else f" (default: {default})"
    group.add_argument(flag, type=parse, default=default, metavar="N", help=meaning + suffix)


def add_budget_arguments(parser: argparse.ArgumentParser, queries: int, pause_s: float) -> None:
    group = parser.add_argument_group("when to stop")
    add_number(group, "--max-queries", between(int, 1), queries, "the most queries to send")
    add_number(group, "--max-seconds", between(float, 0), 600, "the longest to search")
    meaning = "the least rest, in seconds, for an endpoint"
    add_number(group, "--pause", between(float, 0), pause_s, meaning)


def read_budget(arguments: argparse.Namespace) -> "ProbeBudget":
    from pytest_okn.graph.prober import ProbeBudget

    return ProbeBudget(arguments.max_queries, wall_s=arguments.max_seconds, pause_s=arguments.pause)
