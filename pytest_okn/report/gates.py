"""Gates: whether a run fails as a whole, and why."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from pytest_okn.report.compare import compare
from pytest_okn.report.compare import gone
from pytest_okn.report.run import Run
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import grouped
from pytest_okn.report.scores import mean_score
from pytest_okn.report.statistics import ROUNDING
from pytest_okn.runs.changes import changes
from pytest_okn.runs.options import Options
from pytest_okn.runs.result import DECLARED
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line


@dataclass
class Gate:
    """The verdict on a whole run. It passes if there are no ``failures``."""

    failures: list[str]
    remarks: list[str]

    @classmethod
    def of(cls, run: Run, options: Options, earlier: Run | None, objections: list[str]) -> Self:
        """Judge a run's soundness, its scores against ``--okn-fail-under``, and any drop.

        A drop is measured from ``earlier``. ``objections`` are further failures, found by the
        caller.
        """
        gate = cls([*_unsound(run, options.max_outage), *objections], [])
        if options.fail_under is not None:
            gate._check_threshold(run, options.fail_under)
        if earlier:
            gate._compare(run, earlier)
        return gate

    @classmethod
    def on_outages(cls, run: Run, options: Options) -> Self | None:
        """Return a failed gate if too many episodes met an outage, or else None.

        This applies even to a run that asked for no gate, since xfails alone would let it pass.
        """
        failures = list(_too_many_outages(run, options.max_outage))
        return cls(failures, []) if failures else None

    def lines(self) -> list[str]:
        """Return the verdict and its reasons as lines for the terminal."""
        findings = "\n".join([*(f"FAIL {failure}" for failure in self.failures), *self.remarks])
        heading = f"Gate {'failed' if self.failures else 'passed'}:"
        return [heading, *(f"  {line}" for line in findings.split("\n"))]

    def _compare(self, run: Run, earlier: Run) -> None:
        comparisons = compare(run, earlier)
        if not any(each.same_question for each in comparisons):
            self.failures.append(
                f"{earlier.folder} has no model, condition and record in common with this run"
            )
        for each in comparisons:
            (self.failures if each.dropped else self.remarks).append(each.describe())
        if unmatched := gone(run, earlier):
            self.remarks.append(f"in the earlier run only: {one_line(', '.join(unmatched))}")
        for change in changes(earlier.facts, run.facts):
            if change.what == "tools":
                self.remarks.append(f"the tools changed: {change}")
            elif change.what in ("model", "setting") and not change.is_of_the_agent:
                self.remarks.append(f"setting changed: {change}")
        self.remarks = list(dict.fromkeys(self.remarks))  # several toolsets may have one tool

    def _check_threshold(self, run: Run, threshold: float) -> None:
        for group, results in grouped(run.results, ModelGroup.of).items():
            score = mean_score(results)
            if score is None:
                continue  # all errors, which fail the gate by themselves
            if score < threshold - ROUNDING:
                self.failures.append(
                    f"{group}: {score:.3f} is under --okn-fail-under {threshold:g}"
                )
            else:
                self.remarks.append(f"{group}: {score:.3f} meets --okn-fail-under {threshold:g}")


def _unsound(run: Run, max_outage: float) -> Iterator[str]:
    """Yield the reasons not to trust a run, whatever it scored."""
    if run.missing:
        yield f"the run is incomplete: {len(run.results)} of {run.planned} planned episodes"
    if run.errors:
        yield f"{counted(run.errors, 'episode')} ended in an error"
    yield from _too_many_outages(run, max_outage)
    mended = (
        result.question
        for result in run.results
        if result.verdict == "correct" and any(each.kind == DECLARED for each in result.upstream)
    )
    for question in dict.fromkeys(mended):
        yield f"{question} was answered despite its `#+ xfail:` (strict XPASS). Remove that line."


def _too_many_outages(run: Run, max_outage: float) -> Iterator[str]:
    outages = sum(result.met_outage for result in run.results)
    if outages > max_outage * len(run.results) + ROUNDING:
        yield (
            f"{outages} of {len(run.results)} episodes met an outage, over --okn-max-outage "
            f"{max_outage:g}"
        )
