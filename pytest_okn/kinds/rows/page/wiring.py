"""How two queries differ in the use of their variables, whatever they call them.

It needs no parser, since the query of a miss is often one that no parser accepts.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from typing import NamedTuple

_CLAUSES = ("SELECT", "GROUP", "HAVING", "ORDER")
# These match a query's shape, which has a letter for each word: variable, name or literal.
_TERM = r"[vn]|l(?:@|\^\^n)?"
_STEP = r"\^?n[*+?]?"
_PATTERN = re.compile(rf"({_TERM}|;)({_STEP}(?:[/|]{_STEP})*)((?:{_TERM})(?:,(?:{_TERM}))*)")
# What speaks for two variables being the same one.
_SAME_END, _SAME_NAME, _SAME_CLAUSE = 4, 3, 2


class _Pattern(NamedTuple):
    subject: int  # places among the words
    path: tuple[str, ...]
    object: int
    path_places: range


class Wiring:
    """``words`` are a query's, spelt out."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._patterns = list(_patterns(words))
        self._in_clauses = list(_in_clauses(words))
        self._roles: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)
        for subject, path, object_, _ in self._patterns:
            names = [step for step in path if _shape(step) == "n"]
            self._roles[words[subject]]["from", names[0]] = _SAME_END
            self._roles[words[object_]]["to", names[-1]] = _SAME_END
        for at, clause in self._in_clauses:
            self._roles[words[at]][clause, "AS" * (words[at - 1] == "AS")] = _SAME_CLAUSE
        for word in words:
            self._roles[word]["named", word] = _SAME_NAME

    def counterparts(self, other: "Wiring") -> dict[str, str]:
        """For each variable, the other query's that is used most like it, if any is."""
        likeness = [
            (sum(self._roles[a][role] for role in self._roles[a].keys() & other._roles[b]), a, b)
            for a, b in itertools.product(self._variables(), other._variables())
        ]
        pairs: dict[str, str] = {}
        for weight, a, b in sorted(likeness, key=lambda each: -each[0]):
            if weight and a not in pairs and b not in pairs.values():
                pairs[a] = b
        return pairs

    def differences(self, other: "Wiring", pairs: Mapping[str, str]) -> set[int]:
        """The places of the words that are joined, returned, grouped or sorted otherwise."""
        said = self._in_their_words(pairs)
        theirs = {(other._words[at], clause) for at, clause in other._in_clauses}
        selects_all = re.search(r"SELECT (DISTINCT )?\*", " ".join(other._words))
        marked = {
            at
            for at, clause in self._in_clauses
            if (said[at], clause) not in theirs and not (clause == "SELECT" and selects_all)
        }
        for pattern in self._patterns:
            if len(alike := other._like(pattern, said)) >= len(self._like(pattern, said)):
                ends = ([(pattern.subject, p.subject), (pattern.object, p.object)] for p in alike)
                unlike = ({a for a, b in each if said[a] != other._words[b]} for each in ends)
                marked |= min(unlike, key=len, default=set())
        return marked

    def is_same_as(self, other: "Wiring", pairs: Mapping[str, str]) -> bool:
        """But for the names of variables, and the order of neighbouring patterns."""
        return self._sorted(self._in_their_words(pairs)) == other._sorted(other._words)

    def _variables(self) -> list[str]:
        return [word for word in dict.fromkeys(self._words) if _shape(word) == "v"]

    def _in_their_words(self, pairs: Mapping[str, str]) -> list[str]:
        return [pairs.get(w, f"{w} alone") if _shape(w) == "v" else w for w in self._words]

    def _like(self, pattern: _Pattern, said: Sequence[str]) -> list[_Pattern]:
        """Those with its path and its constants, at either end."""

        def constants(each: _Pattern, words: Sequence[str]) -> set[str]:
            return {words[at] for at in (each.subject, each.object) if _shape(words[at]) != "v"}

        return [
            each
            for each in self._patterns
            if each.path == pattern.path
            and constants(each, self._words) == constants(pattern, said)
        ]

    def _sorted(self, said: Sequence[str]) -> list[object]:
        """The words in order, with each run of patterns as one set."""
        ending_at = {pattern.object: pattern for pattern in self._patterns}
        inside = {at for each in self._patterns for at in (each.subject, *each.path_places)}
        parts: list[object] = []
        run: set[tuple[object, ...]] = set()
        for at, word in enumerate(said):
            if pattern := ending_at.get(at):
                run.add((said[pattern.subject], pattern.path, word))
            elif at not in inside and word not in (".", ";", ",", "WHERE"):
                parts += [run, word]
                run = set()
        return [*parts, run]


def _shape(word: str) -> str:
    if word[0] in '"0123456789' or word in ("TRUE", "FALSE"):
        return "l"
    if len(word) > 1 and word[0] in "?@":
        return "v" if word[0] == "?" else "@"
    if ":" in word or (len(word) > 1 and word[0] == "<"):
        return "n"
    return "w" if word[0].isalpha() else word[0]


def _patterns(words: Sequence[str]) -> Iterator[_Pattern]:
    """The plain ones: none with a blank node, a bracket, or a variable for a predicate."""
    subject, end = None, 0
    for match in _PATTERN.finditer("".join(map(_shape, words))):
        if match[1] != ";":
            subject = match.start()
        elif match.start() != end:
            subject = None
        end, path = match.end(), tuple(words[slice(*match.span(2))])
        if subject is not None:
            for each in re.finditer(_TERM, match[3]):
                yield _Pattern(subject, path, match.start(3) + each.start(), range(*match.span(2)))


def _in_clauses(words: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The place of each variable that is returned, grouped or sorted by, and that clause."""
    clause = None
    for at, word in enumerate(words):
        if word in (*_CLAUSES, "{", "}", "VALUES"):
            clause = word if word in _CLAUSES else None
        elif clause and _shape(word) == "v":
            yield at, clause
