"""The CPU time that pytest takes to collect many records, each with a control."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.workloads import ENVIRONMENT

# Collection alone is timed. With pytest's start in both figures, their ratio would flatter.
_CONFTEST = """
import pathlib, time, pytest

@pytest.hookimpl(wrapper=True)
def pytest_collection(session):
    started = time.process_time()
    collected = yield
    pathlib.Path("measured").write_text(f"{len(session.items)} {time.process_time() - started}")
    return collected
"""


def time_collection(records: int) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _lay_out(folder, records)
        options = ["--collect-only", "-qq", "--okn-model=baseline:A", "--okn-data=kg.nt"]
        command = [sys.executable, "-m", "pytest", "corpora", *options]
        subprocess.run(command, cwd=folder, env=ENVIRONMENT, check=True, capture_output=True)
        items, seconds = (folder / "measured").read_text().split()
        assert int(items) == records
        return float(seconds)


def _lay_out(folder: Path, records: int) -> None:
    (folder / "pytest.ini").write_text("[pytest]\n")
    (folder / "conftest.py").write_text(_CONFTEST)
    (folder / "kg.nt").write_text('<urn:ada> <urn:name> "Ada" .')
    for top, suffix in (("corpora", "rq"), ("controls", "A.rq")):
        (folder / top / "many").mkdir(parents=True)
        for number in range(records):
            text = f"#+ summary: Name bird {number}.\nSELECT ?name {{ <urn:{number}> ?has ?name }}"
            (folder / top / "many" / f"question{number}.{suffix}").write_text(text)
