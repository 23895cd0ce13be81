"""Controls: a key with exactly one thing broken, named after the mistake."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from pydantic import model_validator

from pytest_okn.core.stored import Frozen
from pytest_okn.records.reader import is_record
from pytest_okn.records.record import Record
from pytest_okn.records.record import tier_and_arm
from pytest_okn.records.rq import open_rq
from pytest_okn.util.errors import InputError

CONTROLS = "controls"


class Control(Frozen):
    """A variant of a record's key: a named mistake, an equivalent query or an accepted reading."""

    path: Path
    id: str
    summary: str
    query: str
    equivalent: bool = False
    accepted: bool = False  # another honest reading of the question, and so no mistake
    for_case: str | None = None  # the one case of a template that it is about
    reviewed: bool = False  # it is an agent's answer, and was not made by breaking the key

    def serves(self, record: Record) -> bool:
        """Return whether this wrong query applies to the values that fill the record's template.

        One that names no set of values applies to all of them.
        """
        return self.for_case in (None, record.case)

    @model_validator(mode="after")
    def _is_one_sort(self) -> Self:
        if self.equivalent and self.accepted:
            raise ValueError("a control is either equivalent or accepted; keep one")
        return self


def read_control(path: Path) -> Control:
    with open_rq(path) as rq:
        return Control(
            path=path,
            id=path.stem.rpartition(".")[2],
            summary=rq.summary("the mistake"),
            query=rq.query,
            equivalent=rq.data("equivalent") or False,
            accepted=rq.data("accepted") or False,
            for_case=rq.text("for-case"),
            reviewed=rq.data("reviewed") or False,
        )


class ControlFinder:
    """Finds records' controls. Each folder is listed once, so a file added later is not seen."""

    def __init__(self, root: Path | None = None) -> None:
        """Set where to look for controls, the deliberately wrong variants of answer keys.

        That is under ``root`` if given, and otherwise under each question's nearest ``controls/``.
        """
        self._root = root
        self._listings: dict[Path, list[dict[str, list[Path]]]] = {}

    def controls_of(self, record: Record) -> list[Control]:
        """Return the deliberately wrong variants of the record's answer key, sorted by id.

        They include those that the ``expand`` and ``exact`` versions of a question share.
        """
        corpus = record.path.parent
        if corpus not in self._listings:
            self._listings[corpus] = list(map(_by_owner, _mirrors(corpus, self._root)))
        owners = list(filter(None, [record.name, tier_and_arm(record.name)[0]]))
        for listing in self._listings[corpus]:
            if paths := [path for owner in owners for path in listing.get(owner, [])]:
                return _one_for_each_id(sorted(map(read_control, paths), key=lambda each: each.id))
        return []


def find_controls(record: Record, root: Path | None = None) -> list[Control]:
    return ControlFinder(root).controls_of(record)


def _by_owner(folder: Path) -> dict[str, list[Path]]:
    paths = defaultdict(list)
    for path in filter(is_record, folder.iterdir()):
        paths[path.stem.rpartition(".")[0]].append(path)
    return paths


def nearest_controls(corpus: Path) -> Path | None:
    """Return the nearest ``controls/`` folder in or above the question folder ``corpus``, or None.

    One that contains ``corpus`` itself does not count.
    """
    folders = (folder / CONTROLS for folder in (corpus, *corpus.parents))
    return next(
        (each for each in folders if each.is_dir() and not corpus.is_relative_to(each)), None
    )


def _mirrors(corpus: Path, root: Path | None) -> Iterator[Path]:
    """Yield the folders under ``root`` that repeat the end of ``corpus``'s path, longest first.

    For ``a/b`` they are ``root/a/b``, ``root/b`` and ``root``, if they exist. ``root`` defaults to
    the nearest ``controls/``.
    """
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
