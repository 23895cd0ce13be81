import json

import pytest

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Table
from pytest_okn.core.table import parse_term
from pytest_okn.kinds.rows.compare.strict import compare
from pytest_okn.tables.answers import read_answer_file
from pytest_okn.util.errors import InputError

EXONS = [['"A"', '"1,2"'], ['"B"', '"17,18"']]
MIXED = [['"1,2"', "0.5"], ['"1.234"', "1.2"]]
COUNTS = [['"A"', "1409"], ['"B"', "1234567"]]


@pytest.fixture
def f1(tmp_path):
    def f1(rows, text):
        key = Table(("a", "b")[: len(rows[0])], [tuple(map(parse_term, row)) for row in rows])
        (path := tmp_path / "answer.txt").write_text(text, encoding="utf-8")
        return compare(key, read_answer_file(path, key)).f1

    return f1


@pytest.mark.parametrize(
    ("key", "text"),
    [
        (EXONS, "x\ty\nA\t1,2\nB\t17,18\n"),
        (EXONS, "x;y\nA;1,2\nB;17,18\n"),
        (EXONS, 'x,y\nA,"1,2"\nB,"17,18"\n'),
        (EXONS, "|x|y|\n|-|-|\n|A|1,2|\n|B|17,18|\n"),
        (MIXED, "x;y\n1,2;0,5\n1.234;1,2\n"),
        (MIXED, "b\ta\n0.5\t1,2\n1.2\t1.234\n"),
        (COUNTS, "x;y\nA;1.409\nB;1.234.567\n"),
        (COUNTS, "x;y\nA;1,409\nB;1,234,567\n"),
        ([['"Paris, Texas"'], ['"Rome"']], "place\nParis, Texas\nRome\n"),
        ([['"A"', '"X"'], ['"B"', '"1"'], ['"C"', '"2"']], "gene,chromosome\nA,X\nB,1\nC,2\n"),
        ([['"Rom, Italien"@de', "42"]], 'x,y\n"Rom, Italien"@de,"42"^^xsd:integer\n'),
        ([['"Rom"@de', "42"]], 'x\ty\n"Rom"@de\t42\n'),
        ([['"a,"', '"@b,c"']], 'x,y\n"a,","@b,c"\n'),
        ([['"1.10"', "1.1"]], '[{"version": 1.10, "size": 1.10}]'),
        ([['"__init__"'], ['"main"']], "|x|\n|-|\n|__init__|\n|**main**|\n"),
    ],
)
def test_the_keys_type_decides_how_a_cell_is_read(f1, key, text):
    assert f1(key, text) == 1


def test_text_is_not_made_right_by_reading_it_as_a_number(f1):
    assert f1([['"A"', '"1.2"']], "x\ty\nA\t1,2\n") == 0


@pytest.mark.parametrize(("number", "cell"), [("7.354", "7,354"), ("7000", "7,000")])
def test_what_the_type_does_not_settle_is_still_refused(f1, number, cell):
    with pytest.raises(InputError, match="may or may not be a decimal comma"):
        f1([['"A"', number]], f"x;y\nA;{cell}\n")


DAYS = [[f'"{day}"^^<{XSD}date>'] for day in ("1931-05-04", "2020-03-21")]


@pytest.mark.parametrize(
    "cells", ["04/05/1931\n21/03/2020", "5/4/1931\n3/21/2020", "04.05.1931\n2020-03-21"]
)
def test_a_spreadsheets_dates_are_read_in_the_order_that_they_show(f1, cells):
    assert f1(DAYS, f"born\n{cells}\n") == 1


@pytest.mark.parametrize(
    "cells", ["04/05/1931", "21/03/20", "04/05/1931\n21/03/2020\n3/21/2020", "43911"]
)
def test_a_date_that_can_be_read_in_two_ways_is_refused(f1, cells):
    with pytest.raises(InputError, match=r"line 2: .* Write dates as YYYY-MM-DD"):
        f1(DAYS, f"born\n{cells}\n")


@pytest.mark.parametrize(
    ("form", "place"),
    [('[{{"d": "{}"}}, {{"d": "{}"}}]', "row 1"), ("|d|\n|-|\n|{}|\n|{}|", "line 3")],
)
def test_dates_in_json_and_markdown_are_read_likewise(f1, form, place):
    assert f1(DAYS, form.format("04/05/1931", "21/03/2020")) == 1
    with pytest.raises(InputError, match=f"{place}: '04/05/1931' can be read"):
        f1(DAYS, form.format("04/05/1931", "02/03/2020"))


def test_text_that_looks_like_a_date_stays_text(f1):
    assert f1([[*DAYS[0], '"1.2.10"']], "a,b\n1931-05-04,1.2.10\n") == 1


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
def test_quotation_marks_that_the_keys_text_has_are_part_of_a_cell(f1, separator):
    names = ['"Heroes"', '"Weird Al" Yankovic', '"Big', 'nail 5"']
    key = [[json.dumps(name), str(at)] for at, name in enumerate(names)]
    in_csv = ['"{}"'.format(name.replace('"', '""')) for name in names]
    for cells in (names, in_csv):
        lines = [f"{cell}{separator}{at}" for at, cell in enumerate(cells)]
        assert f1(key, "\n".join([f"name{separator}n", *lines])) == 1
