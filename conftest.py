"""The set-up of this repository's own tests.

Any run of the corpora in this checkout loads it too, even from another project. So it names no
plugin and does nothing at import, and a benchmark item uses no fixture.
"""

import os
import signal
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True, scope="session")
def _test_environment(tmp_path_factory):
    def unload_the_tests_own_modules(snapshot):
        folder = str(tmp_path_factory.getbasetemp())
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__file__", "")).startswith(folder):
                del sys.modules[name]

    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "CLAUDE", "OPENAI_")):
                patch.delenv(name)
        # pytester moves HOME, and with it the cache: each test would build the embedded store.
        patch.setenv("OKN_CACHE_DIR", str(Path(__file__).parent / ".tools" / "cache"))
        # Without cached bytecode, each pytest that a test starts takes seconds longer.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        # pytester would unload all that a test imported, and numpy and httpx cannot load twice.
        patch.setattr("_pytest.pytester.SysModulesSnapshot.restore", unload_the_tests_own_modules)
        yield


@pytest.fixture(autouse=True, scope="session")
def _signals_as_in_a_terminal():
    """A background job or nohup ignores these, and so would each pytest that a test interrupts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
