"""Grading prose from its saved review. No model is called."""

from collections.abc import Iterator

from pytest_okn.core.episode import Episode
from pytest_okn.core.stored import Frozen
from pytest_okn.kinds.prose.calls import ReviewCall
from pytest_okn.kinds.prose.checker import Checker
from pytest_okn.kinds.prose.grade import ProseGrade
from pytest_okn.kinds.prose.grade import grade_readings
from pytest_okn.kinds.prose.judge import SCORES
from pytest_okn.kinds.prose.judge import scores_in
from pytest_okn.kinds.prose.objects import Unfit
from pytest_okn.kinds.prose.record import JsonObject
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.text import one_line


class Review(Frozen):
    """The extractor's and the judge's calls about one reply."""

    given: JsonObject | None = None  # a baseline's objects, which need no extractor
    calls: list[ReviewCall] = []

    @property
    def extractions(self) -> list[JsonObject]:
        extracted = [call.objects for call in self.calls if call.objects is not None]
        return extracted if self.given is None else [self.given]


class ReviewedEpisode(Episode):
    """An episode of a prose record, saved with its review."""

    review: Review | None = None  # None until a review has begun


def review_of(episode: Episode) -> Review:
    """Return an episode's review, which is empty if none has begun."""
    return (episode.review if isinstance(episode, ReviewedEpisode) else None) or Review()


def grade_review(checker: Checker, prose: str, review: Review) -> ProseGrade:
    """Grade a text by running the checks on its saved extractions. No model is called."""
    if not review.extractions:
        raise EpisodeError("the reply was saved without an extraction. Run the record again.")
    try:
        objects = [checker.verified(data, prose) for data in review.extractions]
    except Unfit as error:
        raise EpisodeError(
            f"a saved extraction no longer fits {checker.record.checks.name}: {error}. "
            "Restore the models, or run the record again."
        ) from error
    return grade_readings(
        [checker.check(each) for each in objects],
        audit=list(dict.fromkeys(each for call in review.calls for each in call.findings)),
        judge_scores=scores_in(review.calls),
        remarks=list(dict.fromkeys(_notes(review.calls))),
    )


def _notes(calls: list[ReviewCall]) -> Iterator[str]:
    for call in calls:
        if call.objects is not None:
            yield from (f"struck from an extraction: {each}" for each in call.findings)
    troubles = [call.failure or call.problem for call in calls if call.role == "judge"]
    if any(troubles) and (given := len(scores_in(calls))) < SCORES:
        last = next(filter(None, reversed(troubles)))
        yield f"the judge gave {given} of {SCORES} scores: {one_line(last)}"
