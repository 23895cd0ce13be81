"""The databases that an IRI or a CURIE can name. The table is Bioregistry's, read on first use."""

import functools
import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from pytest_okn.data import DATABASES

_WEB = re.compile(r"[a-z][\w+.-]*://(?:www\.)?([^/?#]*)", re.IGNORECASE)
# These sites serve every database, under any of its prefixes.
RESOLVER = re.compile(
    r"(?:identifiers\.org|bioregistry\.io|bio2rdf\.org|n2t\.net)/([\w.-]+)[/:](.+)"
    r"|monarchinitiative\.org/([\w.-]+):(.+)"
    r"|purl\.obolibrary\.org/obo/([A-Za-z][A-Za-z0-9]*)_([^/#]+)"
)
_PREFIXED = re.compile(r"([A-Za-z][A-Za-z0-9.]*)[_:](.+)")
_ONE_SEGMENT = "[^/#]+"


class Identifier(NamedTuple):
    """An entry in a database, however its IRI or CURIE is spelled."""

    database: str
    accession: str


class Database(NamedTuple):
    """A database's prefixes, IRI formats and pattern of accessions."""

    name: str
    prefixes: list[str]  # folded
    formats: list[str]  # addresses, with $1 for the accession
    pattern: str = ""  # of its accessions
    part_of: str = ""

    def admits(self, accession: str) -> bool:
        return bool(re.fullmatch(self.pattern or _ONE_SEGMENT, accession))

    def accession(self, local: str) -> str:
        """Return ``local`` without a repeated prefix, as in ``hgnc/HGNC:5``."""
        prefixed = _PREFIXED.fullmatch(local)
        if prefixed and not (self.pattern and self.admits(local)):
            inner = database_of(prefixed[1])
            local = prefixed[2] if inner and inner.name == self.name else local
        return local.lower() if self.name == "doi" else local  # DOIs have no case

    def identifiers(self, accession: str) -> Iterator[Identifier]:
        """Yield ``accession`` as an identifier in this database, and perhaps in its parent too.

        The parent counts only if the accession is unique there, as CHEMBL25 is in all of ChEMBL.
        """
        yield Identifier(self.name, accession)
        # CHEMBL25 is one thing in all of ChEMBL, but each part of AOP-Wiki has its own number 3.
        if self.part_of and re.search("[A-Za-z].*[0-9]", accession):
            yield Identifier(self.part_of, accession)


def folded(prefix: str) -> str:
    """Return the prefix in lower case without separators, so ``NCBI_Gene`` equals ``ncbigene``."""
    return re.sub(r"[ _.-]", "", prefix.lower())


def address_of(iri: str) -> str:
    """Return the IRI without its scheme, ``www.``, percent-encoding and final slash."""
    if web := _WEB.match(iri):
        iri = web[1].lower() + iri[web.end() :]
    return unquote(iri.rstrip("/"), errors="backslashreplace")


def database_of(prefix: str) -> Database | None:
    return _by_prefix().get(folded(prefix))


def identifiers_at(address: str) -> list[Identifier]:
    """Return each (database, accession) that an IRI may denote, given its ``address_of`` form.

    There can be several, since some namespaces serve several databases.
    """
    found: list[Identifier] = []
    if resolved := RESOLVER.fullmatch(address):
        prefix, local = filter(None, resolved.groups())
        database = database_of(prefix) or Database(prefix.lower(), [], [])
        found += database.identifiers(database.accession(local))
    for start, end, database in _by_host().get(_host(address), ()):
        if address.startswith(start) and address.endswith(end):
            accession = database.accession(address[len(start) : len(address) - len(end)])
            if accession and database.admits(accession):
                found += database.identifiers(accession)
    return found


def _host(address: str) -> str:
    return address.partition("/")[0]


@functools.cache
def _databases() -> list[Database]:
    return [Database(*row) for row in json.loads(gzip.decompress(DATABASES.read_bytes()))]


@functools.cache
def _by_prefix() -> dict[str, Database]:
    return {prefix: database for database in _databases() for prefix in database.prefixes}


@functools.cache
def _by_host() -> dict[str, list[tuple[str, str, Database]]]:
    formats = defaultdict(list)
    for database in _databases():
        for each in database.formats:
            start, _, end = each.partition("$1")
            formats[_host(start)].append((start, end, database))
    return dict(formats)
