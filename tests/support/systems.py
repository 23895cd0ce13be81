"""Other people's systems, each in a folder that goes on this python's path."""

import os
from pathlib import Path

import pytest

_TOOLS = Path(__file__).parents[2] / ".tools"


def installed(name):
    """Without it a test skips, but not in CI."""
    if not (_TOOLS / name / ".installed").exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{name} is not installed: run `make tools`")
    return str(_TOOLS / name)
