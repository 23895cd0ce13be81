"""Each kind of record's exam."""

from typing import Any

from pytest_okn.records.record import Record
from pytest_okn.records.record import RowsRecord
from pytest_okn.runs.exam import Context
from pytest_okn.runs.exam import Exam
from pytest_okn.runs.rows import RowsExam


def exam_for(record: Record, context: Context) -> Exam[Any]:
    assert isinstance(record, RowsRecord)
    return RowsExam(record, context)
