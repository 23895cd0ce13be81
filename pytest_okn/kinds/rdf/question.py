"""Asking for RDF, and grading it."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from pytest_okn.agents.baseline import KEY
from pytest_okn.agents.baseline import LABELS
from pytest_okn.agents.baseline import ReplyBaseline
from pytest_okn.agents.protocol import Agent
from pytest_okn.core.condition import Condition
from pytest_okn.core.episode import Episode
from pytest_okn.core.format_1 import CUT_OFF
from pytest_okn.core.thinking import reply_of
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rdf.authorities.library import Library
from pytest_okn.kinds.rdf.fences import turtle_in
from pytest_okn.kinds.rdf.grade import Oracle
from pytest_okn.kinds.rdf.grade import RdfGrade
from pytest_okn.kinds.rdf.record import RdfRecord
from pytest_okn.kinds.rdf.roles import Role
from pytest_okn.kinds.rdf.roles import roles_of
from pytest_okn.kinds.rdf.structure import require_check
from pytest_okn.kinds.rdf.structure import run_check
from pytest_okn.kinds.rdf.turtle import WELL_KNOWN
from pytest_okn.query.lexer import string_literal
from pytest_okn.records.authorities import known_authorities
from pytest_okn.records.cases import fill
from pytest_okn.records.record import KeyText
from pytest_okn.runs.question import Brief
from pytest_okn.runs.question import Context
from pytest_okn.runs.question import Question
from pytest_okn.util import limits
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import suggest
from pytest_okn.util.files import read_text

SYSTEM = (
    "You write RDF. Nobody can reply to you, so do not ask anything back. Your final message is "
    "your answer: give it as Turtle, in one code fence."
)


class RdfQuestion(Question[RdfRecord]):
    """Asks a model for one case of an RDF record, and has the oracle grade the reply."""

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
        for role in self.oracle.roles:
            if role.needs_identifier and not self.oracle.term_of(role):
                raise InputError(
                    f"{self.record.path}: {{{role.name}}} requires an identifier, and nothing in "
                    f'{role.authority} is named "{role.value}". Use a name that it has.'
                )
        try:
            run_check(self.record.query)
        except SparqlError as error:
            raise self._query_failed(error) from error
        self._is_prepared = True

    def brief(self, condition: Condition) -> Brief:
        return Brief(SYSTEM, self._with_hint(condition))

    def key_text(self) -> KeyText:
        return KeyText(query=self.record.query, reference=self.reference())

    def baseline(self, name: str) -> Agent | None:
        write = {KEY: self.reference, LABELS: self.copied_labels}.get(name)
        reply = write() if write else None
        return ReplyBaseline(reply) if reply else None

    def reference(self) -> str | None:
        """Return the record's reference answer, filled in for this case, or None if it has none."""
        return self._filled(self._iri) if self.record.reference else None

    def copied_labels(self) -> str | None:
        """Return the reference answer with made-up IRIs, each labelled with the name asked for.

        This is the reply of a baseline that knows no identifier.
        """
        template = self.record.reference or ""
        labels = [
            f"<{_own_iri(role)}> <{WELL_KNOWN['rdfs']}label> {string_literal(role.value)} ."
            for role in self.oracle.roles
            if f"{{{role.name}.iri}}" in template
        ]
        return "\n".join([turtle_in(self._filled(_own_iri)).turtle, *labels]) if labels else None

    def grade(self, episode: Episode) -> RdfGrade:
        return self.grade_reply(reply_of(episode), CUT_OFF if episode.reason == CUT_OFF else None)

    def grade_file(self, path: Path) -> RdfGrade:
        return self.grade_reply(read_text(path, limits.ANSWER_BYTES))

    def grade_reply(self, reply: str, why_empty: str | None = None) -> RdfGrade:
        self.prepare()
        try:
            return self.oracle.grade(reply, why_empty, self.reference() or "")
        except SparqlError as error:
            raise self._query_failed(error) from error

    def _filled(self, iri_of: Callable[[Role], str]) -> str:
        values = {name: string_literal(text)[1:-1] for name, text in self.record.values.items()}
        iris = {f"{role.name}.iri": f"<{iri_of(role)}>" for role in self.oracle.roles}
        return fill(self.record.reference or "", values | iris)

    def _iri(self, role: Role) -> str:
        term = self.oracle.term_of(role)
        return self.library.spelling.iri(term) if term else _own_iri(role)

    def _require_term(self, placeholder: str, term: str) -> None:
        found = self.library.look_up(term)
        if not (found.exists if found else "://" in term):
            raise InputError(
                f"{self.record.path}: `#+ denotes:` gives {term} for {placeholder}, which is not "
                "in its authorities. Give one of their terms, or a full IRI."
            )

    def _query_failed(self, error: SparqlError) -> EpisodeError:
        return EpisodeError(f"the query of {self.record.path.name} failed: {error}")


def _own_iri(role: Role) -> str:
    return f"http://example.org/{quote(role.name)}/{quote(role.value, safe='')}"
