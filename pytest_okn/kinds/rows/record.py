"""A record whose answer is a table, and its cases."""

import contextlib
import functools
from collections.abc import Iterator
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from typing import Literal

from pydantic import Field

from pytest_okn.kinds.rows.cases.template import EXAMPLE
from pytest_okn.kinds.rows.cases.template import Case
from pytest_okn.kinds.rows.cases.template import Template
from pytest_okn.records.cases import as_cases
from pytest_okn.records.cases import fill
from pytest_okn.records.controls import Control
from pytest_okn.records.header import HeaderError
from pytest_okn.records.reader import kind_of
from pytest_okn.records.record import Arm
from pytest_okn.records.record import Record
from pytest_okn.records.rq import RqFile
from pytest_okn.records.rq import common_fields
from pytest_okn.records.rq import open_rq
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import read_text
from pytest_okn.util.text import digest

Match = Literal["strict", "lenient"]


class RowsRecord(Record):
    """A question whose answer is the table that ``query`` returns."""

    kind = "rows"

    query: str
    match: Match = "strict"
    ordered: bool = False
    tolerance: float | None = Field(None, ge=0, lt=1)
    filled_from: Template | None = None
    filled_with: Case | None = None
    is_listed: bool = False  # whether its case stands in its own file

    @property
    def tier(self) -> str | None:
        """The name shared by a pair of questions on one term: with its subclasses, and without.

        It is ``birds`` for zoo-expand_birds.rq and zoo-exact_birds.rq, and None for a record of no
        such pair. A filled template gives ``name[case]``, since each case is about another term.
        """
        tier = super().tier
        return f"{tier}[{self.case}]" if tier and self.case else tier

    @property
    def template(self) -> Template:
        """The summary and the query as they are written."""
        return self.filled_from or Template(self.summary, self.query)

    def name_for(self, path: Path) -> str:
        """Return a file's name for messages, as ``name[case]`` if this is a filled template."""
        return f"{path.name}[{self.case}]" if self.case else path.name

    def fingerprint(self) -> dict[str, str]:
        return super().fingerprint() | {"query": digest(self.query)}

    def fill_control(self, control: Control) -> Control:
        """Return ``control``, a variant of the key's query, filled with this record's values.

        Both its description and its query are filled, unless it was written for one case alone.
        """
        if (case := self.filled_with) is None or control.for_case:
            return control
        with _blaming(control.path, f"for the case {self.case}"):
            query = case.bind(control.query)
        summary = fill(control.summary, case.values)
        return control.model_copy(update={"summary": summary, "query": query})


@dataclass(frozen=True)
class RowsFile:
    """A record as it is written, before any values go in."""

    record: RowsRecord
    cases: list[Case] | None  # None if it has no `#+ cases:`

    @functools.cached_property
    def template(self) -> Template:
        return self.record.template

    @functools.cached_property
    def listed(self) -> dict[str | None, RowsRecord]:
        """A record for each set of template values that this file lists, by that set's id."""
        return self.records_for(self.cases or [], is_listed=True)

    @property
    def awaits_cases(self) -> bool:
        """Whether the file is a template, and so asks no question until values are put in.

        It is one if it has ``cases``, or has placeholders and tells ``pytest-okn cases`` how to
        find values for them.
        """
        says_how = self.record.other.keys() & {"candidates", "like"}
        return self.cases is not None or bool(says_how and self.template.placeholders)

    def filled(self, case: Case, source: str, *, is_listed: bool = False) -> RowsRecord:
        """Return the record that the template gives with the values in ``case``.

        ``source`` names those values in an error. ``is_listed`` says that this file lists them.
        """
        with _blaming(self.record.path, source):
            fields = self.template.filled(case)
        return self.record.model_copy(update=fields | {"is_listed": is_listed})

    def records_for(self, cases: list[Case], *, is_listed: bool) -> dict[str | None, RowsRecord]:
        records: dict[str | None, RowsRecord] = {}
        asked: dict[str, int] = {}
        for number, case in enumerate(cases, 1):
            source = f"case {number}" if is_listed else f"case {number} of its other arm"
            record = self.filled(case, source, is_listed=is_listed)
            if (first := asked.setdefault(record.summary, number)) != number:
                raise InputError(
                    f"{record.path}: cases {first} and {number} ask the same question. Keep one, "
                    "or give the summary a {placeholder} for what differs."
                )
            records[record.case] = record
        return records


def read_rows_file(path: Path, corpus: str) -> RowsFile:
    return _read_rows_file(path, corpus, read_text(path))


@functools.lru_cache(maxsize=16)  # each case looks for its twin, in a file that lists them all
def _read_rows_file(path: Path, corpus: str, text: str) -> RowsFile:
    with open_rq(path, text) as rq:
        rules = {key: rq.word(key) for key in ("match", "ordered", "tolerance")}
        given: dict[str, Any] = {key: value for key, value in rules.items() if value}
        cases = _read_cases(rq)
        return RowsFile(
            RowsRecord(**common_fields(rq, path, corpus), **given, query=rq.query), cases
        )


def _read_cases(rq: RqFile) -> list[Case] | None:
    if (entry := rq.header.get("cases")) is None:
        return None
    summary = rq.header.get("summary")
    template = Template(summary.text() if summary else "", rq.query)
    if not template.takes_values:
        if "{" not in entry.text():  # a remark of the author's, like any unknown key
            return None
        raise HeaderError(
            "it has cases, but no place for their values. Write {name} in the summary, and a "
            "parameter such as ?_name or ?_name_iri in the query."
        )
    return list(map(template.case, as_cases(rq.data("cases") or [], EXAMPLE)))


def read_rows_records(
    path: Path, corpus: str, values: Mapping[str, str] | None = None
) -> list[RowsRecord]:
    """Read a ``.rq`` file, and return its record, or one for each case if it is a template.

    ``values`` fills a template's placeholders. Then only that record is returned, whether or not
    the file lists it as a case.
    """
    file = read_rows_file(path, corpus)
    records = _all_records(file)
    if values is None or (len(records) == 1 and not values):
        return records
    if not file.template.takes_values:
        return records
    given = file.template.case(values)
    listed = [
        each
        for each in records
        if each.filled_with and given.values.items() <= each.filled_with.values.items()
    ]
    if len(listed) > 1:
        names = " ".join(f"--set {name}=VALUE" for name in file.template.placeholders)
        raise InputError(f"{path} has {len(records)} cases. Choose one with {names}.")
    return listed or [file.filled(given, "--set")]


def _all_records(file: RowsFile) -> list[RowsRecord]:
    """Return a file's records: one for each set of values if it is a template, or else its own.

    An -expand or -exact template that lists no values takes those of its partner file.
    """
    record = file.record
    if file.cases:
        return list(file.listed.values())
    if record.arm and file.template.takes_values:
        other = record.path_of_arm("exact" if record.arm == "expand" else "expand")
        try:
            twin = file_of_arm(other, record.corpus) if other.exists() else None
        except InputError as error:
            if file.template.placeholders:  # or the braces would be sent to a model
                raise InputError(f"{record.path}: its cases cannot be read: {error}") from error
            twin = None
        if twin and twin.awaits_cases:
            return list(file.records_for(twin.cases or [], is_listed=False).values())
    return [] if file.awaits_cases else [record]


def file_of_arm(path: Path, corpus: str) -> RowsFile | None:
    """Read the file of a question whose answer is a table. Return None for any other kind."""
    return read_rows_file(path, corpus) if kind_of(path) == RowsRecord.kind else None


def twin_of(record: RowsRecord, arm: Arm) -> RowsRecord | None:
    """Return the -expand or -exact version of ``record``, as ``arm`` says, with the same values.

    Return None if that file is absent or broken, which its own test item reports.
    """
    try:
        twin = file_of_arm(record.path_of_arm(arm), record.corpus)
        if twin is None or record.filled_with is None:
            return None if twin is None or twin.awaits_cases else twin.record
        if twin.cases and record.is_listed:
            return twin.listed.get(record.case)
        return twin.filled(record.filled_with, "its other arm's case")
    except InputError:
        return None


@contextlib.contextmanager
def _blaming(path: Path, source: str) -> Iterator[None]:
    try:
        yield
    except HeaderError as error:
        raise InputError(f"{path}: {source}: {error}") from error
