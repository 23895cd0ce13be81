"""Bad input, as pytest reports it: one line, no traceback, and exit status 4."""

import contextlib
from collections.abc import Iterator

import pytest

from pytest_okn.core.errors import InputError
from pytest_okn.core.secrets import redact


@contextlib.contextmanager
def as_usage_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise pytest.UsageError(redact(str(error))) from None
    except OSError as error:
        raise pytest.UsageError(f"{error}. Check the disk's space and permissions.") from None
