"""Comparing a run with an earlier one, record by record."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from pytest_okn.report.run import Run
from pytest_okn.report.scores import Group
from pytest_okn.report.scores import grouped
from pytest_okn.runs.result import Result
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line

SIGNIFICANCE = 0.05
_ROUNDING = 1e-9  # three right attempts turning into three wrong ones is exactly 1 in 20


@dataclass(frozen=True)
class Pair:
    """One question's graded attempts in both runs."""

    name: str
    before: list[Result]
    now: list[Result]
    is_reworded: bool

    @property
    def scores(self) -> tuple[list[float], list[float]]:
        return [each.score or 0 for each in self.before], [each.score or 0 for each in self.now]

    @property
    def change(self) -> float:
        before, now = self.scores
        return fmean(now) - fmean(before)

    @property
    def has_new_key(self) -> bool:
        return self.before[0].key_hash != self.now[0].key_hash

    def describe(self) -> str:
        before, now = map(fmean, self.scores)
        why = f"now {_causes(self.now)}; was {_causes(self.before)}"
        if self.is_reworded:
            why = "the question changed, so it is not compared"
        elif self.has_new_key:
            why = f"the answer key changed; {why}"
        return f"{self.name}: {before:.2f} -> {now:.2f}, {why}"


class Finding(NamedTuple):
    p_value: float
    text: str

    @classmethod
    def on(cls, questions: list[Pair], which: str = "") -> "Finding":
        from pytest_okn.report.permutation import chance_of_drop

        p_value = chance_of_drop([each.scores for each in questions])
        before, now = (fmean(fmean(each.scores[run]) for each in questions) for run in (0, 1))
        verdict = "a drop beyond run-to-run noise" if _is_rare(p_value) else "no drop beyond noise"
        records = counted(len(questions), "record")
        text = f"{before:.3f} -> {now:.3f} on {records}{which}: {verdict} (p = {p_value:.2g})"
        return cls(p_value, text)


def _is_rare(p_value: float) -> bool:
    return p_value <= SIGNIFICANCE + _ROUNDING


@dataclass(frozen=True)
class Comparison:
    group: Group
    questions: list[Pair]

    @property
    def same_question(self) -> list[Pair]:
        return [each for each in self.questions if not each.is_reworded]

    @cached_property
    def findings(self) -> list[Finding]:
        """Records with new keys are tested apart: a drop there may be the data's doing."""
        same_key = [each for each in self.same_question if not each.has_new_key]
        new_key = [each for each in self.same_question if each.has_new_key]
        parts = ((same_key, ""), (new_key, " whose answer key changed"))
        return [Finding.on(questions, which) for questions, which in parts if questions]

    @property
    def dropped(self) -> bool:
        return any(_is_rare(finding.p_value) for finding in self.findings)

    def describe(self) -> str:
        texts = [each.text for each in sorted(self.findings)]
        headline, *more = texts or ["nothing to compare with the earlier run"]
        changed = [
            each
            for each in self.questions
            if each.is_reworded or each.has_new_key or abs(each.change) > _ROUNDING
        ]
        lines = [each.describe() for each in sorted(changed, key=lambda each: each.change)]
        return "\n  ".join([f"{self.group}: {headline}", *more, *self._agent_changes(), *lines])

    def _agent_changes(self) -> list[str]:
        lines = []
        for field in ("resolved_model", "agent_version"):
            before = {getattr(result, field) for each in self.questions for result in each.before}
            now = {getattr(result, field) for each in self.questions for result in each.now}
            was, is_now = (", ".join(sorted(filter(None, each))) for each in (before, now))
            if was and is_now and was != is_now:
                lines.append(one_line(f"the agent changed: {field} was {was}; is now {is_now}"))
        return lines


def compare(run: Run, earlier: Run) -> list[Comparison]:
    before, now = _graded(earlier), _graded(run)

    def is_reworded(name: str) -> bool:
        was, is_now = (each.info.manifest.plan.questions[name] for each in (earlier, run))
        return was["question"] != is_now["question"]

    return [
        Comparison(
            group,
            [
                Pair(name, before[group][name], attempts, is_reworded(name))
                for name, attempts in questions.items()
                if name in before.get(group, {})
            ],
        )
        for group, questions in now.items()
    ]


def gone(run: Run, earlier: Run) -> list[str]:
    """The models, conditions and questions that only the earlier run has."""
    groups = set(map(Group.of, earlier.results)) - set(map(Group.of, run.results))
    questions = earlier.info.manifest.plan.questions.keys() - run.info.manifest.plan.questions
    return [*sorted(map(str, groups)), *sorted(questions)]


def _graded(run: Run) -> dict[Group, dict[str, list[Result]]]:
    groups = grouped((each for each in run.results if each.score is not None), Group.of)
    return {group: grouped(each, lambda result: result.question) for group, each in groups.items()}


def _causes(attempts: list[Result]) -> str:
    causes = Counter(one_line(each.cause.name) if each.cause else each.verdict for each in attempts)
    return ", ".join(f"{cause} ×{number}" for cause, number in causes.most_common())
