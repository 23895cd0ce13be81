"""Lay out a working project to edit: records, controls, a profile and two workflows."""

import argparse
import json
from importlib.metadata import distribution
from pathlib import Path

from pytest_okn.records.profile import BUNDLE
from pytest_okn.util.files import write_atomically
from pytest_okn.util.secrets import public_url

_STARTER = Path(__file__).parent.parent / "starter"
_WORKFLOW = ".github/workflows/nightly.yml"
_SCRIPT = "scripts/nightly"
_INI_KEY = "okn_profile = mine"
# A new pytest.ini would take the place of any of these.
_PYTEST_CONFIGS = ("pytest.toml", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_NEXT_STEPS = """
Next:
  pytest --okn-check                        # are the records sound?
  pytest --okn-model baseline:key           # a run with no model
  pytest --okn-model opus --okn-repeat 3    # a real one
  pytest-okn import FILE --out corpora/NAME # records from a benchmark or a spreadsheet

The nightly workflow records a run, and the replay workflow checks each pull request against it.
Both install requirements.txt: check that CI can reach what it names."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")


def run(arguments: argparse.Namespace) -> int:
    folder: Path = arguments.folder
    files = _files()
    if any((folder / name).exists() for name in ("pytest.ini", *_PYTEST_CONFIGS)):
        print(f"Add `{_INI_KEY}` to your pytest configuration, or pass --okn-profile mine.")
    else:
        files["pytest.ini"] = f"[pytest]\n{_INI_KEY}\n"
    for name, text in sorted(files.items()):
        path = folder / name
        if path.exists() or path.is_symlink():
            print(f"kept your {path}")
            continue
        write_atomically(path, text, durable=False)  # half of one would be kept as the user's
        if name == _SCRIPT:
            path.chmod(0o755)
        print(f"wrote {path}")
    print(_NEXT_STEPS)
    return 0


def _files() -> dict[str, str]:
    starter = filter(Path.is_file, _STARTER.rglob("*"))
    files = {path.relative_to(_STARTER).as_posix(): path.read_text("utf-8") for path in starter}
    workflow = (BUNDLE / _WORKFLOW).read_text("utf-8")
    workflow = workflow.replace("--constraint constraints.txt .", "--requirement requirements.txt")
    return files | {
        _WORKFLOW: workflow.replace("NIGHTLY_PROFILE: federation", "NIGHTLY_PROFILE: mine"),
        _SCRIPT: (BUNDLE / _SCRIPT).read_text("utf-8"),
        "requirements.txt": f"{_requirement()}\n",
        ".gitignore": "/reports/\n",
    }


def _requirement() -> str:
    """Return the pip requirement for this very installation of the plugin."""
    installed = distribution("pytest-okn")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if not origin:
        return f"pytest-okn=={installed.version}"
    url = (
        origin["url"] if origin["url"].startswith(("file:", "ssh:")) else public_url(origin["url"])
    )
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"pytest-okn @ {url}"
