"""The exam of a record whose answer is RDF."""

from pathlib import Path
from urllib.parse import quote

from pytest_okn.agents.baseline import KEY
from pytest_okn.agents.baseline import ReplyBaseline
from pytest_okn.agents.protocol import Agent
from pytest_okn.core import limits
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import KgHint
from pytest_okn.core.errors import EpisodeError
from pytest_okn.core.errors import InputError
from pytest_okn.core.errors import suggest
from pytest_okn.core.files import read_text
from pytest_okn.grading.oracle.grade import Oracle
from pytest_okn.grading.oracle.grade import RdfGrade
from pytest_okn.grading.oracle.library import Library
from pytest_okn.grading.oracle.roles import Role
from pytest_okn.grading.oracle.roles import roles_of
from pytest_okn.grading.oracle.structure import require_check
from pytest_okn.grading.oracle.structure import run_check
from pytest_okn.records.authorities import known_authorities
from pytest_okn.records.rdf import RdfRecord
from pytest_okn.records.rdf import fill
from pytest_okn.runs.exam import Brief
from pytest_okn.runs.exam import Context
from pytest_okn.runs.exam import Exam
from pytest_okn.sparql.lexer import string_literal
from pytest_okn.sparql.source import SparqlError

SYSTEM = (
    "You write RDF. Nobody can reply to you, so do not ask anything back. Your final message is "
    "your answer: give it as Turtle, in one code fence."
)


class RdfExam(Exam[RdfRecord]):
    def __init__(self, record: RdfRecord, context: Context) -> None:
        super().__init__(record, context)
        self.uses_tools = record.tools
        known = known_authorities(context.profile.authorities)
        if unknown := [name for name in record.authorities if name not in known]:
            raise InputError(
                f"{record.path}: there is no authority {unknown[0]!r}. "
                f"{suggest(unknown[0], known)} A profile adds one under [authorities.NAME]."
            )
        try:
            require_check(record.query)
        except SparqlError as error:
            raise InputError(f"{record.path}: {error}") from error
        self.library = Library({name: known[name] for name in record.authorities})
        self.oracle = Oracle(self.library, roles_of(record, self.library.specs), record.query)
        self._is_prepared = False

    def prepare(self) -> None:
        if self._is_prepared:
            return
        for name in self.record.authorities:
            self.library[name]
        for name, stated in self.record.denotes.items():
            for term in filter(None, [stated.type, stated.under]):
                self._require_term(name, term)
        try:
            run_check(self.record.query)
        except SparqlError as error:
            raise self._query_failed(error) from error
        self._is_prepared = True

    def brief(self, kg_hint: KgHint) -> Brief:
        prompt = self.record.summary
        if self.uses_tools and kg_hint == "tags" and self.record.tags:
            prompt += f"\n\nGraphs to use: {', '.join(self.record.tags)}."
        return Brief(SYSTEM, prompt)

    def baseline(self, name: str) -> Agent | None:
        reference = self.reference() if name == KEY else None
        return ReplyBaseline(reference) if reference else None

    def reference(self) -> str | None:
        """The record's reference answer, for this case."""
        if not self.record.reference:
            return None
        values = {name: string_literal(text)[1:-1] for name, text in self.record.values.items()}
        iris = {f"{role.name}.iri": f"<{self._iri(role)}>" for role in self.oracle.roles}
        return fill(self.record.reference, values | iris)

    def grade(self, episode: Episode) -> RdfGrade:
        return self.grade_reply(episode.final_message or "")

    def grade_file(self, path: Path) -> RdfGrade:
        return self.grade_reply(read_text(path, limits.ANSWER_BYTES))

    def grade_reply(self, reply: str) -> RdfGrade:
        self.prepare()
        try:
            return self.oracle.grade(reply)
        except SparqlError as error:
            raise self._query_failed(error) from error

    def _iri(self, role: Role) -> str:
        terms = self.library[role.authority].named(role.value) if role.authority else []
        if terms:
            return self.library.spelling.iri(terms[0])
        return f"http://example.org/{quote(role.name)}/{quote(role.value, safe='')}"

    def _require_term(self, placeholder: str, term: str) -> None:
        found = self.library.look_up(term)
        if not (found.exists if found else "://" in term):
            raise InputError(
                f"{self.record.path}: `#+ denotes:` gives {term} for {placeholder}, which is not "
                "in its authorities. Give one of their terms, or a full IRI."
            )

    def _query_failed(self, error: SparqlError) -> EpisodeError:
        return EpisodeError(f"the query of {self.record.path.name} failed: {error}")
