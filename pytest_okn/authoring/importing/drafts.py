"""From a published question to the text of its record."""

import re
from collections.abc import Mapping
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from dataclasses import replace
from typing import Self

from pytest_okn.authoring.importing.prefixes import agreed_prefixes
from pytest_okn.authoring.importing.prefixes import lacking_prefixes
from pytest_okn.authoring.importing.prefixes import undeclared
from pytest_okn.authoring.importing.question import Published
from pytest_okn.authoring.record_text import below_a_header
from pytest_okn.authoring.record_text import header_entry
from pytest_okn.authoring.record_text import list_entry
from pytest_okn.authoring.record_text import literal_spans
from pytest_okn.authoring.record_text import scalar
from pytest_okn.graph.readonly import parses
from pytest_okn.query.lexer import form_of
from pytest_okn.query.nodes import Group
from pytest_okn.query.replies import with_declared
from pytest_okn.query.replies import without_fence
from pytest_okn.query.tree import parse
from pytest_okn.records.header import split_header
from pytest_okn.util import limits

DEFAULT_LANGUAGE = "en"
_LONGEST_NAME = 60
_NO_BREAK_SPACE = "\xa0"  # comes with text copied from a web page, and is no space to SPARQL


class NotARecord(Exception):
    """The question cannot be a record. The message says why."""


@dataclass(frozen=True)
class Draft:
    """The text of a published question's record, not yet written to a file."""

    question: Published
    language: str
    wording: str
    text: str

    @property
    def query(self) -> str:
        """The query, as it will be read back from the record."""
        return split_header(self.text)[1]

    @property
    def name(self) -> str:
        """A file name for the record: safe, but not unique.

        It has no dot or underscore, so it is never taken for one of an -expand and -exact pair.
        """
        id = self.question.id
        wanted = self.question.name or (f"q{id}" if id and id.isdigit() else id)
        name = _slug(wanted or self.wording.lower()) or "question"
        is_default = self.language.partition("-")[0] in ("", DEFAULT_LANGUAGE)
        return name if is_default else f"{name}-{_slug(self.language)}"

    @property
    def remarks(self) -> list[str]:
        """Warnings about what may keep the query from running."""
        remarks = [
            f"the prefix {name}: is unknown. Give --data, or declare it"
            for name in undeclared(self.query)
        ]
        if not remarks and parses(self.query) is False:
            remarks.append("it is not standard SPARQL: it has a typo, or needs its own engine")
        if any(group.is_service for group in parse(self.query).find_all(Group)):
            remarks.append("it uses SERVICE, which local files and the built-in tools refuse")
        return remarks


@dataclass(frozen=True)
class Conventions:
    """What all the records of one import have in common."""

    match: str = "lenient"
    graph_prefixes: Mapping[str, str] = field(default_factory=dict)  # from its files or profile
    agreed_prefixes: Mapping[str, str] = field(default_factory=dict)  # that the keys declare
    reply_prefixes: Mapping[str, str] = field(default_factory=dict)  # that the keys do not

    @classmethod
    def among(
        cls, questions: Sequence[Published], match: str, graph_prefixes: Mapping[str, str]
    ) -> Self:
        """Return the settings that all of an import's records share, given its ``questions``.

        They are the grading mode ``match``, the graph's prefixes, the prefixes that the benchmark's
        keys declare, and those that the keys use without declaring.
        """
        declared = (parse(_plain_query(each)).prefixes for each in questions)
        conventions = cls(match, graph_prefixes, agreed_prefixes(declared))
        given = agreed_prefixes(map(conventions.lacking_in, questions))
        return replace(conventions, reply_prefixes=given)

    def lacking_in(self, question: Published) -> dict[str, str]:
        """Return the namespace of each prefix that a question's key leaves undeclared, if known."""
        stated = {**self.graph_prefixes, **question.prefixes}
        return lacking_prefixes(_plain_query(question), stated, self.agreed_prefixes)


def draft(question: Published, language: str, conventions: Conventions) -> Draft:
    """Return the record for a question in one language. Raises ``NotARecord``."""
    form = form_of(query := _plain_query(question))
    if question.query and form not in ("SELECT", "ASK"):
        what = f"a {form}, which returns no table" if form else "neither a SELECT nor an ASK"
        raise NotARecord(f"its query is {what}")
    if question.problem or not question.query:
        raise NotARecord(question.problem or "it has no query")
    if (wording := question.wording(language)) is None:
        if others := sorted({each for each, _ in question.wordings}):
            raise NotARecord(
                f"it has no wording in {language}. --language can be: {', '.join(others)}"
            )
        raise NotARecord("it has no question")
    fields = {
        "summary": wording[1].replace(_NO_BREAK_SPACE, " "),
        "id": question.id,
        "dataset": question.dataset,
        "language": wording[0],
    }
    header = [header_entry(key, value) for key, value in fields.items() if value]
    for key, values in (("category", question.categories), ("tags", question.tags)):
        if values:
            header.append(list_entry(key, values))
    header.append(f"#+ match: {conventions.match}")
    if question.is_ordered:
        header.append("#+ ordered: true")
    lacking = conventions.lacking_in(question)
    if given := {**conventions.reply_prefixes, **lacking}:
        header.append("#+ reply_prefixes:")
        header += [f"#+   {scalar(name)}: {scalar(iri)}" for name, iri in sorted(given.items())]
    query = with_declared(query, lacking)
    text = "\n".join([*header, "", query, ""])
    if len(text.encode()) > limits.RECORD_BYTES:
        raise NotARecord(f"it is over a record's limit of {limits.in_mib(limits.RECORD_BYTES)}")
    return Draft(question, *wording, text)


def _plain_query(question: Published) -> str:
    return below_a_header(_with_plain_spaces(without_fence(question.query or "")))


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:_LONGEST_NAME].rstrip("-")


def _with_plain_spaces(query: str) -> str:
    """Replace each no-break space outside the strings, where the graph may have one too."""
    plain = parse(query.replace(_NO_BREAK_SPACE, " "))
    return plain.spliced((span, query[span.start : span.end]) for span in literal_spans(plain))
