"""``--okn-replay``: one item for each distinct episode of a run. It needs no model."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from pytest_okn.adapter.command import as_usage_error
from pytest_okn.replay.findings import Replayed
from pytest_okn.replay.findings import summary
from pytest_okn.replay.recording import Recording
from pytest_okn.replay.recording import Script
from pytest_okn.replay.replayer import Replayer
from pytest_okn.report.document import Code
from pytest_okn.report.document import Section
from pytest_okn.report.markdown import render_markdown
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.options import Options
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import write_atomically
from pytest_okn.util.groups import grouped
from pytest_okn.util.secrets import redact
from pytest_okn.util.secrets import redact_json
from pytest_okn.util.text import printable

_PROPERTY = "okn_replay"


class CallBroke(Exception):
    """The server no longer does what the episode needed of it."""


class Replay:
    """The plugin for ``--okn-replay``. It collects from the run, so no record has to be at hand."""

    def __init__(self, config: pytest.Config, options: Options) -> None:
        assert options.replay
        self._config = config
        self._recording = Recording(options.replay, options.root)
        self._bench = Bench(self._recording.with_its_graphs(options))
        config.add_cleanup(self._bench.close)
        self._scripts = self._recording.scripts(self._bench.profile)
        if not config.option.collectonly:
            self._bench.backends.check()
        self._replayer = Replayer(self._bench, self._recording)
        self._another_follows = False
        self._found: dict[str, Replayed] = {}  # by node id
        self._objection = ""

    def replay(self, script: Script) -> Replayed:
        return self._replayer.replay(script, another_follows=self._another_follows)

    def pytest_report_header(self) -> str:
        return _shown(f"okn: {self._heading}")

    @property
    def _heading(self) -> str:
        labels = self._recording.manifest.settings.label, self._bench.options.label
        was, now = (f" (build {label})" if label else "" for label in labels)
        run = self._bench.options.relative(self._recording.run.folder)
        server = self._bench.backends.server_name or "the built-in tools"
        return f"replaying {run}{was} on {server}{now}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> pytest.CollectReport | None:
        if not isinstance(collector, pytest.Session):
            return None
        files: list[pytest.Item | pytest.Collector] = []
        for path, scripts in grouped(self._scripts, lambda each: each.record_path).items():
            nodeid = f"{scripts[0].result.corpus}/{path.name}".removeprefix("./")
            named = {n: s for n, s in _by_name(scripts).items() if self._is_asked_for(path, n)}
            if named:
                files.append(
                    ReplayedRecord.from_parent(
                        collector, path=path, nodeid=nodeid, replay=self, scripts=named
                    )
                )
        return pytest.CollectReport(collector.nodeid, "passed", None, files)

    def _is_asked_for(self, path: Path, name: str) -> bool:
        """Return whether the command line selects the test ``name`` in the file ``path``.

        A command line with no paths or node ids selects every test.
        """
        if self._config.args_source is not pytest.Config.ArgsSource.ARGS:
            return True
        here = self._config.invocation_params.dir
        return any(
            path.resolve().is_relative_to((here / place).resolve())
            and item in ("", name, name.partition("[")[0])
            for place, _, item in (argument.partition("::") for argument in self._config.args)
        )

    def pytest_runtest_protocol(self, nextitem: pytest.Item | None) -> None:
        self._another_follows = nextitem is not None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and (payload := dict(report.user_properties).get(_PROPERTY)):
            self._found[report.nodeid] = Replayed.model_validate_json(str(payload))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(self._config, "workerinput") or not self._found:
            return
        options = self._bench.options
        outages = sum(each.state == "outage" for each in self._found.values())
        if outages > options.max_outage * len(self._found):
            self._objection = (
                f"{outages} of {len(self._found)} items met an outage, over --okn-max-outage "
                f"{options.max_outage:g}. They were not checked: try again when it is over."
            )
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        if options.out:
            section = Section(self._heading, [Code(self._summary())])
            with as_usage_error():
                write_atomically(options.out / "REPLAY.md", render_markdown("Replay", [section]))

    def _summary(self) -> str:
        names = {nodeid: nodeid.partition("::")[2] for nodeid in sorted(self._found)}
        uses = Counter(names.values())
        items = {name if uses[name] == 1 else id: self._found[id] for id, name in names.items()}
        return _shown(f"{summary(items)}\n\n{self._objection}".strip())

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # below pytest's list of failures
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Any:
        # JUnit has each break in full by now. The terminal tells each fault once, below.
        for report in terminalreporter.stats.get("failed", []):
            if (found := self._found.get(report.nodeid)) and found.state == "broken":
                report.longrepr = _shown(found.message(in_full=False))
        result = yield
        if self._found:
            terminalreporter.write_sep("=", "okn replay")
            terminalreporter.write_line(self._summary())
        return result


class ReplayedRecord(pytest.File):
    """Collects the distinct episodes of one record, under the ids that they had in the run."""

    def __init__(self, *, replay: Replay, scripts: dict[str, Script], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._replay = replay
        self._scripts = scripts

    def collect(self) -> Iterator["ReplayItem"]:
        for name, script in self._scripts.items():
            nodeid = f"{self.nodeid}::{name}"
            yield ReplayItem.from_parent(
                self, name=name, nodeid=nodeid, replay=self._replay, script=script
            )


class ReplayItem(pytest.Item):
    """One distinct episode. Selecting any of the attempts that it stands for selects it."""

    def __init__(self, *, replay: Replay, script: Script, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._replay = replay
        self._script = script
        self._found = Replayed()
        for each in script.attempts:
            self.extra_keyword_matches.add(str(each.id))
            facets = each.id.model_dump() | {"tier": each.tier, "arm": each.arm, "kind": each.kind}
            self.add_marker(pytest.mark.okn(**facets))
        if hasattr(self.config.option, "timeout_method"):
            self.add_marker(pytest.mark.timeout(0))  # each call has a deadline of its own

    def setup(self) -> None:
        """Replay here, so that a damaged file or an unusable key shows as an error."""
        if not self.config.option.setuponly:
            try:
                self._found = self._replay.replay(self._script)
            except (EpisodeError, InputError) as error:
                raise pytest.fail.Exception(_shown(f"error: {error}"), pytrace=False) from None

    def runtest(self) -> None:
        found = self._found
        self.user_properties.append((_PROPERTY, redact_json(found.model_dump_json())))
        if found.state == "broken":
            raise CallBroke(found.message(in_full=True))
        if found.state == "outage":
            pytest.xfail(_shown(found.message(in_full=False).partition("\n")[0]))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, CallBroke):
            return _shown(str(excinfo.value))
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _by_name(scripts: list[Script]) -> dict[str, Script]:
    uses = Counter(each.result.label for each in scripts)
    results = ((each.result, each) for each in scripts)
    return {f"{r.record}[{r.label if uses[r.label] == 1 else r.full_label}]": s for r, s in results}


def _shown(text: str) -> str:
    return printable(redact(text))
