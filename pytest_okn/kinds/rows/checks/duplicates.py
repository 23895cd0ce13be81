"""The rule about a triple that several graphs hold, which many engines match once for each.

The key runs again with the repeated solutions of each pattern removed. A UNION or a path can
repeat one too, so if the result changes, such a triple must still be found, and must count.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.findings import Finding
from pytest_okn.checks.findings import unchecked
from pytest_okn.kinds.rows.compare.strict import score
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.mentions import predicates
from pytest_okn.sparql.outline import Outline
from pytest_okn.sparql.outline import Unreadable
from pytest_okn.sparql.patterns import Clause
from pytest_okn.sparql.patterns import Query
from pytest_okn.sparql.patterns import Triple
from pytest_okn.sparql.selects import Edit
from pytest_okn.sparql.selects import Select
from pytest_okn.sparql.selects import calls
from pytest_okn.sparql.selects import edited
from pytest_okn.sparql.selects import selects
from pytest_okn.sparql.source import SparqlError
from pytest_okn.util.text import one_line

_ADDING = ("COUNT", "SUM", "AVG", "GROUP_CONCAT")


def check_duplicates(outline: Outline, key: Key, context: CheckContext) -> Iterator[Finding]:
    parts, probes = selects(outline), list(_probes(outline))
    if not probes or not _could_count_twice(outline, parts, key):
        return
    try:
        edits = [edit for part in parts for edit in _without_repeats(outline, part)]
        once = context.run(edited(outline.query, edits))
        if score(key.table, once.table, tolerance=0) == 1:
            return
        for predicate, probe in probes:
            if rows := context.run(probe).rows:
                if not _repeats_are_its_own(outline, key, context):
                    yield _finding(predicate, *rows[0])
                return
    except SparqlError as error:
        yield unchecked("a triple counted once for each graph that holds it", error)


def _could_count_twice(outline: Outline, parts: list[Select], key: Key) -> bool:
    """Most keys cannot, and so cost no query."""
    adds_up = any(
        call.name in _ADDING and outline.words[call.arguments.start] != "DISTINCT"
        for call in calls(outline)
    )
    cuts_repeats = any(
        outline.tokens[part.at].start == cut.start and (part.is_nested or cut.offset)
        for part in parts
        if not part.is_distinct and not part.grouping
        for cut in outline.slices()
    )
    return adds_up or cuts_repeats or len(set(key.table.rows)) < len(key.rows)


def _without_repeats(outline: Outline, part: Select) -> list[Edit]:
    """A GRAPH's variable would keep the repeats apart, so it is left out unless it is used."""
    closer = outline.closers[part.where]
    pattern = range(part.where, closer)
    graphs = {
        f"?{outline.tokens[at + 1].text[1:]}" for at in pattern if outline.words[at] == "GRAPH"
    }
    graphs -= {
        *outline.variables(range(part.where)),
        *outline.variables(range(closer, len(outline.tokens))),
    }
    names = outline.variables(pattern)
    used = [name for name in names if name not in graphs]
    shows_all = outline.text(part.projection) == "*"
    columns = "*" if shows_all or used == names else " ".join(used)
    start, end = outline.tokens[part.where].start, outline.end_of(closer)
    return [Edit(start, start, f"{{ SELECT DISTINCT {columns} WHERE "), Edit(end, end, " }")]


def _repeats_are_its_own(outline: Outline, key: Key, context: CheckContext) -> bool:
    """Whether the key is the same with each triple matched once. It is slow, so it comes last."""
    from pytest_okn.sparql.reader import read_query  # rdflib is slow to import

    if "GRAPH" in outline.words:  # then it is the query that visits each graph
        return False
    try:
        query = read_query(outline.query)
        changes: dict[Clause, list[Clause]] = {
            clause: list(_each_step_once(clause, number))
            for number, placed in enumerate(query.placed)
            if isinstance(clause := placed.clause, Triple)
            if not any("EXISTS" in opening for opening in placed.openings)
        }
        once = context.run(str(query.changed(changes)))
    except (SparqlError, Unreadable):
        return False
    return score(key.table, once.table, tolerance=0) == 1


def _each_step_once(triple: Triple, number: int) -> Iterator[Clause]:
    between = (f"?okn_step{number}_{at}" for at in range(len(triple.path) - 1))
    ends = itertools.pairwise([triple.subject, *between, triple.object])
    for step, (subject, value) in zip(triple.path, ends, strict=True):
        yield Query("SELECT DISTINCT *", (Triple(subject, (step,), value),), is_nested=True)


def _probes(outline: Outline) -> Iterator[tuple[str, str]]:
    """For each predicate that the key reads in several graphs, a query for a repeated triple."""
    places = defaultdict(list)
    for mention in predicates(outline):
        places[mention.name].append(mention.graph)
    default_graphs = sum(
        word == "FROM" and outline.words[at + 1] != "NAMED" for at, word in enumerate(outline.words)
    )
    for name, graphs in places.items():
        verb, columns = ("?p", "?s ?p ?o") if name[0] in "?$" else (name, "?s ?o")
        triple, patterns = f"?s {verb} ?o", []
        named = [graph for graph in graphs if graph]
        if None in graphs and default_graphs != 1:
            patterns.append(triple)
        if any(graph[0] in "?$" for graph in named):
            patterns.append(f"GRAPH ?graph {{ {triple} }}")
        elif len(named) > 1:
            patterns.append(" UNION ".join(f"{{ GRAPH {g} {{ {triple} }} }}" for g in named))
        for pattern in patterns:
            repeated = f"GROUP BY {columns} HAVING (COUNT(*) > 1) LIMIT 1"
            yield name, f"{outline.probe(pattern, columns)} {repeated}"


def _finding(predicate: str, subject: str, *rest: str) -> Finding:
    triple = [subject, *rest] if len(rest) > 1 else [subject, predicate, *rest]
    return Finding(
        rule="counted-twice",
        problem="the key counts a triple once for each graph that holds it",
        details=[one_line(f"such as {' '.join(triple)}")],
        remedy="Put the pattern in a SELECT DISTINCT of its variables, or read it in one graph.",
    )
