"""Readers of OBO, OWL/RDF, LinkML and TSV files. Identifiers stay as the file writes them."""

import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any
from typing import NamedTuple

import yaml

from pytest_okn.kinds.rdf.authorities.terms import AuthorityTerm
from pytest_okn.kinds.rdf.authorities.terms import pack
from pytest_okn.kinds.rdf.authorities.terms import unpack
from pytest_okn.query.nodes import Iri

_OBO_TEXT = re.compile(r'"((?:[^"\\]|\\.)*)"')
_OBO_TRAILER = re.compile(r"(?: +\{\w+=.*\})?(?: +!.*)?$")
# As a spreadsheet writes a cell. Any other quotation mark is text, and so ends with its cell.
_QUOTED_LINES = re.compile(r'(?<![^\t\n])"((?:[^"\t]|"")*+)"(?![^\t\n])')
_QUOTED_TABS = re.compile(r'(?<![^\t])"((?:[^"]|"")*+)"(?![^\t])')
_TRUE = ("true", "yes", "1")
_TSV_HEADINGS = {  # beside our own, those of BioPortal's exports
    "id": ("id", "class_id", "iri", "curie", "identifier"),
    "label": ("label", "preferred_label", "name"),
    "synonyms": ("synonyms", "synonym"),
    "parents": ("parents", "parent"),
    "obsolete": ("obsolete", "deprecated"),
    "replaced_by": ("replaced_by", "replacedby"),
    "same_as": ("same_as",),
    "domain": ("domain",),
    "range": ("range",),
}
_RDF_FIELDS = {  # by the predicate's local name
    "label": ("label", "prefLabel"),
    "synonyms": ("altLabel", *(f"has{s}Synonym" for s in ("Exact", "Narrow", "Broad", "Related"))),
    "parents": ("subClassOf", "subPropertyOf", "broader"),
    "obsolete": ("deprecated",),
    "replaced_by": ("IAO_0100001", "replacedBy", "isReplacedBy"),
    "domain": ("domain", "domainIncludes"),
    "range": ("range", "rangeIncludes"),
    "inverse": ("inverseOf",),
    "types": ("type",),
    "secondary": ("hasAlternativeId",),
    "release": ("versionInfo",),
    "version_iri": ("versionIRI",),
}


class TermListing(NamedTuple):
    """The terms in an authority's file, and the release that the file states."""

    terms: list[AuthorityTerm]
    release: str | None = None


def local_name(iri: str) -> str:
    """Return the part of an IRI or a CURIE after its last ``/``, ``#`` or ``:``, unescaped."""
    return Iri(iri).local_name


def text_of(path: Path) -> str:
    """Return a file's text, gunzipped if its name ends in ``.gz``, with Unix line ends."""
    data = path.read_bytes()
    if path.suffix.lower() == ".gz":
        data = gzip.decompress(data)
    return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")


def read_obo(text: str) -> TermListing:
    """Return the terms of an OBO file. Each ``alt_id`` becomes an obsolete term."""
    header, *stanzas = re.split(r"^\[\w+\][ \t]*$", text, flags=re.MULTILINE)
    terms, inverses = [], []
    for tags in map(_obo_tags, stanzas):
        if not tags["id"]:
            raise ValueError("a stanza has no id")
        synonyms = filter(None, map(_OBO_TEXT.match, tags["synonym"]))
        term = AuthorityTerm(
            id=tags["id"][0],
            label=_unescaped(_first(tags["name"])),
            synonyms=pack(_unescaped(each[1]) for each in synonyms),
            parents=pack(tags["is_a"]),
            obsolete=_first(tags["is_obsolete"]) == "true",
            replaced_by=_first(tags["replaced_by"]),
            domain=pack(tags["domain"]),
            range=pack(tags["range"]),
        )
        terms += [term, *secondary_terms(term, tags["alt_id"])]
        inverses += [(term.id, other) for other in tags["inverse_of"]]
        if _first(tags["is_symmetric"]) == "true":
            inverses.append((term.id, term.id))
    return TermListing(_with_inverses(terms, inverses), _first(_obo_tags(header)["data-version"]))


def _with_inverses(
    terms: list[AuthorityTerm], inverses: Sequence[tuple[str, str]]
) -> list[AuthorityTerm]:
    """Return the terms, with each predicate's missing domain or range taken from its inverse.

    A predicate's domain is the range of its inverse. A symmetric predicate is its own inverse.
    """
    inverse_of = dict(inverses) | {second: first for first, second in inverses}
    by_id = {term.id: term for term in terms if term.id in inverse_of}

    def completed(term: AuthorityTerm) -> AuthorityTerm:
        if not (other := by_id.get(inverse_of.get(term.id, ""))):
            return term
        if other.id == term.id:
            either = pack(dict.fromkeys(unpack(term.domain) + unpack(term.range)))
            return term._replace(domain=either, range=either)
        return term._replace(domain=term.domain or other.range, range=term.range or other.domain)

    return list(map(completed, terms))


def secondary_terms(term: AuthorityTerm, ids: Sequence[str]) -> list[AuthorityTerm]:
    """Return an obsolete term, replaced by ``term``, for each of its secondary ids."""
    return [AuthorityTerm(each, obsolete=True, replaced_by=term.id) for each in ids]


def _obo_tags(stanza: str) -> dict[str, list[str]]:
    tags = defaultdict(list)
    for line in stanza.split("\n"):
        tag, _, value = line.strip().partition(":")
        if tag not in ("def", "xref", "property_value"):  # most of a file, and of no use here
            tags[tag].append((value if tag == "synonym" else _OBO_TRAILER.sub("", value)).strip())
    return tags


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _first(values: Sequence[str]) -> str:
    return values[0] if values else ""


def read_rdf(path: Path) -> TermListing:
    """Return a term for every IRI that an RDF file describes. Imports are not followed."""
    from pyoxigraph import Literal
    from pyoxigraph import NamedNode

    from pytest_okn.graph.loading import load_dataset

    field_of = {name: field for field, names in _RDF_FIELDS.items() for name in names}
    described: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for quad in load_dataset([path], None).store:
        if isinstance(quad.subject, NamedNode):
            fields, value = described[quad.subject.value], quad.object
            field = field_of.get(local_name(quad.predicate.value))
            if field and isinstance(value, NamedNode | Literal):
                is_foreign = (getattr(value, "language", None) or "en")[:2] != "en"
                fields["synonyms" if is_foreign else field].append(value.value)
    terms, inverses = [], []
    for iri, fields in sorted(described.items()):
        labels = sorted(fields["label"])
        term = AuthorityTerm(
            id=iri,
            label=_first(labels),
            synonyms=pack(labels[1:] + fields["synonyms"]),
            parents=pack(fields["parents"]),
            obsolete=_first(fields["obsolete"]).lower() in _TRUE,
            replaced_by=min(fields["replaced_by"], default=""),
            domain=pack(sorted(fields["domain"])),
            range=pack(sorted(fields["range"])),
        )
        terms += [term, *secondary_terms(term, fields["secondary"])]
        inverses += [(iri, other) for other in fields["inverse"]]
        if any(each.endswith("#SymmetricProperty") for each in fields["types"]):
            inverses.append((iri, iri))
    stated, iris = (
        [value for fields in described.values() for value in fields[field]]
        for field in ("release", "version_iri")
    )
    return TermListing(_with_inverses(terms, inverses), max(stated or iris, default=None))


def read_linkml(path: Path) -> TermListing:
    """Return the terms of a LinkML schema and its local imports, spelt as in LinkML's IRIs."""
    schemas: dict[Path, Any] = {}
    waiting = [path.resolve()]
    while waiting:
        if (file := waiting.pop()) not in schemas:
            loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
            schemas[file] = schema = yaml.load(text_of(file), loader)
            if not isinstance(schema, dict):
                raise ValueError(f"{file.name} is not a schema")
            local = (name for name in schema.get("imports") or () if ":" not in name)
            waiting += [(file.parent / f"{name}.yaml").resolve() for name in local]
    terms = [term for schema in schemas.values() for term in _linkml_terms(schema)]
    inverses = [pair for schema in schemas.values() for pair in _linkml_inverses(schema)]
    return TermListing(_with_inverses(terms, inverses), schemas[path.resolve()].get("version"))


def _linkml_inverses(schema: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, slot in (schema.get("slots") or {}).items():
        if slot and slot.get("symmetric", "").lower() in _TRUE:
            yield _snake_case(name), _snake_case(name)
        elif slot and slot.get("inverse"):
            yield _snake_case(name), _snake_case(slot["inverse"])


def _linkml_terms(schema: dict[str, Any]) -> Iterator[AuthorityTerm]:
    for section in ("classes", "slots", "enums", "types"):
        spelt = _snake_case if section == "slots" else _camel_case
        for name, element in (schema.get(section) or {}).items():
            element = element or {}
            parents = [element.get("is_a"), *(element.get("mixins") or ())]
            replacement = element.get("deprecated_element_has_exact_replacement") or ""
            yield AuthorityTerm(
                id=spelt(name),
                label=name,
                synonyms=pack(element.get("aliases") or ()),
                parents=pack(spelt(parent) for parent in parents if parent),
                obsolete=(element.get("deprecated") or "false").lower() != "false",
                replaced_by=spelt(replacement.rpartition(":")[2]),
                domain=_camel_case(element.get("domain") or ""),
                range=_camel_case(element.get("range") or ""),
            )
            for attribute in element.get("attributes") or ():
                yield AuthorityTerm(_snake_case(attribute), attribute)
            for value in element.get("permissible_values") or ():
                yield AuthorityTerm(f"{spelt(name)}#{value}", value, parents=spelt(name))


def _camel_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.split(r"[\s_,]+", name))


def _snake_case(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.replace(",", ""))


def read_tsv(text: str, columns: Sequence[str] = ()) -> TermListing:
    """Return the terms of a tab-separated file, in which ``|`` separates a cell's values.

    ``columns`` names the columns of a file that has no header.
    """
    if '"' in text:
        width = len(columns) or text.lstrip("\t\n ").partition("\n")[0].count("\t") + 1
        text = _QUOTED_LINES.sub(lambda c: c[0] if _joins_rows(c, width) else _unquoted(c), text)
    lines = (line for line in text.split("\n") if line.strip())
    header = columns or next(lines, "").split("\t")
    names = [re.sub(r"[ -]", "_", local_name(each).strip().lower()) for each in header]
    places = [
        next((names.index(each) for each in _TSV_HEADINGS[field] if each in names), -1)
        for field in AuthorityTerm._fields
    ]
    if -1 in places[:2]:
        raise ValueError(
            "it has no id and label columns. Make its first line a header, with tabs between the "
            'names, or name the columns in the profile, as in columns = ["id", "label"]'
        )
    cells, padding = itemgetter(*places), [""] * len(names)  # for short rows, and the place -1
    terms = []
    for line in lines:
        if len(row := line.split("\t")) > len(names):
            row = _QUOTED_TABS.sub(_unquoted, line).split("\t")
        curie, label, synonyms, parents, flag, *rest = cells(row + padding)
        terms.append(
            AuthorityTerm(curie, label, synonyms, parents, flag.strip().lower() in _TRUE, *rest)
        )
    if terms and not any(term.label for term in terms):
        raise ValueError("its label column is empty. Check that tabs separate the columns")
    return TermListing(terms)


def _joins_rows(cell: re.Match[str], width: int) -> bool:
    """Return whether what looks like a quoted cell is two stray quotes in separate rows."""
    text, end = cell.string, cell.string.find("\n", cell.end())
    row = text[text.rfind("\n", 0, cell.start()) + 1 : end if end >= 0 else None]
    return "\n" in cell[0] and row.count("\t") >= 2 * (width - 1)


def _unquoted(cell: re.Match[str]) -> str:
    return re.sub(r"[\t\n]", " ", cell[1]).replace('""', '"')
