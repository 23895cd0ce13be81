"""For an answer that came with no query: the terms that would lead the key to its rows."""

import contextlib

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.graph.facts import can_be_asked_for
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.diagnosis.probes import NoAnswer
from pytest_okn.kinds.rows.diagnosis.probes import Probes
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import SUBCLASS_OF
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import constant
from pytest_okn.query.tree import Tree
from pytest_okn.query.uses import Use
from pytest_okn.query.uses import uses

_UNKNOWN = Var("okn_unknown")
_ROWS_ASKED_FOR = 20
_MOST_GUESSES = 4  # for each of the key's terms


def terms_behind(
    key: Tree, key_rows: Table, answer: Answer, probes: Probes
) -> tuple[list[Node], list[Node]]:
    """Return values, and predicates, that might make the key's query return the answer's rows.

    Each term of that query is made a variable in turn, and the data is asked what it must be.
    """
    values: list[Node] = []
    relations: list[Node] = []
    if not (sample := _sample(key, key_rows, answer)):
        return values, relations
    (column,) = sample.names
    for use in {use.term: use for use in uses(key.query)}.values():
        if not (opened := _left_open(key, use)):
            continue
        unknown, tree = opened
        query = key.asking(str(unknown), *tree.query.where.clauses, sample)
        # The term that the agent used leads to every row of the sample. So does each term above it
        # in a hierarchy, but by more paths, so the fewest solutions come first.
        ranking = f"ORDER BY DESC(COUNT(DISTINCT {column})) COUNT(*) {unknown}"
        with contextlib.suppress(NoAnswer):
            table = probes.select(f"{query} GROUP BY {unknown} {ranking} LIMIT {_MOST_GUESSES}")
            guesses = [constant(each) for each, *_ in table.rows if each and can_be_asked_for(each)]
            (relations if use.role == "predicate" else values).extend(guesses)
    return values, relations


def _sample(key: Tree, key_rows: Table, answer: Answer) -> Values | None:
    """Return a VALUES clause that binds a column of the key's query to some of the answer's values.

    Return None if no column is suitable.
    """
    if len(answer.columns) == len(key.query.columns):
        for at, column in enumerate(key.query.columns):
            like = next((row[at] for row in key_rows.rows if row[at]), None)
            if not column.expression and like and can_be_asked_for(like):
                texts = list(dict.fromkeys(texts_of(row[at] for row in answer.rows)))
                some = texts[:: len(texts) // _ROWS_ASKED_FOR + 1]
                terms = list(filter(can_be_asked_for, (like._replace(value=text) for text in some)))
                return Values.of(column.variable, map(constant, terms)) if terms else None
    return None


def _left_open(key: Tree, use: Use) -> tuple[Var, Tree] | None:
    """Return a variable, and the key's query with that variable in place of ``use.term``.

    A VALUES clause is removed instead, which frees its own variable. Return None if neither works.
    """
    clause = use.clause
    if isinstance(clause, Values) and len(clause.names) == 1:
        return clause.variables[0], key.replace(clause)
    if not isinstance(clause, Triple) or use.term in (RDF_TYPE, SUBCLASS_OF):
        return None
    tree = key.substitute({use.term: _UNKNOWN})
    paths = (each.path for each in tree.query.triples)
    in_a_path = any(
        p != (Step(_UNKNOWN),) and any(_UNKNOWN in s.variables for s in p) for p in paths
    )
    return None if in_a_path else (_UNKNOWN, tree)  # a path takes no variable
