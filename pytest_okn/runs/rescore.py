"""Grading a saved run again, with today's scorer and controls. No model is called."""

import contextlib
from collections import defaultdict
from pathlib import Path
from typing import Any

from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.stored import now
from pytest_okn.records.reader import corpus_of
from pytest_okn.records.reader import read_records
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.harness import Harness
from pytest_okn.runs.harness import NotRun
from pytest_okn.runs.manifest import Manifest
from pytest_okn.runs.manifest import Plan
from pytest_okn.runs.options import Options
from pytest_okn.runs.question import Question
from pytest_okn.runs.result import Classify
from pytest_okn.runs.result import Result
from pytest_okn.runs.runner import Alarm
from pytest_okn.runs.start import RunStart
from pytest_okn.runs.start import versions
from pytest_okn.sparql.connect import NO_GRAPH
from pytest_okn.sparql.source import Source
from pytest_okn.sparql.store import MissingData
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError


class Rescorer(Harness):
    """Takes its episodes from the earlier run. Keys carry over, filed under their query's hash."""

    def __init__(self, options: Options, earlier: Path, classify: Classify) -> None:
        self._earlier = RunFolder(earlier)
        self._manifest = self._earlier.read_manifest()
        super().__init__(_as_it_was_run(options, self._manifest), classify=classify)
        self._ids: dict[tuple[str, str, str | None], list[EpisodeId]] = defaultdict(list)
        for each in self._manifest.plan.episodes:
            if each.model in self.options.model:
                self._ids[each.corpus, each.record, each.case].append(each)

    def _connect(self) -> Source:
        """The saved keys serve unchanged records, so missing data matters only to a new query."""
        try:
            return super()._connect()
        except InputError as error:
            return MissingData(self._manifest.settings.endpoint, str(error))

    def _needs_no_graph(self) -> bool:
        had_none = self._manifest.settings.endpoint == NO_GRAPH.name
        return had_none and not (self.profile.sparql.endpoint or self.profile.sparql.data)

    def default_paths(self) -> list[Path]:
        paths = (self.options.root / file for file in self._manifest.plan.files)
        if existing := [path.resolve() for path in paths if path.exists()]:
            return existing
        raise InputError(
            f"--okn-rescore: none of the run's records is under {self.options.root}. "
            "Run this in the project that made it."
        )

    def episode_ids(self, question: Question[Any]) -> list[EpisodeId]:
        return self._ids[question.record.corpus, question.record.name, question.record.case]

    def open(self, plan: Plan) -> RunStart:
        asked = self._manifest.plan.questions
        questions = {
            name: fingerprint | {"question": asked[name]["question"]}
            for name, fingerprint in plan.questions.items()
        }
        # A record that is gone or broken leaves the run partial, not smaller.
        lost = self._lost_episodes()
        questions |= {each.question: asked[each.question] for each in lost}
        update = {"questions": questions, "episodes": [*plan.episodes, *lost]}
        graphs = self.source.name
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
        for path in self.default_paths():
            with contextlib.suppress(InputError):
                for record in read_records(path, corpus_of(path, self.options.root)):
                    self.question(record)
                    readable.add((record.corpus, record.name, record.case))
        return [each for name, ids in self._ids.items() if name not in readable for each in ids]

    def result(self, question: Question[Any], episode_id: EpisodeId, alarm: Alarm) -> Result:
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
            question.prepare()
            self._keep_key_text(question)
        except (EpisodeError, InputError) as error:
            return self.failure(question, episode_id, tries, error)
        return self.graded(question, episode_id, tries)


def _as_it_was_run(options: Options, manifest: Manifest) -> Options:
    """``options``, with the run's settings; and its graphs, unless they name others."""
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
