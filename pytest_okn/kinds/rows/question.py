"""Asking for a table, and grading it."""

import functools
from collections.abc import Iterator
from collections.abc import Sequence
from pathlib import Path

from pytest_okn.agents.baseline import KEY
from pytest_okn.agents.baseline import QueryBaseline
from pytest_okn.agents.protocol import Agent
from pytest_okn.core.condition import Condition
from pytest_okn.core.condition import KgHint
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import Expander
from pytest_okn.core.format_1 import CUT_OFF
from pytest_okn.core.table import Answer
from pytest_okn.core.tools import Fault
from pytest_okn.graph.names import graphs_named
from pytest_okn.graph.readonly import refuse_service
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.diagnosis.explain import Explainer
from pytest_okn.kinds.rows.diagnosis.trace import Trace
from pytest_okn.kinds.rows.difference import Bypass
from pytest_okn.kinds.rows.expansion import who_expanded
from pytest_okn.kinds.rows.grade import Doubt
from pytest_okn.kinds.rows.grade import Explanation
from pytest_okn.kinds.rows.grade import RowsGrade
from pytest_okn.kinds.rows.grounding import Grounding
from pytest_okn.kinds.rows.grounding import ground
from pytest_okn.kinds.rows.keys import AnswerKeys
from pytest_okn.kinds.rows.message import failure_message
from pytest_okn.kinds.rows.message import upstream_message
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.kinds.rows.rubric import Rubric
from pytest_okn.kinds.rows.suspects.doubter import Doubter
from pytest_okn.kinds.rows.suspects.doubter import without_advice
from pytest_okn.query.replies import with_declared
from pytest_okn.query.replies import without_fence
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
    _rubric: Rubric  # set by prepare()

    def __init__(self, record: RowsRecord, context: Context) -> None:
        super().__init__(record, context)
        found = context.controls.controls_of(record)
        self.controls = [record.fill_control(each) for each in found if each.serves(record)]
        self._keys = AnswerKeys(record, context)
        self._match = context.options.match or record.match
        self._is_prepared = False

    def prepare(self) -> None:
        if not self._is_prepared:
            self._rubric = Rubric(self.record, self.controls, self._keys, self._match)
            self._is_prepared = True

    def release(self) -> None:
        for name in ("_explainer", "_doubter"):
            vars(self).pop(name, None)
        if self._is_prepared:
            self._rubric.release()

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
        answer = answer_of(episode, self._rubric.expected.table)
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
            return self._grade(read_answer_file(path, self._rubric.expected.table), Trace())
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
        rubric = self._rubric
        written, answer = answer, answer and rubric.meaning.of_answer(answer, trace)
        scored = rubric.score(answer, written)
        is_cut_off = bool(episode and episode.reason == CUT_OFF)
        notes = [*rubric.notes, *notes, *self._order_notes(answer)]
        doubts: list[Doubt] = []
        if scored.unknown:
            name = self.record.name_for(self.record.path)
            notes.append(
                f"a {self._match if scored.score.verdict == 'error' else 'lenient'} score against "
                f"the key of {name} is unknown, since {scored.unknown}"
            )
        faults: dict[int, Fault] = {}
        is_miss = scored.score.verdict in ("wrong", "no_answer")
        setting = self.record.tags, rubric.key.duration_s, self.context
        if is_miss and episode and (bypass := Bypass.of(episode, *setting)):
            trace = bypass.with_graphs(trace)
            faults = bypass.faults(trace, rubric.is_key)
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
            key_hash=rubric.hash,
            key_rows_hash=rubric.key.rows_hash,
        )

    def _earlier_grade(self, episode: Episode | None) -> RowsGrade | None:
        """Return the grade that an episode had before a rescoring, if the key is the same."""
        earlier = self.context.earlier.get(episode.id) if episode else None
        if isinstance(earlier, RowsGrade) and earlier.key_hash == self._rubric.hash:
            return earlier
        return None

    @functools.cached_property
    def _explainer(self) -> Explainer:
        rubric, query = self._rubric, self._keys.as_run(self.record.query)
        return Explainer(
            rubric.expected, rubric.key, query, rubric.known_mistakes, rubric.meaning, self.context
        )

    @functools.cached_property
    def _doubter(self) -> Doubter:
        rubric, query = self._rubric, self._keys.as_run(self.record.query)
        return Doubter(self.record, query, rubric.key, rubric.expected, self.context)

    def _order_notes(self, answer: Answer | None) -> Iterator[str]:
        expected = self._rubric.expected
        if answer and not expected.is_ordered and expected.is_reordered(answer):
            yield (
                f"an answer to {self.record.path.name} is in another order than the key's, "
                "which counts only with `#+ ordered: true`"
            )

    def _hint_notes(self, kg_hint: KgHint) -> Iterator[str]:
        record = self.record
        if kg_hint == "none" and (named := graphs_named(record.summary, record.tags)):
            yield (
                f"the question of {record.path.name} itself names {', '.join(named)}, "
                "so --okn-kg-hint none does not withhold that"
            )
