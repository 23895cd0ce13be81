"""Asking for a table, and grading it."""

import functools
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pytest_okn.agents.baseline import KEY
from pytest_okn.agents.baseline import QueryBaseline
from pytest_okn.agents.protocol import Agent
from pytest_okn.core.condition import Condition
from pytest_okn.core.condition import KgHint
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import Expander
from pytest_okn.core.format_1 import CUT_OFF
from pytest_okn.core.format_1 import EMPTY_KEY
from pytest_okn.core.format_1 import ORDER
from pytest_okn.core.grade import Cause
from pytest_okn.core.stored import DamagedFile
from pytest_okn.core.table import Answer
from pytest_okn.core.tools import Fault
from pytest_okn.graph.forms import Forms
from pytest_okn.graph.keys import FREEZE
from pytest_okn.graph.keys import Key
from pytest_okn.graph.keys import NotFrozen
from pytest_okn.graph.names import graphs_named
from pytest_okn.graph.readonly import refuse_service
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.source import SparqlError
from pytest_okn.graph.ties import has_a_cut
from pytest_okn.kinds.rows.compare.booleans import with_booleans
from pytest_okn.kinds.rows.compare.cells import KeyColumn
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.diagnosis.explain import Explainer
from pytest_okn.kinds.rows.diagnosis.trace import Trace
from pytest_okn.kinds.rows.difference import Bypass
from pytest_okn.kinds.rows.expansion import who_expanded
from pytest_okn.kinds.rows.grade import EXPANDED
from pytest_okn.kinds.rows.grade import Doubt
from pytest_okn.kinds.rows.grade import Explanation
from pytest_okn.kinds.rows.grade import RowsGrade
from pytest_okn.kinds.rows.grounding import Grounding
from pytest_okn.kinds.rows.grounding import ground
from pytest_okn.kinds.rows.keys import AnswerKeys
from pytest_okn.kinds.rows.meaning import Meaning
from pytest_okn.kinds.rows.message import failure_message
from pytest_okn.kinds.rows.message import upstream_message
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.kinds.rows.record import twin_of
from pytest_okn.kinds.rows.scoring import AcceptedReading
from pytest_okn.kinds.rows.scoring import KnownMistake
from pytest_okn.kinds.rows.scoring import Scored
from pytest_okn.kinds.rows.scoring import score_rows
from pytest_okn.kinds.rows.suspects.doubter import Doubter
from pytest_okn.kinds.rows.suspects.doubter import without_advice
from pytest_okn.kinds.rows.zero_keys import StaleKey
from pytest_okn.kinds.rows.zero_keys import data_remedy
from pytest_okn.query.replies import with_declared
from pytest_okn.query.replies import without_fence
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import names_and_strings
from pytest_okn.records.header import split_header
from pytest_okn.records.record import ControlText
from pytest_okn.records.record import KeyText
from pytest_okn.runs.question import Brief
from pytest_okn.runs.question import Context
from pytest_okn.runs.question import Question
from pytest_okn.tables.answers import answer_of
from pytest_okn.tables.answers import excess
from pytest_okn.tables.answers import read_answer_file
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import read_text
from pytest_okn.util.secrets import refuse_secrets_in
from pytest_okn.util.text import digest

SYSTEM = (
    "You answer a question from knowledge graphs, with the tools you are given. Take the answer "
    "from the data, not from memory. Nobody can reply to you, so do not ask anything back. "
    "Finish by calling submit_answer with the whole answer as a table{}"
)
_FORM = {
    "strict": " that has the columns asked for, and no others.",
    "lenient": ". Choose its columns yourself, and give one answer, not alternatives.",
}
_ASK_AGAIN = (
    "If a query failed, resume or rescore the run to ask again, which calls no model. "
    "--okn-match strict needs no labels."
)


class RowsQuestion(Question[RowsRecord]):
    """A question that is graded by comparing the answer's table with the key's."""

    uses_tools = True
    _expected: Expected  # set by prepare()

    def __init__(self, record: RowsRecord, context: Context) -> None:
        super().__init__(record, context)
        found = context.controls.controls_of(record)
        self.controls = [record.fill_control(each) for each in found if each.serves(record)]
        self._keys = AnswerKeys(record, context)
        self._key: Key | None = None
        self._match = context.options.match or record.match
        self._known_mistakes: list[KnownMistake] = []
        self._accepted: list[AcceptedReading] = []
        self._notes: list[str] = []
        self._last_scored: tuple[str, Scored] | None = None

    def prepare(self) -> None:
        if self._key is None:
            key = self._fetch_key()
            self._expected = self._as_expected(key, self.record.path, self.record.query)
            self._notes = [*self._keys.notes(key), *self._tolerance_notes(key)]
            self._accepted = list(self._fetch_accepted())
            self._known_mistakes = list(self._fetch_mistakes())
            self._key = key

    def release(self) -> None:
        self._last_scored = None
        for name in ("_meaning", "_explainer", "_doubter"):
            vars(self).pop(name, None)
        if self._key:
            self._expected = replace(self._expected)  # a copy has none of the indexes

    def brief(self, condition: Condition) -> Brief:
        return Brief(SYSTEM.format(_FORM[self.record.match]), self._with_hint(condition))

    def key_text(self) -> KeyText:
        controls = [
            ControlText(id=each.id, summary=each.summary, query=self._keys.as_run(each.query))
            for each in self.controls
        ]
        return KeyText(query=self._keys.as_run(self.record.query), controls=controls)

    def baseline(self, name: str) -> Agent | None:
        queries = {control.id: control.query for control in self.controls}
        query = self.record.query if name == KEY else queries.get(name)
        return QueryBaseline(self._keys.as_run(query)) if query else None

    def grade(self, episode: Episode) -> RowsGrade:
        answer = answer_of(episode, self._expected.table)
        notes = list(self._hint_notes(episode.id.kg_hint))
        grounding = None
        if answer is None and (problem := excess(episode.final_message)):
            notes.append(f"a final message {problem} was not read")
        try:
            if answer:
                grounding = ground(answer, episode.calls, self.context.profile.authorities)
        except InputError as error:  # a profile's authority; it has no say in the grade
            notes.append(f"terms were not looked up: {error}")
        trace = Trace(episode.calls, is_whole=not episode.is_replay)
        return self._grade(answer, trace, notes, grounding, episode)

    def who_expanded(self, episode: Episode) -> Expander:
        return who_expanded(episode.calls, answer_of(episode)) if episode.calls else "none"

    def grade_file(self, path: Path) -> RowsGrade:
        """Grade a file that holds a table, or the query that gives one."""
        self.prepare()
        grade = self._grade_file(path)
        if grade.verdict == "error":
            raise InputError(f"{grade.notes[-1]}. Try again, or use --match strict.")
        return grade

    def _grade_file(self, path: Path) -> RowsGrade:
        if path.suffix.lower() not in (".rq", ".sparql"):
            return self._grade(read_answer_file(path, self._expected.table), Trace())
        prefixes = self.record.reply_prefixes | self.context.profile.sparql.prefixes
        query = with_declared(without_fence(split_header(read_text(path))[1]), prefixes)
        try:
            refuse_service(query)
            answer = self.context.source.select(query).as_answer()
        except QueryError as error:
            return self._grade(None, Trace.of_query(query, failure=str(error)))
        except SparqlError as error:
            raise InputError(f"the query in {path} could not be run: {error}") from error
        return self._grade(answer, Trace.of_query(query, answer))

    def _grade(
        self,
        answer: Answer | None,
        trace: Trace,
        notes: Sequence[str] = (),
        grounding: Grounding | None = None,
        episode: Episode | None = None,
    ) -> RowsGrade:
        """Score an answer, find whose fault a miss is, and build the grade from those parts."""
        assert self._key, "prepare() comes first"
        written, answer = answer, answer and self._meaning.of_answer(answer, trace)
        scored = self._score(answer, written)
        is_cut_off = bool(episode and episode.reason == CUT_OFF)
        notes = [*self._notes, *notes, *self._order_notes(answer)]
        doubts: list[Doubt] = []
        if scored.unknown:
            name = self.record.name_for(self.record.path)
            notes.append(
                f"a {self._match if scored.score.verdict == 'error' else 'lenient'} score against "
                f"the key of {name} is unknown, since {scored.unknown}"
            )
        faults: dict[int, Fault] = {}
        is_miss = scored.score.verdict in ("wrong", "no_answer")
        setting = self.record.tags, self._key.duration_s, self.context
        if is_miss and episode and (bypass := Bypass.of(episode, *setting)):
            trace = bypass.with_graphs(trace)
            faults = bypass.faults(trace, self._is_key)
            notes += bypass.notes
        if faults:
            explanation = Explanation(query=trace.query_behind(answer))
            message = upstream_message(scored)
        elif scored.score.verdict == "error":
            explanation, message = Explanation(), f"{notes[-1]}. {_ASK_AGAIN}"
        elif scored.score.verdict == "correct":
            explanation, message = Explanation(query=trace.query_behind(answer)), ""
        else:
            kept, offer = self._earlier_grade(episode), episode.offer if episode else None
            explanation, remarks = self._explainer.explain(scored, answer, trace, kept)
            notes += remarks
            try:
                doubts = self._doubter.doubts(scored.score, answer, explanation, offer, kept)
            except EpisodeError:
                raise
            except Exception as error:  # a query of any shape can come, and the grade stands
                notes.append(f"a missed question could not be checked, which is a bug: {error!r}")
            if any(doubt.faults_the_key for doubt in doubts):
                explanation = without_advice(explanation)
            message = failure_message(scored, explanation, doubts, is_cut_off)
        return RowsGrade(
            **vars(scored.score.without_blame() if faults else scored.score),
            **vars(explanation),
            message=message,
            notes=notes,
            grounding=grounding,
            is_cut_off=is_cut_off,
            suspect=doubts,
            faults_found=faults,
            key_file=self._keys.saved_as,
            key_hash=self._key_hash,
            key_rows_hash=self._key.rows_hash,
        )

    def _score(self, answer: Answer | None, written: Answer | None) -> Scored:
        """Score an answer, unless the last attempt gave the very same, as it often has."""
        exactly = repr([each and vars(each) for each in (answer, written)])  # for ==, 1 is True
        if not self._last_scored or self._last_scored[0] != exactly:
            rules = self._known_mistakes, self._accepted, self._match
            self._last_scored = exactly, score_rows(self._expected, answer, *rules, written)
        return self._last_scored[1]

    def _earlier_grade(self, episode: Episode | None) -> RowsGrade | None:
        """Return the grade that an episode had before a rescoring, if the key is the same."""
        earlier = self.context.earlier.get(episode.id) if episode else None
        if isinstance(earlier, RowsGrade) and earlier.key_hash == self._key_hash:
            return earlier
        return None

    def _is_key(self, query: str, table: Answer) -> bool:
        """Return whether a query's result is the key or an accepted reading, in any form."""
        meant = self._meaning.of_result(query, table)
        keys = [self._expected, *(each.expected for each in self._accepted)]
        return any(key.lenient(meant).f1 == 1 for key in keys)

    @functools.cached_property
    def _meaning(self) -> Meaning:
        assert self._key, "prepare() comes first"
        tables = [self._expected, *(each.expected for each in self._accepted)]
        return Meaning(tables, self.record.query, self._key.prefixes)

    @functools.cached_property
    def _explainer(self) -> Explainer:
        assert self._key, "prepare() comes first"
        query = self._keys.as_run(self.record.query)
        return Explainer(
            self._expected, self._key, query, self._known_mistakes, self._meaning, self.context
        )

    @functools.cached_property
    def _doubter(self) -> Doubter:
        assert self._key, "prepare() comes first"
        query = self._keys.as_run(self.record.query)
        return Doubter(self.record, query, self._key, self._expected, self.context)

    @functools.cached_property
    def _key_hash(self) -> str:
        """A hash of all that decides what is right. Under the default rules, that is the rows."""
        assert self._key, "prepare() comes first"
        record = self.record
        rules = [
            self._match == "lenient",
            record.ordered and self._expected.forms.order.ranks,
            record.tolerance is not None and str(record.tolerance),
            [sorted(map(str, each.expected.table.rows)) for each in self._accepted],
        ]
        return digest(self._key.rows_hash, rules) if any(rules) else self._key.rows_hash

    def _tolerance_notes(self, key: Key) -> Iterator[str]:
        if not self.record.tolerance:
            return
        columns = (KeyColumn(column) for column in zip(*key.table.rows, strict=True))
        if not any(column.has_a_tolerance for column in columns):
            yield (
                f"the tolerance of {self.record.path.name} has no effect: its key has no number "
                "with a fraction, and whole numbers are exact"
            )

    def _order_notes(self, answer: Answer | None) -> Iterator[str]:
        if answer and not self._expected.is_ordered and self._expected.is_reordered(answer):
            yield (
                f"an answer to {self.record.path.name} is in another order than the key's, "
                "which counts only with `#+ ordered: true`"
            )

    def _as_expected(self, key: Key, path: Path, query: str) -> Expected:
        record, forms = self.record, key.forms or Forms()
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
        refuse_secrets_in(right, f"the key of {self.record.name_for(path)}")
        is_cut = has_a_cut(query)
        table = with_booleans(key, query)
        return Expected(table, forms, record.tolerance, is_ordered, asked, is_cut=is_cut)

    def _fetch_accepted(self) -> Iterator[AcceptedReading]:
        """Yield the other readings that the record accepts, with their tables.

        Without one a right answer would fail, so a failed query is an error, as the key's is.
        """
        for control in (each for each in self.controls if each.accepted):
            name = self.record.name_for(control.path)
            try:
                key = self._fetch(control.path, control.query, keep_empty=True)
            except StaleKey as error:
                self._notes.append(f"{name} {error}, so it accepts no answer")
                continue
            if key.rows:
                expected = self._as_expected(key, control.path, control.query)
                yield AcceptedReading(Cause(id=control.id, name=control.summary), expected)
            else:
                self._notes.append(f"{name} is empty, so it accepts no answer")

    def _fetch(self, path: Path, query: str, *, keep_empty: bool) -> Key:
        try:
            return self._keys.get_for_grading(path, query, keep_empty=keep_empty)
        except StaleKey:
            raise  # the key's is an error, and an accepted reading's only a note
        except SparqlError as error:
            name = self.record.name_for(path)
            raise EpisodeError(f"the key query of {name} failed: {error}") from error
        except DamagedFile as error:
            raise EpisodeError(f"{error}. Restore it, or delete it to fetch it again.") from error
        except NotFrozen as error:
            raise EpisodeError(f"{error}. Run {FREEZE}, or use --okn-keys live.") from error

    def _hint_notes(self, kg_hint: KgHint) -> Iterator[str]:
        record = self.record
        if kg_hint == "none" and (named := graphs_named(record.summary, record.tags)):
            yield (
                f"the question of {record.path.name} itself names {', '.join(named)}, "
                "so --okn-kg-hint none does not withhold that"
            )

    def _fetch_key(self) -> Key:
        record, may_be_empty = self.record, "empty-key" in self.record.waive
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

    def _fetch_mistakes(self) -> Iterator[KnownMistake]:
        """Yield each known mistake with its rows.

        A control that fails costs a cause's name, not the grade, so the episodes go ahead.
        """
        for cause, path, query in self._mistakes():
            name = self.record.name_for(path)
            try:
                table = with_booleans(self._keys.get(path, query), query)
                yield KnownMistake(cause, table, self._keys.as_run(query))
            except SparqlError as error:
                self._notes.append(f"{name} was not tested, since its query failed: {error}")
            except DamagedFile as error:
                self._notes.append(f"{name} was not tested: {error}. Delete it.")
            except NotFrozen as error:
                self._notes.append(f"{name} was not tested: {error}. Run {FREEZE}.")

    def _mistakes(self) -> Iterator[tuple[Cause, Path, str]]:
        for control in self.controls:
            if not (control.equivalent or control.accepted):
                yield Cause(id=control.id, name=control.summary), control.path, control.query
        if self.record.arm == "exact" and (twin := twin_of(self.record, "expand")):
            yield EXPANDED, twin.path, twin.query
