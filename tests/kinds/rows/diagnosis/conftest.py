import contextlib

import pytest

from support.bookshop import Bookshop


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    with contextlib.closing(Bookshop(tmp_path_factory.mktemp("shop"))) as shop:
        yield shop
