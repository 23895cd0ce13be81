import pytest

from pytest_okn.core.table import Answer
from pytest_okn.gateway.difference import Reply
from pytest_okn.gateway.difference import difference
from pytest_okn.graph.keys import Key
from pytest_okn.replay.answer import Exchange
from pytest_okn.replay.answer import KeyPair
from pytest_okn.replay.answer import gains_the_key
from pytest_okn.replay.answer import lets_down
from support.calls import call

QUERY = "SELECT ?name { ?x a <http://example.org/HP_42> ; ?p ?name }"


def rows(names):
    return {"columns": ["name"], "data": [[name] for name in names.split()]}


def exchange(before, now, **arguments):
    calls = (call(each, **arguments or {"sparql": QUERY}) for each in (before, now))
    replies = [Reply(each, "2026-01-01") for each in calls]
    return Exchange(*replies, difference(*replies))


def keys(before, now=None):
    about = {"query_hash": "", "endpoint": "kg", "date": "", "duration_s": 0, "columns": ["x"]}
    terms = (
        [[n if n.isdigit() else f'"{n}"'] for n in each.split()] for each in (before, now or before)
    )
    return KeyPair(*(Key(rows=each, **about) for each in terms))


def culprit(exchanges, answer, key_now=None):
    given = Answer(columns=["x"], rows=rows(answer)["data"])
    found = lets_down(exchanges, given, keys(answer, key_now))
    return found and exchanges.index(found)


@pytest.mark.parametrize(
    ("now", "key_now", "expected"),
    [
        ("Ada", None, 0),
        ("Ada Bo Bo", None, 0),
        ("Ada Bo Cy", None, 0),
        ("Ada Bo Cy", "Ada Bo Cy", None),
        ("Ada", "Ada", None),
        ("Ada", "Ada Bo Cy", 0),
    ],
)
def test_new_data_is_told_from_a_break_by_the_key(now, key_now, expected):
    assert culprit([exchange(rows("Ada Bo"), rows(now))], "Ada Bo", key_now) == expected


def test_a_call_is_judged_with_the_records_tolerance():
    about = {"query_hash": "", "endpoint": "kg", "date": "", "duration_s": 0, "columns": ["x"]}
    key = Key(rows=[["10.5"]], **about)
    exchanges, answer = [exchange(rows("10.5"), rows("10.6"))], Answer(columns=["x"], rows=[[10.5]])
    assert lets_down(exchanges, answer, KeyPair(key, key)) is exchanges[0]
    assert lets_down(exchanges, answer, KeyPair(key, key, tolerance=0.05)) is None


def test_a_call_that_the_answer_did_not_need_breaks_nothing():
    exchanges = [exchange(rows("Di"), rows("")), exchange(rows("Ada Bo"), rows("Ada Bo"))]
    assert culprit(exchanges, "Ada Bo") is None


@pytest.mark.parametrize(
    ("results", "answer", "expected"),
    [
        ([(rows("Ada"), rows("")), (rows("Bo"), rows("Bo"))], "Ada Bo", 0),
        ([(rows("Ada Bo Di"), rows("Ada Bo Di Eve"))], "Ada Bo", None),
        ([("They are Ada and Bo.", "They are Ada and Bob.")], "Ada Bo", 0),
        ([("They are Ada and Bo.", "We found Bo and Ada.")], "Ada Bo", None),
        ([(rows("Ada Bo Cy"), rows("Ada Bo"))], "3", 0),
        ([(rows("10 20"), rows("10 25"))], "30", 0),
    ],
)
def test_an_answer_that_was_typed_out(results, answer, expected):
    assert culprit([exchange(*each) for each in results], answer) == expected


@pytest.mark.parametrize(("now", "expected"), [("No match", 0), ("It is HP:42", None)])
def test_a_look_up_that_loses_the_term_for_the_query(now, expected):
    look_up = exchange("It is <http://example.org/HP_42>", now, label="bird")
    assert culprit([look_up, exchange(rows("Ada Bo"), rows("Ada Bo"))], "Ada Bo") == expected


def test_a_miss_is_mended_only_by_the_key():
    assert gains_the_key([exchange(rows("Ada"), rows("Ada Bo"))], keys("Ada Bo"))
    assert not gains_the_key([exchange(rows("Ada"), rows("Ada Di"))], keys("Ada Bo"))
