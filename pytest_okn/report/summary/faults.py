"""Whose fault the misses were: the agent's, the server's or the question's."""

from collections import Counter
from collections.abc import Sequence

from pytest_okn.report.cells import NOTHING
from pytest_okn.report.cells import TableCell
from pytest_okn.report.cells import named
from pytest_okn.report.cells import show_number
from pytest_okn.report.document import Note
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.study import Study
from pytest_okn.report.wording import MISSES
from pytest_okn.report.wording import UNEXPLAINED
from pytest_okn.report.wording import reason_of
from pytest_okn.runs.result import NO_REPLY
from pytest_okn.runs.result import Result
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import one_line

_AGENT = "the agent's"
_SERVER = "the server's"
_MODEL_API = "the model API's"
_QUESTION = "the question's"
_NOBODY = "no reason found"
_MOST_EXAMPLES = 3
_NOTE = (
    "A miss is the server's if the episode met an upstream fault, and the question's if its key "
    "was shown to be faulty. It is the agent's if a mistake was found, or if no answer came within "
    "the limits. An error is no miss."
)


def whose_fault(study: Study) -> list[Section]:
    """Return the section that counts failed episodes by who is to blame, with common causes."""
    misses = [result for result in study.results if reason_of(result)]
    if not misses:
        return []
    by_party = grouped(misses, _party)
    rows = [
        [_linked(party, own), show_number(len(own)), _commonest(party, own)]
        for party in (_AGENT, _SERVER, _MODEL_API, _QUESTION, _NOBODY)
        if (own := by_party.get(party, [])) or party != _MODEL_API
    ]
    table = ReportTable(["fault", "misses", "most often"], rows, "faults", filters=MISSES.filters)
    return [Section("Whose fault the misses were", [table, Note(_NOTE)], in_terminal=True)]


def _party(miss: Result) -> str:
    if miss.upstream:
        return _MODEL_API if all(fault.kind == NO_REPLY for fault in miss.upstream) else _SERVER
    if miss.has_faulty_key:
        return _QUESTION
    return _NOBODY if reason_of(miss) == UNEXPLAINED else _AGENT


def _linked(party: str, misses: Sequence[Result]) -> str:
    """Return a table cell that names ``party`` and links to the failed episodes blamed on it.

    If they share one reason, the link lists the episodes with that reason. Otherwise it leads to
    the section on all failed episodes.
    """
    reasons = set(filter(None, map(reason_of, misses)))
    if len(reasons) == 1:
        return named(party, reason=reasons.pop())
    return TableCell.of(party, link="#misses" if misses else None)


def _commonest(party: str, misses: Sequence[Result]) -> str:
    """Return the commonest causes of the failed episodes blamed on ``party``, with counts.

    If neither the agent nor an upstream fault is the cause, the questions are counted instead.
    """

    def causes(miss: Result) -> set[str]:
        if miss.upstream:
            return {fault.kind for fault in miss.upstream}
        return {(reason_of(miss) or "") if party == _AGENT else miss.record_and_case}

    found = Counter(cause for miss in misses for cause in causes(miss))
    counts = sorted(found.items(), key=lambda each: (-each[1], each[0]))
    shown = (f"{one_line(name, 60)} ×{count}" for name, count in counts[:_MOST_EXAMPLES])
    return ", ".join(shown) or NOTHING
