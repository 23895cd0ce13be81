"""The real ``claude`` binary, kept away from the developer's own login and settings."""

import os
import sys
from pathlib import Path

import pytest

MADE_UP_KEY = "sk-ant-made-up-for-tests"
_INSTALLED = Path(__file__).parents[2] / ".tools" / "bin" / "claude"


def claude_binary():
    """The project's own install, never one from PATH. Without it a test skips, but not in CI."""
    path = Path(os.environ.get("OKN_TEST_CLAUDE") or _INSTALLED).absolute()
    if not path.is_file():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no claude binary at {path}: link one there, or set OKN_TEST_CLAUDE")
    return path


def claude_environment(api_url, scratch):
    """A whole environment in which ``claude`` reaches only ``api_url``. Add no os.environ to it."""
    home, temp, programs = (scratch / name for name in ("home", "tmp", "bin"))
    for folder in (home / ".claude", temp, programs):
        folder.mkdir(parents=True, exist_ok=True)
    if not (programs / "claude").exists():
        (programs / "claude").symlink_to(claude_binary())
    return {
        "PATH": os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.defpath]),
        "HOME": str(home),
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "TMPDIR": str(temp),
        "LANG": "C.UTF-8",
        "ANTHROPIC_BASE_URL": api_url,
        "ANTHROPIC_API_KEY": MADE_UP_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "1",
    }


def use_claude(monkeypatch, api_url, scratch):
    """Replace this process's environment with ``claude_environment`` for one test."""
    environment = claude_environment(api_url, scratch)
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return environment
