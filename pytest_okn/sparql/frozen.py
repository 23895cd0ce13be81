"""Frozen keys: one file for each record and control, kept with the project."""

from pathlib import Path
from pathlib import PurePosixPath

from pytest_okn.core.digest import digest
from pytest_okn.core.errors import InputError
from pytest_okn.sparql.drift import Drift
from pytest_okn.sparql.keys import Key

FREEZE = "pytest --okn-check --okn-freeze"


class NotFrozen(InputError):
    """There is no frozen table for the query as it now reads."""


class FrozenKey:
    """The place of one ``.rq`` file's table. ``keys/`` mirrors the corpus, like ``controls/``."""

    def __init__(self, root: Path, corpus: str, source_file: Path) -> None:
        folder = f"{corpus}/".removeprefix("corpora/") or "."
        self.name = str(PurePosixPath("keys", folder, f"{source_file.stem}.json"))
        self.path = root / self.name
        self._of = source_file.name

    def load(self, query: str) -> Key:
        if not self.path.exists():
            raise NotFrozen(f"{self._of} is not frozen: there is no {self.name}")
        try:
            key = Key.load(self.path)
        except InputError as error:
            raise NotFrozen(str(error).rstrip(".")) from error
        if key.query_hash != digest(query):
            raise NotFrozen(f"the query of {self._of} has changed since {self.name} was frozen")
        return key

    def holds(self, key: Key) -> bool:
        """Whether saving ``key`` would change nothing but the date and the time it took."""
        try:
            old = Key.load(self.path)
        except InputError:
            return False
        same_source = (old.query_hash, old.endpoint) == (key.query_hash, key.endpoint)
        return same_source and not Drift.between(old, key)
