"""The ``pytest-okn`` command."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

from pytest_okn import __version__
from pytest_okn import commands
from pytest_okn.core.errors import EpisodeError
from pytest_okn.core.errors import InputError
from pytest_okn.core.secrets import redact
from pytest_okn.core.text import printable

BAD_INPUT = 2


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="pytest-okn")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True)
    for _, name, _ in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{name}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        subparser.set_defaults(run=module.run)
        module.add_arguments(subparser)
    arguments = parser.parse_args(argv)
    try:
        status: int = arguments.run(arguments)
    except (EpisodeError, InputError, OSError) as error:
        print(f"pytest-okn {arguments.command}: {printable(redact(str(error)))}", file=sys.stderr)
        return BAD_INPUT
    return status
