"""Comparing a run with an earlier one, record by record."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from pytest_okn.core.text import counted
from pytest_okn.core.text import one_line
from pytest_okn.report.run import Run
from pytest_okn.report.scores import Group
from pytest_okn.report.scores import grouped
from pytest_okn.runs.result import Result

SIGNIFICANCE = 0.05
_ROUNDING = 1e-9  # three right attempts turning into three wrong ones is exactly 1 in 20


@dataclass(frozen=True)
class Question:
    """One question's graded attempts in both runs."""

    name: str
    before: list[Result]
    now: list[Result]

    @property
    def scores(self) -> tuple[list[float], list[float]]:
        return [each.score or 0 for each in self.before], [each.score or 0 for each in self.now]

    @property
    def change(self) -> float:
        before, now = self.scores
        return fmean(now) - fmean(before)

    @property
    def moved_goalpost(self) -> str | None:
        """What changed about the question itself, if anything: then the agent is not compared."""
        if self.before[0].question_text != self.now[0].question_text:
            return "the question changed"
        if self.before[0].key_hash != self.now[0].key_hash:
            return "the answer key changed"
        return None

    def describe(self) -> str:
        before, now = map(fmean, self.scores)
        why = f"{self.moved_goalpost}, so it is not compared" if self.moved_goalpost else None
        why = why or f"now {_causes(self.now)}; was {_causes(self.before)}"
        return f"{self.name}: {before:.2f} -> {now:.2f}, {why}"


@dataclass(frozen=True)
class Comparison:
    group: Group
    questions: list[Question]

    @property
    def paired(self) -> list[Question]:
        return [each for each in self.questions if not each.moved_goalpost]

    @cached_property
    def p_value(self) -> float:
        from pytest_okn.report.permutation import chance_of_drop

        return chance_of_drop([each.scores for each in self.paired])

    @property
    def dropped(self) -> bool:
        return self.p_value <= SIGNIFICANCE + _ROUNDING

    def describe(self) -> str:
        changed = [
            each for each in self.questions if each.moved_goalpost or abs(each.change) > 1e-9
        ]
        lines = [each.describe() for each in sorted(changed, key=lambda each: each.change)]
        return "\n  ".join([f"{self.group}: {self._headline()}", *self._agent_changes(), *lines])

    def _headline(self) -> str:
        if not self.paired:
            return "nothing to compare with the earlier run"
        before, now = (fmean(fmean(each.scores[run]) for each in self.paired) for run in (0, 1))
        finding = "a drop beyond run-to-run noise" if self.dropped else "no drop beyond noise"
        records = counted(len(self.paired), "record")
        return f"{before:.3f} -> {now:.3f} on {records}: {finding} (p = {self.p_value:.2g})"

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
    return [
        Comparison(
            group,
            [
                Question(name, before[group][name], attempts)
                for name, attempts in questions.items()
                if name in before.get(group, {})
            ],
        )
        for group, questions in now.items()
    ]


def _graded(run: Run) -> dict[Group, dict[str, list[Result]]]:
    groups = grouped((each for each in run.results if each.score is not None), Group.of)
    return {group: grouped(each, lambda result: result.question) for group, each in groups.items()}


def _causes(attempts: list[Result]) -> str:
    causes = Counter(one_line(each.cause.name) if each.cause else each.verdict for each in attempts)
    return ", ".join(f"{cause} ×{number}" for cause, number in causes.most_common())
