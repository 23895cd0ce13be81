"""Titles, totals and notes around an answer are no part of it."""

import pytest

from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.tables.answers import answer_in_message
from pytest_okn.tables.answers import read_answer_file
from pytest_okn.tables.delimited import table_of_delimited
from pytest_okn.tables.shape import NotATable


@pytest.mark.parametrize(
    ("text", "in_key", "first_cells"),
    [
        ("firm,n\nA,1\nB,2\nTotal,3", "A", ["A", "B"]),
        ("firm;n\nA;1,25\nB;2,5\nSum:;3,75", "A", ["A", "B"]),
        ("|firm|n|\n|-|-|\n|A|1|\n|B|2|\n|**Total**|**3**|", "A", ["A", "B"]),
        ("firm\nA\nB\nTotal: 2", "A", ["A", "B"]),
        ("firm,n\nA,1\nB,2\nTotal,7", "A", ["A", "B", "Total"]),
        ("firm,n\nA,1\nB,2\nTotal,3", "Total", ["A", "B", "Total"]),
        ("firm\nA\nTotal", "A", ["A", "Total"]),
        ("Firms of the north\nFirm\nA", "A", ["A"]),
        ("word\nfirm\nA", "firm", ["firm", "A"]),
    ],
)
def test_layout_is_not_data(tmp_path, text, in_key, first_cells):
    (path := tmp_path / "answer.csv").write_text(text)
    two = Term("literal", "2.5", "http://www.w3.org/2001/XMLSchema#decimal")
    key = Table(("firm", "n"), [(Term("literal", in_key), two)])
    assert [row[0] for row in read_answer_file(path, key).rows] == first_cells


@pytest.mark.parametrize(
    ("between", "cell"),
    [
        ("**Note:** these were left out.", "first"),
        ("For reference, the graphs that I used:", "first"),
        ("Note: that was a mistake. Corrected:", "second"),
        ("Note that some are retired.\n\nAnswer:", "second"),
        ("After filtering:", "second"),
    ],
)
@pytest.mark.parametrize("form", ["| {} |\n|---|\n| {} |", '[{{"{}": "{}"}}]'])
def test_a_table_in_a_closing_note_is_not_the_answer(form, between, cell):
    text = "\n\n".join([form.format("x", "first"), between, form.format("y", "second")])
    assert answer_in_message(text).rows == [[cell]]
    assert answer_in_message(text.replace("| y", "| x").replace('"y', '"x')).rows == [["second"]]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (",name\n0,Ada\n1,Bo", [["Ada"], ["Bo"]]),
        ('"",name\n1,Ada\n2,Bo', [["Ada"], ["Bo"]]),
        (",name\n1990,Ada\n2001,Bo", [["1990", "Ada"], ["2001", "Bo"]]),
    ],
)
def test_a_data_frames_index_costs_no_row(text, rows):
    assert table_of_delimited(text).rows == rows


def test_an_index_of_words_is_not_taken_for_a_title():
    with pytest.raises(NotATable, match="may be a title, or a header"):
        table_of_delimited(",name\na,Ada\nb,Bo")
