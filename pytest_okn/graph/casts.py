"""The casts that most engines have and pyoxigraph lacks: ``xsd:int`` and its kin.

They follow XPath. A value that cannot be cast is an error, which leaves a variable unbound.
"""

import functools
import math
import re
from collections.abc import Callable
from decimal import Decimal

from pyoxigraph import BlankNode
from pyoxigraph import Literal
from pyoxigraph import NamedNode
from pyoxigraph import Triple

XSD = "http://www.w3.org/2001/XMLSchema#"

_RANGES: dict[str, tuple[float, float]] = {
    "long": (-(2**63), 2**63 - 1),
    "int": (-(2**31), 2**31 - 1),
    "short": (-(2**15), 2**15 - 1),
    "byte": (-(2**7), 2**7 - 1),
    "unsignedLong": (0, 2**64 - 1),
    "unsignedInt": (0, 2**32 - 1),
    "unsignedShort": (0, 2**16 - 1),
    "unsignedByte": (0, 2**8 - 1),
    "nonNegativeInteger": (0, math.inf),
    "positiveInteger": (1, math.inf),
    "nonPositiveInteger": (-math.inf, 0),
    "negativeInteger": (-math.inf, -1),
}
_INTEGER = re.compile(r"[+-]?[0-9]{1,400}")
_FINITE = re.compile(r"[+-]?(?:[0-9]{1,400}\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_BOOLEANS = {"true": 1, "1": 1, "false": 0, "0": 0}


def _whole_number(term: object) -> int | None:
    """Return a literal as an integer, or None. A number is truncated; a string must be whole."""
    if not isinstance(term, Literal):
        return None
    datatype, text = term.datatype.value.removeprefix(XSD), term.value.strip(" \t\r\n")
    if datatype in ("string", "integer", *_RANGES):
        return int(text) if _INTEGER.fullmatch(text) else None
    if datatype in ("decimal", "double", "float"):
        return int(Decimal(text)) if _FINITE.fullmatch(text) else None
    return _BOOLEANS.get(text) if datatype == "boolean" else None


def _to_integer(datatype: str, *terms: object) -> Literal | None:
    number = _whole_number(terms[0]) if len(terms) == 1 else None
    least, most = _RANGES[datatype]
    if number is None or not least <= number <= most:
        return None
    return Literal(str(number), datatype=NamedNode(XSD + datatype))


def _to_uri(*terms: object) -> Literal | None:
    match terms:
        case [NamedNode() as term]:
            text = term.value
        case [Literal() as term] if term.datatype.value in (XSD + "string", XSD + "anyURI"):
            text = term.value.strip()
        case _:
            return None
    return Literal(text, datatype=NamedNode(XSD + "anyURI"))


CASTS: dict[NamedNode, Callable[..., NamedNode | BlankNode | Literal | Triple | None]] = {
    NamedNode(XSD + "anyURI"): _to_uri,
    **{NamedNode(XSD + name): functools.partial(_to_integer, name) for name in _RANGES},
}
