"""A miss, as pytest shows it."""

import textwrap
from collections.abc import Sequence

from pytest_okn.core.grade import show_f1
from pytest_okn.kinds.rows.grade import Doubt
from pytest_okn.kinds.rows.grade import Explanation
from pytest_okn.kinds.rows.grade import RowsScore
from pytest_okn.kinds.rows.scoring import Scored
from pytest_okn.query.tree import parse

NO_TABLE = "nothing was submitted, and the final message has no readable table"

_QUERY_LINES = 25
_LINE_LENGTH = 400


def failure_message(
    scored: Scored, why: Explanation, why_no_table: str = NO_TABLE, doubts: Sequence[Doubt] = ()
) -> str:
    """Return what pytest prints for a miss: any doubt, the reason, the rows, and the query."""
    score = scored.score
    if score.verdict == "correct":
        return ""
    lines = [opening(score, why, doubts, why_no_table), scored.rows]
    if score.match == "strict" and score.f1_lenient == 1:
        lines.append("it is right in another form, and would pass with --okn-match lenient")
    if score.search_bounded:
        lines.append("the search for a pairing of columns hit its bound, so F1 may be too low")
    if why.query and why.query.strip():
        lines += ["its query:", *_indented(why.query)]
    return "\n".join(filter(None, lines))


def opening(
    score: RowsScore, why: Explanation, doubts: Sequence[Doubt], why_no_table: str = NO_TABLE
) -> str:
    """Return the start of a miss's message: any doubt, the verdict, and the reasons."""
    verdict = "no answer" if score.verdict == "no_answer" else f"wrong, F1 {show_f1(score.f1 or 0)}"
    causes = filter(None, [score.cause, *score.also_matches])
    controls = "; also ".join(why.name_matched(cause, score.cause) for cause in causes)
    details = [f"also {each}" for each in why.diagnoses]
    if (score.cause and not why.is_proved) or not why.diagnoses:
        headline = controls or score.diagnostic or why_no_table
    else:
        headline, details[0] = why.diagnoses[0].name, why.diagnoses[0].evidence
        details += [controls] if controls else []
        details += [why_no_table] if why_no_table != NO_TABLE else []
    if score.verdict == "wrong" and not (why.diagnoses or controls or doubts):
        details = [why.no_reason]
    lines = [*map(str, doubts), f"{verdict}: {headline}", *(f"  {each}" for each in details)]
    return "\n".join(lines)


def _indented(query: str) -> list[str]:
    text = textwrap.dedent(parse(query).without_unused_prefixes())
    lines = [line.rstrip() for line in text.splitlines() if line.strip()]
    if len(lines) > _QUERY_LINES:
        lines[_QUERY_LINES:] = [f"... and {len(lines) - _QUERY_LINES} more lines"]
    return [f"    {line[:_LINE_LENGTH]}{'...' * (len(line) > _LINE_LENGTH)}" for line in lines]
