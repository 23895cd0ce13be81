"""The section on whether the agent or the server expanded a tier's term."""

from collections import Counter
from collections.abc import Sequence

from pytest_okn.kinds.rows.grade import RowsResult
from pytest_okn.report.cells import show_number
from pytest_okn.report.document import Block
from pytest_okn.report.document import Note
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.wording import name_of
from pytest_okn.util.groups import grouped

_EXPANDERS = ("agent", "server", "none")


def who_expanded_the_term(results: Sequence[RowsResult]) -> list[Section]:
    """Return the section on who brought in a term's subclasses: the agent, the server or neither.

    It counts the right answers to the questions that need them.
    """
    on_arm = (each for each in results if each.arm == "expand" and each.verdict == "correct")
    rows = []
    for group, correct in grouped(on_arm, ModelGroup.of).items():
        counts = Counter[str](result.expansion for result in correct)
        numbers = (len(correct), *(counts[by] for by in _EXPANDERS))
        rows.append([name_of(group), *map(show_number, numbers)])
    if not rows:
        return []
    blocks: list[Block] = [
        ReportTable(["model", "correct on expand", *_EXPANDERS], rows),
        Note(
            "Only answers under agent show that the model used the hierarchy itself. Under server, "
            "the server expanded the term unasked. Under none, the answer rests on no expansion."
        ),
    ]
    return [Section("Who expanded the term", blocks)]
