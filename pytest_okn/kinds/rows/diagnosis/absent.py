"""Terms of the agent's query that the data lacks, each with the nearest real one."""

import contextlib
import itertools
import re
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Mapping

from pytest_okn.core.grade import Diagnosis
from pytest_okn.graph.facts import GraphFacts
from pytest_okn.graph.facts import reads_named_graphs
from pytest_okn.graph.facts import sampled
from pytest_okn.kinds.rows.diagnosis.claims import claim
from pytest_okn.kinds.rows.diagnosis.probes import NoAnswer
from pytest_okn.kinds.rows.diagnosis.probes import Probes
from pytest_okn.kinds.rows.diagnosis.terms import QuerySpelling
from pytest_okn.kinds.rows.diagnosis.terms import likeness
from pytest_okn.kinds.rows.diagnosis.terms import own_name
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import Filter
from pytest_okn.query.nodes import From
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Operation
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import constant
from pytest_okn.query.uses import Use
from pytest_okn.query.uses import uses

_MOST_NAMED = 3
_MOST_LISTED = 1000
_LONGEST_LIST = 5  # of terms in a VALUES, for each to be looked up
_ALIKE = 0.7
_EVERY = {"predicate": "?s ?term ?o", "class": "?s a ?term", "graph": "GRAPH ?term { ?s ?p ?o }"}
_NOT_DATA = re.compile("^bif:|^ql:|^http://www.bigdata.com/|/qlever")  # built into an engine


class Absences:
    """Finds the terms of the agent's query that the data lacks."""

    def __init__(
        self, query: Select, key: Select | None, probes: Probes, spell: QuerySpelling
    ) -> None:
        self._spell = spell
        self._own = [use for use in uses(query) if not isinstance(use.clause, From)]
        self._in_key = list(uses(key)) if key else []
        is_scoped = any(q.dataset or reads_named_graphs(q) for q in filter(None, (query, key)))
        self._facts = GraphFacts(probes.require, in_every_graph=is_scoped)

    def fatal(self, replacements: Mapping[Node, Node]) -> Iterator[Diagnosis]:
        """Name the absent terms that a query which found nothing could not do without."""
        return self._claim(filter(self._is_needed, self._own), replacements)

    def in_optional(self) -> Iterator[Diagnosis]:
        return self._claim(self._within("OPTIONAL"), {}, "so its OPTIONAL never matches")

    def in_negation(self) -> Iterator[Diagnosis]:
        suspects = self._within("MINUS", "FILTER NOT EXISTS")
        return self._claim(suspects, {}, "so its negation rules nothing out")

    def _within(self, *keywords: str) -> Iterator[Use]:
        for use in self._own:
            around = [each for each in use.clause.groups if each.is_branch or not each.is_plain]
            is_matched = isinstance(use.clause, Triple) and use.must_occur
            if len(around) == 1 and around[0].keyword in keywords and is_matched:
                yield use

    def _is_needed(self, use: Use) -> bool:
        if not (use.clause.is_required and use.must_occur):
            return False
        if isinstance(use.clause, Triple | Group):
            return True
        if isinstance(use.clause, Column):
            return False
        if isinstance(use.clause, Filter) and use.role == "literal":
            return False  # it is compared by value, and the data may spell it otherwise
        tests = use.clause.find_all(Operation)
        if any(each.operator not in ("=", "IN", "&&") for each in tests) or use.clause.calls("IF"):
            return False
        listed = [each for each in self._own if each.clause is use.clause and each.must_occur]
        return len(listed) <= _LONGEST_LIST and all(map(self._is_absent, listed))

    def _claim(
        self, suspects: Iterable[Use], replacements: Mapping[Node, Node], effect: str = ""
    ) -> Iterator[Diagnosis]:
        distinct: dict[Node, Use] = {}
        for use in suspects:
            distinct.setdefault(use.term, use)
        # The predicates and classes say more than a value does that hangs on them.
        ordered = sorted(distinct.values(), key=lambda use: use.role == "literal")
        absent = list(itertools.islice(filter(self._is_absent, ordered), _MOST_NAMED))
        if absent:
            first, *others = absent
            evidence = ", ".join(
                filter(None, [f"{self._spell(first.term)} is not in the data", effect])
            )
            if nearest := self._nearest(first, replacements.get(first.term), bool(effect)):
                evidence += f"; {nearest}"
            if others:
                names = " and ".join(self._spell(use.term) for use in others)
                evidence += f". Nor {'is' if len(others) == 1 else 'are'} {names}"
            yield claim("absent-term", evidence)

    def _is_absent(self, use: Use) -> bool:
        term = use.term
        is_in_key = any(
            each.term == term and isinstance(each.clause, Triple)
            for each in self._in_key
            if each.clause.is_required and each.must_occur
        )
        if is_in_key or (isinstance(term, Iri) and _NOT_DATA.search(term.value)):
            return False
        with contextlib.suppress(
            NoAnswer
        ):  # a class that has no members is in the data all the same
            return not self._facts.has(term, "entity" if use.role == "class" else use.role)
        return False

    def _nearest(self, use: Use, proved: Node | None, is_aside: bool) -> str | None:
        taken = {each.term for each in self._own}
        same_role = [each for each in self._in_key if each.role == use.role]
        unused = list(dict.fromkeys(each.term for each in same_role if each.term not in taken))
        if term := proved or _closest(use.term, unused):
            return f"the key uses {self._spell(term)}"
        if term := _closest(use.term, self._names_in_key(use)) or _closest(
            use.term, self._real_terms(use)
        ):
            return f"the nearest is {self._spell(term)}"
        if unused and not is_aside:  # the key may well do without an OPTIONAL or a negation
            return f"the key uses {', '.join(map(self._spell, unused[:_MOST_NAMED]))}"
        return None

    def _names_in_key(self, use: Use) -> list[Node]:
        """For an absent literal, return the literals of the things that the key names by IRI."""
        things = {str(each.term) for each in self._in_key if each.role == "entity"}
        if use.role != "literal" or not 0 < len(things) <= _LONGEST_LIST:
            return []
        patterns = (f"{thing} ?p ?term FILTER(isLiteral(?term))" for thing in sorted(things))
        return self._terms(*patterns)

    def _real_terms(self, use: Use) -> list[Node]:
        clause = use.clause
        predicate = "/".join(map(str, clause.path)) if isinstance(clause, Triple) else "?p"
        words = re.findall(r"[^\W_]{3,}", own_name(use.term).lower())
        stem = Literal(max(words, key=len, default="")[:6])
        like = f"FILTER(CONTAINS(LCASE(STR(?term)), {stem}))"
        is_subject = isinstance(clause, Triple) and clause.subject == use.term
        if use.role in _EVERY:
            return self._terms(sampled(_EVERY[use.role]))
        value = f"?term {predicate} ?o" if is_subject else f"?s {predicate} ?term"
        return self._terms(f"{sampled(value)} {like}")

    def _terms(self, *patterns: str) -> list[Node]:
        pattern = self._facts.anywhere(" UNION ".join(f"{{ {each} }}" for each in patterns))
        with contextlib.suppress(NoAnswer):
            terms = self._facts.distinct("?term", pattern, _MOST_LISTED)
            return [constant(term) for term in terms if term.kind != "bnode"]
        return []


def _closest(term: Node, others: Iterable[Node]) -> Node | None:
    best = max(others, key=lambda other: likeness(term, other), default=None)
    return best if best and likeness(term, best) >= _ALIKE else None
