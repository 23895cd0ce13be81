"""A run's distinct wrong answers, in the order in which they are reviewed."""

import contextlib
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_okn.core.episode import Episode
from pytest_okn.core.table import Answer
from pytest_okn.graph.keys import Key
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.grade import RowsResult
from pytest_okn.report.page.views import inside
from pytest_okn.report.run import Run
from pytest_okn.runs.result import Result
from pytest_okn.runs.result import compared
from pytest_okn.tables.answers import answer_of
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import suggest
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import digest


@dataclass(frozen=True)
class WrongAnswer:
    """One wrong table for one question, with every episode that gave it."""

    results: Sequence[RowsResult]  # the first is the one that is shown
    episode: Episode  # the first's
    table: Answer

    @classmethod
    def of(cls, result: RowsResult, folder: Path) -> "WrongAnswer":
        """Read a result's answer from the run folder. Raises ``InputError`` if it has none."""
        episode = Episode.load(inside(folder, result.episode_file or "."))
        key = None
        with contextlib.suppress(InputError):  # it only settles how a doubtful cell is read
            key = Key.load(inside(folder, result.key_file or ".")).table
        if (table := answer_of(episode, key)) is None:
            raise InputError(f"{item_of(result)} handed in no answer, so there is none to review.")
        return cls([result], episode, table)

    @property
    def result(self) -> RowsResult:
        return self.results[0]

    @property
    def is_suspect(self) -> bool:
        return any(each.suspect for each in self.results)

    def id(self, *, in_order: bool) -> str:
        """Return a short hash of the answer's rows, to name the file of the decision on it.

        The same rows get the same id in any run. Their order counts only with ``in_order``.
        """
        rows = [sorted(texts_of(row)) for row in self.table.rows]
        return f"r{digest(self.result.case, rows if in_order else sorted(rows))[:6]}"


def item_of(result: Result) -> str:
    """Return an episode's name as pytest prints it, such as ``birds[opus-1]``."""
    return f"{result.record}[{result.label}]"


def rows_results(run: Run) -> list[RowsResult]:
    """Return the results whose answer is a table."""
    return [each for each in compared(run.results) if isinstance(each, RowsResult)]


def wrong_answers(run: Run, ordered: set[str]) -> tuple[list[WrongAnswer], list[str]]:
    """Return a run's distinct wrong answers to review, and a message for each unreadable one.

    Questions whose key is in doubt come first, and then the answers that the most models share.
    Answers from a scripted baseline, or that match a known mistake, are left out. Row order counts
    in the questions that are in ``ordered``.
    """
    read, problems = [], []
    for result in rows_results(run):
        if result.verdict == "wrong" and not result.is_baseline and not result.cause:
            try:
                read.append(WrongAnswer.of(result, run.folder))
            except InputError as error:
                problems.append(f"{item_of(result)} is left out: {error}")

    def identity(answer: WrongAnswer) -> tuple[str, str]:
        question = answer.result.question
        return question, answer.id(in_order=question in ordered)

    answers = list(map(_joined, grouped(read, identity).values()))
    return sorted(answers, key=_urgency, reverse=True), problems


def _joined(same: list[WrongAnswer]) -> WrongAnswer:
    """Merge the wrong answers that have the same table into one.

    The episode shown is the one whose grade has the most signs that the key is wrong, and among
    equals, one that has a query.
    """
    same.sort(key=lambda each: (-len(each.result.suspect), not each.result.query))
    return WrongAnswer([each.result for each in same], same[0].episode, same[0].table)


def _urgency(answer: WrongAnswer) -> tuple[bool, int, int, bool]:
    models = {each.model for each in answer.results}
    return answer.is_suspect, len(models), len(answer.results), bool(answer.table.rows)


def answer_named(item: str, run: Run) -> WrongAnswer:
    """Return the wrong answer of the test that ``item`` names, such as ``birds[opus-1]``.

    Raise ``InputError`` unless the name fits exactly one test, and that has a wrong answer.
    """
    results = rows_results(run)
    found = [each for each in results if item.strip() in _names(each)]
    if not found:
        misses = [item_of(each) for each in results if each.verdict == "wrong"]
        raise InputError(f"the run has no item {item} with a table. {suggest(item, misses)}")
    if len(found) > 1:
        names = (f"{each.corpus}/{each.record}[{each.full_label}]" for each in found)
        raise InputError(f"{item} is several items. Give one of: {', '.join(names)}.")
    if found[0].verdict not in ("wrong", "upstream"):
        verdict = found[0].verdict.replace("_", " ")
        raise InputError(f"{item} is not a wrong answer: its verdict is {verdict}.")
    return WrongAnswer.of(found[0], run.folder)


def _names(result: Result) -> Iterator[str]:
    """Yield each name that a user may give a result's test, with or without its folder and file."""
    folder = f"{result.corpus}/".removeprefix("./")
    for label in (result.label, result.full_label):
        for start in ("", folder, f"{result.record}.rq::", f"{folder}{result.record}.rq::"):
            yield f"{start}{result.record}[{label}]"
