import pytest

from pytest_okn.records.controls import find_controls
from pytest_okn.records.reader import read_records
from pytest_okn.util.errors import InputError


@pytest.fixture
def found(tmp_path):
    def found(record, *controls, root=None):
        for name in (record, *controls):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"#+ summary: {name}\nASK {{}}")
        (record,) = read_records(tmp_path / record, "corpus")
        return [each.summary for each in find_controls(record, root and tmp_path / root)]

    return found


@pytest.mark.parametrize(
    ("record", "control"),
    [
        ("corpora/a/b/kg-exact_t.rq", "controls/a/b/t.A.rq"),
        ("corpora/a/kg_cross.rq", "controls/a/kg_cross.A.rq"),
        ("mine/q.rq", "controls/mine/q.A.rq"),
        ("mine/q.rq", "controls/q.A.rq"),
        ("mine/v1.2.rq", "mine/controls/v1.2.A.rq"),
    ],
)
def test_controls_are_in_the_mirrored_folder(found, record, control):
    assert found(record, control) == [control]


def test_other_tiers_and_corpora_are_left_alone(found):
    assert found("corpora/a/kg-exact_t.rq", "controls/a/t2.A.rq", "controls/b/t.A.rq") == []


def test_another_root(found):
    assert found("corpora/a/q.rq", "controls/a/q.A.rq", "x/q.B.rq", root="x") == ["x/q.B.rq"]


def test_one_id_twice_is_refused(found):
    with pytest.raises(InputError, match="both control A"):
        found("corpora/kg-exact_t.rq", "controls/t.A.rq", "controls/kg-exact_t.A.rq")
