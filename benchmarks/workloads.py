"""Whole processes to time: this plugin's runs, and their peers."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

RECORDS = 36
PEERS = Path(__file__).parent / "peers"
# A user's pytest caches bytecode, and has no hypothesis to load.
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"},
    "PYTEST_ADDOPTS": "-p no:hypothesispytest",
}
CONFTEST = """
import pathlib, resource, sys, time

class Agent:
    def run(self, task, log):
        if {latency_s}:
            time.sleep({latency_s})
        if {has_server}:
            task.gateway.call("lookup", {{"name": "Ada"}})
            task.gateway.call("submit_answer", {{"last_result": True}})
        else:
            task.gateway.call("submit_answer", {{"columns": ["name"], "rows": [["Ada"]]}})

def pytest_okn_agent():
    return Agent()

def pytest_unconfigure():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    pathlib.Path("peak").write_text(str(peak * (1 if sys.platform == "darwin" else 1024)))
"""


class Measure(NamedTuple):
    seconds: float
    peak_mb: float | None = None


def timed(command: list[str], folder: Path) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}")
    return seconds


def okn(
    episodes: int, *options: str, server: bool = False, prestart: int = 0, latency_s: float = 0
) -> Measure:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lay_out(folder, server=server, prestart=prestart, latency_s=latency_s)
        run = ["--okn-model=scripted", f"--okn-repeat={episodes // RECORDS}", "--okn-out=run"]
        seconds = timed([sys.executable, "-m", "pytest", "-q", *run, *options], folder)
        assert json.loads((folder / "run/report.json").read_text())["summary"]["passed"] == episodes
        assert (folder / "run/index.html").exists()
        assert not server or 0 <= len((folder / "starts").read_text()) - episodes <= prestart
        return Measure(seconds, int((folder / "peak").read_text()) / 1e6)


def inspect(python: str, samples: int, *, server: bool = False, at_once: int = 0) -> Measure:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [python, str(PEERS / "inspect_task.py"), str(samples), str(at_once)]
        seconds = timed(command + (_server(folder) if server else []), folder)
        assert not server or len((folder / "starts").read_text()) == samples
        return Measure(seconds)


def lay_out(folder: Path, *, server: bool, latency_s: float, prestart: int = 0) -> None:
    profile = 'corpora = ["records"]\n[sparql]\ndata = ["kg.nt"]\n'
    if server:
        profile += f"[server]\ncommand = {json.dumps(_server(folder))}\nprestart = {prestart}\n"
    record = "#+ summary: Name the bird.\nSELECT ?name { ?bird ?has ?name }"
    files = {
        "pytest.ini": "[pytest]\nokn_profile = profile.toml\n",
        "profile.toml": profile,
        "kg.nt": '<urn:ada> <urn:name> "Ada" .',
        "conftest.py": CONFTEST.format(latency_s=latency_s, has_server=server),
        **{f"records/question{number}.rq": record for number in range(RECORDS)},
    }
    (folder / "records").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)


def _server(folder: Path) -> list[str]:
    return [sys.executable, "-S", str(PEERS / "minimal_server.py"), str(folder / "starts")]
