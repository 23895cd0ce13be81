"""The plugin that collects and runs episodes, in every process of a run."""

import contextlib
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from pytest_okn.adapter.collect import RecordFile
from pytest_okn.adapter.collect import collect_records
from pytest_okn.adapter.item import EpisodeItem
from pytest_okn.core.files import write_atomically
from pytest_okn.core.interrupts import handling
from pytest_okn.records.record import Record
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.harness import Harness
from pytest_okn.runs.manifest import Plan


class Benchmark:
    def __init__(self, config: pytest.Config, harness: Harness) -> None:
        self._config = config
        self._harness = harness
        self._workerinput = getattr(config, "workerinput", None)
        option = config.option
        self.is_dry_run = bool(
            option.collectonly
            or option.setuponly
            or option.setupplan
            or option.showfixtures
            or option.show_fixtures_per_test
        )

    def pytest_sessionstart(self) -> None:
        stack = contextlib.ExitStack()
        self._config.add_cleanup(stack.close)
        # CI cancels a job with SIGTERM; as Ctrl-C, it leaves a partial report.
        stack.enter_context(handling(signal.SIGTERM, signal.default_int_handler))
        if self._workerinput and not self.is_dry_run:
            folder = RunFolder(Path(self._workerinput["okn_folder"]))
            if not folder.is_claimed:
                raise pytest.UsageError(f"this worker cannot see {folder.path}. Share that folder.")
            stack.enter_context(folder.joined())
            self._harness.attach(folder)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> RecordFile | None:
        return collect_records(file_path, parent, self._harness.profile.controls, self._items_for)

    def _items_for(self, file: RecordFile, records: list[Record]) -> Iterator[EpisodeItem]:
        for exam in map(self._harness.exam, records):
            for episode_id in self._harness.episode_ids(exam):
                name = f"{exam.record.name}[{episode_id.label}]"
                yield EpisodeItem.under(
                    file, name, harness=self._harness, exam=exam, episode_id=episode_id
                )

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        # A record reached by two arguments must not be paid for twice.
        first = {item.nodeid: item for item in reversed(items) if isinstance(item, EpisodeItem)}
        for item in items:
            if first.get(item.nodeid, item).path != item.path:
                raise pytest.UsageError(
                    f"{item.path} and {first[item.nodeid].path} would be reported as one record. "
                    "Rename one, or give a --rootdir that holds both."
                )
        items[:] = dict.fromkeys(first.get(item.nodeid, item) for item in items)

    @pytest.hookimpl(tryfirst=True)  # before xdist tells the controller
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._workerinput and not self.is_dry_run:
            write_atomically(self.plan_path, self.plan(session).model_dump_json())

    @property
    def plan_path(self) -> Path:
        """Where xdist's workers leave the plan for the controller, which collects nothing."""
        return self._harness.folder.scratch / "plan.json"

    def plan(self, session: pytest.Session) -> Plan:
        items = [i for i in session.items if isinstance(i, EpisodeItem) and i.is_planned]
        records = {item.episode_id.question: item.exam.record for item in items}
        return Plan(
            questions={name: record.fingerprint() for name, record in records.items()},
            files=sorted({self._harness.options.relative(each.path) for each in records.values()}),
            episodes=[item.episode_id for item in items],
        )
