"""What a record's answers are graded against, fetched before any episode is paid for."""

import functools
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pytest_okn.core.format_1 import EMPTY_KEY
from pytest_okn.core.format_1 import ORDER
from pytest_okn.core.grade import Cause
from pytest_okn.core.stored import DamagedFile
from pytest_okn.core.table import Answer
from pytest_okn.graph.forms import Forms
from pytest_okn.graph.keys import FREEZE
from pytest_okn.graph.keys import Key
from pytest_okn.graph.keys import NotFrozen
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import SparqlError
from pytest_okn.graph.ties import has_a_cut
from pytest_okn.kinds.rows.compare.booleans import with_booleans
from pytest_okn.kinds.rows.compare.cells import KeyColumn
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.grade import EXPANDED
from pytest_okn.kinds.rows.keys import AnswerKeys
from pytest_okn.kinds.rows.meaning import Meaning
from pytest_okn.kinds.rows.record import Match
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.kinds.rows.record import twin_of
from pytest_okn.kinds.rows.scoring import AcceptedReading
from pytest_okn.kinds.rows.scoring import KnownMistake
from pytest_okn.kinds.rows.scoring import Scored
from pytest_okn.kinds.rows.scoring import score_rows
from pytest_okn.kinds.rows.zero_keys import StaleKey
from pytest_okn.kinds.rows.zero_keys import data_remedy
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import names_and_strings
from pytest_okn.records.controls import Control
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.secrets import refuse_secrets_in
from pytest_okn.util.text import digest


class Rubric:
    """A record's key, the other readings that it accepts, and its known mistakes, as tables."""

    def __init__(
        self, record: RowsRecord, controls: Sequence[Control], keys: AnswerKeys, match: Match
    ) -> None:
        """Fetch the tables. Raises ``EpisodeError`` if no answer could be graded fairly."""
        self._record = record
        self._controls = controls
        self._keys = keys
        self._match = match
        self._last_scored: tuple[str, Scored] | None = None
        self.key = key = self._fetch_key()
        self.expected = self._as_expected(key, record.path, record.query)
        self.notes = [*keys.notes(key), *self._tolerance_notes(key)]  # for every grade
        self._accepted = list(self._fetch_accepted())
        self.known_mistakes = list(self._fetch_mistakes())

    def release(self) -> None:
        """Free the indexes that scoring built."""
        self._last_scored = None
        vars(self).pop("meaning", None)
        self.expected = replace(self.expected)  # a copy has none of them

    def score(self, answer: Answer | None, written: Answer | None) -> Scored:
        """Score an answer, reusing the previous score if the answer is the same, as it often is.

        ``written`` is the answer as the agent gave it, before its ambiguous cells were spelt out.
        """
        exactly = repr([each and vars(each) for each in (answer, written)])  # for ==, 1 is True
        if not self._last_scored or self._last_scored[0] != exactly:
            rules = self.known_mistakes, self._accepted, self._match
            self._last_scored = exactly, score_rows(self.expected, answer, *rules, written)
        return self._last_scored[1]

    def is_key(self, query: str, table: Answer) -> bool:
        """Return whether a query's result leniently matches the key or an accepted alternative."""
        meant = self.meaning.of_result(query, table)
        keys = [self.expected, *(each.expected for each in self._accepted)]
        return any(key.lenient(meant).f1 == 1 for key in keys)

    @functools.cached_property
    def meaning(self) -> Meaning:
        """The resolver of an answer's ambiguous cells, such as ``doc:3``, for these keys."""
        tables = [self.expected, *(each.expected for each in self._accepted)]
        return Meaning(tables, self._record.query, self.key.prefixes)

    @functools.cached_property
    def hash(self) -> str:
        """A hash of all that decides what is right. Under the default rules, that is the rows."""
        record = self._record
        rules = [
            self._match == "lenient",
            record.ordered and self.expected.forms.order.ranks,
            record.tolerance is not None and str(record.tolerance),
            [sorted(map(str, each.expected.table.rows)) for each in self._accepted],
        ]
        return digest(self.key.rows_hash, rules) if any(rules) else self.key.rows_hash

    def _tolerance_notes(self, key: Key) -> Iterator[str]:
        if not self._record.tolerance:
            return
        columns = (KeyColumn(column) for column in zip(*key.table.rows, strict=True))
        if not any(column.has_a_tolerance for column in columns):
            yield (
                f"the tolerance of {self._record.path.name} has no effect: its key has no number "
                "with a fraction, and whole numbers are exact"
            )

    def _as_expected(self, key: Key, path: Path, query: str) -> Expected:
        record, forms = self._record, key.forms or Forms()
        is_ordered = record.ordered and len(key.rows) > 1
        if is_ordered and not forms.order.ranks:
            why = (
                "its query has no ORDER BY" if key.forms else f"it was saved without; run {FREEZE}"
            )
            gap = forms.failed(ORDER)
            raise EpisodeError(
                f"{path.name} requires an order, but that of its key is unknown: "
                f"{forms.unknown(ORDER) or why}. Or remove `#+ ordered:`."
            ) from (EndpointError("unreachable", gap) if gap else None)
        terms = names_and_strings(parse(query).root)
        asked = " ".join([record.summary, *(term.value for term in terms)])
        stand_ins = [each for column in forms.columns for each in column.stand_ins.values()]
        right = "\n".join(map("\t".join, [*key.rows, *stand_ins]))
        refuse_secrets_in(right, f"the key of {self._record.name_for(path)}")
        is_cut = has_a_cut(query)
        table = with_booleans(key, query)
        return Expected(table, forms, record.tolerance, is_ordered, asked, is_cut=is_cut)

    def _fetch_key(self) -> Key:
        record, may_be_empty = self._record, "empty-key" in self._record.waive
        name = record.name_for(record.path)
        try:
            key = self._fetch(record.path, record.query, keep_empty=may_be_empty)
        except StaleKey as error:
            raise EpisodeError(
                f"the key of {name} {error}. An agent that found nothing would be right. "
                f"{data_remedy(error.key)}Correct the query, or add "
                f"`#+ waive: {{{error.rule}: <reason>}}`."
            ) from error
        if not key.rows and not may_be_empty:
            raise EpisodeError(
                f"{EMPTY_KEY.format(name)}{key.endpoint}, so an agent that found nothing "
                f"would score 1. {data_remedy(key)}Run --okn-check to look for stale IRIs, or add "
                "`#+ waive: {empty-key: <reason>}`."
            )
        return key

    def _fetch(self, path: Path, query: str, *, keep_empty: bool) -> Key:
        try:
            return self._keys.get_for_grading(path, query, keep_empty=keep_empty)
        except StaleKey:
            raise  # the key's is an error, and an accepted reading's only a note
        except SparqlError as error:
            name = self._record.name_for(path)
            raise EpisodeError(f"the key query of {name} failed: {error}") from error
        except DamagedFile as error:
            raise EpisodeError(f"{error}. Restore it, or delete it to fetch it again.") from error
        except NotFrozen as error:
            raise EpisodeError(f"{error}. Run {FREEZE}, or use --okn-keys live.") from error

    def _fetch_accepted(self) -> Iterator[AcceptedReading]:
        """Yield the table for each other interpretation of the question that the record accepts.

        Without one a right answer would fail, so a failed query is an error, as the key's is.
        """
        for control in (each for each in self._controls if each.accepted):
            name = self._record.name_for(control.path)
            try:
                key = self._fetch(control.path, control.query, keep_empty=True)
            except StaleKey as error:
                self.notes.append(f"{name} {error}, so it accepts no answer")
                continue
            if key.rows:
                expected = self._as_expected(key, control.path, control.query)
                yield AcceptedReading(Cause(id=control.id, name=control.summary), expected)
            else:
                self.notes.append(f"{name} is empty, so it accepts no answer")

    def _fetch_mistakes(self) -> Iterator[KnownMistake]:
        """Yield each of the record's deliberately wrong queries, with its rows.

        One that fails is noted and skipped, since these only explain a grade and never change it.
        """
        for cause, path, query in self._mistakes():
            name = self._record.name_for(path)
            try:
                table = with_booleans(self._keys.get(path, query), query)
                yield KnownMistake(cause, table, self._keys.as_run(query))
            except SparqlError as error:
                self.notes.append(f"{name} was not tested, since its query failed: {error}")
            except DamagedFile as error:
                self.notes.append(f"{name} was not tested: {error}. Delete it.")
            except NotFrozen as error:
                self.notes.append(f"{name} was not tested: {error}. Run {FREEZE}.")

    def _mistakes(self) -> Iterator[tuple[Cause, Path, str]]:
        for control in self._controls:
            if not (control.equivalent or control.accepted):
                yield Cause(id=control.id, name=control.summary), control.path, control.query
        if self._record.arm == "exact" and (twin := twin_of(self._record, "expand")):
            yield EXPANDED, twin.path, twin.query
