"""Two queries side by side, with what differs marked.

Layout, comments, prefixes' names, variables' names and the order of patterns make no difference.
"""

import bisect
import difflib
import functools
import itertools
import textwrap
from collections import Counter
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from typing import NamedTuple

from pytest_okn.kinds.rows.counterparts import counterparts
from pytest_okn.query.lexer import tokens
from pytest_okn.query.nodes import RDF_TYPE
from pytest_okn.query.nodes import Blank
from pytest_okn.query.nodes import Column
from pytest_okn.query.nodes import Group
from pytest_okn.query.nodes import Iri
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Span
from pytest_okn.query.nodes import Triple
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import Tree
from pytest_okn.query.tree import parse
from pytest_okn.report.page.views import View
from pytest_okn.report.page.views import clean

_NOISE = frozenset({*"{}().;,[]", "WHERE", "AS", "ASC"})
_CLAUSES = frozenset({"PREFIX", "SELECT", "ASK", "FILTER", "OPTIONAL", "BIND"})
_LONGEST_LINE = 70
_LONGEST = 30_000  # characters
_MOST_ALIGNED = 1500  # words; aligning takes their square


class _Word(NamedTuple):
    """A term, a keyword or a symbol."""

    meaning: Node | str  # the same however it is spelt
    span: Span


class _Side:
    """One of the two queries."""

    def __init__(self, text: str, other: str) -> None:
        text = parse(clean(text, _LONGEST)).without_unused_prefixes()
        self.tree = tree = parse(_laid_out(textwrap.dedent(text).strip()))
        self._their_prefixes = theirs = parse(clean(other, _LONGEST)).prefixes
        # An engine may know a prefix that only the other query declares.
        names = {iri: iri.value.partition(":") for iri in tree.find_all(Iri) if iri.is_prefixed}
        self.known: dict[Any, Node] = {
            iri: Iri(theirs[n[0]] + n[2]) for iri, n in names.items() if n[0] in theirs
        }
        self.spelt_out = tree.root.substituted(self.known)
        lines = itertools.takewhile(lambda each: each.namespace, tree.declarations)
        self._body = max((each.span.end for each in lines), default=0)
        self.words = sorted(self._words(), key=lambda word: word.span)

    def _words(self) -> Iterator[_Word]:
        terms = [(term.span, term) for term in self.tree.terms() if term.span]
        terms = [(span, term) for span, term in terms if span.start >= self._body]
        yield from (_Word(term.substituted(self.known), span) for span, term in terms)
        starts = [span.start for span, _ in terms]
        for token in tokens(self.tree.text):
            at = bisect.bisect_right(starts, token.start)
            if token.start >= max(self._body, terms[at - 1][0].end if at else 0):
                yield _Word(token.text.upper(), Span(token.start, token.end))

    def view(self, marked: set[Span]) -> View:
        """Return the query's text for display, in pieces that are plain and ``marked`` by turns.

        The prologue is returned apart, unless the other query binds one of its prefixes
        differently.
        """
        text, start = self.tree.text, self._body
        for prefix, namespace, span in self.tree.declarations:
            if prefix is not None and self._their_prefixes.get(prefix, namespace) != namespace:
                marked, start = marked | {Span(text.rindex("<", *span), span.end)}, 0
        pieces: list[str] = []
        at = start
        for span in sorted(marked):
            gap, word = text[at : span.start], text[span.start : span.end]
            if pieces and gap in ("", " "):
                pieces[-1] += gap + word
            else:
                pieces += [gap, word]
            at = span.end
        pieces.append(text[at:])
        pieces[0] = pieces[0].lstrip()
        return {"prefixes": text[:start], "pieces": pieces}


@functools.lru_cache(maxsize=64)
def query_diff(query: str | None, key: str | None) -> View:
    """Return the page's view of the agent's query beside the key's. Either may be missing."""
    ours, theirs = _Side(query or "", key or ""), _Side(key or "", query or "")
    marks, note = _differences(ours, theirs) if query and key else ((set(), set()), "")
    return {
        "type": "queries",
        "note": note,
        "answer": ours.view(marks[0]) if query else None,
        "key": theirs.view(marks[1]) if key else None,
    }


def _laid_out(query: str) -> str:
    """Return a long one-line query with each pattern on a line of its own."""
    pattern = next((token.start for token in tokens(query) if token.text == "{"), len(query))
    if "\n" in query[pattern:] or len(query) <= _LONGEST_LINE:
        return query
    text, depth, at, previous = "", 0, 0, ""
    for token in tokens(query):
        gap = query[at : token.start]
        depth -= token.text == "}"
        is_clause = token.kind == "word" and token.text.upper() in _CLAUSES
        if "#" not in gap and (previous in ("{", ".", ";", "}") or token.text == "}" or is_clause):
            gap = "\n" + "  " * (depth + (previous == ";")) if token.text != "." else gap
        text += gap + token.text
        depth += token.text == "{"
        at, previous = token.end, token.text
    return (text + query[at:]).strip()


def _differences(ours: _Side, theirs: _Side) -> tuple[tuple[set[Span], set[Span]], str]:
    """Return the spans to highlight as differing in each of two queries, and a caption for them."""
    a, b = ours.words, theirs.words
    marks = _surplus(_terms(a), _terms(b)), _surplus(_terms(b), _terms(a))
    is_too_long = max(len(a), len(b)) > _MOST_ALIGNED
    pairs: dict[Var, Var] = {}
    if not is_too_long:
        pairs = counterparts(ours.spelt_out, theirs.spelt_out)
        # For a reader, two columns that nothing else tells apart are the same one.
        own, other = (_selected(side) for side in (ours, theirs))
        unpaired = (name for name in other if name not in pairs.values())
        pairs |= dict(zip([name for name in own if name not in pairs], unpaired, strict=False))
        marks[0].update(_used_otherwise(ours, theirs, pairs))
        marks[1].update(_used_otherwise(theirs, ours, {b: a for a, b in pairs.items()}))
    if any(marks):
        return marks, "Marked: what the other lacks, and variables that it uses otherwise."
    if is_too_long:
        return marks, "They use the same terms, and are too long to compare further."
    if _shape(ours.tree.root, _in_their_words(ours, pairs)) != _shape(
        theirs.tree.root, theirs.known
    ):
        a, b = _numbered(a), _numbered(b)
        marks = {word.span for word in _unaligned(a, b)}, {word.span for word in _unaligned(b, a)}
    if any(marks):
        return marks, "They use the same terms. Marked: where they put them together differently."
    return marks, "They are the same query, but for spelling."


def _selected(side: _Side) -> list[Var]:
    return [column.variable for column in side.tree.find_all(Column)]


def _in_their_words(side: _Side, pairs: Mapping[Var, Var]) -> dict[Node, Node]:
    """Map one query's variables and undeclared prefixed names to the other query's spelling.

    ``pairs`` has the variables that correspond. Any other gets a name that matches nothing.
    """
    names = {name: pairs.get(name, Var(f"{name.name} alone")) for name in side.tree.find_all(Var)}
    return {**side.known, **names}


def _used_otherwise(ours: _Side, theirs: _Side, pairs: Mapping[Var, Var]) -> Iterator[Span]:
    """Yield the spans of terms that ``ours`` joins, returns, groups or sorts unlike ``theirs``.

    ``pairs`` maps the variables of the first query to those of the second.
    """
    names = _in_their_words(ours, pairs)
    in_clauses = set(_in_clauses(theirs.tree))
    selects_all = any(not (each.columns or each.is_ask) for each in theirs.tree.find_all(Select))
    marked: list[Node] = [
        name
        for name, clause in _in_clauses(ours.tree)
        if (names[name], clause) not in in_clauses and not (clause == "columns" and selects_all)
    ]
    own = [(triple, triple.substituted(names)) for triple in ours.tree.find_all(Triple)]
    others = theirs.spelt_out.find_all(Triple)
    for triple, said in own:
        alike = [each for each in others if _is_alike(each, said)]
        if len(alike) >= sum(_is_alike(each, said) for _, each in own):
            unlike: Iterator[list[Node]] = (
                [triple.subject] * (said.subject != each.subject)
                + [triple.object] * (said.object != each.object)
                for each in alike
            )
            marked.extend(min([*unlike] or [[]], key=lambda ends: len(ends)))
    return (each.span for each in marked if each.span and not isinstance(each, Blank))


def _is_alike(one: Triple, other: Triple) -> bool:
    """Return whether two patterns have the same path and constants, whichever end each is at."""
    return one.path == other.path and set(one.constants) == set(other.constants)


def _in_clauses(tree: Tree) -> Iterator[tuple[Var, str]]:
    """Yield each variable that is returned, grouped or sorted by, and the name of that clause."""
    for select in tree.find_all(Select):
        for clause in ("columns", "group_by", "having", "order_by"):
            for part in getattr(select, clause):
                yield from ((name, clause) for name in part.find_all(Var))


def _shape(root: Node, names: Mapping[Node, Node]) -> str:
    """Return the query's text for comparing: renamed by ``names``, with adjacent triples sorted."""

    def write(node: Node) -> str:
        if isinstance(node, Group):
            runs = itertools.groupby(node.clauses, lambda each: isinstance(each, Triple))
            ordered = (sorted(run, key=str) if is_triples else [*run] for is_triples, run in runs)
            node = replace(node, clauses=tuple(itertools.chain(*ordered)))
        return node.sparql(write)

    return write(root.substituted(names))


def _terms(words: Sequence[_Word]) -> list[_Word]:
    """Leave out the variables and the punctuation. An ``a`` is marked together with its class."""
    return [
        word._replace(meaning=f"a {after.meaning}")
        if word.meaning == RDF_TYPE and not isinstance(after.meaning, Var)
        else word
        for word, after in zip(words, [*words[1:], *words[-1:]], strict=True)
        if not isinstance(word.meaning, Var) and word.meaning not in _NOISE
    ]


def _unaligned(words: Sequence[_Word], others: Sequence[_Word]) -> list[_Word]:
    a, b = ([word.meaning for word in each[:_MOST_ALIGNED]] for each in (words, others))
    blocks = difflib.SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
    aligned = {at for block in blocks for at in range(block.a, block.a + block.size)}
    return [word for at, word in enumerate(words) if at not in aligned]


def _surplus(words: Sequence[_Word], others: Sequence[_Word]) -> set[Span]:
    """Return the places of the words that the other query has less often, not those that moved."""
    spare = Counter(word.meaning for word in words) - Counter(word.meaning for word in others)
    marked = set()
    for word in _unaligned(words, others) if spare else ():
        if spare[word.meaning]:
            spare[word.meaning] -= 1
            marked.add(word.span)
    return marked


def _numbered(words: Sequence[_Word]) -> list[_Word]:
    """Rename a query's variables ``?0``, ``?1`` and so on in turn, and drop ``.`` and WHERE."""
    numbers: dict[Node, int] = {}
    return [
        word._replace(meaning=f"?{numbers.setdefault(word.meaning, len(numbers))}")
        if isinstance(word.meaning, Var)
        else word
        for word in words
        if word.meaning not in (".", "WHERE")
    ]
