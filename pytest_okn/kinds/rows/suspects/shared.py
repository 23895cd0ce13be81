"""The doubts that show only when the answers to one question are compared."""

from collections.abc import Sequence

from pytest_okn.kinds.rows.grade import MODELS_AGREE
from pytest_okn.kinds.rows.grade import OTHER_NAME
from pytest_okn.kinds.rows.grade import OTHER_NUMBER
from pytest_okn.kinds.rows.grade import Doubt
from pytest_okn.kinds.rows.grade import RowsResult
from pytest_okn.kinds.rows.message import opening
from pytest_okn.kinds.rows.suspects.doubter import without_advice
from pytest_okn.report.wording import listed
from pytest_okn.util.groups import grouped

_PLAIN_MISTAKES = {"rows-for-boolean", "absent-term", "dead-pattern", "unbound-column"}
_ABOUT_VALUES = {"wrong-term", "ranking", "constraint-dropped"}


def with_shared_doubts(results: Sequence[RowsResult]) -> list[RowsResult]:
    """Return the results, adding doubts about a key that show only when answers are compared.

    Several models may give the same wrong table, or one answer may expose a wrong value in the key.
    """
    return _with_agreement(_with_known_faults(results))


def _with_known_faults(results: Sequence[RowsResult]) -> list[RowsResult]:
    """Return the results, with the doubt shared where one answer shows a key to have a wrong value.

    It goes to the question's other results whose diagnoses might advise copying that value.
    """
    faults = {
        each.question: Doubt(id=doubt.id, evidence=f"in {each.label}, {doubt.evidence}")
        for each in reversed(results)
        for doubt in each.suspect
        if doubt.id in (OTHER_NUMBER, OTHER_NAME)
    }
    return [
        _with(each, faults[each.question])
        if each.question in faults
        and not (each.has_faulty_key or each.cause)
        and any(diagnosis.id in _ABOUT_VALUES for diagnosis in each.diagnoses)
        else each
        for each in results
    ]


def _with_agreement(results: Sequence[RowsResult]) -> list[RowsResult]:
    """Return the results, with a doubt about the key wherever several models gave one wrong table.

    If more models found the key's rows, it is only a common mistake, and no doubt is added.
    Baseline results do not count, since their tables come from the question's author.
    """
    doubts: dict[int, Doubt] = {}
    opinions = (each for each in results if not each.is_baseline)
    for own in grouped(opinions, lambda each: each.question).values():
        right = _models([each for each in own if each.verdict == "correct"])
        wrong = filter(_may_be_a_reading, own)
        for table, same in grouped(wrong, lambda each: each.reading and each.reading.hash).items():
            models = _models(same)
            if table and len(models) >= max(2, len(right)):
                evidence = f"{listed(models)} gave the same table, which is not the key's"
                doubts |= dict.fromkeys(map(id, same), Doubt(id=MODELS_AGREE, evidence=evidence))
    return [_with(each, doubts[id(each)]) if id(each) in doubts else each for each in results]


def _may_be_a_reading(result: RowsResult) -> bool:
    """Return whether a wrong answer may be another fair interpretation of the question.

    It may unless it is known to be a plain mistake, such as a term that the data lacks.
    """
    is_plain = result.cause or any(each.id in _PLAIN_MISTAKES for each in result.diagnoses[:1])
    return result.verdict == "wrong" and not is_plain


def _models(results: Sequence[RowsResult]) -> list[str]:
    """Return the sorted names of the results' models, with one name for each underlying model.

    So a model that ran at two reasoning efforts counts once.
    """
    return sorted({each.resolved_model or each.model: each.model for each in results}.values())


def _with(result: RowsResult, doubt: Doubt) -> RowsResult:
    """Return ``result`` with ``doubt`` added last, and its message rewritten to say so.

    An earlier doubt that several models gave the same wrong table is dropped.
    """
    if doubt in result.suspect:
        return result
    doubts = [*(each for each in result.suspect if each.id != MODELS_AGREE), doubt]
    why = without_advice(result) if doubt.faults_the_key else result
    old = opening(result, result, result.suspect, result.is_cut_off)
    if result.message.startswith(old):
        message = opening(result, why, doubts, result.is_cut_off) + result.message[len(old) :]
    else:  # another release worded it, or the episode's ending did
        message = f"{doubt}\n{result.message}"
    return RowsResult(**dict(result) | dict(why) | {"suspect": doubts, "message": message})
