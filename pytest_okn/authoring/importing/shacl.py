"""SPARQL examples described with SHACL, as SIB publishes them."""

import html
import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlsplit

import pyoxigraph as ox

from pytest_okn.authoring.importing.question import Published
from pytest_okn.query.nodes import RDFS
from pytest_okn.tables.entries import UNTAGGED
from pytest_okn.util import limits
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import read_text

SUFFIXES = (".ttl", ".trig", ".nt", ".nq", ".jsonld")

_SH = "http://www.w3.org/ns/shacl#"
_HTML = "http://www.w3.org/1999/02/22-rdf-syntax-ns#HTML"
_QUERIES = (
    *(f"{_SH}{form}" for form in ("select", "ask", "construct", "update", "describe")),
    "https://purl.expasy.org/sparql-examples/ontology#describe",
)


class _Description:
    """What a file says of one subject."""

    def __init__(self) -> None:
        self.objects: dict[str, list[ox.Literal | ox.NamedNode]] = defaultdict(list)

    def values(self, *predicates: str) -> list[str]:
        return [each.value for predicate in predicates for each in self.objects[predicate]]

    def schema_values(self, name: str) -> list[str]:
        return self.values(f"https://schema.org/{name}", f"http://schema.org/{name}")

    def wordings(self) -> list[tuple[str, str]]:
        texts = self.objects[f"{RDFS}comment"] or self.objects[f"{RDFS}label"]
        pairs = [(t.language or UNTAGGED, _prose(t)) for t in texts if isinstance(t, ox.Literal)]
        return [(language, text) for language, text in pairs if text]


class Examples:
    """One file's examples, and the prefixes that it declares for any file's."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._subjects: dict[object, _Description] = defaultdict(_Description)
        text = read_text(path, limits.ANSWER_BYTES)
        syntax = ox.RdfFormat.from_extension(path.suffix[1:].lower())
        try:
            # Lenient, since one odd IRI should not cost a file its questions.
            for quad in ox.parse(text, syntax, lenient=True):
                if isinstance(quad.object, ox.Literal | ox.NamedNode):
                    self._subjects[quad.subject].objects[quad.predicate.value].append(quad.object)
        except SyntaxError as error:
            raise InputError(f"{path}: not valid {syntax}: {error.msg}. Fix it.") from error
        self.prefixes = {
            prefix: namespace
            for each in self._subjects.values()
            for prefix in each.values(f"{_SH}prefix")
            for namespace in each.values(f"{_SH}namespace")
        }

    def questions(self, prefixes: dict[str, str]) -> list[Published]:
        return [
            self._question(subject, about, prefixes | self.prefixes)
            for subject, about in self._subjects.items()
            if about.values(*_QUERIES)
        ]

    def _question(
        self, subject: object, about: _Description, prefixes: dict[str, str]
    ) -> Published:
        iri = subject.value if isinstance(subject, ox.NamedNode) else None
        target = min(about.schema_values("target"), default=None)
        name = _name(iri) if iri else None
        return Published(
            file=self._path,
            place=f"{self._path}: {name or 'an example'}",
            wordings=about.wordings(),
            query=about.values(*_QUERIES)[0],
            id=iri,
            name=name,
            dataset=target,
            endpoint=target,
            categories=list(dict.fromkeys(filter(None, about.schema_values("keywords")))),
            prefixes=prefixes,
        )


def _name(iri: str) -> str:
    """Return a record's name for an example's IRI, from the host and the last segment.

    ``https://sparql.uniprot.org/.well-known/sparql-examples/12`` gives ``uniprot-12``.
    """
    host = re.sub(r"^((www|sparql|purl)\.)+", "", urlsplit(iri).hostname or "")
    return f"{host.partition('.')[0]}-{re.split('[/#:]', iri.rstrip('/'))[-1]}"


def _prose(text: ox.Literal) -> str:
    # Many have links, though their language tag says that they are plain text.
    if text.datatype.value == _HTML or re.search(r"</(a|b|i|em|code|p|su[bp])>", text.value):
        return html.unescape(re.sub(r"</?[A-Za-z][^<>]*>", "", text.value)).strip()
    return text.value.strip()
