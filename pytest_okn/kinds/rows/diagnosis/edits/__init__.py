"""Single edits of a query. Each is a hypothesis, until running it gives the other side's rows."""

import contextlib
from collections.abc import Iterator

from pytest_okn.kinds.rows.diagnosis.edits.conditions import constraints
from pytest_okn.kinds.rows.diagnosis.edits.conditions import joins
from pytest_okn.kinds.rows.diagnosis.edits.conditions import negations
from pytest_okn.kinds.rows.diagnosis.edits.conditions import optionals
from pytest_okn.kinds.rows.diagnosis.edits.conditions import replacements
from pytest_okn.kinds.rows.diagnosis.edits.hierarchy import hierarchy
from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.edits.paths import anchors
from pytest_okn.kinds.rows.diagnosis.edits.paths import directions
from pytest_okn.kinds.rows.diagnosis.edits.paths import hops
from pytest_okn.kinds.rows.diagnosis.edits.paths import shortcuts
from pytest_okn.kinds.rows.diagnosis.edits.paths import terms
from pytest_okn.kinds.rows.diagnosis.edits.results import counting
from pytest_okn.kinds.rows.diagnosis.edits.results import last_steps
from pytest_okn.kinds.rows.diagnosis.edits.results import names_for_things
from pytest_okn.kinds.rows.diagnosis.edits.results import ranking
from pytest_okn.kinds.rows.diagnosis.edits.results import selections
from pytest_okn.query.tree import Unreadable
from pytest_okn.query.tree import is_well_scoped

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
    joins,
    anchors,
    constraints,
    shortcuts,
    names_for_things,
    selections,
    last_steps,
    replacements,
)


def edits_of(pair: QueryPair) -> Iterator[Edit]:
    """Yield each distinct single edit of the query ``pair.tree`` that the other query suggests.

    An edit that breaks SPARQL's rules on variables is left out, unless the query broke them
    already.
    """
    seen, is_lax = {pair.query}, not is_well_scoped(pair.query)
    for generate in _GENERATORS:
        with contextlib.suppress(Unreadable):  # an edit can nest a query too deeply
            for edit in generate(pair):
                query = edit.tree.query
                if query not in seen and (is_lax or is_well_scoped(query)):
                    seen.add(query)
                    yield edit
