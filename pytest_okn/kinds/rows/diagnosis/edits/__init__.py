"""Single edits of a query. Each is a hypothesis, until running it gives the other side's rows."""

from collections.abc import Iterator

from pytest_okn.kinds.rows.diagnosis.edits.conditions import constraints
from pytest_okn.kinds.rows.diagnosis.edits.conditions import negations
from pytest_okn.kinds.rows.diagnosis.edits.conditions import optionals
from pytest_okn.kinds.rows.diagnosis.edits.conditions import replacements
from pytest_okn.kinds.rows.diagnosis.edits.hierarchy import hierarchy
from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.edits.paths import directions
from pytest_okn.kinds.rows.diagnosis.edits.paths import hops
from pytest_okn.kinds.rows.diagnosis.edits.paths import terms
from pytest_okn.kinds.rows.diagnosis.edits.results import counting
from pytest_okn.kinds.rows.diagnosis.edits.results import ranking
from pytest_okn.kinds.rows.diagnosis.edits.results import selections

# Where two give the same rows, the earlier is the plainer account.
_GENERATORS = (
    hierarchy,
    directions,
    hops,
    optionals,
    negations,
    counting,
    ranking,
    terms,
    constraints,
    selections,
    replacements,
)


def edits_of(pair: QueryPair) -> Iterator[Edit]:
    """Yield every single edit of one of the two queries that the other suggests."""
    for generate in _GENERATORS:
        yield from generate(pair)
