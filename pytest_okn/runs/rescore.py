"""Grading a saved run again, with today's scorer and controls. No model is called."""

import contextlib
import functools
import json
from collections import defaultdict
from collections.abc import Container
from pathlib import Path
from typing import Any

from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.stored import now
from pytest_okn.gateway.blame import Classify
from pytest_okn.graph.connect import NO_GRAPH
from pytest_okn.graph.connect import connect
from pytest_okn.graph.source import Source
from pytest_okn.graph.store import MissingData
from pytest_okn.records.reader import corpus_of
from pytest_okn.records.reader import read_records
from pytest_okn.records.record import Record
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.grader import Grader
from pytest_okn.runs.harness import NotRun
from pytest_okn.runs.manifest import Manifest
from pytest_okn.runs.manifest import Plan
from pytest_okn.runs.options import Options
from pytest_okn.runs.question import Question
from pytest_okn.runs.result import Result
from pytest_okn.runs.result import results_in
from pytest_okn.runs.runner import Alarm
from pytest_okn.runs.start import RunStart
from pytest_okn.runs.start import versions
from pytest_okn.runs.stop_rules import StopRules
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError


class SavedRun:
    """The run that is to be rescored: what it asked, and how it was set up."""

    def __init__(self, path: Path) -> None:
        self.folder = RunFolder(path)
        self.manifest = self.folder.read_manifest()
        self.ids: dict[tuple[str, str, str | None], list[EpisodeId]] = defaultdict(list)
        for each in self.manifest.plan.episodes:
            self.ids[each.corpus, each.record, each.case].append(each)

    def bench(self, options: Options) -> Bench:
        """Return the models, graphs and tools for a rescoring, with the saved run's settings.

        Saved answer keys are reused, so only a new query needs the graphs.
        """
        options, endpoint = _as_it_was_run(options, self.manifest), self.manifest.settings.endpoint
        graphs = options.load_profile().sparql
        source: Source = NO_GRAPH
        if endpoint != NO_GRAPH.name or graphs.endpoint or graphs.data:
            try:
                source = connect(graphs)
            except InputError as error:
                source = MissingData(endpoint, str(error))
        return Bench(options, source=source)

    def record_paths(self, root: Path) -> list[Path]:
        """Return the files of the run's records that still exist."""
        paths = (root / file for file in self.manifest.plan.files)
        if existing := [path.resolve() for path in paths if path.exists()]:
            return existing
        raise InputError(
            f"--okn-rescore: none of the run's records is under {root}. "
            "Run this in the project that made it."
        )

    def episode_ids(self, record: Record, models: Container[str]) -> list[EpisodeId]:
        """Return the episodes that the run planned for a record, by those models."""
        planned = self.ids.get((record.corpus, record.name, record.case), [])
        return [each for each in planned if each.model in models]

    @functools.cached_property
    def misses(self) -> dict[EpisodeId, Result]:
        """The saved report's results that are not correct. Empty if the report is unreadable."""
        with contextlib.suppress(InputError, OSError, AttributeError, TypeError, ValueError):
            report = json.loads(self.folder.report_path.read_bytes())
            results = results_in(report, self.folder.report_path)
            return {each.id: each for each in results if each.verdict != "correct"}
        return {}


class Rescorer:
    """Gives a new run folder the episodes of a saved run, and grades them again."""

    def __init__(
        self, bench: Bench, folder: RunFolder, saved: SavedRun, classify: Classify
    ) -> None:
        self.bench = bench
        self.folder = folder
        self.stop_rules = StopRules(folder.scratch, bench.options.max_usd, bench.options.max_errors)
        self._saved = saved
        self._earlier, self._manifest = saved.folder, saved.manifest
        self._grader = Grader(bench.options, folder, self.stop_rules, classify)

    def open(self, plan: Plan) -> RunStart:
        """Copy the saved run into the new folder. Its keys carry over, by their queries' hashes."""
        asked = self._manifest.plan.questions
        questions = {
            name: fingerprint | {"question": asked[name]["question"]}
            for name, fingerprint in plan.questions.items()
        }
        # A record that is gone or broken leaves the run partial, not smaller.
        lost = self._lost_episodes()
        questions |= {each.question: asked[each.question] for each in lost}
        update = {"questions": questions, "episodes": [*plan.episodes, *lost]}
        graphs = self.bench.source.name
        manifest = self._manifest.model_copy(
            update={
                "plan": plan.model_copy(update=update),
                "versions": self._manifest.versions | {"rescored with": versions()["pytest-okn"]},
                "rescored": now(),
                "rescored_on": graphs if graphs != self._manifest.settings.endpoint else None,
            }
        )
        for episode_id in plan.episodes:
            self._earlier.tries(episode_id)  # refuses a newer format
        self.folder.copy_from(self._earlier)
        self.folder.write_manifest(manifest)
        self.stop_rules.release(0)
        names = dict.fromkeys(each.question for each in lost)
        return RunStart(manifest, remarks=[f"{name} is gone or cannot be read" for name in names])

    def _lost_episodes(self) -> list[EpisodeId]:
        readable = set()
        options = self.bench.options
        for path in self._saved.record_paths(options.root):
            with contextlib.suppress(InputError):
                for record in read_records(path, corpus_of(path, options.root)):
                    self.bench.question(record)
                    readable.add((record.corpus, record.name, record.case))
        lost = (ids for name, ids in self._saved.ids.items() if name not in readable)
        return [each for ids in lost for each in ids if each.model in options.model]

    def result(self, question: Question[Any], episode_id: EpisodeId, alarm: Alarm) -> Result:
        """Grade a saved episode again. Raises ``NotRun`` if the saved run lacks it."""
        tries = self.folder.tries(episode_id, question.episode_type)
        if not tries:
            raise NotRun(f"{self._earlier.path} has no such episode")
        asked = self._manifest.plan.questions[episode_id.question]["question"]
        try:
            if tries[-1].episode is None:
                raise InputError(f"{tries[-1].path.name} is damaged. Resume the run first.")
            if asked != question.record.fingerprint()["question"]:
                raise InputError(
                    f"the question in {question.record.path.name} has changed, so the saved "
                    "episode answers another one. Restore it, or run the record again."
                )
            self._grader.prepare(question)
        except (EpisodeError, InputError) as error:
            return self._grader.failed(question, episode_id, tries, error)
        return self._grader.graded(question, episode_id, tries)


def _as_it_was_run(options: Options, manifest: Manifest) -> Options:
    """Return ``options`` with the saved run's settings, and its graphs unless others are given."""
    settings, graphs = manifest.settings, manifest.graphs
    if unknown := [name for name in options.model if name not in settings.models]:
        raise InputError(
            f"--okn-rescore: the run has no model {unknown[0]}. It has: "
            f"{', '.join(settings.models)}. Leave out --okn-model for all of them."
        )
    if "keys" in options.model_fields_set and options.keys != settings.keys:
        raise InputError(
            f"--okn-rescore keeps the run's {settings.keys} keys. Leave out --okn-keys."
        )
    update: dict[str, Any] = {
        "model": options.model or list(settings.models),
        "budget_server": settings.budget_server_s,
        "budget_usd": settings.budget_usd,
        "extractor": settings.extractor,
        "judge": settings.judge,
        "keys": settings.keys,
    }
    given = options.model_fields_set
    if not given & {"profile", "endpoint", "data"}:
        update["profile"], update["endpoint"] = graphs["profile"], graphs["endpoint"]
        update["data"] = [options.root / path for path in graphs["data"]]
    if "controls" not in given and graphs["controls"]:
        update["controls"] = options.root / graphs["controls"]
    update |= {name: graphs.get(name) for name in options.grading_options().keys() - given}
    return options.model_copy(update=update)
