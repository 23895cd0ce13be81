"""Readers of OBO, OWL/RDF, LinkML and TSV files. Identifiers stay as the file writes them."""

import csv
import gzip
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any
from typing import NamedTuple

import yaml

from pytest_okn.core.files import encoding_of
from pytest_okn.grading.oracle.terms import Term
from pytest_okn.grading.oracle.terms import pack

_OBO_TEXT = re.compile(r'"((?:[^"\\]|\\.)*)"')
_OBO_TRAILER = re.compile(r"(?: +\{\w+=.*\})?(?: +!.*)?$")
_TRUE = ("true", "yes", "1")
_TSV_HEADINGS = {  # beside our own, those of BioPortal's exports
    "id": ("id", "class_id", "iri", "curie", "identifier"),
    "label": ("label", "preferred_label", "name"),
    "synonyms": ("synonyms", "synonym"),
    "parents": ("parents", "parent"),
    "obsolete": ("obsolete", "deprecated"),
    "replaced_by": ("replaced_by", "replacedby"),
    "same_as": ("same_as",),
}
_RDF_FIELDS = {  # by the predicate's local name
    "label": ("label", "prefLabel"),
    "synonyms": ("altLabel", *(f"has{s}Synonym" for s in ("Exact", "Narrow", "Broad", "Related"))),
    "parents": ("subClassOf", "subPropertyOf", "broader"),
    "obsolete": ("deprecated",),
    "replaced_by": ("IAO_0100001", "replacedBy", "isReplacedBy"),
    "secondary": ("hasAlternativeId",),
    "release": ("versionInfo",),
    "version_iri": ("versionIRI",),
}


class Listing(NamedTuple):
    terms: list[Term]
    release: str | None = None


def local_name(iri: str) -> str:
    return re.split(r"[/#:]", iri.rstrip("/#"))[-1]


def text_of(path: Path) -> str:
    data = path.read_bytes()
    if path.suffix.lower() == ".gz":
        data = gzip.decompress(data)
    return data.decode(encoding_of(data[:4])).replace("\r\n", "\n").replace("\r", "\n")


def read_obo(text: str) -> Listing:
    """A secondary id is an obsolete term."""
    header, *stanzas = re.split(r"^\[\w+\][ \t]*$", text, flags=re.MULTILINE)
    terms = []
    for tags in map(_obo_tags, stanzas):
        if not tags["id"]:
            raise ValueError("a stanza has no id")
        synonyms = filter(None, map(_OBO_TEXT.match, tags["synonym"]))
        term = Term(
            id=tags["id"][0],
            label=_unescaped(_first(tags["name"])),
            synonyms=pack(_unescaped(each[1]) for each in synonyms),
            parents=pack(tags["is_a"]),
            obsolete=_first(tags["is_obsolete"]) == "true",
            replaced_by=_first(tags["replaced_by"]),
        )
        terms += [term, *secondary_terms(term, tags["alt_id"])]
    return Listing(terms, _first(_obo_tags(header)["data-version"]))


def secondary_terms(term: Term, ids: Sequence[str]) -> list[Term]:
    return [Term(each, obsolete=True, replaced_by=term.id) for each in ids]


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


def read_rdf(path: Path) -> Listing:
    """Every IRI that the file describes is a term. Its imports are not followed."""
    from pyoxigraph import Literal
    from pyoxigraph import NamedNode

    from pytest_okn.sparql.loading import load_store

    field_of = {name: field for field, names in _RDF_FIELDS.items() for name in names}
    described: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for quad in load_store([path], None):
        if isinstance(quad.subject, NamedNode):
            fields, value = described[quad.subject.value], quad.object
            field = field_of.get(local_name(quad.predicate.value))
            if field and isinstance(value, NamedNode | Literal):
                is_foreign = (getattr(value, "language", None) or "en")[:2] != "en"
                fields["synonyms" if is_foreign else field].append(value.value)
    terms = []
    for iri, fields in sorted(described.items()):
        labels = sorted(fields["label"])
        term = Term(
            id=iri,
            label=_first(labels),
            synonyms=pack(labels[1:] + fields["synonyms"]),
            parents=pack(fields["parents"]),
            obsolete=_first(fields["obsolete"]).lower() in _TRUE,
            replaced_by=min(fields["replaced_by"], default=""),
        )
        terms += [term, *secondary_terms(term, fields["secondary"])]
    stated, iris = (
        [value for fields in described.values() for value in fields[field]]
        for field in ("release", "version_iri")
    )
    return Listing(terms, max(stated or iris, default=None))


def read_linkml(path: Path) -> Listing:
    """A schema and the files beside it that it imports, spelt as LinkML spells their IRIs."""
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
    return Listing(terms, schemas[path.resolve()].get("version"))


def _linkml_terms(schema: dict[str, Any]) -> Iterator[Term]:
    for section in ("classes", "slots", "enums", "types"):
        spelt = _snake_case if section == "slots" else _camel_case
        for name, element in (schema.get(section) or {}).items():
            element = element or {}
            parents = [element.get("is_a"), *(element.get("mixins") or ())]
            replacement = element.get("deprecated_element_has_exact_replacement") or ""
            yield Term(
                id=spelt(name),
                label=name,
                synonyms=pack(element.get("aliases") or ()),
                parents=pack(spelt(parent) for parent in parents if parent),
                obsolete=(element.get("deprecated") or "false").lower() != "false",
                replaced_by=spelt(replacement.rpartition(":")[2]),
            )
            for attribute in element.get("attributes") or ():
                yield Term(_snake_case(attribute), attribute)
            for value in element.get("permissible_values") or ():
                yield Term(f"{spelt(name)}#{value}", value, parents=spelt(name))


def _camel_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.split(r"[\s_,]+", name))


def _snake_case(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.replace(",", ""))


def read_tsv(text: str, columns: Sequence[str] = ()) -> Listing:
    """``columns`` stands in for a header. A cell's several values are separated by ``|``."""
    rows = filter(any, csv.reader(io.StringIO(text), delimiter="\t", strict=True))
    names = [re.sub(r"[ -]", "_", local_name(c).strip().lower()) for c in columns or next(rows, [])]
    places = [
        next((names.index(each) for each in _TSV_HEADINGS[field] if each in names), -1)
        for field in Term._fields
    ]
    if -1 in places[:2]:
        raise ValueError(
            "it has no id and label columns. Add a header, or name the columns in the profile, "
            'as in columns = ["id", "label"]'
        )
    cells, padding = itemgetter(*places), [""] * len(names)  # for short rows, and the place -1
    terms = []
    for row in rows:
        curie, label, synonyms, parents, flag, replacement, same_as = cells(row + padding)
        obsolete = flag.strip().lower() in _TRUE
        terms.append(Term(curie, label, synonyms, parents, obsolete, replacement, same_as))
    if terms and not any(term.label for term in terms):
        raise ValueError("its label column is empty. Check that tabs separate the columns")
    return Listing(terms)
