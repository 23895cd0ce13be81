"""``pytest-okn cases``: the search from start to end, and what it tells the author."""

import os
import signal
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_okn.authoring.cases.candidates import Wanted
from pytest_okn.authoring.cases.screen import Screen
from pytest_okn.authoring.cases.screen import Standard
from pytest_okn.authoring.cases.search import CandidateTrial
from pytest_okn.authoring.cases.search import Search
from pytest_okn.authoring.cases.writing import add_cases
from pytest_okn.authoring.cases.writing import as_lines
from pytest_okn.authoring.narrator import Narrator
from pytest_okn.authoring.narrator import say
from pytest_okn.checks.context import CheckContext
from pytest_okn.graph.prober import OutOfBudget
from pytest_okn.graph.prober import ProbeBudget
from pytest_okn.graph.prober import Prober
from pytest_okn.runs.bench import Bench
from pytest_okn.util.errors import InputError
from pytest_okn.util.groups import grouped
from pytest_okn.util.processes import handling
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line


@dataclass(frozen=True)
class Request:
    """The options of one ``pytest-okn cases`` command."""

    wanted: Wanted
    standard: Standard
    count: int
    seed: int
    budget: ProbeBudget
    is_dry_run: bool
    is_verbose: bool


def fill_template(search: Search, request: Request, bench: Bench) -> None:
    """Find values that make sound questions from a template, and add them to the template's file.

    The search ends at ``request.count`` questions, or when the candidates or the budget run out.
    """
    name = os.path.relpath(search.path)
    if len(search.kept) >= request.count:
        say(f"{name} has {counted(len(search.kept), 'case')} already. Raise --count for more.")
        return
    with (
        tempfile.TemporaryDirectory(prefix="okn-cases-") as scratch,
        handling(signal.SIGTERM, signal.default_int_handler),
    ):
        context = CheckContext(bench, Path(scratch), request.budget)
        progress = _TrialLog(context.prober, request)
        progress.tell(f"Looking for cases of {name} on {bench.source.name}")
        screen = Screen(request.standard, request.wanted.exclude, context)
        try:
            candidates = search.candidates(request.wanted, request.seed, context)
            progress.tell(f"Found {counted(len(candidates), 'candidate')}")
            for values in candidates:
                context.prober.require_more()
                if trial := search.attempt(values, screen):
                    progress.add(trial, len(search.kept))
                if len(search.kept) >= request.count:
                    break
            else:
                raise OutOfBudget("there are no more candidates")
        except (OutOfBudget, KeyboardInterrupt) as reason:
            stopped = f"Stopped at {len(search.kept)} of {request.count} cases"
            progress.ending = f"{stopped}: {str(reason) or 'it was interrupted'}."
        finally:  # whatever ended the search, its finds are not lost
            try:
                if progress.trials or progress.ending:
                    notes = (f"Note: {each}." for each in screen.remarks.values())
                    say(*progress.summary(), *notes)
            finally:  # nor if the terminal has gone
                _save(search.path, [each for each in progress.trials if not each.drop], request)


def _save(path: Path, kept: list[CandidateTrial], request: Request) -> None:
    cases, name = [each.values for each in kept], os.path.relpath(path)
    if not cases:
        return
    if request.is_dry_run:
        say(f"Would add to {name}:", *as_lines(cases))
        return
    try:
        add_cases(path, cases)
    except (InputError, OSError, UnicodeError) as error:
        say("Add these under `#+ cases:` by hand:", *as_lines(cases))
        raise InputError(f"nothing was written: {error}") from error
    say(
        f"Added {counted(len(cases), 'case')} to {name}.",
        "Read them. To replace one, delete it, list it under `#+ exclude:`, and run this again.",
    )


class _TrialLog(Narrator):
    """Tells of each candidate as it is tried, and sums them up."""

    def __init__(self, prober: Prober, request: Request) -> None:
        super().__init__(prober)
        self._request = request
        self.trials: list[CandidateTrial] = []
        self.ending: str | None = None

    def add(self, trial: CandidateTrial, cases: int) -> None:
        self.trials.append(trial)
        place = f"[{cases}/{self._request.count}]"
        if trial.drop is None:
            self.tell(f"{place} kept {trial.name}")
        elif self._request.is_verbose:
            self.tell(f"{place} dropped [{trial.drop.reason}] {_why(trial)}")
        elif self.is_overdue:
            self.tell(f"{place} tried {len(self.trials)}, in {self.spent}")

    def summary(self) -> Iterator[str]:
        dropped = grouped(self.trials, lambda trial: trial.drop.reason if trial.drop else "")
        kept = len(dropped.pop("", ()))
        yield f"Kept {kept} of {len(self.trials)} tried, in {self.spent}."
        if dropped:
            yield "Dropped, with an example of each reason:"
        for reason, trials in sorted(dropped.items(), key=lambda each: -len(each[1])):
            yield f"{len(trials):6}  {reason:<14}  {_why(trials[0])}"
        if self.ending:
            yield self.ending


def _why(trial: CandidateTrial) -> str:
    assert trial.drop
    return one_line(f"{trial.name}: {trial.drop.detail}")
