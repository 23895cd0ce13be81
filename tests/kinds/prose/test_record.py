import json

import pytest

from pytest_okn.kinds.prose.checker import Checker
from pytest_okn.kinds.prose.record import read_prose_record
from pytest_okn.util.errors import InputError

RECORD, PACKET = "bearish-long.okn.toml", "bearish-long.packet.json"
OBJECTS = "bearish-long.objects.json"


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def read(memos):
    return read_prose_record(memos / RECORD, "memos")


def test_hidden_fields_are_in_the_packet_and_not_in_the_assignment(memos):
    change(memos / PACKET, '"polarity"', '"Polarity "')
    record = read(memos)
    assert record.name == "bearish-long"
    assert record.packet["news"][3]["polarity"] == "positive"
    assert [list(item) for item in record.shown_packet["news"]] == [["id", "date", "text"]] * 5
    assert "olarity" not in record.assignment
    assert "$comment" not in record.assignment


def test_a_star_hides_a_field_under_any_key(memos):
    (memos / PACKET).write_text(json.dumps({"by": {"a": {"k": 1, "v": 2}, "b": [{"k": 3}]}}))
    change(memos / RECORD, '"news.polarity", "news.scope"', '"by.*.k", "by.a.k"')
    assert read(memos).shown_packet == {"by": {"a": {"v": 2}, "b": [{}]}}


@pytest.mark.parametrize(
    ("file", "old", "new", "parts"),
    [
        (RECORD, "400 words", "300 words", {"question"}),
        (PACKET, "by 18%", "by 19%", {"question"}),
        (PACKET, '"neutral"', '"positive"', {"hidden fields"}),
        ("domain/checks.py", "cites nothing", "cites no item", {"checks"}),
        ("bearish-long.memo.md", "halve", "cut", {"reference"}),
        (RECORD, "# Synthetic", "# Made up", set()),
    ],
)
def test_the_fingerprint_names_what_changed(memos, file, old, new, parts):
    before = read(memos).fingerprint()
    change(memos / file, old, new)
    assert {part for part, now in read(memos).fingerprint().items() if now != before[part]} == parts


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (RECORD, "news.polarity", "news.polarty", "no field 'news.polarty'.*'news.polarity'"),
        (RECORD, "news.polarity", "polarity", "no field 'polarity'"),
        (RECORD, "hidden =", "hiden =", "Did you mean 'hidden'"),
        (RECORD, "hidden =", "# hidden =", "hidden is missing"),
        (RECORD, '"domain"', '"README.md"', "is not Python"),
        (RECORD, '"domain"', '"domain/packet.py"', "must define one Domain"),
        (PACKET, '"as_of"', "as_of", "packet.json: not valid JSON"),
        (PACKET, '"neutral"', '"dull"', "packet does not fit: news.1.polarity"),
        (PACKET, '["OSMQ"]', '["OSMO"]', "'OSMO' is not the ticker"),
        (OBJECTS, "We are bearish", "We are gloomy", r"reference.objects: \[th1\] the quote"),
        (OBJECTS, '"N4"', '"N2"', r"\[c5\] the citation 'N2' is not in the text"),
        (OBJECTS, '"r2"', '"r1"', "more than one object has the id 'r1'"),
        ("domain/checks.py", "CHECKS = [", "CHECKS = [oops, ", r"NameError.*checks.py, line \d+"),
        ("domain/checks.py", "CHECKS = [", "CHECKS = [lambda a, b: [], ", "has no name"),
        ("domain/checks.py", "CHECKS = [", "CHECKS = [citations_exist, ", "given twice"),
        ("domain/checks.py", "    citations_exist,\n", "", "ghost_citation is not in checks"),
        ("domain/__init__.py", "checks=CHECKS", "checks=[]", "every answer would pass"),
        ("domain/__init__.py", "objects=Memo", "objects=Packet", "holds no Extracted"),
        ("domain/__init__.py", "objects=Memo", "objects=dict", "not a pydantic model"),
    ],
)
def test_bad_input_is_named(memos, file, old, new, message):
    change(memos / file, old, new)
    with pytest.raises(InputError, match=message):
        Checker(read(memos))
