"""Running edited copies of a key, to see whether an answer is nearer to one of those."""

from dataclasses import replace

from pytest_okn.checks.context import KeyRunner
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.graph.forms import Forms
from pytest_okn.graph.keys import Drift
from pytest_okn.graph.keys import Key
from pytest_okn.graph.prober import OutOfBudget
from pytest_okn.graph.prober import Prober
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.compare.booleans import with_booleans
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.compare.strict import Comparison
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import Unreadable

UNKNOWN = (OutOfBudget, SparqlError, Unreadable)  # a probe that ends so shows nothing


class KeyVariants(KeyRunner):
    """Runs copies of a key within a budget, and only on graphs that give the key's rows.

    An outage is raised as ``OutOfBudget``, so that no rule takes it for a fault of the key.
    """

    def __init__(self, prober: Prober, tree: Tree, key: Key, expected: Expected) -> None:
        super().__init__(prober)
        self.tree = tree
        self.key = key
        self.expected = replace(expected, is_ordered=False, is_generous=True)
        self.has_no_graph = False  # whether a query was wanted, and the key's graphs were not there

    def run(self, query: str) -> Key:
        key = self.run_in_order(query)
        return Key(**dict(key) | {"rows": sorted(key.rows)})

    def run_in_order(self, query: str) -> Key:
        try:
            is_elsewhere = self.key.endpoint != self.prober.name
            if is_elsewhere and Drift.between(self.key, super().run(self.tree.text)):
                raise EndpointError("unreachable", "these graphs do not give the key's rows")
            return super().run_in_order(query)
        except EndpointError as error:
            self.has_no_graph = True
            raise OutOfBudget(str(error)) from error

    def select(self, query: str) -> Table:
        return self.run_in_order(query).table

    def compare(self, query: str, answer: Answer) -> Comparison:
        """Run ``query``, an edited copy of the key, and compare the answer with its rows.

        The answer may give a label in place of an IRI.
        """
        key = self.run(query)
        plain = self.against(with_booleans(key, query), answer)
        if plain.precision == 1 or not key.rows:
            return plain
        try:
            labels = key.with_forms(query, self.select).forms or Forms()
        except OutOfBudget:
            return plain
        return replace(self.expected, table=key.table, forms=labels).lenient(answer).comparison

    def against(self, table: Table, answer: Answer) -> Comparison:
        """Compare an answer with a table, allowing for extra columns and repeated rows."""
        return replace(self.expected, table=table, forms=Forms()).lenient(answer).comparison
