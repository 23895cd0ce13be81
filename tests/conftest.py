import contextlib
import gc

import pytest

from support.checker import Checker
from support.modules import ModuleKeeper
from support.project import Project
from support.sparql_server import SparqlServer
from support.stores import StorePool

LONGEST = ("acceptance/*", "adapter/*", "agents/*", "runs/*", "*/test_page.py", "*/test_client.py")
PLUGINS = "pytest_okn.plugin,pytest_jsonreport.plugin,pytest_timeout,xdist.plugin"
# Each of these plugins costs a small run some time. The first collects garbage five times.
UNUSED = ("unraisableexception", "threadexception", "doctest", "pastebin", "unittest")


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: not any(map(item.path.match, LONGEST)))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Have the garbage collector run seldom, and pass by what is imported and collected."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()


@pytest.fixture(autouse=True, scope="session")
def _stores_from_a_pool():
    with contextlib.closing(StorePool()) as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr("pytest_okn.graph.worker.guarded_process", pool.process)
        yield


@pytest.fixture(autouse=True, scope="session")
def _no_waiting_for_the_disk():
    """No test cuts the power, and each episode would wait for the disk twice."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.fsync", lambda descriptor: None)
        yield


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("pytest_okn.report.figures.save_figure", lambda figure, folder: None)


@pytest.fixture
def _module_keeper(tmp_path_factory):
    keeper = ModuleKeeper(tmp_path_factory.getbasetemp())
    yield keeper
    keeper.put_back()


@pytest.fixture
def pytester(_module_keeper, pytester, monkeypatch):
    """pytest's own, which here unloads no library. The keeper is named first to outlast it."""
    inline_run = pytester.inline_run

    def inline_run_and_keep(*args, plugins=(), **options):
        try:
            return inline_run(*args, plugins=[*plugins, _module_keeper], **options)
        finally:
            _module_keeper.put_back()

    monkeypatch.setattr(pytester, "inline_run", inline_run_and_keep)
    yield pytester
    _module_keeper.note()


@pytest.fixture
def project(pytester, monkeypatch):
    # Finding the installed plugins, and their files to rewrite, takes a third of a small run.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", PLUGINS)
    monkeypatch.setenv("PYTEST_ADDOPTS", " -p no:".join(["--assert=plain", *UNUSED]))
    monkeypatch.setattr("importlib.metadata.distributions", list)
    return Project(pytester)


@pytest.fixture
def check(project):
    with SparqlServer() as server:
        yield Checker(project, server)
