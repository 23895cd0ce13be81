"""From a file to its records."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_okn.core.errors import InputError
from pytest_okn.records.header import HeaderError
from pytest_okn.records.rdf import rdf_fields
from pytest_okn.records.rdf import rdf_records
from pytest_okn.records.record import Record
from pytest_okn.records.record import RowsRecord
from pytest_okn.records.rq import RqFile
from pytest_okn.records.rq import open_rq

_PROSE_SUFFIX = ".okn.toml"


def is_record(path: Path) -> bool:
    # macOS leaves a "._" twin beside each file on some disks and in archives.
    return path.name.lower().endswith((".rq", _PROSE_SUFFIX)) and not path.name.startswith(".")


def corpus_of(path: Path, root: Path) -> str:
    """A record's folder: relative to ``root``, or, outside it, from ``corpora`` or its name on."""
    folder = path.parent
    if folder.is_relative_to(root) and "site-packages" not in folder.relative_to(root).parts:
        return folder.relative_to(root).as_posix()
    anchor = next((each for each in (folder, *folder.parents) if each.name == "corpora"), folder)
    return folder.relative_to(anchor.parent).as_posix()


def read_records(path: Path, corpus: str) -> list[Record]:
    return _read(path, corpus, None)


def read_record(path: Path, values: Mapping[str, str]) -> Record:
    """The file's one record, with ``values`` for its placeholders if it has any."""
    (record,) = _read(path, corpus_of(path, Path.cwd()), values)
    if values and record.kind != "rdf":
        raise InputError(f"--set: {path.name} has no cases. Leave it out.")
    return record


def _read(path: Path, corpus: str, values: Mapping[str, str] | None) -> list[Record]:
    if path.name.lower().endswith(_PROSE_SUFFIX):
        from pytest_okn.records.prose import read_prose_record

        return [read_prose_record(path, corpus)]
    with open_rq(path) as rq:
        answer = (rq.text("answer") or "rows").lower()
        if answer == "rdf":
            return rdf_records(rdf_fields(rq) | _common_fields(rq, path, corpus), values)
        if answer != "rows":
            raise HeaderError(f"`#+ answer: {answer}` is unknown. Use rows or rdf.")
        return [RowsRecord(**_common_fields(rq, path, corpus), query=rq.query)]


def _common_fields(rq: RqFile, path: Path, corpus: str) -> dict[str, Any]:
    xfail, waive = rq.text("xfail"), rq.data("waive") or {}
    if xfail is not None and xfail.lower() in ("", "true", "false", "yes", "no"):
        raise HeaderError("`#+ xfail:` needs a reason. Name the upstream fault, or remove it.")
    if not isinstance(waive, dict) or not all(waive.values()):
        raise HeaderError("each waiver needs a reason. Write `#+ waive: {rule: reason}`.")
    return {
        "path": path,
        "corpus": corpus,
        "name": path.stem,
        "summary": rq.summary("the question"),
        "tags": rq.names("tags"),
        "xfail": xfail,
        "waive": waive,
        "other": {key: entry.text() for key, entry in rq.header.items()},
    }
