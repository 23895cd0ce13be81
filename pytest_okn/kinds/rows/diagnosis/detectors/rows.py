"""Detectors that take a row which only one side has, and find the clause that rejects it."""

from collections.abc import Iterable
from collections.abc import Iterator

from pytest_okn.core.table import Term
from pytest_okn.graph.facts import can_be_asked_for
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.diagnosis.claims import Claim
from pytest_okn.kinds.rows.diagnosis.claims import Proof
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.diagnosis.edits.pair import only_tests
from pytest_okn.kinds.rows.diagnosis.edits.pair import rules_out
from pytest_okn.kinds.rows.diagnosis.edits.pair import with_its_optional
from pytest_okn.kinds.rows.diagnosis.matching import Matcher
from pytest_okn.kinds.rows.diagnosis.matching import members
from pytest_okn.kinds.rows.diagnosis.matching import short_list
from pytest_okn.kinds.rows.diagnosis.miss import Miss
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Operation
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import constant
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import in_scope

_AGENTS, _KEYS = 1, 2  # which side counts a thing; the sum is for both


def missing_row(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if a clause of the agent's query rejects a row of the key.

    Example: the key has :Maps, and ``?b :year ?y FILTER(?y < 2000)`` has no solution for it.
    """
    if not (pair := miss.pair) or not is_telling(miss.key_rows):
        return
    # With no value in common, the row may be of another sort than the query asks for. Then only a
    # clause that rules things out is worth naming.
    is_sure, columns = bool(miss.same_columns), miss.same_columns or pair.shared
    if not is_sure and not any(only_tests(c) and rules_out(c) for c in pair.own_conditions):
        return
    if not is_sure and len(pair.query.variables) == len(pair.theirs.variables) == 1:
        columns = {pair.theirs.variables[0]: pair.query.variables[0]}
    for name, term in _lone_values(miss, columns, of_key=True):
        if not (dead := _rejecting(miss, pair.tree, columns[name], term)):
            continue
        own = _differing(dead, pair.own_conditions, map(pair.adopt, pair.theirs.clauses))
        tests = [each for each in dead if only_tests(each) and each in own]
        row = f"{miss.spell(constant(term))}, which the key has"
        optional = {p for t in pair.theirs.triples if t.is_within("OPTIONAL") for p in t.predicates}
        links = (c for c in dead if isinstance(c, Triple) and len(c.variables) == 2)
        loose = [c for c in links if c.object != columns[name] and optional & {*c.predicates}]
        if is_sure and (formulas := [each for each in own if isinstance(each, Bind)]) and tests:
            evidence = f"its {pair.shown([*formulas, *tests])} rejects {row}"
            yield Claim("wrong-term", Proof.ROW, evidence)
        elif tests and (is_sure or all(map(rules_out, tests))):
            yield Claim("constraint-added", Proof.ROW, f"its {pair.shown(tests)} rejects {row}")
        elif is_sure and loose:
            evidence = f"its {pair.shown(loose)} rejects {row}; there it is optional"
            yield Claim("optional", Proof.ROW, evidence)
        elif is_sure and own and not (miss.is_unrelated(pair.tree) and any(map(short_list, own))):
            fault = "wrong-term" if pair.other_conditions else "constraint-added"
            yield Claim(fault, Proof.ROW, f"its {pair.shown(dead)} has no match for {row}")
        return


def unexpected_row(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if a clause which only the key has rejects a row of the answer.

    Example: the answer has :Motive, for which the key's ``?who :livesIn :york`` has no match.
    """
    key, pair = miss.key, miss.pair
    # With no query to look at, rows that are missing as well could come from any mistake.
    if not key or not is_telling(miss.key_rows) or (not pair and miss.fit.comparison.missing):
        return
    for name, term in _lone_values(miss, miss.same_columns, of_key=False):
        dead = _rejecting(miss, key, name, term)
        if pair:
            shared = (c for c in pair.theirs.clauses if pair.adopt(c) in pair.query.clauses)
            lacked = _differing(dead, pair.other_conditions, shared)
        else:  # one triple alone rejects a row that was made up
            lacked = dead if dead[1:] else []
        if lacked:
            clauses = " . ".join(map(miss.spell, [c for c in lacked if only_tests(c)] or dead))
            evidence = f"it gives {miss.spell(constant(term))}, which the key's {clauses} rejects"
            if pair and (attempt := pair.attempt_at(list(map(pair.adopt, lacked)))):
                evidence += f" and its own {pair.shown(with_its_optional(attempt))} lets through"
            yield Claim("constraint-dropped", Proof.ROW, evidence)
        return


def miscounted_thing(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if a total takes in a thing that the key's leaves out, or the reverse.

    Example: both count books, and the key's ``?b :genre :crime`` rejects :Maps, which it counts.
    """
    if not (pair := miss.pair) or pair.query.dataset != pair.theirs.dataset:
        return
    own, keys = _totalled(pair.query), _totalled(pair.theirs)
    if not (own and keys) or miss.fit.f1 == 1 or (miss.is_empty and not pair.query.having):
        return
    sides = " UNION ".join(
        f"{{ SELECT DISTINCT ({name} AS ?okn_thing) ({side} AS ?okn_side) {query.where} }}"
        for side, name, query in ((_AGENTS, own, pair.query), (_KEYS, keys, pair.theirs))
    )
    by_thing = (
        f"{{ SELECT ?okn_thing (SUM(?okn_side) AS ?okn_sides) "
        f"{{ {sides} FILTER(isIRI(?okn_thing)) }} GROUP BY ?okn_thing }}"
    )
    query = pair.tree.asking("?okn_sides (MIN(STR(?okn_thing)) AS ?okn_first)", by_thing)
    found = miss.probes.ask(
        f"{query} GROUP BY ?okn_sides", "examples", lambda table: table.as_answer().rows
    )
    examples = {str(side): Iri(str(thing)) for side, thing in found or ()}
    if str(_AGENTS + _KEYS) not in examples:
        return  # they count different sorts of things, which may well be one to one

    def rejecting(tree: Tree, name: Var, thing: Iri) -> str:
        dead = Matcher(tree, miss.probes).conflict(
            members(tree.query.where), Values.of(name, [thing])
        )
        tests = [each for each in dead if only_tests(each)]
        return pair.shown(each.in_its_graph() for each in tests or dead)

    if (thing := examples.get(str(_KEYS))) and (clauses := rejecting(pair.tree, own, thing)):
        evidence = f"its {clauses} has no match for {miss.spell(thing)}, which the key counts"
        fault = "wrong-term" if pair.other_conditions else "constraint-added"
        yield Claim(fault, Proof.ROW, evidence)
    if (thing := examples.get(str(_AGENTS))) and (clauses := rejecting(pair.other, keys, thing)):
        evidence = f"it counts {miss.spell(thing)}, which the key's {clauses} rejects"
        yield Claim("constraint-dropped", Proof.ROW, evidence)


def _totalled(query: Select) -> Var | None:
    """Return the variable for the things that a query counts, or whose values it adds up."""
    for call in query.aggregates:
        if call.name in ("COUNT", "SUM", "AVG") and len(call.variables) == 1:
            (name,) = call.variables
            if call.find_all(Operation) or any(call.calls("IF")):
                return None  # a thing that it matches may add nothing
            holders = (each.subject for each in query.triples if each.object == name)
            thing = name if call.name == "COUNT" else next(holders, None)
            return thing if isinstance(thing, Var) and thing in in_scope(query.where) else None
    return None


def _differing(dead: list[Node], unmatched: list[Node], shared: Iterable[Node]) -> list[Node]:
    """Of ``dead``, a query's clauses that reject a row, return those that the other query lacks.

    Those are the ones that hold a condition in ``unmatched``, which the other query has nothing
    like. If none does, they are the ones that are not in ``shared``, the clauses of both.
    """
    others = set(shared)
    unlike = [clause for clause in dead if any(each in clause.nodes for each in unmatched)]
    return unlike or [clause for clause in dead if clause not in others]


def _lone_values(miss: Miss, columns: dict[Var, Var], *, of_key: bool) -> list[tuple[Var, Term]]:
    """Return values that only the key has if ``of_key``, or else that only the answer has.

    ``columns`` maps the key's variables to the agent's. Each gives at most one pair of the key's
    variable and a value, and IRIs come first.
    """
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
