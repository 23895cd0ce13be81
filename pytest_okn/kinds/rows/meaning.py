"""Spelling out the cells of an answer that would otherwise be taken for the wrong IRI.

The comparison sees only text, and lets ``3`` or ``doc:3`` stand for ``.../patient/3``. More is
known than the text says: that a query counted to 3, or that the data binds ``doc:`` to doctors.
Such a cell is rewritten before it is compared, as ``"3"^^xsd:integer`` or as its full IRI.
"""

import functools
import re
from collections.abc import Callable
from collections.abc import Collection
from collections.abc import Mapping
from collections.abc import Sequence

from pytest_okn.core.table import Answer
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.compare.identifiers import IriIndex
from pytest_okn.kinds.rows.compare.identifiers import split_curie
from pytest_okn.kinds.rows.diagnosis.trace import Trace
from pytest_okn.query.lexer import is_iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Operation
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import UNNAMED
from pytest_okn.query.uses import columns_where

_COMPUTES = frozenset(
    {"+", "-", "*", "/", "COUNT", "SUM", "AVG", "MIN", "MAX", "STRLEN", "ABS", "ROUND", "CEIL"}
    | {"FLOOR", "RAND", "YEAR", "MONTH", "DAY", "HOURS", "MINUTES", "SECONDS"}
)
_CUTS_TEXT = frozenset({"STRAFTER", "STRBEFORE", "SUBSTR", "REPLACE"})  # as for a local name
_LAST_NUMBER = re.compile(r"(?:^|[/#:])([0-9]+)\W*$")


class Meaning:
    """What the cells of answers to one question mean."""

    def __init__(
        self, keys: Sequence[Expected], query: str, prefixes: Mapping[str, list[str]] | None
    ) -> None:
        """Keep the tables that answers are graded against, and the prefixes that a cell may use.

        A cell may use the prefixes that the key's ``query`` declares, and the data's ``prefixes``.
        """
        self._keys = keys
        self._key_prefixes = parse(query).prefixes
        self._prefixes = prefixes or {}
        self._namespaces = functools.cache(self._bound_to)

    def of_answer(self, answer: Answer, trace: Trace) -> Answer:
        """Return the answer with each cell rewritten that could be taken for the wrong IRI.

        A CURIE becomes its full IRI, and a computed ``3`` becomes ``"3"^^xsd:integer``. If no cell
        needs that, the same object is returned.
        """
        changes = []
        for at, name in enumerate(answer.columns):
            texts = set(texts_of(row[at] for row in answer.rows))
            changes.append(self._full_iris(texts) | self._computed_numbers(name, texts, trace))
        if not any(changes):
            return answer
        rows = [
            [
                new.get(text, cell)
                for new, text, cell in zip(changes, texts_of(row), row, strict=True)
            ]
            for row in answer.rows
        ]
        return Answer.model_construct(columns=answer.columns, rows=rows)

    def of_result(self, query: str | None, table: Answer) -> Answer:
        """Return a query's result as it would be graded if it were handed in."""
        return self.of_answer(table, Trace.of_query(query or "", table))

    def of_trace(self, trace: Trace) -> Trace:
        """Return the trace with each call's result rewritten as ``of_result`` does it.

        Otherwise a result could be said to hold the key, though it would be graded wrong.
        """
        meant = Trace(trace.calls, trace.is_whole)
        meant.lookups = [
            each._replace(table=each.table and self.of_result(each.query, each.table))
            for each in trace.lookups
        ]
        return meant

    def _full_iris(self, texts: Collection[str]) -> dict[str, str]:
        """Map each CURIE in ``texts`` to its full IRI, if the two match the key differently.

        As text, ``doc:3`` could match ``.../patient/3``, though the data binds ``doc:`` to doctors.
        """
        expanded = {}
        for text in texts:
            if (curie := split_curie(text)) and self._indexes and text not in self._literals:
                iris = [namespace + curie[1] for namespace in self._namespaces(curie[0])]
                meant = next((iri for iri in iris if any(self._matches(iri))), None)
                if iris and self._matches(meant or iris[0]) != self._matches(text):
                    expanded[text] = meant or iris[0]
        return expanded

    def _bound_to(self, prefix: str) -> list[str]:
        by_key = self._key_prefixes.get(prefix, "")
        return [*self._prefixes.get(prefix, ()), *[by_key] * is_iri(by_key)]

    def _computed_numbers(self, name: str, texts: set[str], trace: Trace) -> dict[str, str]:
        """Map the numbers in an answer's column ``name`` to integer literals, if computed.

        ``texts`` are its cells, and one of the agent's queries in ``trace`` must have computed
        them. An agent that saw ``person/3`` and a count of 3 may mean either. Then 3 is the count
        only under the count's own column name.
        """
        numbers = [text for text in texts if text.isdecimal()]
        if not (numbers and trace.queries and any(any(self._matches(n)) for n in numbers)):
            return {}
        sources, seen = set(), set()
        for lookup in trace.lookups:
            if table := lookup.table:
                computed = _computed_columns(lookup.query or "", table.columns)
                for column, cells in zip(
                    table.columns, zip(*table.rows, strict=True), strict=False
                ):
                    values = set(texts_of(cells))
                    if column not in computed:
                        seen |= {end[1] for end in map(_LAST_NUMBER.search, values) if end}
                    elif texts <= values:
                        sources.add(column)
        if name in sources or (sources and not seen.issuperset(numbers)):
            return {number: f'"{number}"^^xsd:integer' for number in numbers}
        return {}

    def _matches(self, text: str) -> list[int | None]:
        return [index.find_all([text])[0] for index in self._indexes]

    @functools.cached_property
    def _indexes(self) -> list[IriIndex]:
        columns = (terms for key in self._keys for terms in key.terms)
        iris = ([term.value for term in terms if term.kind == "iri"] for terms in columns)
        return [IriIndex({iri: code for code, iri in enumerate(each, 1)}) for each in iris if each]

    @functools.cached_property
    def _literals(self) -> set[str]:
        columns = (terms for key in self._keys for terms in key.terms)
        return {term.value for terms in columns for term in terms if term.kind == "literal"}


def _computed_columns(query: str, columns: Sequence[str]) -> set[str]:
    """Return the columns that ``query`` fills by counting or arithmetic."""
    unnamed = {name for name in columns if name.startswith(UNNAMED)}  # even if it cannot be read
    return unnamed | columns_where(parse(query).root, columns, _computes)


def _computes(node: Node, computes: Callable[[Node], bool]) -> bool:
    name = node.operator if isinstance(node, Operation) else getattr(node, "function", None)
    return name in _COMPUTES or (name not in _CUTS_TEXT and any(map(computes, node.children())))
