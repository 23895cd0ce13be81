"""Collecting record files."""

from collections.abc import Callable
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from typing import Self

import pytest

from pytest_okn.records.controls import CONTROLS
from pytest_okn.records.reader import corpus_of
from pytest_okn.records.reader import is_record
from pytest_okn.records.reader import read_records
from pytest_okn.records.record import Record
from pytest_okn.records.record import tier_and_arm
from pytest_okn.util.errors import InputError

ItemsFor = Callable[["RecordFile", list[Record]], Iterable[pytest.Item]]


def collect_records(
    path: Path, parent: pytest.Collector, controls: Path | None, items_for: ItemsFor
) -> "RecordFile | None":
    """Return a pytest collector for a question's file, or None for any other file.

    The deliberately wrong queries under ``controls``, or any ``controls/``, are not questions.
    """
    if not is_record(path) or _is_control(path, parent.session, controls):
        return None
    corpus = corpus_of(path, parent.config.rootpath)
    nodeid = f"{corpus}/{path.name}".removeprefix("./")
    return RecordFile.from_parent(parent, path=path, nodeid=nodeid, items_for=items_for)


def _is_control(path: Path, session: pytest.Session, controls: Path | None) -> bool:
    """Return whether ``path`` holds a control: a deliberately wrong variant of a key's query.

    Controls look like question files, and `pytest .` must not pay for an episode on each.
    """
    if session.isinitpath(path) or "." not in path.stem:
        return False
    if controls and path.is_relative_to(controls):
        return True
    # The folders above the project, or above a path named outside it, are not the user's layout.
    top = session.config.rootpath
    if not path.is_relative_to(top):
        top = next((each.parent for each in path.parents if session.isinitpath(each)), path)
    return CONTROLS in path.relative_to(top).parts


class RecordFile(pytest.File):
    """Collects a record file's items. An unreadable file gives one item that reports the error."""

    def __init__(self, *, items_for: ItemsFor, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._items_for = items_for

    def collect(self) -> Iterable[pytest.Item]:
        try:
            records = read_records(self.path, corpus_of(self.path, self.config.rootpath))
            if not records:
                return [EmptyTemplate.under(self, self.path.stem)]
            return list(self._items_for(self, records))
        except InputError as error:
            # A collection error would stop every other record too.
            return [BrokenRecord.under(self, self.path.stem, problem=str(error))]


class RecordItem(pytest.Item):
    """The base class of the items in a record file."""

    @classmethod
    def under(cls, parent: RecordFile, name: str, **kwargs: Any) -> Self:
        # Left to build the id itself, pytest 9.2 cannot find it again for --lf.
        return cls.from_parent(parent, name=name, nodeid=f"{parent.nodeid}::{name}", **kwargs)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class BrokenRecord(RecordItem):
    """Stands for a record that cannot be read, and errors with the reason."""

    def __init__(self, *, problem: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._problem = problem
        tier, arm = tier_and_arm(self.path.stem)
        self.add_marker(pytest.mark.okn(record=self.path.stem, tier=tier, arm=arm))

    def setup(self) -> None:
        pytest.fail(self._problem, pytrace=False)

    def runtest(self) -> None:
        raise AssertionError("setup() has failed")


class EmptyTemplate(RecordItem):
    """Stands for a template that has no cases yet, and is skipped."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        tier, arm = tier_and_arm(self.path.stem)
        self.add_marker(pytest.mark.okn(record=self.path.stem, tier=tier, arm=arm))
        reason = "a template with no cases yet. Find some with `pytest-okn cases`."
        self.add_marker(pytest.mark.skip(reason=reason))

    def runtest(self) -> None:
        raise AssertionError("it is skipped")
