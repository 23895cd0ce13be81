"""Finding the doubts that one miss raises about its question."""

import contextlib
import functools
from collections.abc import Iterator

from pytest_okn.checks.context import ToolTexts
from pytest_okn.core.table import Answer
from pytest_okn.graph.keys import Key
from pytest_okn.graph.prober import ProbeCache
from pytest_okn.graph.prober import Prober
from pytest_okn.kinds.rows.checks.leaks import giveaways
from pytest_okn.kinds.rows.checks.leaks import tier_leaks
from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.diagnosis.probes import budget_for_a_miss
from pytest_okn.kinds.rows.grade import TOOL_LEAK
from pytest_okn.kinds.rows.grade import Doubt
from pytest_okn.kinds.rows.grade import Explanation
from pytest_okn.kinds.rows.grade import RowsGrade
from pytest_okn.kinds.rows.grade import RowsScore
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.kinds.rows.suspects.rules import FailedRules
from pytest_okn.kinds.rows.suspects.variants import UNKNOWN
from pytest_okn.kinds.rows.suspects.variants import KeyVariants
from pytest_okn.kinds.rows.suspects.wording import departures
from pytest_okn.query.tree import parse
from pytest_okn.runs.question import Context
from pytest_okn.util.groups import grouped

# These diagnoses only describe the agent's query or table. The others tell how to get the key's.
_WITHOUT_THE_KEY = {"no-query", "query-failed", "absent-term", "dead-pattern", "unbound-column"}
_WITHOUT_THE_KEY |= {"other-tie", "extra-columns", "label-for-iri", "unrelated-query"}


def without_advice(explanation: Explanation) -> Explanation:
    """Return an explanation that no longer says how to reach the rows of a faulty key."""
    kept = [each for each in explanation.diagnoses if each.id in _WITHOUT_THE_KEY]
    fields = {name: getattr(explanation, name) for name in Explanation.model_fields}
    return Explanation(**fields | {"diagnoses": kept, "is_proved": False})


class Doubter:
    """Finds the doubts about one question. Its key is checked once, at the first miss.

    That check may send as many probes as a miss may. They are saved with the run, so other
    workers and a rescoring do not send them again.
    """

    def __init__(
        self, record: RowsRecord, query: str, key: Key, expected: Expected, context: Context
    ) -> None:
        self._record = record
        self._tree = parse(query)
        self._key = key
        self._expected = expected
        self._context = context
        self._cache = ProbeCache(context.probes_folder)
        self._most = context.most_probes
        self._leaks = functools.cache(self._find_leaks)

    def doubts(
        self,
        score: RowsScore,
        answer: Answer | None,
        why: Explanation,
        offer: str | None,
        earlier: RowsGrade | None = None,
    ) -> list[Doubt]:
        """Return reasons to suspect the question, given a wrong answer, those about its key first.

        ``offer`` is the hash of the agent's tools. ``earlier`` is the answer's grade before a
        rescoring, whose doubts stand if the graphs cannot be asked again.
        """
        found: list[Doubt] = []
        if answer and not score.cause:  # the author has said that a control's rows are a mistake
            variants = self._variants(self._most - why.probes)
            found += departures(self._record, variants, answer, why.query)
            found += self._rules.bearing_on(answer, why)
            has_no_graph = variants.has_no_graph or self._rules.variants.has_no_graph
            if earlier and (has_no_graph or not self._most):
                found += (each for each in earlier.suspect if each.faults_the_key)
        found += self._leaks(offer)
        by_id = grouped(found, lambda doubt: doubt.id)
        return [same[0] for name, same in by_id.items() if name not in self._record.waive]

    def _variants(self, probes: int) -> KeyVariants:
        budget = budget_for_a_miss(probes, self._key.duration_s)
        prober = Prober(self._context.source, budget, self._cache)
        return KeyVariants(prober, self._tree, self._key, self._expected)

    @functools.cached_property
    def _rules(self) -> FailedRules:
        return FailedRules(self._record, self._variants(self._most))

    def _find_leaks(self, offer: str | None) -> list[Doubt]:
        folder = self._context.folder
        offers = folder.offers([offer]).values() if folder else ()
        texts = (ToolTexts.of(each.instructions, each.tools) for each in offers)
        lines = [line for tools in texts for line in self._leaks_in(tools)]
        return [Doubt(id=TOOL_LEAK, evidence=line) for line in lines[:1]]

    def _leaks_in(self, tools: ToolTexts) -> Iterator[str]:
        yield from giveaways(self._record, self._key.table, tools)
        if self._record.tier and self._context.profile.server:
            with contextlib.suppress(*UNKNOWN):
                for line in tier_leaks(self._record, tools, self._rules.variants.select):
                    yield f"the tier's term is in {line}"
