"""Queries about a template's term: what lies below it, what its label names, what is like it.

They read the graphs that the template reads, and follow the hierarchy that it follows.
"""

import functools
import re
from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.core.table import XSD
from pytest_okn.kinds.rows.cases.parameters import literal
from pytest_okn.kinds.rows.cases.parameters import parameters
from pytest_okn.kinds.rows.cases.template import Template
from pytest_okn.sparql.labels import NAMING
from pytest_okn.sparql.outline import Unreadable
from pytest_okn.sparql.patterns import RDF_TYPE
from pytest_okn.sparql.patterns import Line
from pytest_okn.sparql.patterns import Query
from pytest_okn.sparql.patterns import Step
from pytest_okn.sparql.patterns import Triple
from pytest_okn.sparql.patterns import renamed
from pytest_okn.sparql.patterns import variables

_SUBCLASS_OF = "<http://www.w3.org/2000/01/rdf-schema#subClassOf>"
_NAMING_OR_SYNONYM = f"{NAMING}|[/#](altLabel|hasExactSynonym)$"
_NAMESPACE = re.compile(r".*[_:](?=[0-9]+$)|.*[/#:]")  # obo:GO_ is one, and obo:HP_ another
_MOST_NAMESAKES = 10
_MOST_ALIKE = 5000  # Virtuoso sorts no more than 10,000


class Lookups:
    def __init__(self, template: Template, *, is_tier: bool) -> None:
        from pytest_okn.sparql.reader import read_query  # rdflib is slow to import

        try:
            self._query = read_query(template.query)
        except Unreadable:
            self._query = Query("SELECT *", ())
        self._terms = [f"?{each.variable[1:]}" for each in template.terms]
        found = parameters(template.query, template.placeholders)
        self._texts = {f"?{each.variable[1:]}" for each in found if each.is_text}
        self._is_tier = is_tier
        self._triples = [
            (each.graph, each.clause)
            for each in self._query.placed
            if isinstance(each.clause, Triple)
        ]

    @functools.cached_property
    def subtree(self) -> str | None:
        """A template query for all that lies below the term; None if the key expands nothing."""
        for term in self._terms:
            if found := self._expansion(self._names_for(term), term):
                return self._select("?below", found)
        if self._is_tier and self._terms:
            return self._select(
                "?below", self._anywhere(f"?below {_SUBCLASS_OF}* {self._terms[0]}")
            )
        return self._subtree_by_label()

    def _subtree_by_label(self) -> str | None:
        """For a key that finds its term by name, as in ``?term rdfs:label ?_label``."""
        for graph, triple in self._triples:
            if triple.object in self._texts:
                *before, naming = triple.path
                if before and _expands(before[-1]):
                    found: str | None = _in(graph, _below("?root", before[-1]))
                else:
                    found = None if before else self._expansion({triple.subject}, "?root")
                if found:
                    root = _in(graph, f"?root {naming} {triple.object}")
                    return self._select("?below", f"{{ SELECT ?root {{ {root} }} }}", found)
        return None

    def _expansion(self, names: set[str], root: str) -> str | None:
        """The key's path down from one of ``names``, as a pattern from ``root`` to ``?below``."""
        for graph, triple in self._triples:
            ends = (triple.object, triple.path[-1]), (triple.subject, triple.path[0].reversed())
            for end, step in ends:
                if end in names and _expands(step):
                    return _in(graph, _below(root, step))
        return None

    def _names_for(self, term: str) -> set[str]:
        """The parameter, and the variables to which a VALUES or a BIND hands it."""
        lines = (each.clause for each in self._query.placed if isinstance(each.clause, Line))
        given = (variables(line) for line in lines if line.keyword in ("VALUES", "BIND"))
        return {term}.union(*(names for names in given if term in names))

    def named(self, label: str) -> str:
        """The things with that label or synonym, in its usual spellings. A scan costs too much."""
        first, rest = label[:1], label[1:]
        spellings = {label, label.lower(), label.upper(), label.title(), label.capitalize()}
        spellings |= {first.lower() + rest, first.upper() + rest}
        suffixes = "", "@en", f"^^<{XSD}string>"
        # Not VALUES, which beside a variable predicate makes QLever scan the graph.
        labels = (literal(each) + end for each in sorted(spellings) for end in suffixes)
        pattern = self._anywhere(" UNION ".join(f"{{ ?thing ?naming {each} }}" for each in labels))
        is_name = f'FILTER (REGEX(STR(?naming), "{_NAMING_OR_SYNONYM}", "i"))'
        return f"{self._select('?thing', pattern, is_name)} ORDER BY ?thing LIMIT {_MOST_NAMESAKES}"

    @functools.cached_property
    def _roles(self) -> list[str]:
        """A pattern for each way in which the key's predicates could touch a ``?term``."""

        def patterns() -> Iterator[str]:
            for graph, triple in self._triples:
                for step in triple.path:
                    if not step.name.startswith("?"):
                        yield _in(graph, f"?other {step.name} ?term")
                        yield _in(graph, f"?term {step.name} ?other")

        return list(dict.fromkeys(patterns()))

    def roles_of(self, example: str) -> str:
        """The number of each role that the example plays."""
        in_place = {"?term": f"<{example}>"}
        branches = (
            f"{{ SELECT ({number} AS ?role) {{ {renamed(role, in_place)} }} LIMIT 1 }}"
            for number, role in enumerate(self._roles)
        )
        return self._select("?role", " UNION ".join(branches))

    def description_of(self, example: str) -> str:
        """The example's types, and each predicate that names it, with the name."""
        pattern = self._anywhere(f"<{example}> ?predicate ?value")
        wanted = f'FILTER (?predicate = {RDF_TYPE} || REGEX(STR(?predicate), "{NAMING}", "i"))'
        return self._select("?predicate ?value", pattern, wanted)

    def alike(
        self,
        example: str,
        roles: Sequence[int],
        types: Sequence[str],
        naming: str | None,
        seed: int,
    ) -> str:
        """A seeded sample of the terms in the example's namespace that are used as it is."""
        namespace = next(iter(_NAMESPACE.findall(example)))
        is_near = f"FILTER (isIRI(?term) && STRSTARTS(STR(?term), {literal(namespace)}))"
        patterns = [self._roles[number] for number in roles]
        if types:
            listed = " ".join(f"<{each}>" for each in types)
            patterns.append(self._anywhere(f"VALUES ?type {{ {listed} }} ?term a ?type"))
        clauses = [f"{{ SELECT DISTINCT ?term {{ {each} {is_near} }} }}" for each in patterns]
        if naming:
            clauses.append(self._anywhere(f"?term <{naming}> ?label"))
            clauses.append('FILTER (LANG(?label) = "" || LANGMATCHES(LANG(?label), "en"))')
        query = self._select("?term ?label" if naming else "?term", *clauses)
        return f'{query} ORDER BY MD5(CONCAT("{seed}", STR(?term))) LIMIT {_MOST_ALIKE}'

    def _anywhere(self, pattern: str) -> str:
        graphs = dict.fromkeys(graph for graph, _ in self._triples) or [None, "GRAPH ?graph"]
        return "{ " + " UNION ".join(f"{{ {_in(graph, pattern)} }}" for graph in graphs) + " }"

    def _select(self, columns: str, *clauses: str) -> str:
        return self._query.asking(f"DISTINCT {columns}", clauses)


def _in(graph: str | None, pattern: str) -> str:
    return f"{graph} {{ {pattern} }}" if graph else f"{pattern} ."


def _expands(step: Step) -> bool:
    return step.modifier in ("*", "+") or step.name == _SUBCLASS_OF


def _below(root: str, step: Step) -> str:
    return f"?below {step._replace(modifier='*')} {root}"
