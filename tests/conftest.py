import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings

from support.project import Project

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# pytester moves HOME, and with it the cache: the embedded store would be built for every test.
os.environ.setdefault("OKN_CACHE_DIR", str(Path(__file__).parent.parent / ".tools" / "cache"))


@pytest.fixture(autouse=True)
def _no_real_credentials(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "CLAUDE", "OPENAI_", "PYTEST_XDIST_")):
            monkeypatch.delenv(name)


@pytest.fixture
def project(pytester):
    return Project(pytester)
