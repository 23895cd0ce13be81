"""The plugin that owns the run folder: it opens the run, then reports on it and gates it."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from pytest_okn.adapter.benchmark import Benchmark
from pytest_okn.adapter.command import as_usage_error
from pytest_okn.adapter.command import command_line
from pytest_okn.adapter.progress import Progress
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Spend
from pytest_okn.report.build import write_reports
from pytest_okn.report.gates import Gate
from pytest_okn.report.plan import describe_plan
from pytest_okn.report.run import Run
from pytest_okn.report.run import RunInfo
from pytest_okn.report.run import load_run
from pytest_okn.report.run import save_report
from pytest_okn.runs.harness import Harness
from pytest_okn.runs.manifest import Manifest
from pytest_okn.runs.manifest import Plan
from pytest_okn.runs.rescore import Rescorer
from pytest_okn.runs.result import Result
from pytest_okn.runs.result import compared
from pytest_okn.runs.start import claim_folder
from pytest_okn.runs.start import open_run
from pytest_okn.runs.start import preflight
from pytest_okn.util.processes import interrupts_deferred
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import counted
from pytest_okn.util.text import printable

_DECIDED_BY_TESTS = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)


class Tally:
    """Counts a session's other failures and unrun items, which a passing gate must not hide."""

    def __init__(self) -> None:
        self.failures = 0
        self.broken: dict[str, None] = {}  # the ids of what failed, other than episodes
        self._episode_failures = 0
        self._finished = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.failures += report.failed
        is_episode = "okn" in dict(report.user_properties)
        self._episode_failures += report.failed and is_episode
        self._finished += report.when == "teardown"
        if report.failed and not is_episode:
            self.broken[report.nodeid] = None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.broken[report.nodeid] = None

    def objections(self, session: pytest.Session) -> Iterator[str]:
        """Yield the reasons to fail the whole run, other than the episodes' verdicts."""
        # The session's count also has collection errors, and what plugins add, such as coverage.
        if others := max(session.testsfailed, self.failures) - self._episode_failures:
            yield f"broken records or ordinary tests failed: {others}"
        if (unrun := session.testscollected - self._finished) > 0:
            yield f"the session ended with {counted(unrun, 'item')} not run"


class Controller:
    """The plugin of the controlling process: it opens the run, then writes and gates its report."""

    def __init__(self, config: pytest.Config, benchmark: Benchmark) -> None:
        self._config = config
        self._options = benchmark.bench.options
        self._benchmark = benchmark
        self._workers = 0
        self._manifest: Manifest | None = None  # None until the run has opened
        self._earlier: Run | None = None
        self._json_report: dict[str, Any] = {}
        self._results: list[Result] = []
        self._progress: Progress | None = None
        self._tally = Tally()
        config.pluginmanager.register(self._tally, "okn-tally")
        self._summary: list[str] = []
        self._gate: Gate | None = None
        self._resources = contextlib.ExitStack()

    @property
    def _harness(self) -> Harness | Rescorer:
        return self._benchmark.harness

    @pytest.hookimpl(tryfirst=True)  # before xdist starts its workers
    def pytest_sessionstart(self) -> None:
        self._config.add_cleanup(self._resources.close)
        if self._config.getoption("dist", None) == "each":
            raise pytest.UsageError("--dist each would pay for every episode on every worker.")
        with as_usage_error():
            if self._options.compare:
                self._earlier = load_run(self._options.compare)
            if not self._options.rescore:
                preflight(self._benchmark.bench)
            self._benchmark.start(claim_folder(self._options, self._resources))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: list[object]) -> None:
        self._workers = len(specs)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["okn_folder"] = str(self._harness.folder.path)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        if self._manifest is None:
            self._open(Plan.load(self._benchmark.plan_path))

    @pytest.hookimpl(trylast=True)  # after "collected N items"
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._open(self._benchmark.plan(session))

    def _open(self, plan: Plan) -> None:
        if not plan.episodes:
            return
        with as_usage_error():
            if isinstance(self._harness, Rescorer):
                start = self._harness.open(plan)
            else:
                start = open_run(self._harness, plan, command_line(self._config))
        self._manifest = start.manifest
        if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
            for line in describe_plan(start, self._options):
                terminal.write_line(printable(line))
            if not self._options.rescore:
                self._progress = Progress(terminal, start)

    @pytest.hookimpl(specname="pytest_runtest_logreport", tryfirst=True)
    def pytest_runtest_logreport_early(self, report: pytest.TestReport) -> None:
        # What an agent printed or logged goes on to the terminal and to JUnit XML.
        report.sections = [(title, redact(text)) for title, text in report.sections]

    @pytest.hookimpl(trylast=True)  # after the terminal has shown the outcome
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown" and (stored := dict(report.user_properties).get("okn")):
            self._results.append(Result.of_its_kind(stored, self._harness.folder.report_path))
            if self._progress:
                self._progress.count(self._results[-1])
        # xdist would let the other workers go through all that they have queued.
        maxfail = self._config.option.maxfail
        if self._workers and self._manifest and maxfail and self._tally.failures >= maxfail:
            self._harness.stop_rules.stop("-x or --maxfail was reached")

    @pytest.hookimpl(specname="pytest_sessionfinish", tryfirst=True)
    def pytest_sessionfinish_early(self, session: pytest.Session) -> None:
        # Workers would go on starting episodes for the seconds that xdist waits for them.
        if self._manifest and session.exitstatus not in _DECIDED_BY_TESTS:
            is_refused = session.exitstatus == pytest.ExitCode.USAGE_ERROR
            self._harness.stop_rules.stop(
                "its input was refused" if is_refused else "it was interrupted"
            )

    @pytest.hookimpl(optionalhook=True)
    def pytest_json_modifyreport(self, json_report: dict[str, Any]) -> None:
        self._json_report = json_report

    @pytest.hookimpl(trylast=True)  # after xdist has stopped its workers
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._manifest is None:
            if self._options.gated and session.exitstatus == pytest.ExitCode.OK:
                self._gate = Gate(failures=["no episode was selected"], remarks=[])
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
            return
        folder = self._harness.folder
        run = self._compared(self._run_so_far(self._manifest))
        if self._options.gated:
            objections = list(self._tally.objections(session))
            server = self._benchmark.bench.profile.server
            ignore = server.ignore if server else []
            self._gate = Gate.of(run, self._options, self._earlier, objections, ignore)
        else:
            self._gate = Gate.on_outages(run, self._options)
        if gate := self._gate:
            run = run.with_info(
                gate=gate.lines(), gate_failures=gate.headlines, since_earlier=gate.since_earlier
            )
        session.exitstatus = self._exit_status(session, run)
        try:
            self._save(run, session.exitstatus)
            self._summary.append(write_reports([run], folder.path))
        except (KeyboardInterrupt, OSError) as error:
            self._summary.append(
                f"The report could not be finished: {str(error) or 'interrupted'}. "
                "The saved episodes are safe, and resuming writes it again."
            )
            session.exitstatus = session.exitstatus or pytest.ExitCode.INTERRUPTED
        self._summary.append(f"\nRun folder: {folder.path}")
        if not self._options.rescore and session.exitstatus != pytest.ExitCode.USAGE_ERROR:
            self._summary += self._ways_on(run)

    def _ways_on(self, run: Run) -> Iterator[str]:
        resume = command_line(self._config, resume=self._harness.folder.path)
        if run.missing or run.errors:
            cap = ", raise --okn-max-usd" if self._harness.stop_rules.is_spent else ""
            yield f"To go on{cap}: {resume}"
        if outages := sum(result.met_outage for result in run.results):
            flag = "" if self._options.rerun_outages else " --okn-rerun-outages"
            yield f"To rerun the {counted(outages, 'episode')} that met an outage: {resume}{flag}"

    def _run_so_far(self, manifest: Manifest) -> Run:
        folder, stopped = self._harness.folder, self._harness.stop_rules.stopped
        broken = sorted(self._tally.broken)
        info = RunInfo(manifest=manifest, workers=self._workers, stopped=stopped, broken=broken)
        run = Run.of(folder.path, info, self._results)
        self._results = []  # pytest keeps its plugins until the process has ended
        run = run.with_info(offers=folder.offers(result.offer for result in run.results))
        unreported = [each.spend for missing in run.missing for each in folder.tries(missing)]
        return run.with_info(unreported=Spend.total(unreported)) if unreported else run

    def _compared(self, run: Run) -> Run:
        """Return the run after cross-checking its answers, which may cast doubt on an answer key.

        Each result that changes is also updated in the JSON report and in pytest's list of
        failures.
        """
        results = compared(run.results)
        changed = {
            new.id: (old, new)
            for old, new in zip(run.results, results, strict=True)
            if new is not old
        }
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        failures = {
            each.nodeid: each for each in (terminal.getreports("failed") if terminal else ())
        }
        for test in self._json_report.get("tests", []) if changed else ():
            for entry in (each for each in test.get("user_properties", []) if "okn" in each):
                episode = EpisodeId.model_validate(entry["okn"])
                if episode in changed:
                    old, new = changed[episode]
                    entry["okn"] = new.as_stored()
                    if failure := failures.get(test["nodeid"]):
                        shown = printable(old.message), printable(new.message)
                        failure.longrepr = failure.longreprtext.replace(*shown, 1)
        return replace(run, results=results)

    def _save(self, run: Run, status: int) -> None:
        report = self._json_report | {"exitcode": status, "okn": run.info.model_dump(mode="json")}
        with interrupts_deferred():
            save_report(report, self._harness.folder.report_path)
            # The user's own copy was written before the gate, and with nothing redacted.
            if (own := self._config.option.json_report_file) and Path(own).is_file():
                save_report(report, Path(own))

    def _exit_status(self, session: pytest.Session, run: Run) -> int:
        if session.exitstatus not in _DECIDED_BY_TESTS:
            return session.exitstatus
        if self._gate:
            failed = bool(self._gate.failures)
        else:
            failed = bool(session.exitstatus or (self._harness.stop_rules.stopped and run.missing))
        return pytest.ExitCode.TESTS_FAILED if failed else pytest.ExitCode.OK

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # below pytest's list of failures
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Any:
        outcome = yield
        if self._summary:
            terminalreporter.write_sep("=", "okn")
            terminalreporter.write_line(printable(redact("\n".join(self._summary))))
        if self._gate:
            failed = bool(self._gate.failures)
            for line in self._gate.short_lines():
                terminalreporter.write_line(printable(redact(line)), red=failed, green=not failed)
        return outcome
