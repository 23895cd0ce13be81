"""grlc's parameters, such as ``?_term_iri``, and putting RDF terms in their place."""

import re
from collections.abc import Collection
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.core.table import INTEGER_TYPES
from pytest_okn.core.table import XSD
from pytest_okn.records.header import HeaderError
from pytest_okn.sparql.lexer import Token
from pytest_okn.sparql.lexer import is_iri
from pytest_okn.sparql.lexer import string_literal
from pytest_okn.sparql.lexer import tokens

_PARAMETER = re.compile(r"[?$](__?)([^\W_]\w*)")
_TEXT_TYPES = ("", "literal", "string")
_INTEGER = r"[+-]?[0-9]+"
_DECIMAL = r"[+-]?(?:[0-9]*\.)?[0-9]+"
_NUMBER = _DECIMAL + r"(?:[eE][+-]?[0-9]+)?"
_ZONE = r"(?:Z|[+-][0-9]{2}:[0-9]{2})?"
_DATE = r"-?[0-9]{4,}-[0-9]{2}-[0-9]{2}"
_TIME = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?"
_OTHER_TYPES = (
    "anyURI base64Binary dateTimeStamp duration gDay gMonth gMonthDay gYear gYearMonth hexBinary "
    "language normalizedString token"
)
# What a value must look like, for each XSD datatype.
_DATATYPES = {
    **dict.fromkeys(_OTHER_TYPES.split(), r".*"),
    **{name.removeprefix(XSD): _INTEGER for name in INTEGER_TYPES},
    "decimal": _DECIMAL,
    "double": _NUMBER,
    "float": _NUMBER,
    "boolean": "true|false",
    "date": _DATE + _ZONE,
    "time": _TIME + _ZONE,
    "dateTime": f"{_DATE}T{_TIME}{_ZONE}",
}
_WHOLE_IRI = re.compile(r"[^:]+://|(?:urn|tag|mailto|info):")


class Parameter(NamedTuple):
    variable: str  # as the query spells it
    name: str
    type: str  # all that follows the name: iri, integer, en, xsd_date, or nothing
    is_optional: bool

    @classmethod
    def of(cls, token: Token, names: Collection[str]) -> "Parameter | None":
        """grlc ends a name at an underscore. One of ``names`` may hold underscores all the same."""
        match = _PARAMETER.fullmatch(token.text) if token.kind == "variable" else None
        if match is None:
            return None
        fitting = (name for name in names if f"{match[2]}_".startswith(f"{name}_"))
        name = max(fitting, key=len, default=match[2].partition("_")[0])
        return cls(token.text, name, match[2][len(name) + 1 :], match[1] == "__")

    @property
    def is_text(self) -> bool:
        return self.type in _TEXT_TYPES or self._is_language

    @property
    def _is_language(self) -> bool:
        return bool(re.fullmatch("[A-Za-z]{2}", self.type))

    def term(self, value: str, prefixes: Mapping[str, str]) -> str:
        """``value`` as one SPARQL term of this parameter's type."""
        if self.type == "iri":
            return f"<{whole_iri(value, prefixes)}>"
        if self.is_text:
            return literal(value) + (f"@{self.type}" if self._is_language else "")
        datatype = self.type.removeprefix("xsd_")
        if pattern := _NUMBER if datatype == "number" else _DATATYPES.get(datatype):
            if not re.fullmatch(pattern, value, re.DOTALL):
                raise HeaderError(f"{value!r} is no {datatype}, which {self.variable} asks for.")
            is_bare = datatype in ("number", "integer", "boolean")  # LIMIT takes no other form
            return value if is_bare else f"{literal(value)}^^<{XSD}{datatype}>"
        prefix, _, local = self.type.partition("_")
        if local and (namespace := {"xsd": XSD, **prefixes}.get(prefix)):
            return f"{literal(value)}^^<{namespace}{local}>"
        raise HeaderError(
            f"{self.variable} has the unknown type {self.type}. End it in _iri, _number, a "
            "language such as _en, an XSD datatype such as _integer, or a declared _prefix_type."
        )


def parameters(query: str, names: Collection[str] = ()) -> list[Parameter]:
    found = (Parameter.of(token, names) for token in tokens(query))
    return list(dict.fromkeys(filter(None, found)))


def prefixes_of(query: str) -> dict[str, str]:
    found = list(tokens(query))
    return {
        name.text.removesuffix(":"): iri.text[1:-1]
        for word, name, iri in zip(found, found[1:], found[2:], strict=False)
        if word.text.upper() == "PREFIX" and iri.kind == "iri"
    }


def whole_iri(value: str, prefixes: Mapping[str, str]) -> str:
    """The IRI that ``value`` spells: in full, in angle brackets, or with a declared prefix."""
    prefix, colon, local = value.partition(":")
    if value.startswith("<") and value.endswith(">"):
        iri = value[1:-1]
    elif _WHOLE_IRI.match(value):
        iri = value
    elif colon and prefix in prefixes:
        iri = prefixes[prefix] + local
    else:
        raise HeaderError(
            f"{value!r} is no IRI. Write it in full, or declare its prefix in the record's query."
        )
    if not is_iri(iri):
        raise HeaderError(f"{value!r} is no IRI. Percent-encode any space, quote or bracket in it.")
    return iri


def literal(text: str) -> str:
    """``text`` as a SPARQL string, which reads the same whenever an engine decodes its escapes."""
    first, *rest = re.split(r"(?<=\\)(?=[uU])", text)
    escaped = (f"\\U{ord(part[0]):08X}{string_literal(part[1:])[1:-1]}" for part in rest)
    return f'{string_literal(first)[:-1]}{"".join(escaped)}"'


def bind(query: str, values: Mapping[str, str], prefixes: Mapping[str, str]) -> str:
    """``query`` with a term for each parameter. An optional one with no value stays a variable."""
    prefixes = prefixes_of(query) | dict(prefixes)
    found = list(tokens(query))
    code = "".join(token.text for token in found)
    if name := next((name for name in values if f"{{{name}}}" in code), None):
        raise HeaderError(
            f"the query has {{{name}}}, but a value goes into a query only as a whole term. "
            f"Write ?_{name} for text, or ?_{name}_iri for an IRI."
        )
    parts, done = [], 0
    for at, clause in _clauses(found):
        parameter = Parameter.of(found[at], values)
        if parameter is None or (parameter.is_optional and parameter.name not in values):
            continue
        if parameter.name not in values:
            raise HeaderError(
                f"there is no value for {parameter.name}, which {parameter.variable} needs. "
                f"The case gives: {', '.join(values) or 'nothing'}."
            )
        term = parameter.term(values[parameter.name], prefixes)
        first, last, text = _in_place(term, found, at, clause)
        before = query[done : found[first].start]
        parts += [before, "" if before[-1:] in (" ", "\n", "(") else " ", text]
        done = found[last].start + len(found[last].text)
    return "".join([*parts, query[done:]])


def _clauses(found: Sequence[Token]) -> Iterator[tuple[int, str]]:
    """Each variable's place, and the last keyword before it within the same brackets."""
    clauses = [""]
    for at, token in enumerate(found):
        word = token.text.upper()
        if word in ("{", "("):
            clauses[-1] = "" if word == "{" else clauses[-1]
            clauses.append("")
        elif word in ("}", ")") and len(clauses) > 1:
            clauses.pop()
        elif word in ("SELECT", "BY", "LIMIT", "OFFSET", "FROM", "VALUES"):
            clauses[-1] = "SUBSELECT" if word == "SELECT" and len(clauses) > 1 else word
        elif token.kind == "variable":
            yield at, "VALUES" if "VALUES" in clauses[-2:] else clauses[-1]


def _in_place(term: str, found: Sequence[Token], at: int, clause: str) -> tuple[int, int, str]:
    """The first and last token to replace, and their text. Some places take only a variable."""
    variable, before = found[at].text, [token.text.upper() for token in found[max(at - 2, 0) : at]]
    if clause == "VALUES" or before[-1:] == ["AS"]:
        raise HeaderError(f"the query assigns {variable}, which is a parameter. Rename it there.")
    if before == ["BOUND", "("] and at + 1 < len(found):
        return at - 2, at + 1, "(true)"
    forms = {
        "SELECT": f"({term} AS {variable})",
        "SUBSELECT": f"({term} AS {variable}_{at})",  # the outer query may select it again
        "BY": f"({term})",
    }
    return at, at, forms.get(clause, term)
