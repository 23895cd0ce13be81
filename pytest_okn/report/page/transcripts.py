"""What the page shows of each episode. Only this module reads episode files and keys."""

import json
import os
from collections.abc import Iterator
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from typing import NamedTuple
from typing import Self
from urllib.parse import quote

from pytest_okn.core.episode import Episode
from pytest_okn.core.errors import InputError
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Cell
from pytest_okn.core.table import Table
from pytest_okn.core.text import printable
from pytest_okn.core.tools import ToolCall
from pytest_okn.grading.answers import answer_in_message
from pytest_okn.grading.rows import compare
from pytest_okn.report.money import format_spend
from pytest_okn.report.scores import Group
from pytest_okn.report.study import Entry
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import show_score
from pytest_okn.report.wording import show_seconds
from pytest_okn.runs.result import Result
from pytest_okn.sparql.keys import Key

View = dict[str, Any]

_PAGE_CHARACTERS = 12_000_000  # shared out among the episodes
_MOST_COLUMNS = 12
_LONGEST_CELL = 160
_LONGEST_REPLY = 2000
_encode = json.JSONEncoder(separators=(",", ":")).encode


class Caps(NamedTuple):
    """How much of one episode the page holds."""

    arguments: int  # characters, for all its calls together
    replies: int
    message: int
    calls: int
    rows: int  # for each part of a diff

    @classmethod
    def for_page_of(cls, episodes: int) -> Self:
        share = max(1200, min(80_000, _PAGE_CHARACTERS // max(episodes, 1)))
        rows = max(3, min(50, share // 600))
        return cls(share // 2, share // 5, max(400, share // 6), max(4, share // 400), rows)


class Transcripts:
    """Each episode's view, as JSON. Long texts are kept once, and views hold their numbers."""

    def __init__(self, entries: Sequence[Entry], page_folder: Path) -> None:
        self._caps = Caps.for_page_of(len(entries))
        self._texts: dict[str, int] = {}
        self._links = {
            folder: Path(os.path.relpath(folder.resolve(), page_folder.resolve()))
            for folder in {entry.folder for entry in entries}
        }
        # Episodes are read key by key, so that one key at a time is in memory.
        self._key: tuple[Path, Key | None] | None = None
        self._diffs: dict[int, View] = {}
        self._views = [""] * len(entries)
        order = sorted(
            enumerate(entries), key=lambda pair: (pair[1].run, pair[1].result.key_file or "")
        )
        for number, entry in order:
            self._views[number] = _json(self._view(entry))

    def json_pieces(self) -> Iterator[str]:
        """In pieces, since the whole may be large, and the page joins them only once."""
        for opening, items in (('{"texts":[', self._texts), ('],"episodes":[', self._views)):
            yield opening
            for number, item in enumerate(items):
                yield from (",", item) if number else (item,)
        yield "]}"

    def _view(self, entry: Entry) -> View:
        result = entry.result
        view = {
            "question": self._text(result.question),
            "who": printable(f"{name_of(Group.of(result))}, attempt {result.attempt}"),
            "facts": self._text("  ·  ".join(_facts(result))),
            "message": self._text(result.message, self._caps.message),
            "faults": [
                self._text(str(f), self._caps.message) for f in result.upstream[: self._caps.calls]
            ],
            "prompt": self._text(result.question_text, self._caps.message),
        }
        if not result.episode_file:
            return view | {"trouble": "No episode was saved."}
        try:
            episode = Episode.load(_inside(entry.folder, result.episode_file))
        except InputError:
            episode = None
        if episode is None or episode.id != entry.original.id:
            name = printable(result.episode_file)
            return view | {"trouble": f"{name} is missing or damaged, so only the grade is shown."}
        view |= {
            "file": f"./{quote((self._links[entry.folder] / result.episode_file).as_posix())}",
            "system": self._text(episode.system, 4000),
            "prompt": self._text(episode.prompt, max(4000, self._caps.message)),
            "final": self._text(episode.final_message, self._caps.message),
            "callCount": len(episode.calls),
            "calls": list(self._calls(episode.calls, result)),
        }
        if result.kind == "rows" and result.verdict != "error":
            view |= self._answer(
                episode.submission or answer_in_message(episode.final_message), entry
            )
        return view

    def _calls(self, calls: Sequence[ToolCall], result: Result) -> Iterator[View]:
        """If not all fit: those with upstream faults, then the first and the last."""
        faults = {fault.call: fault for fault in result.upstream}
        ranked = sorted(
            range(len(calls)), key=lambda n: (n not in faults, min(n, len(calls) - 1 - n))
        )
        shown = sorted(ranked[: self._caps.calls])
        asked = [_arguments(calls[number]) for number in shown]
        replies = [calls[number].result.text for number in shown]
        asked_room = _fair_length(asked, self._caps.arguments)
        reply_room = min(_LONGEST_REPLY, _fair_length(replies, self._caps.replies))
        for number, arguments, reply in zip(shown, asked, replies, strict=True):
            call = calls[number]
            view: View = {
                "number": number + 1,
                "tool": printable(call.tool[:_LONGEST_CELL]),
                "time": f"{show_seconds(call.duration_s)}, at {show_seconds(call.started_s)}",
                "arguments": self._text(arguments, asked_room),
                "result": self._text(reply, reply_room),
            }
            if fault := faults.get(number):
                view["fault"] = printable(f"upstream fault: {fault.kind}")
            elif call.result.is_error:
                view["fault"] = printable(call.result.fault.kind if call.result.fault else "error")
            yield view

    def _answer(self, answer: Answer | None, entry: Entry) -> View:
        if answer and entry.result.verdict == "correct":  # no need of the key
            rows = self._rows("match", answer.rows)
            return {
                "diff": self._text(
                    _json({"columns": _cells(answer.columns), "parts": [rows]}), None
                )
            }
        key = self._key_of(entry)
        if key is None:
            given = [self._rows("given", answer.rows)] if answer else []
            diff = {"columns": _cells(answer.columns if answer else []), "parts": given}
            trouble = "The key's file is missing, damaged or changed, so there is no row diff."
            return {"trouble": trouble, "diff": self._text(_json(diff), None)}
        alike = hash(answer.model_dump_json() if answer else None)
        if alike not in self._diffs:
            self._diffs[alike] = {"diff": self._text(_json(self._diff(key.table, answer)), None)}
        return self._diffs[alike]

    def _key_of(self, entry: Entry) -> Key | None:
        if not (name := entry.result.key_file):
            return None
        if self._key is None or self._key[0] != entry.folder / name:
            self._diffs.clear()
            try:
                self._key = entry.folder / name, Key.load(_inside(entry.folder, name))
            except InputError:
                self._key = entry.folder / name, None
        key = self._key[1]
        return key if key and key.rows_hash == entry.result.key_hash else None

    def _diff(self, key: Table, answer: Answer | None) -> View:
        if answer is None:
            return {
                "columns": _cells(key.columns),
                "parts": [self._rows("missing", key.as_answer().rows)],
            }
        comparison = compare(key, answer)
        order = [at for _, at in comparison.pairing]
        if not len(order) == len(key.columns) == len(answer.columns):
            order = list(range(len(answer.columns)))
        unmatched = set(map(id, comparison.extra))
        matched = [row for row in answer.rows if id(row) not in unmatched]
        parts = [
            self._rows("missing", Table(key.columns, comparison.missing).as_answer().rows),
            self._rows("extra", comparison.extra, order),
            self._rows("match", matched, order),
        ]
        names = _cells([answer.columns[at] for at in order])
        return {"columns": _cells(key.columns), "answerColumns": names, "parts": parts}

    def _rows(self, part: str, rows: Sequence[Sequence[Cell]], order: Sequence[int] = ()) -> View:
        shown = ([row[at] for at in order] or row for row in rows[: self._caps.rows])
        return {"part": part, "count": len(rows), "rows": list(map(_cells, shown))}

    def _text(self, text: str, length: int | None = 1000) -> int:
        if length and len(text) > length:
            text = (
                f"{text[:length]}\n[… {len(text) - length:,} more characters in the episode file]"
            )
        encoded = _json(printable(text.replace("\r\n", "\n")))
        return self._texts.setdefault(encoded, len(self._texts))


def _fair_length(texts: Sequence[str], room: int) -> int:
    """Where to cut texts so that together they fit. Short ones leave their room to long ones."""
    for done, length in enumerate(sorted(map(len, texts))):
        if length > (even := room // (len(texts) - done)):
            return even
        room -= length
    return max([1, *map(len, texts)])


def _facts(result: Result) -> Iterator[str]:
    yield result.verdict.replace("_", " ")
    if result.f1 is not None:
        scores = {"F1": result.f1, "precision": result.precision, "recall": result.recall}
        yield ", ".join(f"{name} {show_score(score)}" for name, score in scores.items())
    if result.arm:
        yield f"expanded by {'nobody' if result.expansion == 'none' else f'the {result.expansion}'}"
    if result.episode_file:
        wall, server = (
            show_seconds(s, result.time_complete) for s in (result.wall_s, result.server_s)
        )
        yield f"{wall}, of which server {server}"
    yield f"cost {format_spend(result.spend)}"


def _arguments(call: ToolCall) -> str:
    """Strings as they are, so that SPARQL keeps its lines."""
    lines = [
        f"{name}, pinned by the toolset: {_plain(value)}" for name, value in call.pinned.items()
    ]
    for name, value in call.arguments.items():
        text = _plain(value).strip("\n")
        lines.append(f"{name}:\n{text}" if "\n" in text else f"{name}: {text}")
    return "\n".join(lines)


def _cells(row: Sequence[Cell]) -> list[str]:
    texts = ["" if cell is None else _plain(cell) for cell in row[:_MOST_COLUMNS]]
    cells = [printable(t if len(t) <= _LONGEST_CELL else f"{t[:_LONGEST_CELL]}…") for t in texts]
    return cells + [f"… {len(row) - _MOST_COLUMNS} more"] * (len(row) > _MOST_COLUMNS)


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _inside(folder: Path, name: str) -> Path:
    """A report from elsewhere must not pull this machine's other files into a page."""
    if name.startswith("/") or ".." in name.split("/"):
        raise InputError(f"{name} is outside the run folder")
    return folder / name


def _json(value: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return _encode(value).replace("</", "<\\/").replace("<!", "\\u003c!")
