"""An episode's conversation: the model's words, its calls, and the replies."""

from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.core.episode import Episode
from pytest_okn.core.table import Answer
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.turns import Part
from pytest_okn.gateway.dialects import has_failed
from pytest_okn.gateway.dialects import table_in
from pytest_okn.gateway.reading import CallReading
from pytest_okn.gateway.submission import SUBMIT_ANSWER
from pytest_okn.report.cells import show_seconds
from pytest_okn.report.page.views import Caps
from pytest_okn.report.page.views import View
from pytest_okn.report.page.views import clean
from pytest_okn.report.page.views import plain
from pytest_okn.report.page.views import rows
from pytest_okn.runs.result import Result
from pytest_okn.util.text import counted

_LONGEST_RAW_TABLE = 2000  # characters, of a reply that is shown as a table too
_FEWEST_ROWS = 3


def conversation(episode: Episode, result: Result, caps: Caps) -> Iterator[View]:
    """Yield a view of each step of an episode. If the texts exceed ``caps``, cut the longest."""
    parts, calls = _parts(episode), episode.calls
    said = [part.text if part.call is None else _arguments(calls[part.call]) for part in parts]
    words = _fair_length(said, caps.words)
    replies = _fair_length([call.result.text for call in calls], caps.replies)
    faults = {fault.call: fault for fault in result.upstream}
    for part, text in zip(parts, said, strict=True):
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


def _parts(episode: Episode) -> list[Part]:
    """Return an episode's messages and calls in order, adding any that its turns leave out.

    An older episode has no turns, and an agent need not log its final message as one.
    """
    numbers = range(len(episode.calls))
    logged = (part for turn in episode.turns for part in turn.parts)
    parts = [part for part in logged if part.call is None or part.call in numbers]
    placed = {part.call for part in parts}
    parts += [Part(type="call", call=number) for number in numbers if number not in placed]
    last_words = next((part.text for part in reversed(parts) if part.type == "text"), "")
    if episode.final_message.strip() not in ("", last_words.strip()):
        parts.append(Part(type="text", text=episode.final_message))
    return parts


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
