"""Queries about a template's term: what lies below it, what its label names, what is like it.

They read the graphs that the template reads, and follow the hierarchy that it follows.
"""

import functools
import itertools
from collections.abc import Collection
from collections.abc import Sequence
from dataclasses import replace

from pytest_okn.core.table import XSD
from pytest_okn.graph.facts import EVERY_GRAPH
from pytest_okn.graph.facts import in_graphs
from pytest_okn.graph.facts import may_name
from pytest_okn.graph.facts import usual_spellings
from pytest_okn.kinds.rows.cases.parameters import parameters
from pytest_okn.kinds.rows.cases.template import Template
from pytest_okn.query.lexer import string_literal
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import SUBCLASS_OF
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import in_scopes_of
from pytest_okn.query.tree import parse

_ROOT, _TERM = Var("root"), Var("term")
_MOST_NAMESAKES = 10
_MOST_ALIKE = 5000  # Virtuoso sorts no more than 10,000


class Lookups:
    """Writes the queries about one template's term."""

    def __init__(self, template: Template, *, is_tier: bool) -> None:
        tree = parse(template.query)
        self._tree = tree.spelt_out() if isinstance(tree.root, Select) else Tree("SELECT * {}")
        self._terms = [Var(each.variable[1:]) for each in template.terms]
        found = parameters(template.query, template.placeholders)
        self._texts = {Var(each.variable[1:]) for each in found if each.is_text}
        self._is_tier = is_tier
        self._triples = self._tree.query.triples

    @functools.cached_property
    def subtree(self) -> str | None:
        """A query for the descendants of the template's term, with the parameter still unfilled.

        It follows the same hierarchy as the key. If the key follows none, an -expand or -exact
        record with an IRI parameter uses ``rdfs:subClassOf*``, and any other gets None.
        """
        for term in self._terms:
            if found := self._expansion(self._names_for(term), term):
                return self._select("?below", found)
        if self._is_tier and self._terms:
            return self._select("?below", self._anywhere(f"?below {SUBCLASS_OF}* {self._terms[0]}"))
        return self._subtree_by_label()

    def _subtree_by_label(self) -> str | None:
        """Return a query for the descendants of a term that the key finds by its label, or None.

        Such a key has a pattern like ``?term rdfs:label ?_label``.
        """
        for triple in self._triples:
            if triple.object in self._texts:
                *before, naming = triple.path
                if before and _expands(before[-1]):
                    found: Node | None = _below(_ROOT, before[-1], triple)
                else:
                    found = None if before else self._expansion({triple.subject}, _ROOT)
                if found:
                    root = in_scopes_of(triple, Triple(_ROOT, (naming,), triple.object))
                    return self._select("?below", f"{{ SELECT ?root {{ {root} }} }}", found)
        return None

    def _expansion(self, names: Collection[Node], root: Var) -> Node | None:
        """Return a pattern that binds ``?below`` to ``root`` and all its descendants.

        It uses the path by which the key's query descends a hierarchy from one of the nodes
        ``names``. Return None if the query has no such path.
        """
        for triple in self._triples:
            ends = (triple.object, triple.path[-1]), (triple.subject, triple.path[0].reversed())
            for end, step in ends:
                if end in names and _expands(step):
                    return _below(root, step, triple)
        return None

    def _names_for(self, term: Var) -> set[Var]:
        """Return the variable ``term``, and those to which a VALUES or a BIND passes its value."""
        given = (c.variables for c in self._tree.query.clauses if isinstance(c, Values | Bind))
        return {term}.union(*(names for names in given if term in names))

    def named(self, label: str) -> str:
        """Return a query for the things named ``label``, in any usual letter case."""
        labels = [str(each) for each in usual_spellings(label)]
        labels += [f"{each}^^<{XSD}string>" for each in labels if each.endswith('"')]
        # Not VALUES, which beside a variable predicate makes QLever scan the graph.
        pattern = self._anywhere(" UNION ".join(f"{{ ?thing ?naming {each} }}" for each in labels))
        query = self._select("?thing ?naming", pattern, f"FILTER({may_name('?naming')})")
        return f"{query} ORDER BY ?thing LIMIT {_MOST_NAMESAKES}"

    @functools.cached_property
    def _roles(self) -> list[Node]:
        """Two patterns for each of the key's predicates: ``?term`` as subject, and as object."""
        patterns = (
            in_scopes_of(triple, Triple(subject, (Step(step.link),), value))
            for triple in self._triples
            for step in triple.path
            if not isinstance(step.link, Var)
            for subject, value in itertools.permutations((Var("other"), _TERM))
        )
        return list(dict.fromkeys(patterns))

    def roles_of(self, example: str) -> str:
        """Return a query for the indexes of the ``_roles`` patterns that the IRI ``example`` fits.

        Each pattern puts it as the subject or the object of one of the key's predicates.
        """
        in_place = {_TERM: Iri(example)}
        branches = (
            f"{{ SELECT ({number} AS ?role) {{ {role.substituted(in_place)} }} LIMIT 1 }}"
            for number, role in enumerate(self._roles)
        )
        return self._select("?role", " UNION ".join(branches))

    def description_of(self, example: str) -> str:
        """Return a query for the types and names of the IRI ``example``, with their predicates."""
        pattern = self._anywhere(f"<{example}> ?predicate ?value")
        wanted = f"FILTER (?predicate = {RDF_TYPE} || {may_name('?predicate')})"
        return self._select("?predicate ?value", pattern, wanted)

    def alike(
        self,
        example: str,
        roles: Sequence[int],
        types: Sequence[str],
        naming: str | None,
        seed: int,
    ) -> str:
        """Return a query for a sample, fixed by ``seed``, of terms like the IRI ``example``.

        They are in its namespace, have one of ``types`` if any are given, and fit the patterns in
        ``_roles`` whose indexes are ``roles``. ``naming`` is the predicate of their labels.
        """
        namespace = Iri(example).namespace
        is_near = f"FILTER (isIRI(?term) && STRSTARTS(STR(?term), {string_literal(namespace)}))"
        patterns = [str(self._roles[number]) for number in roles]
        if types:
            listed = " ".join(f"<{each}>" for each in types)
            patterns.append(self._anywhere(f"VALUES ?type {{ {listed} }} ?term a ?type"))
        clauses = [f"{{ SELECT DISTINCT ?term {{ {each} }} }}" for each in patterns]
        clauses.append(is_near)  # outside, where it reads each term once and not each triple
        if naming:
            clauses.append(self._anywhere(f"?term <{naming}> ?label"))
            clauses.append('FILTER (LANG(?label) = "" || LANGMATCHES(LANG(?label), "en"))')
        query = self._select("?term ?label" if naming else "?term", *clauses)
        return f'{query} ORDER BY MD5(CONCAT("{seed}", STR(?term))) LIMIT {_MOST_ALIKE}'

    def _anywhere(self, pattern: str) -> str:
        return in_graphs(pattern, [triple.graph for triple in self._triples] or EVERY_GRAPH)

    def _select(self, columns: str, *clauses: Node | str) -> str:
        return self._tree.asking(f"DISTINCT {columns}", *clauses)


def _expands(step: Step) -> bool:
    return step.modifier in ("*", "+") or step.link == SUBCLASS_OF


def _below(root: Var, step: Step, place: Triple) -> Node:
    """Return the pattern ``?below step* root``, in the graph that the triple ``place`` reads."""
    return in_scopes_of(place, Triple(Var("below"), (replace(step, modifier="*"),), root))
