"""Parsing Turtle that nobody vouches for. Nothing is fetched or opened."""

import itertools
from dataclasses import dataclass
from dataclasses import field

import pyoxigraph
from pyoxigraph import Triple

from pytest_okn.core.databases import database_of
from pytest_okn.kinds.rdf.authorities.spelling import Spelling
from pytest_okn.query.lexer import Token
from pytest_okn.query.lexer import tokens
from pytest_okn.query.prefixes import standard_prefixes
from pytest_okn.records.authorities import OBO
from pytest_okn.util import limits

BASE = "http://reply.invalid/"
WELL_KNOWN = {
    **standard_prefixes(),
    "dct": "http://purl.org/dc/terms/",
    "infores": "https://w3id.org/information-resource-registry/",
    "obo": OBO,
    "oboinowl": "http://www.geneontology.org/formats/oboInOwl#",
    "ro": f"{OBO}RO_",
    "schema": "http://schema.org/",
    "sio": "http://semanticscience.org/resource/SIO_",
}
MOST_TOKENS = 50_000
MOST_DIRECTIVES = 1000
MOST_TRIPLE_TERMS = 100  # nested deeply, they overflow the parser's stack
LONGEST_NAME = 2000


@dataclass
class Document:
    """A reply's Turtle: its triples or its syntax error, and the names that it uses."""

    triples: list[Triple] = field(default_factory=list)
    error: str | None = None
    mentions: list[str] = field(default_factory=list)  # IRIs, as far as a lexer can tell
    bindings: list[tuple[str, str]] = field(default_factory=list)  # declared prefixes
    supplied: dict[str, str] = field(default_factory=dict)  # undeclared, but well known


def parse_turtle(text: str, spelling: Spelling) -> Document:
    """Parse a reply's Turtle, supplying any well-known prefixes that it does not declare.

    A syntax error or an exceeded limit is returned in ``error``, and is not raised.
    """
    words = list(itertools.islice(tokens(text), MOST_TOKENS + 1))
    document = _scan([word for word in words if len(word.text) <= LONGEST_NAME], spelling)
    if excess := _excess(text, words):
        document.error = f"it is past the limit of {excess}"
        return document
    declarations = "".join(f"@prefix {p}: <{iri}> . " for p, iri in document.supplied.items())
    try:
        # Parsed on a line of their own, which is then taken off the line that an error names.
        document.triples = _triples(f"{declarations}\n{text}")
    except SyntaxError as error:
        reason = error.msg.partition(": ")[2] or error.msg
        document.error = f"line {max(1, error.lineno - 1)}: {reason}" if error.lineno else reason
    else:
        document.error = None if document.triples else "it has no statement"
    return document


def _excess(text: str, words: list[Token]) -> str | None:
    if len(words) > MOST_TOKENS:
        return f"{MOST_TOKENS:,} tokens"
    if text.count("<<(") > MOST_TRIPLE_TERMS:
        return f"{MOST_TRIPLE_TERMS} triple terms"
    if sum(_directive(word) is not None for word in words) > MOST_DIRECTIVES:
        return f"{MOST_DIRECTIVES:,} directives"
    if any(len(word.text) > LONGEST_NAME for word in words if word.kind != "string"):
        return f"{LONGEST_NAME:,} characters for a name"
    return None


def _triples(text: str) -> list[Triple]:
    triples, size = [], 0
    for quad in pyoxigraph.parse(text, pyoxigraph.RdfFormat.TURTLE, base_iri=BASE):
        triples.append(quad.triple)
        if (size := size + len(str(quad))) > limits.ANSWER_BYTES:
            raise SyntaxError(f"written out, it is over {limits.in_mib(limits.ANSWER_BYTES)}")
    return triples


def _directive(word: Token) -> str | None:
    keyword = word.text.lower().removeprefix("@")
    return keyword if keyword in ("prefix", "base") else None


def _scan(words: list[Token], spelling: Spelling) -> Document:
    """Return a document with the prefixes and IRIs in the tokens, which broken Turtle has too.

    Nothing inside a string or a comment counts.
    """
    document, namespaces = Document(), {}
    rest = iter(enumerate(words))
    for at, word in rest:
        following = words[at + 1 : at + 3]
        if _directive(word) == "prefix" and [w.kind for w in following] == ["prefixed", "iri"]:
            prefix, iri = following[0].text.removesuffix(":"), following[1].text[1:-1]
            namespaces[prefix] = iri
            document.bindings.append((prefix, iri))
            next(rest), next(rest)
        elif word.kind == "iri":
            document.mentions.append(word.text[1:-1])
        elif word.kind == "prefixed":
            prefix, _, local = word.text.partition(":")
            if prefix not in namespaces and (known := _well_known(prefix, spelling)):
                namespaces[prefix] = document.supplied[prefix] = known
            document.mentions.append(namespaces.get(prefix, f"{prefix}:") + local)
    return document


def _well_known(prefix: str, spelling: Spelling) -> str | None:
    if not (prefix[:1].isalpha() and prefix[-1].isalnum() and prefix.isascii()):
        return None
    return (
        spelling.namespace_of(prefix)
        or WELL_KNOWN.get(prefix.lower())
        or (f"http://identifiers.org/{prefix.lower()}/" if database_of(prefix) else None)
    )
