"""Running each episode of a run once, and saving it whatever happens."""

import contextlib
import functools
from typing import Any

from pytest_okn.agents.baseline import names_a_baseline
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Spend
from pytest_okn.core.offer import Offer
from pytest_okn.gateway.blame import Classify
from pytest_okn.gateway.blame import classify
from pytest_okn.gateway.blame import faults_of_calls
from pytest_okn.gateway.inquiry import Inquiry
from pytest_okn.gateway.inquiry import awaits_evidence
from pytest_okn.graph.source import EndpointError
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.folder import Try
from pytest_okn.runs.grader import Grader
from pytest_okn.runs.question import Question
from pytest_okn.runs.result import Result
from pytest_okn.runs.result import faults_met
from pytest_okn.runs.runner import Alarm
from pytest_okn.runs.stop_rules import KEYS
from pytest_okn.runs.stop_rules import StopRules
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.processes import interrupts_deferred


class NotRun(Exception):
    """The episode was planned, and has not been started. The message says why."""


class Harness:
    """Sees that each episode is in the run's folder, running it if need be, and has it graded."""

    def __init__(self, bench: Bench, folder: RunFolder, classify: Classify = classify) -> None:
        self.bench = bench
        self.folder = folder
        self.stop_rules = StopRules(folder.scratch, bench.options.max_usd, bench.options.max_errors)
        self.next_episode: tuple[Question[Any], EpisodeId] | None = None  # after the current one
        self._options = bench.options
        self._classify = classify
        self._grader = Grader(bench.options, folder, self.stop_rules, classify)

    def result(self, question: Question[Any], episode_id: EpisodeId, alarm: Alarm) -> Result:
        """Return an episode's graded result, running it first unless it is already saved."""
        tries = self.folder.tries(episode_id, question.episode_type)
        if tries:
            tries[-1] = self._with_evidence(tries[-1], len(tries))
        is_due = not self.is_finished(tries)
        if is_due and (reason := self._reason_to_stop()):
            raise NotRun(f"the run stopped early: {reason}")
        try:
            self._prepare(question)
            if is_due:
                self.bench.backends.require_same_data()
                tries.append(self._run(question, episode_id, tries, alarm))
        except (EpisodeError, InputError) as error:
            return self._grader.failed(question, episode_id, tries, error)
        result = self._grader.graded(question, episode_id, tries)
        if is_due:
            self._count(result, tries[-1])
            if (episode := tries[-1].episode) and (why := self.bench.models.uncounted(episode)):
                self.stop_rules.stop(why)
        return result

    def is_finished(self, tries: list[Try]) -> bool:
        """Return whether an episode's last saved execution counts, so that it is not run again.

        It does not if it is damaged, ended in an error, or met an outage in a run that retries
        those.
        """
        if not (tries and tries[-1].episode and tries[-1].is_final):
            return False
        if self._options.rerun_outages:
            with contextlib.suppress(Exception):  # a hook's bug shows when the episode is graded
                episode = tries[-1].episode
                faults = faults_of_calls(
                    episode.calls, self.folder.offer_of(episode), self._classify
                )
                return not any(fault.is_outage for fault in faults_met(episode, faults))
        return True

    def _reason_to_stop(self) -> str | None:
        if not self.folder.is_claimed:
            return "its controlling process is gone"
        return self.stop_rules.reason_to_stop()

    def _prepare(self, question: Question[Any]) -> None:
        try:
            self._grader.prepare(question)
        except EpisodeError as error:
            if isinstance(error.__cause__, EndpointError):  # a broken record stops no others
                self.stop_rules.count(KEYS, question.record.path, str(error))
            raise
        except OSError as error:
            raise self._cannot_save(error) from error

    def _count(self, result: Result, latest: Try) -> None:
        trouble = None
        if result.verdict == "error":
            trouble = result.message
        elif result.met_outage and result.verdict != "correct":
            trouble = next(str(fault) for fault in result.upstream if fault.is_outage)
        self.stop_rules.count(result.model, latest.path, trouble, latest.spend.usd)

    def _run(
        self, question: Question[Any], episode_id: EpisodeId, tries: list[Try], alarm: Alarm
    ) -> Try:
        runner = self.bench.runner(question, episode_id)
        tools = self.bench.tools(question, episode_id, another_follows=self._server_is_next())
        failed = tries[-1].episode if tries and not tries[-1].is_final else None
        reply = question.reusable_reply(failed) if failed else None
        number = len(tries) + 1
        is_baseline = names_a_baseline(episode_id.model)
        if not is_baseline:  # a baseline costs nothing to run again
            runner.keep = functools.partial(self._keep, number)
        reviewed = None
        try:
            if reply is None:
                runner.run(tools, alarm)
                self.stop_rules.stop_for(runner.stop)
                reply = runner.episode()
            if self._options.reviewers and reply.status == "finished":
                unknown = {"review_spend": dict.fromkeys(self._options.reviewers, Spend())}
                self._keep(number, question.interrupted(reply).model_copy(update=unknown))
            reviewed = question.review(reply) if reply.status == "finished" else reply
        finally:  # on Ctrl-C too, for what it has cost
            with interrupts_deferred():
                episode = reviewed or question.interrupted(reply or runner.episode())
                try:
                    if reply is None and not is_baseline and awaits_evidence(episode.calls):
                        self.folder.save_unfinished(episode, number)  # a resume will gather it
                    else:
                        saved = self.folder.save(episode, number)
                    if runner.offer:
                        self.folder.save_offer(runner.offer)
                except OSError as error:
                    raise self._cannot_save(error) from error
        return saved

    def _with_evidence(self, latest: Try, number: int) -> Try:
        """Return a saved episode, after checking failed calls that a stopped run left unchecked.

        The checks tell an outage from a bad query, call no model, and are saved with the episode's
        ``number``th execution. If the tools do not start, the failures count as outages until the
        next resume.
        """
        episode = latest.episode
        is_draft = latest.path.parent.name != "episodes"
        if episode and latest.is_final and is_draft and awaits_evidence(episode.calls):
            with contextlib.suppress(EpisodeError, InputError, OSError):
                with self.bench.backends.under_test(episode.id.tools) as backend:
                    calls = Inquiry(backend, episode.calls).with_evidence()
                return self.folder.save(episode.model_copy(update={"calls": calls}), number)
        return latest

    def _keep(self, number: int, episode: Episode, offer: Offer | None = None) -> None:
        with contextlib.suppress(OSError):  # a full disk is reported when the episode is saved
            self.folder.save_unfinished(episode, number)
            if offer and episode.status != "error":
                self.folder.save_offer(offer)

    def _server_is_next(self) -> bool:
        if not (self.bench.profile.server and self.next_episode):
            return False
        question, id = self.next_episode
        return question.uses_tools and not names_a_baseline(id.model) and not self.folder.tries(id)

    def _cannot_save(self, error: OSError) -> EpisodeError:
        """Stop the run, and return the error to raise.

        Episodes that cannot be kept are not worth paying for.
        """
        reason = f"cannot write to {self.folder.path}: {error.strerror or error}"
        self.stop_rules.stop(reason)
        return EpisodeError(f"{reason}. Make room, then resume.")
