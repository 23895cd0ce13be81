"""An authority: a file that lists every term of some namespaces."""

import functools
import re
from collections.abc import Mapping
from typing import Annotated
from typing import Literal

from pydantic import AfterValidator
from pydantic import BeforeValidator
from pydantic import Field
from pydantic import StringConstraints

from pytest_okn.data import AUTHORITIES
from pytest_okn.records.toml import ExistingPath
from pytest_okn.records.toml import TomlTable
from pytest_okn.records.toml import read_toml

OBO = "http://purl.obolibrary.org/obo/"

Format = Literal["obo", "rdf", "linkml", "tsv"]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_.-]*$")]


def _starts_with_an_iri(spellings: list[str]) -> list[str]:
    if not re.fullmatch(r"""(https?://|urn:)[^<>"{}|^`\\\s]+""", spellings[0]):
        raise ValueError("give the namespace as an IRI, such as http://example.org/terms/")
    return spellings


Spellings = Annotated[
    list[str],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(min_length=1),
    AfterValidator(_starts_with_an_iri),
]


class NodeKind(TomlTable):
    """The nodes that stand for a placeholder."""

    type: str | None = None  # their class
    under: str | None = None  # the authority's branch that they come from


class AuthoritySpec(TomlTable):
    """A profile's ``[authorities.NAME]`` table: a file of terms, and how to read it."""

    file: ExistingPath
    format: Format | None = None  # by default, from the file's name
    title: str = ""
    release: str | None = None  # by default, what the file says
    prefixes: dict[Name, Spellings] = {}  # each one's namespace, then any other spellings
    columns: list[str] = []  # of a TSV file with no header
    denotes: dict[
        str, NodeKind
    ] = {}  # the placeholders that it names, unless a record says otherwise
    ontology: bool = True  # False for a schema, or for a list of only part of its namespace


class _Shipped(TomlTable):
    authorities: dict[Name, AuthoritySpec]


@functools.cache
def shipped_authorities() -> dict[str, AuthoritySpec]:
    return read_toml(AUTHORITIES, _Shipped).authorities


def known_authorities(own: Mapping[str, AuthoritySpec]) -> dict[str, AuthoritySpec]:
    """Return the bundled vocabularies (files of valid terms) and ``own``, by lower-case name.

    One of ``own`` that replaces a bundled one inherits its ``title``, ``prefixes``, ``denotes`` and
    ``ontology``, unless it sets them. The other fields describe the bundled file, so they are not
    inherited.
    """
    known = dict(shipped_authorities())
    for name, spec in own.items():
        defaults = {"title": name, "prefixes": {name.upper(): [f"{OBO}{name.upper()}_"]}}
        if replaced := known.pop(name.lower(), None):
            kept = ("title", "prefixes", "denotes", "ontology")
            defaults = {field: getattr(replaced, field) for field in kept}
        unset = {key: value for key, value in defaults.items() if key not in spec.model_fields_set}
        known[name.lower()] = spec.model_copy(update=unset)
    return known
