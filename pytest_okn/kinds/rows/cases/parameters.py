"""grlc's parameters, such as ``?_term_iri``, and putting RDF terms in their place."""

import re
from collections.abc import Collection
from collections.abc import Mapping
from typing import NamedTuple

from pytest_okn.core.table import INTEGER_TYPES
from pytest_okn.core.table import XSD
from pytest_okn.query.lexer import is_iri
from pytest_okn.query.lexer import string_literal
from pytest_okn.query.lexer import tokens
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import SortKey
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import parse
from pytest_okn.records.header import HeaderError

_PARAMETER = re.compile(r"(__?)([^\W_]\w*)")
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
    """A query variable, such as ``?_term_iri``, that a case replaces with a value."""

    variable: str  # as the query spells it
    name: str
    type: str  # all that follows the name: iri, integer, en, xsd_date, or nothing
    is_optional: bool

    @classmethod
    def of(cls, tree: Tree, variable: Var, names: Collection[str]) -> "Parameter | None":
        """Parse a grlc variable such as ``?_term_iri``. Return None for an ordinary variable.

        The parameter's name ends at the next underscore, as in grlc, unless a longer one in
        ``names`` fits.
        """
        if not (match := _PARAMETER.fullmatch(variable.name)):
            return None
        fitting = (name for name in names if f"{match[2]}_".startswith(f"{name}_"))
        name = max(fitting, key=len, default=match[2].partition("_")[0])
        return cls(tree.text_of(variable), name, match[2][len(name) + 1 :], match[1] == "__")

    @property
    def is_text(self) -> bool:
        return self.type in _TEXT_TYPES or self._is_language

    @property
    def _is_language(self) -> bool:
        return bool(re.fullmatch("[A-Za-z]{2}", self.type))

    def term(self, value: str, prefixes: Mapping[str, str]) -> str:
        """Return ``value`` as one SPARQL term of this parameter's type."""
        if self.type == "iri":
            return f"<{whole_iri(value, prefixes)}>"
        if self.is_text:
            return string_literal(value) + (f"@{self.type}" if self._is_language else "")
        datatype = self.type.removeprefix("xsd_")
        if pattern := _NUMBER if datatype == "number" else _DATATYPES.get(datatype):
            if not re.fullmatch(pattern, value, re.DOTALL):
                raise HeaderError(f"{value!r} is no {datatype}, which {self.variable} asks for.")
            is_bare = datatype in ("number", "integer", "boolean")  # LIMIT takes no other form
            return value if is_bare else f"{string_literal(value)}^^<{XSD}{datatype}>"
        prefix, _, local = self.type.partition("_")
        if local and (namespace := {"xsd": XSD, **prefixes}.get(prefix)):
            return f"{string_literal(value)}^^<{namespace}{local}>"
        raise HeaderError(
            f"{self.variable} has the unknown type {self.type}. End it in _iri, _number, a "
            "language such as _en, an XSD datatype such as _integer, or a declared _prefix_type."
        )


def parameters(query: str, names: Collection[str] = ()) -> list[Parameter]:
    """Return the query's parameters, each once."""
    tree = parse(query)
    found = (Parameter.of(tree, term, names) for term in tree.terms() if isinstance(term, Var))
    return list(dict.fromkeys(filter(None, found)))


def whole_iri(value: str, prefixes: Mapping[str, str]) -> str:
    """Return the IRI that ``value`` spells in full, in angle brackets, or with a prefix."""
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


def bind(query: str, values: Mapping[str, str], prefixes: Mapping[str, str]) -> str:
    """Return ``query`` with a term for each parameter. An optional one with no value stays.

    A frozen key is known by the hash of this text, so not even its spaces may change.
    """
    tree = parse(query)
    prefixes = tree.prefixes | dict(prefixes)
    code = "".join(token.text for token in tokens(query))
    if name := next((name for name in values if f"{{{name}}}" in code), None):
        raise HeaderError(
            f"the query has {{{name}}}, but a value goes into a query only as a whole term. "
            f"Write ?_{name} for text, or ?_{name}_iri for an IRI."
        )
    pieces = []
    for variable in (term for term in tree.terms() if isinstance(term, Var)):
        parameter = Parameter.of(tree, variable, values)
        if parameter is None or (parameter.is_optional and parameter.name not in values):
            continue
        if parameter.name not in values:
            raise HeaderError(
                f"there is no value for {parameter.name}, which {parameter.variable} needs. "
                f"The case gives: {', '.join(values) or 'nothing'}."
            )
        node, text = _in_place(tree, variable, parameter.term(values[parameter.name], prefixes))
        assert node.span
        is_apart = tree.text[: node.span.start].endswith((" ", "\n", "("))
        pieces.append((node.span, text if is_apart else f" {text}"))
    return tree.spliced(pieces)


def _in_place(tree: Tree, variable: Var, term: str) -> tuple[Node, str]:
    """Return the syntax node to replace, and its new text, to put ``term`` for ``variable``.

    Some places take no constant: ``SELECT ?_x`` becomes ``SELECT (term AS ?_x)``. Raise
    ``HeaderError`` if the query assigns the variable.
    """
    assert variable.span
    holder, name = variable.parent, tree.text_of(variable)
    is_its_name = isinstance(holder, Bind | Column) and holder.variable is variable
    is_listed = isinstance(holder, Values) and any(each is variable for each in holder.names)
    if is_listed or (is_its_name and holder and len(holder.children()) > 1):
        raise HeaderError(f"the query assigns {name}, which is a parameter. Rename it there.")
    if isinstance(holder, FunctionCall) and holder.name == "BOUND":
        return holder, "(true)"
    if is_its_name:
        # The outer query may select it again, so a sub-select numbers it.
        number = sum(1 for _ in tokens(tree.text[: variable.span.start]))
        return variable, f"({term} AS {name}{f'_{number}' * variable.select.is_nested})"
    is_bracketed = tree.text[: variable.span.start].rstrip().endswith("(")
    is_a_key = isinstance(holder, Select | SortKey)  # to group or sort by
    return variable, f"({term})" if is_a_key and not is_bracketed else term
