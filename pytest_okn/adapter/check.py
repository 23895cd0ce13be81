"""``--okn-check``: one item for each record or case. It needs no model and makes no run folder."""

import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from pytest_okn.adapter.collect import RecordFile
from pytest_okn.adapter.collect import RecordItem
from pytest_okn.adapter.collect import collect_records
from pytest_okn.adapter.command import as_usage_error
from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Outcome
from pytest_okn.checks.findings import describe_keys
from pytest_okn.checks.findings import describe_warnings
from pytest_okn.checks.orphans import find_orphans
from pytest_okn.core.kinds import kind_named
from pytest_okn.records.reader import is_record
from pytest_okn.records.record import Record
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.question import Question
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import counted
from pytest_okn.util.text import printable

_PROPERTY = "okn_check"


class Unsound(Exception):
    """The record breaks a rule."""


class Check:
    """The plugin for ``--okn-check``: it collects the checks, and prints their summary."""

    def __init__(self, config: pytest.Config, bench: Bench) -> None:
        self._config = config
        self._bench = bench
        self._outcomes: dict[str, Outcome] = {}
        self._unchecked = 0

    @functools.cached_property
    def context(self) -> CheckContext:
        return CheckContext(self._bench, self._scratch)

    @functools.cached_property
    def _scratch(self) -> Path:
        """Where xdist's workers share results, so that each query runs once."""
        if workerinput := getattr(self._config, "workerinput", None):
            return Path(workerinput["okn_scratch"])
        folder = tempfile.TemporaryDirectory(prefix="okn-check-", ignore_cleanup_errors=True)
        self._config.add_cleanup(folder.cleanup)
        return Path(folder.name)

    @pytest.hookimpl(tryfirst=True)  # before xdist starts its workers
    def pytest_sessionstart(self) -> None:
        if self._bench.profile.sparql.data and not self._config.option.collectonly:
            with as_usage_error():
                self._bench.source.open()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["okn_scratch"] = str(self._scratch)

    def pytest_report_header(self) -> str:
        return printable(f"okn: checking records on {self._bench.source.name}")

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> RecordFile | None:
        return collect_records(file_path, parent, self._bench.profile.controls, self._items_for)

    def _items_for(self, file: RecordFile, records: list[Record]) -> Iterator["CheckItem"]:
        questions = list(map(self._bench.question, records))
        name = records[0].name
        if not (records[0].case and kind_named(records[0].kind).checks_each_case):
            yield CheckItem.under(file, f"{name}[check]", check=self, questions=questions)
            return
        for each in questions:
            case = each.record.case
            yield CheckItem.under(
                file, f"{name}[{case}-check]", check=self, questions=[each], case=case
            )

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and (payload := dict(report.user_properties).get(_PROPERTY)):
            self._outcomes[report.nodeid] = Outcome.model_validate(payload)
        elif report.failed and is_record(Path(report.fspath)):
            self._unchecked += 1

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # below pytest's list of failures
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Any:
        result = yield
        if self._outcomes:
            self._summarise(terminalreporter)
        return result

    def _summarise(self, terminal: pytest.TerminalReporter) -> None:
        outcomes = [outcome for _, outcome in sorted(self._outcomes.items())]
        bench, options = self._bench, self._bench.options
        orphans = find_orphans((Path(o.path) for o in outcomes), bench.profile, options.root)
        warnings = describe_warnings(
            outcomes, {options.relative(path): finding for path, finding in orphans.items()}
        )
        errors = sum(len(outcome.having("error")) for outcome in outcomes)
        terminal.write_sep("=", "okn check")
        for line in describe_keys(outcomes, with_rows=self._config.get_verbosity() > 0):
            terminal.write_line(_shown(line))
        for warning in warnings:
            terminal.write_line(_shown(warning), yellow=True)
        total = (
            f"Checked {counted(len(outcomes), 'record')} on {bench.source.name}: "
            f"{counted(errors, 'error')}, {counted(len(warnings), 'warning')}."
        )
        if self._unchecked:
            total += f" {self._unchecked} more could not be checked."
        terminal.write_line(_shown(total))


class CheckItem(RecordItem):
    """The pytest item that checks one record file, or one of its cases."""

    def __init__(
        self,
        *,
        check: Check,
        questions: list[Question[Any]],
        case: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._check = check
        self._questions = questions
        self._suffix = f"[{case}]" if case else ""
        record = questions[0].record
        facets = {name: getattr(record, name) for name in ("corpus", "tier", "arm", "kind")}
        self.add_marker(pytest.mark.okn(record=record.name, case=case, **facets))
        if hasattr(self.config.option, "timeout_method"):
            self.add_marker(pytest.mark.timeout(0))  # each query has a deadline of its own

    def runtest(self) -> None:
        outcome = self._check.context.check(self._questions)
        outcome = outcome.model_copy(update={"file": outcome.file + self._suffix})
        self.user_properties.append((_PROPERTY, outcome.model_dump(mode="json")))
        if errors := outcome.having("error"):
            name = self.path.name + self._suffix
            raise Unsound("\n".join(error.describe(name) for error in errors))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, Unsound):
            return _shown(str(excinfo.value))
        return super().repr_failure(excinfo, style)


def _shown(text: str) -> str:
    return printable(redact(text))
