"""A ``*.okn.toml`` record: a prompt, a data packet, its hidden fields, and the checks to import."""

import copy
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import field_validator

from pytest_okn.core.kinds import KINDS
from pytest_okn.core.stored import Frozen
from pytest_okn.records.record import Record
from pytest_okn.records.toml import ExistingPath
from pytest_okn.records.toml import TomlTable
from pytest_okn.records.toml import read_toml
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import suggest
from pytest_okn.util.files import read_text
from pytest_okn.util.text import digest
from pytest_okn.util.text import well_formed

SUFFIX = KINDS["prose"]
JsonObject = dict[str, Any]


class _ReferenceFiles(TomlTable):
    prose: ExistingPath
    objects: ExistingPath


class _File(TomlTable):
    prompt: str
    packet: ExistingPath
    hidden: list[str]  # no default: forgetting it would show the writer everything
    checks: ExistingPath
    reference: _ReferenceFiles | None = None

    @field_validator("prompt")
    @classmethod
    def _is_not_blank(cls, prompt: str) -> str:
        if not prompt.strip():
            raise ValueError("it is empty. Say what to write.")
        return prompt.strip()


class Reference(Frozen):
    """A known-good answer, and its typed objects."""

    prose: str
    objects: JsonObject


class ProseRecord(Record):
    """A writing task. ``summary`` is its prompt."""

    kind = "prose"

    packet: JsonObject  # whole: for the checks alone
    shown_packet: JsonObject
    hidden: dict[str, list[Any]]  # each hidden field's values
    checks: Path
    checks_hash: str
    reference: Reference | None = None

    @property
    def assignment(self) -> str:
        """The prompt, and the packet without its hidden fields: all that any model may see."""
        packet = json.dumps(self.shown_packet, ensure_ascii=False)
        return f"{self.summary}\n\n<packet>\n{packet}\n</packet>"

    def fingerprint(self) -> dict[str, str]:
        return {
            "question": digest(self.assignment),
            "hidden fields": digest(self.hidden),
            "checks": self.checks_hash,
            "reference": digest(self.reference and self.reference.model_dump()),
        }


def read_prose_record(path: Path, corpus: str) -> ProseRecord:
    file = read_toml(path, _File)
    packet = read_json_object(file.packet)
    shown, hidden = _split(packet, file.hidden, path)
    reference = None
    if file.reference:
        prose = read_text(file.reference.prose).strip()
        reference = Reference(prose=prose, objects=read_json_object(file.reference.objects))
    return ProseRecord(
        path=path,
        corpus=corpus,
        name=path.name[: -len(SUFFIX)],
        summary=file.prompt,
        packet=packet,
        shown_packet=shown,
        hidden=hidden,
        checks=file.checks,
        checks_hash=_source_hash(file.checks),
        reference=reference,
    )


def read_json_object(path: Path) -> JsonObject:
    """Return a file's JSON object, without its top-level ``$comment``."""
    try:
        data = well_formed(json.loads(read_text(path)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}. Correct it.") from error
    if not isinstance(data, dict):
        raise InputError(f"{path}: not a JSON object. Put named fields between {{ and }}.")
    data.pop("$comment", None)
    return data


def _split(
    packet: JsonObject, fields: list[str], path: Path
) -> tuple[JsonObject, dict[str, list[Any]]]:
    """Return the packet without the hidden ``fields``, and the values of those fields."""
    shown = copy.deepcopy(packet)
    places = {field: list(_places(shown, field.split("."))) for field in fields}
    for field, found in places.items():
        if not found:
            raise InputError(
                f"{path}: hidden: the packet has no field {field!r}, so nothing would be hidden. "
                f"{suggest(field, set(_fields(packet)))}"
            )
    hidden = {field: [owner[key] for owner, key in found] for field, found in places.items()}
    hidden = copy.deepcopy(hidden)
    for found in places.values():
        for owner, key in found:
            owner.pop(key, None)
    return shown, hidden


def _places(value: Any, steps: list[str]) -> Iterator[tuple[JsonObject, str]]:
    """Yield each object and key that a dotted field matches.

    Case is ignored, so that one item's ``Polarity`` cannot leak when ``polarity`` is hidden.
    """
    if isinstance(value, list):
        for item in value:
            yield from _places(item, steps)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if steps[0].strip().casefold() in ("*", key.strip().casefold()):
                yield from _places(inner, steps[1:]) if steps[1:] else [(value, key)]


def _fields(value: Any, prefix: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _fields(item, prefix)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield prefix + key
            yield from _fields(inner, f"{prefix}{key}.")


def _source_hash(checks: Path) -> str:
    files = sorted(checks.rglob("[!.]*.py")) if checks.is_dir() else [checks]
    return digest([(file.name, file.read_bytes().splitlines()) for file in files])
