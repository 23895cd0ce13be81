"""Gates: whether a run fails as a whole, and why."""

from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pytest_okn.report.calls import changed_calls
from pytest_okn.report.compare import compare
from pytest_okn.report.compare import data_facts
from pytest_okn.report.compare import gone
from pytest_okn.report.run import Run
from pytest_okn.report.run import SinceEarlier
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import mean_score
from pytest_okn.report.statistics import ROUNDING
from pytest_okn.report.wording import at_most
from pytest_okn.report.wording import listed
from pytest_okn.runs.changes import ROWS
from pytest_okn.runs.changes import RunChange
from pytest_okn.runs.changes import changes
from pytest_okn.runs.options import Options
from pytest_okn.runs.result import DECLARED
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line

_MOST_QUESTIONS = 3  # that a summary describes, shared among the models that dropped
_MOST_LINES = 6


@dataclass
class Gate:
    """The verdict on a whole run. It passes if there are no ``failures``."""

    failures: list[str]
    remarks: list[str]
    since_earlier: SinceEarlier | None = None

    @classmethod
    def of(
        cls,
        run: Run,
        options: Options,
        earlier: Run | None,
        objections: list[str],
        ignore: Sequence[str] = (),
    ) -> Self:
        """Judge a whole run on its soundness, ``--okn-fail-under`` and any drop in score.

        A drop is measured from ``earlier``. ``objections`` are further failures, found by the
        caller. ``ignore`` names the fields to skip when comparing two results of a tool call.
        """
        gate = cls([*_unsound(run, options.max_outage), *objections], [])
        if options.fail_under is not None:
            gate._check_threshold(run, options.fail_under)
        if earlier:
            gate._compare(run, earlier, ignore)
        return gate

    @classmethod
    def on_outages(cls, run: Run, options: Options) -> Self | None:
        """Return a failing verdict on the run if too many episodes met an outage, or else None.

        This applies even without ``--okn-fail-under`` or ``--okn-compare``, since such episodes are
        xfails, which alone would let the run pass.
        """
        failures = list(_too_many_outages(run, options.max_outage))
        return cls(failures, []) if failures else None

    @property
    def headlines(self) -> list[str]:
        """The first line of each reason why the run failed."""
        return [each.partition("\n")[0] for each in self.failures]

    def lines(self) -> list[str]:
        """Return a line that says whether the run passed, then each failure and remark."""
        findings = [
            *(f"  FAIL {each}" for each in self.failures),
            *(f"  {r}" for r in self.remarks),
        ]
        heading = f"Gate {'failed' if self.failures else 'passed'}{':' if findings else '.'}"
        return [
            heading,
            *(line for each in findings for line in each.replace("\n", "\n  ").split("\n")),
        ]

    def short_lines(self) -> list[str]:
        """Return whether the run passed, as terminal lines with failures or remarks cut short.

        A failure gets only its first line, since the summary has the details of a drop in score.
        """
        if self.failures:
            return Gate(at_most(self.headlines, _MOST_LINES), []).lines()
        remarks = [each.split("\n") for each in self.remarks]
        if sum(map(len, remarks)) > _MOST_LINES:
            remarks = [lines[:1] for lines in remarks]
        shown = [one_line(line, 200) for lines in remarks for line in lines]
        return Gate([], at_most(shown, _MOST_LINES)).lines()

    def _compare(self, run: Run, earlier: Run, ignore: Sequence[str]) -> None:
        comparisons = compare(run, earlier)
        if not any(each.same_question for each in comparisons):
            self.failures.append(
                f"{earlier.folder} has no model, condition and record in common with this run"
            )
        for each in comparisons:
            (self.failures if each.dropped else self.remarks).append(each.describe())
        if unmatched := gone(run, earlier):
            self.remarks.append(f"in the earlier run only: {one_line(', '.join(unmatched))}")
        changed = changes(earlier.facts, run.facts)
        self.remarks += _in_words(each for each in changed if not each.is_of_the_agent)
        fell = {q.name for each in comparisons for q in each.questions if q.change < -ROUNDING}
        calls = changed_calls(run, earlier, fell, ignore)
        for each_call in calls:
            lines = [f"the same call gave another result: {each_call}", each_call.call]
            self.remarks.append("\n  ".join([*lines, *each_call.difference]))
        if not (earlier.folder / "episodes").is_dir():
            self.remarks.append(f"calls were not compared: {earlier.folder} has no episodes/")
        new_data = {each.subject for each in changes(data_facts(earlier), data_facts(run))}
        new_keys = {each.subject for each in changed if each.trait == ROWS} - new_data
        dropped = [each for each in comparisons if each.dropped]
        self.since_earlier = SinceEarlier(
            drops=[
                line
                for each in dropped
                for line in each.describe_drop(_MOST_QUESTIONS // len(dropped))
            ],
            changes=[
                *[f"the data changed: other rows for {listed(sorted(new_data))}"] * bool(new_data),
                *[f"the answer key changed: {listed(sorted(new_keys))}"] * bool(new_keys),
                *_in_words(changed),
            ],
            calls=calls,
        )

    def _check_threshold(self, run: Run, threshold: float) -> None:
        for group, results in grouped(run.results, ModelGroup.of).items():
            score = mean_score(results)
            if score is None:
                continue  # all errors, which fail the gate by themselves
            if score < threshold - ROUNDING:
                self.failures.append(
                    f"{group}: {score:.3f} is under --okn-fail-under {threshold:g}"
                )
            elif threshold > 0:
                self.remarks.append(f"{group}: {score:.3f} meets --okn-fail-under {threshold:g}")


def _in_words(changed: Iterable[RunChange]) -> list[str]:
    """Return a line for each change to the server's build, tools or models, then to settings."""
    lines = []
    for change in sorted(changed, key=lambda each: each.what == "setting"):
        if change.what in ("build", "tools"):
            lines.append(f"the {change.what} changed: {one_line(change.how, 600)}")
        elif change.what in ("model", "setting"):
            lines.append(
                f"{'the agent' if change.is_of_the_agent else 'setting'} changed: {change}"
            )
    return list(dict.fromkeys(lines))  # several toolsets may have one tool


def ended_in_errors(run: Run) -> str:
    """Return a reason to fail the run, such as "3 episodes ended in an error"."""
    return f"{counted(run.errors, 'episode')} ended in an error"


def _unsound(run: Run, max_outage: float) -> Iterator[str]:
    """Yield the reasons not to trust a run, whatever it scored."""
    if run.missing:
        yield f"the run is incomplete: {len(run.results)} of {run.planned} planned episodes"
    if run.errors:
        yield ended_in_errors(run)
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
