import pytest

from support.checker import Checker
from support.project import Project
from support.sparql_server import SparqlServer


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("acceptance", "adapter", "runs"))


@pytest.fixture
def project(pytester):
    return Project(pytester)


@pytest.fixture
def check(project):
    with SparqlServer() as server:
        yield Checker(project, server)
