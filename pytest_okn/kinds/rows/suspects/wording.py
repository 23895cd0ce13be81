"""Numbers and names on which the agent's query follows the question, and the key does not.

Each is tried: the key runs with the question's value in place of its own. So a key that only
spells the same condition in another way raises no doubt.
"""

import contextlib
import itertools
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Term
from pytest_okn.graph.facts import GraphFacts
from pytest_okn.graph.facts import is_synonym
from pytest_okn.graph.keys import Drift
from pytest_okn.graph.prober import OutOfBudget
from pytest_okn.kinds.rows.checks.limits import states
from pytest_okn.kinds.rows.checks.limits import window_of
from pytest_okn.kinds.rows.diagnosis.claims import found_nothing
from pytest_okn.kinds.rows.diagnosis.terms import own_name
from pytest_okn.kinds.rows.grade import OTHER_NAME
from pytest_okn.kinds.rows.grade import OTHER_NUMBER
from pytest_okn.kinds.rows.grade import Doubt
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.kinds.rows.suspects.variants import UNKNOWN
from pytest_okn.kinds.rows.suspects.variants import KeyVariants
from pytest_okn.query.lexer import is_iri
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Operation
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import uses
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import one_line
from pytest_okn.util.text import says

_FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}
_NUMBER = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?)|([0-9]{4})-[0-9]{2}-[0-9]{2}.*")  # or a date's year
_IN_PROSE = re.compile(r"(?<![\w.])[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?")
_STRICT = r"over|above|under|below|(?<!no )(?<!not )\w+(?:er|ore|ess) than|before|after|exceed\w*"
_INCLUSIVE = r"at least|at most|up to|not? \w+ than"
# The graph may count in another unit than the question does.
_DECIMAL_UNITS = r"""% | per\ ?cent | k | thousand | [mb]illion | bn | [kcm]?m | [km]?g | t | [km]?l
| [kmg]w | (?:met(?:re|er)|gram|tonne|lit(?:re|er))s? | (?:kilo|centi|milli|mega)(?!byte|sec)\w+"""
_OTHER_UNITS = r"""[kmgt]b | \w+(?:byte|second)s? | f(?:oo|ee)t | inch(?:es)? | °
| (?:mile|ton|pound|second|minute|hour|day|week|month|year|euro|dollar|degree)s?"""
_IMPERIAL = (1, 1.609, 2.205, 2.54, 3.281, 3.785)  # to miles, pounds, inches, feet and gallons
_MOST_TRIED = 4  # names in place of others, for one miss


class _Bound(NamedTuple):
    """A number that a query compares a value with, as in ``?n > 3`` or ``?x :size 3``."""

    operator: str
    number: Decimal
    literal: Literal
    clause: Node


def departures(
    record: RowsRecord, variants: KeyVariants, answer: Answer, query: str | None
) -> Iterator[Doubt]:
    """Yield a doubt wherever the agent's query follows the question and the key does not.

    For example, the question says "over 3", the agent has ``?n > 3``, and the key ``?n > 4``.
    """
    agent = parse(query or "")
    if isinstance(agent.root, Select) and isinstance(variants.tree.root, Select):
        for find in (_windows, _thresholds, _names):
            with contextlib.suppress(*UNKNOWN):
                yield from find(record.summary, agent, variants, answer)


def _windows(question: str, agent: Tree, variants: KeyVariants, answer: Answer) -> Iterator[Doubt]:
    """Yield a doubt if the agent's LIMIT and OFFSET follow the question, and the key's do not."""
    key = variants.tree
    cuts = [each for each in key.find_all(Select) if each.is_cut]
    asked = [each for each in agent.find_all(Select) if _is_asked_for(each, question)]
    if not asked or any(_is_asked_for(each, question) for each in cuts):
        return
    own, theirs = (cuts or [key.query])[0], asked[0]
    mended = key.change(own, limit=theirs.limit, offset=theirs.offset)
    is_limited = own.is_nested or own.offset or own.limit == len(variants.key.rows)
    if theirs.limit == 1 and not theirs.offset:  # any superlative passes for that number
        is_fault = own.is_cut and own.order_by and _is_nearer(mended, variants, answer)
    elif is_limited:
        is_fault = _matters(mended, variants)
    else:
        is_fault = own.order_by and _is_nearer(mended, variants, answer)
    if is_fault:
        yield _doubt(OTHER_NUMBER, window_of(theirs), window_of(own) or "no LIMIT")


def _is_asked_for(select: Select, question: str) -> bool:
    """Return whether the question states the query's LIMIT and OFFSET.

    "6th to 10th" and "5 after the first 5" both state ``LIMIT 5 OFFSET 5``.
    """
    limit, offset = select.limit, select.offset
    if not limit:
        return False
    if not offset:
        is_share = re.search(rf"\b{limit}\s*(?:%|per ?cent)", question, re.IGNORECASE)
        starts = re.findall(rf"(\d+)(?:st|nd|rd|th)?\s*(?:to|-|through)\s*{limit}(?!\d)", question)
        return states(question, limit) and not is_share and set(starts) <= {"1"}
    if re.search(r"\b(?:skip\w*|after|next|following|except|page)\b", question, re.IGNORECASE):
        return states(question, offset) and states(question, limit)
    return states(question, offset + 1) and states(question, offset + limit)


def _thresholds(
    question: str, agent: Tree, variants: KeyVariants, answer: Answer
) -> Iterator[Doubt]:
    """Find a comparison with the question's number, where the key compares with another."""
    key, theirs = variants.tree, list(_bounds(agent))
    own = list(_bounds(key))
    kept = {each.number for each in own if _follows(each, question)}
    asked = [
        each
        for each in theirs
        if each.number not in kept and _is_worded(each.operator, each.number, question)
    ]
    for bound in (each for each in own if not _follows(each, question)):
        for other in asked:
            is_shared = any(each[:2] == bound[:2] for each in theirs)
            if is_shared or other.operator[0] != bound.operator[0]:
                continue
            if _may_be_converted(other.number, bound.number, question):
                continue
            mended = _with_bound(key, bound, other)
            if _matters(mended, variants):
                shown = (f"{each.operator} {each.literal.value}" for each in (other, bound))
                yield _doubt(OTHER_NUMBER, *shown)


def _bounds(tree: Tree) -> Iterator[_Bound]:
    for literal in tree.find_all(Literal):
        clause = literal.parent
        if not (found := _NUMBER.fullmatch(literal.value)):
            continue
        number = Decimal(found[1] or found[2])
        if isinstance(clause, Triple):
            yield _Bound("=", number, literal, clause)
        elif isinstance(clause, Operation) and clause.operator in _FLIPPED:
            is_last = clause.operands[-1] is literal
            operator = clause.operator if is_last else _FLIPPED[clause.operator]
            yield _Bound(operator, number, literal, clause)


def _with_bound(key: Tree, bound: _Bound, other: _Bound) -> Tree:
    if isinstance(bound.clause, Operation):
        (value,) = (each for each in bound.clause.operands if each is not bound.literal)
        return key.replace(bound.clause, Operation(other.operator, (value, other.literal)))
    return key.change(bound.literal, value=other.literal.value)


def _follows(bound: _Bound, question: str) -> bool:
    """Return whether a query's comparison with a number agrees with the question.

    ``>= 4`` agrees with "over 3", and a date's year may be off by one. A bound of 0 or 1 that the
    question lacks agrees too, since it only tests that something exists.
    """
    if _is_worded(bound.operator, bound.number, question):
        return True
    if not bound.literal.is_bare:  # a date's year says little of the date
        return any(_is_number_in(question, bound.number + step) for step in (-1, 0, 1))
    same = {">": (">=", 1), ">=": (">", -1), "<": ("<=", -1), "<=": ("<", 1)}.get(bound.operator)
    is_existence = bound.number in (0, 1) and not _is_number_in(question, bound.number)
    return is_existence or bool(same and _is_worded(same[0], bound.number + same[1], question))


def _is_worded(operator: str, number: Decimal, question: str) -> bool:
    """Return whether a question has the number, and does not say "at least 3" for ``> 3``."""
    contrary = {"<": _INCLUSIVE, ">": _INCLUSIVE, "<=": _STRICT, ">=": _STRICT}.get(operator)
    pattern = rf"\b(?:{contrary})\s+{re.escape(str(number))}(?![0-9]|[.,][0-9])"
    is_contrary = contrary and re.search(pattern, question, re.IGNORECASE)
    return _is_number_in(question, number) and not is_contrary


def _is_number_in(question: str, number: Decimal) -> bool:
    written = {Decimal(each.replace(",", "")) for each in _IN_PROSE.findall(question)}
    is_a_word = 1 < number <= 1000 and number == int(number) and states(question, int(number))
    return abs(number) in written or is_a_word


def _may_be_converted(asked: Decimal, own: Decimal, question: str) -> bool:
    """Return whether the key's number may be the question's in another unit: 2000 for "2 km"."""

    def is_in(units: str) -> bool:
        after = rf"(?:{re.escape(str(asked))}|[a-z]\ )\s*-?(?:{units})(?!\w)"
        return bool(re.search(after, question, re.IGNORECASE | re.VERBOSE))

    if not asked or own / asked <= 0:
        return is_in(_OTHER_UNITS)
    ratio = float(own / asked)
    if 0.63 < ratio < 1.6:  # no two units are so near
        return False
    powers = (math.log10(ratio * factor**way) for factor in _IMPERIAL for way in (1, -1))
    is_a_factor = any(abs(power - round(power)) < 0.004 for power in powers)
    return is_in(_OTHER_UNITS) or (is_a_factor and is_in(_DECIMAL_UNITS))


def _names(question: str, agent: Tree, variants: KeyVariants, answer: Answer) -> Iterator[Doubt]:
    """Yield a doubt if the key has another entity or string than the question and the agent do.

    For example, the question says "York", the agent has ``:york``, and the key ``:bath``.
    """
    key = variants.tree
    own, theirs = _named_in(key), _named_in(agent)
    unasked = [t for t in own if t not in theirs and not _is_named(question, [own_name(t)])]
    others = [each for each in theirs if each not in own]
    if not unasked or not others or found_nothing(answer):
        return
    try:
        yield from _proved_names(question, unasked, others, variants, answer)
    except OutOfBudget:  # then only words in one place of both queries can be compared
        for term, other in itertools.product(unasked, others):
            keys, agents = own_name(term), own_name(other)
            is_alike = type(term) is type(other) and _links(key, term) & _links(agent, other)
            is_asked = _is_named(question, [agents]) and not _is_hinted(question, [keys], agents)
            if is_alike and is_asked and not re.search("[0-9]", keys):
                yield _doubt(OTHER_NAME, f'"{agents}"', f'"{keys}"')


def _links(tree: Tree, term: Node) -> set[Iri]:
    """Return the predicates, but for ``rdf:type``, with ``term`` as their subject or object."""
    triples = (each for each in tree.find_all(Triple) if term in (each.subject, each.object))
    return {link for each in triples for link in each.predicates} - {RDF_TYPE}


def _proved_names(
    question: str,
    unasked: list[Iri | Literal],
    others: list[Iri | Literal],
    variants: KeyVariants,
    answer: Answer,
) -> Iterator[Doubt]:
    """Yield a doubt if the key gives the agent's answer once it uses a term from the question.

    One of ``others``, which only the agent's query has, replaces one of ``unasked``, the key's
    terms that the question does not name.
    """
    key = variants.tree
    facts = GraphFacts(variants.select, key)
    names = _names_of(facts, unasked, others)
    pairs = [
        (term, other, said)
        for other in others
        if (said := _is_named(question, names[other]))
        for term in unasked
        if not _is_hinted(question, names[term], said)
    ]
    for term, other, said in pairs[:_MOST_TRIED]:
        for value in _in_place_of(term, other, facts):
            mended = key.substitute({term: value})
            if variants.compare(mended.text, answer).f1 == 1:
                yield _doubt(OTHER_NAME, f'"{said}"', f'"{names[term][0]}"')
                return


def _named_in(tree: Tree) -> list[Iri | Literal]:
    """Return the things, classes and strings that a query names."""
    terms = (use.term for use in uses(tree.root) if use.role in ("entity", "class", "literal"))
    return [
        term
        for term in dict.fromkeys(terms)
        if (
            is_iri(term.value) and not term.is_prefixed
            if isinstance(term, Iri)
            else not term.is_bare
        )
        and len(term.value) > 1
        and not _NUMBER.fullmatch(term.value)
    ]


def _names_of(
    facts: GraphFacts, keys: list[Iri | Literal], agents: list[Iri | Literal]
) -> dict[Iri | Literal, list[str]]:
    """Map each term to its labels, then its synonyms, and last its own local name or text.

    ``keys`` and ``agents`` are terms of the two queries. The key's also get their partial names,
    since even those may be what a question meant.
    """
    terms = [*keys, *agents]
    things = [Term("iri", each.value) for each in terms if isinstance(each, Iri)]
    names = sorted(facts.names_of(things, with_synonyms=True), key=lambda each: each.label.value)
    others = (each for each in names if is_synonym(each.naming) or Iri(each.thing.value) in keys)
    found = grouped(dict.fromkeys([*facts.labels_among(names), *others]), lambda n: n.thing.value)
    return {
        term: [*(each.label.value for each in found.get(term.value, ())), own_name(term)]
        for term in terms
    }


def _is_named(question: str, names: list[str]) -> str | None:
    """Return the first of the names that a question has, in the singular or the plural."""
    return next((n for n in names if any(says(question, n + end) for end in ("", "s", "es"))), None)


def _is_hinted(question: str, names: list[str], rival: str) -> bool:
    """Return whether a question may mean a term, by a word of its names that ``rival`` lacks."""
    asked = _words(question)
    own = {word for name in names for word in _words(name)} - _words(rival)
    is_said = any(word[:5] == each[:5] for word in own for each in asked)
    return is_said or not own or bool(_is_named(question, names))


def _words(text: str) -> set[str]:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    return {word.removesuffix("s") for word in words} - {"the", "of", "a", "and", "in"}


def _in_place_of(term: Iri | Literal, other: Iri | Literal, facts: GraphFacts) -> Iterator[Node]:
    """Yield terms to put in the key's query in place of ``term``, to mean the agent's ``other``.

    If ``term`` is an IRI and ``other`` a string, they are the IRIs that have that string as the
    value of any predicate.
    """
    if isinstance(term, Literal):
        yield from dict.fromkeys(
            Literal(text, term.datatype, term.language)
            for text in (own_name(other), own_name(other).title(), own_name(other).lower())
        )
    elif isinstance(other, Iri):
        yield other
    else:
        texts = dict.fromkeys([other, Literal(other.value.title(), language=other.language)])
        pattern = f"{Values.of(Var('label'), texts)} {facts.anywhere('?thing ?naming ?label')}"
        things = facts.distinct("?thing", pattern, _MOST_TRIED)
        yield from (Iri(each.value) for each in things if each.kind == "iri" and is_iri(each.value))


def _matters(mended: Tree, variants: KeyVariants) -> bool:
    """Return whether ``mended``, an edited copy of the key's query, gives other rows than the key.

    If no more queries may be sent, it is assumed to.
    """
    try:
        return bool(Drift.between(variants.key, variants.run(mended.text)))
    except OutOfBudget:
        return True


def _is_nearer(mended: Tree, variants: KeyVariants, answer: Answer) -> bool:
    return variants.compare(mended.text, answer).f1 > variants.expected.lenient(answer).f1


def _doubt(id: str, agents: str, keys: str) -> Doubt:
    evidence = f"the agent's query follows the question with {agents}, but the key has {keys}"
    return Doubt(id=id, evidence=one_line(evidence, 400))
