"""What the page shows of each episode. It reads the episode files."""

import contextlib
import os
from collections.abc import Iterator
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from pytest_okn.core.episode import Episode
from pytest_okn.core.kinds import kind_named
from pytest_okn.core.table import Answer
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.turns import Part
from pytest_okn.core.turns import Turn
from pytest_okn.gateway.dialects import has_failed
from pytest_okn.gateway.dialects import table_in
from pytest_okn.gateway.reading import CallReading
from pytest_okn.gateway.submission import SUBMIT_ANSWER
from pytest_okn.records.record import KeyText
from pytest_okn.report.cells import show_score
from pytest_okn.report.cells import show_seconds
from pytest_okn.report.cells import show_spend
from pytest_okn.report.page.embedding import as_json
from pytest_okn.report.page.inline_code import code_pieces
from pytest_okn.report.page.views import Caps
from pytest_okn.report.page.views import Shown
from pytest_okn.report.page.views import View
from pytest_okn.report.page.views import clean
from pytest_okn.report.page.views import inside
from pytest_okn.report.page.views import notice
from pytest_okn.report.page.views import plain
from pytest_okn.report.page.views import rows
from pytest_okn.report.study import StudyEntry
from pytest_okn.runs.result import Result
from pytest_okn.util.errors import InputError
from pytest_okn.util.text import counted

_LONGEST_RAW_TABLE = 2000  # characters, of a reply that is shown as a table too
_FEWEST_ROWS = 3


class Transcripts:
    """Builds the data for the page's episode panel, from the files in the run folders."""

    def __init__(self, entries: Sequence[StudyEntry], page_folder: Path) -> None:
        self._caps = Caps.for_page_of(len(entries))
        self._links = {
            folder: Path(os.path.relpath(folder.resolve(), page_folder.resolve()))
            for folder in {entry.folder for entry in entries}
        }
        kinds = {name: kind_named(name) for name in {entry.result.kind for entry in entries}}
        self._answers = {
            name: kind.answer_views(self._caps) for name, kind in kinds.items() if kind.answer_views
        }
        self._pieces: dict[str, int] = {}

    def of_question(self, entries: Sequence[StudyEntry]) -> str:
        """Return the views of one question's episodes, as JSON.

        Attempts have much in common, so each distinct piece is stored once, and a view refers to it
        by number.
        """
        self._pieces = {}
        keys = {(entry.folder, entry.result.record_file): entry for entry in entries}
        texts = {place: _key_text(entry) for place, entry in keys.items()}
        views = (
            as_json(self._view(entry, texts[entry.folder, entry.result.record_file]))
            for entry in entries
        )
        episodes = ",".join(views)
        return f'{{"episodes":[{episodes}],"pieces":[{",".join(self._pieces)}]}}'

    def _view(self, entry: StudyEntry, key: KeyText | None) -> View:
        result, answers = entry.result, self._answers.get(entry.result.kind)
        episode = saved_episode(entry, answers.episode_type if answers else Episode)
        shown = Shown()
        if answers and result.verdict != "error":
            shown = answers.view(result, episode, key, entry.folder)
        parts = [
            notice(f"Upstream fault: {fault}") for fault in dict.fromkeys(map(str, result.upstream))
        ]
        if not result.episode_file:
            parts.append(notice("No episode was saved."))
        elif episode is None:
            name = result.episode_file
            parts.append(notice(f"{name} is missing or damaged, so only the grade is shown."))
        parts += shown.parts
        view: View = {
            "facts": list(_facts(result)),
            "reasons": self._piece([[clean(a), code_pieces(clean(b))] for a, b in shown.reasons]),
            "message": self._piece(clean(result.message, self._caps.words)),
            "notes": self._piece(list(map(clean, result.notes))),
            "parts": list(map(self._piece, parts)),
        }
        if episode:
            files = {"episode": result.episode_file, "key": result.key_file}
            view |= {
                "files": {
                    what: f"./{quote((self._links[entry.folder] / name).as_posix())}"
                    for what, name in files.items()
                    if name
                },
                "system": self._piece(None if episode.is_replay else clean(episode.system)),
                "prompt": self._piece(clean(episode.prompt)),
                "steps": list(map(self._piece, conversation(episode, result, self._caps))),
            }
        return view

    def _piece(self, value: object) -> int:
        return self._pieces.setdefault(as_json(value), len(self._pieces))


def saved_episode(entry: StudyEntry, as_type: type[Episode] = Episode) -> Episode | None:
    """Return an entry's episode, or None if its file is missing or damaged."""
    if name := entry.result.episode_file:
        with contextlib.suppress(InputError):
            episode = as_type.load(inside(entry.folder, name))
            return episode if episode.id == entry.original.id else None
    return None


def _key_text(entry: StudyEntry) -> KeyText | None:
    if name := entry.result.record_file:
        with contextlib.suppress(InputError):
            return KeyText.load(inside(entry.folder, name))
    return None


def _facts(result: Result) -> Iterator[str]:
    if result.resolved_model:
        yield clean(f"resolved to {result.resolved_model}", 200)
    if result.f1 is not None:
        scores = {"F1": result.f1, "precision": result.precision, "recall": result.recall}
        yield ", ".join(f"{name} {show_score(score)}" for name, score in scores.items())
    if result.arm:
        yield (
            "not expanded" if result.expansion == "none" else f"expanded by the {result.expansion}"
        )
    if result.episode_file and result.wall_s is not None and result.server_s is not None:
        wall, server = (
            show_seconds(s, result.time_complete) for s in (result.wall_s, result.server_s)
        )
        yield f"{wall}, of which server {server}"
    if tokens := _tokens(result):
        yield tokens
    yield f"cost {show_spend(result.spend)}"


def _tokens(used: Result | Turn) -> str:
    """Say how many tokens went in and out, as far as they were reported."""
    cached = f" ({used.cache_read_tokens:,} cached)" if used.cache_read_tokens else ""
    counts = {f"in{cached}": used.input_tokens, "out": used.output_tokens}
    known = [f"{count:,} {way}" for way, count in counts.items() if count is not None]
    return ", ".join(known).replace(" ", " tokens ", 1)


def conversation(episode: Episode, result: Result, caps: Caps) -> Iterator[View]:
    """Yield a view of each step of an episode. If the texts exceed ``caps``, cut the longest."""
    (parts, turns), calls = _parts(episode), episode.calls
    said = [part.text if part.call is None else _arguments(calls[part.call]) for part in parts]
    words = _fair_length(said, caps.words)
    replies = _fair_length([call.result.text for call in calls], caps.replies)
    faults = {fault.call: fault for fault in result.upstream}
    for at, (part, text) in enumerate(zip(parts, said, strict=True)):
        yield from turns.pop(at, ())
        step: View = {"type": part.type, "text": clean(text, words)}
        if part.call is not None:
            call = calls[part.call]
            step |= {"title": clean(f"{part.call + 1}. {call.tool}", 200), **_reply(call, replies)}
            if not episode.is_replay:
                step["time"] = f"{show_seconds(call.duration_s)}, at {show_seconds(call.started_s)}"
            if fault := faults.get(part.call):
                step["fault"] = clean(f"upstream fault: {fault.kind}")
        elif part.type == "malformed_call":
            step |= {
                "title": clean(part.tool or "a call", 200),
                "fault": "malformed, so never made",
                "reply": clean(part.problem or "", words),
            }
        yield step
    yield from turns.pop(len(parts), ())


def _parts(episode: Episode) -> tuple[list[Part], dict[int, list[View]]]:
    """Return an episode's messages and calls in order, adding any that its turns leave out.

    An older episode has no turns, and an agent need not log its final message as one. With them
    comes a heading for each turn whose tokens are known, by the place of the turn's first part.
    """
    numbers = range(len(episode.calls))
    parts: list[Part] = []
    headings: dict[int, list[View]] = {}
    for number, turn in enumerate(episode.turns, 1):
        if tokens := _tokens(turn):
            heading = {"type": "turn", "text": f"Turn {number}: {tokens}"}
            headings.setdefault(len(parts), []).append(heading)
        parts += [part for part in turn.parts if part.call is None or part.call in numbers]
    placed = {part.call for part in parts}
    parts += [Part(type="call", call=number) for number in numbers if number not in placed]
    last_words = next((part.text for part in reversed(parts) if part.type == "text"), "")
    if episode.final_message.strip() not in ("", last_words.strip()):
        parts.append(Part(type="text", text=episode.final_message))
    return parts, headings


def _reply(call: ToolCall, room: int) -> View:
    text, reading = call.result.text, CallReading(call)
    if has_failed(reading):
        fault = call.result.fault.kind if call.result.fault else "error"
        return {"reply": clean(text, room), "fault": clean(fault)}
    table = None if call.tool == SUBMIT_ANSWER.name else table_in(reading)
    if table is None:
        return {"reply": clean(text, room)}
    title = counted(len(table.rows), "row")
    return {
        "reply": clean(text, min(room // 4, _LONGEST_RAW_TABLE) if len(text) > 500 else room),
        "table": rows(title, table.columns, table.rows, _rows_that_fit(table, room)),
    }


def _rows_that_fit(table: Answer, room: int) -> int:
    for number, row in enumerate(table.rows):
        room -= sum(len(str(cell)) for cell in row)
        if room < 0:
            return max(number, _FEWEST_ROWS)
    return len(table.rows)


def _fair_length(texts: Sequence[str], room: int) -> int:
    """Return the length at which to cut texts so that together they fit in ``room`` characters.

    The room that short texts do not use goes to the long ones.
    """
    for done, length in enumerate(sorted(map(len, texts))):
        if length > (even := room // (len(texts) - done)):
            return max(even, 80)
        room -= length
    return max([1, *map(len, texts)])


def _arguments(call: ToolCall) -> str:
    """Return a call's arguments as text. Strings are not escaped, so SPARQL keeps its lines."""
    lines = [
        f"{name}, pinned by the toolset: {plain(value)}" for name, value in call.pinned.items()
    ]
    for name, value in call.arguments.items():
        text = plain(value).strip("\n")
        lines.append(f"{name}:\n{text}" if "\n" in text else f"{name}: {text}")
    return "\n".join(lines)
