"""The folder that ``--out`` names."""

from collections.abc import Iterable
from pathlib import Path

from pytest_okn.util.errors import InputError


def make_room(out: Path, what: str, telling: set[str], outputs: Iterable[str]) -> None:
    """Accept a new folder, or an earlier ``what``: the ``telling`` files, and only ``outputs``."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out: {out} is a file. Name a folder.")
    held = {path.name for path in out.glob("[!.]*")}
    if held and not telling <= held <= set(outputs):
        raise InputError(
            f"--out: {out} holds a run or other files, which are never overwritten. "
            f"Name a new folder, an empty one, or one that holds only an earlier {what}."
        )
    out.mkdir(parents=True, exist_ok=True)
