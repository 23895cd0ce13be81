"""The two sides of a comparison: a query's typed rows, and an agent's plain ones."""

import functools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from typing import NamedTuple
from typing import Self

from pydantic import model_validator

from pytest_okn.core.stored import Frozen

XSD = "http://www.w3.org/2001/XMLSchema#"
_INTEGERS = (
    "integer int long short byte nonNegativeInteger nonPositiveInteger positiveInteger "
    "negativeInteger unsignedLong unsignedInt unsignedShort unsignedByte"
)
INTEGER_TYPES = frozenset(XSD + name for name in _INTEGERS.split())
_DECIMAL_TYPES = frozenset(XSD + name for name in ("decimal", "double", "float"))
_DBPEDIA_UNITS = "http://dbpedia.org/datatype/"

_quote = json.JSONEncoder(ensure_ascii=False).encode
_QUOTED = re.compile(r'("(?:[^"\\]++|\\.)*+")(?:\^\^<(.*)>|@([\w-]+))?', re.DOTALL)
_NOTHING = re.compile(r"|false|[-+]?(?:0+\.?0*|\.0+)(?:e[-+]?\d+)?", re.IGNORECASE)
BARE = {
    XSD + "integer": re.compile(r"[+-]?[0-9]+"),
    XSD + "decimal": re.compile(r"[+-]?[0-9]*\.[0-9]+"),
    XSD + "double": re.compile(r"[+-]?[0-9]*\.?[0-9]+[eE][+-]?[0-9]+"),
    XSD + "boolean": re.compile(r"true|false"),
}


class Term(NamedTuple):
    """An RDF term, spelled as the engine gave it (rdflib's would rewrite ``01`` to ``1``)."""

    kind: Literal["iri", "literal", "bnode"]
    value: str
    datatype: str | None = None
    language: str | None = None


Row = tuple[Term | None, ...]
Cell = str | bool | int | float | None


def says_nothing(text: str) -> bool:
    """Return whether a cell's text is empty, 0 or false, as a query makes of no match."""
    return bool(_NOTHING.fullmatch(text))


def is_numeric(datatype: str | None) -> bool:
    """Return whether literals of this datatype are numbers. DBpedia's datatypes are units."""
    if datatype in INTEGER_TYPES or datatype in _DECIMAL_TYPES:
        return True
    return datatype is not None and datatype.startswith(_DBPEDIA_UNITS)


def format_term(term: Term | None) -> str:
    """Return the term as SPARQL writes it, or ``UNDEF`` for an unbound cell."""
    if term is None:
        return "UNDEF"
    if term.kind != "literal":
        return f"<{term.value}>" if term.kind == "iri" else f"_:{term.value}"
    if term.datatype in BARE and BARE[term.datatype].fullmatch(term.value):
        return term.value
    quoted = _quote(term.value)
    if term.language:
        return f"{quoted}@{term.language}"
    return f"{quoted}^^<{term.datatype}>" if term.datatype else quoted


def parse_term(text: str) -> Term | None:
    """Parse a term that ``format_term`` wrote, or raise ``ValueError``."""
    if text == "UNDEF":
        return None
    if text.startswith("<") and text.endswith(">"):
        return Term("iri", text[1:-1])
    if text.startswith("_:"):
        return Term("bnode", text[2:])
    if quoted := _QUOTED.fullmatch(text):
        string, datatype, language = quoted.groups()
        value = json.loads(string) if "\\" in string else string[1:-1]
        return Term("literal", value, datatype, language)
    for datatype, pattern in BARE.items():
        if pattern.fullmatch(text):
            return Term("literal", text, datatype)
    raise ValueError(f"{text!r} is not a SPARQL term")


class Answer(Frozen):
    """A table of JSON values, as an agent hands it in."""

    columns: list[str]
    rows: list[list[Cell]]

    @model_validator(mode="after")
    def _rows_fit_the_columns(self) -> Self:
        for number, row in enumerate(self.rows, 1):
            if len(row) != len(self.columns):
                raise ValueError(
                    f"row {number} has {len(row)} cells, but there are {len(self.columns)} columns"
                )
        return self


@dataclass(frozen=True)
class Table:
    """The result of a query."""

    columns: tuple[str, ...]
    rows: list[Row]

    @classmethod
    def of_stored(cls, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> Self:
        """Return a table of cells that ``format_term`` wrote. Equal cells share one term."""
        parse = functools.cache(parse_term)
        return cls(tuple(columns), [tuple(map(parse, row)) for row in rows])

    def as_answer(self) -> Answer:
        """Return the table as a tool shows it: each term's text, without its type."""
        return Answer.model_construct(
            columns=list(self.columns),
            rows=[[term.value if term else None for term in row] for row in self.rows],
        )
