"""The exam of a record whose answer is prose."""

import contextlib
from pathlib import Path

from pytest_okn.agents.baseline import KEY
from pytest_okn.agents.baseline import PREFIX
from pytest_okn.agents.baseline import ReplyBaseline
from pytest_okn.agents.protocol import Agent
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import KgHint
from pytest_okn.core.errors import InputError
from pytest_okn.core.grade import Grade
from pytest_okn.grading.relations.checker import Checker
from pytest_okn.grading.relations.grade import grade_readings
from pytest_okn.grading.relations.grade import no_answer
from pytest_okn.grading.relations.objects import Unfit
from pytest_okn.grading.thinking import without_thinking
from pytest_okn.records.prose import JsonObject
from pytest_okn.records.prose import ProseRecord
from pytest_okn.records.prose import read_json_object
from pytest_okn.runs.exam import Brief
from pytest_okn.runs.exam import Context
from pytest_okn.runs.exam import Exam
from pytest_okn.runs.review.calls import Consultant
from pytest_okn.runs.review.calls import Ledger
from pytest_okn.runs.review.calls import NoReply
from pytest_okn.runs.review.calls import Role
from pytest_okn.runs.review.calls import spend_by_role
from pytest_okn.runs.review.extractor import Extraction
from pytest_okn.runs.review.grade import Review
from pytest_okn.runs.review.grade import grade_review
from pytest_okn.runs.review.judge import complete_scores
from pytest_okn.runs.sitting import describe

SYSTEM = (
    "You write what the task asks for, from the data packet that comes with it. Nobody can reply "
    "to you, so do not ask anything back. Reply with the finished text and nothing else."
)


class ProseExam(Exam[ProseRecord]):
    def __init__(self, record: ProseRecord, context: Context) -> None:
        super().__init__(record, context)
        self._checker = Checker(record)
        self._ledger: Ledger | None = None  # of the review under way, for Ctrl-C to find

    def prepare(self) -> None:
        options = self.context.options
        if not options.extractor and not options.only_baselines:
            raise InputError(
                "prose records need --okn-extractor. Name the model that is to turn their prose "
                "into typed objects."
            )

    def brief(self, kg_hint: KgHint) -> Brief:
        return Brief(SYSTEM, self.record.assignment)

    def baseline(self, name: str) -> Agent | None:
        reference = self.record.reference
        return ReplyBaseline(reference.prose) if reference and name == KEY else None

    def review(self, episode: Episode) -> Episode:
        """Goes on from the episode's earlier review, if any. ``review_spend`` is what is new."""
        self._ledger = ledger = Ledger(Review.model_validate(episode.review or {}).calls)
        try:
            if prose := prose_of(episode):
                self._consult(prose, ledger, extract=self._given(episode) is None)
        except Exception as error:
            return self._reviewed(episode, ledger, describe(error))
        return self._reviewed(episode, ledger, None)

    def interrupted(self, episode: Episode) -> Episode:
        if episode.status != "finished":
            return episode
        ledger = self._ledger or Ledger(Review.model_validate(episode.review or {}).calls)
        return self._reviewed(episode, ledger, "the review was interrupted")

    def grade(self, episode: Episode) -> Grade:
        prose = prose_of(episode)
        if not prose or episode.status != "finished":
            return no_answer("no_answer: the model wrote nothing")
        return grade_review(self._checker, prose, Review.model_validate(episode.review or {}))

    def grade_file(self, path: Path) -> Grade:
        if path.suffix.lower() in (".md", ".txt"):
            raise InputError(f"{path}: prose needs an extractor. Give its typed objects, as JSON.")
        try:
            objects = self._checker.typed(read_json_object(path))
        except Unfit as error:
            raise InputError(f"{path} does not fit the record's schema: {error}.") from error
        return grade_readings([self._checker.check(objects)])

    def _given(self, episode: Episode) -> JsonObject | None:
        reference = self.record.reference
        return reference.objects if reference and episode.id.model.startswith(PREFIX) else None

    def _reviewed(self, episode: Episode, ledger: Ledger, trouble: str | None) -> Episode:
        self._ledger = None
        review = Review(given=self._given(episode), calls=ledger.calls).model_dump(mode="json")
        update = {"review": review, "review_spend": spend_by_role(ledger.new_calls)}
        ending = {"status": "error", "reason": trouble} if trouble else {}
        return episode.model_copy(update={**update, **ending})

    def _consult(self, prose: str, ledger: Ledger, *, extract: bool) -> None:
        options = self.context.options
        if extract:
            assert options.extractor, "prepare() comes first"
            extractor = self._consultant("extractor", options.extractor)
            Extraction(self._checker, prose, ledger).complete(extractor)
        if options.judge:
            judge = self._consultant("judge", options.judge)
            with contextlib.suppress(NoReply):  # it is in the ledger, and becomes a note
                complete_scores(self._checker, prose, judge, ledger)

    def _consultant(self, role: Role, name: str) -> Consultant:
        return Consultant(role, self.context.model(name), self.context.options.timeout)


def prose_of(episode: Episode) -> str:
    return without_thinking(episode.final_message).strip()
