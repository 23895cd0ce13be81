"""Registers prose records: how they are read, asked, checked and reported."""

from pytest_okn.checks.references import check_references
from pytest_okn.core.kinds import Kind
from pytest_okn.kinds.prose.grade import ProseResult
from pytest_okn.kinds.prose.page import ExtractedObjects
from pytest_okn.kinds.prose.question import ProseQuestion
from pytest_okn.kinds.prose.record import ProseRecord
from pytest_okn.kinds.prose.record import read_prose_record
from pytest_okn.kinds.prose.sections import sections

KIND = Kind[ProseRecord, ProseQuestion, ProseResult](
    read=lambda path, corpus, values: [read_prose_record(path, corpus)],
    question=ProseQuestion,
    check=check_references,
    result=ProseResult,
    sections=sections,
    answer_views=ExtractedObjects,
    shaped_by=frozenset({"endpoint", "server", "extractor", "judge"}),
)
