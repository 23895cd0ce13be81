"""The rules of ``--okn-check`` that a key fails, and which of them could account for a miss."""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace

from pytest_okn.checks.findings import Finding
from pytest_okn.core.table import Answer
from pytest_okn.graph.forms import Forms
from pytest_okn.graph.keys import Key
from pytest_okn.graph.ties import cut_selects
from pytest_okn.graph.ties import may_cut
from pytest_okn.kinds.rows.checks.functions import without_rounding
from pytest_okn.kinds.rows.checks.keys import check_blank_nodes
from pytest_okn.kinds.rows.checks.keys import check_echo
from pytest_okn.kinds.rows.checks.limits import check_cuts
from pytest_okn.kinds.rows.checks.limits import check_stated
from pytest_okn.kinds.rows.checks.query import check_query
from pytest_okn.kinds.rows.compare.decimals import rounded_table
from pytest_okn.kinds.rows.diagnosis.claims import is_telling
from pytest_okn.kinds.rows.grade import Doubt
from pytest_okn.kinds.rows.grade import Explanation
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.kinds.rows.suspects.variants import UNKNOWN
from pytest_okn.kinds.rows.suspects.variants import KeyVariants
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Select
from pytest_okn.query.nodes import Var
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import formulas
from pytest_okn.query.uses import roundings
from pytest_okn.util.text import one_line
from pytest_okn.util.text import says

_CHOOSES_ROWS = {"limit-order", "limit-unstated", "sort-values", "sort-letters"}
_CHOOSES_ORDER = {"order-unstated", "sort-values", "sort-letters"}
_CHOOSES_VALUES = {"key-concat", "key-sample", "key-extreme", "key-varies", "counted-twice"}
_CHOOSES_VALUES |= {"blank-nodes"}
_READS_ENGLISH = {"limit-unstated", "order-unstated", "key-rounds"}
_MOST_ROWS = 2000  # of a key without its LIMIT


class FailedRules:
    """The findings about one key. A key can fail a rule that has nothing to do with a miss."""

    def __init__(self, record: RowsRecord, variants: KeyVariants) -> None:
        self.variants = variants
        self._record = record
        self._tree = variants.tree

    def bearing_on(self, answer: Answer, why: Explanation) -> Iterator[Doubt]:
        """Yield a doubt for each check that the key fails which alone may explain ``answer``."""
        key = self.variants.key
        # An agent that starts from the right thing, and leaves it out, may well find nothing.
        for finding in check_echo(self._tree.text, key):
            if _starts_from(key.rows[0][0], why.query or "", self._record.summary):
                yield Doubt(id=finding.rule, evidence=finding.problem)
        if not is_telling(answer):
            return
        for finding in self._findings:
            with contextlib.suppress(*UNKNOWN):
                if self._bears(finding.rule, answer, why):
                    parts = [finding.problem, *finding.details[:2]]
                    yield Doubt(id=finding.rule, evidence=one_line("; ".join(parts), 500))

    @functools.cached_property
    def _findings(self) -> list[Finding]:
        record, variants, query = self._record, self.variants, self._tree.text
        found = []
        for rules in (
            check_stated(query, record.summary),
            check_blank_nodes(variants.key),
            check_cuts(query, variants, record.tolerance),
            check_query(record, query, variants.key, variants),
        ):
            with contextlib.suppress(*UNKNOWN):
                for finding in rules:
                    found.append(finding)
        is_english = (record.language or "en").lower().startswith("en")
        return [each for each in found if is_english or each.rule not in _READS_ENGLISH]

    def _bears(self, rule: str, answer: Answer, why: Explanation) -> bool:
        variants = self.variants
        if rule in _CHOOSES_ORDER and variants.expected.lenient(answer).f1 == 1:
            return self._record.ordered  # it has the key's rows, in another order
        if rule == "limit-unstated" and self._has_the_same_window(answer, why.query):
            return False
        if rule in _CHOOSES_ROWS:
            return self._is_another_cut(answer, why)
        if rule == "limit-tie":
            return self._is_another_side(answer)
        if rule == "key-rounds":
            return self._has_the_plain_columns(answer) and self._is_rounded_otherwise(
                answer, why.query
            )
        return rule in _CHOOSES_VALUES and self._has_the_plain_columns(answer)

    def _has_the_same_window(self, answer: Answer, query: str | None) -> bool:
        """Return whether the agent used the key's LIMIT and OFFSET, though the question omits them.

        With no ``query``, the answer's number of rows is taken for its LIMIT.
        """
        own = {(each.limit, each.offset) for each in cut_selects(self._tree)}
        if query:
            return own <= {(each.limit, each.offset) for each in parse(query).find_all(Select)}
        return own == {(len(answer.rows), 0)}

    def _is_another_cut(self, answer: Answer, why: Explanation) -> bool:
        """Return whether the answer may differ from the key only in which rows a LIMIT keeps.

        It may if the key's query finds all its rows without the LIMIT, or ``why`` blames its
        ranking.
        """
        key, cuts = self.variants.key, cut_selects(self._tree)
        if not any(may_cut(each, len(key.rows)) for each in cuts):
            return False  # its LIMIT cuts nothing
        if any(each.id == "ranking" for each in why.diagnoses):
            return True
        uncut = self._tree.replace_all(
            (each, [replace(each, limit=_MOST_ROWS, offset=0)]) for each in cuts
        )
        return self.variants.compare(uncut.text, answer).precision == 1

    def _is_another_side(self, answer: Answer) -> bool:
        """Return whether the answer differs from the key only in which tied rows a LIMIT keeps."""
        expected = self.variants.expected
        tied = [row for tie in expected.forms.order.ties for row in tie.rows]
        rows = [*self.variants.key.rows, *(r for r in tied if r not in self.variants.key.rows)]
        whole = Key(**dict(self.variants.key) | {"rows": rows}).table
        return 1 in (expected.lenient(answer).f1, self.variants.against(whole, answer).f1)

    def _is_rounded_otherwise(self, answer: Answer, query: str | None) -> bool:
        """Return whether the answer is the key unrounded, or rounded to other places."""
        exact, expected = (
            self.variants.run(without_rounding(self._tree)).table,
            self.variants.expected,
        )
        labels = Forms(columns=expected.forms.columns)
        # A whole number near the key's may be chance, unless the agent's query rounds too.
        fewest = 1 if query and not roundings(parse(query).root) else 0
        tables = itertools.chain(
            [exact], (rounded_table(exact, places) for places in range(fewest, 5))
        )
        return any(
            replace(expected, table=each, forms=labels).lenient(answer).f1 == 1 for each in tables
        )

    def _has_the_plain_columns(self, answer: Answer) -> bool:
        """Return whether the answer agrees with the key on the columns that it does not compute."""
        table, expected = self.variants.key.table, self.variants.expected
        computed = dict(formulas(self._tree.root))
        kept = [
            at
            for at, name in enumerate(table.columns)
            if Var(name) not in computed
            and not any((cell := row[at]) and cell.kind == "bnode" for row in table.rows)
        ]
        if not kept:
            return len(answer.rows) == len(table.rows) or bool(
                self._tree.root.calls("GROUP_CONCAT")
            )
        return expected.only(kept).lenient(answer).f1 == 1


def _starts_from(thing: str, query: str, question: str) -> bool:
    """Return whether a query names a thing: by its IRI, or by a name or an id from the question."""
    return any(
        str(term) == thing
        or (isinstance(term, Literal) and len(term.value) > 1 and says(question, term.value))
        for term in parse(query).root.constants
    )
