"""Which of a column's IRIs an answer means."""

import re
from collections.abc import Hashable
from collections.abc import Mapping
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


class IriIndex:
    """The IRIs of one key column, each with its code."""

    def __init__(self, codes: Mapping[str, int]) -> None:
        self._codes = codes

    def find(self, text: str) -> int | None:
        if text in self._codes:
            return self._codes[text]
        if text.startswith("<") and text.endswith(">") and (text := text[1:-1]) in self._codes:
            return self._codes[text]
        meant = _of_answer(text)
        if meant.database and (found := self._short.get((meant.database, meant.accession))):
            return found[0]
        for name in meant.names:
            if name in self._short:
                found = self._short[name]
                # Two known databases would have met above, had they agreed.
                return found[0] if found and not (found[1] and meant.database) else None
        return None

    @cached_property
    def _short(self) -> dict[Hashable, tuple[int, str | None] | None]:
        """Code and database by local name and by accession; None where IRIs share one."""
        short: dict[Hashable, tuple[int, str | None] | None] = {}
        accessions = []
        for iri, code in self._codes.items():
            names, database, accession = _of_iri(iri)
            entry = (code, database)
            for name in names:
                if name and short.setdefault(name, entry) is not entry:
                    short[name] = None
            if database:
                accessions.append(((database, accession), names[-1], entry))
        for identity, name, entry in accessions:
            short[identity] = None if identity in short or not short.get(name) else entry
        return short
