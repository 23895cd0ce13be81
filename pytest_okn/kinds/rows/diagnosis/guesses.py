"""For an answer that came with no query: the terms that would lead the key to its rows."""

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.diagnosis.edits.paths import with_term
from pytest_okn.kinds.rows.diagnosis.probes import Probes
from pytest_okn.kinds.rows.diagnosis.terms import SUBCLASS_OF
from pytest_okn.kinds.rows.diagnosis.terms import Use
from pytest_okn.kinds.rows.diagnosis.terms import uses
from pytest_okn.sparql.labels import can_be_asked_for
from pytest_okn.sparql.labels import sparql_term
from pytest_okn.sparql.modifiers import columns
from pytest_okn.sparql.outline import Unreadable
from pytest_okn.sparql.patterns import RDF_TYPE
from pytest_okn.sparql.patterns import Line
from pytest_okn.sparql.patterns import Query
from pytest_okn.sparql.patterns import variables

_UNKNOWN = "?_unknown"
_ROWS_ASKED_FOR = 20
_MOST_GUESSES = 4  # for each of the key's terms


def terms_behind(
    key: Query, key_rows: Table, answer: Answer, probes: Probes
) -> tuple[list[str], list[str]]:
    """Values, and predicates. Each of the key's is made a variable, and the data asked for it."""
    values: list[str] = []
    relations: list[str] = []
    column, wanted = _sample(key, key_rows, answer)
    for use in {use.term: use for use in uses(key)}.values() if wanted else ():
        if not (opened := _left_open(key, use)):
            continue
        unknown, pattern = opened
        query = key.asking(unknown, [*pattern.clauses, f"VALUES {column} {{ {' '.join(wanted)} }}"])
        # Its term leads to all of its rows. So do the terms above it, but in more ways.
        ranking = f"ORDER BY DESC(COUNT(DISTINCT {column})) COUNT(*) {unknown}"
        table = probes.select(f"{query} GROUP BY {unknown} {ranking} LIMIT {_MOST_GUESSES}")
        found = (row[0] for row in table.rows) if table else ()
        guesses = [sparql_term(each) for each in found if each and can_be_asked_for(each)]
        (relations if use.role == "predicate" else values).extend(guesses)
    return values, relations


def _sample(key: Query, key_rows: Table, answer: Answer) -> tuple[str, list[str]]:
    """A variable of the key's, and some of the answer's values for it, as terms."""
    if len(answer.columns) == len(columns(key)):
        for at, column in enumerate(columns(key)):
            like = next((row[at] for row in key_rows.rows if row[at]), None)
            if column.text == column.variable and like and can_be_asked_for(like):
                texts = list(dict.fromkeys(texts_of(row[at] for row in answer.rows)))
                some = texts[:: len(texts) // _ROWS_ASKED_FOR + 1]
                terms = (like._replace(value=text) for text in some)
                return column.text, [sparql_term(each) for each in terms if can_be_asked_for(each)]
    return "", []


def _left_open(key: Query, use: Use) -> tuple[str, Query] | None:
    """A variable, and the key with that in the term's place."""
    clause = use.place.clause
    if use.role == "graph" or use.term in (RDF_TYPE, SUBCLASS_OF):
        return None
    if isinstance(clause, Line):
        names = variables(clause)
        is_list = clause.keyword == "VALUES" and len(names) == 1
        return (names[0], key.changed({clause: []})) if is_list else None
    try:
        return _UNKNOWN, with_term(key, use.term, _UNKNOWN)
    except Unreadable:  # it is a step of a path
        return None
