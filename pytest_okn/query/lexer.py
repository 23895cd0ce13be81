"""SPARQL's tokens, and text that is safe to put in a query.

The lexer takes any text, so the read-only guard can look into a query in any engine's dialect.
"""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

_NAME = (  # the grammar's PN_CHARS, but for the hyphen
    r"\w\u00b7\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u037d\u037f-\u1fff\u200c\u200d\u203f\u2040"
    r"\u2070-\u218f\u2c00-\u2fef\u3001-\ud7ff\uf900-\ufdcf\ufdf0-\ufffd\U00010000-\U000effff"
)
_TOKEN = re.compile(
    rf"""(?:\s|\#[^\n\r]*+)*+
    (?: (?P<iri><(?:[^<>"{{}}|^`\\\x00-\x20]|\\[uU])*+>)
    | (?P<string>\"\"\"(?:[^"\\]|\\.|"(?!""))*+(?:\"\"\")? | '''(?:[^'\\]|\\.|'(?!''))*+(?:''')?
                | "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'?)
    | (?P<variable>[?$][{_NAME}]+)
    | (?P<language>@[A-Za-z][\w-]*)
    | (?P<number>(?:[0-9]+\.(?=[eE][+-]?[0-9])|[0-9]*\.[0-9]+|[0-9]+)(?:[eE][+-]?[0-9]+)?)
    | (?P<prefixed>(?:[{_NAME}][{_NAME}.-]{{0,200}}+)?:(?:[{_NAME}:%-]|\\.|\.+(?=[{_NAME}:%\\-]))*+)
    | (?P<word>\w+)
    | (?P<symbol>\S)
    | (?P<end>\Z))""",
    re.VERBOSE | re.DOTALL,
)
_CODE_POINT = re.compile(r"\\u([0-9A-Fa-f]{4})|\\U(00(?:0[0-9A-Fa-f]|10)[0-9A-Fa-f]{4})")
_ESCAPE = re.compile(rf"{_CODE_POINT.pattern}|\\(.)", re.DOTALL)
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "b": "\b", "f": "\f"}
_ESCAPED = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})

_QUERIES = "SELECT ASK CONSTRUCT DESCRIBE"
_UPDATES = "INSERT DELETE WITH LOAD CLEAR DROP CREATE ADD MOVE COPY"
FORMS = frozenset(f"{_QUERIES} {_UPDATES}".split())


class Token(NamedTuple):
    kind: str  # the name of a group in _TOKEN
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def token_at(query: str, position: int) -> Token:
    """Return the first token from ``position`` on. After the last comes one of the kind "end"."""
    match = _TOKEN.match(query, position)
    assert match, "every character starts a token"
    kind = match.lastgroup or "end"
    return Token(kind, match[kind], match.start(kind))


def tokens(query: str) -> Iterator[Token]:
    """Yield the query's tokens, without its comments."""
    token = token_at(query, 0)
    while token.kind != "end":
        yield token
        token = token_at(query, token.end)


@functools.lru_cache(maxsize=32)  # a query is looked at by the guard, the source and its reader
def keywords(query: str) -> tuple[str, ...]:
    """Return the query's bare words in upper case: none from a string, a name or a comment."""
    return tuple(token.text.upper() for token in tokens(query) if token.kind == "word")


def form_of(query: str) -> str | None:
    """Return ``SELECT``, ``ASK``, ``INSERT`` and so on, or None if the text is no query at all."""
    words = (token.text.upper() for token in tokens(query) if token.kind == "word")
    return next((word for word in words if word in FORMS), None)


def string_literal(text: str) -> str:
    r"""Write ``text`` as a SPARQL string that it cannot break out of.

    Some engines decode ``\u0022`` before they tokenise, and others after. So a ``u`` that follows
    a backslash is itself escaped, and both read the same text.
    """
    escaped = text.translate(_ESCAPED)
    return '"' + re.sub(r"(?<=\\)[uU]", lambda found: f"\\U{ord(found[0]):08X}", escaped) + '"'


def unescaped(text: str) -> str:
    """Decode the backslash escapes of a string's, an IRI's or a local name's text."""

    def decode(found: re.Match[str]) -> str:
        return _CONTROLS.get(found[3], found[3]) if found[3] else _character(found)

    return _ESCAPE.sub(decode, text) if "\\" in text else text


def with_code_points_decoded(query: str) -> str:
    r"""Decode every ``\u`` escape, as an engine may do before it tokenises a query."""
    return _CODE_POINT.sub(_character, query)


def _character(escape: re.Match[str]) -> str:
    return chr(int(escape[1] or escape[2], 16))


def is_iri(text: str) -> bool:
    """Return whether ``<text>`` is one absolute IRI."""
    return bool(re.fullmatch(r"""[A-Za-z][A-Za-z0-9+.-]*:[^<>"{}|^`\\\x00-\x20]*""", text))
