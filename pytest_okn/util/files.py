"""Reading text as people save it, writing files that are whole or absent, and locking them."""

import codecs
import contextlib
import fcntl
import io
import json
import os
import re
import tempfile
from collections.abc import Iterable
from collections.abc import Iterator
from pathlib import Path

from pytest_okn.util import limits
from pytest_okn.util.errors import InputError


def read_text(path: Path, limit: int = limits.RECORD_BYTES) -> str:
    """Read a user's text file, with ``\\n`` line ends.

    A legacy code page is refused, not guessed.
    """
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    if len(data) > limit:
        raise InputError(f"{path}: larger than the limit of {limits.in_mib(limit)}. Shorten it.")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def safe_name(text: str) -> str:
    """Return ``text`` made safe for a file name.

    It is not unique: add a hash where that matters.
    """
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip(".-")[:120]


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Return a temporary folder. A failure to remove it is ignored."""
    return tempfile.TemporaryDirectory(prefix="okn-", ignore_cleanup_errors=True)


def write_atomically(
    path: Path,
    text: str | bytes | Iterable[str],
    *,
    overwrite: bool = True,
    durable: bool = True,
    encoding: str = "utf-8",
) -> None:
    """Write ``path`` whole or not at all, even if the process dies.

    With ``durable``, that also holds if the machine does.
    """
    if not (folder := path.parent).is_dir():  # checking is quicker than mkdir on every write
        folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".{os.urandom(16).hex()}.tmp"
    try:
        with draft.open("wb", io.DEFAULT_BUFFER_SIZE) as file:
            if isinstance(text, str | bytes):
                file.write(text.encode(encoding) if isinstance(text, str) else text)
            else:
                file.writelines(codecs.iterencode(text, encoding))
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if not overwrite and path.exists():
            raise FileExistsError(f"{path} exists, and is never rewritten")
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


@contextlib.contextmanager
def locked(path: Path, *, wait: bool = True, shared: bool = False) -> Iterator[None]:
    """Lock the file ``path`` for the block.

    Without ``wait``, raise ``BlockingIOError`` if another process has the lock.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(file, mode if wait else mode | fcntl.LOCK_NB)
        yield


def is_held(path: Path) -> bool:
    """Return whether some process holds an exclusive lock on ``path``."""
    try:
        with path.open("rb", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False
