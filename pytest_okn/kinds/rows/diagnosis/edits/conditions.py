"""Edits of what a query requires: a condition added, removed, negated or made optional."""

import itertools
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace

from pytest_okn.kinds.rows.diagnosis.edits.pair import Edit
from pytest_okn.kinds.rows.diagnosis.edits.pair import QueryPair
from pytest_okn.kinds.rows.diagnosis.edits.pair import added
from pytest_okn.kinds.rows.diagnosis.edits.pair import joined
from pytest_okn.kinds.rows.diagnosis.edits.pair import negations_of
from pytest_okn.kinds.rows.diagnosis.edits.pair import without
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Filter
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import NodeT
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Replacement
from pytest_okn.query.tree import Tree
from pytest_okn.query.uses import names_and_strings
from pytest_okn.query.uses import predicates


def constraints(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that add or remove a condition which only one query of the pair has.

    ``?b :pages ?p`` becomes ``?b :pages ?p FILTER(?p > 300)``.
    """
    when_added, when_removed = pair.agent_and_key("constraint-dropped", "constraint-added")
    yield from _additions(pair, when_added)
    yield from _removals(pair, when_removed)

    for select in pair.query.selects:
        own = select.modifier("having", pair.spell.write)
        for other in (each for each in pair.theirs.selects if each.having):
            having = tuple(map(pair.adopt, other.having))
            new = Select(having=having).modifier("having", pair.spell.write)
            if own:
                yield pair.swap("wrong-term", pair.tree.change(select, having=having), own, new)
            elif select.group_by:
                yield Edit(when_added, pair.tree.change(select, having=having), "", new)
        if own:
            yield Edit(when_removed, pair.tree.change(select, having=()), own, "")

    for clause in pair.query.clauses:  # to take a branch away is to ask for more
        if isinstance(clause, Group) and clause.is_branch:
            yield pair.swap(when_added, pair.tree.replace(clause), clause, "")


def _additions(pair: QueryPair, name: str) -> Iterator[Edit]:
    required = [clause for clause in pair.other_conditions if clause.is_required]
    parts = [
        part
        for part in joined(required, pair.shared)
        if any(each in pair.shared for clause in part for each in clause.variables)
    ]
    tests = [[clause] for clause in required if set(clause.variables) <= set(pair.shared)]
    everything = [clause for part in parts for clause in part]
    for part in [*parts, *tests, *([everything] if len(parts) > 1 else [])]:
        if not all(isinstance(clause, Bind) for clause in part):
            yield pair.adding(name, [pair.adopt(clause.in_its_graph()) for clause in part])


def _removals(pair: QueryPair, name: str) -> Iterator[Edit]:
    selected = {each.variable for select in pair.query.selects for each in select.columns}
    own = [c for c in pair.own_conditions if not c.is_within("OPTIONAL") and not _is_a_branch(c)]
    parts = [[clause] for clause in own]
    parts += [part for part in joined(own, {*pair.shared.values(), *selected}) if len(part) > 1]
    for part in parts:
        tree = without(pair.tree, part)
        # A pattern that falls apart pairs everything with everything, which is slow and unmeant.
        falls_apart = len(_pieces(tree)) > len(_pieces(pair.tree))
        if not falls_apart and _bound(tree) >= _bound(pair.tree).intersection(tree.find_all(Var)):
            yield Edit(name, tree, pair.shown(part), "")


def _is_a_branch(clause: Node) -> bool:
    """Return whether the clause is all that one side of a UNION holds."""
    return clause.groups[0].is_branch and len(clause.groups[0].clauses) == 1


def joins(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that make two variables one, where only the key's patterns are connected.

    ``?b :author ?who . ?one :livesIn :york`` becomes ``?b :author ?who . ?who :livesIn :york``.
    """
    pieces = _pieces(pair.tree)
    if pair.edits_key or len(pieces) <= len(_pieces(pair.other)):
        return
    selected = {each.variable for each in pair.query.columns}
    for one, other in itertools.combinations(pieces, 2):
        for names in itertools.product(one, other):
            old, new = sorted(names, key=lambda name: (name in selected, name in one))
            tree = pair.tree.substitute({old: new})
            yield pair.swap("constraint-dropped", tree, old, new, "its patterns are not joined")


def _pieces(tree: Tree) -> list[list[Var]]:
    """Return the variables of each part of the pattern that shares none with the rest."""
    clauses = [c for c in tree.query.clauses if isinstance(c, Triple | Filter | Bind | Values)]
    return [Group(tuple(part)).variables for part in joined(clauses, ())]


def _bound(tree: Tree) -> set[Var]:
    binders = (c for c in tree.query.clauses if isinstance(c, Triple | Bind | Values))
    return {name for clause in binders for name in clause.variables}


def negations(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that negate a pattern, or undo a negation, where the two queries differ so.

    ``?b :editor ?e`` becomes ``FILTER NOT EXISTS { ?b :editor ?e }``.
    """
    when_negated, when_affirmed = pair.agent_and_key("constraint-dropped", "constraint-added")
    remarks = {
        "constraint-dropped": "it asks for what the key rules out",
        "constraint-added": "it rules out what the key asks for",
    }
    ruled_out = pair.predicates_ruled_out
    for group in negations_of(pair.query):
        names = set(predicates(group))
        if names.isdisjoint(ruled_out) and names.intersection(predicates(pair.theirs)):
            new = replace(group, keyword="FILTER EXISTS")
            yield pair.replacing(when_affirmed, group, new, remarks[when_affirmed])

    triples = [each for each in pair.query.triples if each.is_required and each.predicates]
    asked = [triple for triple in triples if ruled_out.issuperset(triple.predicates)]
    for part in [*([triple] for triple in asked), *(p for p in joined(asked, ()) if len(p) > 1)]:
        new = Group(tuple(triple.in_its_graph() for triple in part), "FILTER NOT EXISTS")
        tree = added(without(pair.tree, part), [new])
        yield Edit(when_negated, tree, pair.shown(part), pair.spell(new), remarks[when_negated])


def replacements(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that swap a condition of the edited query for any condition of the other query.

    The two need not be of one form: ``?who :livesIn :bath`` may become ``VALUES ?who { :ann }``.
    """
    for old, new in itertools.product(negations_of(pair.query), negations_of(pair.theirs)):
        yield pair.replacing("wrong-term", old, pair.adopt(new))
    own, theirs = (
        [clause for clause in clauses if clause.is_required and _names_a_value(clause)]
        for clauses in (pair.own_conditions, pair.other_conditions)
    )
    for clause, other in itertools.product(own, theirs):
        adopted = pair.adopt(other.in_its_graph())
        if set(adopted.variables) <= _bound(pair.tree):
            tree = added(pair.tree.replace(clause), [adopted])
            yield pair.swap("wrong-term", tree, clause, adopted)._replace(is_rewrite=True)


def _names_a_value(clause: Node) -> bool:
    if isinstance(clause, Triple):
        return len(clause.variables) == 1
    return not isinstance(clause, Group) and bool(names_and_strings(clause))


def optionals(pair: QueryPair) -> Iterator[Edit]:
    """Yield edits that make a triple OPTIONAL as the other query has it, or make one required.

    ``?who :phone ?phone`` becomes ``OPTIONAL { ?who :phone ?phone }``.
    """
    agent_requires = "it requires what the key leaves optional"
    key_requires = "it leaves optional what the key requires"
    when_wrapped, when_unwrapped = pair.agent_and_key(agent_requires, key_requires)

    loose = [triple for triple in pair.theirs.triples if triple.is_within("OPTIONAL")]
    optional = {name for triple in loose for name in triple.predicates[:1]}
    selected = {each.variable for each in pair.query.columns}
    triples = [
        triple
        for triple in pair.query.triples
        if triple.is_required and isinstance(triple.object, Var)
        if (triple.object in selected if pair.is_blind else triple.path[0].link in optional)
    ]
    for part in _each_and_all(triples):
        tree = _made_optional(pair.tree, part)
        # With nothing else required, the first OPTIONAL is as good as required.
        if any(triple.is_required for triple in tree.query.triples):
            new = [each for each in _optionals(tree) if each not in _optionals(pair.tree)]
            old = [clause for group in new for clause in group.clauses]
            yield Edit("optional", tree, pair.shown(old), pair.shown(new), when_wrapped)

    required = {
        name for each in pair.theirs.triples if each.is_required for name in each.predicates
    }
    groups = [g for g in _optionals(pair.tree) if pair.is_blind or required & {*predicates(g)}]
    for chosen in _each_and_all(groups):
        tree = pair.tree.replace_all((group, group.clauses) for group in chosen)
        inside = [clause for group in chosen for clause in group.clauses]
        yield Edit("optional", tree, pair.shown(chosen), pair.shown(inside), when_unwrapped)


def _optionals(tree: Tree) -> list[Group]:
    return [c for c in tree.query.clauses if isinstance(c, Group) and c.keyword == "OPTIONAL"]


def _made_optional(tree: Tree, triples: Sequence[Triple]) -> Tree:
    """Move each triple, with those that hang on its object, to an OPTIONAL at its select's end."""
    left = [each for each in tree.query.triples if each.is_required]
    changes: list[Replacement] = []
    grown: dict[int, Group] = {}  # each pattern with its new OPTIONALs, by the pattern's id
    for triple in triples:
        if triple in left:  # or it went with an earlier one
            moved = [triple, *(t for t in left if t.subject == triple.object and t is not triple)]
            left = [each for each in left if each not in moved]
            changes += [(each, ()) for each in moved]
            where, new = triple.select.where, tuple(each.in_its_graph() for each in moved)
            before = grown.get(id(where), where)
            grown[id(where)] = replace(where, clauses=(*before.clauses, Group(new, "OPTIONAL")))
            changes.append((where, [grown[id(where)]]))
    return tree.replace_all(changes)


def _each_and_all(clauses: list[NodeT]) -> list[list[NodeT]]:
    return [[clause] for clause in clauses] + ([clauses] if len(clauses) > 1 else [])
