"""Whether a candidate makes a sound question. What costs the fewest queries is asked first."""

import contextlib
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Finding
from pytest_okn.core.grade import show_f1
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.cases.parameters import whole_iri
from pytest_okn.kinds.rows.cases.rules import MOST_ROWS
from pytest_okn.kinds.rows.cases.rules import check_label
from pytest_okn.kinds.rows.cases.rules import check_overlap
from pytest_okn.kinds.rows.cases.rules import check_size
from pytest_okn.kinds.rows.compare.strict import score
from pytest_okn.kinds.rows.question import RowsQuestion
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.query.nodes import Select
from pytest_okn.query.tree import parse
from pytest_okn.records.controls import Control
from pytest_okn.records.header import HeaderError
from pytest_okn.util.errors import InputError
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line

# Rules that the template itself breaks, so that no other candidate would pass.
_OF_THE_TEMPLATE = {"unknown-waiver", "limit-order", "order-missing", "key-varies"}
# Rules about the setup. They are noted, and drop no candidate.
_OF_THE_SETUP = {"leak-unchecked", "drift", "stale-freeze"}


class Standard(NamedTuple):
    """The limits that a case's key and controls must meet."""

    min_rows: int
    max_rows: int | None
    max_f1: float  # of a control, against the key


class Drop(NamedTuple):
    """Why a candidate was rejected."""

    reason: str  # a rule's id, where there is a rule
    detail: str


class Screen:
    """Rejects the candidates that would make unsound questions."""

    def __init__(self, standard: Standard, exclude: Sequence[str], context: CheckContext) -> None:
        self._standard = standard
        self._exclude = exclude
        self._context = context
        self._has_run_a_key = False
        self.remarks: dict[str, str] = {}  # on what could not be checked, by rule

    def objection(
        self,
        arms: Sequence[RowsRecord],
        kept: Sequence[RowsRecord] = (),
        doubts: Iterable[Drop] = (),
    ) -> Drop | None:
        """Return the first reason to drop a candidate question, or None if it is sound.

        ``arms`` holds its record, or its -expand and -exact records in that order. It must not
        overlap the questions already ``kept``. ``doubts`` are the caller's own objections, which
        are read only once the key and its deliberately wrong variants have passed.
        """
        try:
            return next(self._objections(arms, kept, doubts), None)
        except SparqlError as error:
            if error.fault.kind == "bad-query" and not self._has_run_a_key:
                raise InputError(f"{arms[0].path}: the key is malformed: {error}") from error
            return Drop("key-fails", f"the key failed: {one_line(str(error))}")

    def _objections(
        self, arms: Sequence[RowsRecord], kept: Sequence[RowsRecord], doubts: Iterable[Drop]
    ) -> Iterator[Drop]:
        record, context = arms[0], self._context
        if record.filled_with and self._is_excluded(record):
            yield Drop("excluded", "`#+ exclude:` lists it")
        yield from self._size(record)
        if record.filled_with:
            yield from self._unwaived(record, check_label(record, context))
            yield from self._unwaived(record, check_overlap(record, kept, context))
        questions = list(map(context.bench.question, arms))
        assert isinstance(questions[0], RowsQuestion)
        yield from self._controls(questions[0], arms[1:])
        yield from doubts
        for question in questions:
            yield from self._unwaived(question.record, context.check([question]).findings)

    def _is_excluded(self, record: RowsRecord) -> bool:
        case = record.filled_with
        assert case
        iris, texts = (
            record.template.iris_of(case).values(),
            map(str.casefold, case.values.values()),
        )
        for each in self._exclude:
            with contextlib.suppress(HeaderError):  # it is a label
                if whole_iri(each, case.prefixes) in iris:
                    return True
        return not {each.casefold() for each in self._exclude}.isdisjoint(texts)

    def _size(self, record: RowsRecord) -> Iterator[Drop]:
        least, most = self._standard.min_rows, self._standard.max_rows
        query = self._context.as_run(record, record.query)
        cap = most or (None if "case-size" in record.waive else MOST_ROWS)
        key = self._context.run(capped(query, cap + 1) if cap else query)
        self._has_run_a_key = True
        if not key.rows:
            yield Drop("empty-key", "the key has no rows")
        if len(key.rows) < least:
            yield Drop("few-rows", f"the key has {counted(len(key.rows), 'row')}, under --min-rows")
        yield from self._unwaived(record, check_size(key))
        if most and len(key.rows) > most:
            yield Drop("many-rows", f"the key has more rows than --max-rows {most}")

    def _controls(self, question: RowsQuestion, exact: Sequence[RowsRecord]) -> Iterator[Drop]:
        """Yield an objection for each wrong query whose rows score over ``--max-f1`` on the key.

        The wrong queries are the question's known mistakes, and the keys of ``exact``, which leave
        out narrower terms. ``--okn-check`` objects only to a nearly perfect score, but a generated
        question should tell right from wrong clearly.
        """
        record, context = question.record, self._context
        if "weak-control" in record.waive:
            return
        key = context.run(context.as_run(record, record.query))
        mistakes = [each for each in question.controls if not (each.equivalent or each.accepted)]
        rivals: list[Control | RowsRecord] = [*mistakes, *exact]
        for rival in rivals:
            try:
                result = context.run(context.as_run(record, rival.query))
            except SparqlError:  # the check reports it
                return
            f1 = score(key.table, result.table, tolerance=record.tolerance)
            if f1 > self._standard.max_f1:
                yield Drop(
                    "weak-control", f"{rival.path.name} scores F1 {show_f1(f1)}, over --max-f1"
                )

    def _unwaived(self, record: RowsRecord, findings: Iterable[Finding]) -> Iterator[Drop]:
        for finding in findings:
            if finding.rule in _OF_THE_TEMPLATE:
                raise InputError(finding.describe(str(record.path)))
            if finding.rule in _OF_THE_SETUP:
                self.remarks[finding.rule] = finding.problem
            elif finding.rule not in record.waive:
                yield Drop(finding.rule, finding.problem)


def capped(query: str, rows: int) -> str:
    """Give the query a LIMIT, so that a term near the root does not fetch the whole graph."""
    tree = parse(query)
    if not isinstance(tree.root, Select) or tree.root.is_ask or tree.root.limit is not None:
        return query
    return query if tree.root.rest else tree.change(tree.root, limit=rows).text
