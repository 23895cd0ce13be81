"""The run folder: one run's manifest, keys and episodes."""

import contextlib
import functools
import itertools
import json
import shutil
from collections.abc import Iterable
from collections.abc import Iterator
from datetime import UTC
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from typing import Self

from pydantic_core import to_json

from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Spend
from pytest_okn.core.format_1 import ALWAYS_HASHED
from pytest_okn.core.offer import Offer
from pytest_okn.core.stored import DamagedFile
from pytest_okn.core.stored import Stored
from pytest_okn.graph.keys import KeyFolder
from pytest_okn.records.record import KeyText
from pytest_okn.runs.manifest import Manifest
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import is_held
from pytest_okn.util.files import locked
from pytest_okn.util.files import safe_name
from pytest_okn.util.files import write_atomically
from pytest_okn.util.limits import MIB
from pytest_okn.util.secrets import redact_json
from pytest_okn.util.text import digest

_QUICK_S = 0.05
_UNFINISHED = "unfinished"  # a try's file is here while it runs, and stays if the run is killed


class Try(NamedTuple):
    """One saved try at an episode. A graded try is repeated only on request, after an outage."""

    path: Path
    episode: Episode | None  # None if the file is damaged

    @property
    def spend(self) -> Spend:
        return self.episode.total_spend if self.episode else Spend()

    @property
    def file(self) -> str:
        """The path of the saved episode's file, relative to the run folder."""
        return f"{self.path.parent.name}/{self.path.name}"

    @property
    def is_final(self) -> bool:
        """Whether the saved episode is readable and did not end in an error."""
        return self.episode is not None and self.episode.status != "error"


class RunFolder:
    """Reads and writes the files of one run, and locks the folder against other runs."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.scratch = path / ".locks"
        self.keys = KeyFolder(path / "keys")
        self.manifest_path = path / "run.json"
        self.report_path = path / "report.json"
        self._is_new = False  # whether this process made the folder
        self._offers: dict[str, Offer] = {}

    @classmethod
    def new_under(cls, parent: Path) -> Self:
        """Create a folder in ``parent``, named for the present time."""
        stamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S")
        for number in itertools.count(1):
            path = parent / (stamp if number == 1 else f"{stamp}-{number}")
            with contextlib.suppress(FileExistsError):
                path.mkdir(parents=True)
                folder = cls(path)
                folder._is_new = True
                return folder
            if not parent.is_dir():
                break
        raise NotADirectoryError(parent)

    @property
    def is_empty(self) -> bool:
        return all(path.name.startswith(".") for path in self.path.glob("*"))

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out. A new folder that is still empty afterwards is removed."""
        self._is_new |= not self.path.exists()
        if any(self.scratch.glob("*")) and not (self.scratch / "run").is_file():
            raise InputError(f"{self.scratch} is not pytest-okn's. Choose another folder.")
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
                    (self.path / _UNFINISHED).rmdir()
                if self._is_new:
                    with contextlib.suppress(OSError):
                        self.path.rmdir()

    def joined(self) -> contextlib.AbstractContextManager[None]:
        """Return a shared lock, for a worker in a folder that another process has claimed."""
        return locked(self.scratch / "workers", shared=True)

    @property
    def is_claimed(self) -> bool:
        return is_held(self.scratch / "run")

    def check_for_room(self) -> None:
        """Raise ``OSError`` if the disk is full, before an episode has been paid for."""
        probe = self.scratch / "probe"
        write_atomically(probe, "." * (MIB // 4))
        probe.unlink()

    def read_manifest(self) -> Manifest:
        if not self.manifest_path.exists():
            raise InputError(f"{self.path} holds no run: it has no run.json. Check the path.")
        return Manifest.load(self.manifest_path)

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.manifest_path, redact_json(manifest.model_dump_json(indent=1)))

    def copy_from(self, other: "RunFolder") -> None:
        for name in ("episodes", _UNFINISHED, "keys", "offers", "probes"):
            if (other.path / name).is_dir():
                shutil.copytree(other.path / name, self.path / name, dirs_exist_ok=True)

    def tries(self, episode_id: EpisodeId, as_type: type[Episode] = Episode) -> list[Try]:
        """Return each saved execution of an episode, oldest first, including unfinished ones.

        There are several if a resumed run retried the episode.
        """
        tries: list[Try] = []
        while True:
            places = _places(self.path, episode_id, len(tries) + 1)
            if not (path := next(filter(Path.exists, places), None)):
                return tries
            tries.append(_read(path, episode_id, as_type))

    def save(self, episode: Episode, number: int) -> Try:
        """Save an episode's ``number``th execution, and delete its drafts.

        Return it as read back from the stored text, since that is what is graded.
        """
        (path, *drafts), text = _places(self.path, episode.id, number), _as_text(episode)
        write_atomically(path, text, overwrite=False, durable=_is_costly(episode))
        for draft in drafts:
            draft.unlink(missing_ok=True)
        return Try(path, type(episode).model_validate(json.loads(text)))

    def save_unfinished(self, episode: Episode, number: int) -> None:
        """Save a draft of an episode's ``number``th execution, to be used if the run is killed."""
        _, answered, started = _places(self.path, episode.id, number)
        path = answered if episode.submission or episode.review_spend else started
        write_atomically(path, _as_text(episode), durable=False)

    def save_offer(self, offer: Offer) -> None:
        if offer.hash not in self._offers:
            self._save_once(f"offers/{offer.hash}.json", offer)

    def offers(self, hashes: Iterable[str | None]) -> dict[str, Offer]:
        """Return the saved sets of tool definitions that have these hashes, skipping damaged files.

        A damaged file can hide a change to the tools, but loses no result.
        """
        found = {}
        for name in filter(None, dict.fromkeys(hashes)):
            with contextlib.suppress(DamagedFile):
                found[name] = Offer.load(self.path / "offers" / f"{safe_name(name)}.json")
        return found

    def offer_of(self, episode: Episode) -> Offer | None:
        """Return the tools and instructions that an episode was given, or None if not saved."""
        if episode.offer not in self._offers:
            self._offers |= self.offers([episode.offer])
        return self._offers.get(episode.offer or "")

    def save_key_text(self, record: str, text: KeyText) -> str:
        """Save the text of a question's answer key, and of its deliberately wrong variants.

        Return the file's path, relative to the run folder.
        """
        name = f"records/{safe_name(record)}.{digest(text.model_dump())[:8]}.json"
        self._save_once(name, text)
        return name

    def _save_once(self, name: str, content: Stored) -> None:
        """Write a file unless it exists.

        Its name holds the content's hash, so workers that race write the same.
        """
        if not (self.path / name).exists():
            write_atomically(
                self.path / name, redact_json(content.model_dump_json(indent=1)) + "\n"
            )


def _is_costly(episode: Episode) -> bool:
    """Return whether the episode cost enough money or time to be worth syncing to disk.

    Syncing guards against a power cut, but would double the time of the quickest episodes.
    """
    return bool(episode.total_spend.usd or episode.review_spend) or episode.wall_s > _QUICK_S


@functools.lru_cache(maxsize=4)  # asked for at each step of an episode
def _places(run: Path, id: EpisodeId, number: int) -> tuple[Path, Path, Path]:
    """Return the paths for an episode's ``number``th execution: final, answered and just started.

    Each stage has its own file, since replacing one file again and again would make ext4 go to the
    disk.
    """
    name, unfinished = _file_name(id, number), run / _UNFINISHED
    return run.joinpath("episodes", name), unfinished / name, unfinished / f"started.{name}"


def _file_name(id: EpisodeId, number: int) -> str:
    added = [each for each in id.condition if each[0] not in ALWAYS_HASHED]
    unique = digest(*(getattr(id, name) for name in ALWAYS_HASHED), *added)
    retry = f".try{number}" if number > 1 else ""
    return f"{safe_name(f'{id.record}.{id.label}')}.{unique[:10]}{retry}.json"


def _as_text(episode: Episode) -> str:
    return redact_json(to_json(episode.model_dump(), fallback=str).decode()) + "\n"


def _read(path: Path, episode_id: EpisodeId, as_type: type[Episode]) -> Try:
    try:
        episode = as_type.load(path)
    except DamagedFile:
        return Try(path, None)
    return Try(path, episode if episode.id == episode_id else None)
