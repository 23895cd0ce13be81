"""The many ways to write one identifier. Nothing here needs an authority's terms."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote
from urllib.parse import unquote

from pytest_okn.records.authorities import AuthoritySpec

_SCHEME = re.compile(r"https?://(?:www\.)?", re.IGNORECASE)
_PREFIXED = (
    re.compile(r"(?:identifiers\.org|bioregistry\.io|bio2rdf\.org|n2t\.net)/([\w.-]+)[/:](.+)"),
    re.compile(r"(?:purl\.obolibrary\.org/obo/|identifiers\.org/|obo:)([A-Za-z]+)[_:](.+)"),
    re.compile(r"([A-Za-z][\w.-]*):(?!//)(.+)"),
)
_LAST_SEGMENT = re.compile(r"(?:^|[/#=])([A-Za-z]+)[_:]([0-9]{4,}|[1-9][0-9]+)$")
# Sites that give each term a page, whose address ends in its CURIE.
_BROWSERS = re.compile(
    r"(?:[\w-]+\.)*(?:identifiers\.org|obolibrary\.org|ebi\.ac\.uk|geneontology\.org"
    r"|monarchinitiative\.org|jax\.org|genenames\.org|bioontology\.org|ontobee\.org)/|[^/]*$"
)


class ClaimedTerm(NamedTuple):
    """An IRI or a CURIE, read as a term of some authority. The term may not exist."""

    authority: str
    prefix: str
    local: str
    official: bool = True  # False in a namespace that is not the authority's

    @property
    def curie(self) -> str:
        return f"{self.prefix}:{self.local}"


def _folded(prefix: str) -> str:
    return re.sub(r"[_.:-]", "", prefix.lower())


def _without_scheme(iri: str) -> str:
    return iri[scheme.end() :] if (scheme := _SCHEME.match(iri)) else iri


class Spelling:
    """Converts between the IRIs and CURIEs by which the authorities' terms are written."""

    def __init__(self, specs: Mapping[str, AuthoritySpec]) -> None:
        self.namespaces: dict[str, str] = {}  # by prefix
        self._by_prefix: dict[str, tuple[str, str]] = {}
        by_namespace = {}
        for name, spec in specs.items():
            for prefix, spellings in spec.prefixes.items():
                self.namespaces[prefix] = spellings[0]
                for spelling in (f"{prefix}:", *spellings):
                    if re.fullmatch(r"[\w.-]+:", spelling):
                        self._by_prefix[_folded(spelling)] = name, prefix
                    else:
                        by_namespace[_without_scheme(spelling)] = name, prefix
        self._longest_first = sorted(by_namespace.items(), key=lambda item: -len(item[0]))

    def namespace_of(self, prefix: str) -> str | None:
        """Return the official namespace for any spelling of a prefix, or None if it is unknown."""
        owner = self._by_prefix.get(_folded(prefix))
        return self.namespaces[owner[1]] if owner else None

    def iri(self, curie: str) -> str:
        prefix, _, local = curie.partition(":")
        name, hash_sign, fragment = local.partition("#")
        return self.namespaces[prefix] + quote(name, safe="/:") + hash_sign + quote(fragment)

    def claim(self, identifier: str) -> ClaimedTerm | None:
        """Parse an IRI or a CURIE into its vocabulary and term, whether or not the term exists.

        Return None if it belongs to no known vocabulary.
        """
        text = unquote(_without_scheme(identifier))
        for namespace, owner in self._longest_first:
            if text.startswith(namespace):
                return self._claim(owner, text[len(namespace) :])
        for pattern in _PREFIXED:
            if (match := pattern.fullmatch(text)) and (claim := self.under(match[1], match[2])):
                return claim
        if (match := _LAST_SEGMENT.search(text)) and (claim := self.under(match[1], match[2])):
            return claim._replace(official=bool(_BROWSERS.match(text)))
        return None

    def under(self, prefix: str, local: str) -> ClaimedTerm | None:
        """Return the term that ``prefix:local`` names, whether or not that term exists.

        Return None if no authority has the prefix, or if the local id is empty.
        """
        owner = self._by_prefix.get(_folded(prefix))
        return self._claim(owner, local) if owner else None

    def _claim(self, owner: tuple[str, str], local: str) -> ClaimedTerm | None:
        # Some resolvers repeat the prefix: identifiers.org/hgnc/HGNC:5.
        repeated = re.fullmatch(r"([A-Za-z]+)[_:](.+)", local)
        if repeated and self._by_prefix.get(_folded(repeated[1])) == owner:
            local = repeated[2]
        return ClaimedTerm(*owner, local) if (local := local.rstrip("/")) else None
