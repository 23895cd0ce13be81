"""The command that started a run, fit to print and to store, and what is wrong with it."""

import contextlib
import shlex
from collections.abc import Iterator
from pathlib import Path

import pytest

from pytest_okn.util.errors import InputError
from pytest_okn.util.secrets import mask_urls
from pytest_okn.util.secrets import redact

_FOLDER_OPTIONS = ("--okn-out", "--okn-resume")
# A resume would replay the first miss, and stop there again.
_STEPWISE = ("--sw", "--stepwise", "--sw-skip", "--stepwise-skip")


def command_line(config: pytest.Config, resume: Path | None = None) -> str:
    """Return the pytest command without its run folder, or the one that resumes ``resume``."""
    words = ["pytest"]
    arguments = iter(config.invocation_params.args)
    for argument in map(str, arguments):
        if argument in _FOLDER_OPTIONS:
            next(arguments, None)
        elif argument.partition("=")[0] not in _FOLDER_OPTIONS:
            words.append(redact(mask_urls(argument)))
    if resume:
        words = [word for word in words if word not in _STEPWISE]
        if config.option.maxfail:
            words.append("--maxfail=0")
        here = config.invocation_params.dir
        shown = resume.relative_to(here) if resume.is_relative_to(here) else resume
        words.append(f"--okn-resume={shown}")
    return shlex.join(words)


@contextlib.contextmanager
def as_usage_error() -> Iterator[None]:
    """Turn an ``InputError`` or ``OSError`` in the block into pytest's ``UsageError``."""
    try:
        yield
    except InputError as error:
        raise pytest.UsageError(redact(str(error))) from None
    except OSError as error:
        raise pytest.UsageError(f"{error}. Check the disk's space and permissions.") from None
