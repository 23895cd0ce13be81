"""A question and its key, with places for values."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pytest_okn.kinds.rows.cases.parameters import Parameter
from pytest_okn.kinds.rows.cases.parameters import bind
from pytest_okn.kinds.rows.cases.parameters import parameters
from pytest_okn.kinds.rows.cases.parameters import whole_iri
from pytest_okn.query.tree import parse
from pytest_okn.records.cases import case_id
from pytest_okn.records.cases import fill
from pytest_okn.records.cases import placeholders
from pytest_okn.records.cases import tidied
from pytest_okn.records.header import HeaderError

EXAMPLE = "Write each as `#+   - {term: obo:GO_0046879, label: hormone secretion}`."


class Case(NamedTuple):
    """One set of values for a template."""

    values: dict[str, str]  # as written
    prefixes: dict[str, str]  # of the file that lists it, so that it means the same in any other

    def bind(self, query: str) -> str:
        return bind(query, self.values, self.prefixes)


@dataclass(frozen=True)
class Template:
    """A summary with ``{placeholders}``, and a query with parameters."""

    summary: str
    query: str

    @functools.cached_property
    def placeholders(self) -> list[str]:
        return placeholders(self.summary)

    @functools.cached_property
    def prefixes(self) -> dict[str, str]:
        return parse(self.query).prefixes

    @functools.cached_property
    def terms(self) -> list[Parameter]:
        """The parameters that take an IRI."""
        return [each for each in parameters(self.query) if each.variable.endswith("_iri")]

    def iris_of(self, case: Case) -> dict[str, str]:
        """Return the case's IRIs in full, by name."""
        prefixes = self.prefixes | case.prefixes
        return {
            each.name: whole_iri(case.values[each.name], prefixes)
            for each in parameters(self.query, case.values)
            if each.type == "iri" and each.name in case.values
        }

    @property
    def has_parameters(self) -> bool:
        return bool(parameters(self.query))

    @property
    def takes_values(self) -> bool:
        return bool(self.placeholders) or self.has_parameters

    def case(self, values: Mapping[str, str]) -> Case:
        tidy = {name: tidied(value) for name, value in values.items() if value.strip()}
        return Case(tidy, self.prefixes)

    def id_of(self, case: Case) -> str:
        """Return the id of the question that ``case`` fills in, made from the values that it shows.

        Two questions with the same wording then share an id, and so cannot have different keys.
        """
        if missing := [name for name in self.placeholders if name not in case.values]:
            raise HeaderError(
                f"there is no value for the summary's {{{missing[0]}}}. "
                f"The case gives: {', '.join(case.values) or 'nothing'}."
            )
        return case_id(case.values[name] for name in self.placeholders or case.values)

    def filled(self, case: Case) -> dict[str, object]:
        """Return the record's fields, such as question and query, with ``case``'s values put in."""
        return {
            "case": self.id_of(case),
            "summary": fill(self.summary, case.values),
            "query": case.bind(self.query),
            "filled_with": case,
            "filled_from": self,
        }
