"""Two queries side by side, with what differs marked.

Layout, comments, prefixes' names, variables' names and the order of patterns make no difference.
"""

import difflib
import functools
import textwrap
from collections import Counter
from collections.abc import Mapping
from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.kinds.rows.page.wiring import Wiring
from pytest_okn.report.page.views import View
from pytest_okn.report.page.views import clean
from pytest_okn.sparql.lexer import Token
from pytest_okn.sparql.lexer import tokens

_TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
_NOISE = frozenset({*"{}().;,[]", "WHERE", "AS", "ASC"})
_CLAUSES = frozenset({"PREFIX", "SELECT", "ASK", "FILTER", "OPTIONAL", "BIND"})
_LONGEST_LINE = 70
_LONGEST = 30_000  # characters
_MOST_ALIGNED = 1500  # words; aligning takes their square


class _Word(NamedTuple):
    meaning: str  # the same however it is spelt
    token: Token


class _Query:
    def __init__(self, text: str) -> None:
        self.text = _laid_out(textwrap.dedent(clean(text, _LONGEST)).strip())
        self._tokens = list(tokens(self.text))
        self.prefixes: dict[str, Token] = {}
        while [token.kind for token in self._tokens[:3]] == ["word", "prefixed", "iri"] and (
            self._tokens[0].text.upper() == "PREFIX"
        ):
            self.prefixes[self._tokens[1].text] = self._tokens[2]
            del self._tokens[:3]

    def words(self, other: "_Query") -> list[_Word]:
        """An engine may know a prefix that only the other query declares."""
        prefixes = other.prefixes | self.prefixes
        return [_Word(_meaning(token, prefixes), token) for token in self._tokens]

    def view(self, marked: set[Token], other: "_Query") -> View:
        """Text that is unmarked and marked by turns. Prefixes are apart, unless they clash."""
        marked = marked | {
            iri
            for name, iri in self.prefixes.items()
            if other.prefixes.get(name, iri).text != iri.text
        }
        start = max((iri.start + len(iri.text) for iri in self.prefixes.values()), default=0)
        if any(token.start < start for token in marked):
            start = 0
        pieces: list[str] = []
        at = start
        for token in sorted(marked, key=lambda token: token.start):
            gap = self.text[at : token.start]
            if pieces and gap in ("", " "):
                pieces[-1] += gap + token.text
            else:
                pieces += [gap, token.text]
            at = token.start + len(token.text)
        pieces.append(self.text[at:])
        pieces[0] = pieces[0].lstrip()
        return {"prefixes": self.text[:start], "pieces": pieces}


@functools.lru_cache(maxsize=64)
def query_diff(query: str | None, key: str | None) -> View:
    ours, theirs = _Query(query or ""), _Query(key or "")
    marks: tuple[set[Token], set[Token]] = set(), set()
    note = ""
    if query and key:
        marks, note = _differences(ours.words(theirs), theirs.words(ours))
    return {
        "type": "queries",
        "note": note,
        "answer": ours.view(marks[0], theirs) if query else None,
        "key": theirs.view(marks[1], ours) if key else None,
    }


def _laid_out(query: str) -> str:
    """A long query that came on one line gets a line for each pattern."""
    if "\n" in query[query.find("{") :] or len(query) <= _LONGEST_LINE:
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
        at, previous = token.start + len(token.text), token.text
    return (text + query[at:]).strip()


def _meaning(token: Token, prefixes: Mapping[str, Token]) -> str:
    match token.kind:
        case "prefixed":
            prefix, _, local = token.text.partition(":")
            iri = prefixes.get(f"{prefix}:")
            return f"{iri.text[:-1]}{local}>" if iri else token.text
        case "word":
            return _TYPE if token.text == "a" else token.text.upper()
        case "string":
            return '"' + token.text.strip(token.text[0])
        case "variable":
            return f"?{token.text[1:]}"
        case _:
            return token.text


def _differences(a: list[_Word], b: list[_Word]) -> tuple[tuple[set[Token], set[Token]], str]:
    ours, theirs = (Wiring([word.meaning for word in each[:_MOST_ALIGNED]]) for each in (a, b))
    pairs = ours.counterparts(theirs)
    back = {other: name for name, other in pairs.items()}
    marks = (
        _surplus(_terms(a), _terms(b)) | {a[at].token for at in ours.differences(theirs, pairs)},
        _surplus(_terms(b), _terms(a)) | {b[at].token for at in theirs.differences(ours, back)},
    )
    if any(marks):
        return marks, "Marked: what the other lacks, and variables that it uses otherwise."
    if max(len(a), len(b)) > _MOST_ALIGNED:
        return marks, "They use the same terms, and are too long to compare further."
    if not ours.is_same_as(theirs, pairs):
        a, b = _renamed(a), _renamed(b)
        marks = {word.token for word in _unaligned(a, b)}, {word.token for word in _unaligned(b, a)}
    if any(marks):
        return marks, "They use the same terms. Marked: where they put them together differently."
    return marks, "They are the same query, but for spelling."


def _terms(words: Sequence[_Word]) -> list[_Word]:
    """An ``a`` goes with its class, so that the two are marked together."""
    return [
        word._replace(meaning=f"a {after.meaning}")
        if word.meaning == _TYPE and after.token.kind != "variable"
        else word
        for word, after in zip(words, [*words[1:], *words[-1:]], strict=True)
        if word.token.kind != "variable" and word.meaning not in _NOISE
    ]


def _unaligned(words: Sequence[_Word], others: Sequence[_Word]) -> list[_Word]:
    a, b = ([word.meaning for word in each[:_MOST_ALIGNED]] for each in (words, others))
    blocks = difflib.SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
    aligned = {at for block in blocks for at in range(block.a, block.a + block.size)}
    return [word for at, word in enumerate(words) if at not in aligned]


def _surplus(words: Sequence[_Word], others: Sequence[_Word]) -> set[Token]:
    """Those that the other query has less often. A word that only moved is not one."""
    spare = Counter(word.meaning for word in words) - Counter(word.meaning for word in others)
    marked = set()
    for word in _unaligned(words, others) if spare else ():
        if spare[word.meaning]:
            spare[word.meaning] -= 1
            marked.add(word.token)
    return marked


def _renamed(words: Sequence[_Word]) -> list[_Word]:
    """With variables numbered as they come, and without what may be left out."""
    numbers: dict[str, int] = {}
    return [
        word._replace(meaning=f"?{numbers.setdefault(word.meaning, len(numbers))}")
        if word.token.kind == "variable"
        else word
        for word in words
        if word.meaning not in (".", "WHERE")
    ]
