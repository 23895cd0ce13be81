"""From a file to its records."""

from collections.abc import Mapping
from pathlib import Path

from pytest_okn.core.kinds import DEFAULT_KIND
from pytest_okn.core.kinds import KINDS
from pytest_okn.core.kinds import kind_named
from pytest_okn.records.header import HeaderError
from pytest_okn.records.record import Record
from pytest_okn.records.rq import open_rq
from pytest_okn.util.errors import InputError


def is_record(path: Path) -> bool:
    # macOS leaves a "._" twin beside each file on some disks and in archives.
    return path.name.lower().endswith(tuple(KINDS.values())) and not path.name.startswith(".")


def corpus_of(path: Path, root: Path) -> str:
    """Return the name of a record's corpus: its folder, relative to ``root``.

    Outside ``root``, the name starts at ``corpora``, or else is the folder's own name.
    """
    folder = path.parent
    if folder.is_relative_to(root) and "site-packages" not in folder.relative_to(root).parts:
        return folder.relative_to(root).as_posix()
    anchor = next((each for each in (folder, *folder.parents) if each.name == "corpora"), folder)
    return folder.relative_to(anchor.parent).as_posix()


def read_records(path: Path, corpus: str) -> list[Record]:
    return _read(path, corpus, None)


def read_record(path: Path, values: Mapping[str, str]) -> Record:
    """Return the file's one record, with ``values`` for its placeholders if it has any."""
    (record,) = _read(path, corpus_of(path, Path.cwd()), values)
    if values and record.case is None:
        raise InputError(f"--set: {path.name} has no cases. Leave it out.")
    return record


def _read(path: Path, corpus: str, values: Mapping[str, str] | None) -> list[Record]:
    return list(kind_named(kind_of(path)).read(path, corpus, values))


def kind_of(path: Path) -> str:
    """Return a record file's kind, from its suffix and any ``#+ answer:`` line."""
    kinds = [name for name, suffix in KINDS.items() if path.name.lower().endswith(suffix)]
    if kinds and DEFAULT_KIND not in kinds:
        return kinds[0]
    kinds = [name for name in KINDS if KINDS[name] == KINDS[DEFAULT_KIND]]
    with open_rq(path) as rq:
        answer = (rq.text("answer") or DEFAULT_KIND).lower()
        if answer not in kinds:
            raise HeaderError(f"`#+ answer: {answer}` is unknown. Use {' or '.join(kinds)}.")
    return answer
