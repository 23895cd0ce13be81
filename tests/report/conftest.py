import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from pytest_okn.report import figures
from pytest_okn.report.build import write_reports
from support.constructed import constructed_study


@pytest.fixture(scope="session")
def study_run(tmp_path_factory):
    """The constructed run, with its whole report. Tests only read it."""
    run = constructed_study(tmp_path_factory.mktemp("constructed"))
    write_reports([run], run.folder)
    return run


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(figures, "save_figure", lambda figure, folder: None)


OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("no chromium on PATH: install Debian's package of that name")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Open a folder's page. It may load nothing else, and report no error."""
    page, trouble = browser.new_page(viewport={"width": 1366, "height": 700}), []
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on(
        "request",
        lambda r: r.url.partition("#")[0].endswith("/index.html") or trouble.append(r.url),
    )

    def visit(folder, fragment=""):
        page.goto((folder / "index.html").as_uri() + fragment)
        return page

    yield visit
    page.close()
    assert not trouble
