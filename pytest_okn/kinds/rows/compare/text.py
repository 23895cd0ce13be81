"""Text as it is compared, and terms that an answer writes in SPARQL's syntax."""

import re
from typing import NamedTuple
from unicodedata import normalize

from pytest_okn.core.table import XSD
from pytest_okn.core.table import is_numeric
from pytest_okn.query.lexer import unescaped

# Not NFKC, which would also make 10² into 102.
_PLAIN = str.maketrans(
    dict.fromkeys("\xa0\u2007\u2009\u202f", " ")
    | dict.fromkeys("\u2010\u2011", "-")
    | dict.fromkeys("\u2018\u2019\u201a\u201b\u2039\u203a\u2032\u02bc\xb4\uff07", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\xab\xbb\u2033\uff02", '"')
)
_IRI = re.compile(r"<([A-Za-z][\w+.-]*:[^<>]*)>")
_LITERAL = re.compile(
    r"""(?P<quote>\"\"\"|'''|"|')(?P<body>(?:\\.|(?!(?P=quote))[^\\])*+)(?P=quote)"""
    r"(?:@(?P<language>[A-Za-z][\w-]*)"
    r"|\^\^(?:<?(?P<datatype>\w+://[^<>\s]*|(?<=<)[^<>]*)>?|[\w.-]*:(?P<local>[\w.-]+)))?",
    re.DOTALL,
)


class Written(NamedTuple):
    """A term that an answer wrote in SPARQL's syntax, taken apart."""

    text: str
    tag: str | None = None
    is_number: bool = False  # by its datatype


def plain(text: str) -> str:
    """Return text trimmed, in NFC, and with plain spaces, hyphens and quotation marks."""
    return text.strip() if text.isascii() else normalize("NFC", text.translate(_PLAIN).strip())


def tag_of(language: str | None, datatype: str | None) -> str | None:
    """Return a literal's language, or a datatype outside XSD such as a unit; else None."""
    if language:
        return f"@{language.lower()}"
    return None if not datatype or datatype.startswith(XSD) else datatype


def written_term(text: str) -> Written | None:
    """Parse ``<http://...>``, ``"Rom"@de`` or ``"42"^^xsd:integer``. Return None for all else."""
    if not text.startswith(("<", '"', "'")):
        return None
    if iri := _IRI.fullmatch(text):
        return Written(iri[1])
    if literal := _LITERAL.fullmatch(text):
        body = plain(unescaped(literal["body"]))
        datatype = XSD + literal["local"] if literal["local"] else literal["datatype"]
        return Written(body, tag_of(literal["language"], datatype), is_numeric(datatype))
    return None
