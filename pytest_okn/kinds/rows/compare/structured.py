"""Values that come as text, which each engine spells its own way: geometries and triple terms."""

import json
import re
from bisect import bisect_left
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from collections.abc import Sequence
from typing import Any
from typing import NamedTuple
from typing import Self

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Term
from pytest_okn.core.table import format_term

_WKT = re.compile(
    r"(?:<(?P<system>[^<>\s]*)>\s*|SRID=(?P<srid>[0-9]+);\s*)?"
    r"(?P<body>(?:(?:MULTI)?(?:POINT|LINESTRING|POLYGON|CURVE|SURFACE)|GEOMETRYCOLLECTION|TIN"
    r"|TRIANGLE|POLYHEDRALSURFACE|CIRCULARSTRING|COMPOUNDCURVE|CURVEPOLYGON|LINEARRING)"
    r"[\sZM]*+(?:EMPTY|\([\w\s(),.+-]*\)))",
    re.IGNORECASE,
)
_COORDINATE = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]+)(?:E[+-]?[0-9]+)?")
_MULTIPOINT = re.compile(r"(MULTIPOINT[ZM]*)\(((?:\(#+\),?)+)\)")
_USUAL_SYSTEMS = ("", "4326", "http://www.opengis.net/def/crs/OGC/1.3/CRS84")
# QLever keeps 30 bits of a coordinate and prints 6 decimals. The 6th decimal itself still counts.
_NEAR = 0.9e-6


class _ParsedValue(NamedTuple):
    shape: str  # all but its coordinates, in one spelling
    coordinates: tuple[float, ...] = ()


class Structured:
    """The texts of a key's column, of which some are geometries or triple terms."""

    def __init__(
        self, codes: Mapping[str, int], values: Mapping[int, _ParsedValue], near: float
    ) -> None:
        self._codes = codes
        self._near = near
        self._by_shape: dict[str, list[tuple[tuple[float, ...], int]]] = defaultdict(list)
        for code, value in sorted(values.items(), key=lambda item: item[1]):
            self._by_shape[value.shape].append((value.coordinates, code))

    @classmethod
    def among(cls, codes: Mapping[str, int], *, is_exact: bool) -> Self | None:
        """Index the geometries and triple terms in a column, or return None if it has none.

        ``codes`` maps the column's texts to their numbers. With ``is_exact``, coordinates must be
        equal to match, and not just near.
        """
        likely = (text for text in codes if text.endswith((")", "}", "EMPTY", "empty")))
        values = {codes[text]: value for text in likely if (value := _value_of(text))}
        return cls(codes, values, 0 if is_exact else _NEAR) if values else None

    def find_all(self, texts: Sequence[str]) -> list[int | tuple[int, ...] | None]:
        return [self._find(text) or self._codes.get(text) for text in texts]

    def _find(self, text: str) -> int | tuple[int, ...]:
        if not (value := _value_of(text)):
            return ()
        alike, near = self._by_shape.get(value.shape, []), self._near
        if value.coordinates:
            first = value.coordinates[0]
            start = bisect_left(alike, first - near, key=lambda each: each[0][0])
            alike = alike[start : bisect_right(alike, first + near, key=lambda each: each[0][0])]
        codes = sorted(
            code
            for coordinates, code in alike
            if all(abs(a - b) <= near for a, b in zip(coordinates, value.coordinates, strict=True))
        )
        return codes[0] if len(codes) == 1 else tuple(codes)


def _value_of(text: str) -> _ParsedValue | None:
    if wkt := _WKT.fullmatch(text):
        geometry = _geometry(wkt["system"] or wkt["srid"] or "", wkt["body"].upper())
        return geometry if geometry.coordinates or "EMPTY" in geometry.shape else None
    if text.startswith("<<"):
        return _ParsedValue(text)
    if not text.startswith("{"):
        return None
    try:  # a query's result has a triple term as its JSON
        return _ParsedValue(_spelt({"type": "triple", "value": json.loads(text)}))
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        return None


def _geometry(system: str, body: str) -> _ParsedValue:
    shape = "".join(_COORDINATE.sub("#", body).split())
    # A MULTIPOINT's points may each have brackets, or not.
    shape = _MULTIPOINT.sub(lambda each: f"{each[1]}({re.sub('[()]', '', each[2])})", shape)
    where = "" if system in _USUAL_SYSTEMS else f"{system.replace('#', '%23')} "
    return _ParsedValue(where + shape, tuple(map(float, _COORDINATE.findall(body))))


def _spelt(term: Any) -> str:
    """Write a term of SPARQL JSON in SPARQL's syntax. All blank nodes are one."""
    kind, value = term["type"], term["value"]
    if kind == "triple":
        parts = (_spelt(value[place]) for place in ("subject", "predicate", "object"))
        return f"<<( {' '.join(parts)} )>>"
    if kind in ("uri", "bnode"):
        return f"<{value}>" if kind == "uri" else "[]"
    datatype = None if term.get("datatype") == XSD + "string" else term.get("datatype")
    return format_term(Term("literal", value, datatype, term.get("xml:lang", "").lower()))
