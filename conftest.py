"""The set-up of this repository's own tests.

Any run of the corpora in this checkout loads it too, even from another project. So it names no
plugin and does nothing at import, and a benchmark item uses no fixture.
"""

import os
import signal
from pathlib import Path

import pytest


@pytest.fixture(autouse=True, scope="session")
def _test_environment():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "CLAUDE", "OPENAI_")):
                patch.delenv(name)
        # pytester moves HOME, and with it the caches of the embedded store and of the fonts.
        cache = Path(__file__).parent / ".tools" / "cache"
        patch.setenv("OKN_CACHE_DIR", str(cache))
        patch.setenv("MPLCONFIGDIR", str(cache / "matplotlib"))
        # Without cached bytecode, each pytest that a test starts takes seconds longer.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(autouse=True, scope="session")
def _signals_as_in_a_terminal():
    """A background job or nohup ignores these, and so would each pytest that a test interrupts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
