from pytest_okn.kinds.rows.expected import Expected
from pytest_okn.kinds.rows.message import failure_message
from pytest_okn.kinds.rows.scoring import score_rows


def grade_rows(key, answer, mistakes):
    """Strictly, and from the tables alone."""
    grade, rows, _ = score_rows(Expected(key), answer, mistakes)
    return grade.model_copy(update={"message": failure_message(grade, rows)})
