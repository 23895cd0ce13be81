"""The RDF files that a user names: which they are, and whether they are still the same."""

import hashlib
import json
import shlex
from collections.abc import Iterable
from pathlib import Path

from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import StopRun

# By the names of pyoxigraph's formats, which this process need not import.
FORMATS = {
    ".ttl": "TURTLE",
    ".trig": "TRIG",
    ".nt": "N_TRIPLES",
    ".nq": "N_QUADS",
    ".n3": "N3",
    ".jsonld": "JSON_LD",
    ".json": "JSON_LD",
    ".rdf": "RDF_XML",
    ".rdfs": "RDF_XML",
    ".owl": "RDF_XML",
    ".xml": "RDF_XML",
}
ROBOT = "robot convert --input {0} --output {1}.ttl"
_CONVERSIONS = {
    ".bz2": "bunzip2 --keep {}",
    ".xz": "unxz --keep {}",
    ".zst": "unzstd {}",
    ".zip": "unzip {}",
    ".tar": "tar -xf {}",
    ".tgz": "tar -xf {}",
    ".hdt": "hdt2rdf {0} {1}.nt",
    ".trix": "riot --output=nq {0} > {1}.nq",
    ".rj": "riot --output=nq {0} > {1}.nq",
    **dict.fromkeys((".obo", ".ofn", ".omn", ".owx"), ROBOT),
}
# In a folder, a file with one of these names may be anything. RDF has the mark near its start.
_MARKS = {".json": ('"@context"', '"@id"'), ".xml": ("22-rdf-syntax-ns#",)}


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def format_of(path: Path) -> str:
    """Return pyoxigraph's name for a file's format. Raises ``InputError`` if it is unknown."""
    suffix = suffix_of(path)
    if suffix in FORMATS:
        return FORMATS[suffix]
    if command := _CONVERSIONS.get(suffix):
        remedy = f"Convert it with `{command_for(command, path)}`"
    elif suffix in (".csv", ".tsv", ".xlsx", ".parquet"):
        remedy = "A table has to be mapped to RDF first, with a tool such as tarql or morph-kgc"
    else:
        remedy = "Convert it, with Apache Jena's `riot --output=nq` for one, or correct its name"
    raise InputError(
        f"{path}: unknown format. {remedy}. These are read, also as .gz: {', '.join(FORMATS)}."
    )


def command_for(template: str, path: Path) -> str:
    """Return a shell command with the file's name for ``{0}`` and its stem for ``{1}``."""
    return template.format(shlex.quote(path.name), shlex.quote(path.stem))


def files_in(paths: Iterable[Path]) -> list[Path]:
    """Return ``paths``, with each folder replaced by the RDF files at any depth in it."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = _in_folder(path) if path.is_dir() else [path]
        files |= {file.resolve(): file for file in found}
    return list(files.values())


def _in_folder(folder: Path) -> list[Path]:
    found = []
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if not is_hidden and not path.is_dir() and _holds_rdf(path):
            found.append(path)
    if not found:
        raise InputError(f"{folder}: the folder has no file named {', '.join(FORMATS)}.")
    return found


def _holds_rdf(path: Path) -> bool:
    """Return whether a file in a folder counts as data.

    One that needs converting counts until it is converted, so that none is silently left out.
    """
    suffix = suffix_of(path)
    if suffix in _CONVERSIONS:
        done = [path.with_suffix(""), *map(path.with_suffix, FORMATS)]
        return not any(each.exists() for each in done)
    if suffix not in _MARKS or path.suffix.lower() == ".gz":
        return suffix in FORMATS
    try:
        with path.open("rb") as file:
            head = file.read(65536)
    except OSError:
        return True  # reading it in earnest gives the reason
    text = head.decode(json.detect_encoding(head), errors="replace")
    return any(mark in text for mark in _MARKS[suffix])


class Snapshot:
    """The hashes of some files when a run began, for noticing a later change."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._stamps = {path: _stamp(path) for path in files}
        self.hashes = {path: _sha256(path) for path in self._stamps}

    def require_unchanged(self) -> None:
        for path, stamp in self._stamps.items():
            if (now := _stamp(path)) == stamp:
                continue
            if now is None or _sha256(path) != self.hashes[path]:
                raise StopRun(
                    f"{path} changed during the run, so keys and answers would come from "
                    "different data. Restore it and resume, or start a new run."
                )
            self._stamps[path] = now  # it was only touched


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of an RDF file.") from error
