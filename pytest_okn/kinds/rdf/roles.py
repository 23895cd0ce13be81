"""What each of a record's placeholders stands for."""

from collections.abc import Mapping
from typing import NamedTuple

from pytest_okn.kinds.rdf.record import NO_ENTITY
from pytest_okn.kinds.rdf.record import Denotes
from pytest_okn.kinds.rdf.record import RdfRecord
from pytest_okn.records.authorities import AuthoritySpec
from pytest_okn.records.authorities import NodeKind
from pytest_okn.records.authorities import shipped_authorities
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import suggest


class Role(NamedTuple):
    """A placeholder of one case: its value, and what a node must be to stand for it."""

    name: str  # the placeholder
    value: str
    authority: str | None  # with none, only a label or an IRI can name the value
    type: str | None = None
    under: str | None = None
    needs_identifier: bool = False


def roles_of(record: RdfRecord, specs: Mapping[str, AuthoritySpec]) -> list[Role]:
    """Return what a node must be to represent each placeholder: its vocabulary, type and branch.

    ``specs`` are the record's vocabularies, whose defaults its ``#+ denotes:`` overrides. A
    placeholder that is declared to be no entity is left out.
    """
    stated = {name: record.denotes.get(name, Denotes()) for name in record.values}
    chosen = {
        name: each.authority.lower() if each.authority else _claimant(name, specs)
        for name, each in stated.items()
    }
    if unknown := set(chosen.values()) - {None, NO_ENTITY, *specs}:
        raise InputError(
            f"{record.path}: `#+ denotes:` names {min(map(str, unknown))}, which is not among "
            f"its `#+ authorities:`. {suggest(min(map(str, unknown)), specs)}"
        )
    undecided = [name for name in chosen if not chosen[name] and not _usual_kind(name)]
    spare = [name for name in specs if specs[name].ontology and name not in chosen.values()]
    if len(undecided) == len(spare) == 1:
        chosen[undecided[0]] = spare[0]
    elif undecided and spare:
        raise InputError(
            f"{record.path}: say which authority names {{{undecided[0]}}}, as in "
            f"`#+ denotes: {{{undecided[0]}: {spare[0]}}}`, or give {NO_ENTITY}."
        )
    roles = []
    for name, authority in chosen.items():
        is_required = stated[name].identifier == "required"
        if is_required and authority in (None, NO_ENTITY):
            raise InputError(
                f"{record.path}: {{{name}}} requires an identifier, and has no authority to take "
                "one from. Give it an `authority` under `#+ denotes:`."
            )
        if authority != NO_ENTITY:
            usual = specs[authority].denotes.get(name) if authority else None
            usual = usual or NodeKind(type=(_usual_kind(name) or NodeKind()).type)
            kind = stated[name].type or usual.type, stated[name].under or usual.under
            roles.append(Role(name, record.values[name], authority, *kind, is_required))
    return roles


def _claimant(placeholder: str, specs: Mapping[str, AuthoritySpec]) -> str | None:
    return next((name for name, spec in specs.items() if placeholder in spec.denotes), None)


def _usual_kind(placeholder: str) -> NodeKind | None:
    shipped = shipped_authorities()
    name = _claimant(placeholder, shipped)
    return shipped[name].denotes[placeholder] if name else None
