"""How alike two terms or two queries are, and how a reader would spell a part of a query."""

import difflib
import functools
import re
from collections import Counter
from collections.abc import Iterable
from collections.abc import Iterator

from pytest_okn.query.nodes import MODIFIERS
from pytest_okn.query.nodes import Bind
from pytest_okn.query.nodes import Filter
from pytest_okn.query.nodes import From
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Operation
from pytest_okn.query.nodes import PathChoice
from pytest_okn.query.nodes import PropertyPath
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import SortKey
from pytest_okn.query.nodes import Step
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Union
from pytest_okn.query.nodes import Values
from pytest_okn.query.nodes import Var
from pytest_okn.query.prefixes import BASIC
from pytest_okn.query.prefixes import Prefixes
from pytest_okn.query.tree import NAMED_BLANK
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import names_and_strings
from pytest_okn.query.uses import uses
from pytest_okn.util.text import one_line

TEXT_SEARCHES = ("CONTAINS", "REGEX", "STRSTARTS", "STRENDS")

_ALIKE = 0.7
_LONGEST_CLAUSE = 160


def own_name(term: Node) -> str:
    """Return an IRI's local name, or a literal's text."""
    if isinstance(term, Iri):
        return term.local_name
    return term.value if isinstance(term, Literal) else str(term)


def values_in(tree: Tree) -> list[Node]:
    """Return the entities and the strings that a query names, but no class or predicate."""
    named = {use.term for use in uses(tree.query) if use.role in ("entity", "literal")}
    return [each for each in dict.fromkeys(names_and_strings(tree.query)) if each in named]


def likeness(term: Node, other: Node) -> float:
    """Return how alike two terms' own names are, from 0 to 1, and more if one holds the other."""
    short, long = sorted((own_name(each).lower()[:200] for each in (term, other)), key=len)
    is_part = short in (long if len(short) > 3 else long.split())
    return difflib.SequenceMatcher(None, short, long).ratio() + 0.6 * is_part


def closest(term: Node, others: Iterable[Node]) -> Node | None:
    """Return the one of ``others`` that ``term`` may be a misspelling of, if there is one.

    Two names with different numbers in them are two things, however alike they look.
    """

    def numbers(each: Node) -> set[str]:
        return set(re.findall("[0-9]+", own_name(each)))

    alike = (each for each in others if numbers(term) <= numbers(each))
    best = max(alike, key=lambda other: likeness(term, other), default=None)
    return best if best and likeness(term, best) >= _ALIKE else None


@functools.lru_cache(maxsize=32)
def features(tree: Tree) -> Counter[object]:
    """Count a query's terms and operators, to compare queries whatever their names and order."""
    return Counter(feature for node in tree.root.nodes for feature in _features_of(node))


def _features_of(node: Node) -> Iterator[object]:
    match node:
        case Iri() | Literal():
            yield node
        case Step():
            yield from ["^"] * node.is_inverse
            yield from (node.modifier, (node.link, node.modifier)) if node.modifier else ()
        case PathChoice():
            yield from ["|"] * (len(node.paths) - 1) + ["!"] * node.is_negated
        case Triple() if node.is_within("OPTIONAL"):
            yield from (("optional", name) for name in node.predicates)
        case FunctionCall(function=str() as name) if name not in ("STR", "LCASE"):
            yield "text search" if name in TEXT_SEARCHES else name
            yield from ["DISTINCT"] * node.is_distinct + ["*"] * (not node.arguments)
        case Operation():
            yield from [node.operator] * (
                1 if "IN" in node.operator else len(node.operands) // 2 or 1
            )
        case Group() if not node.is_plain:
            yield from node.keyword.split()
        case Union():
            yield from ["UNION"] * (len(node.branches) - 1)
        case Filter() | Bind() | Values() | From():
            yield type(node).__name__.upper()
        case SortKey() if node.is_descending:
            yield "DESC"
        case Select():
            yield from ["ASK"] * node.is_ask + ["DISTINCT"] * node.is_distinct
            yield from ["*"] * (not (node.columns or node.is_ask))
            yield from (name for name in MODIFIERS if getattr(node, name))
            yield from filter(None, (node.limit, node.offset))


class QuerySpelling(Prefixes):
    """Writes parts of queries for a reader, with the prefixes that some queries declare."""

    local_name = re.compile(r"[\w.%-]+")

    def __init__(self, *queries: str) -> None:
        """Collect the prefixes that ``queries`` declare, and then the standard ones.

        If a prefix is declared twice, the first declaration wins.
        """
        namespaces: dict[str, str] = {}
        for declared in (*(parse(query).prefixes for query in queries), BASIC):
            namespaces |= {name: iri for name, iri in declared.items() if name not in namespaces}
        super().__init__(namespaces)

    def __call__(self, part: Node | PropertyPath | str) -> str:
        """Return a term, a path or a clause as it would be typed, on one short line."""
        if isinstance(part, tuple):
            part = "/".join(map(self.write, part))
        text = part if isinstance(part, str) else self.write(part).removesuffix(" .")
        return one_line(f"{{ {text} }}" if isinstance(part, Select) else text, _LONGEST_CLAUSE)

    def write(self, node: Node) -> str:
        if isinstance(node, Var) and node.name.startswith(NAMED_BLANK):
            return "[]"
        text = super().write(node)
        return f"{text.removesuffix('. }')}}}" if text.endswith(" . }") else text
