"""Adding to a record's grades what explains them."""

import re
from collections.abc import Sequence
from typing import Any

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.display import show_rows
from pytest_okn.kinds.rows.diagnosis.claims import found_nothing
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.diagnosis.miss import Miss
from pytest_okn.kinds.rows.diagnosis.probes import LOCAL_PROBES
from pytest_okn.kinds.rows.diagnosis.probes import REMOTE_PROBES
from pytest_okn.kinds.rows.diagnosis.probes import Probes
from pytest_okn.kinds.rows.diagnosis.probes import budget_for_a_miss
from pytest_okn.kinds.rows.diagnosis.tables import Tables
from pytest_okn.kinds.rows.diagnosis.trace import Trace
from pytest_okn.kinds.rows.expected import Expected
from pytest_okn.kinds.rows.grade import OtherReading
from pytest_okn.kinds.rows.grade import RowsGrade
from pytest_okn.kinds.rows.scoring import KnownMistake
from pytest_okn.query.tree import parse
from pytest_okn.runs.question import Context
from pytest_okn.sparql.keys import Key
from pytest_okn.sparql.prober import ProbeCache
from pytest_okn.sparql.prober import Prober
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.text import digest


class Explainer:
    def __init__(self, expected: Expected, key: Key, query: str, context: Context) -> None:
        self._expected = expected
        self._key = key
        self._query = query
        folder = context.folder.path / "probes" if context.folder else None
        self._source, self._cache = context.source, ProbeCache(folder)
        usual = REMOTE_PROBES if context.profile.sparql.endpoint else LOCAL_PROBES
        self._most = usual if context.options.probes is None else context.options.probes

    def explain(
        self,
        grade: RowsGrade,
        answer: Answer | None,
        trace: Trace,
        mistakes: Sequence[KnownMistake],
    ) -> RowsGrade:
        probes = self._probes()
        miss = Miss(self._expected, self._query, answer, trace, probes)
        notes = list(grade.notes)
        found: dict[str, Any] = {}
        try:
            found["diagnoses"], found["is_proved"] = miss.diagnoses(), miss.is_proved
            found["query"] = miss.lookup and miss.lookup.query
            matched = (each for each in mistakes if each.cause == grade.cause)
            found["cause_in_trace"] = any(miss.shows_mistake_of(each.query) for each in matched)
            found["reading"] = (answer and grade.f1_lenient != 1 and self._reading(answer)) or None
        except EpisodeError:
            raise
        except Exception as error:  # a query of any shape can come, and the grade is not in doubt
            notes.append(f"a miss could not be diagnosed, which is a bug: {error!r}")
        if miss.lookup and (unread := parse(miss.lookup.query or "").what_is_unread):
            notes.append(
                f"a query was not read from `{unread}` on, so its diagnosis may fall short"
            )
        is_bounded = bool(probes.bound_hit) and not miss.is_proved
        if is_bounded and self._most:
            notes.append(f"the search for a diagnosis was cut short: {probes.bound_hit}")
        found |= {"probes": probes.count, "probes_bounded": is_bounded, "notes": notes}
        return grade.model_copy(update=found)

    def _probes(self) -> Probes:
        """None are sent to graphs that are not the key's: what those lack proves nothing."""
        probes = Probes(
            Prober(self._source, budget_for_a_miss(self._most, self._key.duration_s), self._cache)
        )
        if self._key.endpoint != self._source.name:
            probes.check_first(self._query, self._is_the_key)
        return probes

    def _is_the_key(self, table: Table) -> bool:
        answer = table.as_answer()
        return not found_nothing(answer) and self._expected.lenient(answer).f1 == 1

    def _reading(self, answer: Answer) -> OtherReading | None:
        """Two answers that differ only in form give the same hash, as far as the key tells."""
        table = Tables(self._expected, answer).fit.answer
        if not is_telling(table):
            return None
        rows = {tuple(sorted(map(_rounded, texts_of(row)))) for row in table.rows}
        key = self._expected.table.as_answer()
        return OtherReading(
            hash=digest(sorted(rows)),
            rows=show_rows(table.rows),
            key_rows=show_rows(key.rows),
            key_query=self._query,
        )


def _rounded(text: str) -> str:
    return f"{float(text):.6g}" if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) else text
