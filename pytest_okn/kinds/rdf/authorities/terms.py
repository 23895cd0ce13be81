"""An authority's terms: which exist, what they are called, and what they are kinds of."""

import difflib
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

_NOISE = re.compile(r"['\u2019]s\b|[^\w+]|_")
_COMPARED_IN_FULL = 2000  # in a longer list, only neighbours in sorted order are compared
_NEIGHBOURS = 10


class AuthorityTerm(NamedTuple):
    """One term of an ontology or a vocabulary.

    Lists of values are joined by ``|`` until used: few ever are, and splitting them all would
    double the time to load.
    """

    id: str  # a CURIE, as are the others
    label: str = ""
    synonyms: str = ""
    parents: str = ""
    obsolete: bool = False
    replaced_by: str = ""
    same_as: str = ""  # its ids under the authority's other prefixes
    domain: str = ""  # of a predicate: its subject is of one of these classes
    range: str = ""  # and its object of one of these


def pack(values: Iterable[str]) -> str:
    return "|".join(values)


def unpack(packed: str) -> list[str]:
    return packed.split("|") if packed else []


def name_key(name: str) -> str:
    """Normalise a name, so that ``Sjögren's syndrome`` and ``SjogrenSyndrome`` are equal."""
    return _NOISE.sub("", unicodedata.normalize("NFKD", name).casefold())


class Authority:
    """One release of an ontology or a vocabulary, searchable by CURIE and by name."""

    def __init__(self, terms: Iterable[AuthorityTerm], release: str, checksum: str) -> None:
        self.release = release  # with its title, as in "MONDO 2026-05-05"
        self.checksum = checksum
        self.terms = {term.id: term for term in terms}
        self._by_id = {
            alias: term
            for term in self.terms.values()
            if term.same_as
            for alias in unpack(term.same_as)
        }
        self._by_id |= self.terms
        self._lookalikes: dict[str, AuthorityTerm] = {}

    def get(self, curie: str) -> AuthorityTerm | None:
        return self._by_id.get(curie)

    def lineage(self, curie: str) -> set[str]:
        """Return the CURIEs of a term, of its replacement if any, and of all their ancestors."""
        found: set[str] = set()
        waiting = [curie]
        while waiting:
            if (term := self.get(waiting.pop())) and term.id not in found:
                found.add(term.id)
                waiting += [*unpack(term.parents), term.replaced_by]
        return found

    def labelled(self, name: str) -> list[str]:
        """Return the CURIEs of the terms that have ``name`` as their label and are not obsolete."""
        return self._by_label.get(name.casefold()) or self._by_label_key.get(name_key(name), [])

    def named(self, name: str) -> list[str]:
        """Return the CURIEs of the terms with ``name`` as their id, or else label, or else synonym.

        A label outranks a synonym because names get reused: SLC6A4 was once HTT.
        """
        if term := self.get(name):
            return [term.id]
        if labelled := self.labelled(name):
            return labelled
        others = self._by_other_name.get(name_key(name), [])
        successors = (self.get(self.terms[curie].replaced_by) for curie in others)
        return [term.id for term in successors if term] + others

    def nearest(self, curie: str, hints: Iterable[str] = ()) -> AuthorityTerm:
        """Return the real term that a fabricated CURIE most likely means.

        ``hints`` are names that it may stand for.
        """
        prefix, _, local = curie.partition(":")
        if local.isdecimal():
            padded = (f"{prefix}:{local.lstrip('0').zfill(width)}" for width in range(10))
            if term := next(filter(None, map(self.get, padded)), None):
                return term
        for name in hints if local.isdecimal() else (local, *hints):
            if meant := self.named(name):
                return self.terms[meant[0]]
        if curie not in self._lookalikes:
            self._lookalikes[curie] = self._lookalike(curie)
        return self._lookalikes[curie]

    def _lookalike(self, curie: str) -> AuthorityTerm:
        ids, local = self._sorted_ids, curie.partition(":")[2]
        if len(ids) > _COMPARED_IN_FULL:
            at = bisect_left(ids, curie)
            ids = ids[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]
        by_local = {each.partition(":")[2].lower(): each for each in ids}
        for cutoff in (0.75, 0.5, 0):  # a high cutoff spares most of the comparisons
            if close := difflib.get_close_matches(local[:80].lower(), by_local, 1, cutoff):
                break
        return self._by_id[by_local[close[0]]]

    @cached_property
    def _sorted_ids(self) -> list[str]:
        live = [curie for curie, term in self._by_id.items() if not term.obsolete]
        return sorted(live or self._by_id)

    @cached_property
    def _by_label(self) -> dict[str, list[str]]:
        return self._index(lambda term: () if term.obsolete else [term.label.casefold()])

    @cached_property
    def _by_label_key(self) -> dict[str, list[str]]:
        return self._index(lambda term: () if term.obsolete else [name_key(term.label)])

    @cached_property
    def _by_other_name(self) -> dict[str, list[str]]:
        def keys(term: AuthorityTerm) -> Iterable[str]:
            former = [term.label.removeprefix("obsolete ")] if term.obsolete else []
            return set(map(name_key, [*unpack(term.synonyms), *former]))

        return self._index(keys)

    def _index(self, keys: Callable[[AuthorityTerm], Iterable[str]]) -> dict[str, list[str]]:
        index = defaultdict(list)
        for term in self.terms.values():
            for key in keys(term):
                index[key].append(term.id)
        index.pop("", None)
        return dict(index)
