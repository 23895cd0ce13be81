"""One process's part in a run: from a record and an episode's id to its result."""

import contextlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytest_okn.agents.baseline import PREFIX
from pytest_okn.agents.protocol import Agent
from pytest_okn.core.digest import digest
from pytest_okn.core.episode import ALL_TOOLS
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.errors import EpisodeError
from pytest_okn.core.errors import InputError
from pytest_okn.core.grade import Grade
from pytest_okn.core.interrupts import interrupts_deferred
from pytest_okn.gateway.backend import Backend
from pytest_okn.gateway.backends import Backends
from pytest_okn.gateway.blame import classify
from pytest_okn.records.profile import Toolset
from pytest_okn.records.record import Record
from pytest_okn.runs.answer_keys import AnswerKeys
from pytest_okn.runs.brakes import Brakes
from pytest_okn.runs.cast import Cast
from pytest_okn.runs.cast import baseline_model
from pytest_okn.runs.exam import Context
from pytest_okn.runs.exam import Exam
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.folder import Try
from pytest_okn.runs.kinds import exam_for
from pytest_okn.runs.options import Options
from pytest_okn.runs.result import Classify
from pytest_okn.runs.result import Result
from pytest_okn.runs.result import UpstreamFault
from pytest_okn.runs.result import error_grade
from pytest_okn.runs.result import result_of
from pytest_okn.runs.result import settle
from pytest_okn.runs.result import upstream_faults
from pytest_okn.runs.sitting import Alarm
from pytest_okn.runs.sitting import Sitting
from pytest_okn.runs.sitting import describe
from pytest_okn.sparql.connect import connect
from pytest_okn.sparql.source import EndpointError


class NotRun(Exception):
    """The episode was planned, and has not been started. The message says why."""


class Harness:
    folder: RunFolder  # these two are set by attach()
    brakes: Brakes

    def __init__(
        self,
        options: Options,
        custom_agent: Callable[[str], Agent | None] = lambda name: None,
        classify: Classify = classify,
    ) -> None:
        self.options = options
        self.profile = options.load_profile()
        self.source = connect(self.profile.sparql)
        self.backends = Backends(self.profile, self.source)
        self.cast = Cast(options, self.profile, custom_agent)
        self._keys = AnswerKeys(self.source, self.profile.sparql)
        self._classify = classify

    def attach(self, folder: RunFolder) -> None:
        self.folder = folder
        self.brakes = Brakes(folder.scratch, self.options.max_usd, self.options.max_errors)
        self._keys.folder = folder.keys

    def close(self) -> None:
        self.backends.close()

    def default_paths(self) -> list[Path]:
        """Where the records are, unless the command names some."""
        return self.profile.corpora

    def exam(self, record: Record) -> Exam[Any]:
        context = Context(self.options, self.profile, self._keys, self.cast.supporting)
        return exam_for(record, context)

    def episode_ids(self, exam: Exam[Any]) -> list[EpisodeId]:
        options, record = self.options, exam.record
        toolsets = options.tools if exam.uses_tools else [ALL_TOOLS]
        hints = options.kg_hint if exam.uses_tools else ["tags"]
        return [
            EpisodeId(
                corpus=record.corpus,
                record=record.name,
                case=record.case,
                model=model,
                tools=tools,
                kg_hint=hint,
                attempt=attempt + 1,
            ).slimmed()
            for model, tools, hint, attempt in itertools.product(
                options.model, toolsets, hints, range(options.repeat)
            )
        ]

    def result(self, exam: Exam[Any], episode_id: EpisodeId, alarm: Alarm) -> Result:
        """Replay the episode if the folder has it, else run it; then grade it."""
        tries = self.folder.tries(episode_id)
        is_due = not (tries and tries[-1].is_final)
        if is_due and (reason := self._reason_to_stop()):
            raise NotRun(f"the run stopped early: {reason}")
        try:
            self._prepare(exam)
            if is_due:
                tries.append(self._run(exam, episode_id, tries, alarm))
        except (EpisodeError, InputError) as error:
            return self.failure(exam, episode_id, tries, error)
        result = self.graded(exam, episode_id, tries)
        if is_due:
            self._count(result, tries[-1])
        return result

    def graded(self, exam: Exam[Any], episode_id: EpisodeId, tries: list[Try]) -> Result:
        episode = tries[-1].episode
        assert episode
        faults: list[UpstreamFault] = []
        grade: Grade
        try:
            faults = upstream_faults(exam.record, episode, self._classify)
            if episode.status == "error":
                raise EpisodeError(episode.reason)
            grade = settle(exam.grade(episode), episode, faults, self.options)
        except Exception as error:  # a bug in a grader or a hook is never a verdict
            grade = error_grade(exam.record, describe(error))
        return result_of(exam.record, episode_id, grade, tries, faults, self.options)

    def failure(
        self, exam: Exam[Any], episode_id: EpisodeId, tries: list[Try], error: Exception
    ) -> Result:
        grade = error_grade(exam.record, describe(error))
        return result_of(exam.record, episode_id, grade, tries, [], self.options)

    def _reason_to_stop(self) -> str | None:
        if not self.folder.is_claimed:
            return "its controlling process is gone"
        return self.brakes.reason_to_stop()

    def _prepare(self, exam: Exam[Any]) -> None:
        try:
            exam.prepare()
        except EpisodeError as error:
            if isinstance(error.__cause__, EndpointError):  # a broken record stops no others
                self.brakes.count("keys", digest(exam.record.path), str(error))
            raise
        except OSError as error:
            raise self._cannot_save(error) from error

    def _count(self, result: Result, latest: Try) -> None:
        trouble = None
        if result.verdict == "error":
            trouble = result.message
        elif result.met_outage and result.verdict != "correct":
            trouble = str(result.upstream[0])
        self.brakes.count("keys", "", None)
        self.brakes.count(result.model, digest(latest.path), trouble, latest.spend.usd)

    def _run(self, exam: Exam[Any], episode_id: EpisodeId, tries: list[Try], alarm: Alarm) -> Try:
        sitting, tools = self._seat(exam, episode_id)
        reply = _reusable_reply(tries[-1].episode) if tries else None
        reviewed = None
        try:
            if reply is None:
                sitting.run(tools, alarm)
                reply = sitting.episode()
            reviewed = exam.review(reply) if reply.status == "finished" else reply
        finally:  # on Ctrl-C too, for what it has cost
            with interrupts_deferred():
                episode = reviewed or exam.interrupted(reply or sitting.episode())
                try:
                    saved = self.folder.save(episode, len(tries) + 1)
                except OSError as error:
                    raise self._cannot_save(error) from error
        return saved

    def _seat(
        self, exam: Exam[Any], episode_id: EpisodeId
    ) -> tuple[Sitting, contextlib.AbstractContextManager[Backend | None]]:
        tools: contextlib.AbstractContextManager[Backend | None]
        if episode_id.model.startswith(PREFIX):
            agent = exam.baseline(episode_id.model.removeprefix(PREFIX))
            assert agent, "an item with no such baseline is skipped"
            model, toolset = baseline_model(episode_id.model, agent), Toolset()
            tools = self.backends.builtin()
        else:
            model = self.cast.under_test(episode_id.model)
            toolset = self.profile.toolset(episode_id.tools)
            tools = self.backends.under_test(episode_id.tools)
        sitting = Sitting(episode_id, model, exam.brief(episode_id.kg_hint), toolset, self.options)
        return sitting, tools if exam.uses_tools else contextlib.nullcontext()

    def _cannot_save(self, error: OSError) -> EpisodeError:
        """Stop the run: episodes that cannot be kept are not worth paying for."""
        reason = f"cannot write to {self.folder.path}: {error.strerror or error}"
        self.brakes.stop(reason)
        return EpisodeError(f"{reason}. Make room, then resume.")


def _reusable_reply(failed: Episode | None) -> Episode | None:
    """If only a try's review failed, its reply is not paid for again."""
    if failed is None or failed.review is None:
        return None
    return failed.model_copy(
        update={"status": "finished", "reason": None, "review_spend": {}, "reply_reused": True}
    )
