"""What ``--okn-check`` asks of a case, beyond what it asks of any record."""

import functools
import itertools
from collections.abc import Iterable
from collections.abc import Iterator
from pathlib import Path
from weakref import WeakKeyDictionary

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Finding
from pytest_okn.checks.findings import unchecked
from pytest_okn.core.table import format_term
from pytest_okn.graph.facts import is_label
from pytest_okn.graph.facts import is_synonym
from pytest_okn.graph.keys import Key
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.cases.lookups import Lookups
from pytest_okn.kinds.rows.cases.template import Template
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.kinds.rows.record import read_rows_records
from pytest_okn.query.nodes import Iri

MOST_ROWS = 500
_MOST_CHARACTERS = 30_000
_MOST_OVERLAP = 0.2  # of the smaller subtree

# Every case is compared with every other, so each subtree is worked out once.
_SUBTREES: WeakKeyDictionary[CheckContext, dict[tuple[Path, str], set[str]]] = WeakKeyDictionary()


def check_case(record: RowsRecord, key: Key, context: CheckContext) -> Iterator[Finding]:
    """Check a question made from a template, for a large key or an ambiguous label.

    Also check that its term shares few descendants with those of the questions listed before it.
    """
    if record.filled_with is None:
        return
    yield from check_size(key)
    if record.arm != "exact":  # the arms share their term
        listed = read_rows_records(record.path, record.corpus)
        earlier = itertools.takewhile(lambda each: each.case != record.case, listed)
        yield from check_label(record, context)
        yield from check_overlap(record, earlier, context)


def check_size(key: Key) -> Iterator[Finding]:
    """Find a key that is too large for a model to write out."""
    characters = sum(len(cell.value) for row in key.table.rows for cell in row if cell)
    if len(key.rows) > MOST_ROWS or characters > _MOST_CHARACTERS:
        size = (
            f"{MOST_ROWS} rows" if len(key.rows) > MOST_ROWS else f"{_MOST_CHARACTERS:,} characters"
        )
        yield Finding(
            rule="case-size",
            problem=f"the key has over {size}, which is too much for a model to write out",
            remedy="Choose a narrower term.",
        )


def check_label(record: RowsRecord, context: CheckContext) -> Iterator[Finding]:
    """Find a label in the question that names more than one thing in the graph."""
    case, template = record.filled_with, record.template
    assert case
    iris = template.iris_of(case)
    labels = [case.values[name] for name in template.placeholders if name not in iris]
    for label in labels:
        try:
            table = context.prober.select(context.as_run(record, lookups_for(record).named(label)))
        except SparqlError as error:
            yield unchecked(f"a second thing called {label!r}", error)
            continue
        namings = ((thing, Iri(naming.value)) for thing, naming in table.rows if naming)
        things = {format_term(t) for t, naming in namings if is_label(naming) or is_synonym(naming)}
        if things and len(labels) == len(iris) == 1:  # then it is that term's label
            things |= {f"<{iri}>" for iri in iris.values()}
        if len(things) > 1:
            yield Finding(
                rule="case-label",
                problem=f"{label!r} could mean any of {', '.join(sorted(things))}",
                remedy="Choose another term, or say in the summary which is meant and waive this.",
            )


def check_overlap(
    record: RowsRecord, others: Iterable[RowsRecord], context: CheckContext
) -> Iterator[Finding]:
    """Find the first of ``others`` whose term shares too many descendants with ``record``'s."""
    try:
        for other in others:
            if not (own := _subtree(record, context)):
                return
            theirs = _subtree(other, context)
            shared, smaller = len(own & theirs), min(len(own), len(theirs))
            if shared > _MOST_OVERLAP * smaller:
                yield Finding(
                    rule="case-overlap",
                    problem=f"its subtree and that of {other.case} share {shared} of the smaller "
                    f"one's {smaller} terms, so the two are not independent questions",
                    remedy="Keep one of the two.",
                )
                return
    except SparqlError as error:
        yield unchecked("an overlap with another case", error)


def _subtree(record: RowsRecord, context: CheckContext) -> set[str]:
    if record.filled_with is None or (query := lookups_for(record).subtree) is None:
        return set()
    known, case = _SUBTREES.setdefault(context, {}), (record.path, record.query)
    if case not in known:
        key = context.run_in_order(context.as_run(record, record.filled_with.bind(query)))
        known[case] = {term for (term,) in key.rows}
    return known[case]


def lookups_for(record: RowsRecord) -> Lookups:
    return _lookups(record.template, is_tier=record.arm is not None)


@functools.lru_cache(maxsize=64)
def _lookups(template: Template, *, is_tier: bool) -> Lookups:
    return Lookups(template, is_tier=is_tier)
