"""Send a tool call to the profile's server, and print its result. Exit 1 if it failed."""

import argparse
import contextlib
from typing import Any

from pytest_okn.cli._graphs import add_graph_arguments
from pytest_okn.cli._graphs import read_options
from pytest_okn.core.condition import ALL_TOOLS
from pytest_okn.gateway.dialects import has_failed
from pytest_okn.gateway.reading import CallReading
from pytest_okn.replay.replayer import send
from pytest_okn.runs.bench import Bench
from pytest_okn.util.errors import InputError
from pytest_okn.util.text import printable
from pytest_okn.util.text import read_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "calls",
        nargs="+",
        metavar="TOOL JSON",
        help="a tool and its arguments; several are sent in order, on one connection",
    )
    add_graph_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    words: list[str] = arguments.calls + ["{}"] * (len(arguments.calls) % 2)
    requests = [
        (tool, _arguments(tool, text)) for tool, text in zip(words[::2], words[1::2], strict=True)
    ]
    with (
        contextlib.closing(Bench(read_options(arguments))) as bench,
        bench.backends.under_test(ALL_TOOLS) as backend,
    ):
        for request in requests:
            call = send(backend, *request)
            print(printable(call.result.text))
    return int(has_failed(CallReading(call)))


def _arguments(tool: str, text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(arguments := read_json(text), dict):
            return arguments
    raise InputError(f"""give the arguments of {tool} as a JSON object, such as '{{"name": 1}}'.""")
