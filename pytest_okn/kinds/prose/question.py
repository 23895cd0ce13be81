"""Asking for prose, having it reviewed, and grading it."""

import contextlib
from pathlib import Path

from pytest_okn.agents.baseline import KEY
from pytest_okn.agents.baseline import ReplyBaseline
from pytest_okn.agents.baseline import names_a_baseline
from pytest_okn.agents.protocol import Agent
from pytest_okn.core.condition import Condition
from pytest_okn.core.episode import Episode
from pytest_okn.core.thinking import reply_of
from pytest_okn.core.thinking import without_thinking
from pytest_okn.kinds.prose.calls import Ledger
from pytest_okn.kinds.prose.calls import ModelRole
from pytest_okn.kinds.prose.calls import NoReply
from pytest_okn.kinds.prose.calls import SupportingModel
from pytest_okn.kinds.prose.calls import spend_by_role
from pytest_okn.kinds.prose.checker import Checker
from pytest_okn.kinds.prose.extractor import Extraction
from pytest_okn.kinds.prose.grade import ProseGrade
from pytest_okn.kinds.prose.grade import grade_readings
from pytest_okn.kinds.prose.grade import no_answer
from pytest_okn.kinds.prose.judge import complete_scores
from pytest_okn.kinds.prose.objects import Unfit
from pytest_okn.kinds.prose.record import JsonObject
from pytest_okn.kinds.prose.record import ProseRecord
from pytest_okn.kinds.prose.record import read_json_object
from pytest_okn.kinds.prose.review import Review
from pytest_okn.kinds.prose.review import ReviewedEpisode
from pytest_okn.kinds.prose.review import grade_review
from pytest_okn.kinds.prose.review import review_of
from pytest_okn.records.record import KeyText
from pytest_okn.runs.question import Brief
from pytest_okn.runs.question import Context
from pytest_okn.runs.question import Question
from pytest_okn.runs.runner import describe
from pytest_okn.util.errors import InputError

SYSTEM = (
    "You write what the task asks for, from the data packet that comes with it. Nobody can reply "
    "to you, so do not ask anything back. Reply with the finished text and nothing else."
)


class ProseQuestion(Question[ProseRecord]):
    """Asks a model for a prose record's text, has the text extracted and judged, and grades it."""

    episode_type = ReviewedEpisode

    def __init__(self, record: ProseRecord, context: Context) -> None:
        super().__init__(record, context)
        self._checker = Checker(record)
        self._ledger: Ledger | None = None  # of the review under way, for Ctrl-C to find

    def prepare(self) -> None:
        options = self.context.options
        if not options.extractor and not options.only_baselines:
            raise InputError(
                "prose records need --okn-extractor. Name the model that is to turn their prose "
                "into typed objects, in a new run."
            )

    def brief(self, condition: Condition) -> Brief:
        return Brief(SYSTEM, self.record.assignment)

    def key_text(self) -> KeyText:
        return KeyText(reference=self.record.reference.prose if self.record.reference else None)

    def baseline(self, name: str) -> Agent | None:
        reference = self.record.reference
        return ReplyBaseline(reference.prose) if reference and name == KEY else None

    def review(self, episode: Episode) -> Episode:
        """Return the episode with its extractions and scores, continuing any earlier review.

        Its ``review_spend`` counts only the new calls.
        """
        self._ledger = ledger = Ledger(review_of(episode).calls)
        try:
            if prose := prose_of(episode):
                self._consult(prose, ledger, extract=self._given(episode) is None)
        except Exception as error:
            return self._reviewed(episode, ledger, describe(error))
        return self._reviewed(episode, ledger, None)

    def interrupted(self, episode: Episode) -> Episode:
        if episode.status != "finished":
            return episode
        ledger = self._ledger or Ledger(review_of(episode).calls)
        return self._reviewed(episode, ledger, "the review was interrupted")

    def reusable_reply(self, failed: Episode) -> Episode | None:
        if not isinstance(failed, ReviewedEpisode) or failed.review is None:
            return None
        return failed.model_copy(
            update={"status": "finished", "reason": None, "review_spend": {}, "reply_reused": True}
        )

    def grade(self, episode: Episode) -> ProseGrade:
        prose = prose_of(episode)
        if not prose or episode.status != "finished":
            return no_answer("no_answer: the model wrote nothing")
        return grade_review(self._checker, prose, review_of(episode))

    def grade_file(self, path: Path) -> ProseGrade:
        if path.suffix.lower() in (".md", ".txt"):
            raise InputError(f"{path}: prose needs an extractor. Give its typed objects, as JSON.")
        try:
            objects = self._checker.typed(read_json_object(path))
        except Unfit as error:
            raise InputError(f"{path} does not fit the record's schema: {error}.") from error
        return grade_readings([self._checker.check(objects)])

    def _given(self, episode: Episode) -> JsonObject | None:
        reference = self.record.reference
        return reference.objects if reference and names_a_baseline(episode.id.model) else None

    def _reviewed(self, episode: Episode, ledger: Ledger, trouble: str | None) -> Episode:
        self._ledger = None
        review = Review(given=self._given(episode), calls=list(ledger.calls))
        update = {"review": review, "review_spend": spend_by_role(ledger.new_calls)}
        ending = {"status": "error", "reason": trouble} if trouble else {}
        return ReviewedEpisode(**{**dict(episode), **update, **ending})

    def _consult(self, prose: str, ledger: Ledger, *, extract: bool) -> None:
        options = self.context.options
        if extract:
            assert options.extractor, "prepare() comes first"
            extractor = self._supporting_model("extractor", options.extractor)
            Extraction(self._checker, prose, ledger).complete(extractor)
        if options.judge:
            judge = self._supporting_model("judge", options.judge)
            with contextlib.suppress(NoReply):  # it is in the ledger, and becomes a note
                complete_scores(self._checker, prose, judge, ledger)

    def _supporting_model(self, role: ModelRole, name: str) -> SupportingModel:
        return SupportingModel(role, self.context.model(name), self.context.options.timeout)


def prose_of(episode: Episode) -> str:
    """Return an episode's reply, without the model's thinking."""
    return without_thinking(reply_of(episode)).strip()
