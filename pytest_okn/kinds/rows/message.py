"""A miss, as pytest shows it."""

import textwrap
from collections.abc import Sequence

from pytest_okn.core.grade import show_f1
from pytest_okn.kinds.rows.grade import Doubt
from pytest_okn.kinds.rows.grade import Explanation
from pytest_okn.kinds.rows.grade import RowsScore
from pytest_okn.kinds.rows.scoring import Scored
from pytest_okn.query.tree import parse

_NO_TABLE = "nothing was submitted, and the final message has no readable table"
_WHILE_REASONING = "its reply was cut off while it was reasoning"
_QUERY_LINES = 25
_LINE_LENGTH = 400


def failure_message(
    scored: Scored, why: Explanation, doubts: Sequence[Doubt] = (), is_cut_off: bool = False
) -> str:
    """Return what pytest prints for a failed answer, or "" for a correct one.

    It has any ``doubts`` about the question, the reason, the rows that differ, and the agent's
    query. ``is_cut_off`` says that the model reached its output limit.
    """
    score = scored.score
    if score.verdict == "correct":
        return ""
    lines = [opening(score, why, doubts, is_cut_off), scored.rows]
    if score.match == "strict" and score.f1_lenient == 1:
        lines.append("it is right in another form, and would pass with --okn-match lenient")
    if score.search_bounded:
        lines.append("the search for a pairing of columns hit its bound, so F1 may be too low")
    if why.query and why.query.strip():
        lines += ["its query:", *_indented(why.query)]
    return "\n".join(filter(None, lines))


def upstream_message(scored: Scored) -> str:
    """Return what pytest prints when an answer is wrong because the server changed the rows."""
    return f"upstream: the server gave other rows than the graphs do\n{scored.rows}".strip()


def opening(score: RowsScore, why: Explanation, doubts: Sequence[Doubt], is_cut_off: bool) -> str:
    """Return a failure message's start: any doubts about the question, the verdict, and why.

    ``is_cut_off`` says that the model reached its output limit.
    """
    verdict = "no answer" if score.verdict == "no_answer" else f"wrong, F1 {show_f1(score.f1 or 0)}"
    causes = filter(None, [score.cause, *score.also_matches])
    controls = "; also ".join(why.name_matched(cause, score.cause) for cause in causes)
    details = [f"also {each}" for each in why.diagnoses]
    if (score.cause and not why.is_proved) or not why.diagnoses:
        headline = controls or score.diagnostic or (_WHILE_REASONING if is_cut_off else _NO_TABLE)
    else:
        headline, details[0] = why.diagnoses[0].name, why.diagnoses[0].evidence
        details += [controls] if controls else []
        details += [_WHILE_REASONING] if is_cut_off else []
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
