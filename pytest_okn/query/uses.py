"""The IRIs and literals that a query names, and the part that each plays in it."""

import typing
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.core.table import INTEGER_TYPES
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import Filter
from pytest_okn.query.nodes import From
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Opaque
from pytest_okn.query.nodes import Operation
from pytest_okn.query.nodes import PathChoice
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.util.groups import grouped

TermRole = typing.Literal["predicate", "class", "entity", "literal", "graph"]

UNNAMED = "callret-"  # how Virtuoso's name for a column starts, if the query gives it none
_XPATH = "http://www.w3.org/2005/xpath-functions#"
ROUNDING = {"ROUND", f"{_XPATH}round", f"{_XPATH}round-half-to-even"}
_CUTTING = {"FLOOR", "CEIL", f"{_XPATH}floor", f"{_XPATH}ceiling"}


class Use(NamedTuple):
    """One place where a query names an IRI or a literal."""

    role: TermRole
    term: Iri | Literal
    clause: Node  # a triple, FILTER, BIND, VALUES, GRAPH, FROM or selected expression

    @property
    def must_occur(self) -> bool:
        """Whether the clause looks for the term in the data.

        ``?x = :a`` does, and so does a triple. A datatype, a threshold or ``?x != :a`` does not,
        and nor does a step that a path can do without, such as ``:p*``.
        """
        around = self.term.parent
        if isinstance(self.clause, Triple):
            steps = (each for each in self.term.ancestors() if isinstance(each, Step))
            return self.role != "predicate" or all(map(_must_be_taken, steps))
        if isinstance(around, Operation):
            return _picks(around, self.term)
        return around is self.clause and isinstance(around, Values | Bind | Group | From)


def uses(node: Node) -> Iterator[Use]:
    """Yield each IRI and literal in a query's patterns, in order, with its role and its clause.

    Those inside a SERVICE are left out.
    """
    if isinstance(node, Group) and node.is_service:
        return
    if isinstance(node, Triple):
        yield from (Use("predicate", iri, node) for iri in node.predicates)
        is_typed = node.path[0].link == RDF_TYPE and not node.path[0].is_inverse
        yield from (_value(term, node) for term in node.subject.constants)
        yield from (_value(term, node, is_class=is_typed) for term in node.object.constants)
        return
    if isinstance(node, Group | From) and isinstance(node.name, Iri):
        yield Use("graph", node.name, node)
    elif isinstance(node, Filter | Bind | Values | Column | Opaque):
        # An EXISTS inside an expression has clauses of its own.
        own = (each for each in node.constants if each.groups[:1] == node.groups[:1])
        yield from (_value(term, node) for term in own)
    for child in node.children():
        yield from uses(child)


def predicates(node: Node) -> list[Iri]:
    """Return the predicates in ``node`` at any depth, each as often as it is used."""
    return [use.term for use in uses(node) if use.role == "predicate" and isinstance(use.term, Iri)]


def names_and_strings(node: Node) -> list[Iri | Literal]:
    """Return the IRIs and literals in ``node``, but for its bare numbers and booleans."""
    return [each for each in node.constants if isinstance(each, Iri) or not each.is_bare]


def listed_terms(clause: Node) -> tuple[Var, list[Node]] | None:
    """Return the variable that a VALUES, BIND or FILTER fixes, and its allowed terms.

    Return None unless the clause limits one variable to a list of constants. A FILTER compares
    numbers and dates by value, so it counts only if all its terms are IRIs or strings.
    """
    pairs: Sequence[tuple[Node | None, Node | None]] = ()
    match clause:
        case Values(names=(name,)):
            pairs = [(name, row[0]) for row in clause.rows]
        case Bind():
            pairs = [(clause.variable, clause.expression)]
        case Filter(test):
            pairs = _equalities(test)
            datatypes = (each.datatype for _, each in pairs if isinstance(each, Literal))
            if any(each and each.local_name != "string" for each in datatypes):
                return None
    terms: list[Node] = [each for _, each in pairs if isinstance(each, Iri | Literal)]
    variable, *others = {name for name, _ in pairs} or [None]
    is_a_list = len(terms) == len(pairs) and not others
    return (variable, terms) if isinstance(variable, Var) and is_a_list else None


def _equalities(test: Node) -> list[tuple[Node | None, Node | None]]:
    """Return the (variable, term) pairs that a test made of ``=``, IN and ``||`` compares.

    Any other kind of test gives the pair ``(None, None)``.
    """
    match test:
        case Operation("||", alternatives):
            return [pair for each in alternatives for pair in _equalities(each)]
        case Operation("=", (term, Var() as name)):
            return [(name, term)]
        case Operation("=" | "IN", (name, *terms)):
            return [(name, term) for term in terms]
    return [(None, None)]


def formulas(node: Node) -> list[tuple[Node, Node]]:
    """Return each variable that a BIND or a column computes, at any depth, with its expression."""
    bindings: list[Bind | Column] = [*node.find_all(Bind), *node.find_all(Column)]
    return [(each.variable, each.expression) for each in bindings if each.expression]


def columns_where(
    query: Node, columns: Sequence[str], holds: Callable[[Node, Callable[[Node], bool]], bool]
) -> set[str]:
    """Return the columns that are computed by an expression for which ``holds`` is true.

    A variable is tested by the expressions that compute it. ``holds`` is given an expression, and a
    function that applies the whole test to a part of it.
    """
    expressions = grouped(formulas(query), lambda formula: formula[0])

    def test(node: Node, through: frozenset[Node] = frozenset()) -> bool:
        if isinstance(node, Var):
            own = () if node in through else expressions.get(node, ())
            return any(test(expression, through | {node}) for _, expression in own)
        return holds(node, lambda part: test(part, through))

    return {name for name in columns if test(Var("" if name.startswith(UNNAMED) else name))}


def roundings(node: Node) -> list[FunctionCall]:
    """Return the calls that round a number, cut it, or cast it to an integer."""
    return node.calls(*ROUNDING, *_CUTTING, *INTEGER_TYPES)


def _value(term: Iri | Literal, clause: Node, *, is_class: bool = False) -> Use:
    if isinstance(term, Literal):
        return Use("literal", term, clause)
    return Use("class" if is_class else "entity", term, clause)


def _must_be_taken(step: Step) -> bool:
    is_choice = isinstance(step.link, PathChoice) and (step.link.paths[1:] or step.link.is_negated)
    return step.modifier in ("", "+") and not is_choice


def _picks(test: Operation, term: Node) -> bool:
    """Return whether ``test`` is ``?x = term`` or ``?x IN (term, ...)``, and is not negated."""
    is_negated = any(isinstance(n, Operation) and n.operator == "!" for n in test.ancestors())
    others = [each for each in test.operands if each is not term]
    return test.operator in ("=", "IN") and isinstance(others[0], Var) and not is_negated
