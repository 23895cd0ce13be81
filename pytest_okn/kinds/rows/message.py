"""A miss, as pytest shows it."""

import textwrap

from pytest_okn.core.grade import show_f1
from pytest_okn.kinds.rows.grade import RowsGrade

NO_TABLE = "nothing was submitted, and the final message has no readable table"

_QUERY_LINES = 25
_LINE_LENGTH = 400


def failure_message(grade: RowsGrade, rows: str, why_no_table: str = NO_TABLE) -> str:
    if grade.verdict == "correct":
        return ""
    verdict = "no answer" if grade.verdict == "no_answer" else f"wrong, F1 {show_f1(grade.f1 or 0)}"
    causes = filter(None, [grade.cause, *grade.also_matches])
    controls = "; also ".join(map(grade.as_matched, causes))
    details = [f"also {each}" for each in grade.diagnoses]
    if grade.control_leads or not grade.diagnoses:
        headline = controls or grade.diagnostic or why_no_table
    else:
        headline, details[0] = grade.diagnoses[0].name, grade.diagnoses[0].evidence
        details += [controls] if controls else []
        details += [why_no_table] if why_no_table != NO_TABLE else []
    lines = [f"{verdict}: {headline}", *(f"  {each}" for each in details), rows]
    if grade.match == "strict" and grade.f1_lenient == 1:
        lines.append("it is right in another form, and would pass with --okn-match lenient")
    if grade.search_bounded:
        lines.append("the search for a pairing of columns hit its bound, so F1 may be too low")
    if grade.query and grade.query.strip():
        lines += ["its query:", *_indented(grade.query)]
    return "\n".join(filter(None, lines))


def _indented(query: str) -> list[str]:
    lines = [line.rstrip() for line in textwrap.dedent(query).splitlines() if line.strip()]
    if len(lines) > _QUERY_LINES:
        lines[_QUERY_LINES:] = [f"... and {len(lines) - _QUERY_LINES} more lines"]
    return [f"    {line[:_LINE_LENGTH]}{'...' * (len(line) > _LINE_LENGTH)}" for line in lines]
