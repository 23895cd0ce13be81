"""The folder that records are imported into. Nothing that a person wrote there is overwritten."""

import itertools
import os
from collections import Counter
from datetime import UTC
from datetime import datetime
from pathlib import Path
from typing import Literal

from pytest_okn.authoring.importing.drafts import Draft
from pytest_okn.core.format_1 import PUBLISHED
from pytest_okn.core.stored import Frozen
from pytest_okn.core.stored import Stored
from pytest_okn.core.table import format_term
from pytest_okn.graph.keys import Key
from pytest_okn.records.header import HeaderError
from pytest_okn.records.header import split_header
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import read_text
from pytest_okn.util.files import write_atomically
from pytest_okn.util.text import digest

FileOutcome = Literal["new", "updated", "unchanged", "edited"]
_LEDGER = ".imported.json"


class _ImportedQuestion(Frozen):
    """What an import last wrote for one question."""

    name: str
    text_hash: str
    rows_hash: str | None = None


class _ImportLog(Stored):
    questions: dict[str, _ImportedQuestion] = {}


class Folder:
    """An import's output folder, with a ledger of what earlier imports wrote there."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"--out: {path} is a file. Name a folder.")
        self._path = path
        ledger = path / _LEDGER
        self._written = dict(_ImportLog.load(ledger).questions) if ledger.exists() else {}
        # Some disks ignore letter case.
        self._files = {each.stem.lower(): each for each in path.glob("*.[rR][qQ]")}
        self._taken = {each.name.lower() for each in self._written.values()}
        self._seen: Counter[str] = Counter()
        self._added: set[str] = set()

    def add(self, draft: Draft) -> tuple[Path, FileOutcome]:
        """Write an imported question's record file, unless a person has edited it.

        Return its path, and whether it was "new", "updated", "unchanged" or "edited".
        """
        question = draft.question
        benchmark = question.dataset or os.path.relpath(question.file, self._path)
        identity = digest(benchmark, question.id or draft.wording, draft.language)
        self._seen[identity] += 1  # a benchmark may use an id twice
        identity += f".{self._seen[identity]}"
        before = self._written.get(identity)
        name = before.name if before else self._name_for(draft)
        self._taken.add(name.lower())
        self._added.add(name)
        path = self._path / f"{name}.rq"
        outcome = _outcome(path, draft, before)
        if outcome == "edited":
            kept = _ImportedQuestion(name=name, text_hash="")
            self._written[identity] = before or kept
            return path, outcome
        if outcome != "unchanged":
            write_atomically(path, draft.text)
        rows_hash = self._freeze(draft, name, before)
        if outcome == "unchanged" and before and before.rows_hash != rows_hash:
            outcome = "updated"
        self._written[identity] = _ImportedQuestion(
            name=name, text_hash=digest(draft.text), rows_hash=rows_hash
        )
        return path, outcome

    def save(self) -> None:
        """Save the list of what was imported, by which a later import spots a person's edits."""
        if self._written:
            ledger = _ImportLog(questions=self._written)
            write_atomically(self._path / _LEDGER, ledger.model_dump_json(indent=1) + "\n")

    def _name_for(self, draft: Draft) -> str:
        numbered = (f"{draft.name}-{number}" for number in itertools.count(2))
        for name in itertools.chain([draft.name], numbered):
            file, has_owner = self._files.get(name.lower()), name.lower() in self._taken
            if file is None and not has_owner:
                return name
            # The same question may have been imported from another path, or the ledger be lost.
            if file and file.stem not in self._added and _asks_the_same(file, draft, has_owner):
                return file.stem
        raise AssertionError("the numbers never run out")

    def _freeze(self, draft: Draft, name: str, before: _ImportedQuestion | None) -> str | None:
        """Save the benchmark's published answer as the record's key, and return its rows' hash.

        Return None if there is no such answer. A key that the user has saved or edited since the
        last import, ``before``, is not overwritten.
        """
        if (answer := draft.question.answer) is None:
            return None
        key = Key(
            query_hash=digest(draft.query),
            endpoint=PUBLISHED + draft.question.file.name,
            date=datetime.now(UTC).date().isoformat(),
            duration_s=0.0,
            columns=list(answer.columns),
            rows=sorted(list(map(format_term, row)) for row in answer.rows),
        )
        path = self._path / "keys" / f"{name}.json"
        if not path.exists() or _is_outdated(path, key, before):
            key.save(path)
        return key.rows_hash


def _is_outdated(path: Path, key: Key, before: _ImportedQuestion | None) -> bool:
    """Return whether the key saved at ``path`` should be replaced by the newly imported ``key``.

    It should if it still has the rows of the last import, ``before``, and the rows or query differ.
    """
    try:
        saved = Key.load(path)
        has_changed = (saved.query_hash, saved.rows_hash) != (key.query_hash, key.rows_hash)
        return before is not None and saved.rows_hash == before.rows_hash and has_changed
    except InputError:
        return False


def _outcome(path: Path, draft: Draft, before: _ImportedQuestion | None) -> FileOutcome:
    if not os.path.lexists(path):
        return "new"
    try:
        text = read_text(path)
    except InputError:
        return "edited"
    if text == draft.text:
        return "unchanged"
    return "updated" if before and before.text_hash == digest(text) else "edited"


def _asks_the_same(path: Path, draft: Draft, has_owner: bool) -> bool:
    try:
        theirs, ours = split_header(read_text(path))[0], split_header(draft.text)[0]
    except (HeaderError, InputError):
        return False
    keys = ["id", "dataset"]
    # With no dataset, an id that another import has used may be another benchmark's.
    if "id" not in ours or (has_owner and "dataset" not in ours):
        keys.append("summary")
    return all(
        key in theirs and theirs[key].text() == ours[key].text() for key in keys if key in ours
    )
