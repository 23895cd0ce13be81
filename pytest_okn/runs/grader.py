"""From an episode's saved tries to its result. No model is called."""

import functools
from collections.abc import Sequence
from typing import Any

from pytest_okn.agents.baseline import names_a_baseline
from pytest_okn.core.episode import FREE
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Spend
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
from pytest_okn.runs.result import EpisodeFacts
from pytest_okn.runs.result import Result
from pytest_okn.runs.result import Ruling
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
        """Grade the last of an episode's saved executions. Any exception gives an error result."""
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
        facts = self._facts(question, tries, faults)
        result_type = kind_named(question.record.kind).result
        result: Result = result_type(**vars(episode_id), **ruling.applied_to(grade), **vars(facts))
        return result

    def _facts(
        self, question: Question[Any], tries: list[Try], faults: Sequence[Fault | None] | None
    ) -> EpisodeFacts:
        record, episodes = question.record, [each.episode for each in tries if each.episode]
        spend = Spend.total(each.episode.agent_spend if each.episode else Spend() for each in tries)
        roles = sorted({role for episode in episodes for role in episode.review_spend})
        of_all_tries = functools.partial(
            EpisodeFacts,
            tier=record.tier,
            arm=record.arm,
            question_text=record.summary,
            record_id=record.id,
            categories=record.categories,
            record_file=self._record_files.get(question),
            budget_server_s=self._options.budget_server,
            budget_usd=self._options.budget_usd,
            cost_usd=spend.usd,
            cost_complete=spend.complete,
            prices=list(dict.fromkeys(rates for each in episodes for rates in each.prices)),
            tries=len(tries),
            review_spend={
                role: Spend.total(episode.review_spend.get(role, FREE) for episode in episodes)
                for role in roles
            },
        )
        if not (tries and (episode := tries[-1].episode)):
            return of_all_tries()
        usage = None
        if faults is not None and question.uses_tools and not names_a_baseline(episode.id.model):
            usage = usage_of(episode, faults, self._folder.offer_of(episode))
        return of_all_tries(
            upstream=[] if faults is None else upstream_faults(record, episode, faults),
            tool_usage=usage,
            effort=episode.effort,
            resolved_model=episode.resolved_model,
            agent_version=episode.agent_version,
            offer=episode.offer,
            expansion=question.who_expanded(episode),
            last_try=episode.spend,
            input_tokens=episode.input_tokens,
            output_tokens=episode.output_tokens,
            cache_read_tokens=episode.cache_read_tokens,
            cache_write_tokens=episode.cache_write_tokens,
            server_s=None if episode.is_replay else round(episode.server_s, 4),
            wall_s=None if episode.is_replay else round(episode.wall_s, 4),
            waited_s=round(episode.waited_s, 4),
            time_complete=episode.status != "timeout" and not episode.is_cut_short,
            tool_calls=len(episode.calls),
            episode_file=tries[-1].file,
        )
