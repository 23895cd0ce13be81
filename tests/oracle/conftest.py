from pathlib import Path

import pytest

from pytest_okn.records.profile import Profile
from pytest_okn.records.profile import read_profile
from pytest_okn.records.reader import read_record
from pytest_okn.runs.exam import Context
from pytest_okn.runs.kinds import exam_for

CORPUS = Path(__file__).parents[2] / "corpora" / "oracle"


def _exam(record, profile=None, **values):
    """``record`` is a record, a file, or the name of a shipped one."""
    if isinstance(record, str):
        record = CORPUS / f"{record}.rq"
    if isinstance(record, Path):
        record = read_record(record, values)
    return exam_for(record, Context(None, profile or Profile(), None, None))


@pytest.fixture(scope="session")
def exam():
    return _exam


@pytest.fixture
def own_exam(tmp_path):
    """The exam of a user's own record, under their own profile."""

    def make(record, profile="", **values):
        (tmp_path / "own.rq").write_text(record, encoding="utf-8")
        (tmp_path / "own.toml").write_text(profile, encoding="utf-8")
        return _exam(tmp_path / "own.rq", read_profile(tmp_path / "own.toml"), **values)

    return make
