from pytest_okn.kinds.rows.compare.expected import Expected
from pytest_okn.kinds.rows.grade import Explanation
from pytest_okn.kinds.rows.grade import RowsGrade
from pytest_okn.kinds.rows.message import failure_message
from pytest_okn.kinds.rows.scoring import score_rows


def grade_rows(key, answer, mistakes):
    """Strictly, and from the tables alone."""
    scored = score_rows(Expected(key), answer, mistakes)
    return RowsGrade(**dict(scored.score), message=failure_message(scored, Explanation()))
