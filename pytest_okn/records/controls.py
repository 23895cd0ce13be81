"""Controls: a key with exactly one thing broken, named after the mistake."""

from collections.abc import Iterator
from pathlib import Path

from pytest_okn.core.errors import InputError
from pytest_okn.core.stored import Frozen
from pytest_okn.records.reader import is_record
from pytest_okn.records.record import Record
from pytest_okn.records.rq import open_rq

CONTROLS = "controls"


class Control(Frozen):
    path: Path
    id: str
    summary: str
    query: str
    equivalent: bool = False


def read_control(path: Path) -> Control:
    with open_rq(path) as rq:
        return Control(
            path=path,
            id=path.stem.rpartition(".")[2],
            summary=rq.summary("the mistake"),
            query=rq.query,
            equivalent=rq.data("equivalent") or False,
        )


def find_controls(record: Record, root: Path | None = None) -> list[Control]:
    """The record's and its tier's controls, by id. ``root`` replaces the nearest ``controls/``."""
    owners = {record.name, record.tier}
    for folder in _mirrors(record.path.parent, root):
        paths = [
            path
            for path in folder.iterdir()
            if is_record(path) and path.stem.rpartition(".")[0] in owners
        ]
        if paths:
            return _one_for_each_id(sorted(map(read_control, paths), key=lambda each: each.id))
    return []


def nearest_controls(corpus: Path) -> Path | None:
    folders = (folder / CONTROLS for folder in (corpus, *corpus.parents))
    return next(filter(Path.is_dir, folders), None)


def _mirrors(corpus: Path, root: Path | None) -> Iterator[Path]:
    """Folders under ``root`` that mirror the end of the corpus's path, the fullest mirror first."""
    if root := root or nearest_controls(corpus):
        mirrors = (root.joinpath(*corpus.parts[n:]) for n in range(1, len(corpus.parts) + 1))
        yield from filter(Path.is_dir, mirrors)


def _one_for_each_id(controls: list[Control]) -> list[Control]:
    seen: dict[str, Control] = {}
    for control in controls:
        if seen.setdefault(control.id, control) is not control:
            raise InputError(
                f"{control.path} and {seen[control.id].path} are both control {control.id} "
                "of one record. Give one another id."
            )
    return controls
