"""Reading text as people save it, and writing files that are whole or absent."""

import codecs
import os
import re
import uuid
from collections.abc import Iterable
from pathlib import Path

from pytest_okn.core import limits
from pytest_okn.core.errors import InputError

_BOMS = (  # UTF-32's little-endian mark begins with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(head: bytes) -> str:
    """The Unicode encoding that a file's first four bytes show."""
    for mark, encoding in _BOMS:
        if head.startswith(mark):
            return encoding
    if len(head) >= 2 and (head[0] == 0) != (head[1] == 0):
        return "utf-16-be" if head[0] == 0 else "utf-16-le"
    return "utf-8-sig"


def read_text(path: Path, limit: int = limits.RECORD_BYTES) -> str:
    """A user's text file, with ``\\n`` line ends. A legacy code page is refused, not guessed."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    if len(data) > limit:
        raise InputError(f"{path}: larger than the limit of {limits.in_mib(limit)}. Shorten it.")
    try:
        text = data.decode(encoding_of(data[:4]))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def safe_name(text: str) -> str:
    """``text`` as part of a file name. It is not unique: add a hash where that matters."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip(".-")[:120]


def write_atomically(path: Path, text: str | Iterable[str], *, overwrite: bool = True) -> None:
    """Write ``path`` whole or not at all, even if the process or the machine dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            file.writelines([text] if isinstance(text, str) else text)
            file.flush()
            os.fsync(file.fileno())
        if not overwrite and path.exists():
            raise FileExistsError(f"{path} exists, and is never rewritten")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
