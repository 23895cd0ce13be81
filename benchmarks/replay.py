"""A replay on the real mcp-proto-okn and Oxigraph, beside a bare client with the same calls."""

import importlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any
from typing import NamedTuple

from benchmarks.workloads import timed

EPISODES = 12
_GRAPH = "disease-phenotype"
_HAS = "<https://w3id.org/biolink/vocab/has_phenotype>"
# Broad phenotypes, each of which the server expands into hundreds of terms.
_TERMS = (152, 478, 598, 707, 769, 818, 924, 1197, 1507, 1574, 1626, 1871)
_CONFTEST = """
import json, pathlib

class Agent:
    def run(self, task, log):
        for tool, arguments in json.loads(pathlib.Path("calls.json").read_text())[int(task.prompt)]:
            task.gateway.call(tool, arguments)

def pytest_okn_agent():
    return Agent()
"""

_Calls = list[tuple[str, dict[str, Any]]]


class ReplayTimes(NamedTuple):
    replay_s: float  # pytest's whole process
    calls_s: float
    starts_s: float


def time_replay(repeats: int) -> ReplayTimes:
    """Return the median times. The replay and the bare client take turns."""
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    real = importlib.import_module("support.proto_okn")
    episodes = [_calls(*(_TERMS * 2)[first : first + 3]) for first in range(EPISODES)]
    with tempfile.TemporaryDirectory() as name, real.oxigraph_endpoint() as endpoint:
        folder, server = Path(name), real.server_command(endpoint, _GRAPH)
        (folder / "records").mkdir()
        files = {
            "pytest.ini": "[pytest]\nokn_profile = profile.toml\n",
            "profile.toml": f'corpora = ["records"]\n[sparql]\nendpoint = "{endpoint}"\n'
            f"[server]\ncommand = {json.dumps(server)}\n",
            "conftest.py": _CONFTEST,
            "calls.json": json.dumps(episodes),
            **{
                f"records/q{n}.rq": f'#+ summary: "{n}"\nSELECT (1 AS ?n) {{}}'
                for n in range(EPISODES)
            },
        }
        for file, text in files.items():
            (folder / file).write_text(text)
        pytest = [sys.executable, "-m", "pytest", "-q"]
        timed([*pytest, "--okn-model=scripted", "--okn-fail-under=0", "--okn-out=run"], folder)
        rounds = []
        for _ in range(repeats):
            bare = zip(*(_send_bare(server, calls) for calls in episodes), strict=True)
            rounds.append((timed([*pytest, "--okn-replay=run"], folder), *map(sum, bare)))
    return ReplayTimes(*map(median, zip(*rounds, strict=True)))


def _calls(*numbers: int) -> _Calls:
    calls: _Calls = []
    for number in numbers:
        term = f"http://purl.obolibrary.org/obo/HP_{number:07}"
        query = f"SELECT DISTINCT ?disease\nWHERE {{ ?disease {_HAS} <{term}> }}"
        calls += [("get_descendants", {"uri": term}), ("query", {"query_string": query})]
    return calls


def _send_bare(command: list[str], calls: _Calls) -> tuple[float, float]:
    """Return the seconds that a new server takes over the calls, and to start."""
    began, pipe = time.perf_counter(), subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:

        def send(method: str, **message: Any) -> None:
            assert server.stdin
            assert server.stdout
            server.stdin.write(
                json.dumps({"jsonrpc": "2.0", "method": method, **message}).encode() + b"\n"
            )
            server.stdin.flush()
            while "id" in message and b'"jsonrpc"' not in (line := server.stdout.readline()):
                assert line, "the server has exited"

        client = {"name": "bare", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        send("initialize", id=0, params=hello)
        send("notifications/initialized")
        ready = time.perf_counter()
        for number, (tool, arguments) in enumerate(calls, 1):
            send("tools/call", id=number, params={"name": tool, "arguments": arguments})
        return time.perf_counter() - ready, ready - began
