"""Edits of what a query does with its rows: what it selects, and how it counts and ranks."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.query.nodes import AGGREGATES
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import cast

_CONFUSED = {
    "COUNT": ["SUM"],
    "SUM": ["COUNT", "AVG"],
    "AVG": ["SUM"],
    "MIN": ["MAX"],
    "MAX": ["MIN"],
}
_MOST_COUNTED = 6  # other variables, to count in one's place


def counting(pair: QueryPair) -> Iterator[Edit]:
    """Change an aggregate, a grouping, or the DISTINCT of a sub-select.

    ``COUNT(?who)`` becomes ``COUNT(DISTINCT ?who)``.
    """
    for select in pair.query.selects:
        for old, new in dict.fromkeys(_other_aggregates(pair, select)):
            places = (each for each in (*select.columns, *select.aggregates) if each == old)
            tree = pair.tree.replace_all((each, [new]) for each in places)
            names = {each.name for each in (old, new) if isinstance(each, FunctionCall)}
            yield pair.swap("ranking" if names == {"MIN", "MAX"} else "counting", tree, old, new)
        yield from _groupings(pair, select)
        if select.is_nested:  # at the top, repeats show in the table itself
            form = "SELECT" if select.is_distinct else "SELECT DISTINCT"
            yield _with_head(pair, "counting", select, replace(select, form=form))


def _with_head(pair: QueryPair, name: str, old: Select, new: Select) -> Edit:
    write = pair.spell.write
    return pair.swap(name, pair.tree.replace(old, new), old.head(write), new.head(write))


def _other_aggregates(pair: QueryPair, select: Select) -> Iterator[tuple[Node, Node]]:
    theirs = [call for each in pair.theirs.selects for call in each.aggregates]
    for old in select.aggregates:
        yield old, replace(old, is_distinct=not old.is_distinct)
        for other in _CONFUSED.get(old.name, []) if old.arguments else []:
            yield old, replace(old, function=other)
        yield from ((old, pair.adopt(call)) for call in theirs)
        if old.name == "COUNT":
            names = [name for name in select.where.variables if (name,) != old.arguments]
            for name in names[:_MOST_COUNTED]:
                yield old, FunctionCall("COUNT", (name,), is_distinct=True)
    for own, their in itertools.product(select.columns, pair.theirs.columns):
        if own.calls(*AGGREGATES) and their.calls(*AGGREGATES):
            yield own, replace(pair.adopt(their), variable=own.variable)


def _groupings(pair: QueryPair, select: Select) -> Iterator[Edit]:
    def edit(new: Select) -> Edit:
        before, after = (each.modifier("group_by", pair.spell.write) for each in (select, new))
        return pair.swap("counting", pair.tree.replace(select, new), before, after)

    names = select.group_by
    if not names or not all(isinstance(name, Var) for name in names):
        return
    for name in names if len(names) > 1 else ():
        kept = tuple(each for each in select.columns if each.variable != name)
        group_by = tuple(each for each in names if each != name)
        yield edit(replace(select, columns=kept, group_by=group_by, form="SELECT"))
    for other in pair.theirs.selects:
        theirs = (name for each in other.group_by for name in pair.adopt(each).variables)
        if more := [name for name in theirs if name not in names and name in pair.shared.values()]:
            yield edit(replace(select, group_by=(*names, *more)))


def selections(pair: QueryPair) -> Iterator[Edit]:
    """Select from this query's pattern what the other query selects.

    ``SELECT ?pages`` becomes ``SELECT ?title``.
    """
    query, other = pair.query, pair.theirs
    computed = {each.variable for each in other.columns if each.expression}
    needed = {name for each in other.columns for name in each.variables} - computed
    if not (other.columns and query.columns and needed <= set(pair.shared)):
        return
    adopted = pair.adopt(replace(other, where=Select().where))
    new = replace(query, columns=adopted.columns, form=other.form)
    if _computes_aggregates(query.columns) or _computes_aggregates(other.columns):
        new = replace(new, group_by=adopted.group_by, having=adopted.having)
        yield _with_head(pair, "counting", query, new)
    elif not computed and set(new.variables) - set(query.variables):
        yield _with_head(pair, "missing-columns", query, new)


def _computes_aggregates(columns: tuple[Column, ...]) -> bool:
    return any(column.calls(*AGGREGATES) for column in columns)


def ranking(pair: QueryPair) -> Iterator[Edit]:
    """Change an ORDER BY, a LIMIT or an OFFSET.

    ``ORDER BY ?cost`` becomes ``ORDER BY DESC(?cost)``.
    """
    for select in pair.query.selects:
        for changes in _other_rankings(pair, select):
            changed = replace(select, **changes)
            names = [name for name in changes if getattr(select, name) != changes[name]]
            old, new = (
                " ".join(filter(None, (each.modifier(name, pair.spell.write) for name in names)))
                for each in (select, changed)
            )
            if old and new:
                yield pair.swap("ranking", pair.tree.replace(select, changed), old, new)
            elif old or new:
                change = f"with {pair.spell(new)} added" if new else f"without {pair.spell(old)}"
                yield Edit("ranking", pair.tree.replace(select, changed), change)


def _other_rankings(pair: QueryPair, select: Select) -> Iterator[dict[str, Any]]:
    yield {"limit": None}
    yield {"offset": 0}
    if order := select.order_by:
        if pair.is_blind and not select.is_nested:
            yield {"limit": pair.rows_given}
        direction = "ASC" if order[0].is_descending else "DESC"
        yield {"order_by": (replace(order[0], direction=direction), *order[1:])}
        for name in order[0].variables[:1]:  # numbers that are stored as text, or sorted as it
            as_text = FunctionCall("STR", (name,))
            new = as_text if pair.edits_key else cast("decimal", as_text)
            yield {"order_by": tuple(each.substituted({name: new}) for each in order)}
    for other in () if pair.is_blind else pair.theirs.selects:
        window = {"limit": other.limit, "offset": other.offset}
        their_order = tuple(map(pair.adopt, other.order_by))
        if {n for each in their_order for n in each.variables} <= set(select.find_all(Var)):
            yield {"order_by": their_order}
            yield window
            yield {"order_by": their_order, **window}
        elif order:
            yield window
