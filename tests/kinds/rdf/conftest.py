from pathlib import Path

import pytest

from pytest_okn.kinds.rdf.question import RdfQuestion
from pytest_okn.records.profile import Profile
from pytest_okn.records.profile import read_profile
from pytest_okn.records.reader import read_record
from pytest_okn.runs.question import Context

CORPUS = Path(__file__).parents[3] / "corpora" / "oracle"


def _question(record, profile=None, **values):
    """``record`` is a record, a file, or the name of a shipped one."""
    if isinstance(record, str):
        record = CORPUS / f"{record}.rq"
    if isinstance(record, Path):
        record = read_record(record, values)
    return RdfQuestion(record, Context(None, profile or Profile(), None, None, None))


@pytest.fixture(scope="session")
def question():
    return _question


@pytest.fixture
def own_question(tmp_path):
    """The question of a user's own record, under their own profile."""

    def make(record, profile="", **values):
        (tmp_path / "own.rq").write_text(record, encoding="utf-8")
        (tmp_path / "own.toml").write_text(profile, encoding="utf-8")
        return _question(tmp_path / "own.rq", read_profile(tmp_path / "own.toml"), **values)

    return make
