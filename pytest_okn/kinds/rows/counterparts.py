"""Pairing the variables of two queries by the parts that they play, whatever they are called."""

import itertools
from collections import defaultdict
from collections.abc import Mapping

from pytest_okn.graph.facts import is_label
from pytest_okn.query.nodes import AGGREGATES
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Var

# What speaks for two variables being the same one. A shared predicate or constant counts 1.
_SAME_VALUES = 1.5
_COMMON_PREDICATE = 0.3  # nearly everything has a type and a label
_SAME_NAME = 0.2


def counterparts(
    query: Node, other: Node, same_values: Mapping[Var, Var] | None = None
) -> dict[Var, Var]:
    """Map each variable of ``query`` to the one of ``other`` that is used most like it, if any.

    ``same_values`` pairs the columns whose results are known to overlap.
    """
    own, theirs = _parts_played(query), _parts_played(other)
    scores = {
        (name, rival): sum(own[name][part] for part in own[name].keys() & theirs[rival])
        + _SAME_VALUES * ((same_values or {}).get(name) == rival)
        for name, rival in itertools.product(own, theirs)
    }
    found: dict[Var, Var] = {}
    for (name, rival), score in sorted(scores.items(), key=lambda each: -round(each[1], 6)):
        if score and name not in found and rival not in found.values():
            found[name] = rival
    return found


def _parts_played(query: Node) -> dict[Var, dict[object, float]]:
    """Return, for each variable, the weight of each thing that can be said about its use."""
    parts: dict[Node, dict[object, float]] = defaultdict(dict)
    for name in query.find_all(Var):
        parts[name][name] = _SAME_NAME
    for triple in query.find_all(Triple):
        for end, step, far in (
            (triple.subject, triple.path[0], triple.object),
            (triple.object, triple.path[-1].reversed(), triple.subject),
        ):
            is_common = step.link == RDF_TYPE or (
                isinstance(step.link, Iri) and is_label(step.link)
            )
            parts[end][step.link, step.is_inverse] = _COMMON_PREDICATE if is_common else 1
            parts[end].update(dict.fromkeys(far.constants, 1))
    for select in query.find_all(Select):
        for column in select.columns:
            parts[column.variable].update((call.name, 1) for call in column.calls(*AGGREGATES))
    return {name: each for name, each in parts.items() if isinstance(name, Var)}
