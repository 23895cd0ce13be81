"""Remake reports/example/ from a real run of three baselines on the embedded ontology corpus."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from pytest_okn.report.run import load_run

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "reports" / "example"
ARGUMENTS = (
    "corpora/embedded/ontology",
    *(f"--okn-model=baseline:{name}" for name in ("key", "A", "B")),
    "--tb=no",
    "-q",
)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "example"
        command = [sys.executable, "-m", "pytest", *ARGUMENTS, f"--okn-out={folder}"]
        status = subprocess.run(command, cwd=ROOT, check=False).returncode
        run = load_run(folder)
        if status != pytest.ExitCode.TESTS_FAILED or run.errors or run.missing:  # A and B miss
            sys.exit(f"The run did not finish cleanly, so {EXAMPLE} is left as it was.")
        _drop_local_details(folder / "report.json")
        if leaks := _files_naming(folder, [str(ROOT), scratch, sys.prefix]):
            sys.exit(f"These name a path of this machine: {', '.join(leaks)}")
        shutil.rmtree(EXAMPLE, ignore_errors=True)
        shutil.copytree(folder, EXAMPLE)


def _drop_local_details(path: Path) -> None:
    """pytest-json-report adds the root folder, and the file and line of each failure."""
    report = json.loads(path.read_bytes())
    kept = ("nodeid", "outcome", "user_properties")
    tests = [{name: test[name] for name in kept} for test in report["tests"]]
    whole = {name: report[name] for name in ("exitcode", "summary", "okn")} | {"tests": tests}
    path.write_text(json.dumps(whole) + "\n", encoding="utf-8")


def _files_naming(folder: Path, paths: list[str]) -> list[str]:
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file.name for file in files if any(p.encode() in file.read_bytes() for p in paths)]


if __name__ == "__main__":
    main()
