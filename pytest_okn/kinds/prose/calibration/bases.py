"""The clean texts that defects are seeded into."""

from collections import Counter
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_okn.core.episode import Episode
from pytest_okn.kinds.prose.checker import Checker
from pytest_okn.kinds.prose.domain import Defect
from pytest_okn.kinds.prose.grade import ProseResult
from pytest_okn.kinds.prose.question import prose_of
from pytest_okn.kinds.prose.record import SUFFIX
from pytest_okn.kinds.prose.record import read_prose_record
from pytest_okn.records.profile import BUNDLE
from pytest_okn.records.reader import corpus_of
from pytest_okn.records.reader import is_record
from pytest_okn.report.run import Run
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import safe_name
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import digest


@dataclass(frozen=True)
class Base:
    """A clean text to seed defects into, with the checker of the record that it answers."""

    name: str
    checker: Checker
    prose: str
    known_good: bool  # a reference, or a text that passed in its run

    def seed_name(self, defect: Defect) -> str:
        return f"{self.name}.{defect.name}"


def read_checkers(corpus: Path) -> list[Checker]:
    """Return a checker for each prose record in the folder ``corpus``, or for that one file."""
    if not corpus.exists() and (BUNDLE / corpus).exists():
        corpus = BUNDLE / corpus
    if not corpus.exists():
        raise InputError(f"{corpus} does not exist. Check the path.")
    paths = sorted(corpus.resolve().iterdir()) if corpus.is_dir() else [corpus.resolve()]
    checkers = [
        Checker(read_prose_record(path, corpus_of(path, Path.cwd())))
        for path in paths
        if is_record(path) and path.name.lower().endswith(SUFFIX)
    ]
    if not checkers:
        raise InputError(f"{corpus} holds no prose record. Name a folder with *{SUFFIX} files.")
    if len({each.record.checks for each in checkers}) > 1:
        raise InputError(f"the records in {corpus} import different checks. Name one record.")
    if not checkers[0].domain.defects:
        raise InputError(
            f"{checkers[0].record.checks} declares no defects. Add some: Domain(defects=[...])."
        )
    return checkers


def references(checkers: Sequence[Checker]) -> list[Base]:
    """Return each record's reference answer, if it has one, as a text to plant defects in."""
    return [
        Base(_file_name(each.record.name), each, each.record.reference.prose, known_good=True)
        for each in checkers
        if each.record.reference
    ]


def results_for(checkers: Sequence[Checker], run: Run) -> list[ProseResult]:
    """Return a run's results on these records as they are now worded.

    Records are matched by name, so the folder that the run was started from does not matter.
    """
    records = {each.record.name: each.record for each in checkers}
    asked = run.info.manifest.plan.questions
    return [
        result
        for result in run.results
        if isinstance(result, ProseResult)
        and result.record in records
        and asked[result.question]["question"] == records[result.record].fingerprint()["question"]
    ]


def cleanest(checkers: Sequence[Checker], run: Run, per_writer: int) -> Iterator[Base]:
    """Yield each model's ``per_writer`` texts with the fewest violations, spread over records."""
    by_name = {each.record.name: each for each in checkers}
    written = [
        result
        for result in results_for(checkers, run)
        if result.verdict in ("correct", "wrong") and not result.is_baseline
    ]
    if not written:
        raise InputError(
            f"{run.folder} holds no graded text by a model for these records as they are now. "
            "Run them with --okn-model, or leave out --from-run."
        )
    for results in grouped(written, lambda result: result.model).values():
        taken: Counter[str] = Counter()
        for _ in range(min(per_writer, len(results))):
            best = min(results, key=lambda each: (len(each.violations), taken[each.record]))
            results.remove(best)
            taken[best.record] += 1
            name = _file_name(f"{best.record}.{best.label}")
            prose = prose_of(Episode.load(run.folder / str(best.episode_file)))
            yield Base(name, by_name[best.record], prose, known_good=best.verdict == "correct")


def _file_name(text: str) -> str:
    return text if safe_name(text) == text else f"{safe_name(text)}-{digest(text)[:6]}"
