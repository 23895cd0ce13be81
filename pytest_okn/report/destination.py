"""Putting a report into its folder, where only what pytest-okn wrote is replaced or deleted.

A report is drafted in a temporary folder, and then published. A ledger beside it has the hash of
each file as it was written, which is how a later report tells its own files from a user's.
"""

import contextlib
import hashlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pytest_okn.core.stored import DamagedFile
from pytest_okn.core.stored import Stored
from pytest_okn.runs.folder import RunFolder
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import scratch_folder
from pytest_okn.util.files import write_atomically
from pytest_okn.util.text import printable

LEDGER = ".written.json"
_SUBFOLDERS = ("figures", "tables")
# What each file has near its start. Without a ledger, nothing else shows who wrote a folder.
_OPENINGS = {
    "report": {
        "episodes.csv": b"run,corpus,record,",
        "QUESTIONS.md": b"# Questions",
        "index.html": b"<title>Benchmark report",
        "SUMMARY.md": b"# Benchmark report",
    },
    "trend": {"index.html": b"<title>Benchmark trend", "TREND.md": b"# Benchmark trend"},
    "calibration": {"SUMMARY.md": b"# Seeded defects"},
}
_FIGURE_LINK = re.compile(rb'(?:\]\(figures/| data-figure="| download=")([\w.-]+)\.(?:png|svg)[)"]')
_TABLE_BUTTON = re.compile(rb'<button data-table="([\w.-]+)">')


class WrittenFiles(Stored):
    """The ledger: which sort of report a folder holds, and the hash of each file as written."""

    what: str
    hashes: dict[str, list[str]]  # by name; while it is being replaced, a file has two


def make_room(out: Path, what: str) -> None:
    """Create the ``--out`` folder, or raise ``InputError`` if it holds a run or other files.

    ``what`` is "report", "trend" or "calibration". The folder may hold an earlier one of that sort,
    even half written.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"--out: {out} is a file. Name a folder.")
    if ledger := _read_ledger(out):
        run = RunFolder(out)
        is_free = ledger.what == what and not (
            run.manifest_path.exists() or run.report_path.exists()
        )
    else:
        held = {path.name for path in out.glob("[!.]*")}
        is_free = held <= {*_SUBFOLDERS, *_recognised(out, what)}
    if not is_free:
        raise InputError(
            f"--out: {out} holds a run or other files, which are never overwritten. "
            f"Name a new folder, an empty one, or one that holds only an earlier {what}."
        )
    out.mkdir(parents=True, exist_ok=True)


@contextlib.contextmanager
def drafting() -> Iterator[Path]:
    """Yield a temporary folder in which to write a report, before it is moved into place."""
    with scratch_folder() as folder:
        yield Path(folder)


def publish(draft: Path, folder: Path, what: str) -> str:
    """Replace the output in ``folder`` by the files of ``draft``. Return lines for the user.

    ``what`` is "report", "trend" or "calibration". A file that the user wrote or edited stays, and
    the new one goes beside it.
    """
    new = {name: _hash(draft / name) for name in _files_in(draft)}
    ledger = _read_ledger(folder)
    notes = [] if ledger else _set_aside(folder, what, new)
    earlier = ledger.hashes if ledger else {}
    ours = {
        name: found
        for name in _files_in(folder)
        if name in earlier and (found := _hash(folder / name)) in earlier[name]
    }
    sources = {}  # for each place, the name in the draft
    for name in new:
        place = name
        while place not in ours and not _is_free(folder / place, new[name]):
            place = beside(Path(place)).as_posix()
        if place != name:
            notes.append(f"Kept your {folder / name}. The new one is {folder / place}.")
        sources[place] = name
    # The ledger goes first, so that whatever a killed process leaves is still known as ours.
    after = {place: [new[name]] for place, name in sources.items()}
    both = after | {name: [found, *after.get(name, [])] for name, found in ours.items()}
    _write_ledger(folder, what, both)
    for name in ours.keys() - sources.keys():  # an old one must not pass for new
        (folder / name).unlink()
    for place, name in sources.items():
        write_atomically(folder / place, (draft / name).read_bytes(), durable=False)
    _write_ledger(folder, what, after)
    return "".join(f"\n\n{printable(note)}" for note in notes)


def beside(path: Path) -> Path:
    """Return where a file goes when the user's own has its name: ``results.new.tex``."""
    return path.with_suffix(f".new{path.suffix}")


def _files_in(folder: Path) -> list[str]:
    paths = (path for each in (*_SUBFOLDERS, "") for path in sorted((folder / each).glob("*")))
    files = (path for path in paths if path.is_file() and not path.is_symlink())
    return [path.relative_to(folder).as_posix() for path in files]


def _hash(path: Path) -> str:
    """Return a file's hash, ignoring line ends, since git may change them."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


def _is_free(path: Path, new_hash: str) -> bool:
    """Return whether writing a file with ``new_hash`` to ``path`` would lose nothing.

    An empty file may be overwritten, since a power cut can leave one of ours empty.
    """
    if path.is_symlink() or path.is_dir():
        return False
    return not path.exists() or not path.stat().st_size or _hash(path) == new_hash


def _read_ledger(folder: Path) -> WrittenFiles | None:
    with contextlib.suppress(DamagedFile):
        return WrittenFiles.load(folder / LEDGER)
    return None


def _write_ledger(folder: Path, what: str, hashes: dict[str, list[str]]) -> None:
    text = WrittenFiles(what=what, hashes=hashes).model_dump_json()
    write_atomically(folder / LEDGER, text + "\n", durable=False)


def _recognised(folder: Path, what: str) -> dict[str, bytes]:
    """Return, by name, the content of each file that starts as pytest-okn writes it.

    ``what`` is "report", "trend" or "calibration".
    """
    names = (name for name in _OPENINGS[what] if (folder / name).is_file())
    contents = {name: (folder / name).read_bytes() for name in names}
    return {name: data for name, data in contents.items() if _OPENINGS[what][name] in data[:2000]}


def _set_aside(folder: Path, what: str, new: dict[str, str]) -> list[str]:
    """Move an old report to a hidden subfolder of ``folder``, and return a note if anything moved.

    It is for a report with no saved hashes to show whether it was edited: an earlier release wrote
    it, or it was copied without its hidden files. Files whose hash is the same in ``new`` stay.
    """
    pages = _recognised(folder, what)
    named = set(pages)
    for data in pages.values():
        for stem in _FIGURE_LINK.findall(data):
            named |= {f"figures/{stem.decode()}.{suffix}" for suffix in ("png", "svg")}
        named |= {f"tables/{name.decode()}" for name in _TABLE_BUTTON.findall(data)}
    old = [n for n in _files_in(folder) if n in named and _hash(folder / n) != new.get(n)]
    if not old:
        return []
    aside = Path(tempfile.mkdtemp(prefix=".earlier-", dir=folder))
    for name in old:  # the pages come last, so a process that is killed here can go on
        (aside / name).parent.mkdir(exist_ok=True)
        (folder / name).rename(aside / name)
    return [f"The earlier {what} is now in {folder / aside.name}, in case you had edited it."]
