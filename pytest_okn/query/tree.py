"""A parsed query, and edits of it that leave the rest of its text as it was.

>>> tree = parse("SELECT ?x { ?x :knows :ann } # people")
>>> (triple,) = tree.find_all(Triple)
>>> tree.replace(triple, triple.reversed()).text
'SELECT ?x { :ann :knows ?x . } # people'
"""

import contextlib
import functools
import itertools
from collections.abc import Iterable
from collections.abc import Mapping
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pytest_okn.query.lexer import with_code_points_decoded
from pytest_okn.query.nodes import AGGREGATES
from pytest_okn.query.nodes import Atom
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Blank
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import Filter
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import NodeT
from pytest_okn.query.nodes import Opaque
from pytest_okn.query.nodes import Operation
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import SortKey
from pytest_okn.query.nodes import Span
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Union
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import as_clause
from pytest_okn.query.parser import Mismatch
from pytest_okn.query.parser import Parser
from pytest_okn.query.prefixes import Prefixes
from pytest_okn.util.text import one_line

# A node, and what takes its place. A clause may give way to any number of others.
Replacement = tuple[Node, Sequence[Node]]

NAMED_BLANK = "okn_blank"  # and a label: the variable that ``Tree.spelt_out`` makes of a blank node

_DEEPEST = 100  # nodes inside each other; printing them recurses


class Unreadable(Exception):
    """The query's shape is beyond an analysis. An engine may run it all the same."""


@functools.lru_cache(maxsize=128)
def parse(text: str) -> "Tree":
    """Return the tree of any text. What could not be read is in the tree's ``unread``."""
    tree = Tree(text)
    if tree.unread and (decoded := with_code_points_decoded(text)) != text:
        other = Tree(decoded)  # SPARQL 1.1 allows an escape anywhere, even in a keyword
        return tree if other.unread else other
    return tree


class Tree:
    """A query's text, its prologue and its nodes. An edit returns a new tree."""

    def __init__(self, text: str) -> None:
        self.text = text
        parser = Parser(text)
        self.declarations = parser.prologue()
        self.prefixes = {d.prefix: d.namespace for d in self.declarations if d.prefix is not None}
        self.root = _read(parser)
        self.prefixes_used = parser.prefixes_used  # whether each is declared
        self.unread = [*parser.unread_prologue, *self.find_all(Opaque)]
        self.statements = parser.statements
        self._unread_prologue = parser.unread_prologue

    def __str__(self) -> str:
        """Return the query on one line, with no comment and with every IRI in full."""
        return self._preamble + str(self.root)

    @property
    def query(self) -> Select:
        """The outermost SELECT or ASK. Raises ``Unreadable`` if not even its outline was read."""
        if not isinstance(self.root, Select):
            raise Unreadable("it is not a SELECT or an ASK whose brackets pair up")
        return self.root

    @property
    def undeclared_prefixes(self) -> list[str]:
        """The prefixes that the query leaves to its endpoint, without their colons."""
        return [prefix for prefix, is_declared in self.prefixes_used.items() if not is_declared]

    @property
    def what_is_unread(self) -> str | None:
        """The first stretch of text that could not be read, shortened for a message."""
        return one_line(self.text_of(self.unread[0]), 80) if self.unread else None

    def find_all(self, kind: type[NodeT]) -> list[NodeT]:
        """Return the nodes of that class, at any depth."""
        return self.root.find_all(kind)

    def terms(self) -> list[Atom]:
        """Return the variables, IRIs and literals that are written in the query, in order."""
        nodes = (each for part in (*self._unread_prologue, self.root) for each in part.nodes)
        written = {node.span: node for node in nodes if _is_written_term(node)}
        return [term for _, term in sorted(written.items()) if isinstance(term, Atom)]

    def text_of(self, node: Node) -> str:
        """Return a node of this tree as its author wrote it."""
        assert node.span, "only a node that was parsed has a text"
        return self.text[node.span.start : node.span.end]

    def replace(self, node: Node, *new: Node) -> "Tree":
        """Return the query with ``new`` in the place of ``node``, or just without ``node``."""
        return self.replace_all([(node, new)])

    def replace_all(self, replacements: Iterable[Replacement]) -> "Tree":
        """Make several replacements at once.

        New nodes are written with the query's own prefixes, and may hold nodes of this tree, which
        keep their text. A group that loses all its clauses goes too. Where one of several triples
        that share a subject is replaced, each of them is written out.
        """
        return Tree(_Editor(self, replacements).text_in(Span(0, len(self.text))))

    def change(self, node: Node, **fields: Any) -> "Tree":
        """Return the query with some of a node's fields changed: ``change(select, limit=3)``."""
        return self.replace(node, replace(node, **fields))  # type: ignore[type-var]

    def add(self, group: Group, *clauses: Node) -> "Tree":
        """Return the query with more clauses at the end of one of its groups."""
        if not group.clauses:
            return self.change(group, clauses=clauses)
        return self.replace(group.clauses[-1], group.clauses[-1], *clauses)

    def substitute(self, terms: Mapping[Any, Node]) -> "Tree":
        """Return the query with each term that is a key of ``terms`` replaced, wherever it is."""
        atoms = self.find_all(Atom)
        return self.replace_all((atom, [terms[atom]]) for atom in atoms if atom in terms)

    def spelt_out(self) -> "Tree":
        """Return the same query with no shorthand, and with a variable for each blank node.

        Its clauses can then be moved at will, which a blank node forbids.
        """
        blanks = {each: Var(f"{NAMED_BLANK}{each.label}") for each in self.find_all(Blank)}
        tree = self
        if blanks and (stars := [each for each in self.find_all(Select) if not each.columns]):
            tree = self.replace_all(
                (star, [replace(star, columns=tuple(map(Column, in_scope(star.where))))])
                for star in stars
                if not star.is_ask
            )
        return Tree(self._preamble + str(tree.root.substituted(blanks)))

    def asking(self, columns: str, *clauses: Node | str) -> str:
        """Return a SELECT of ``columns`` from these clauses, in the graphs that this one reads."""
        dataset = self.root.dataset if isinstance(self.root, Select) else ()
        parts = (each if isinstance(each, str) else as_clause(each, str) for each in clauses)
        words = ["SELECT", columns, *map(str, dataset), "WHERE {", *parts, "}"]
        return self._preamble + " ".join(words)

    def alone(self, select: Select, place: Node | None = None) -> str:
        """Return a query for the rows of ``select``, which stands at ``place`` in this one.

        A sub-select keeps the dataset, and the GRAPH and SERVICE clauses, that are around it.
        """
        if (scoped := in_scopes_of(place or select, select)) is not select:
            return self.asking(" ".join(str(c.variable) for c in select.columns) or "*", scoped)
        return self._preamble + str(replace(select, dataset=self.query.dataset))

    def spliced(self, pieces: Iterable[tuple[Span, str]]) -> str:
        """Return the text with other text at some spans, which must not overlap."""
        parts, done = [], 0
        for span, text in sorted(pieces):
            parts += [self.text[done : span.start], text]
            done = span.end
        return "".join([*parts, self.text[done:]])

    def without_unused_prefixes(self) -> str:
        """Return the text as written, less each PREFIX that nothing in it uses."""
        unused = (d.span for d in self.declarations if d.prefix not in (None, *self.prefixes_used))
        return self.spliced(
            (Span(start, len(self.text) - len(self.text[end:].lstrip())), "")
            for start, end in unused
        )

    @functools.cached_property
    def _preamble(self) -> str:
        """The prologue's lines that still matter when every IRI is written in full."""
        kept = (d.span for d in self.declarations if d.prefix is None or self._unread_prologue)
        return "".join(f"{self.text[span.start : span.end]} " for span in kept)


def in_scope(pattern: Node) -> list[Var]:
    """Return the variables that a pattern can bind, which are the columns of its ``SELECT *``."""
    inner: Iterable[Node]
    match pattern:
        case Filter():
            return []
        case Group() if pattern.keyword.startswith(("MINUS", "FILTER")):
            return []
        case Select() if not pattern.columns:
            inner = filter(None, (pattern.where, pattern.values))
        case Group() | Union():
            inner = pattern.children()
        case _:
            return getattr(pattern, "variable", pattern).variables  # a BIND binds only its last
    return list(dict.fromkeys(name for each in inner for name in in_scope(each)))


def is_well_scoped(select: Select) -> bool:
    """Return whether a query keeps SPARQL's rules on variables, which an edit can break.

    None may be selected twice, be assigned when it is already bound, or be selected from groups
    or sort them without being grouped by.
    """
    names = [column.variable for column in select.columns]
    assigned = {column.variable for column in select.columns if column.expression}
    if len(set(names)) < len(names) or assigned.intersection(in_scope(select.where)):
        return False
    if select.group_by or select.having or select.aggregates:
        grouped = {getattr(each, "variable", each) for each in select.group_by} | assigned
        parts = (*select.columns, *select.order_by)
        needed = (name for part in parts for name in _unaggregated(part))
        if not (select.columns or select.is_ask) or not grouped.issuperset(needed):
            return False
    for group in select.where.find_all(Group):
        for at, clause in enumerate(group.clauses):
            if isinstance(clause, Bind) and clause.variable in in_scope(Group(group.clauses[:at])):
                return False
    return all(map(is_well_scoped, select.selects[1:]))


def _unaggregated(node: Node) -> list[Var]:
    if isinstance(node, FunctionCall) and node.name in AGGREGATES:
        return []
    inner = (name for child in node.children() for name in _unaggregated(child))
    return [node] if isinstance(node, Var) else list(inner)


def in_scopes_of(place: Node, clause: Node) -> Node:
    """Return ``clause`` inside the GRAPH and SERVICE clauses that are around ``place``."""
    for group in place.groups:
        if group.keyword == "GRAPH" or group.is_service:
            clause = replace(group, clauses=(clause,))
    return clause


def _read(parser: Parser) -> Node:
    """Parse the query, set each node's parent, and return the root node.

    If the query cannot be parsed or nests too deeply, the root is an ``Opaque`` node in which only
    the terms are parsed.
    """
    position = parser.position
    with contextlib.suppress(Mismatch, RecursionError):
        if _adopt(query := parser.query()) <= _DEEPEST:
            return query
    parser.move_to(position)
    _adopt(remainder := parser.remainder())
    return remainder


def _adopt(root: Node) -> int:
    """Set the parent of each node under ``root``, and return the tree's depth."""
    nodes, waiting, deepest = [], [(root, 1)], 1
    while waiting:
        node, depth = waiting.pop()
        nodes.append(node)
        deepest = max(deepest, depth)
        for child in reversed(node.children()):
            vars(child)["parent"] = node
            waiting.append((child, depth + 1))
    vars(root)["nodes"] = nodes
    return deepest


def _is_written_term(node: Node) -> bool:
    is_shorthand = isinstance(node, Blank) and node.is_anonymous
    return isinstance(node, Atom) and node.span is not None and not is_shorthand


class _Editor:
    """Writes a tree's text with some nodes replaced."""

    def __init__(self, tree: Tree, replacements: Iterable[Replacement]) -> None:
        self._tree = tree
        self._own = set(map(id, tree.root.nodes))
        self._prefixes = Prefixes(tree.prefixes)
        self._new: dict[int, Sequence[Node]] = {}  # by the id of the node that they replace
        self._in_progress: set[int] = set()  # a node stands for itself in its own replacement
        replaced = []
        for node, new in replacements:
            assert id(node) in self._own, "the node is not from this tree"
            self._new[id(node)] = new
            replaced.append(node)
        for node in replaced:  # which grows
            if (holder := node.parent) and not self._new[id(node)] and self._is_emptied(holder):
                self._new[id(holder)] = ()
                replaced.append(holder)
        self._regions = dict(sorted(map(self._region, replaced), key=_outermost_first))

    def text_in(self, span: Span) -> str:
        """Return that stretch of the text, with the replacements that fall inside it."""
        text, parts, done = self._tree.text, [], span.start
        for region, node in self._regions.items():
            is_inside = done <= region.start and region.end <= span.end
            if is_inside and id(node) not in self._in_progress:
                parts += [text[done : region.start], self._rewritten(region, node)]
                done = region.end
        return "".join([*parts, text[done : span.end]])

    def _is_emptied(self, holder: Node) -> bool:
        if not isinstance(holder, Group | Union) or not isinstance(holder.parent, Group | Union):
            return False
        members = holder.clauses if isinstance(holder, Group) else holder.branches
        is_left = (self._new.get(id(each), [each]) for each in members)
        return id(holder) not in self._new and not any(is_left)

    def _region(self, node: Node) -> tuple[Span, Node]:
        """Return the span to rewrite when ``node`` is replaced, and the node written there.

        That is the enclosing triple if ``node`` has no text of its own, and the whole UNION if a
        branch is removed.
        """
        if not self._has_text(node):
            node = next(each for each in (node, *node.ancestors()) if isinstance(each, Triple))
        elif isinstance(union := node.parent, Union) and not self._new[id(node)]:
            self._new.setdefault(id(union), [Union(union.branches)])
            node = union
        assert node.span
        statement = self._tree.statements.get(id(node))
        return statement.span if statement else node.span, node

    def _has_text(self, node: Node) -> bool:
        """Return whether ``node`` has a span of the query's text that spells it in full.

        A new node has none. Nor has ``[]``, a triple or a path in one, since shorthand can share or
        omit their text.
        """
        if id(node) not in self._own:
            return False
        if isinstance(node, Atom):
            return _is_written_term(node)
        return not any(isinstance(each, Triple) for each in (node, *node.ancestors()))

    def _rewritten(self, region: Span, node: Node) -> str:
        if isinstance(node.parent, Group) and id(node) in self._tree.statements:
            return self._statement(node.parent, region)
        (new,), text = self._new[id(node)], self._write(node)
        needs_a_call = isinstance(node.parent, Filter | SortKey) and isinstance(node, FunctionCall)
        if isinstance(new, Operation) or (needs_a_call and not isinstance(new, FunctionCall)):
            return f"({text})"
        # The new text must not run into its neighbours, as a name would into a full stop.
        before = self._tree.text[max(region.start - 1, 0) : region.start].strip()
        after = self._tree.text[region.end : region.end + 1].strip()
        return f"{' ' * (before not in '({[^/|!')}{text}{' ' * (after not in ')}],;*+?/|(')}"

    def _statement(self, group: Group, span: Span) -> str:
        statements = self._tree.statements
        own = [each for each in group.clauses if statements[id(each)].span == span]
        if len(group.clauses) == 1:
            return self._write(own[0])
        text = " ".join(filter(None, map(self._write_clause, own)))
        before = list(itertools.takewhile(lambda each: each is not own[0], group.clauses))
        if before and isinstance(before[-1], Triple | Opaque):
            statement = statements[id(before[-1])]
            if not statement.has_stop and statement.span not in self._regions:
                return f". {text}"
        return text

    def _write(self, node: Node, *, is_beside_others: bool = False) -> str:
        """Write a node, or what replaces it."""
        if id(node) not in self._new or id(node) in self._in_progress:
            return as_clause(node, self._as_it_is) if is_beside_others else self._as_it_is(node)
        self._in_progress.add(id(node))
        new = self._new[id(node)]
        parts = [self._write(n, is_beside_others=is_beside_others or len(new) > 1) for n in new]
        self._in_progress.remove(id(node))
        return " ".join(filter(None, parts))

    def _write_clause(self, clause: Node) -> str:
        return self._write(clause, is_beside_others=True)

    def _as_it_is(self, node: Node) -> str:
        if node.span and self._has_text(node):
            return self.text_in(node.span)
        if isinstance(node, Atom):
            return self._prefixes.write(node)
        if isinstance(node, Group) and len(node.clauses) > 1:  # any may give way to a sub-select
            body = " ".join(filter(None, map(self._write_clause, node.clauses)))
            node = replace(node, clauses=(Opaque((body,)),))
        return node.sparql(self._write)


def _outermost_first(region: tuple[Span, Node]) -> tuple[int, int]:
    return region[0].start, -region[0].end
