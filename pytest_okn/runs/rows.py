"""The exam of a record whose answer is a table."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from pytest_okn.agents.baseline import KEY
from pytest_okn.agents.baseline import QueryBaseline
from pytest_okn.agents.protocol import Agent
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import KgHint
from pytest_okn.core.errors import EpisodeError
from pytest_okn.core.errors import InputError
from pytest_okn.core.grade import Cause
from pytest_okn.core.grade import Grade
from pytest_okn.core.secrets import refuse_secrets_in
from pytest_okn.core.stored import DamagedFile
from pytest_okn.core.table import Answer
from pytest_okn.grading.answers import answer_in_message
from pytest_okn.grading.answers import excess
from pytest_okn.grading.answers import read_answer_file
from pytest_okn.grading.controls import EXPANDED
from pytest_okn.grading.controls import Suspect
from pytest_okn.grading.controls import grade_rows
from pytest_okn.grading.grounding import ground
from pytest_okn.records.controls import find_controls
from pytest_okn.records.reader import read_records
from pytest_okn.records.record import RowsRecord
from pytest_okn.runs.exam import Brief
from pytest_okn.runs.exam import Context
from pytest_okn.runs.exam import Exam
from pytest_okn.sparql.frozen import FREEZE
from pytest_okn.sparql.frozen import NotFrozen
from pytest_okn.sparql.graph_names import graphs_named
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.source import SparqlError

SYSTEM = (
    "You answer a question from knowledge graphs, with the tools you are given. Take the answer "
    "from the data, not from memory. Nobody can reply to you, so do not ask anything back. "
    "Finish by calling submit_answer with the whole answer as a table that has the columns "
    "asked for, and no others."
)


class RowsExam(Exam[RowsRecord]):
    uses_tools = True

    def __init__(self, record: RowsRecord, context: Context) -> None:
        super().__init__(record, context)
        self.controls = find_controls(record, context.profile.controls)
        self._key: Key | None = None
        self._suspects: list[Suspect] = []
        self._notes: list[str] = []

    def prepare(self) -> None:
        if self._key is None:
            key = self._fetch_key()
            self._notes = list(self.context.keys.notes(self.record, key, self.context.options))
            self._suspects = list(self._fetch_suspects())
            self._key = key

    def brief(self, kg_hint: KgHint) -> Brief:
        prompt = self.record.summary
        if kg_hint == "tags" and self.record.tags:
            prompt += f"\n\nGraphs to use: {', '.join(self.record.tags)}."
        return Brief(SYSTEM, prompt)

    def baseline(self, name: str) -> Agent | None:
        queries = {control.id: control.query for control in self.controls}
        query = self.record.query if name == KEY else queries.get(name)
        return QueryBaseline(self.context.keys.as_run(self.record, query)) if query else None

    def grade(self, episode: Episode) -> Grade:
        answer = episode.submission or answer_in_message(episode.final_message)
        notes = list(self._hint_notes(episode.id.kg_hint))
        if answer is None:
            if problem := excess(episode.final_message):
                notes.append(f"a final message {problem} was not read")
            return self._grade(None, *notes)
        try:
            grounding = ground(answer, episode.calls, self.context.profile.authorities)
        except InputError as error:  # a profile's authority; it has no say in the grade
            return self._grade(answer, *notes, f"terms were not looked up: {error}")
        return self._grade(answer, *notes).model_copy(update={"grounding": grounding})

    def grade_file(self, path: Path) -> Grade:
        answer = read_answer_file(path)
        self.prepare()
        return self._grade(answer)

    def _grade(self, answer: Answer | None, *notes: str) -> Grade:
        assert self._key, "prepare() comes first"
        provenance = {
            "key_file": self.context.keys.saved_as(self.record),
            "key_hash": self._key.rows_hash,
            "notes": [*self._notes, *notes],
        }
        return grade_rows(self._key.table, answer, self._suspects).model_copy(update=provenance)

    def _hint_notes(self, kg_hint: KgHint) -> Iterator[str]:
        record = self.record
        if kg_hint == "none" and (named := graphs_named(record.summary, record.tags)):
            yield (
                f"the question of {record.path.name} itself names {', '.join(named)}, "
                "so --okn-kg-hint none does not withhold that"
            )

    def _get(self, path: Path, query: str, *, keep_empty: bool = True) -> Key:
        options = self.context.options
        return self.context.keys.get(self.record, path, query, options, keep_empty=keep_empty)

    def _fetch_key(self) -> Key:
        record, may_be_empty = self.record, "empty-key" in self.record.waive
        try:
            key = self._get(record.path, record.query, keep_empty=may_be_empty)
        except SparqlError as error:
            raise EpisodeError(f"the key query of {record.path.name} failed: {error}") from error
        except DamagedFile as error:
            raise EpisodeError(f"{error}. Restore it, or delete it to fetch it again.") from error
        except NotFrozen as error:
            raise EpisodeError(f"{error}. Run {FREEZE}, or use --okn-keys live.") from error
        if not key.rows and not may_be_empty:
            raise EpisodeError(
                f"the key of {record.path.name} is empty on {key.endpoint}, so an agent that "
                "found nothing would score 1. Run --okn-check to look for stale IRIs, or add "
                "`#+ waive: {empty-key: <reason>}`."
            )
        refuse_secrets_in("\n".join(map("\t".join, key.rows)), f"the key of {record.path.name}")
        return key

    def _fetch_suspects(self) -> Iterator[Suspect]:
        """A control that fails costs a cause's name, not the grade, so the episodes go ahead."""
        for cause, path, query in self._mistakes():
            try:
                yield Suspect(cause, self._get(path, query).table)
            except SparqlError as error:
                self._notes.append(f"{path.name} was not tested, since its query failed: {error}")
            except DamagedFile as error:
                self._notes.append(f"{path.name} was not tested: {error}. Delete it.")
            except NotFrozen as error:
                self._notes.append(f"{path.name} was not tested: {error}. Run {FREEZE}.")

    def _mistakes(self) -> Iterator[tuple[Cause, Path, str]]:
        for control in self.controls:
            if not control.equivalent:
                yield Cause(id=control.id, name=control.summary), control.path, control.query
        if self.record.arm == "exact":
            with contextlib.suppress(InputError):  # absent, or reported by its own item
                for twin in read_records(self.record.path_of_arm("expand"), self.record.corpus):
                    if isinstance(twin, RowsRecord):
                        yield EXPANDED, twin.path, twin.query
