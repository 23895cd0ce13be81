"""Which of a column's IRIs an answer means.

Two full IRIs must be one address or one database's id: a shared last segment is not enough.
A CURIE's undeclared prefix is ignored, unless it names another database or vocabulary, or
another kind of numbered thing.
"""

import re
from bisect import bisect_left
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from pytest_okn.core.databases import Database
from pytest_okn.core.databases import Identifier
from pytest_okn.core.databases import address_of
from pytest_okn.core.databases import database_of
from pytest_okn.core.databases import folded
from pytest_okn.core.databases import identifiers_at
from pytest_okn.kinds.rows.compare.text import plain

_FULL_IRI = re.compile(r"[A-Za-z][\w+.-]*://|(?:urn|mailto):", re.IGNORECASE)
_CURIE = re.compile(r"([A-Za-z][\w.-]*)?:(\S+)")
_ESCAPE = re.compile(r"\\(\W|_)")  # as in dbr:AC\/DC
_PREFIXED = re.compile(r"([A-Za-z]+)[_:]([A-Z]*[0-9]+)")
_DIGIT = re.compile("[0-9]")
_SHORT_PREFIX = 3  # anyone may have bound a prefix of this length to anything
# Words that a namespace may be called, whatever kind of thing it holds.
_NO_KIND = re.compile(
    r"(base|data|entit(y|ies)|graph|id|inst|instance|item|local|object|onto|ontology|resource"
    r"|term|thing|vocab)s?"
)
_VOCABULARIES = frozenset({"foaf", "owl", "rdf", "rdfs", "skos", "xsd"})  # nobody rebinds these


class _KeyIri(NamedTuple):
    """One of the key's IRIs, taken apart."""

    code: int
    address: str
    identifiers: list[Identifier]
    last_segment: str  # in which %2F is no separator

    def forms(self) -> Iterator[Hashable]:
        """Yield the IRI's index entries: its address, its database identifiers and its local names.

        If it has no identifier but ends in one, such as ``HP_0000001``, that is marked "borrowed".
        """
        yield "address", self.address
        yield from self.identifiers
        yield from self.names()
        if not self.identifiers:
            yield from (("borrowed", each) for each in _in_name(self.last_segment))

    def names(self) -> Iterator[str]:
        """Yield the IRI's possible local names. An unknown namespace may end at any slash."""
        address = self.address
        shortest = min((len(each.accession) for each in self.identifiers), default=1)
        if "/" in address:
            shortest = max(shortest, len(self.last_segment))
        for mark in re.finditer("[/#]" if "/" in address else "[:#]", address):
            if len(address) - mark.end() >= shortest:
                yield address[mark.end() :]
        for _, accession in self.identifiers:
            if not address.endswith(f"_{accession}"):  # 0004995 is in every OBO ontology
                yield accession

    def segments_before(self, name: str) -> list[str]:
        marks = "/#" if "/" in self.address else ":#"  # a URN has colons for slashes
        return re.split(f"[{marks}]", self.address.removesuffix(name).rstrip(marks))[1:]


class IriIndex:
    """The IRIs of one key column, each with its code."""

    def __init__(self, codes: Mapping[str, int]) -> None:
        self._codes = codes
        self._indexes: dict[str, dict[Hashable, list[_KeyIri]]] = {}
        self._found: dict[str, int | None] = {}

    def find_all(self, texts: Sequence[str]) -> list[int | None]:
        """Return, for each text, the code of the one IRI that it means, or None."""
        in_full = zip(map(self._codes.get, texts), texts, strict=True)
        return [self._find(text) if code is None else code for code, text in in_full]

    def _find(self, text: str) -> int | None:
        """Return the code of the column's IRI that ``text`` means, or None.

        The text is tried as a full IRI, or as a local name and then a CURIE. The first way that
        fits any IRI decides, and the result is None if it fits several.
        """
        if text not in self._found:
            readings = self._as_full(text) if _FULL_IRI.match(text) else self._as_short(text)
            codes = next(filter(None, ({iri.code for iri in each} for each in readings)), set())
            self._found[text] = codes.pop() if len(codes) == 1 else None
        return self._found[text]

    def _as_full(self, text: str) -> Iterator[list[_KeyIri]]:
        address = _address(text)
        yield self._with(("address", address), address)
        yield self._identified(identifiers_at(address))

    def _as_short(self, text: str) -> Iterator[list[_KeyIri]]:
        name = _address(_ESCAPE.sub(r"\1", text))
        if " " in text.strip() and " " in name and not self._may_have_spaces:
            return  # a label, most likely, for which no IRI need be taken apart
        yield _outermost(self._with(name, name), name)
        if "/" in name or "." in name:
            yield self._with(("address", name.removeprefix("www.")), name)
        if curie := _CURIE.fullmatch(text):
            yield from self._as_curie(curie[1] or "", name.partition(":")[2])
        else:
            yield self._abbreviated(_in_name(name))

    def _as_curie(self, prefix: str, local: str) -> Iterator[list[_KeyIri]]:
        database = database_of(prefix)
        if database:
            yield self._abbreviated(list(database.identifiers(database.accession(local))))
        if not database or database.name == "obo":
            yield self._abbreviated(_in_name(local))
        yield self._with(f"{prefix}_{local}", local)
        named = self._with(local, local)
        if database:
            named = [iri for iri in named if not _is_elsewhere(iri, prefix, local, database)]
        elif prefix.istitle() and not _DIGIT.search(local):  # Category:Paris may be a whole name
            named = [iri for iri in named if prefix.lower() in iri.address.lower()]
        # A prefix that is a folder in the key's IRIs, as in doctor:1, stands for that folder.
        yield [iri for iri in named if iri.segments_before(local)[-1:] == [prefix]]
        possible = [
            iri
            for iri in named
            if not _cuts_a_name(iri, prefix, local)
            and (prefix not in self._folders or prefix in iri.segments_before(local))
        ]
        if len(possible := _outermost(possible, local)) == 1:
            yield [iri for iri in possible if not _is_another_kind(iri, prefix, local)]

    def _abbreviated(self, identifiers: list[Identifier]) -> list[_KeyIri]:
        """Return the column's IRIs that have one of these database identifiers.

        Failing that, return those that only use one as a local name, as ``ex:HP_0000001`` does.
        """
        borrowed = (self._with(("borrowed", each), each.accession) for each in identifiers)
        return self._identified(identifiers) or [iri for iris in borrowed for iri in iris]

    def _identified(self, identifiers: Iterable[Identifier]) -> list[_KeyIri]:
        return [iri for each in identifiers for iri in self._with(each, each.accession)]

    def _with(self, form: Hashable, ending: str) -> list[_KeyIri]:
        """Return the column's IRIs indexed under ``form``: an address, identifier or local name.

        Taking IRIs apart is slow, so only those that end in the same digits as ``ending`` are
        searched, and those that end in no digit, where an accession may stand in the middle.
        """
        alike = {_last_digits(ending), ""}
        return [iri for digits in alike for iri in self._index(digits).get(form, ())]

    def _index(self, digits: str) -> dict[Hashable, list[_KeyIri]]:
        if digits not in self._indexes:
            endings, texts = self._by_ending
            index = self._indexes[digits] = defaultdict[Hashable, list[_KeyIri]](list)
            for text in texts[bisect_left(endings, digits) : bisect_right(endings, digits)]:
                address = _address(text)
                last_segment = _address(re.split("[/#]", text.rstrip("/"))[-1])
                iri = _KeyIri(self._codes[text], address, identifiers_at(address), last_segment)
                for form in set(iri.forms()):
                    index[form].append(iri)
        return self._indexes[digits]

    @cached_property
    def _by_ending(self) -> tuple[list[str], list[str]]:
        iris = list(self._codes)
        endings = [_last_digits(_address(iri) if "%" in iri else iri.rstrip("/")) for iri in iris]
        order = sorted(range(len(iris)), key=endings.__getitem__)
        return [endings[at] for at in order], [iris[at] for at in order]

    @cached_property
    def _may_have_spaces(self) -> bool:
        return any("%" in iri or " " in iri or not iri.isascii() for iri in self._codes)

    @cached_property
    def _folders(self) -> set[str]:
        namespaces = {iri.rpartition("#" if "#" in iri else "/")[0] for iri in self._codes}
        return {namespace.rpartition("/")[2] for namespace in namespaces}


def split_curie(text: str) -> tuple[str, str] | None:
    """Return the prefix and the unescaped local name of a CURIE, or None for any other text."""
    curie = _CURIE.fullmatch(text) if ":" in text and not _FULL_IRI.match(text) else None
    return (curie[1] or "", _ESCAPE.sub(r"\1", curie[2])) if curie else None


def _address(text: str) -> str:
    return plain(address_of(text))


def _in_name(name: str) -> list[Identifier]:
    """Return the database identifiers that a local name such as ``HP_0000001`` spells."""
    prefixed = _PREFIXED.fullmatch(name)
    if prefixed and (database := database_of(prefixed[1])):
        return list(database.identifiers(prefixed[2]))
    return []


def _last_digits(text: str) -> str:
    return text[len(text.rstrip("0123456789")) :]


def _outermost(iris: list[_KeyIri], name: str) -> list[_KeyIri]:
    """Of IRIs that end in ``name``, keep only the shortest if the rest are within its namespace.

    So ``Off`` means ``resource/Off``, and not ``resource/On/Off``, whose name is ``On/Off``.
    """
    if len(iris) < 2:
        return iris
    first = min(iris, key=lambda iri: len(iri.address))
    namespace = first.address.removesuffix(name)
    others = (iri.address for iri in iris if iri is not first)
    is_outermost = all(re.match(f"{re.escape(namespace)}[^a-z]", each) for each in others)
    is_alone = sum(iri.address == first.address for iri in iris) == 1
    return [first] if is_outermost and is_alone else iris


def _is_another_kind(iri: _KeyIri, prefix: str, local: str) -> bool:
    """Return whether a prefix and the IRI's folder name different kinds of numbered thing.

    ``doctor:1`` is not ``patient/1``: only those two words say what is numbered.
    """
    kind = "".join(iri.segments_before(local)[-1:]).lower()
    words = prefix.lower(), kind
    if iri.identifiers or not local.isdecimal() or len(prefix) <= _SHORT_PREFIX:
        return False
    if not all(word.isalpha() and not _NO_KIND.fullmatch(word) for word in words):
        return False
    letters = iter(iri.address.lower())
    is_short_for_it = all(letter in letters for letter in words[0])
    is_its_database = (database := database_of(prefix)) and kind in database.name
    return not (is_short_for_it or is_its_database or kind[:_SHORT_PREFIX] in words[0])


def _is_elsewhere(iri: _KeyIri, prefix: str, local: str, database: Database) -> bool:
    """Whether ``prefix:local`` is an id in ``database``, and so not ``iri``, which ends alike.

    ``database`` is the one that the prefix usually stands for. A query may bind any prefix to
    anything, so the prefix alone does not decide it.
    """
    words = re.findall("[a-z]{3,}", iri.address.lower())
    is_hinted = folded(prefix) in re.findall("[a-z]+", iri.address.lower())
    if iri.identifiers:
        return bool(_DIGIT.search(local)) or (database.admits(local) and not is_hinted)
    if prefix in _VOCABULARIES:
        return not is_hinted
    is_hinted = is_hinted or any(word in database.name for word in words)
    is_a_number = local.isdecimal() and bool(database.pattern) and database.admits(local)
    return is_a_number and not is_hinted and not (prefix.islower() and len(prefix) <= _SHORT_PREFIX)


def _cuts_a_name(iri: _KeyIri, prefix: str, local: str) -> bool:
    """Return whether the prefix is short for an earlier folder than the IRI's last.

    ``res:Off`` is not ``resource/On/Off``.
    """
    folders = iri.segments_before(local)
    return len(prefix) >= _SHORT_PREFIX and any(
        folder.startswith(prefix) and not following[:1].islower()
        for folder, following in pairwise(folders)
    )
