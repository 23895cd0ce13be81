"""The plugin that collects and runs episodes, in every process of a run."""

import contextlib
import signal
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pytest

from pytest_okn.adapter.collect import RecordFile
from pytest_okn.adapter.collect import collect_records
from pytest_okn.adapter.command import as_usage_error
from pytest_okn.adapter.item import EpisodeItem
from pytest_okn.core.question_info import QuestionInfo
from pytest_okn.core.tools import Fault
from pytest_okn.core.tools import ToolCall
from pytest_okn.gateway.blame import classify
from pytest_okn.records.record import Record
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.harness import Harness
from pytest_okn.runs.manifest import Plan
from pytest_okn.runs.rescore import Rescorer
from pytest_okn.runs.rescore import SavedRun
from pytest_okn.util.files import write_atomically
from pytest_okn.util.processes import handling


class Benchmark:
    """Makes an item of each episode, and gets its result when pytest runs it."""

    def __init__(self, config: pytest.Config, bench: Bench, saved: SavedRun | None) -> None:
        self.bench = bench
        self._config = config
        self._saved = saved  # for a rescoring
        self._harness: Harness | Rescorer | None = None  # a dry run has no folder, and so none
        self._workerinput = getattr(config, "workerinput", None)
        self._questions: list[QuestionInfo] = []  # before any are deselected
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
            self.start(folder)

    def start(self, folder: RunFolder) -> None:
        """Have the episodes go to ``folder``, which the controlling process has claimed."""
        if self._saved:
            self._harness = Rescorer(self.bench, folder, self._saved, self._classify)
        else:
            self._harness = Harness(self.bench, folder, self._classify)

    @property
    def harness(self) -> Harness | Rescorer:
        assert self._harness, "start() comes first"
        return self._harness

    def _classify(self, call: ToolCall) -> Fault | None:
        custom = self._config.hook.pytest_okn_classify_call(call=call, config=self._config)
        if custom is None:
            return classify(call)
        return None if custom == "fine" else Fault.model_validate(custom)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> RecordFile | None:
        return collect_records(file_path, parent, self.bench.profile.controls, self._items_for)

    def _items_for(self, file: RecordFile, records: list[Record]) -> Iterator[EpisodeItem]:
        bench, saved, harness = self.bench, self._saved, self._harness
        self._questions += [record.info for record in records]
        planned = []
        for record in records:
            question = bench.question(
                record, harness.folder if harness else None, saved.misses if saved else None
            )
            ids = (
                saved.episode_ids(record, bench.options.model)
                if saved
                else bench.episode_ids(question)
            )
            planned += [(question, id) for id in ids]
        uses = Counter(id.label for _, id in planned)
        for question, id in planned:
            name = f"{question.record.name}[{id.label if uses[id.label] == 1 else id.full_label}]"
            yield EpisodeItem.under(file, name, harness=harness, question=question, episode_id=id)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        try:
            self._check_items(items)
        except pytest.UsageError:
            items.clear()  # or xdist would send them to a worker that is leaving, and crash
            raise

    def _check_items(self, items: list[pytest.Item]) -> None:
        # A record reached by two arguments must not be paid for twice.
        first = {item.nodeid: item for item in reversed(items) if isinstance(item, EpisodeItem)}
        for item in items:
            if first.get(item.nodeid, item).path != item.path:
                raise pytest.UsageError(
                    f"{item.path} and {first[item.nodeid].path} would be reported as one record. "
                    "Rename one, or give a --rootdir that holds both."
                )
        items[:] = dict.fromkeys(first.get(item.nodeid, item) for item in items)
        if first and not self.bench.options.rescore:
            with as_usage_error():
                for warning in self.bench.models.check_replies(self._questions):
                    _warn(warning)

    @pytest.hookimpl(tryfirst=True)  # before xdist tells the controller
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._workerinput and not self.is_dry_run:
            write_atomically(self.plan_path, self.plan(session).model_dump_json())

    def pytest_runtest_protocol(self, nextitem: pytest.Item | None) -> None:
        if isinstance(self._harness, Harness):
            follows = nextitem if isinstance(nextitem, EpisodeItem) else None
            self._harness.next_episode = (follows.question, follows.episode_id) if follows else None

    @property
    def plan_path(self) -> Path:
        """Where xdist's workers leave the plan for the controller, which collects nothing."""
        return self.harness.folder.scratch / "plan.json"

    def plan(self, session: pytest.Session) -> Plan:
        """Return the selected episodes, with their records' files and fingerprints."""
        items = [i for i in session.items if isinstance(i, EpisodeItem) and i.is_planned]
        records = {item.episode_id.question: item.question.record for item in items}
        return Plan(
            questions={name: record.fingerprint() for name, record in records.items()},
            files=sorted({self.bench.options.relative(each.path) for each in records.values()}),
            episodes=[item.episode_id for item in items],
        )


def _warn(message: str) -> None:
    try:
        warnings.warn(message, pytest.PytestWarning, stacklevel=1)
    except pytest.PytestWarning:  # under -W error, where it would pass for a crash of pytest
        raise pytest.UsageError(message) from None
