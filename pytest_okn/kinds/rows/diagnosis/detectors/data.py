"""Detectors that ask the data about the parts of the agent's query."""

import contextlib
import re
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from pytest_okn.core.table import Table
from pytest_okn.core.table import parse_term
from pytest_okn.graph.facts import GraphFacts
from pytest_okn.graph.facts import reads_named_graphs
from pytest_okn.graph.facts import sampled
from pytest_okn.kinds.rows.diagnosis.claims import Claim
from pytest_okn.kinds.rows.diagnosis.claims import Proof
from pytest_okn.kinds.rows.diagnosis.claims import is_yes_or_no
from pytest_okn.kinds.rows.diagnosis.matching import Need
from pytest_okn.kinds.rows.diagnosis.miss import Miss
from pytest_okn.kinds.rows.diagnosis.miss import shared_columns
from pytest_okn.kinds.rows.diagnosis.probes import NoAnswer
from pytest_okn.kinds.rows.diagnosis.probes import first_rows
from pytest_okn.kinds.rows.diagnosis.terms import closest
from pytest_okn.kinds.rows.diagnosis.terms import own_name
from pytest_okn.query.nodes import NEGATIONS
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import SUBCLASS_OF
from pytest_okn.query.nodes import Filter
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import constant
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import in_scope
from pytest_okn.query.uses import Use
from pytest_okn.query.uses import predicates
from pytest_okn.query.uses import uses

_MOST_LOOKED_UP = 3  # terms
_MOST_LISTED = 1000
_TERM = Var("okn_term")


def unmet_need(miss: Miss) -> Iterator[Claim]:
    """Diagnose an empty result as due to a term that the data lacks, or a triple with no match.

    Example: the query has ``?who :basedIn :york``, and the data has no ``:basedIn``.
    """
    if miss.is_empty and miss.query and miss.matcher:
        needs = miss.matcher.fatal(miss.query.query)
        for claim in _faults(miss, miss.query, needs):
            yield replace(claim, proof=Proof.ABSENCE if claim.absent else Proof.DEAD_TRIPLE)


def dead_join(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if a query found nothing because a few of its clauses never join.

    Example: ``?b :author ?who . ?who :pages ?n``, where each triple alone has matches.
    """
    if not (miss.is_empty and miss.query and miss.matcher) or miss.matcher.fatal(miss.query.query):
        return
    if clauses := [each.in_its_graph() for each in miss.matcher.dead_join]:
        shown = " . ".join(map(miss.spell, clauses))
        says = "satisfies these of its clauses together:" if clauses[1:] else "matches its"
        links = sorted({own_name(name) for each in clauses for name in predicates(each)})
        habit = f"it combines {' and '.join(links)} in a way that nothing matches" * bool(links)
        hint = next(_flaws(miss, miss.matcher.dead_join), "")
        yield Claim(
            "dead-pattern", Proof.DEAD_JOIN, f"nothing {says} {shown}", hint, habit, clauses
        )


def _flaws(miss: Miss, clauses: Sequence[Node]) -> Iterator[str]:
    """Yield what the two queries' texts show to be amiss in clauses that match nothing."""
    minds_case = not any(clause.calls("LCASE", "UCASE", "REGEX") for clause in clauses)
    for clause in clauses:
        patterns = [clause.select.where, *clause.find_all(Triple)]  # an EXISTS binds its own
        bound = {name for each in patterns for name in in_scope(each)}
        for name in clause.variables if isinstance(clause, Filter) and not clauses[1:] else ():
            if name not in bound:
                is_alias = any(c.variable == name and c.expression for c in clause.select.columns)
                yield f"no pattern binds {name}" + ", and a FILTER cannot see a column" * is_alias
        for use in (each for each in uses(clause) if each.role == "literal" and minds_case):
            texts = (each for each in _unused(miss, use) if isinstance(each, Literal))
            if same := [t for t in texts if t.value.casefold() == use.term.value.casefold()]:
                yield f"the key has {miss.spell(same[0])} where it has {miss.spell(use.term)}"


def dead_optional(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if an OPTIONAL in the agent's query never matches, and so spoils it.

    It leaves a column empty, or makes a test of BOUND give the same for every row.
    Example: the data lacks the predicate of ``OPTIONAL { ?who :tel ?tel }``.
    """
    if not (miss.query and miss.matcher and miss.answer.rows):
        return
    query = miss.query.query
    required = {name for each in query.triples if each.is_required for name in each.variables}
    tested = {name for call in query.calls("BOUND") for name in call.variables}
    for group in (each for each in query.find_all(Group) if each.keyword == "OPTIONAL"):
        own = set(group.variables) - required
        if own.intersection(miss.needed_but_empty) or (own & tested and _lets_in_too_much(miss)):
            for claim in _faults(miss, miss.query, miss.matcher.fatal(group)):
                yield replace(claim, evidence=f"{claim.evidence}, so its OPTIONAL never matches")
                return


def dead_negation(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if there are too many rows, and the agent's negation rules none out.

    Example: the data lacks the predicate of ``FILTER NOT EXISTS { ?b :editedBy ?who }``.
    """
    if not (miss.pair and miss.matcher and _lets_in_too_much(miss)):
        return
    own, keys = (
        [each for each in query.find_all(Group) if each.is_negation]
        for query in (miss.pair.query, miss.pair.theirs)
    )
    for group in own:
        for claim in _faults(miss, miss.pair.tree, miss.matcher.fatal(group)):
            if len(own) <= len(keys):  # it is needed, so to add the key's beside it refutes nothing
                claim = replace(claim, proof=Proof.ABSENCE, blames=())
            yield replace(claim, evidence=f"{claim.evidence}, so its negation rules nothing out")
            return


def dead_alternative(miss: Miss) -> Iterator[Claim]:
    """Yield a diagnosis if rows are missing because one term of a UNION or a list is misspelt.

    Example: it has ``VALUES ?town { :bath :York }``, and the key ``:york``. A guess that finds
    nothing does no harm beside others that do, so the key must have the term that was meant.
    """
    tree, matcher = miss.query, miss.matcher
    if not (tree and matcher and miss.fit.comparison.missing) or miss.is_empty:
        return
    if any(closest(use.term, _unused(miss, use)) for use in uses(tree.query)):
        for need in matcher.unmet:
            groups = need.triple.groups
            is_choice = need.listing or any(each.is_branch for each in groups)
            meant = (closest(use.term, _unused(miss, use)) for use in _terms_of(need))
            if is_choice and all(each.is_plain for each in groups) and any(meant):
                yield from _faults(miss, tree, [need])


def _lets_in_too_much(miss: Miss) -> bool:
    has_extra = bool(miss.fit.comparison.extra) and not miss.is_empty
    return is_yes_or_no(miss.answer) or (has_extra and not miss.is_unrelated(miss.query))


def _faults(miss: Miss, tree: Tree, needs: Sequence[Need]) -> Iterator[Claim]:
    """Yield one diagnosis of why ``needs``, triples of the agent's query, match nothing.

    It names a term of theirs that the data lacks, or else just the first triple.
    """
    in_key = {use.term for use in _key_uses(miss) if use.clause.is_required and use.must_occur}
    suspects = {use.term: (use, need) for need in reversed(needs) for use in _terms_of(need)[::-1]}
    suspects = {term: each for term, each in reversed(suspects.items()) if term not in in_key}

    def rank(suspect: tuple[Use, Need]) -> tuple[bool, bool]:
        """A near miss of the key's term says most, and a value least."""
        use = suspect[0]
        return not closest(use.term, _unused(miss, use)), use.role == "literal"

    is_scoped = any(q.query.dataset or reads_named_graphs(q.root) for q in (tree, miss.key) if q)
    facts = GraphFacts(miss.probes.select, in_every_graph=is_scoped)
    for use, need in sorted(suspects.values(), key=rank)[:_MOST_LOOKED_UP]:
        with contextlib.suppress(NoAnswer):  # a class with no members is in the data all the same
            if not facts.has(use.term, use.role if use.role in ("literal", "graph") else "entity"):
                yield _absent(miss, tree, use, need)
                return
    for need in needs[:1]:
        pattern = need.scoped(need.filled)
        blames = [need.triple.in_its_graph(), *filter(None, [need.listing])]
        hint, habit = _where_it_is(miss, tree, need)
        habit = habit or f"it asks for {miss.spell(need.filled.path)} where the data has none"
        evidence = f"nothing matches its {miss.spell(pattern)}"
        yield Claim("dead-pattern", Proof.DEAD_PART, evidence, hint, habit, blames)


def _terms_of(need: Need) -> list[Use]:
    """Return the terms that the data must have for the triple to match."""
    (triple,) = Tree(f"ASK {{ {need.filled} }}").query.triples
    graph = [Use("graph", g, triple) for g in [need.triple.graph] if isinstance(g, Iri)]
    return [*graph, *(use for use in uses(triple) if use.must_occur and use.term != RDF_TYPE)]


def _key_uses(miss: Miss) -> list[Use]:
    return list(uses(miss.key.query)) if miss.key else []


def _unused(miss: Miss, use: Use) -> list[Node]:
    """Return the key's terms that the agent may have meant in place of ``use.term``.

    They have the same role or the same local name as that term, and are not in the agent's query.
    """
    own = set(miss.query.query.nodes if miss.query else ())
    same_role = (
        each.term
        for each in _key_uses(miss)
        if each.role == use.role or own_name(each.term) == own_name(use.term)
    )
    return [term for term in dict.fromkeys(same_role) if term not in own]


def _absent(miss: Miss, tree: Tree, use: Use, need: Need) -> Claim:
    term = miss.spell(use.term)
    habit = f"it uses {term}, which is not in the data"
    if use.role in ("entity", "literal"):
        before = (each for each in miss.trace.lookups if each is not miss.source and each.table)
        is_guess = not any(before) and (miss.trace.is_whole or not miss.trace.calls[1:])
        habit = "it guesses a name or an IRI" + " without a look-up" * is_guess
    evidence = f"{term} is in its query, and not in the data"
    hint = _suggestion(miss, tree, use, need)
    return Claim("absent-term", Proof.DEAD_PART, evidence, hint, habit, [use.term], absent=term)


def _suggestion(miss: Miss, tree: Tree, use: Use, need: Need) -> str:
    """Return a hint at the term that was meant by ``use.term``, which the data lacks, or "".

    ``need`` is its triple in the agent's query, ``tree``. The key's terms are tried first, and then
    the term in the data that is spelt most like it and fits the triples around it.
    """
    dead = [each.triple for each in miss.matcher.unmet if not each.listing] if miss.matcher else []
    around = [
        each.in_its_graph()
        for each in tree.query.triples
        if each.is_required and each not in dead and {*each.variables} & {*need.filled.variables}
    ]

    def fits(term: Node, triple: Triple = need.filled) -> bool:
        pattern = need.scoped(triple).substituted({use.term: term})
        return bool(miss.probes.finds_any(tree.asking("*", pattern, *around)))

    unused = _unused(miss, use)
    alike = closest(use.term, unused)
    is_text = isinstance(use.term, Literal) and not isinstance(alike, Literal)
    if is_text and (hint := _other_form(miss, tree, need, cast(Literal, use.term))):
        return hint
    if alike:
        return f"the key has {miss.spell(alike)}"
    if (around or need.filled.constants[1:]) and len(unused) <= _MOST_LOOKED_UP:
        is_negated = need.triple.is_within(*NEGATIONS)
        placed = {u.term for u in _key_uses(miss) if u.clause.is_within(*NEGATIONS) == is_negated}
        unused = [term for term in unused if term in placed - {RDF_TYPE}]  # a type fits anything
        ways = {"": need.filled, ", the other way round": need.filled.reversed()}
        for way, triple in list(ways.items())[: 1 + (use.role == "predicate")]:
            if len(fitting := [term for term in unused if fits(term, triple)]) == 1:
                return f"the key has {miss.spell(fitting[0])}{way}"
    alike = _spelt_alike(miss, tree, use, need)
    if alike and fits(alike) and _leads_to_the_key(miss, tree.substitute({use.term: alike})):
        return f"in that place the data has {miss.spell(alike)}"
    return ""


def _leads_to_the_key(miss: Miss, hinted: Tree) -> bool:
    """Return whether ``hinted``, the agent's query with a suggested fix, finds any key value."""

    def has_some(table: Table) -> bool:
        return bool(shared_columns(miss.expected, table.as_answer()))

    return bool(miss.probes.ask(first_rows(hinted, _MOST_LISTED), "has some", has_some))


def _spelt_alike(miss: Miss, tree: Tree, use: Use, need: Need) -> Node | None:
    """Return the term in the data that is spelt most like ``use.term``, which the data lacks.

    Only terms that would make its triple, ``need``, match are considered. Return None if none is
    close.
    """
    opened = need.filled.substituted({use.term: _TERM})
    if use.role == "graph" or (use.role == "predicate" and opened.path != (Step(_TERM),)):
        return None  # a path takes no variable

    def choose(table: Table) -> str:
        found = sorted((constant(t) for t, *_ in table.rows if t and t.kind != "bnode"), key=str)
        return str(closest(use.term, found) or "")

    words = re.findall(r"[^\W_]{3,}", own_name(use.term))[:5] or ["^$"]
    test = f'FILTER(REGEX(STR({_TERM}), {Literal("|".join(w[:4] for w in words))}, "i"))'
    terms = f"{{ SELECT DISTINCT {_TERM} {sampled(str(need.scoped(opened)))} }}"
    query = f"{tree.asking(str(_TERM), terms, test)} LIMIT {_MOST_LISTED}"
    term = parse_term(miss.probes.ask(query, f"like {use.term}", choose) or "UNDEF")
    return constant(term) if term else None


def _where_it_is(miss: Miss, tree: Tree, need: Need) -> tuple[str, str]:
    """Return a hint at why the triple ``need`` matches nothing, and the mistake in general terms.

    For example: "the data has it in another graph" and "it asks the wrong graph". Both are empty if
    no cause is found.
    """
    triple, finds_any = need.filled, miss.probes.finds_any
    path = miss.spell(triple.path)
    everywhere = tree.change(tree.query, dataset=()) if tree.query.dataset else None
    if everywhere and finds_any(everywhere.asking("*", need.scoped(triple))):
        return "the data has it outside the graphs of its FROM", "it asks the wrong graph"
    if need.triple.graph and finds_any(tree.asking("*", Group((triple,), "GRAPH", _TERM))):
        return "the data has it in another graph", "it asks the wrong graph"
    if triple.path == (Step(RDF_TYPE),) and isinstance(triple.object, Iri):
        below = Triple(_TERM, (Step(RDF_TYPE), Step(SUBCLASS_OF, modifier="+")), triple.object)
        if finds_any(tree.asking("*", need.scoped(below))):
            habit = f"it asks for members of {miss.spell(triple.object)}, and not of its subclasses"
            return "only its subclasses have members", habit
        return "", ""
    if len(triple.path) > 1 or not isinstance(triple.path[0].link, Iri):
        return "", ""
    anywhere = Triple(Var("s"), triple.path, Var("o"))
    if finds_any(tree.asking("*", need.scoped(anywhere))) is False:
        return f"the data never has {path} as a predicate", f"it uses {path} as a predicate"
    if isinstance(triple.object, Literal):
        return _where_the_value_is(miss, tree, need, triple.object)
    if finds_any(tree.asking("*", need.scoped(triple.reversed()))):
        turned = tree.replace(need.triple, need.triple.reversed())
        if _leads_to_the_key(miss, turned):
            return "the data has it the other way round", f"it has {path} the wrong way round"
    return "", ""


def _where_the_value_is(miss: Miss, tree: Tree, need: Need, value: Literal) -> tuple[str, str]:
    """Return a hint at how the data has ``value``, and the agent's mistake in general terms.

    The triple ``need`` looks for that literal and matches nothing. The data may have it with
    another datatype, language or predicate. If not, both texts are empty.
    """
    if hint := _other_form(miss, tree, need, value):
        return hint, "it gives a value another datatype or language than the data does"
    triple = need.filled
    found = _some_terms(miss, tree, need.scoped(replace(triple, path=(Step(_TERM),))))
    # Text under another predicate is likely the same name. A number may be anything.
    if not found or (value.is_bare and set(found).isdisjoint(miss.key_predicates)):
        return "", ""
    names, short = (", ".join(map(each, found)) for each in (miss.spell, own_name))
    habit = f"it looks under {own_name(triple.path[0].link)} for a value of {short}"
    return f"the data has that value under {names}", habit


def _other_form(miss: Miss, tree: Tree, need: Need, value: Literal) -> str:
    """Return a hint if the data has the literal ``value`` with another datatype or language, or "".

    It is sought in its place in the triple ``need``, and then as English text anywhere.
    """
    opened = need.scoped(need.filled.substituted({value: _TERM}))
    test = f"FILTER({_TERM} = {value} || STR({_TERM}) = STR({value}))"
    same = _some_terms(miss, tree, f"{{ SELECT {_TERM} {sampled(str(opened))} }}", test)
    english = Literal(value.value, language="en")
    anywhere = need.scoped(Triple(Var("s"), (Step(Var("p")),), english))
    if not (same or value.datatype or value.language):
        same = [english] if miss.probes.finds_any(tree.asking("*", anywhere)) else []
    return f"the data writes that value as {miss.spell(same[0])}" if same else ""


def _some_terms(miss: Miss, tree: Tree, *clauses: Node | str) -> list[Node]:
    """Run these clauses on the graph, and return a few values of their ``?okn_term``."""
    query = f"{tree.asking(f'DISTINCT {_TERM}', *clauses)} LIMIT {_MOST_LOOKED_UP}"
    with contextlib.suppress(NoAnswer):
        rows = miss.probes.select(query).rows
        return sorted((constant(term) for term, *_ in rows if term), key=str)
    return []
