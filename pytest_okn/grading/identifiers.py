"""Which of a column's IRIs an answer means."""

import re
from bisect import bisect_left
from bisect import bisect_right
from collections.abc import Hashable
from collections.abc import Mapping
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from pytest_okn.grading.databases import BY_NAMESPACE
from pytest_okn.grading.databases import BY_PREFIX
from pytest_okn.grading.databases import NAMESPACE

_CURIE = re.compile(r"([A-Za-z][\w.-]*)?:(\S+)")
_PREFIXED = re.compile(r"([A-Za-z]+)[_:](.+)")


class Identifier(NamedTuple):
    names: tuple[str, ...]  # the spellings of its local name
    database: str | None = None
    accession: str = ""


def _of_iri(iri: str) -> Identifier:
    iri = iri.rstrip("/#")
    local = unquote(iri[(max(iri.rfind("/"), iri.rfind("#")) + 1 or iri.rfind(":") + 1) :])
    known = NAMESPACE.match(iri)
    if not known:
        return _of_local_name(local)
    accession = unquote(iri[known.end() :])
    if known["ontology"]:
        return Identifier((local,), _database(known["ontology"]), accession)
    database = BY_NAMESPACE.get(known["namespace"]) or _database(known["registered"])
    inner = _of_local_name(accession)  # as in identifiers.org/hgnc/HGNC:5
    if inner.database == database or (inner.database and database in ("obo", "efo")):
        return inner
    return Identifier((local, accession), database, accession)


def _of_local_name(name: str) -> Identifier:
    if (prefixed := _PREFIXED.fullmatch(name)) and prefixed[1].lower() in BY_PREFIX:
        return Identifier((name,), _database(prefixed[1]), prefixed[2])
    return Identifier((name,))


def _of_curie(prefix: str, local: str) -> Identifier:
    names = (f"{prefix}:{local}", f"{prefix}_{local}", local)
    inner = _of_local_name(local)
    database = BY_PREFIX.get(prefix.lower())
    if database in (None, inner.database):
        return inner._replace(names=names)
    return Identifier(names, database, local)


def _of_answer(text: str) -> Identifier:
    if "://" in text:
        return _of_iri(text)
    if curie := _CURIE.fullmatch(text):
        return _of_curie(curie[1] or "", unquote(curie[2]))
    return _of_local_name(unquote(text))


def _database(prefix: str) -> str:
    return BY_PREFIX.get(prefix.lower(), prefix.lower())


def _last_digits(text: str) -> str:
    """What all spellings of an identifier have in common, and is quick to find."""
    text = (unquote(text) if "%" in text else text).rstrip("/#")
    return text[len(text.rstrip("0123456789")) :]


class _Entry(NamedTuple):
    code: int
    database: str | None


class IriIndex:
    """The IRIs of one key column, each with its code."""

    def __init__(self, codes: Mapping[str, int]) -> None:
        self._codes = codes
        self._short_forms: dict[str, dict[Hashable, _Entry | None]] = {}

    def find_all(self, texts: Sequence[str]) -> list[int | None]:
        in_full = zip(map(self._codes.get, texts), texts, strict=True)
        return [self._find_short(text) if code is None else code for code, text in in_full]

    def _find_short(self, text: str) -> int | None:
        if text.startswith("<") and text.endswith(">") and (text := text[1:-1]) in self._codes:
            return self._codes[text]
        short = self._ending_in(_last_digits(text))
        if not short:
            return None
        meant = _of_answer(text)
        if meant.database and (entry := short.get((meant.database, meant.accession))):
            return entry.code
        for name in meant.names:
            if name in short:
                entry = short[name]
                # Two known databases would have met above, had they agreed.
                return entry.code if entry and not (entry.database and meant.database) else None
        return None

    def _ending_in(self, digits: str) -> dict[Hashable, _Entry | None]:
        """Taking IRIs apart is slow, so only those that could be meant are."""
        if digits not in self._short_forms:
            endings, iris = self._by_ending
            alike = iris[bisect_left(endings, digits) : bisect_right(endings, digits)]
            self._short_forms[digits] = _short_forms({iri: self._codes[iri] for iri in alike})
        return self._short_forms[digits]

    @cached_property
    def _by_ending(self) -> tuple[list[str], list[str]]:
        iris = list(self._codes)
        endings = list(map(_last_digits, iris))
        order = sorted(range(len(iris)), key=endings.__getitem__)
        return [endings[at] for at in order], [iris[at] for at in order]


def _short_forms(codes: Mapping[str, int]) -> dict[Hashable, _Entry | None]:
    """IRIs by local name and by database and accession; None where two share one."""
    short: dict[Hashable, _Entry | None] = {}
    accessions = []
    for iri, code in codes.items():
        names, database, accession = _of_iri(iri)
        entry = _Entry(code, database)
        for name in names:
            if name and short.setdefault(name, entry) is not entry:
                short[name] = None
        if database:
            accessions.append(((database, accession), names[-1], entry))
    for identity, name, entry in accessions:
        short[identity] = None if identity in short or not short.get(name) else entry
    return short
