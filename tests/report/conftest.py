import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from pytest_okn.report.build import write_reports
from support.constructed import constructed_study


@pytest.fixture(scope="session")
def study_run(tmp_path_factory):
    """The constructed run, with its whole report. Tests only read it."""
    run = constructed_study(tmp_path_factory.mktemp("constructed"))
    write_reports([run], run.folder)
    return run


OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]  # emulating one is slow
LAPTOP = {"width": 1366, "height": 700}


@pytest.fixture(scope="module")
def tab():
    """One serves a whole file, since opening a window takes longer than most tests."""
    if not (program := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("no chromium on PATH: install Debian's package of that name")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[*OFFLINE, *NO_GPU])
        page = browser.new_page(viewport=LAPTOP)
        page.set_default_timeout(20_000)
        yield page


@pytest.fixture
def visit(tab):
    """Open a folder's page. It may load nothing else, and report no error."""
    trouble = []

    def on_request(request):
        if not request.url.partition("#")[0].endswith("/index.html"):
            trouble.append(request.url)

    listeners = {
        "pageerror": lambda error: trouble.append(error),
        "console": lambda message: trouble.append(message.text),
        "request": on_request,
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def visit(folder, fragment=""):
        tab.goto((folder / "index.html").as_uri() + fragment)
        return tab

    yield visit
    tab.goto("about:blank")
    tab.set_viewport_size(LAPTOP)
    tab.emulate_media(media="screen", color_scheme="light")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not trouble
