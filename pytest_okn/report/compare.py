"""Comparing a run with an earlier one, record by record."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from pytest_okn.core.format_1 import tells_of_an_empty_key
from pytest_okn.core.kinds import DEFAULT_KIND
from pytest_okn.report.run import Run
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import count_errors
from pytest_okn.report.statistics import ROUNDING
from pytest_okn.report.statistics import holm
from pytest_okn.report.statistics import is_significant
from pytest_okn.report.wording import listed
from pytest_okn.runs.changes import ROWS
from pytest_okn.runs.changes import Facts
from pytest_okn.runs.changes import RunChange
from pytest_okn.runs.changes import Topic
from pytest_okn.runs.changes import changes
from pytest_okn.runs.result import Result
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line


@dataclass(frozen=True)
class QuestionPair:
    """One question's attempts in both runs. An error scores 0."""

    name: str
    before: list[Result]
    now: list[Result]
    is_reworded: bool
    has_new_key: bool

    @property
    def scores(self) -> tuple[list[float], list[float]]:
        """The attempts' scores in the earlier run, and in this one."""
        return [each.score or 0 for each in self.before], [each.score or 0 for each in self.now]

    @property
    def change(self) -> float:
        """The mean score now, less the mean score before."""
        before, now = self.scores
        return fmean(now) - fmean(before)

    def describe(self) -> str:
        before, now = map(fmean, self.scores)
        why = f"now {_causes(self.now)}; was {_causes(self.before)}"
        if self.is_reworded:
            why = "the question changed, so it is not compared"
        elif self.has_new_key:
            why = f"the answer key changed; {why}"
        return f"{self.name}: {before:.2f} -> {now:.2f}, {why}"


class DropTest(NamedTuple):
    """The outcome of a permutation test for a drop in score, on some of one model's questions."""

    p_value: float
    corrected_p: float  # for the number of tests in the comparison of the two runs
    change: str
    could_drop: bool  # False if no score varies, as with a baseline: then this is no test
    is_blind: bool  # whether the score fell, on too few attempts for any fall to be significant

    @classmethod
    def on(cls, questions: list[QuestionPair], which: str = "") -> "DropTest":
        """Test whether the scores on these questions fell between the earlier run and this one.

        ``which`` ends the phrase "on 12 records" in the result's description.
        """
        from pytest_okn.report.permutation import chance_of_drop

        scores = [each.scores for each in questions]
        p_value = chance_of_drop(scores)
        before, now = (fmean(fmean(each[run]) for each in scores) for run in (0, 1))
        change = f"{before:.3f} -> {now:.3f} on {counted(len(questions), 'record')}{which}"
        could_drop = any(len({*a, *b}) > 1 for a, b in scores)
        least_p = math.prod(1 / math.comb(len(a) + len(b), len(b)) for a, b in scores)
        is_blind = now < before and not is_significant(least_p)
        return cls(p_value, p_value, change, could_drop, is_blind)

    @property
    def is_drop(self) -> bool:
        return is_significant(self.corrected_p)

    @property
    def text(self) -> str:
        verdict = "a significant drop" if self.is_drop else "no significant drop"
        p = _p_is(self.p_value)
        if self.corrected_p > self.p_value + ROUNDING and is_significant(self.p_value):
            p = "; corrected ".join(dict.fromkeys([p, _p_is(self.corrected_p)]))
        caveat = ", but so few attempts could show none" if self.is_blind else ""
        return f"{self.change}: {verdict} ({p}){caveat}"


@dataclass(frozen=True)
class RunComparison:
    """One model and condition, in a run and in an earlier one."""

    group: ModelGroup
    questions: list[QuestionPair]
    findings: list[DropTest]
    agent_changes: list[RunChange]

    @property
    def same_question(self) -> list[QuestionPair]:
        """The questions that are worded alike in both runs, and so can be compared."""
        return [each for each in self.questions if not each.is_reworded]

    @property
    def dropped(self) -> bool:
        return any(finding.is_drop for finding in self.findings)

    def describe(self) -> str:
        texts = [each.text for each in sorted(self.findings)]
        headline, *more = texts or ["nothing to compare with the earlier run"]
        changed = [
            each
            for each in self.questions
            if each.is_reworded or each.has_new_key or abs(each.change) > ROUNDING
        ]
        lines = [each.describe() for each in sorted(changed, key=lambda each: each.change)]
        agent = (one_line(f"the agent changed: {c.trait} {c.how}") for c in self.agent_changes)
        return "\n  ".join([f"{self.group}: {headline}", *more, *agent, *lines])

    def describe_drop(self, most: int) -> list[str]:
        """Return lines on a fall in score: its test, the ``most`` worst questions, and the rest."""
        fell = sorted(
            (each for each in self.same_question if each.change < -ROUNDING),
            key=lambda each: each.change,
        )
        rest = listed([each.name for each in fell[most:]], 3)
        return [
            *(f"{self.group}: {each.text}" for each in sorted(self.findings) if each.is_drop),
            *(each.describe() for each in fell[:most]),
            *[f"{'also ' * bool(most)}lower on {rest}"] * bool(rest),
        ]


def compare(run: Run, earlier: Run) -> list[RunComparison]:
    """Test each model and condition for a drop since ``earlier``.

    The tests are corrected for their number, so that a run of many models raises a false alarm
    no more often than a run of one.
    """
    before = grouped(earlier.results, ModelGroup.of)
    changed = changes(earlier.facts, run.facts)
    reworded = {each.subject for each in changed if each.what == "question"}
    new_keys = {each.subject for each in changed if (each.what, each.trait) == ("key", ROWS)}
    pairs: dict[ModelGroup, list[QuestionPair]] = {}
    for group, results in grouped(run.results, ModelGroup.of).items():
        if count_errors(results) == len(results):
            continue
        # Errors are 0 in both runs, but only if this run has some. They must not lower its bar.
        has_errors = count_errors(results) > 0
        was = _by_question(r for r in before.get(group, []) if has_errors or r.score is not None)
        pairs[group] = [
            QuestionPair(name, was[name], attempts, name in reworded, name in new_keys)
            for name, attempts in _by_question(results).items()
            if name in was
        ]
    findings = {group: _findings(each) for group, each in pairs.items()}
    tests = [(each, at) for each in findings.values() for at, f in enumerate(each) if f.could_drop]
    for (each, at), p in zip(tests, holm([each[at].p_value for each, at in tests]), strict=True):
        each[at] = each[at]._replace(corrected_p=p)
    agents = grouped((each for each in changed if each.is_of_the_agent), lambda each: each.subject)
    return [RunComparison(g, pairs[g], findings[g], agents.get(g.model, [])) for g in pairs]


def _findings(questions: list[QuestionPair]) -> list[DropTest]:
    """Test the questions that were not reworded for a drop.

    Those whose answer key changed are tested apart, since the data may have caused their drop.
    """
    parts = grouped((q for q in questions if not q.is_reworded), lambda q: q.has_new_key)
    return [DropTest.on(each, " whose answer key changed" * new) for new, each in parts.items()]


def data_facts(run: Run) -> Facts:
    """Return a hash of the rows that each answer key's query got, as input for ``changes``.

    Each is filed under its question and its query, so an edited query is no change of data.
    """
    questions = run.info.manifest.plan.questions
    return {
        Topic("data", result.question, questions[result.question].get("query", "")): rows
        for result in run.results
        if result.kind == DEFAULT_KIND and (rows := _rows_of_key(result))
    }


def has_empty_key(result: Result) -> bool:
    """Return whether a result's key had no rows, which is an error unless the record waives it."""
    if result.verdict == "error":
        return tells_of_an_empty_key(result.message)
    return (
        bool(getattr(result, "key_rows_hash", None)) and getattr(result, "rows_expected", None) == 0
    )


def _rows_of_key(result: Result) -> str | None:
    if has_empty_key(result):
        return "no rows"
    return getattr(result, "key_rows_hash", None) or result.key_hash


def gone(run: Run, earlier: Run) -> list[str]:
    """Return the names of the models, conditions and questions that only the earlier run has."""
    groups = set(map(ModelGroup.of, earlier.results)) - set(map(ModelGroup.of, run.results))
    questions = earlier.info.manifest.plan.questions.keys() - run.info.manifest.plan.questions
    return [*sorted(map(str, groups)), *sorted(questions)]


def _p_is(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def _by_question(results: Iterable[Result]) -> dict[str, list[Result]]:
    return grouped(results, lambda result: result.question)


def _causes(attempts: list[Result]) -> str:
    causes = Counter(one_line(each.cause.name) if each.cause else each.verdict for each in attempts)
    return ", ".join(f"{cause} ×{number}" for cause, number in causes.most_common())
