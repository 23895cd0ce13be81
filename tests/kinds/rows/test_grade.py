import json

from pytest_okn.core.grade import Cause
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.kinds.rows.grade import RowsGrade
from pytest_okn.kinds.rows.scoring import KnownMistake
from support.grading import grade_rows

A = Cause(id="A", name="root term only")
B = Cause(id="B", name="keyword matching")
GENES = ["AGT", "ADCY8", *(f"G{number}" for number in range(90))]


def table(genes):
    return Table(("gene",), [(Term("literal", gene),) for gene in genes])


def answer(genes):
    return Answer.model_construct(columns=["symbol"], rows=[[gene] for gene in genes])


def test_a_miss_names_the_control_that_it_reproduces():
    mistakes = [KnownMistake(B, table(GENES[-6:-1])), KnownMistake(A, table(GENES[-5:]))]
    grade = grade_rows(table(GENES), answer(GENES[-5:]), mistakes)
    assert grade.message == (
        "wrong, F1 0.10: same rows as control A (root term only)\n"
        "5 rows returned, 92 in the key; missing: ADCY8, AGT, ... (87)"
    )
    assert (grade.verdict, grade.cause, grade.also_matches) == ("wrong", A, [])
    assert (grade.rows_returned, grade.rows_expected, grade.rows_matched) == (5, 92, 5)
    assert grade.controls_tested == [B, A]
    assert RowsGrade.model_validate(json.loads(grade.model_dump_json())) == grade


def test_further_matches_are_listed_and_expansion_is_no_control():
    expanded = Cause(id="expand", name="expanded when told not to")
    mistakes = [KnownMistake(expanded, table("XY")), KnownMistake(B, table("YX"))]
    grade = grade_rows(table("X"), answer("XY"), mistakes)
    assert (grade.cause, grade.also_matches) == (expanded, [B])
    assert grade.message == (
        "wrong, F1 0.67: same rows as the expand twin (expanded when told not to); "
        "also same rows as control B (keyword matching)\n"
        "2 rows returned, 1 in the key; unexpected: Y"
    )


def test_a_right_answer_has_no_cause_even_if_a_control_gives_it():
    grade = grade_rows(table("X"), answer("X"), [KnownMistake(A, table("X"))])
    assert (grade.verdict, grade.score, grade.cause, grade.message) == ("correct", 1, None, "")


def test_an_empty_answer_names_no_cause():
    grade = grade_rows(table("X"), answer(""), [KnownMistake(A, table(""))])
    assert (grade.verdict, grade.cause, grade.rows_returned) == ("wrong", None, 0)
    assert grade.diagnostic


def test_no_answer_is_not_an_empty_answer():
    grade = grade_rows(table(""), None, [])
    assert (grade.verdict, grade.score, grade.rows_returned) == ("no_answer", 0, None)


def test_a_miss_never_prints_as_a_perfect_score():
    genes = [f"G{number}" for number in range(1000)]
    grade = grade_rows(table(genes), answer(genes[1:]), [])
    assert grade.f1 > 0.999
    assert grade.message.startswith("wrong, F1 0.99: ")


def test_cells_are_shortened_and_escaped():
    grade = grade_rows(table("X"), answer(["\x1b[2J\na\u202e\ud800", "y" * 5000, None]), [])
    assert grade.message.splitlines()[-1] == (
        '3 rows returned, 1 in the key; missing: X; unexpected: "", '
        rf"\x1b[2J\na\u202e\ud800, {'y' * 28}...{'y' * 28}"
    )
