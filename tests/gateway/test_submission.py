"""What models send to ``submit_answer``, and ``last_result=true`` on what servers return."""

import base64

import pytest

from pytest_okn.core.table import Answer
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.tools import ToolResult
from pytest_okn.gateway.submission import BadSubmission
from pytest_okn.gateway.submission import read_submission
from support.calls import call
from support.calls import captured_calls

LAST = {"last_result": True}
TABLE = {"columns": ["g"], "data": [["a"], ["b"]], "count": 2}


@pytest.mark.parametrize(
    "payload",
    [
        TABLE | {"graph_name": "kg", "schema_warnings": [{"type": "x"}], "errors": None},
        {"vars": ["g"], "rows": [{"g": "a"}, {"g": "b"}], "row_count": 2},
        {"format": "csv", "text": "g\r\na\r\nb\r\n"},
        {"format": "tsv", "text": '?g\n"a"\n"b"\n'},
    ],
)
def test_a_table_is_handed_in(payload):
    answer = read_submission(LAST, [call(payload)])
    assert (answer.columns, answer.rows) == (["g"], [["a"], ["b"]])


@pytest.mark.parametrize(
    "payload",
    [
        TABLE | {"error": "down"},
        TABLE | {"batch_errors": [{"batch": 2}]},
        TABLE | {"errors": {"kg": "Unknown graph"}},
        {"format": "csv", "text": "g\na\n !!!!>># An error has occurred"},
    ],
)
def test_an_error_is_never_a_table(payload):
    with pytest.raises(BadSubmission, match="returned an error"):
        read_submission(LAST, [call(TABLE), call(payload)])


@pytest.mark.parametrize(
    "arguments",
    [
        {"columns": ["g"], "rows": [["a"], ["b"]], "last_result": False},
        {"columns": '["g"]', "rows": '[["a"], ["b"]]', "last_result": "False"},
        {"columns": ["g"], "rows": ["a", "b"]},
        {"columns": ["g"], "rows": [{"g": "a"}, {"g": "b"}]},
        {"rows": [{"g": "a"}, {"g": "b"}]},
        {"last_result": "True", "columns": [], "rows": "[]"},
        {"last_result": True, "columns": ["gene"]},
    ],
)
def test_a_submission_with_one_reading_is_taken(arguments):
    assert read_submission(arguments, [call(TABLE)]) == Answer(columns=["g"], rows=[["a"], ["b"]])


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({}, "rows are not a list"),
        ({"columns": ["g"], "rows": "a, b"}, "rows are not a list"),
        ({"rows": [["a"]]}, "row 1 does not fit"),
        ({"columns": ["g", "n"], "rows": ["a", 1]}, "row 1 does not fit"),
        ({"columns": ["g"], "rows": ['["a"]']}, "row 1 does not fit"),
        ({"columns": ["g"], "rows": [{"n": 1}]}, "row 1 does not fit"),
        (LAST | {"rows": [["a", 1]]}, "not both"),
        (LAST | {"columns": ["g"]}, r"every column \(g, n\)"),
    ],
)
def test_a_doubtful_submission_is_sent_back(arguments, reason):
    with pytest.raises(BadSubmission, match=reason):
        read_submission(arguments, [call({"columns": ["g", "n"], "data": [["a", 1]]})])


def test_a_truncated_result_is_sent_back():
    with pytest.raises(BadSubmission, match="only part of its table"):
        read_submission(LAST, [call(TABLE | {"truncated": True})])


def test_nan_survives_saving():
    answer = read_submission({"columns": ["x"], "rows": [[float("nan")]]}, [])
    assert Answer.model_validate_json(answer.model_dump_json()).rows == [["NaN"]]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("g\r\n\r\na;b\r\nc;d\r\n", [[""], ["a;b"], ["c;d"]]),
        ('g,ids\na,"1,2"\n,\n', [["a", "1,2"], ["", ""]]),
        ("g,n\na,many\nb,1\nc,2\n", [["a", "many"], ["b", "1"], ["c", "2"]]),
    ],
)
def test_an_endpoints_csv_is_taken_as_it_stands(text, rows):
    assert read_submission(LAST, [call({"format": "csv", "text": text})]).rows == rows


def test_captured_payloads():
    calls = captured_calls()
    sizes = {"good": 2, "auto_expansion": 4, "batched_ok": 45, "ask": 1, "cross_graph_GRAPH": 0}
    assert {name: len(read_submission(LAST, [calls[name]]).rows) for name in sizes} == sizes
    for name in (
        "endpoint_down",
        "batched_partial_errors",
        "multi_graph_errors",
        "multi_graph_ragged",
    ):
        with pytest.raises(BadSubmission):
            read_submission(LAST, [calls[name]])


_TABLE = '{"columns": ["n"], "rows": [["Ada"], ["Bo"]]}'
_BLOB = base64.b64encode(_TABLE.encode()).decode()


@pytest.mark.parametrize(
    "blocks",
    [
        [{"type": "resource", "resource": {"uri": "r:1", "text": _TABLE}}],
        [{"type": "resource", "resource": {"mimeType": "application/json", "blob": _BLOB}}],
        [_TABLE, {"type": "resource_link", "uri": "r:1", "name": "all rows"}],
        ["Two rows.", _TABLE],
        [f"Rows found:\r\n```json\r\n{_TABLE}\r\n```\r\nDone."],
        ['It ran:\n```sparql\nSELECT ?n {}\n```\nand gave\n```tsv\n?n\n"Ada"\n"Bo"\n```'],
        [f"Results: {_TABLE}"],
        [f'{{"ok": true, "result": {_TABLE}}}'],
        ['{"results": [{"n": "Ada"}, {"n": "Bo"}]}'],
        ['{"n": "Ada"}', '{"n": "Bo"}'],
    ],
)
def test_rows_are_read_wherever_a_server_puts_them(blocks):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    saved = ToolCall(tool="run", arguments={}, result=ToolResult(content=content))
    assert "Ada" in saved.result.text
    assert read_submission({"last_result": True}, [saved]).rows == [["Ada"], ["Bo"]]


@pytest.mark.parametrize(
    "text",
    [
        f"```\n{_TABLE}\n```\nor\n```\n{_TABLE.replace('Bo', 'Cy')}\n```",
        f"Error: no such graph. Try one of\n```\n{_TABLE}\n```",
        f'{{"truncated": true, "result": {_TABLE}}}',
    ],
)
def test_a_table_that_may_not_be_the_result_is_not_handed_in(text):
    saved = ToolCall(tool="run", arguments={}, result=ToolResult.of(text))
    with pytest.raises(BadSubmission):
        read_submission({"last_result": True}, [saved])


def test_a_link_is_shown_to_the_model():
    link = {"type": "resource_link", "uri": "r:1", "name": "all rows"}
    assert ToolResult(content=[link]).text == "[resource_link: all rows, r:1]"


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('"g","n"\r\n"a, b",4\r\n', [["a, b", "4"]]),
        ('"g"\n"a"\n"b"\n', [["a"], ["b"]]),
        ("g\nAsh Park\nb\n", [["Ash Park"], ["b"]]),
        ("g\n", []),
        ('"g","n"', []),
        (";g;n\n0;a, b;4\n1;c;5\n", [["a, b", "4"], ["c", "5"]]),
        (";g\n0;a\n", [["a"]]),
        (",g\n0,a\n", [["a"]]),
        ("Done\nnothing to show\n", None),
        ("g\na\n... and 12 more rows\n", None),
    ],
)
def test_a_querys_csv_is_a_table(text, rows):
    calls = [call(text, sparql="SELECT * { ?g <a:p> ?n }")]
    if rows is None:
        with pytest.raises(BadSubmission, match="returned no table"):
            read_submission(LAST, calls)
    else:
        assert read_submission(LAST, calls).rows == rows
