import contextlib
import csv
import json
import re
import socket
import subprocess
import sys
from collections import Counter

import pytest

from support.processes import started
from support.processes import survivors
from support.processes import wait_until
from support.sparql_server import SparqlServer

RUN = "--okn-model scripted --okn-model baseline:B --okn-repeat 3"
SOCKET_WORKER = """
import execnet.gateway_base, execnet.script.socketserver as server, socket, sys
server.execmodel = execnet.gateway_base.get_execmodel("main_thread_only")
server.startserver(socket.socket(fileno=int(sys.argv[1])))
"""


def grades(project, folder):
    def without_times(fields):
        return {name: value for name, value in fields.items() if not name.endswith("_s")}

    return json.loads(json.dumps(project.results(folder)), object_hook=without_times)


def report_without_times(folder):
    parts = (folder / "SUMMARY.md").read_text().split("\n## ")
    kept = [part for part in parts if not part.startswith(("Time and cost", "Capability"))]
    with (folder / "episodes.csv").open(newline="") as file:
        rows = [row | {"server_s": None, "wall_s": None} for row in csv.DictReader(file)]
    summary = re.sub(r"\| started .*", "", "".join(kept))
    return summary, rows, (folder / "QUESTIONS.md").read_text()


def test_the_same_report_as_a_serial_run_and_each_key_once(project):
    project.agent('submit(task, "Ada")')
    with SparqlServer() as server:
        options = (RUN, f"--okn-endpoint={server.url}")
        project.run(*options, out="serial")
        serial_queries = Counter(server.queries)
        server.queries.clear()
        project.run(*options, "-n 2").stdout.fnmatch_lines(["okn: 2 records * 12 episodes*"])
    sent = Counter(server.queries)
    assert sent.keys() == serial_queries.keys()
    # Keys, which alone have a PREFIX, are shared by all workers; look-ups, only within each.
    for query, times in serial_queries.items():
        assert sent[query] in ([times] if "PREFIX" in query else range(times, 2 * times + 1))
    assert grades(project, "run") == grades(project, "serial")
    parallel, serial = project.path / "run", project.path / "serial"
    assert report_without_times(parallel) == report_without_times(serial)
    for words in ("concurren", "2 workers"):
        assert words in (parallel / "SUMMARY.md").read_text()
    assert not re.search("concurren|workers", (serial / "SUMMARY.md").read_text())


def test_the_spend_cap_is_passed_only_by_episodes_in_flight(project):
    project.agent()
    project.run("--okn-model scripted --okn-repeat 20 --okn-max-usd 1 -n 2")
    assert project.agent_calls in (4, 5)


@pytest.mark.slow
def test_exitfirst_stops_every_worker(project):
    project.agent(
        """
        time.sleep(0.2)
        if os.environ["PYTEST_XDIST_WORKER"] == "gw0":
            solve(task)
        """
    )
    run = project.run("--okn-model scripted --okn-repeat 200 -n 2 -x")
    assert run.parseoutcomes()["failed"] >= 1
    assert project.report()["okn"]["stopped"] == "-x or --maxfail was reached"
    assert 1 <= project.agent_calls < 25


def test_a_crashed_worker_costs_one_episode(project):
    project.agent(
        """
        try:
            open("crashed", "x").close()
        except FileExistsError:
            return solve(task)
        os.kill(os.getpid(), signal.SIGKILL)
        """
    )
    run = project.run(RUN, "-n 2 --okn-fail-under 0")
    run.stdout.fnmatch_lines(["  FAIL the run is incomplete: 11 of 12 planned episodes"])
    assert project.resume(RUN, "--okn-fail-under 0").ret == 0
    assert project.agent_calls == 7


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_workers_end_with_their_controller(project, ending):
    project.agent("time.sleep(0.2)\nsolve(task)")
    run = "--okn-model scripted --okn-repeat 200"
    with started(project, run, "-n 2 --okn-out=run") as process:
        wait_until(lambda: project.agent_calls >= 4)
        getattr(process, ending)()
        calls = project.agent_calls
        output, _ = process.communicate(timeout=120)
    assert wait_until(lambda: not survivors(project))
    assert project.agent_calls <= calls + 10, output
    assert (project.path / "run/report.json").exists() == (ending == "terminate")


@pytest.mark.slow
def test_socket_workers_that_share_the_run_folder(project):
    project.agent()
    with contextlib.ExitStack() as stack:
        workers = []
        for _ in range(2):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            command = [sys.executable, "-c", SOCKET_WORKER, str(listener.fileno())]
            worker = stack.enter_context(subprocess.Popen(command, pass_fds=[listener.fileno()]))
            stack.callback(worker.kill)
            workers.append(
                f"--tx socket=127.0.0.1:{listener.getsockname()[1]}//chdir={project.path}"
            )
        project.run(RUN, "--dist load", *workers).assert_outcomes(passed=6, failed=6)
    project.run(RUN, out="serial")
    assert grades(project, "run") == grades(project, "serial")
