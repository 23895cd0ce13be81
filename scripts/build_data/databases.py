"""The scorer's table of databases: each one's prefixes, addresses and pattern, from Bioregistry.

To add a spelling that Bioregistry lacks, put it in ``_ADDED``, and rebuild.
"""

import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_okn.core.databases import RESOLVER
from pytest_okn.core.databases import Database
from pytest_okn.core.databases import address_of
from pytest_okn.core.databases import folded

from .sources import BIOREGISTRY

Entry = dict[str, Any]

_FORMAT_FIELDS = ("uri_format", "rdf_uri_format", "uri_format_rdf")
# Spellings that public graphs use and Bioregistry lacks, in its own form.
_ADDED: dict[str, Entry] = {
    "dbpedia.resource": {"pattern": ".+", "also": ["http://dbpedia.org/page/$1"]},
    "dbpedia.category": {
        "pattern": ".+",
        "aliases": ["dbc"],
        "also": ["http://dbpedia.org/resource/Category:$1"],
    },
    "dbpedia.property": {"aliases": ["dbp"]},
    "geonames": {"also": ["http://sws.geonames.org/$1"]},
    "ncbigene": {
        "also": [
            "http://rdf.ncbi.nlm.nih.gov/pubchem/gene/GID$1",
            "https://pubchem.ncbi.nlm.nih.gov/rest/rdf/gene/GID$1",
        ]
    },
    "ncbitaxon": {
        "also": ["https://www.ncbi.nlm.nih.gov/taxonomy/$1", "https://www.uniprot.org/taxonomy/$1"]
    },
    "omim": {
        "also": [
            "http://purl.bioontology.org/ontology/OMIM/$1",
            "http://purl.uniprot.org/mim/$1",
        ]
    },
    "pubchem.substance": {"aliases": ["sid"]},
    "uniprot": {"also": ["https://www.uniprot.org/uniprotkb/$1"]},
    "wikipedia.en": {"pattern": ".+"},
}


def databases(folder: Path) -> list[Database]:
    registry = json.loads(BIOREGISTRY.read(folder, "bioregistry/data/bioregistry.json"))
    for name, added in _ADDED.items():
        registry[name] = registry.get(name, {}) | added
    return read_registry(registry)


def read_registry(registry: dict[str, Entry]) -> list[Database]:
    # A prefix goes to the entry that it names before one that has it as a synonym.
    owners = {folded(each): name for name, entry in registry.items() for each in _synonyms(entry)}
    owners |= {folded(name): name for name in registry}
    prefixes: dict[str, list[str]] = {name: [] for name in registry}
    for prefix, name in sorted(owners.items()):
        prefixes[name].append(prefix)
    return [
        Database(
            name=entry.get("has_canonical") or entry.get("provides") or name,
            prefixes=prefixes[name],
            formats=sorted(set(_formats(entry))),
            pattern=_pattern(entry),
            part_of=whole if (whole := name.rpartition(".")[0]) in registry else "",
        )
        for name, entry in sorted(registry.items())
    ]


def _synonyms(entry: Entry) -> list[str]:
    names = [*entry.get("synonyms", ()), *entry.get("aliases", ()), entry.get("banana", "")]
    return [name for name in names if re.fullmatch(r"[\w .-]+", name)]


def _formats(entry: Entry) -> Iterator[str]:
    """Its own, those that other registries give it, and those of the sites that serve it."""
    sources = [entry, *(value for value in entry.values() if isinstance(value, dict))]
    sources += [provider for source in sources for provider in source.get("providers", ())]
    given = [source.get(field) or "" for source in sources for field in _FORMAT_FIELDS]
    for each in map(address_of, [*given, *entry.get("also", ())]):
        has_a_path = "/" in each.partition("$1")[0]
        if each.count("$1") == 1 and has_a_path and not RESOLVER.fullmatch(each):
            yield each


def _pattern(entry: Entry) -> str:
    """Its own, or else that of identifiers.org, unless that one includes the prefix."""
    miriam = entry.get("miriam", {})
    has_the_prefix = miriam.get("extras", {}).get("namespaceEmbeddedInLui")
    pattern: str = entry.get("pattern") or ("" if has_the_prefix else miriam.get("pattern", ""))
    return pattern


def write_databases(path: Path, table: list[Database]) -> int:
    """Write one on each line, with no timestamp, and return how many."""
    text = "[\n" + ",\n".join(map(json.dumps, table)) + "\n]\n"
    path.write_bytes(gzip.compress(text.encode(), mtime=0))
    return len({database.name for database in table})
