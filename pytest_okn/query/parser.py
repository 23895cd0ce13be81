"""From a query's text to its nodes: SPARQL 1.1 and 1.2, by recursive descent.

The parser is no judge of validity: that is the engine's job. A clause or an expression that it
cannot read becomes an ``Opaque`` node, and it goes on with the next.
"""

import contextlib
import itertools
import re
from collections.abc import Callable
from collections.abc import Collection
from collections.abc import Iterator
from typing import NamedTuple
from typing import NoReturn

from pytest_okn.core.table import XSD
from pytest_okn.query.lexer import FORMS
from pytest_okn.query.lexer import token_at
from pytest_okn.query.lexer import unescaped
from pytest_okn.query.nodes import OPERATORS
from pytest_okn.query.nodes import RDF
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Blank
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import Filter
from pytest_okn.query.nodes import From
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import NodeT
from pytest_okn.query.nodes import Opaque
from pytest_okn.query.nodes import Operation
from pytest_okn.query.nodes import PathChoice
from pytest_okn.query.nodes import PropertyPath
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import SortKey
from pytest_okn.query.nodes import Span
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import TripleTerm
from pytest_okn.query.nodes import Union
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.nodes import backwards

_CLAUSES = ("OPTIONAL", "MINUS", "LATERAL", "GRAPH", "SERVICE", "FILTER", "BIND", "VALUES")
_AFTER_A_LIST = ("FROM", "WHERE", "{", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", "VALUES", "}")
_CLOSERS = {"{": "}", "(": ")", "[": "]"}
_PRECEDENCE = {operator: at for at, level in enumerate(OPERATORS) for operator in level}
_REPEATS = re.compile(r"\{[0-9]*(?:[0-9]|, *[0-9]*)\}")  # as in Virtuoso's :p{1,3}
_TERMS = ("variable", "iri", "prefixed", "string", "number")


class Declaration(NamedTuple):
    """A line of the prologue."""

    prefix: str | None  # without its colon; None for BASE, VERSION, or an engine's own line
    namespace: str
    span: Span


class Statement(NamedTuple):
    """The text that a clause is written in. Triples that share a subject share one."""

    span: Span  # with its full stop
    has_stop: bool


class Mismatch(Exception):
    """The text at the parser's position is not what the grammar has there."""


class Parser:
    """Reads one query. ``prologue`` comes first, and then ``query`` or ``remainder``."""

    def __init__(self, text: str) -> None:
        self.statements: dict[int, Statement] = {}  # by the id of each clause
        self.prefixes_used: dict[str, bool] = {}  # whether each is declared
        self.unread_prologue: list[Opaque] = []
        self._text = text
        self._base = ""
        self._namespaces: dict[str, str] = {}
        self._blanks = (n for n in map("b{}".format, itertools.count(1)) if f"_:{n}" not in text)
        self._triples: list[Triple] = []  # of the statement that is being read
        self.move_to(0)

    # Tokens

    def move_to(self, position: int) -> None:
        """Go on from ``position``, which is the end of what has been read."""
        self.position = position
        self._token = token_at(self._text, position)
        self._word = self._token.text.upper()

    def _next(self) -> str:
        text = self._token.text
        self.move_to(self._token.end)
        return text

    def _sees(self, symbols: str) -> bool:
        """Return whether the text at the next token starts with ``symbols``.

        It checks the text and not the token, since ``<`` may start an IRI or be an operator.
        """
        return self._text.startswith(symbols, self._token.start)

    def _take(self, wanted: str) -> bool:
        """Step over a keyword or some symbols, if they come next."""
        is_one_token = len(wanted) == 1 or wanted.isalpha()
        if is_next := self._word == wanted if is_one_token else self._sees(wanted):
            self.move_to(self._token.start + len(wanted))
        return is_next

    def _expect(self, wanted: str) -> None:
        if not self._take(wanted):
            self._fail()

    def _fail(self) -> NoReturn:
        raise Mismatch

    def _placed(self, node: NodeT, start: int) -> NodeT:
        vars(node)["span"] = Span(start, self.position)
        return node

    def _or_opaque(self, read: Callable[[], Node], stops: Collection[str]) -> Node:
        """Return the node that ``read`` parses, if one of ``stops`` comes right after it.

        Otherwise return the text up to the next stop as one unparsed node.
        """
        position = self.position
        with contextlib.suppress(Mismatch):
            node = read()
            if self._word in stops:
                return node
        self.move_to(position)
        return self._opaque(stops)

    def _opaque(self, stops: Collection[str] | None) -> Opaque:
        """Skip to one of ``stops`` outside brackets. With None, skip all that is left."""
        start = done = self._token.start
        parts: list[str | Node] = []
        closers: list[str] = []
        while self._token.kind != "end" and (
            closers or not parts or self._word not in (stops or ())
        ):
            parts.append(self._text[done : self._token.start])
            if stops is not None and self._word in _CLOSERS:
                closers.append(_CLOSERS[self._word])
            elif closers[-1:] == [self._word]:
                closers.pop()
            elif stops is not None and self._word in _CLOSERS.values():
                self._fail()
            parts.append(self._term_or_text())
            done = self.position
        return self._placed(Opaque(tuple(filter(None, parts))), min(start, self.position))

    def _term_or_text(self) -> Node | str:
        position = self.position
        if self._token.kind in _TERMS:
            with contextlib.suppress(Mismatch):
                return self._term()
            self.move_to(position)
        return self._next()

    # The query and its modifiers

    def prologue(self) -> list[Declaration]:
        """Read all that stands before the query's form, such as SELECT."""
        found = []
        while self._token.kind != "end" and self._word not in FORMS:
            position, start = self.position, self._token.start
            try:
                prefix, namespace = self._declaration()
            except Mismatch:
                self.move_to(position)
                try:
                    self.unread_prologue.append(self._opaque({"PREFIX", "BASE", *FORMS}))
                except Mismatch:
                    self.move_to(position)
                    break
                prefix, namespace = None, ""
            found.append(Declaration(prefix, namespace, Span(start, self.position)))
        return found

    def _declaration(self) -> tuple[str | None, str]:
        if self._take("PREFIX") and self._token.kind == "prefixed" and self._word.endswith(":"):
            prefix = self._next()[:-1]
            self._namespaces[prefix] = self._reference()
            return prefix, self._namespaces[prefix]
        if self._take("BASE"):
            self._base = self._reference()
        else:
            self._expect("VERSION")
            self._literal()
        return None, self._base

    def remainder(self) -> Opaque:
        """Skip to the end of the query, and return the skipped text as one unparsed node."""
        return self._opaque(None)

    def query(self) -> Select:
        """Read a SELECT or an ASK to the end of the text. Raises ``Mismatch`` if there is none."""
        select = self._select()
        if self._token.kind != "end":
            self._fail()
        return select

    def _select(self) -> Select:
        start, form = self._token.start, self._word
        if not (self._take("ASK") or self._take("SELECT")):
            self._fail()
        if self._word in ("DISTINCT", "REDUCED"):
            form += f" {self._next().upper()}"
        columns = () if self._take("*") else self._list(self._column)
        dataset = []
        while self._word == "FROM":
            at = self._token.start
            self._next()
            is_named = self._take("NAMED")
            dataset.append(self._placed(From(self._term(), is_named), at))
        at = self._token.start
        self._take("WHERE")
        where = self._group("WHERE", at)
        group_by = self._modifier("GROUP BY", self._grouping)
        having = self._modifier("HAVING", self._primary)
        order_by = self._modifier("ORDER BY", self._sort_key)
        window: dict[str, int] = {}
        while self._word in ("LIMIT", "OFFSET") and self._word not in window:
            number = token_at(self._text, self._token.end).text
            if not (number.isascii() and number.isdecimal() and len(number) < 30):
                break
            window[self._next().upper()] = int(number)
            self._next()
        values = self._values() if self._word == "VALUES" else None
        rest = None if self._word in ("}", "") else self._opaque(["}"])
        limit, offset = window.get("LIMIT"), window.get("OFFSET", 0)
        parts = columns, tuple(dataset), where, group_by, having, order_by, limit, offset
        return self._placed(Select(*parts, values, rest, form), start)

    def _modifier(self, keyword: str, read: Callable[[], NodeT]) -> tuple[NodeT, ...]:
        position = self.position
        with contextlib.suppress(Mismatch):
            if all(map(self._take, keyword.split())) and (found := self._list(read)):
                return found
        self.move_to(position)
        return ()

    def _list(self, read: Callable[[], NodeT]) -> tuple[NodeT, ...]:
        found = []
        while self._word and self._word not in _AFTER_A_LIST:
            found.append(read())
            self._take(",")  # as Virtuoso allows
        return tuple(found)

    def _column(self) -> Column:
        start = self._token.start
        if self._token.kind == "variable":
            expression: Node = self._variable()
            if isinstance(expression, Var) and self._word != "AS":
                return self._placed(Column(expression), start)
        elif self._take("("):
            expression = self._or_opaque(self._expression, ["AS", ")"])
            if self._take("AS"):
                variable = self._variable()
                self._expect(")")
                return self._placed(Column(variable, expression), start)
            self._expect(")")
        else:  # Virtuoso needs neither the brackets nor the name
            expression = self._expression()
        variable = self._variable() if self._take("AS") else Var("")
        return self._placed(Column(variable, expression), start)

    def _grouping(self) -> Node:
        if self._word != "(":
            return self._primary()
        column = self._column()
        return column if column.variable.name else column.expression or column

    def _sort_key(self) -> SortKey:
        start = self._token.start
        direction = self._next().upper() if self._word in ("ASC", "DESC") else ""
        return self._placed(SortKey(self._primary(), direction), start)

    # Patterns

    def _group(self, keyword: str, start: int, name: Node | None = None) -> Group:
        self._expect("{")
        clauses: list[Node] = []
        while not self._take("}"):
            if self._token.kind == "end":
                self._fail()
            position, at = self.position, self._token.start
            found: list[Node]
            try:
                found = [self._select()] if self._word == "SELECT" else self._clause()
            except Mismatch:
                self.move_to(position)
                found = [self._opaque([".", "}", *_CLAUSES])]
            has_stop = self._take(".")
            statement = Statement(Span(at, self.position), has_stop)
            self.statements.update((id(each), statement) for each in found)
            clauses += found
        return self._placed(Group(tuple(clauses), keyword, name), start)

    def _clause(self) -> list[Node]:
        start, keyword = self._token.start, self._word
        if keyword == "VALUES":
            return [self._values()]
        if keyword == "{":
            branches = [self._group("", start)]
            while self._take("UNION"):
                branches.append(self._group("", self._token.start))
            return [self._placed(Union(tuple(branches)), start) if branches[1:] else branches[0]]
        if keyword not in _CLAUSES:
            return self._statement()
        self._next()
        if keyword == "FILTER":
            test = self._primary()
            if isinstance(test, Group):
                return [self._placed(Group(test.clauses, f"FILTER {test.keyword}"), start)]
            return [self._placed(Filter(test), start)]
        if keyword == "BIND":
            column = self._column()
            if not (column.expression and column.variable.name):
                self._fail()
            return [self._placed(Bind(column.expression, column.variable), start)]
        if keyword == "SERVICE" and self._take("SILENT"):
            keyword = "SERVICE SILENT"
        name = self._term() if keyword.startswith(("GRAPH", "SERVICE")) else None
        return [self._group(keyword, start, name)]

    def _values(self) -> Values:
        def row() -> Iterator[Node | None]:
            self._expect("(")
            while not self._take(")"):
                yield cell()

        def cell() -> Node | None:
            return None if self._take("UNDEF") else self._term()

        start = self._token.start
        self._next()
        is_one = self._word != "("
        names = (self._variable(),) if is_one else tuple(filter(None, row()))
        self._expect("{")
        rows = []
        while not self._take("}"):
            rows.append((cell(),) if is_one else tuple(row()))
        return self._placed(Values(names, tuple(rows)), start)

    def _statement(self) -> list[Node]:
        """Read the triples that share a subject."""
        self._triples = []
        start = self._token.start
        subject = self._node()
        if not (self._triples and self._ends_properties()):  # [ :p :o ] can stand alone
            self._properties(subject, start)
        if self._word not in (".", "{", "}", *_CLAUSES):
            self._fail()
        return sorted(self._triples, key=lambda triple: triple.span or (0, 0))

    def _ends_properties(self) -> bool:
        return self._word in ("", ".", "]", "{", "}", "|", *_CLAUSES)

    def _properties(self, subject: Node, start: int) -> None:
        while True:
            path = self._path()
            while True:
                value = self._node()
                option = self._option() if self._word == "OPTION" else None
                self._triples.append(self._placed(Triple(subject, path, value, option), start))
                self._annotations(self._triples[-1])
                if not self._take(","):
                    break
                start = self._token.start
            if not self._take(";"):
                return
            while self._take(";"):
                pass
            if self._ends_properties():
                return
            start = self._token.start

    def _option(self) -> Opaque:
        return self._opaque([".", ";", ",", "]", "{", "}", *_CLAUSES])

    def _annotations(self, triple: Triple) -> None:
        """Read SPARQL 1.2's ``~ :reifier {| ... |}``, as the triples that it stands for."""
        reifier = None
        while self._word == "~" or self._sees("{|"):
            start = self._token.start
            if self._word == "~" or not reifier:
                terms = triple.subject, triple.path[0].link, triple.object
                reifier = self._reifier(terms, start)
            if self._take("{|"):
                self._properties(reifier, self._token.start)
                self._expect("|}")
                reifier = None

    def _reifier(self, terms: tuple[Node, Node, Node], start: int) -> Node:
        is_named = self._take("~") and (self._token.kind in _TERMS or self._word == "[")
        reifier = self._node() if is_named else self._blank(start)
        self._add(reifier, "reifies", self._placed(TripleTerm(terms), start), start)
        return reifier

    def _add(self, subject: Node, name: str, value: Node, start: int) -> None:
        """Add a triple that shorthand stands for, whose predicate is in RDF's own vocabulary."""
        self._triples.append(self._placed(Triple(subject, (Step(Iri(RDF + name)),), value), start))

    def _blank(self, start: int) -> Blank:
        return self._placed(Blank(next(self._blanks), is_anonymous=True), start)

    def _node(self) -> Node:
        """Read a subject or an object, and keep the triples that its shorthand stands for."""
        start = self._token.start
        if self._take("["):
            blank = self._blank(start)
            if self._word != "]":
                self._properties(blank, self._token.start)
            self._expect("]")
            return self._placed(blank, start)
        if self._take("("):
            return self._collection(start)
        if not self._sees("<<(") and self._take("<<"):
            reifier = self._reifier((self._node(), self._link(), self._node()), start)
            self._expect(">>")
            return reifier
        return self._term()

    def _collection(self, start: int) -> Node:
        items = []
        while not self._take(")"):
            items.append(self._node())
        rest: Node = Iri(RDF + "nil") if items else self._placed(Iri(RDF + "nil"), start)
        for item in reversed(items):
            cell = self._blank(start)
            self._add(cell, "first", item, start)
            self._add(cell, "rest", rest, start)
            rest = cell
        return rest

    def _path(self) -> PropertyPath:
        start = self._token.start
        paths = [self._sequence()]
        while not self._sees("|}") and self._take("|"):
            paths.append(self._sequence())
        if len(paths) == 1:
            return paths[0]
        return (self._placed(Step(self._placed(PathChoice(tuple(paths)), start)), start),)

    def _sequence(self) -> PropertyPath:
        steps = self._steps()
        while self._take("/"):
            steps += self._steps()
        return steps

    def _steps(self) -> PropertyPath:
        """Read one element of a path. ``^(a/b)`` is two steps, ``^b`` and ``^a``."""
        start, is_inverse = self._token.start, self._take("^")
        if self._take("!"):
            paths: list[PropertyPath] = []
            if self._take("("):
                while not self._take(")"):
                    paths.append(self._steps())
                    self._take("|")
            else:
                paths.append((Step(is_inverse=self._take("^"), link=self._link()),))
            steps: PropertyPath = (Step(self._placed(PathChoice(tuple(paths), True), start)),)
        elif self._take("("):
            steps = self._path()
            self._expect(")")
        else:
            steps = (Step(self._link()),)
        if modifier := self._path_modifier():
            first, *others = steps
            if others or first.modifier:
                first = Step(self._placed(PathChoice((steps,)), start))
            steps = (Step(first.link, first.is_inverse, modifier),)
        steps = backwards(steps) if is_inverse else steps
        return tuple(step if step.span else self._placed(step, start) for step in steps)

    def _path_modifier(self) -> str:
        if self._word in ("*", "+", "?") and not self._is_at_signed_number():
            return self._next()
        if found := _REPEATS.match(self._text, self._token.start):
            self.move_to(found.end())
        return found[0] if found else ""

    def _link(self) -> Node:
        start = self._token.start
        if self._token.text == "a":
            self._next()
            return self._placed(Iri(RDF_TYPE.value), start)
        return self._variable() if self._token.kind == "variable" else self._iri()

    # Terms

    def _term(self) -> Node:
        start, kind = self._token.start, self._token.kind
        if kind == "variable":
            return self._variable()
        if kind == "prefixed" and self._sees("_:"):
            return self._placed(Blank(self._next()[2:]), start)
        if kind in ("iri", "prefixed"):
            return self._iri()
        if self._take("<<("):
            terms = self._node(), self._link(), self._node()
            self._expect(")>>")
            return self._placed(TripleTerm(terms), start)
        return self._literal()

    def _variable(self) -> Var:
        if (token := self._token).kind != "variable":
            self._fail()
        return self._placed(Var(self._next()[1:]), token.start)

    def _iri(self) -> Iri:
        start = self._token.start
        if self._token.kind != "prefixed":
            return self._placed(Iri(self._reference()), start)
        name = self._next()
        prefix, _, local = name.partition(":")
        if not self._text.startswith(f"{prefix}://", start):  # that is an IRI without its brackets
            self.prefixes_used[prefix] = prefix in self._namespaces
        if prefix in self._namespaces:
            return self._placed(Iri(self._namespaces[prefix] + local.replace("\\", "")), start)
        return self._placed(Iri(name, is_prefixed=True), start)

    def _reference(self) -> str:
        """Read ``<...>``, and resolve it against the base."""
        if self._token.kind != "iri":
            self._fail()
        reference = unescaped(self._next()[1:-1])
        if self._base and ":" not in reference.partition("/")[0]:
            from rdflib import URIRef  # slow to import, and few queries have a BASE

            with contextlib.suppress(ValueError):
                return str(URIRef(reference, base=self._base))
        return reference

    def _is_at_signed_number(self) -> bool:
        if self._word not in ("+", "-"):
            return False
        following = token_at(self._text, self._token.end)
        return following.kind == "number" and following.start == self._token.end

    def _literal(self) -> Literal:
        start = self._token.start
        if self._word in ("TRUE", "FALSE"):
            return self._placed(Literal(self._next().lower(), Iri(XSD + "boolean")), start)
        sign = self._next() if self._is_at_signed_number() else ""
        if self._token.kind == "number":
            text = sign + self._next()
            name = "double" if "e" in text.lower() else "decimal" if "." in text else "integer"
            return self._placed(Literal(text, Iri(XSD + name)), start)
        text = self._token.text
        quote = text[:3] if text[:3] in ('"""', "'''") else text[:1]
        if self._token.kind != "string" or not text[len(quote) :].endswith(quote):
            self._fail()
        value = unescaped(self._next()[len(quote) : -len(quote)])
        if self._token.kind == "language":
            return self._placed(Literal(value, language=self._next()[1:]), start)
        return self._placed(Literal(value, self._iri() if self._take("^^") else None), start)

    # Expressions

    def _expression(self, loosest: int = 0) -> Node:
        """Read operations whose operators bind at least as tightly as the level ``loosest``."""
        start = self._token.start
        left = self._unary()
        while (operator := self._operator()) and (level := _PRECEDENCE[operator]) >= loosest:
            operands = [left]
            if operator.endswith("IN"):
                self._take("NOT")
                self._expect("IN")
                self._expect("(")
                operands += self._arguments()
                self._expect(")")
            else:
                while self._operator() == operator and (level < 2 or len(operands) == 1):
                    self.move_to(self._token.start + len(operator))
                    operands.append(self._expression(level + 1))
            left = self._placed(Operation(operator, tuple(operands)), start)
        return left

    def _operator(self) -> str | None:
        if self._token.kind == "word":
            return {"IN": "IN", "NOT": "NOT IN"}.get(self._word)
        if self._token.kind not in ("symbol", "iri"):
            return None
        return next(filter(self._sees, _PRECEDENCE), None)

    def _unary(self) -> Node:
        start = self._token.start
        if self._word in ("!", "+", "-") and not self._is_at_signed_number():
            return self._placed(Operation(self._next(), (self._unary(),)), start)
        return self._primary()

    def _primary(self) -> Node:
        start = self._token.start
        if self._take("("):
            inner = self._or_opaque(self._expression, [")"])
            self._expect(")")
            return inner
        if self._word in ("EXISTS", "NOT"):
            keyword = "NOT EXISTS" if self._take("NOT") else "EXISTS"
            self._expect("EXISTS")
            return self._group(keyword, start)
        function: str | Node
        if self._token.kind == "word" and self._word not in ("TRUE", "FALSE"):
            function = self._next().upper()
        elif not isinstance(function := self._term(), Iri) or self._word != "(":
            return function
        self._expect("(")
        is_distinct = self._take("DISTINCT")
        arguments = () if function == "COUNT" and self._take("*") else self._arguments()
        separator = None
        if self._take(";"):
            self._expect("SEPARATOR")
            self._expect("=")
            separator = self._term()
        self._expect(")")
        return self._placed(FunctionCall(function, arguments, is_distinct, separator), start)

    def _arguments(self) -> tuple[Node, ...]:
        found = [] if self._word == ")" else [self._expression()]
        while self._take(","):
            found.append(self._expression())
        return tuple(found)
