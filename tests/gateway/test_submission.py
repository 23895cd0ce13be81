"""``last_result=true`` on what servers return."""

import pytest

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
