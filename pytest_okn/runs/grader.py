"""From an episode's saved tries to its result. No model is called."""

from collections.abc import Sequence
from typing import Any

from pytest_okn.agents.baseline import names_a_baseline
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.grade import Grade
from pytest_okn.core.kinds import kind_named
from pytest_okn.core.tools import Fault
from pytest_okn.gateway.blame import Classify
from pytest_okn.gateway.blame import faults_of_calls
from pytest_okn.gateway.usage import usage_of
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.folder import Try
from pytest_okn.runs.options import Options
from pytest_okn.runs.question import Question
from pytest_okn.runs.result import Result
from pytest_okn.runs.result import Ruling
from pytest_okn.runs.result import facts_of_episode
from pytest_okn.runs.result import ruling_on
from pytest_okn.runs.result import upstream_faults
from pytest_okn.runs.runner import describe
from pytest_okn.runs.stop_rules import StopRules
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.secrets import redact


class Grader:
    """Grades the episodes in one run folder."""

    def __init__(
        self, options: Options, folder: RunFolder, stop_rules: StopRules, classify: Classify
    ) -> None:
        self._options = options
        self._folder = folder
        self._stop_rules = stop_rules
        self._classify = classify
        self._record_files: dict[Question[Any], str] = {}

    def prepare(self, question: Question[Any]) -> None:
        """Get all that grading a question needs, and keep its key's text in the folder."""
        question.prepare()
        if question not in self._record_files:
            name, text = question.record.name, question.key_text()
            self._record_files[question] = self._folder.save_key_text(name, text)

    def graded(self, question: Question[Any], episode_id: EpisodeId, tries: list[Try]) -> Result:
        """Return the result of an episode's latest try."""
        episode = tries[-1].episode
        assert episode
        faults: list[Fault | None] | None = None
        try:
            faults = faults_of_calls(episode.calls, self._folder.offer_of(episode), self._classify)
            if episode.status == "error":
                raise EpisodeError(episode.reason)
            grade = question.grade(episode)
            faults = [fault or grade.faults_found.get(at) for at, fault in enumerate(faults)]
            upstream = upstream_faults(question.record, episode, faults)
            ruling = ruling_on(grade, episode, upstream, self._options)
            return self._result(question, episode_id, grade, tries, faults, ruling)
        except Exception as error:  # a bug in a grader or a hook is never a verdict
            return self.failed(question, episode_id, tries, error, faults)

    def failed(
        self,
        question: Question[Any],
        episode_id: EpisodeId,
        tries: list[Try],
        error: Exception,
        faults: Sequence[Fault | None] | None = None,
    ) -> Result:
        """Return the result of an episode that ``error`` kept from being run or graded."""
        self._stop_rules.stop_for(error)
        message = redact(describe(error))
        grade = Grade(kind=question.record.kind, verdict="error", score=None, message=message)
        return self._result(
            question, episode_id, grade, tries, faults, Ruling("error", message, [])
        )

    def _result(
        self,
        question: Question[Any],
        episode_id: EpisodeId,
        grade: Grade,
        tries: list[Try],
        faults: Sequence[Fault | None] | None,
        ruling: Ruling,
    ) -> Result:
        facts = facts_of_episode(question.record, tries, self._options)
        facts["record_file"] = self._record_files.get(question)
        if faults is not None and (episode := tries[-1].episode):
            facts["upstream"] = upstream_faults(question.record, episode, faults)
            if question.uses_tools and not names_a_baseline(episode_id.model):
                facts["tool_usage"] = usage_of(episode, faults, self._folder.offer_of(episode))
        result_type = kind_named(question.record.kind).result
        result: Result = result_type(**dict(episode_id), **ruling.applied_to(grade), **facts)
        return result
