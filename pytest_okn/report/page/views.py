"""What a kind may put in an episode's view. panel.js draws each of these."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from typing import Literal
from typing import NamedTuple
from typing import Protocol
from typing import Self
from typing import TypeVar

from pytest_okn.core.episode import Episode
from pytest_okn.records.record import KeyText
from pytest_okn.report.page.inline_code import code_pieces
from pytest_okn.runs.result import Result
from pytest_okn.util.errors import InputError
from pytest_okn.util.text import printable

View = dict[str, Any]
TextStyle = Literal["code", "prose"]
ResultT_contra = TypeVar("ResultT_contra", bound=Result, contravariant=True)

CHECKED = ("correct", "wrong", "upstream")  # the verdicts that an answer's checks can lead to

_PAGE_CHARACTERS = 100_000_000  # of conversation, before it is compressed
_PAGE_ROWS = 10_000_000
_LONGEST_CELL = 2000


class Caps(NamedTuple):
    """Limits on how much of one episode the page holds."""

    words: int  # characters, for all that the model said and asked
    replies: int  # for all that the tools replied
    rows: int  # for each part of a diff

    @classmethod
    def for_page_of(cls, episodes: int) -> Self:
        """Return the limits that share the page's room among this many episodes."""
        share = min(400_000, _PAGE_CHARACTERS // max(episodes, 1))
        return cls(max(2000, share // 2), max(1000, share // 2), _PAGE_ROWS // max(episodes, 1))


class Shown(NamedTuple):
    """What a kind shows of an answer."""

    reasons: Sequence[tuple[str, str]] = ()  # each with its evidence; else the message is shown
    parts: Sequence[View] = ()


class AnswerViews(Protocol[ResultT_contra]):
    """How a kind shows an answer beside its key."""

    episode_type: type[Episode]

    def view(
        self, result: ResultT_contra, episode: Episode | None, key: KeyText | None, folder: Path
    ) -> Shown:
        """Return the reasons and parts that the page shows for one answer.

        ``episode`` and ``key`` are None if their files cannot be read.
        """


def notice(text: str) -> View:
    """Return the data from which the HTML report draws a short warning."""
    return {"type": "notice", "text": clean(text)}


def full_text(title: str, text: str, style: TextStyle, length: int) -> View:
    """Return the view of a text under a heading, cut at ``length``."""
    return {"type": "text", "title": title, "text": clean(text, length), "style": style}


def folded_text(title: str, text: str, style: TextStyle) -> View:
    """Return the view of a text that is collapsed under its title."""
    return {"type": "folded", "title": title, "text": clean(text), "style": style}


def checks(each: Sequence[tuple[str, bool | None, str]]) -> View:
    """Return the view of an answer's checks: each one's name, whether it held, and a remark.

    None is for a check that could not be run.
    """
    listed = [[clean(name), held, code_pieces(clean(remark))] for name, held, remark in each]
    return {"type": "checks", "checks": listed}


def how_to_review(episode: Episode) -> View:
    """Return the view of the command that reviews an episode.

    The page adds the run's folder from its own address, so the command is right after a move.
    """
    return {"type": "review", "item": clean(str(episode.id))}


def tables(title: str, note: str, each: Sequence[View]) -> View:
    """Return what the page needs to show several tables, made by ``rows()``, under one title."""
    return {"type": "tables", "title": title, "note": clean(note), "tables": list(each)}


def rows(
    title: str,
    columns: Sequence[str],
    cells: Sequence[Sequence[object]],
    most: int,
    *,
    look: Literal["missing", "extra", "match", "plain"] = "plain",
    uncompared: Sequence[int] = (),
) -> View:
    """Return the view of a table, cut to its first ``most`` rows.

    ``uncompared`` has the indexes of the columns that grading ignored.
    """
    return {
        "title": clean(title),
        "look": look,
        "columns": list(map(_cell, columns)),
        "uncompared": list(uncompared),
        "count": len(cells),
        "rows": [list(map(_cell, row)) for row in cells[:most]],
    }


def _cell(value: object) -> str:
    text = "" if value is None else plain(value)
    return printable(text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…")


def plain(value: object) -> str:
    """Return a string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def clean(text: str, length: int = 100_000) -> str:
    """Return printable text for the page, cut at ``length`` with a note of how much is left out."""
    if len(text) > length:
        text = f"{text[:length]}\n[… {len(text) - length:,} more characters in the episode file]"
    return printable(text.replace("\r\n", "\n"))


def inside(folder: Path, name: str) -> Path:
    """Return the path of ``name`` in ``folder``. Raise ``InputError`` if it leads outside.

    A report from elsewhere must not pull this machine's other files into a page.
    """
    if name.startswith("/") or ".." in name.split("/"):
        raise InputError(f"{name} is outside the run folder")
    return folder / name
