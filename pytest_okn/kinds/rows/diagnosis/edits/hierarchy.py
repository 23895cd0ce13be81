"""Edits of how far a query follows a hierarchy."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.edits.pair import with_steps
from pytest_okn.kinds.rows.diagnosis.terms import TEXT_SEARCHES
from pytest_okn.query.nodes import SUBCLASS_OF
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import Filter
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Operation
from pytest_okn.query.nodes import PropertyPath
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import backwards
from pytest_okn.query.tree import Tree
from pytest_okn.query.uses import listed_terms
from pytest_okn.query.uses import names_and_strings
from pytest_okn.query.uses import uses

_HIERARCHIES = re.compile(r"sub_?(class|property)_?of|broader\w*|narrower\w*", re.IGNORECASE)
_BELOW = Var("below")


class Closure(NamedTuple):
    """Everything under a term."""

    path: PropertyPath
    root: Node
    graph: Node | None = None

    def on(self, variable: Var) -> Node:
        """Return a pattern that binds ``variable`` to each term in the hierarchy below ``root``."""
        triple = Triple(variable, self.path, self.root)
        return Group((triple,), "GRAPH", self.graph) if self.graph else triple

    def first(self, variable: Var) -> Select:
        """Return a sub-select that binds ``variable`` to each term in the hierarchy below ``root``.

        It is meant to go first in a pattern. An engine works it out once, and not for each row.
        """
        where = Group((self.on(variable),), "WHERE")
        return Select((Column(variable),), where=where, form="SELECT DISTINCT")


def hierarchy(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that follow a hierarchy further or less far, however its terms are named.

    ``VALUES ?genre { :fiction }`` becomes ``?genre rdfs:subClassOf* :fiction``.
    """
    yield from _depths(pair)
    theirs = list(_closures(pair.theirs))
    if not any(_closures(pair.query)):
        for closure in theirs:
            yield from _from_lists(pair, closure)
            yield from _from_label(pair, closure)
            yield from _from_keywords(pair, closure)
    yield from _from_terms(pair, theirs)


def _depths(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that change how far a path's step follows a hierarchy, or remove the step.

    ``rdfs:subClassOf`` becomes ``rdfs:subClassOf*``.
    """
    theirs = [step for triple in pair.theirs.triples for step in triple.path if step.modifier]
    for triple in pair.query.triples:
        for at, step in enumerate(triple.path):
            if not (_climbs(step) or any(step.link == each.link for each in theirs)):
                continue
            others = [replace(step, modifier=each) for each in ("*", "+", "?", "")]
            others += [
                replace(each, is_inverse=step.is_inverse)
                for each in theirs
                if set(triple.predicates).intersection(each.constants)
            ]
            for new in dict.fromkeys(each for each in others if each != step):
                remark = _depth_remark(*pair.agent_and_key(step, new))
                yield pair.rerouting("hierarchy", triple, at, new, remark=remark)
            if shallow := _without_step(triple, at):
                remark = _reach_remark(agent_expands=not pair.edits_key)
                yield pair.replacing("hierarchy", triple, shallow, remark)


def _without_step(triple: Triple, at: int) -> Node | None:
    if len(triple.path) > 1:
        return with_steps(triple, at)
    name, term = sorted((triple.subject, triple.object), key=lambda end: not isinstance(end, Var))
    if isinstance(term, Var):
        return Filter(Operation("=", (name, term))) if triple.path[at].modifier else None
    return Values.of(name, [term]) if isinstance(name, Var) else None


def _from_terms(pair: QueryPair, theirs: list[Closure]) -> Iterator[Edit]:
    """Yield edits that widen a class or an entity to all the terms below it in a hierarchy.

    ``theirs`` are the hierarchies that the other query follows.
    """
    remark = _reach_remark(agent_expands=pair.edits_key)
    usual = (Step(SUBCLASS_OF, modifier="*"),)
    for role, term, clause in uses(pair.query):
        own = [each for each in theirs if each.root == term]
        if role not in ("class", "entity") or not (own or role == "class" or pair.is_blind):
            continue
        for closure in own or [Closure(usual, term)]:
            if isinstance(clause, Triple) and not any(map(_climbs, clause.path)):
                wider = clause.substituted({term: _BELOW})
                tree = _with_first(pair.tree, clause, closure.first(_BELOW), wider)
                new = pair.shown([wider, closure.on(_BELOW)])
                yield Edit("hierarchy", tree, pair.spell(clause), new, remark)
            elif not own and (listed := _listed(clause)) and listed[1] == [term]:
                tree = _with_first(pair.tree, clause, closure.first(listed[0]))
                yield pair.swap("hierarchy", tree, clause, closure.on(listed[0]), remark)


def _from_lists(pair: QueryPair, closure: Closure) -> Iterator[Edit]:
    """Yield edits that complete a query's list of IRIs from the hierarchy ``closure``.

    One adds the hierarchy's root to the list, and one replaces the list with the hierarchy. An
    agent may have pasted in such a list from a call that fetched descendants.
    """
    for clause in pair.query.clauses:
        if not (listed := _listed(clause)):
            continue
        name, terms = listed
        root = pair.spell(closure.root)
        premise = pair.tree.asking("*", closure.first(name), Values.of(name, terms))
        if closure.root not in terms:
            tree = pair.tree.replace(clause, Values.of(name, [closure.root, *terms]))
            remark = "" if pair.edits_key else "its list leaves out the term itself"
            yield Edit("hierarchy", tree, "", root, remark, premise)
        tree = _with_first(pair.tree, clause, closure.first(name))
        remark = _reach_remark(agent_expands=pair.edits_key)
        if len(terms) > 1 and not pair.edits_key:
            remark = f"its list of {len(terms)} terms is not the set of those under {root}"
        edit = pair.swap("hierarchy", tree, clause, closure.on(name), remark)
        yield edit._replace(premise=premise)


def _from_label(pair: QueryPair, closure: Closure) -> Iterator[Edit]:
    """Yield edits that replace a match on a whole label with the hierarchy ``closure``.

    ``?g rdfs:label "fiction"`` becomes ``?g rdfs:subClassOf* :fiction``.
    """
    for clause in pair.query.clauses:
        namings: list[tuple[Node, list[Node]]] = []
        if isinstance(clause, Triple) and _has_text(clause.object):
            namings = [(clause.subject, [clause])]
        elif isinstance(clause, Filter | Bind | Values) and not clause.calls(*TEXT_SEARCHES):
            labels = (each for each in pair.query.triples if each.object in clause.variables)
            namings = [(each.subject, [each, clause]) for each in labels if _has_text(clause)]
        for name, clauses in namings:
            if isinstance(name, Var):
                is_root = [Values.of(name, [closure.root]), *(c.in_its_graph() for c in clauses)]
                tree = _with_first(pair.tree, clause, closure.first(name))
                remark = _reach_remark(agent_expands=pair.edits_key)
                edit = pair.swap("hierarchy", tree, clause, closure.on(name), remark)
                yield edit._replace(premise=pair.tree.asking("*", *is_root))


def _has_text(node: Node) -> bool:
    return any(isinstance(each, Literal) for each in names_and_strings(node))


def _from_keywords(pair: QueryPair, closure: Closure) -> Iterator[Edit]:
    """Yield edits that replace a text search in labels with the hierarchy ``closure``.

    ``FILTER(CONTAINS(?label, "fiction"))`` becomes ``?g rdfs:subClassOf* :fiction``.
    """
    for search in pair.query.clauses:
        if not (isinstance(search, Filter | Bind) and search.calls(*TEXT_SEARCHES)):
            continue
        for triple in pair.query.triples:
            if triple.object in search.variables and isinstance(triple.subject, Var):
                tree = _with_first(pair.tree, search, closure.first(triple.subject))
                remark = "" if pair.edits_key else "it chose terms by a word in their labels"
                yield pair.swap("hierarchy", tree, search, closure.on(triple.subject), remark)


def _closures(query: Select) -> Iterator[Closure]:
    lists = dict(filter(None, map(_listed, query.clauses)))
    for triple in query.triples:
        for path, end in ((triple.path, triple.object), (backwards(triple.path), triple.subject)):
            climb = tuple(itertools.dropwhile(lambda step: not _climbs(step), path))
            roots = lists.get(end, []) if isinstance(end, Var) else [end]
            if climb and all(map(_climbs, climb)) and len(roots) == 1:
                yield Closure(climb, roots[0], triple.graph)


def _listed(clause: Node) -> tuple[Var, list[Node]] | None:
    """Return the variable that a VALUES, BIND or FILTER limits to IRIs, and the IRIs, or None."""
    found = listed_terms(clause)
    return found if found and all(isinstance(term, Iri) for term in found[1]) else None


def _with_first(tree: Tree, clause: Node, first: Select, *instead: Node) -> Tree:
    """Replace ``clause`` with ``instead``, and put ``first`` at the start of its WHERE."""
    where = clause.select.where
    longer = replace(where, clauses=(first, *where.clauses))
    return tree.replace_all([(clause, instead), (where, [longer])])


def _climbs(step: Step) -> bool:
    is_named = isinstance(step.link, Iri) and _HIERARCHIES.fullmatch(step.link.local_name)
    return bool(step.modifier or is_named)


def _depth_remark(agent: Step, key: Step) -> str:
    if agent.link != key.link:
        return "it follows other relations than the key"
    itself = [each.modifier in ("*", "?") for each in (agent, key)]
    deep = [each.modifier in ("*", "+") for each in (agent, key)]
    remarks = {
        "it left out the term itself": itself == [False, True],
        "it took in the term itself": itself == [True, False],
        "it goes only one level": deep == [False, True],
        "it goes past the first level": deep == [True, False],
    }
    return ", and ".join(remark for remark, holds in remarks.items() if holds)


def _reach_remark(*, agent_expands: bool) -> str:
    return f"it {'took in' if agent_expands else 'left out'} what is below the term"
