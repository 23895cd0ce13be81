"""Authorities by name. Each is read when first needed, and once a process."""

import hashlib
import zlib
from collections.abc import Iterator
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import yaml

from pytest_okn.kinds.rdf.authorities import formats
from pytest_okn.kinds.rdf.authorities.spelling import ClaimedTerm
from pytest_okn.kinds.rdf.authorities.spelling import Spelling
from pytest_okn.kinds.rdf.authorities.terms import Authority
from pytest_okn.kinds.rdf.authorities.terms import AuthorityTerm
from pytest_okn.kinds.rdf.authorities.terms import pack
from pytest_okn.kinds.rdf.authorities.terms import unpack
from pytest_okn.records.authorities import AuthoritySpec
from pytest_okn.records.authorities import Format
from pytest_okn.records.authorities import known_authorities
from pytest_okn.records.authorities import shipped_authorities
from pytest_okn.util.errors import InputError

_SUFFIXES: dict[Format, tuple[str, ...]] = {
    "obo": (".obo",),
    "rdf": (".owl", ".rdf", ".xml", ".ttl", ".nt", ".trig", ".nq"),
    "linkml": (".yaml", ".yml"),
    "tsv": (".tsv", ".txt", ".tab"),
}
_UNREADABLE = (
    AttributeError,  # this and TypeError: YAML of another shape
    EOFError,
    OSError,
    TypeError,
    ValueError,
    yaml.YAMLError,
    zlib.error,
)
_loaded: dict[str, Authority] = {}


class TermLookup(NamedTuple):
    """What one release of an authority says about an identifier."""

    curie: str
    release: str  # as in "MONDO 2026-05-05"
    term: AuthorityTerm | None  # None if that release has no such term

    @property
    def exists(self) -> bool:
        return self.term is not None


class Library:
    """A set of authorities, indexed by name. Each is loaded from its file on first use."""

    def __init__(self, specs: Mapping[str, AuthoritySpec]) -> None:
        self.specs = specs
        self.spelling = Spelling(specs)
        self._opened: dict[str, Authority] = {}

    def __getitem__(self, name: str) -> Authority:
        if name not in self._opened:
            self._opened[name] = _load(name, self.specs[name])
        return self._opened[name]

    def term(self, claim: ClaimedTerm) -> AuthorityTerm | None:
        """Look up a parsed identifier in its vocabulary. Return None if there is no such term."""
        return self[claim.authority].get(claim.curie)

    def look_up(self, identifier: str) -> TermLookup | None:
        """Look up an IRI or a CURIE. Return None if it is in no authority's namespace."""
        claim = self.spelling.claim(identifier.strip().removeprefix("<").removesuffix(">"))
        if not claim or not claim.official or " " in claim.local:
            return None
        return TermLookup(claim.curie, self[claim.authority].release, self.term(claim))


def ontologies(own: Mapping[str, AuthoritySpec]) -> Library:
    """Return the vocabularies that list every term of their namespace, schemas excepted.

    They are chosen from the built-in ones and the user's ``own``.
    """
    return Library({name: spec for name, spec in known_authorities(own).items() if spec.ontology})


def _load(name: str, spec: AuthoritySpec) -> Authority:
    key = spec.model_dump_json()
    if key not in _loaded:
        try:
            listing = _read(spec)
            checksum = hashlib.sha256(spec.file.read_bytes()).hexdigest()
        except _UNREADABLE as error:
            raise InputError(f"{spec.file}: not readable as authority {name}: {error}.") from error
        is_shipped = spec is shipped_authorities().get(name)  # and so has CURIEs already
        terms = listing.terms if is_shipped else list(_as_curies(listing.terms, name, spec))
        if not terms:
            first = f"Its first is {listing.terms[0].id}. " if listing.terms else ""
            raise InputError(
                f"{spec.file}: no term is under the prefixes of authority {name} "
                f"({', '.join(spec.prefixes)}). {first}Check the file, and set `prefixes`."
            )
        release = spec.release or listing.release or f"(SHA-256 {checksum[:8]})"
        _loaded[key] = Authority(terms, f"{spec.title} {release}", checksum)
    return _loaded[key]


def _read(spec: AuthoritySpec) -> formats.TermListing:
    suffix = Path(spec.file.name.lower().removesuffix(".gz")).suffix
    match spec.format or next((each for each in _SUFFIXES if suffix in _SUFFIXES[each]), None):
        case "obo":
            return formats.read_obo(formats.text_of(spec.file))
        case "rdf":
            return formats.read_rdf(spec.file)
        case "linkml":
            return formats.read_linkml(spec.file)
        case "tsv":
            return formats.read_tsv(formats.text_of(spec.file), spec.columns)
    raise ValueError(f"its name shows no format. Set `format` to one of {', '.join(_SUFFIXES)}")


def _as_curies(
    terms: list[AuthorityTerm], name: str, spec: AuthoritySpec
) -> Iterator[AuthorityTerm]:
    """Yield the terms under the authority's prefixes, as CURIEs. A bare id takes the first."""
    spelling = Spelling({name: spec})
    own = tuple(f"{prefix}:" for prefix in spec.prefixes)

    def curie(identifier: str) -> str:
        identifier = identifier.strip()
        if not identifier or identifier.startswith(own):
            return identifier
        if claim := spelling.claim(identifier):
            return claim.curie
        return "" if ":" in identifier.partition("#")[0] or not own else own[0] + identifier

    def classes(packed: str) -> str:
        """Return packed classes as CURIEs, leaving those of other authorities as written."""
        return packed and pack(curie(each) or each.strip() for each in unpack(packed))

    # A secondary id may have an entry of its own, which says more, so those come last.
    for term in sorted(terms, key=lambda term: bool(term.label)):
        if identifier := curie(term.id):
            yield term._replace(
                id=identifier,
                label=term.label.strip(),
                parents=pack(map(curie, unpack(term.parents))),
                replaced_by=curie(term.replaced_by.partition("|")[0]),
                same_as=pack(filter(None, map(curie, unpack(term.same_as)))),
                domain=classes(term.domain),
                range=classes(term.range),
            )
