"""The parts of a report that only rows records have."""

from collections.abc import Sequence

from pytest_okn.kinds.rows.grade import RowsResult
from pytest_okn.kinds.rows.sections.expansion import who_expanded_the_term
from pytest_okn.kinds.rows.sections.grounding import grounding
from pytest_okn.kinds.rows.sections.misses import misses_in_detail
from pytest_okn.kinds.rows.sections.misses import what_to_mend_first
from pytest_okn.kinds.rows.sections.misses import why_each_model_misses
from pytest_okn.kinds.rows.sections.readings import accepted_readings
from pytest_okn.kinds.rows.sections.readings import suspect_questions
from pytest_okn.report.arrangement import by_number
from pytest_okn.report.document import Section

_TOPICS = (
    what_to_mend_first,
    why_each_model_misses,
    who_expanded_the_term,
    accepted_readings,
    suspect_questions,
    misses_in_detail,
    grounding,
)


def sections(results: Sequence[RowsResult]) -> list[Section]:
    results = by_number(results)
    return [section for topic in _TOPICS for section in topic(results)]
