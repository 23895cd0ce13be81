"""The rule about a triple that several graphs hold, which many engines match once for each.

The key runs again with the repeated solutions of each pattern removed. A UNION or a path can
repeat one too, so if the result changes, such a triple must still be found, and must count.
"""

import itertools
from collections import Counter
from collections import defaultdict
from collections.abc import Iterator

from pytest_okn.checks.context import KeyRunner
from pytest_okn.checks.findings import Finding
from pytest_okn.checks.findings import unchecked
from pytest_okn.graph.facts import reads_named_graphs
from pytest_okn.graph.keys import Key
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.compare.strict import score
from pytest_okn.query.nodes import Atom
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.util.text import one_line

_ADDING = ("COUNT", "SUM", "AVG", "GROUP_CONCAT")


def check_duplicates(tree: Tree, key: Key, context: KeyRunner) -> Iterator[Finding]:
    """Find out whether the key counts a triple once for each graph that holds it."""
    probes = list(_probes(tree))
    if not probes or not _could_count_twice(tree, key):
        return
    try:
        selects = (each for each in tree.find_all(Select) if not each.is_ask)
        once = tree.replace_all((each.where, [_without_repeats(tree, each)]) for each in selects)
        if score(key.table, context.run(once.text).table, tolerance=0) == 1:
            return
        for predicate, probe in probes:
            if rows := context.run(probe).rows:
                if not _repeats_are_its_own(tree, key, context):
                    yield _finding(predicate, *rows[0])
                return
    except SparqlError as error:
        yield unchecked("a triple counted once for each graph that holds it", error)


def _could_count_twice(tree: Tree, key: Key) -> bool:
    """Return False for the many keys that no repeated solution could change, to spare a query."""
    adds_up = any(not call.is_distinct for call in tree.root.calls(*_ADDING))
    cuts_repeats = any(
        each.is_cut and (each.is_nested or each.offset)
        for each in tree.find_all(Select)
        if not (each.is_distinct or each.group_by or each.having)
    )
    return adds_up or cuts_repeats or len(set(key.table.rows)) < len(key.rows)


def _without_repeats(tree: Tree, select: Select) -> Group:
    """Return the select's WHERE clause, wrapped in a SELECT DISTINCT to drop repeated solutions.

    A GRAPH's variable would keep the repeats apart, so it is left out unless it is used outside.
    """
    inside = select.where.find_all(Var)
    outside = Counter(tree.find_all(Var)) - Counter(inside)
    graphs = {each.name for each in select.where.find_all(Group) if each.keyword == "GRAPH"}
    used = [name for name in dict.fromkeys(inside) if name in outside or name not in graphs]
    columns = tuple(map(Column, used)) if select.columns and set(used) != set(inside) else ()
    return Group((Select(columns, where=select.where, form="SELECT DISTINCT"),), "WHERE")


def _repeats_are_its_own(tree: Tree, key: Key, context: KeyRunner) -> bool:
    """Return whether the key's repeats come from its query, not from copies of a triple.

    This reruns the key with each triple matched once, which is slow, and compares the rows. Return
    False if that fails, or if the query reads named graphs.
    """
    if reads_named_graphs(tree.root):
        return False  # then it is the query that visits each graph
    tree = tree.spelt_out()
    once = tree.replace_all(
        (triple, list(_each_step_once(triple, number)))
        for number, triple in enumerate(tree.query.triples)
        if not triple.is_within("FILTER EXISTS", "FILTER NOT EXISTS")
    )
    try:
        return score(key.table, context.run(once.text).table, tolerance=0) == 1
    except SparqlError:
        return False


def _each_step_once(triple: Triple, number: int) -> Iterator[Select]:
    between = (Var(f"okn_step{number}_{at}") for at in range(len(triple.path) - 1))
    ends = itertools.pairwise([triple.subject, *between, triple.object])
    for step, (subject, value) in zip(triple.path, ends, strict=True):
        where = Group((Triple(subject, (step,), value),), "WHERE")
        yield Select(where=where, form="SELECT DISTINCT")


def _probes(tree: Tree) -> Iterator[tuple[str, str]]:
    """Yield each predicate that the key's query may match in several graphs, with a test query.

    The test query returns a row if a triple with that predicate is matched more than once.
    """
    places: dict[Node, dict[Node | None, None]] = defaultdict(dict)
    anchors: dict[Node, list[str]] = defaultdict(list)  # so that a variable asks for no scan
    for triple in tree.find_all(Triple):
        if not any(group.is_service for group in triple.groups):
            for atom in (each for step in triple.path for each in step.find_all(Atom)):
                places[atom][triple.graph] = None
                ends = {Var("s"): triple.subject, Var("o"): triple.object}.items()
                fixed = (str(Values.of(name, [end])) for name, end in ends if end.constants)
                anchors[atom].append(" ".join(fixed))
    default_graphs = sum(not each.is_named for each in tree.query.dataset)
    for link, graphs in places.items():
        verb, columns = ("?p", "?s ?p ?o") if isinstance(link, Var) else (str(link), "?s ?o")
        anchor = anchors[link][0] if isinstance(link, Var) and len(anchors[link]) == 1 else ""
        pattern, patterns = f"{anchor} ?s {verb} ?o".strip(), []
        named = [graph for graph in graphs if graph]
        if None in graphs and default_graphs != 1:
            patterns.append(pattern)
        if any(isinstance(graph, Var) for graph in named):
            patterns.append(f"GRAPH ?graph {{ {pattern} }}")
        elif len(named) > 1:
            patterns.append(" UNION ".join(f"{{ GRAPH {g} {{ {pattern} }} }}" for g in named))
        for each in patterns:
            repeated = f"GROUP BY {columns} HAVING (COUNT(*) > 1) LIMIT 1"
            yield (
                tree.text_of(link) if link.span else verb,
                f"{tree.asking(columns, each)} {repeated}",
            )


def _finding(predicate: str, subject: str, *rest: str) -> Finding:
    triple = [subject, *rest] if len(rest) > 1 else [subject, predicate, *rest]
    return Finding(
        rule="counted-twice",
        problem="the key counts a triple once for each graph that holds it",
        details=[one_line(f"such as {' '.join(triple)}")],
        remedy="Put the pattern in a SELECT DISTINCT of its variables, or read it in one graph.",
    )
