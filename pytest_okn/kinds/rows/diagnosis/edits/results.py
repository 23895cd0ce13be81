"""Edits of what a query does with its rows: what it selects, and how it counts and ranks."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pytest_okn.graph.facts import what_it_names
from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.query.nodes import AGGREGATES
from pytest_okn.query.nodes import MODIFIERS
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import cast
from pytest_okn.query.tree import in_scope

_CONFUSED = {
    "COUNT": ["SUM"],
    "SUM": ["COUNT", "AVG"],
    "AVG": ["SUM"],
    "MIN": ["MAX"],
    "MAX": ["MIN"],
}
_MOST_STEPS = 2
_MOST_COUNTED = 6  # other variables, to count in one's place


def counting(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that change an aggregate, a grouping, or the DISTINCT of a sub-select.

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
    """Return the edit that replaces the SELECT ``old`` with ``new``.

    The two differ in their columns or modifiers, such as GROUP BY. The edit's description quotes
    only the parts that differ.
    """
    write = pair.spell.write
    before, after = (
        [each.head(write), *(each.modifier(part, write) for part in MODIFIERS)]
        for each in (old, new)
    )
    differing = [(one, other) for one, other in zip(before, after, strict=True) if one != other]
    was, now = (" ".join(filter(None, (each[at] for each in differing))) for at in (0, 1))
    return pair.swap(name, pair.tree.replace(old, new), was, now)


def _other_aggregates(pair: QueryPair, select: Select) -> Iterator[tuple[Node, Node]]:
    theirs = [call for each in pair.theirs.selects for call in each.aggregates]
    for old in select.aggregates:
        yield old, replace(old, is_distinct=not old.is_distinct)
        for other in _CONFUSED.get(old.name, []) if old.arguments else []:
            yield old, replace(old, function=other)
        yield from ((old, pair.adopt(call)) for call in theirs)
        if old.name == "COUNT":
            # A variable that the other query has and does not count would fit only by chance.
            names = [name for name in select.where.variables if (name,) != old.arguments]
            names = [name for name in names if name not in pair.shared.values()]
            for name in names[:_MOST_COUNTED]:
                yield old, FunctionCall("COUNT", (name,), is_distinct=True)
    for own, their in itertools.product(select.columns, pair.theirs.columns):
        if own.calls(*AGGREGATES) and their.calls(*AGGREGATES):
            yield own, replace(pair.adopt(their), variable=own.variable)


def _groupings(pair: QueryPair, select: Select) -> Iterator[Edit]:
    names = select.group_by
    if not names or not all(isinstance(name, Var) for name in names):
        return
    for name in names if len(names) > 1 else ():
        kept = tuple(each for each in select.columns if each.variable != name)
        group_by = tuple(each for each in names if each != name)
        yield _with_head(pair, "counting", select, replace(select, columns=kept, group_by=group_by))
    for other in pair.theirs.selects:
        theirs = (name for each in other.group_by for name in pair.adopt(each).variables)
        if more := [name for name in theirs if name not in names and name in pair.shared.values()]:
            yield _with_head(pair, "counting", select, replace(select, group_by=(*names, *more)))


def selections(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that make one query of the pair select what the other selects.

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


def names_for_things(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that select a thing, where the agent's query selects the thing's name.

    ``SELECT ?name { ?who :name ?name }`` becomes ``SELECT ?who { ?who :name ?name }``.
    """
    query = pair.query
    for triple in () if pair.edits_key else query.triples:
        link, thing, old = triple.path[0].link, triple.subject, triple.object
        is_name = (
            len(triple.path) == 1 and isinstance(link, Iri) and what_it_names(link) is not None
        )
        if is_name and isinstance(old, Var) and Column(old) in query.columns:
            new = Column(thing) if isinstance(thing, Var) else Column(Var("thing"), thing)
            columns = tuple(new if each == Column(old) else each for each in query.columns)
            edit = _with_head(pair, "label-for-iri", query, replace(query, columns=columns))
            yield edit._replace(remark="it gives a name where the key has the thing")


def last_steps(pair: QueryPair) -> Iterator[Edit]:
    """Yield an edit that extends the agent's query from what it selects to what the key selects.

    ``SELECT ?b { ?b a :Book }`` becomes ``SELECT ?title { ?b a :Book . ?b :title ?title }``.
    """
    query, key = pair.query, pair.theirs
    if pair.edits_key or not query.columns or any(each.expression for each in key.columns):
        return
    bound = set(in_scope(query.where))
    steps: list[Node] = []
    ends: list[Var] = []
    for column in key.columns:
        end: Node = column.variable
        route: list[Triple] = []
        while len(route) < _MOST_STEPS:  # walk back from the key's column to one of the agent's
            if not (last := next((t for t in key.triples if t.object == end), None)):
                break
            route, end = [last, *route], last.subject
            if pair.adopt(end) in query.variables:
                break
        if column.variable in pair.same_columns:
            ends.append(pair.same_columns[column.variable])
        elif route and pair.adopt(end) in query.variables:
            path = tuple(step for each in route for step in each.path)
            start, name = pair.adopt(end), column.variable
            for own in query.triples:  # which may have taken the first step already
                if (own.subject, own.path) == (start, path[:1]) and path[1:]:
                    start, path = own.object, path[1:]
            ends.append(Var(f"{name.name}_") if name in bound else name)
            step = Triple(start, path, ends[-1])
            steps.append(Group((step,), "GRAPH", route[-1].graph) if route[-1].graph else step)
        else:
            return
    if steps:
        tree = pair.tree.add(query.where, *steps)
        tree = tree.change(tree.query, columns=tuple(map(Column, ends)))
        old, new = (each.head(pair.spell.write) for each in (query, tree.query))
        remark = "it stops short of the key's values"
        yield Edit("missing-hop", tree, old, f"{new} and {pair.shown(steps)}", remark)


def _computes_aggregates(columns: tuple[Column, ...]) -> bool:
    return any(column.calls(*AGGREGATES) for column in columns)


def ranking(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits of one query's ORDER BY, LIMIT or OFFSET that may give the other's rows.

    ``ORDER BY ?cost`` becomes ``ORDER BY DESC(?cost)``.
    """
    for select in pair.query.selects:
        for changes in _other_rankings(pair, select):
            if (changed := replace(select, **changes)) != select:
                yield _with_head(pair, "ranking", select, changed)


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
