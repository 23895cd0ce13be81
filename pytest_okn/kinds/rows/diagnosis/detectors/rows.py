"""Detectors that take a row which only one side has, and find the clause that rejects it."""

from collections.abc import Iterator

from pytest_okn.core.table import Term
from pytest_okn.graph.facts import can_be_asked_for
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.diagnosis.claims import Claim
from pytest_okn.kinds.rows.diagnosis.claims import Proof
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.diagnosis.edits.pair import only_tests
from pytest_okn.kinds.rows.diagnosis.matching import Matcher
from pytest_okn.kinds.rows.diagnosis.matching import listed
from pytest_okn.kinds.rows.diagnosis.matching import members
from pytest_okn.kinds.rows.diagnosis.miss import Miss
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Operation
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import constant
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import in_scope
from pytest_okn.query.uses import predicates


def missing_row(miss: Miss) -> Iterator[Claim]:
    """Claim that a clause of the agent's query rejects a row of the key.

    Example: the key has :Maps, and ``?b :year ?y FILTER(?y < 2000)`` has no solution for it.
    """
    if not (pair := miss.pair) or not is_telling(miss.key_rows):
        return
    # With no value in common, the row may be of another sort than the query asks for. Then only a
    # clause that rules things out is worth naming.
    is_sure, columns = bool(miss.same_columns), miss.same_columns or pair.shared
    if not is_sure and not any(only_tests(c) and _excludes(c) for c in pair.own_conditions):
        return
    if not is_sure and len(pair.query.variables) == len(pair.theirs.variables) == 1:
        columns = {pair.theirs.variables[0]: pair.query.variables[0]}
    for name, term in _lone_values(miss, columns, of_key=True):
        if not (dead := _rejecting(miss, pair.tree, columns[name], term)):
            continue
        own = [c for c in dead if any(each in c.nodes for each in pair.own_conditions)]
        tests = [each for each in dead if only_tests(each) and each in own]
        row = f"{miss.spell(constant(term))}, which the key has"
        optional = {p for t in pair.theirs.triples if t.is_within("OPTIONAL") for p in t.predicates}
        links = (c for c in dead if isinstance(c, Triple) and len(c.variables) == 2)
        loose = [c for c in links if c.object != columns[name] and optional & {*c.predicates}]
        if tests and (is_sure or all(map(_excludes, tests))):
            yield Claim("constraint-added", Proof.ROW, f"its {pair.shown(tests)} rejects {row}")
        elif is_sure and loose:
            evidence = f"its {pair.shown(loose)} rejects {row}; there it is optional"
            yield Claim("optional", Proof.ROW, evidence)
        elif is_sure and own and not (miss.is_unrelated(pair.tree) and any(map(listed, own))):
            fault = "wrong-term" if pair.other_conditions else "constraint-added"
            yield Claim(fault, Proof.ROW, f"its {pair.shown(dead)} has no match for {row}")
        return


def unexpected_row(miss: Miss) -> Iterator[Claim]:
    """Claim that a clause which only the key has rejects a row of the answer.

    Example: the answer has :Motive, for which the key's ``?who :livesIn :york`` has no match.
    """
    key, pair = miss.key, miss.pair
    # With no query to look at, rows that are missing as well could come from any mistake.
    if not key or not is_telling(miss.key_rows) or (not pair and miss.fit.comparison.missing):
        return
    for name, term in _lone_values(miss, miss.same_columns, of_key=False):
        dead = _rejecting(miss, key, name, term)
        if pair:
            lacked = [c for c in dead if any(each in c.nodes for each in pair.other_conditions)]
        else:  # one triple alone rejects a row that was made up
            lacked = dead if dead[1:] else []
        if lacked:
            clauses = " . ".join(map(miss.spell, [c for c in lacked if only_tests(c)] or dead))
            evidence = f"it gives {miss.spell(constant(term))}, which the key's {clauses} rejects"
            yield Claim("constraint-dropped", Proof.ROW, evidence)
        return


def _lone_values(miss: Miss, columns: dict[Var, Var], *, of_key: bool) -> list[tuple[Var, Term]]:
    """Return, for each of those columns of the key, a value that only one side has. IRIs lead."""
    key, answer = miss.graded.table, miss.answer
    found = []
    for name, own in columns.items():
        if name.name in key.columns and own.name in answer.columns:
            at, own_at = key.columns.index(name.name), answer.columns.index(own.name)
            right = {term.value: term for row in key.rows if (term := row[at])}
            given = set(texts_of(row[own_at] for row in answer.rows)) - {""}
            rows = miss.fit.comparison
            if of_key and rows.missing:
                lone = [right[text] for text in sorted(right.keys() - given)[:1]]
            elif not of_key and rows.extra and right:
                like = next(iter(right.values()))
                scheme = like.value.partition(":")[0] if like.kind == "iri" else ""  # so no CURIE
                extra = sorted(text for text in given - right.keys() if text.startswith(scheme))
                lone = [like._replace(value=text) for text in extra[:1]]
            else:
                lone = []
            found += [(name, term) for term in lone if can_be_asked_for(term)]
    return sorted(found, key=lambda each: each[1].kind != "iri")


def _rejecting(miss: Miss, tree: Tree, name: Var, term: Term) -> list[Node]:
    """Return the fewest clauses of a query that have no solution with that value in that column."""
    query = tree.query
    is_assigned = any(each.variable == name for each in query.find_all(Bind))
    is_selected = Column(name) in query.columns or not query.columns
    if is_assigned or not is_selected or name not in in_scope(query.where):
        return []
    given = Values.of(name, [constant(term)])
    return Matcher(tree, miss.probes).conflict(members(query.where), given)


def _excludes(test: Node) -> bool:
    """Return whether a clause rules things out, as ``?a != ?b`` and a negation do."""
    operators = [each.operator for each in test.find_all(Operation)]
    is_negation = isinstance(test, Group) and test.is_negation and bool(predicates(test))
    return is_negation or bool({"!=", "NOT IN", "!"}.intersection(operators))
