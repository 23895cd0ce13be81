"""A run, as ``report.json`` holds it."""

import functools
import json
from collections import defaultdict
from collections.abc import Iterable
from collections.abc import Iterator
from dataclasses import dataclass
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any
from typing import Self

from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Spend
from pytest_okn.core.offer import Offer
from pytest_okn.core.stored import Frozen
from pytest_okn.core.stored import Stored
from pytest_okn.report import older_runs
from pytest_okn.runs.changes import Facts
from pytest_okn.runs.changes import facts_of
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.manifest import Manifest
from pytest_okn.runs.result import Result
from pytest_okn.runs.result import results_in
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import write_atomically
from pytest_okn.util.secrets import redact_json
from pytest_okn.util.text import counted

_identity = attrgetter(*EpisodeId.model_fields)


class ChangedCall(Frozen):
    """A call that gave this run another result than it gave an earlier one."""

    words: str
    call: str
    difference: list[str]
    has_new_key: bool  # its question's key changed too, so the data may be the cause
    others: int = 0  # further calls to the tool that differ in the same way

    def __str__(self) -> str:
        remarks = [f"{counted(self.others, 'other call')} likewise"] * bool(self.others)
        remarks += ["the answer key changed too"] * self.has_new_key
        return self.words + f" ({'; '.join(remarks)})" * bool(remarks)


class SinceEarlier(Frozen):
    """What ``--okn-compare`` found, for the top of a report."""

    drops: list[str] = []
    changes: list[str] = []
    calls: list[ChangedCall] = []


class RunInfo(Stored):
    """What the report's top-level ``okn`` key holds."""

    manifest: Manifest
    workers: int = 0  # xdist's; 0 for a serial run
    stopped: str | None = None  # why the run stopped early
    unreported: Spend | None = None  # saved tries of episodes that have no result here
    broken: list[str] = []  # files that could not be collected, and other tests that failed
    gate: list[str] = []  # as it was printed
    gate_failures: list[str] | None = None  # the first line of each
    since_earlier: SinceEarlier | None = None
    offers: dict[str, Offer] = {}  # by the hash that results give

    @property
    def failures(self) -> list[str]:
        """Why the run as a whole failed, in a line for each reason."""
        stored = self.gate_failures
        return older_runs.gate_failures(self.gate) if stored is None else stored


@dataclass(frozen=True)
class Run:
    """A finished or stopped run: its folder, its settings and the result of each episode."""

    folder: Path
    info: RunInfo
    results: list[Result]  # in the plan's order, whatever order they ended in

    @classmethod
    def of(cls, folder: Path, info: RunInfo, results: Iterable[Result]) -> Self:
        """Return the run, with its results put in the plan's order."""
        by_id = {_identity(result): result for result in results}
        planned = map(_identity, info.manifest.plan.episodes)
        return cls(folder, info, [by_id[each] for each in planned if each in by_id])

    def with_info(self, **fields: object) -> Self:
        return replace(self, info=self.info.model_copy(update=fields))

    @property
    def planned(self) -> int:
        return len(self.info.manifest.plan.episodes)

    @property
    def missing(self) -> list[EpisodeId]:
        """The planned episodes that have no result."""
        reported = set(map(_identity, self.results))
        return [
            each for each in self.info.manifest.plan.episodes if _identity(each) not in reported
        ]

    @property
    def offers(self) -> dict[str, list[Offer]]:
        """The tool definitions shown to models, by toolset. Several mean a change mid-run."""
        hashes: dict[str, dict[str, None]] = defaultdict(dict)
        for result in self.results:
            if result.offer and result.offer in self.info.offers and not result.is_baseline:
                hashes[result.tools][result.offer] = None
        return {name: [self.info.offers[each] for each in seen] for name, seen in hashes.items()}

    @functools.cached_property
    def facts(self) -> Facts:
        """The settings, questions, keys and tools that ``changes`` compares between runs."""
        manifest = self.info.manifest
        return facts_of(manifest.settings, manifest.plan, self.results, self.offers)

    @property
    def errors(self) -> int:
        return sum(result.verdict == "error" for result in self.results)


def save_report(report: dict[str, Any], path: Path) -> None:
    """Write report.json, with secrets redacted.

    Each test is written as a line of its own, so that a large report is never in memory as text.
    """

    def lines() -> Iterator[str]:
        head = {name: value for name, value in report.items() if name != "tests"}
        yield f'{json.dumps(head, default=str)[:-1]}, "tests": ['
        for number, test in enumerate(report.get("tests", [])):
            yield f"{',' if number else ''}\n{json.dumps(test, default=str)}"
        yield "\n]}\n"

    write_atomically(path, map(redact_json, lines()))


def load_run(path: Path) -> Run:
    """Read a run folder, or its ``report.json``."""
    folder = RunFolder(path.parent if path.is_file() else path)
    file = path if path.is_file() else folder.report_path
    remedy = "Check the path."
    if folder.manifest_path.exists():
        remedy = f"Write it again with --okn-resume={folder.path}, or with --okn-rescore."
    try:
        report = json.loads(file.read_bytes())
        info = RunInfo.from_stored(report["okn"], file)
        return Run.of(folder.path, info, results_in(report, folder.report_path))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. {remedy}") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is not a pytest-okn report. {remedy}") from error
