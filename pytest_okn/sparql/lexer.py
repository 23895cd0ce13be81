"""A tolerant SPARQL lexer: enough to look into a query that no local parser accepts."""

import re
from collections.abc import Iterable
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n\r]*)
    | (?P<iri><[^<>"{}|^`\\\s]*+>)
    | (?P<string>\"\"\"(?:[^"\\]|\\.|"(?!""))*+(?:\"\"\")? | '''(?:[^'\\]|\\.|'(?!''))*+(?:''')?
                | "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'?)
    | (?P<variable>[?$]\w+)
    | (?P<language>@[A-Za-z][\w-]*)
    | (?P<number>[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)
    | (?P<prefixed>(?:[^\W\d][\w.-]{0,200}+)?:(?:[\w:%-]|\\.|\.(?=[\w:%-]))*+)
    | (?P<word>\w+)
    | (?P<symbol>\S)""",
    re.VERBOSE | re.DOTALL,
)
_FORMS = frozenset({"SELECT", "ASK", "CONSTRUCT", "DESCRIBE"})
_UPDATES = frozenset(
    {"INSERT", "DELETE", "WITH", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY"}
)


class Token(NamedTuple):
    kind: str  # the name of a group in _TOKEN
    text: str
    start: int


def tokens(query: str) -> Iterator[Token]:
    """The query's tokens, without its comments."""
    for match in _TOKEN.finditer(query):
        if match.lastgroup and match.lastgroup != "comment":
            yield Token(match.lastgroup, match[0], match.start())


def keywords(query: str) -> list[str]:
    """The bare words in upper case: nothing from a string, an IRI, a name or a comment."""
    return [token.text.upper() for token in tokens(query) if token.kind == "word"]


def form_of(query: str) -> str | None:
    """``SELECT``, ``ASK``, ``INSERT`` and so on; None if the text is no query at all."""
    return next((word for word in keywords(query) if word in _FORMS | _UPDATES), None)


def scoped(query: str, graphs: Iterable[str]) -> str:
    """``query`` with a FROM clause for each graph, unless it names graphs itself."""
    if {"FROM", "GRAPH"}.intersection(keywords(query)):
        return query
    depth = 0
    for token in tokens(query):
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0 and token.text.upper() in ("WHERE", "{"):
            clauses = "".join(f" FROM <{graph}> " for graph in graphs)
            return query[: token.start] + clauses + query[token.start :]
    return query


def string_literal(text: str) -> str:
    """``text`` as a SPARQL string that it cannot break out of."""
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
    # Some engines decode \u escapes before they tokenise, so none may survive as text.
    text = re.sub(r"\\(?=[uU][0-9A-Fa-f]{4})", "\ufffd", text)
    return '"' + text.translate(str.maketrans(escapes)) + '"'


def is_iri(text: str) -> bool:
    """Whether ``<text>`` is one absolute IRI."""
    return bool(re.fullmatch(r"""[A-Za-z][A-Za-z0-9+.-]*:[^<>"{}|^`\\\x00-\x20]*""", text))
