"""Whether the results that differ now would cost an episode its answer, or give it one.

The key is run again for this. Data that has changed shows in the key too; a broken server does not.
"""

import json
import re
from collections.abc import Iterable
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace
from typing import NamedTuple

from pytest_okn.core.table import Answer
from pytest_okn.gateway.difference import Difference
from pytest_okn.gateway.difference import Reply
from pytest_okn.graph.forms import Forms
from pytest_okn.graph.keys import Drift
from pytest_okn.graph.keys import Key
from pytest_okn.kinds.rows.compare.booleans import with_booleans
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.diagnosis.trace import as_table

_LOCAL_NAME = re.compile(r"https?://[^\s<>\"'\\]*[/#]([\w.:-]*\w)")


class Exchange(NamedTuple):
    """One call of an episode, with its result then and now."""

    before: Reply
    now: Reply
    difference: Difference | None


@dataclass(frozen=True)
class KeyPair:
    """A question's key in the recorded run, and today."""

    before: Key
    now: Key
    query: str = ""  # if it is known
    tolerance: float | None = None  # the record's own

    @property
    def expected(self) -> list[Expected]:
        """The recorded answer key and today's, each with the rules that graded the episode."""
        return [
            Expected(with_booleans(key, self.query), forms, self.tolerance, is_generous=True)
            for key in (self.before, self.now)
            for forms in [key.forms or Forms()]
        ]

    @property
    def drift(self) -> Drift:
        return Drift.between(self.before, self.now)


def gains_the_key(exchanges: Sequence[Exchange], keys: KeyPair) -> Exchange | None:
    """Return the last replayed call whose result now matches the answer key and did not before."""
    before, now = keys.expected
    changed = (each for each in reversed(exchanges) if each.difference)
    return next((e for e in changed if _gives(e.now, now) and not _gives(e.before, before)), None)


def lets_down(exchanges: Sequence[Exchange], answer: Answer, keys: KeyPair) -> Exchange | None:
    """Return the replayed call whose new result would spoil a correct answer, or None.

    That is a call that no longer gives the answer, the values it was built from, or the IRIs that
    later calls used.
    """
    for each in reversed(exchanges):
        if (holds := _still_gives(each, answer, keys)) is not None:
            culprit = None if holds else each
            break
    else:
        culprit = _loses_values(exchanges, answer, keys)
    return culprit or (None if keys.drift else _loses_terms(exchanges))


def _still_gives(exchange: Exchange, answer: Answer, keys: KeyPair) -> bool | None:
    """Return whether a replayed call still returns the episode's answer, or None if it never did.

    If the answer key's rows have changed since the recording, returning the new rows counts.
    """
    before, now = exchange.before, exchange.now
    old_key, new_key = keys.expected
    if _gives(before, old_key):
        if not exchange.difference:
            return True
        is_ranked = old_key.forms.order.ranks and new_key.forms.order.ranks
        if is_ranked and before.reading.query and _gives(before, replace(old_key, is_ordered=True)):
            new_key = replace(new_key, is_ordered=True)
        repeats_rows = _repeats(now, new_key) and not _repeats(before, old_key)
        return _gives(now, new_key) and not repeats_rows
    given = Expected(as_table(answer))
    if _gives(before, given):  # right by another accepted reading, which is not run again
        has_rows = bool(now.table and now.table.rows)
        return _gives(now, given) or _gives(now, new_key) or (bool(keys.drift) and has_rows)
    if before.table and before.reading.query and _gives_its_count(before.table, old_key):
        return not exchange.difference or bool(now.table and _gives_its_count(now.table, new_key))
    return None


def _loses_values(exchanges: Sequence[Exchange], answer: Answer, keys: KeyPair) -> Exchange | None:
    """Return a call that showed a value of the answer that no call shows now, or None.

    This is for an answer that the agent built from several results. If the key is unchanged, the
    last query may also be blamed for a changed result, since the answer may be computed from it.
    """
    old, new = (_cells(key.table.as_answer()) for key in (keys.before, keys.now))
    wanted = _cells(answer) - (old - new)
    for each in exchanges:
        wanted_here = _held(each.before, wanted) if each.difference else set()
        if wanted_here.difference(*(_held(other.now, wanted_here) for other in exchanges)):
            return each
    if keys.drift:
        return None
    # It was worked out, as a sum is, and the key says that the data has not changed.
    queries = [each for each in exchanges if each.before.reading.query and each.before.table]
    if queries and (last := queries[-1]).difference and last.difference.way != "wording":
        assert last.before.table
        is_a_selection = _held(last.before, wanted) and not all(
            wanted.intersection(texts_of(row)) for row in last.before.table.rows
        )
        return None if is_a_selection or last.difference.way == "order" else last
    return None


def _loses_terms(exchanges: Sequence[Exchange]) -> Exchange | None:
    """Return a replayed look-up whose IRIs the agent used later, if it now gives none of them."""
    sent = [set(_LOCAL_NAME.findall(json.dumps(each.before.call.sent))) for each in exchanges]
    for at, each in enumerate(exchanges):
        if each.difference and not each.before.reading.query:
            used = set[str]().union(*sent[at + 1 :]).difference(*sent[: at + 1])
            used &= set(_LOCAL_NAME.findall(each.before.call.result.text))
            shown = _letters(" ".join(e.now.call.result.text for e in exchanges[: at + 1]))
            if used and not any(_letters(name) in shown for name in used):
                return each
    return None


def _letters(text: str) -> str:
    """Return ``text`` without punctuation, so that HP_0004942 and HP:0004942 are alike."""
    return re.sub(r"[_:-]", "", text)


def _gives(reply: Reply, expected: Expected) -> bool:
    return reply.table is not None and expected.lenient(reply.table).f1 == 1


def _repeats(reply: Reply, expected: Expected) -> bool:
    return reply.table is not None and expected.lenient(reply.table).repeats != 0


def _gives_its_count(table: Answer, expected: Expected) -> bool:
    return expected.strict(Answer(columns=["count"], rows=[[len(table.rows)]])).f1 == 1


def _cells(table: Answer) -> set[str]:
    return set(texts_of(cell for row in table.rows for cell in row)) - {""}


def _held(reply: Reply, values: Iterable[str]) -> set[str]:
    """Return those of the values that a result shows, as a cell or as whole words."""
    if reply.table:
        return _cells(reply.table).intersection(values)
    text = "" if reply.failure else reply.call.result.text
    present = (value for value in values if value in text)
    return {value for value in present if re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text)}
