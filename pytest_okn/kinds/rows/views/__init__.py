"""An answer beside its key, on the page."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_okn.core.episode import Episode
from pytest_okn.core.grade import Cause
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.gateway.submission import SUBMIT_ANSWER
from pytest_okn.graph.forms import Forms
from pytest_okn.graph.keys import Key
from pytest_okn.kinds.rows.compare.booleans import with_booleans
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.diagnosis.trace import Trace
from pytest_okn.kinds.rows.grade import EXPANDED
from pytest_okn.kinds.rows.grade import SUSPECT
from pytest_okn.kinds.rows.grade import RowsResult
from pytest_okn.kinds.rows.meaning import Meaning
from pytest_okn.kinds.rows.views.query_diff import query_diff
from pytest_okn.kinds.rows.views.row_diff import row_diff
from pytest_okn.records.record import KeyText
from pytest_okn.report import older_runs
from pytest_okn.report.cells import show_score
from pytest_okn.report.page.views import Caps
from pytest_okn.report.page.views import Shown
from pytest_okn.report.page.views import View
from pytest_okn.report.page.views import how_to_review
from pytest_okn.report.page.views import inside
from pytest_okn.report.page.views import notice
from pytest_okn.report.page.views import rows
from pytest_okn.report.page.views import tables
from pytest_okn.tables.answers import answer_of
from pytest_okn.util.errors import InputError
from pytest_okn.util.text import counted


class _SavedKey(NamedTuple):
    key: Key
    table: Table
    meaning: Meaning


class RowDiffs:
    """Builds the page's view of an answer: why it missed, and how it differs from the key."""

    episode_type = Episode

    def __init__(self, caps: Caps) -> None:
        self._caps = caps
        self._key: tuple[object, _SavedKey | None] = None, None  # the latest, and what it is of
        self._diffs: dict[int, View] = {}  # against that key, by the answer's hash

    def view(
        self, result: RowsResult, episode: Episode | None, key: KeyText | None, folder: Path
    ) -> Shown:
        parts = []
        query = result.query or (older_runs.last_query(episode) if episode else None)
        key_query = key.query if key else None
        if query or key_query:
            parts.append(query_diff(query, key_query))
        if episode:
            saved = self._key_of(result, folder, key_query or "")
            if saved and _has_changed(saved.key, result, key):
                saved = None
            table = saved.table if saved else None
            answer = answer_of(episode, table)
            parts[:0] = map(notice, _doubts(result, episode, answer))
            if answer and saved:  # as it was graded
                answer = saved.meaning.of_answer(answer, Trace(episode.calls))
            parts += self._rows(table, answer, result.tolerance)
            if answer and result.verdict == "wrong" and not result.is_baseline:
                parts.append(how_to_review(episode))
        return Shown(list(_reasons(result)), parts)

    def _rows(
        self, key: Table | None, answer: Answer | None, tolerance: float | None
    ) -> list[View]:
        if key is None:
            lost = notice("The key's file is lost, damaged or changed, so there is no row diff.")
            if answer is None:
                return [lost]
            title = counted(len(answer.rows), "row")
            given = rows(title, answer.columns, answer.rows, self._caps.rows)
            return [lost, tables("The answer", "", [given])]
        alike = hash((answer.model_dump_json() if answer else None, tolerance))
        if alike not in self._diffs:
            self._diffs[alike] = row_diff(key, answer, tolerance, self._caps.rows)
        return [self._diffs[alike]]

    def _key_of(self, result: RowsResult, folder: Path, query: str) -> _SavedKey | None:
        if self._key[0] != (wanted := (folder, result.key_file, query)):
            self._diffs.clear()
            self._key = wanted, None
            with contextlib.suppress(InputError):
                if result.key_file:
                    key = Key.load(inside(folder, result.key_file))
                    table = with_booleans(key, query)
                    meaning = Meaning([Expected(table, key.forms or Forms())], query, key.prefixes)
                    self._key = wanted, _SavedKey(key, table, meaning)
        return self._key[1]


def _has_changed(key: Key, result: RowsResult, text: KeyText | None) -> bool:
    """Return whether the key's file is known to hold other rows than those that were graded."""
    graded = result.key_rows_hash or older_runs.key_rows_hash(result, key, text)
    return graded not in (None, key.rows_hash)


def _reasons(result: RowsResult) -> Iterator[tuple[str, str]]:
    if result.verdict in ("timeout", "over_budget"):
        return  # the message says it all
    yield from ((f"{SUSPECT} ({each.id})", each.evidence) for each in result.suspect)
    diagnoses = [(each.name, each.evidence) for each in result.diagnoses]
    controls = [_matched(result, each) for each in (result.cause, *result.also_matches) if each]
    if result.verdict == "wrong" and not (diagnoses or controls or result.suspect):
        yield result.no_reason, "compare the rows and the queries below"
    yield from controls + diagnoses if result.control_leads else diagnoses + controls


def _matched(result: RowsResult, cause: Cause) -> tuple[str, str]:
    """Return a heading and evidence for an answer with the rows of the known mistake ``cause``.

    Equal rows do not prove it, so the mistake is asserted only if the agent's query makes it too.
    """
    rows_of = f"control {cause.id}, which is the reference query with this one mistake put in"
    if cause == EXPANDED:
        rows_of = "the term with all that lies below it"
    if result.cause_in_trace and cause == result.cause:
        return cause.name, f"its query makes that mistake, and it has the rows of {rows_of}"
    return result.as_matched(cause), f"it has the rows of {rows_of}"


def _doubts(result: RowsResult, episode: Episode, answer: Answer | None) -> Iterator[str]:
    if result.accepted:
        yield (
            f"It is correct by another reading that the record accepts: {result.accepted.name} "
            f"(control {result.accepted.id}). Below, it is still set against the key."
        )
    strict, lenient = result.f1_strict, result.f1_lenient
    if strict is not None and lenient is not None and strict != lenient:
        yield (
            f"Cell for cell, as the rows below are compared, F1 is {show_score(strict)}. Allowing "
            f"for the answer's form (lenient matching), it is {show_score(lenient)}."
        )
    if not answer or not answer.rows or episode.is_replay:
        return
    replies = (call.result for call in episode.calls if call.tool != SUBMIT_ANSWER.name)
    found = result.grounding
    if all(reply.is_error for reply in replies):
        yield "No tool result supports this answer: no tool returned anything."
    elif found and found.unseen:
        examples = ", ".join(found.unseen_listed[:5] + ["…"] * (found.unseen > 5))
        if found.unseen == found.identifiers:
            yield f"No tool result supports this answer: no tool returned {examples}."
        else:
            share = f"{found.unseen} of its {counted(found.identifiers, 'identifier')}"
            yield f"No tool result supports {share}: {examples}."
