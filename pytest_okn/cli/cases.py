"""Find values that make a template a sound question, and write them into it as its cases."""

import argparse
import contextlib
import math
from pathlib import Path

from pytest_okn.cli._graphs import add_graph_arguments
from pytest_okn.cli._graphs import read_options
from pytest_okn.cli._search import add_budget_arguments
from pytest_okn.cli._search import add_number
from pytest_okn.cli._search import between
from pytest_okn.cli._search import read_budget
from pytest_okn.records.header import split_header
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import read_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("record", type=Path, metavar="RECORD", help="a template, or an arm of one")
    parser.add_argument("--dry-run", action="store_true", help="print the cases, and write nothing")
    parser.add_argument("-v", "--verbose", action="store_true", help="list each dropped candidate")

    source = parser.add_argument_group("candidates, if not those of the record's header")
    either = source.add_mutually_exclusive_group()
    either.add_argument("--like", metavar="TERM", help="an example, whose like are to be found")
    either.add_argument("--candidates", type=Path, metavar="FILE", help="a SELECT query for them")

    group = parser.add_argument_group("what to keep")
    add_number(
        group, "--count", between(int, 1), 10, "the cases that the record should have in all"
    )
    add_number(group, "--seed", int, 0, "decides the order in which candidates are tried")
    add_number(group, "--min-rows", between(int, 1), 1, "the fewest rows in a key")
    add_number(
        group, "--max-rows", between(int, 1), None, "the most rows in a key; the check allows 500"
    )
    add_number(group, "--max-f1", between(float, 0, 1), 0.6, "the most that a control may score")
    group.add_argument(
        "--apart-from",
        nargs="+",
        action="extend",
        type=Path,
        default=[],
        metavar="RECORD",
        help="other templates, whose terms are not to overlap with these",
    )

    add_budget_arguments(parser, queries=1000, pause_s=0.5)
    add_graph_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Search the graph for values of a question template's placeholders, and write them into it.

    Return 0 if the template then has ``--count`` sets of values, and 1 if it has fewer.
    """
    from pytest_okn.authoring.cases.command import Request
    from pytest_okn.authoring.cases.command import fill_template
    from pytest_okn.authoring.cases.screen import Standard
    from pytest_okn.authoring.cases.search import Search
    from pytest_okn.runs.bench import Bench

    options = read_options(arguments)
    if arguments.min_rows > (arguments.max_rows or math.inf):
        raise InputError("--min-rows is above --max-rows, so no key would do.")
    others = [path.absolute() for path in arguments.apart_from]
    search = Search(arguments.record.absolute(), options.root, others)
    query = arguments.candidates and split_header(read_text(arguments.candidates))[1]
    request = Request(
        wanted=search.wanted(query, arguments.like),
        standard=Standard(arguments.min_rows, arguments.max_rows, arguments.max_f1),
        count=arguments.count,
        seed=arguments.seed,
        budget=read_budget(arguments),
        is_dry_run=arguments.dry_run,
        is_verbose=arguments.verbose,
    )
    with contextlib.closing(Bench(options)) as bench:
        fill_template(search, request, bench)
    return 0 if len(search.kept) >= request.count else 1
