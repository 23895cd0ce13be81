"""The rows kind's entry in the table of kinds."""

from pytest_okn.core.kinds import Kind
from pytest_okn.kinds.rows.checks.record import check_rows
from pytest_okn.kinds.rows.grade import RowsResult
from pytest_okn.kinds.rows.question import RowsQuestion
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.kinds.rows.record import read_rows_records
from pytest_okn.kinds.rows.sections import sections
from pytest_okn.kinds.rows.sections.scores import three_scores
from pytest_okn.kinds.rows.suspects.shared import with_shared_doubts
from pytest_okn.kinds.rows.views import RowDiffs

KIND = Kind[RowsRecord, RowsQuestion, RowsResult](
    read=read_rows_records,
    question=RowsQuestion,
    check=check_rows,
    result=RowsResult,
    sections=sections,
    other_scores=three_scores,
    compared=with_shared_doubts,
    checks_each_case=True,
    answer_views=RowDiffs,
    partial_score="F1",
    shaped_by=frozenset({"endpoint", "server", "keys"}),
)
