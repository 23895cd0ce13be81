"""The run folder: one run's manifest, keys and episodes."""

import contextlib
import itertools
import json
import re
import shutil
from collections.abc import Iterator
from datetime import UTC
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from typing import Self

from pytest_okn.core.digest import digest
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Spend
from pytest_okn.core.errors import InputError
from pytest_okn.core.files import safe_name
from pytest_okn.core.files import write_atomically
from pytest_okn.core.limits import MIB
from pytest_okn.core.locks import is_held
from pytest_okn.core.locks import locked
from pytest_okn.core.secrets import redact
from pytest_okn.core.stored import DamagedFile
from pytest_okn.runs.manifest import Manifest
from pytest_okn.sparql.keys import KeyFolder

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Try(NamedTuple):
    """One go at an episode. Only errors and damaged files are ever followed by another."""

    path: Path
    episode: Episode | None  # None if the file is damaged

    @property
    def spend(self) -> Spend:
        return self.episode.total_spend if self.episode else Spend()

    @property
    def is_final(self) -> bool:
        return self.episode is not None and self.episode.status != "error"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.scratch = path / ".locks"
        self.keys = KeyFolder(path / "keys")
        self.manifest_path = path / "run.json"
        self.report_path = path / "report.json"

    @classmethod
    def new_under(cls, parent: Path) -> Self:
        stamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S")
        for number in itertools.count(1):
            path = parent / (stamp if number == 1 else f"{stamp}-{number}")
            with contextlib.suppress(FileExistsError):
                path.mkdir(parents=True)
                return cls(path)
            if not parent.is_dir():
                break
        raise NotADirectoryError(parent)

    @property
    def is_empty(self) -> bool:
        return all(path.name.startswith(".") for path in self.path.glob("*"))

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out. A folder that is still empty afterwards is removed."""
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(locked(self.scratch / "run", wait=False))
                with locked(self.scratch / "workers", wait=False):
                    pass  # those of a killed run may still be finishing an episode
            except BlockingIOError:
                raise InputError(
                    f"another run is using {self.path}. Wait for it, or choose another folder."
                ) from None
            try:
                yield
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)
                with contextlib.suppress(OSError):
                    self.path.rmdir()

    def joined(self) -> contextlib.AbstractContextManager[None]:
        """Work in a folder that another process has claimed."""
        return locked(self.scratch / "workers", shared=True)

    @property
    def is_claimed(self) -> bool:
        return is_held(self.scratch / "run")

    def check_for_room(self) -> None:
        """Raise ``OSError`` now, rather than after an episode has been paid for."""
        probe = self.scratch / "probe"
        write_atomically(probe, "." * (MIB // 4))
        probe.unlink()

    def read_manifest(self) -> Manifest:
        if not self.manifest_path.exists():
            raise InputError(f"{self.path} holds no run: it has no run.json. Check the path.")
        return Manifest.load(self.manifest_path)

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.manifest_path, redact(manifest.model_dump_json(indent=1)))

    def copy_from(self, other: "RunFolder") -> None:
        for name in ("episodes", "keys"):
            if (other.path / name).is_dir():
                shutil.copytree(other.path / name, self.path / name, dirs_exist_ok=True)

    def tries(self, episode_id: EpisodeId) -> list[Try]:
        paths = (self._episode_path(episode_id, number) for number in itertools.count(1))
        return [_read(path, episode_id) for path in itertools.takewhile(Path.exists, paths)]

    def save(self, episode: Episode, number: int) -> Try:
        """Write the ``number``th try. What is returned, and graded, is what the file holds."""
        text = json.dumps(episode.model_dump(), ensure_ascii=False, default=str)
        text = redact(_LONE_SURROGATE.sub("\ufffd", text))
        path = self._episode_path(episode.id, number)
        write_atomically(path, text + "\n", overwrite=False)
        return Try(path, Episode.model_validate(json.loads(text)))

    def _episode_path(self, id: EpisodeId, number: int) -> Path:
        unique = digest(id.corpus, id.record, id.case, id.model, id.tools, id.kg_hint, id.attempt)
        retry = f".try{number}" if number > 1 else ""
        name = f"{safe_name(f'{id.record}.{id.label}')}.{unique[:10]}{retry}.json"
        return self.path / "episodes" / name


def _read(path: Path, episode_id: EpisodeId) -> Try:
    try:
        episode = Episode.load(path)
    except DamagedFile:
        return Try(path, None)
    return Try(path, episode if episode.id == episode_id else None)
