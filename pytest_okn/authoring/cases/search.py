"""Trying a template's candidates in turn, until it has enough cases."""

from collections.abc import Iterator
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_okn.authoring.cases.candidates import Candidates
from pytest_okn.authoring.cases.candidates import CaseValues
from pytest_okn.authoring.cases.candidates import Wanted
from pytest_okn.authoring.cases.screen import Drop
from pytest_okn.authoring.cases.screen import Screen
from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.waivers import outcome_of
from pytest_okn.kinds.rows.checks.prompts import check_hint
from pytest_okn.kinds.rows.checks.prompts import check_pair
from pytest_okn.kinds.rows.record import RowsFile
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.kinds.rows.record import file_of_arm
from pytest_okn.kinds.rows.record import read_rows_records
from pytest_okn.records.controls import find_controls
from pytest_okn.records.reader import corpus_of
from pytest_okn.util.errors import InputError


class CandidateTrial(NamedTuple):
    """A candidate that was tried, with the reason if it was dropped."""

    values: CaseValues
    name: str  # what the question would show
    drop: Drop | None


class Search:
    """The search for one template's cases, with those kept so far."""

    def __init__(self, path: Path, root: Path, apart_from: Sequence[Path] = ()) -> None:
        """Read the question template at ``path``, with its -expand or -exact twin if it has one.

        ``root`` is the project's folder. New questions must not overlap those of the templates in
        ``apart_from``.
        """
        self._arms = _read_arms(path, corpus_of(path, root))
        listing = [each for each in self._arms if each.awaits_cases]
        if sum(bool(each.cases) for each in listing) > 1:
            raise InputError(f"{path}: both arms list cases. Keep one list, and the other follows.")
        given = next(each for each in self._arms if each.record.path == path)
        self._home = max(listing, key=lambda each: bool(each.cases), default=given)
        self.path = self._home.record.path  # where the cases go
        self.kept = read_rows_records(self._arms[0].record.path, given.record.corpus)
        self.kept = [each for each in self.kept if each.case]
        self._elsewhere = [
            record
            for other in apart_from
            if (arm := _read_arms(other, corpus_of(other, root))[0].record).path
            != self._arms[0].record.path
            for record in read_rows_records(arm.path, arm.corpus)
        ]

    def wanted(self, query: str | None, like: str | None) -> Wanted:
        """Return how to find values for the template and which to exclude, as its headers say.

        A ``query`` that selects values, or an example term that they should be ``like``, overrides
        the headers'. Raises ``InputError`` if there is neither a query nor an example.
        """
        said = [Wanted.read(each.record.path) for each in self._arms]
        exclude = [value for each in said for value in each.exclude]
        for each in (Wanted(query, like, []), *said):
            if each.query or each.like:
                return each._replace(exclude=exclude)
        raise InputError(
            f"{self.path} does not say where to look. Add `#+ like: <an example term>`, or "
            "`#+ candidates: |` and a SELECT query below it; or use --like or --candidates."
        )

    def candidates(self, wanted: Wanted, seed: int, context: CheckContext) -> list[CaseValues]:
        first, *others = (each.record for each in self._arms)
        found = find_controls(first, context.bench.profile.controls)
        controls = [each for each in found if not each.for_case]
        queries = [each.query for each in others] + [each.query for each in controls]
        # Prefixes in a case are those of the file that lists it.
        written = self._home.template.prefixes
        return Candidates(first, queries, written, context).find(wanted, seed)

    def attempt(self, values: CaseValues, screen: Screen) -> CandidateTrial | None:
        """Fill the template with ``values``, and keep the question if ``screen`` finds it sound.

        Return the outcome, with the reason if it was dropped, or None if it was kept already.
        """
        shown = self._home.template.placeholders or values
        name = ", ".join(values[each] for each in shown)
        if odd := [each for each, value in values.items() if not _is_one_line(value)]:
            return CandidateTrial(
                values, name, Drop("bad-value", f"?{odd[0]} is not one line of text")
            )
        case = self._home.template.case(values)
        try:
            arms = [each.filled(case, "the candidate") for each in self._arms]
        except InputError as error:
            return CandidateTrial(values, name, Drop("bad-value", str(error.__cause__)))
        record = arms[0]
        for other in self.kept:
            same = (
                record.summary.casefold() == other.summary.casefold(),
                record.query == other.query,
            )
            if all(same):
                return None
            if any(same):
                return CandidateTrial(
                    values, name, Drop("repeat", f"it asks what {other.case} asks")
                )
        drop = screen.objection(arms, [*self.kept, *self._elsewhere])
        if drop is None:
            self.kept.append(record)
        return CandidateTrial(values, name, drop)


def _is_one_line(value: str) -> bool:
    return bool(value.strip()) and value.strip().isprintable()


def _read_arms(path: Path, corpus: str) -> list[RowsFile]:
    """Read a question template, or both files if it is one of an -expand and -exact pair.

    The -expand one, whose key includes narrower terms, comes first.
    """
    file = _read_template(path, corpus)
    if file.record.arm is None:
        return [file]
    arms = [_read_template(file.record.path_of_arm(arm), corpus) for arm in ("expand", "exact")]
    _require_sound_wording(*(each.record for each in arms))
    return arms


def _read_template(path: Path, corpus: str) -> RowsFile:
    if (file := file_of_arm(path, corpus)) is None:
        raise InputError(f"{path}: its answer is not a table. Write its cases by hand.")
    template = file.template
    if not (template.placeholders and template.has_parameters):
        raise InputError(
            f"{path} is no template. Write {{label}} in the summary, and a parameter such as "
            "?_term_iri in the query."
        )
    return file


def _require_sound_wording(expand: RowsRecord, exact: RowsRecord) -> None:
    """Raise ``InputError`` if every question made from two templates would fail the checks.

    ``expand`` must not hint that narrower terms count. ``exact`` must have the same tags, and the
    same text plus one sentence.
    """

    def errors() -> Iterator[str]:
        for record, findings in ((expand, check_hint(expand)), (exact, check_pair(expand, exact))):
            for finding in outcome_of(record, list(findings)).findings:
                yield finding.describe(str(record.path))

    if found := "\n".join(errors()):
        raise InputError(found)
