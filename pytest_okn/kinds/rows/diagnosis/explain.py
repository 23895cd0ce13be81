"""Explaining the misses of one question."""

import re
from collections.abc import Sequence
from pathlib import Path

from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.graph.keys import Key
from pytest_okn.graph.prober import Prober
from pytest_okn.graph.store import MissingData
from pytest_okn.kinds.rows.compare.cells import texts_of
from pytest_okn.kinds.rows.compare.display import show_rows
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.diagnosis.claims import found_nothing
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.diagnosis.detectors import diagnose
from pytest_okn.kinds.rows.diagnosis.detectors.queries import makes_the_mistake
from pytest_okn.kinds.rows.diagnosis.miss import Miss
from pytest_okn.kinds.rows.diagnosis.probes import Probes
from pytest_okn.kinds.rows.diagnosis.probes import budget_for_a_miss
from pytest_okn.kinds.rows.diagnosis.probes import cache_in
from pytest_okn.kinds.rows.diagnosis.trace import Trace
from pytest_okn.kinds.rows.grade import Explanation
from pytest_okn.kinds.rows.grade import OtherReading
from pytest_okn.kinds.rows.grade import RowsGrade
from pytest_okn.kinds.rows.meaning import Meaning
from pytest_okn.kinds.rows.scoring import KnownMistake
from pytest_okn.kinds.rows.scoring import Scored
from pytest_okn.query.tree import parse
from pytest_okn.runs.question import Context
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.text import digest


class Explainer:
    """Runs the detectors on each miss of one question."""

    def __init__(
        self,
        expected: Expected,
        key: Key,
        query: str,
        mistakes: Sequence[KnownMistake],
        meaning: Meaning,
        context: Context,
    ) -> None:
        self._mistakes = mistakes
        self._meaning = meaning
        self._expected = expected
        self._key = key
        self._query = query
        self._folder = context.probes_folder
        self._source = context.source
        self._most = context.most_probes

    def explain(
        self,
        scored: Scored,
        answer: Answer | None,
        trace: Trace,
        earlier: RowsGrade | None = None,
    ) -> tuple[Explanation, list[str]]:
        """Return why an answer missed, and any notes on how far the search went.

        ``earlier`` is the grade that it had against the same key before a rescoring. That
        explanation stands if the key's graphs can no longer be asked.
        """
        score, trace = scored.score, self._meaning.of_trace(trace)
        with cache_in(self._log_of(answer, trace)) as cache:
            budget = budget_for_a_miss(self._most, self._key.duration_s)
            probes = Probes(Prober(self._source, budget._replace(work_s=budget.query_s), cache))
            if self._key.endpoint != self._source.name:  # what other graphs lack proves nothing
                probes.first_check = self._query, self._is_the_key
            asking = trace, probes, self._meaning.of_result
            miss = Miss(self._expected, self._query, answer, *asking, scored.strict)
            try:
                claims = diagnose(miss)
                matched = (each for each in self._mistakes if each.cause == score.cause)
                is_in_trace = any(makes_the_mistake(miss, each.query) for each in matched)
                reading = self._reading(miss) if answer and score.f1_lenient != 1 else None
            except EpisodeError:
                raise
            except Exception as error:  # a query of any shape can come; the grade is not in doubt
                note = f"a miss could not be diagnosed, which is a bug: {error!r}"
                return Explanation(probes=probes.count), [note]
        has_no_graph = probes.has_no_graph or isinstance(self._source, MissingData)
        if has_no_graph and earlier and earlier.diagnoses:
            kept = {name: getattr(earlier, name) for name in Explanation.model_fields}
            return Explanation(**kept | {"cause_in_trace": is_in_trace}), []
        is_proved = bool(claims) and claims[0].is_on_its_query
        cut = probes.failed or (None if is_proved else probes.stopped or probes.gave_up)
        explanation = Explanation(
            diagnoses=[each.as_diagnosis(is_first=each is claims[0]) for each in claims],
            cause_in_trace=is_in_trace,
            is_proved=is_proved,
            probes=probes.count,
            probes_bounded=bool(cut),
            query=miss.lookup.query if miss.lookup else None,
            reading=reading,
        )
        notes = []
        has_run = miss.lookup and miss.lookup.table is not None  # or its failure is the diagnosis
        if has_run and (unread := parse(explanation.query or "").what_is_unread):
            notes.append(
                f"a query was not read from `{unread}` on, so its diagnosis may fall short"
            )
        if cut and self._most:
            notes.append(f"the search for a diagnosis was cut short: {cut}")
        return explanation, notes

    def _log_of(self, answer: Answer | None, trace: Trace) -> Path | None:
        """Return the file that caches the queries sent to diagnose this answer, if there is one.

        Its name is a hash of all that their results depend on.
        """
        if not (self._folder and self._most):
            return None
        key = self._expected
        rules = self._key.rows_hash, key.forms.model_dump_json(), key.tolerance, key.is_ordered
        given = answer and answer.rows, [each.as_run for each in trace.queries]
        return self._folder / f"{digest(self._query, rules, given)}.json"

    def _is_the_key(self, table: Table) -> bool:
        answer = table.as_answer()
        return not found_nothing(answer) and self._expected.lenient(answer).f1 == 1

    def _reading(self, miss: Miss) -> OtherReading | None:
        """Return a summary and a hash of a wrong answer, to find other models that gave the same.

        The hash ignores repeated rows and the order of rows and columns. Return None for a table
        that many mistakes give, such as an empty one.
        """
        table = miss.fit.answer
        if not is_telling(table):
            return None
        rows = {tuple(sorted(map(_rounded, texts_of(row)))) for row in table.rows}
        return OtherReading(
            hash=digest(sorted(rows)),
            rows=show_rows(table.rows),
            key_rows=show_rows(miss.key_rows.rows),
            key_query=self._query,
        )


def _rounded(text: str) -> str:
    return f"{float(text):.6g}" if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) else text
