import pytest

from pytest_okn.kinds.prose.checker import Checker
from pytest_okn.kinds.prose.record import read_prose_record
from support.memos import MEMOS
from support.memos import Models
from support.memos import copy_memos
from support.memos import priced_models
from support.openai_api import OpenAIAPI


@pytest.fixture
def memos(tmp_path):
    """A copy of the corpus, to change."""
    return copy_memos(tmp_path)


@pytest.fixture
def checker():
    return Checker(read_prose_record(MEMOS / "bearish-long.okn.toml", "memos"))


@pytest.fixture
def models():
    return Models()


@pytest.fixture
def api(models, tmp_path):
    """The scripted models, named in ``profile.toml``."""
    with OpenAIAPI(models) as api:
        (tmp_path / "kg.ttl").write_text("<urn:a> <urn:b> <urn:c> .")
        (tmp_path / "profile.toml").write_text(f'[sparql]\ndata = ["kg.ttl"]\n{priced_models(api)}')
        yield api
