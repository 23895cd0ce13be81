"""The nodes of a query's tree.

Nodes are immutable, and are equal if they say the same: a prefixed name equals its IRI, and
``$x`` equals ``?x``. ``str(node)`` is SPARQL on one line with every IRI in full, so a node of
one query fits into any other.
"""

import functools
import re
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import replace
from typing import Any
from typing import ClassVar
from typing import NamedTuple
from typing import Self
from typing import TypeVar
from urllib.parse import unquote

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Term
from pytest_okn.core.table import format_term
from pytest_okn.query.lexer import string_literal

NodeT = TypeVar("NodeT", bound="Node")
Write = Callable[["Node"], str]

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
AGGREGATES = frozenset({"COUNT", "SUM", "AVG", "MIN", "MAX", "SAMPLE", "GROUP_CONCAT"})
NEGATIONS = ("MINUS", "FILTER NOT EXISTS")
# From the operators that bind most loosely to those that bind most tightly.
OPERATORS = (
    ("||",),
    ("&&",),
    ("<=", ">=", "!=", "=", "<", ">", "IN", "NOT IN"),
    ("+", "-"),
    ("*", "/"),
)


class Span(NamedTuple):
    """A stretch of a query's text: ``text[start:end]``."""

    start: int
    end: int


class Node:
    """A part of a query. Only a node that was parsed has a span and a parent."""

    __match_args__: ClassVar[tuple[str, ...]]
    span: Span | None = None
    parent: "Node | None" = None

    def sparql(self, write: Write) -> str:
        """Return the node's text, with ``write`` giving the text of each of its children."""
        raise NotImplementedError

    def __str__(self) -> str:
        return self.sparql(str)

    def children(self) -> list["Node"]:
        """Return the nodes directly inside this one, in the order of its fields."""
        found: list[Node] = []
        for name in self.__match_args__:
            _gather(getattr(self, name), found)
        return found

    @functools.cached_property
    def nodes(self) -> list["Node"]:
        """This node and every node inside it, each before its children."""
        found: list[Node] = []
        waiting: list[Node] = [self]
        while waiting:
            found.append(node := waiting.pop())
            waiting += reversed(node.children())
        return found

    def find_all(self, kind: type[NodeT]) -> list[NodeT]:
        """Return the nodes of that class at any depth, this one included."""
        return [node for node in self.nodes if isinstance(node, kind)]

    def ancestors(self) -> Iterator["Node"]:
        """Yield the nodes around this one, from the nearest outwards."""
        node = self.parent
        while node:
            yield node
            node = node.parent

    def substituted(self, terms: Mapping[Any, "Node"]) -> Self:
        """Return a copy in which each term that is a key of ``terms`` is replaced by its value."""
        if isinstance(self, Atom):
            return terms.get(self, self)  # type: ignore[return-value]
        fields = (_substituted(getattr(self, name), terms) for name in self.__match_args__)
        return type(self)(*fields)

    @property
    def variables(self) -> list["Var"]:
        """The distinct variables in this node. A sub-select gives only those it selects."""
        return list(dict.fromkeys(each for child in self.children() for each in child.variables))

    @property
    def constants(self) -> list["Iri | Literal"]:
        """The IRIs and literals inside, but no function's name."""
        return [each for child in self.children() for each in child.constants]

    def calls(self, *names: str) -> list["FunctionCall"]:
        """Return the calls, at any depth, of the functions with these keywords or IRIs."""
        return [call for call in self.find_all(FunctionCall) if call.name in names]

    @property
    def groups(self) -> list["Group"]:
        """The groups around this node, from the nearest outwards."""
        return [each for each in self.ancestors() if isinstance(each, Group)]

    def is_within(self, *keywords: str) -> bool:
        """Return whether a group with one of these keywords is around this node."""
        return any(group.keyword in keywords for group in self.groups)

    @property
    def select(self) -> "Select":
        """The innermost query or sub-select around this node."""
        return next(each for each in self.ancestors() if isinstance(each, Select))

    @property
    def graph(self) -> "Node | None":
        """The IRI or variable of the innermost GRAPH around this node."""
        return next((group.name for group in self.groups if group.keyword == "GRAPH"), None)

    @property
    def is_required(self) -> bool:
        """Whether every solution must satisfy this clause: no OPTIONAL or UNION is around it."""
        return all(
            (group.is_plain or group.keyword == "FILTER EXISTS") and not group.is_branch
            for group in self.groups
        )

    def in_its_graph(self) -> "Node":
        """Return a copy of this clause that reads the same graph wherever it is put."""
        copy = self.substituted({})
        if not self.graph or isinstance(self, Filter | Bind | Values):
            return copy
        if isinstance(copy, Group) and not copy.is_plain:  # it must still see the rows around it
            return replace(copy, clauses=(Group(copy.clauses, "GRAPH", self.graph),))
        return Group((copy,), "GRAPH", self.graph)


def _gather(value: object, found: list[Node]) -> None:
    if isinstance(value, Node):
        found.append(value)
    elif isinstance(value, tuple):
        for each in value:
            _gather(each, found)


def _substituted(value: object, terms: Mapping[Any, Node]) -> object:
    if isinstance(value, tuple):
        return tuple(_substituted(each, terms) for each in value)
    return value.substituted(terms) if isinstance(value, Node) else value


def _spaced(*parts: str) -> str:
    return " ".join(filter(None, parts))


class Atom(Node):
    """A variable, an IRI, a literal or a blank node."""

    def children(self) -> list[Node]:
        return []


@dataclass(frozen=True)
class Var(Atom):
    name: str  # without its question mark

    def sparql(self, write: Write) -> str:
        return f"?{self.name}"

    @property
    def variables(self) -> list["Var"]:
        return [self]


@dataclass(frozen=True)
class Iri(Atom):
    value: str
    is_prefixed: bool = False  # its prefix is not declared, so ``value`` is the name as written

    def sparql(self, write: Write) -> str:
        return self.value if self.is_prefixed else f"<{self.value}>"

    @property
    def constants(self) -> list["Iri | Literal"]:
        return [self]

    @property
    def local_name(self) -> str:
        """The last part of the IRI: ``label`` for rdfs:label."""
        return unquote(re.split("[/#:]", self.value.rstrip("/#"))[-1])

    @property
    def namespace(self) -> str:
        """The IRI without its local identifier: obo:GO_ is one namespace, and obo:HP_ another."""
        found = re.match(r".*[_:](?=[0-9]+$)|.*[/#:]", self.value)
        return found[0] if found else ""


RDF_TYPE = Iri(f"{RDF}type")
SUBCLASS_OF = Iri(f"{RDFS}subClassOf")


@dataclass(frozen=True)
class Literal(Atom):
    value: str
    datatype: Iri | None = None
    language: str | None = None

    def sparql(self, write: Write) -> str:
        if self.is_bare:
            return self.value
        suffix = f"^^{write(self.datatype)}" if self.datatype else ""
        return string_literal(self.value) + (f"@{self.language}" if self.language else suffix)

    @property
    def constants(self) -> list["Iri | Literal"]:
        return [self]

    @property
    def is_bare(self) -> bool:
        """Whether it is a number or a boolean that SPARQL writes without quotes."""
        datatype = self.datatype.value if self.datatype else None
        return format_term(Term("literal", self.value, datatype)) == self.value


@dataclass(frozen=True)
class Blank(Atom):
    label: str
    is_anonymous: bool = False  # written as brackets or a list, so the label is made up

    def sparql(self, write: Write) -> str:
        return f"_:{self.label}"


def constant(term: Term) -> Iri | Literal:
    """Return the node for an IRI or a literal from a result, to put into another query."""
    if term.kind == "iri":
        return Iri(term.value)
    return Literal(term.value, Iri(term.datatype) if term.datatype else None, term.language)


@dataclass(frozen=True)
class TripleTerm(Node):
    """SPARQL 1.2's ``<<( s p o )>>``."""

    terms: tuple[Node, Node, Node]

    def sparql(self, write: Write) -> str:
        return f"<<( {' '.join(map(write, self.terms))} )>>"


@dataclass(frozen=True)
class Opaque(Node):
    """Text that the parser could not read, such as an engine's own syntax, with its terms."""

    parts: tuple[str | Node, ...]

    def sparql(self, write: Write) -> str:
        return "".join(part if isinstance(part, str) else write(part) for part in self.parts)


@dataclass(frozen=True)
class FunctionCall(Node):
    function: str | Iri  # a keyword is in upper case
    arguments: tuple[Node, ...] = ()  # none for COUNT(*)
    is_distinct: bool = False
    separator: Node | None = None  # of a GROUP_CONCAT

    def sparql(self, write: Write) -> str:
        name = self.function if isinstance(self.function, str) else write(self.function)
        arguments = ", ".join(map(write, self.arguments)) or "*" * (name == "COUNT")
        separator = f"; SEPARATOR={write(self.separator)}" if self.separator else ""
        return f"{name}({'DISTINCT ' * self.is_distinct}{arguments}{separator})"

    @property
    def name(self) -> str:
        """The function's keyword or IRI."""
        return self.function if isinstance(self.function, str) else self.function.value

    @property
    def constants(self) -> list[Iri | Literal]:
        return [each for argument in self.arguments for each in argument.constants]


def cast(datatype: str, value: Node) -> FunctionCall:
    """Return the call that casts ``value`` to an XSD datatype, such as ``decimal``."""
    return FunctionCall(Iri(XSD + datatype), (value,))


@dataclass(frozen=True)
class Operation(Node):
    """An operator and its operands. A chain of ``&&`` or of ``||`` is one operation."""

    operator: str
    operands: tuple[Node, ...]  # for IN, the value and then the list

    def sparql(self, write: Write) -> str:
        def operand(node: Node) -> str:
            is_looser = isinstance(node, Operation) and node.precedence <= self.precedence
            return f"({write(node)})" if is_looser else write(node)

        first, *others = self.operands
        if self.operator.endswith("IN"):
            return f"{operand(first)} {self.operator} ({', '.join(map(write, others))})"
        if not others:
            return self.operator + (f"({write(first)})" if _is_signed(first) else operand(first))
        return f" {self.operator} ".join(map(operand, self.operands))

    @property
    def precedence(self) -> int:
        """How tightly the operator binds: 0 for ``||``, and most for one with a single operand."""
        if len(self.operands) == 1 and not self.operator.endswith("IN"):
            return len(OPERATORS)
        return next(at for at, level in enumerate(OPERATORS) if self.operator in level)


def _is_signed(node: Node) -> bool:
    """Return whether a sign in front of ``node`` would be read as a part of it."""
    return isinstance(node, Literal) and node.is_bare


def bracketed(expression: Node, write: Write) -> str:
    """Write an expression for a place that takes only a variable, a call or brackets."""
    return write(expression) if isinstance(expression, Var) else f"({write(expression)})"


@dataclass(frozen=True)
class Step(Node):
    """One element of a property path, such as ``^rdfs:subClassOf*``."""

    link: Node  # an IRI, a variable or a choice
    is_inverse: bool = False
    modifier: str = ""

    def sparql(self, write: Write) -> str:
        return f"{'^' * self.is_inverse}{write(self.link)}{self.modifier}"

    def reversed(self) -> "Step":
        """Return the step that leads the other way."""
        return replace(self, is_inverse=not self.is_inverse)


PropertyPath = tuple[Step, ...]


def backwards(path: PropertyPath) -> PropertyPath:
    """Return the path that leads from the end of ``path`` to its start."""
    return tuple(step.reversed() for step in reversed(path))


@dataclass(frozen=True)
class PathChoice(Node):
    """Paths in brackets: ``(a|b/c)``, ``(a/b)``, or with ``is_negated``, ``!(a|b)``."""

    paths: tuple[PropertyPath, ...]
    is_negated: bool = False

    def sparql(self, write: Write) -> str:
        paths = "|".join("/".join(map(write, path)) for path in self.paths)
        return f"{'!' * self.is_negated}({paths})"


@dataclass(frozen=True)
class Triple(Node):
    """A triple pattern. Those written with ``;``, ``,`` or brackets each become one."""

    subject: Node
    path: PropertyPath
    object: Node
    option: Opaque | None = None  # Virtuoso's OPTION (...)

    def sparql(self, write: Write) -> str:
        path, option = "/".join(map(write, self.path)), write(self.option) if self.option else ""
        return _spaced(write(self.subject), path, write(self.object), option, ".")

    def reversed(self) -> "Triple":
        """Return the pattern with its subject and its object swapped."""
        return replace(self, subject=self.object, object=self.subject)

    @property
    def predicates(self) -> list[Iri]:
        """The IRIs in the path."""
        return [iri for step in self.path for iri in step.find_all(Iri)]


@dataclass(frozen=True)
class Filter(Node):
    expression: Node

    def sparql(self, write: Write) -> str:
        return f"FILTER({write(self.expression)})"


@dataclass(frozen=True)
class Bind(Node):
    expression: Node
    variable: Node

    def sparql(self, write: Write) -> str:
        return f"BIND({write(self.expression)} AS {write(self.variable)})"


@dataclass(frozen=True)
class Values(Node):
    names: tuple[Node, ...]
    rows: tuple[tuple[Node | None, ...], ...]  # None is UNDEF

    @classmethod
    def of(cls, variable: Node, terms: Iterable[Node]) -> Self:
        """Return the list that binds one variable to each of ``terms``."""
        return cls((variable,), tuple((term,) for term in terms))

    def sparql(self, write: Write) -> str:
        def row(cells: Iterable[Node | None]) -> str:
            text = " ".join(write(cell) if cell else "UNDEF" for cell in cells)
            return text if len(self.names) == 1 else f"({text})"

        return _spaced("VALUES", row(self.names), "{", *map(row, self.rows), "}")


@dataclass(frozen=True)
class Group(Node):
    """Clauses in braces, with the keyword before them.

    That is WHERE, OPTIONAL, MINUS, GRAPH, SERVICE, SERVICE SILENT, LATERAL, FILTER EXISTS, FILTER
    NOT EXISTS or nothing. Inside a larger expression, it is EXISTS or NOT EXISTS.
    """

    clauses: tuple[Node, ...]
    keyword: str = ""
    name: Node | None = None  # of the graph or the service

    def sparql(self, write: Write) -> str:
        is_alone = len(self.clauses) == 1
        clauses = (write(each) if is_alone else as_clause(each, write) for each in self.clauses)
        return _spaced(self.keyword, write(self.name) if self.name else "", "{", *clauses, "}")

    @property
    def is_plain(self) -> bool:
        """Whether this is a bare, WHERE or GRAPH group, unlike OPTIONAL or MINUS.

        The clauses of such a group must match, just as those around it must.
        """
        return self.keyword in ("", "WHERE", "GRAPH")

    @property
    def is_branch(self) -> bool:
        """Whether it is one side of a UNION."""
        return isinstance(self.parent, Union)

    @property
    def is_negation(self) -> bool:
        return self.keyword in NEGATIONS

    @property
    def is_service(self) -> bool:
        return self.keyword.startswith("SERVICE")


def as_clause(node: Node, write: Write) -> str:
    """Write a node for a place beside other clauses, where a sub-select needs braces."""
    if (text := write(node)) and isinstance(node, Select):
        return f"{{ {text} }}"
    return f"{text} ." if text and isinstance(node, Opaque) else text


@dataclass(frozen=True)
class Union(Node):
    branches: tuple[Group, ...]

    def sparql(self, write: Write) -> str:
        return " UNION ".join(filter(None, map(write, self.branches)))


@dataclass(frozen=True)
class Column(Node):
    """What a query selects or groups by: ``?x``, or ``(expression AS ?x)``."""

    variable: Var
    expression: Node | None = None

    def sparql(self, write: Write) -> str:
        if not self.expression:
            return write(self.variable)
        if not self.variable.name:  # Virtuoso takes SELECT COUNT(?x), and names the column itself
            return write(self.expression)
        return f"({write(self.expression)} AS {write(self.variable)})"


@dataclass(frozen=True)
class SortKey(Node):
    expression: Node
    direction: str = ""  # ASC or DESC, if it is written

    def sparql(self, write: Write) -> str:
        if self.direction:
            return f"{self.direction}({write(self.expression)})"
        return bracketed(self.expression, write)

    @property
    def is_descending(self) -> bool:
        return self.direction == "DESC"


@dataclass(frozen=True)
class From(Node):
    name: Node
    is_named: bool = False

    def sparql(self, write: Write) -> str:
        return _spaced("FROM", "NAMED" * self.is_named, write(self.name))


@dataclass(frozen=True)
class Select(Node):
    """A SELECT or an ASK, or a sub-select without its braces."""

    columns: tuple[Column, ...] = ()  # empty for ASK and for SELECT *
    dataset: tuple[From, ...] = ()
    where: Group = Group((), "WHERE")
    group_by: tuple[Node, ...] = ()
    having: tuple[Node, ...] = ()
    order_by: tuple[SortKey, ...] = ()
    limit: int | None = None
    offset: int = 0
    values: Values | None = None  # after all the rest
    rest: Opaque | None = None  # whatever follows that could not be read
    form: str = "SELECT"  # or ASK, SELECT DISTINCT, SELECT REDUCED

    def sparql(self, write: Write) -> str:
        modifiers = (self.modifier(name, write) for name in MODIFIERS)
        body, ending = (*self.dataset, self.where), filter(None, (self.values, self.rest))
        return _spaced(self.head(write), *map(write, body), *modifiers, *map(write, ending))

    def head(self, write: Write = str) -> str:
        """Return the text up to the dataset, such as ``SELECT DISTINCT ?x``."""
        return _spaced(self.form, " ".join(map(write, self.columns)) or "*" * (not self.is_ask))

    def modifier(self, name: str, write: Write = str) -> str:
        """Return the text of one of the ``MODIFIERS``, which is empty if the query lacks it."""
        value = getattr(self, name)
        if name in ("limit", "offset"):
            return f"{name.upper()} {value}" if value or (name, value) == ("limit", 0) else ""
        parts = (
            write(each) if isinstance(each, Column | SortKey) else bracketed(each, write)
            for each in value
        )
        if name == "having":  # which takes no bare variable
            parts = (f"({write(each)})" for each in value)
        return _spaced(name.upper().replace("_", " "), *parts) if value else ""

    @property
    def is_ask(self) -> bool:
        return self.form == "ASK"

    @property
    def is_distinct(self) -> bool:
        return self.form in ("SELECT DISTINCT", "SELECT REDUCED")

    @property
    def is_nested(self) -> bool:
        return self.parent is not None

    @property
    def is_cut(self) -> bool:
        """Whether it has a LIMIT or an OFFSET."""
        return self.limit is not None or self.offset > 0

    @property
    def can_run_alone(self) -> bool:
        """Whether this query is outside every EXISTS, NOT EXISTS and LATERAL.

        Inside one, a sub-select depends on the rows around it, so it cannot run alone.
        """
        return not any(g.keyword.endswith(("EXISTS", "LATERAL")) for g in self.groups)

    @property
    def variables(self) -> list[Var]:
        return [column.variable for column in self.columns] or super().variables

    @property
    def aggregates(self) -> list[FunctionCall]:
        """The aggregates that this query computes itself, and not in a sub-select."""
        parts = (*self.columns, *self.having, *self.order_by)
        return [call for part in parts for call in part.calls(*AGGREGATES)]

    @functools.cached_property
    def clauses(self) -> list[Node]:
        """The pattern's clauses at any depth, each before those inside it.

        What is inside a SERVICE is about another endpoint's data, and is left out.
        """
        return list(_clauses_in(self))

    @property
    def triples(self) -> list[Triple]:
        """The triple patterns among ``clauses``."""
        return [each for each in self.clauses if isinstance(each, Triple)]

    @property
    def selects(self) -> list["Select"]:
        """This query, and the sub-selects among its ``clauses``."""
        return [self, *(each for each in self.clauses if isinstance(each, Select))]


MODIFIERS = ("group_by", "having", "order_by", "limit", "offset")


def _clauses_in(node: Node) -> Iterator[Node]:
    inner: tuple[Node, ...] = ()
    if isinstance(node, Select):
        inner = node.where.clauses
    elif isinstance(node, Union):
        inner = node.branches
    elif isinstance(node, Group) and not node.is_service:
        inner = node.clauses
    for each in inner:
        yield each
        yield from _clauses_in(each)
