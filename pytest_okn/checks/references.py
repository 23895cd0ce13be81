"""The check of a record whose answer is not a table: its own reference answer must pass."""

from collections.abc import Iterator
from typing import Any

from pytest_okn.agents.baseline import KEY
from pytest_okn.agents.baseline import PREFIX
from pytest_okn.agents.baseline import ReplyBaseline
from pytest_okn.checks.findings import Finding
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.errors import EpisodeError
from pytest_okn.core.errors import InputError
from pytest_okn.core.stored import now
from pytest_okn.runs.exam import Exam
from pytest_okn.sparql.source import SparqlError


def check_reference(exam: Exam[Any]) -> Iterator[Finding]:
    case = f" for the case {exam.record.case}" if exam.record.case else ""
    try:
        exam.prepare()
        reasons = _why_it_fails(exam)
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


def _why_it_fails(exam: Exam[Any]) -> list[str]:
    baseline = exam.baseline(KEY)
    if baseline is None:
        return []
    if not isinstance(baseline, ReplyBaseline):
        return ["its baseline gives no reply to grade"]
    record, brief = exam.record, exam.brief("tags")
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
    episode = exam.review(episode)
    if episode.status != "finished":
        return [episode.reason or episode.status]
    grade = exam.grade(episode)
    return [] if grade.verdict == "correct" else (grade.message or grade.verdict).splitlines()
