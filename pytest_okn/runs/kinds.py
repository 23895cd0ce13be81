"""Each kind of record's exam."""

from typing import Any
from typing import cast

from pytest_okn.records.rdf import RdfRecord
from pytest_okn.records.record import Record
from pytest_okn.records.record import RowsRecord
from pytest_okn.runs.exam import Context
from pytest_okn.runs.exam import Exam
from pytest_okn.runs.rows import RowsExam


def exam_for(record: Record, context: Context) -> Exam[Any]:
    """Imports are late, so that a run loads only what its kinds of record need."""
    if record.kind == "prose":
        from pytest_okn.runs.prose import ProseExam

        return ProseExam(cast(Any, record), context)
    if isinstance(record, RdfRecord):
        from pytest_okn.runs.oracle import RdfExam

        return RdfExam(record, context)
    assert isinstance(record, RowsRecord)
    return RowsExam(record, context)
