"""Edits of what a query does with its rows: what it selects, and how it counts and ranks."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from pytest_okn.core.table import XSD
from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import Pair
from pytest_okn.sparql.lexer import tokens
from pytest_okn.sparql.modifiers import AGGREGATES
from pytest_okn.sparql.modifiers import columns
from pytest_okn.sparql.modifiers import has_aggregate
from pytest_okn.sparql.modifiers import modifiers
from pytest_okn.sparql.modifiers import with_modifiers
from pytest_okn.sparql.patterns import Query
from pytest_okn.sparql.patterns import renamed
from pytest_okn.sparql.patterns import spliced
from pytest_okn.sparql.patterns import variables

_CONFUSED = {
    "COUNT": ["SUM"],
    "SUM": ["COUNT", "AVG"],
    "AVG": ["SUM"],
    "MIN": ["MAX"],
    "MAX": ["MIN"],
}
_MOST_COUNTED = 6  # other variables, to count in one's place


def counting(pair: Pair) -> Iterator[Edit]:
    for select in pair.query.selects():
        for old, new in dict.fromkeys(_other_aggregates(pair, select)):
            changed = replace(
                select, head=select.head.replace(old, new), tail=select.tail.replace(old, new)
            )
            name = "ranking" if {old[:3].upper(), new[:3].upper()} == {"MIN", "MAX"} else "counting"
            yield pair.swap(name, pair.query.changed({select: [changed]}), old, new)
        yield from _groupings(pair, select)
        if select.is_nested:  # at the top, repeats show in the table itself
            form, rest = select.head.split(maxsplit=1) if " " in select.head else ("SELECT", "*")
            was_distinct = rest.upper().startswith("DISTINCT")
            head = (
                f"{form} {rest[len('DISTINCT') :].strip() if was_distinct else 'DISTINCT ' + rest}"
            )
            query = pair.query.changed({select: [replace(select, head=head)]})
            yield pair.swap("counting", query, select.head, head)


def _other_aggregates(pair: Pair, select: Query) -> Iterator[tuple[str, str]]:
    theirs = [call for each in pair.other.selects() for call in _aggregates(each)]
    for old in _aggregates(select):
        function, _, argument = old[:-1].partition("(")
        function, argument = function.strip().upper(), argument.strip()
        is_distinct = argument.upper().startswith("DISTINCT")
        plain = argument[len("DISTINCT") :].strip() if is_distinct else argument
        yield old, f"{function}({plain if is_distinct else 'DISTINCT ' + plain})"
        for other in _CONFUSED.get(function, []) if plain != "*" else []:
            yield old, f"{other}({argument})"
        yield from ((old, pair.adopt(call)) for call in theirs)
        if function == "COUNT":
            names = [name for each in select.clauses for name in variables(each) if name != plain]
            for name in list(dict.fromkeys(names))[:_MOST_COUNTED]:
                yield old, f"COUNT(DISTINCT {name})"
    for own, their in itertools.product(columns(select), columns(pair.other)):
        if has_aggregate(own.text) and has_aggregate(their.text):
            yield own.text, renamed(their.text, pair.names | {their.variable: own.variable})


def _aggregates(select: Query) -> list[str]:
    """Each call, such as ``COUNT(DISTINCT ?gene)``."""
    calls = []
    for text in (select.head, select.tail):
        stream = list(tokens(text))
        for at, token in enumerate(stream):
            depths = itertools.accumulate(
                (t.text == "(") - (t.text == ")") for t in stream[at + 1 :]
            )
            if token.text.upper() in AGGREGATES:
                ends = (
                    end for end, depth in zip(stream[at + 1 :], depths, strict=True) if not depth
                )
                calls += [text[token.start : end.start + 1] for end in itertools.islice(ends, 1)]
    return list(dict.fromkeys(calls))


def _groupings(pair: Pair, select: Query) -> Iterator[Edit]:
    old = modifiers(select).get("GROUP", "")
    names = variables(old)
    if "(" in old or not names:
        return
    for name in names if len(names) > 1 else ():
        new = "GROUP BY " + " ".join(each for each in names if each != name)
        kept = " ".join(each.text for each in columns(select) if each.variable != name)
        changed = replace(with_modifiers(select, GROUP=new), head=f"SELECT {kept}")
        yield pair.swap("counting", pair.query.changed({select: [changed]}), old, new)
    for other in pair.other.selects():
        more = [
            n for n in variables(pair.adopt(modifiers(other).get("GROUP", ""))) if n not in names
        ]
        if more := [name for name in more if name in pair.shared.values()]:
            new = " ".join([old, *more])
            changed = with_modifiers(select, GROUP=new)
            yield pair.swap("counting", pair.query.changed({select: [changed]}), old, new)


def selections(pair: Pair) -> Iterator[Edit]:
    """What the other query selects, from this one's pattern."""
    query, other = pair.query, pair.other
    theirs = columns(other)
    computed = {each.variable for each in theirs if each.text != each.variable}
    needed = set(variables(other.head)) - computed
    if not (theirs and columns(query) and needed <= set(pair.shared)):
        return
    new = replace(query, head=pair.adopt(other.head))
    if has_aggregate(query.head) or has_aggregate(other.head):
        grouping = {word: modifiers(other).get(word, "") for word in ("GROUP", "HAVING")}
        new = with_modifiers(new, **{word: pair.adopt(text) for word, text in grouping.items()})
        yield pair.swap("counting", new, query.head, new.head)
    elif not computed and {e.variable for e in columns(new)} - {e.variable for e in columns(query)}:
        yield pair.swap("missing-columns", new, query.head, new.head)


def ranking(pair: Pair) -> Iterator[Edit]:
    for select in pair.query.selects():
        own = modifiers(select)
        for changes in _other_rankings(pair, select):
            changes = {word: text for word, text in changes.items() if own.get(word) != text}
            old = " ".join(own[word] for word in changes if word in own)
            new = " ".join(filter(None, changes.values()))
            query = pair.query.changed({select: [with_modifiers(select, **changes)]})
            if old and new:
                yield pair.swap("ranking", query, old, new)
            elif old or new:
                change = f"with {pair.spell(new)} added" if new else f"without {pair.spell(old)}"
                yield Edit("ranking", query, change)


def _other_rankings(pair: Pair, select: Query) -> Iterator[dict[str, str | None]]:
    own = modifiers(select)
    yield {"LIMIT": None}
    yield {"OFFSET": None}
    order = own.get("ORDER", "")
    if order and pair.is_blind and not select.is_nested:
        yield {"LIMIT": f"LIMIT {pair.rows_given}"}
    if first := next(iter(list(tokens(order))[2:]), None):
        direction = first.text.upper()
        if direction in ("ASC", "DESC"):
            yield {"ORDER": spliced(order, first, "ASC" if direction == "DESC" else "DESC")}
        elif first.kind == "variable":
            yield {"ORDER": spliced(order, first, f"DESC({first.text})")}
        if names := variables(order):  # numbers that are stored as text, or sorted as it
            as_text = f"STR({names[0]})"
            new = as_text if pair.edits_key else f"<{XSD}decimal>({as_text})"
            yield {"ORDER": renamed(order, {names[0]: new})}
    for other in map(modifiers, pair.other.selects()):
        window = {word: other.get(word) for word in ("LIMIT", "OFFSET")}
        their_order = pair.adopt(other.get("ORDER", "")) or None
        if not pair.is_blind and set(variables(their_order or "")) <= set(variables(str(select))):
            yield {"ORDER": their_order}
            yield window
            yield {"ORDER": their_order, **window}
        elif order and not pair.is_blind:
            yield window
