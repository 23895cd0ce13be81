"""A benchmark run in this checkout loads this file too, so it does nothing at import."""

import os
from pathlib import Path

import pytest

from support.project import Project


@pytest.fixture(autouse=True, scope="session")
def _test_environment():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "CLAUDE", "OPENAI_")):
                patch.delenv(name)
        # pytester moves HOME, and with it the cache: each test would build the embedded store.
        patch.setenv("OKN_CACHE_DIR", str(Path(__file__).parent.parent / ".tools" / "cache"))
        # Without cached bytecode, each pytest that a test starts takes seconds longer.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        # pytester would unload what a test imported, and numpy and httpx cannot be loaded twice.
        patch.setattr("_pytest.pytester.SysModulesSnapshot.restore", lambda snapshot: None)
        yield


@pytest.fixture
def project(pytester):
    return Project(pytester)
