import contextlib
import time
from types import SimpleNamespace

import pytest

from pytest_okn.agents.protocol import Log
from support.openai_api import OpenAIAPI


@pytest.fixture
def script():
    with contextlib.ExitStack() as stack:
        yield lambda steps, api=OpenAIAPI: stack.enter_context(api(steps))


@pytest.fixture
def log():
    return Log()


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between tries, which are noted instead of taken."""
    waits = []
    clock = SimpleNamespace(sleep=waits.append, monotonic=time.monotonic, time=time.time)
    monkeypatch.setattr("pytest_okn.util.http.time", clock)
    return waits
