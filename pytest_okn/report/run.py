"""A run, as ``report.json`` holds it."""

import json
from dataclasses import dataclass
from dataclasses import replace
from pathlib import Path
from typing import Any
from typing import Self

from pytest_okn.core.errors import InputError
from pytest_okn.core.stored import Stored
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.manifest import Manifest
from pytest_okn.runs.result import Result


class RunInfo(Stored):
    """What the report's top-level ``okn`` key holds."""

    manifest: Manifest
    workers: int = 0  # xdist's; 0 for a serial run
    stopped: str | None = None  # why the run stopped early
    gate: list[str] = []


@dataclass(frozen=True)
class Run:
    folder: Path
    info: RunInfo
    results: list[Result]  # in the plan's order, whatever order they ended in

    @classmethod
    def from_report(cls, report: dict[str, Any], info: RunInfo, folder: Path) -> Self:
        # An interrupted test is in the report too, as "passed", but it has no result.
        results = (
            Result.from_stored(entry["okn"], RunFolder(folder).report_path)
            for test in report.get("tests", [])
            for entry in test.get("user_properties", [])
            if "okn" in entry
        )
        by_id = {result.id: result for result in results}
        planned = info.manifest.plan.episodes
        return cls(folder, info, [by_id[each] for each in planned if each in by_id])

    def with_info(self, info: RunInfo) -> Self:
        return replace(self, info=info)

    @property
    def planned(self) -> int:
        return len(self.info.manifest.plan.episodes)

    @property
    def missing(self) -> int:
        return self.planned - len(self.results)

    @property
    def errors(self) -> int:
        return sum(result.verdict == "error" for result in self.results)


def load_run(path: Path) -> Run:
    """Read a run folder, or its ``report.json``."""
    folder = RunFolder(path.parent if path.is_file() else path)
    file = path if path.is_file() else folder.report_path
    remedy = "Check the path."
    if folder.manifest_path.exists():
        remedy = f"Write it again with --okn-resume={folder.path}, or with --okn-rescore."
    try:
        report = json.loads(file.read_bytes())
        return Run.from_report(report, RunInfo.from_stored(report["okn"], file), folder.path)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. {remedy}") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is not a pytest-okn report. {remedy}") from error
