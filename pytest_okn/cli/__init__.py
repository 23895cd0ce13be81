"""The ``pytest-okn`` command. Each public module is a subcommand: ``add_arguments``, ``run``."""

import argparse
import importlib
import io
import pkgutil
import sys
from collections.abc import Sequence

from pytest_okn import __version__
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.secrets import redact
from pytest_okn.util.secrets import remember_environment
from pytest_okn.util.text import printable

BAD_INPUT = 2


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="pytest-okn")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True)
    for _, name, _ in pkgutil.iter_modules(__path__):
        if name.startswith("_"):
            continue
        module = importlib.import_module(f"{__name__}.{name}")
        command = name.removesuffix("_")  # import is a keyword
        subparser = subparsers.add_parser(command, help=module.__doc__, description=module.__doc__)
        subparser.set_defaults(run=module.run)
        module.add_arguments(subparser)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    remember_environment()
    try:
        status: int = arguments.run(arguments)
    except (EpisodeError, InputError, OSError) as error:
        print(f"pytest-okn {arguments.command}: {printable(redact(str(error)))}", file=sys.stderr)
        return BAD_INPUT
    return status
