"""The check of a record whose answer is not a table: its own reference answer must pass."""

import time
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from typing import Any

from pytest_okn.agents.baseline import KEY
from pytest_okn.agents.baseline import PREFIX
from pytest_okn.agents.baseline import ReplyBaseline
from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Finding
from pytest_okn.checks.findings import Outcome
from pytest_okn.checks.waivers import outcome_of
from pytest_okn.core.condition import Condition
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.stored import now
from pytest_okn.graph.source import SparqlError
from pytest_okn.runs.question import Question
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError


def check_references(
    questions: Sequence[Question[Any]], context: CheckContext, more: Iterable[Finding] = ()
) -> Outcome:
    """Check that each question's reference answer passes, and return the problems found.

    ``questions`` all come from one file. The findings in ``more`` are read and added only if every
    question can be graded.
    """
    started = time.monotonic()
    findings = [finding for question in questions for finding in _check_reference(question)]
    if not any(finding.rule == "key-fails" for finding in findings):
        findings += more
    return outcome_of(questions[0].record, findings, duration_s=time.monotonic() - started)


def _check_reference(question: Question[Any]) -> Iterator[Finding]:
    case = f" for the case {question.record.case}" if question.record.case else ""
    try:
        question.prepare()
        reasons = _why_it_fails(question)
    except (EpisodeError, InputError, SparqlError) as error:
        yield Finding(
            rule="key-fails",
            problem=f"no answer can be graded{case}: {error}",
            remedy="Until that is put right, each of its episodes is an error.",
        )
        return
    if reasons:
        yield Finding(
            rule="bad-reference",
            problem=f"the record's own reference answer does not pass{case}",
            details=reasons,
            remedy="Correct the reference, or what the record requires.",
        )


def _why_it_fails(question: Question[Any]) -> list[str]:
    baseline = question.baseline(KEY)
    if baseline is None:
        return []
    if not isinstance(baseline, ReplyBaseline):
        return ["its baseline gives no reply to grade"]
    record, brief = question.record, question.brief(Condition())
    episode = Episode(
        id=EpisodeId(
            corpus=record.corpus, record=record.name, case=record.case, model=PREFIX + KEY
        ),
        status="finished",
        started=now(),
        system=brief.system,
        prompt=brief.prompt,
        final_message=baseline.reply,
    )
    episode = question.review(episode)
    if episode.status != "finished":
        return [episode.reason or episode.status]
    grade = question.grade(episode)
    return [] if grade.verdict == "correct" else (grade.message or grade.verdict).splitlines()
