"""The ``pytest-okn`` command."""

import argparse
import sys
from collections.abc import Sequence

from pytest_okn import __version__
from pytest_okn.commands import grade
from pytest_okn.core.errors import EpisodeError
from pytest_okn.core.errors import InputError
from pytest_okn.core.secrets import redact
from pytest_okn.core.text import printable

BAD_INPUT = 2
_COMMANDS = {"grade": grade}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="pytest-okn")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    arguments = parser.parse_args(argv)
    try:
        status: int = _COMMANDS[arguments.command].run(arguments)
    except (EpisodeError, InputError, OSError) as error:
        print(f"pytest-okn {arguments.command}: {printable(redact(str(error)))}", file=sys.stderr)
        return BAD_INPUT
    return status
