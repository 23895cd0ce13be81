"""How long the page of a large run takes to open, from disk, in Chromium."""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from playwright.sync_api import Browser
from playwright.sync_api import sync_playwright

from benchmarks import workloads

QUESTIONS, MODELS, ATTEMPTS = 250, 4, 5
EPISODES = QUESTIONS * MODELS * ATTEMPTS
_MEMBERS = 30  # rows in each key
_OPENINGS = 5
_OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
# No two conversations are alike, or the page would store them once.
_CONFTEST = """
import random

WORDS = [f"{n * 2654435761 % 16**6:x}" for n in range(2000)]
QUERY = "SELECT ?member ?name {{ ?member <urn:x:in> <urn:x:{}> ; <urn:x:name> ?name }} LIMIT {}"
dice = random.Random(0)

class Agent:
    def run(self, task, log):
        others = [(f"club{dice.randrange(250)}", dice.randrange(5, 30)) for _ in range(3)]
        for club, limit in [*others, (task.question.record, dice.choice([20, 99, 99]))]:
            log.add_turn(" ".join(dice.choices(WORDS, k=60)))
            task.gateway.call("query", {"sparql": QUERY.format(club, limit)})
        task.gateway.call("submit_answer", {"last_result": True})
        log.cost_usd, log.cost_complete = dice.random(), True

def pytest_okn_agent():
    return Agent()
"""


class Opening(NamedTuple):
    megabytes: float
    summary_s: float
    episode_s: float  # by a shared link, which also draws the whole grid


def time_opening() -> Opening:
    with tempfile.TemporaryDirectory() as name:
        return time_page(_make_run(Path(name)) / "index.html")


def time_page(page: Path) -> Opening:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=_OFFLINE
        )
        link = _link_to_last_episode(browser, page.as_uri())
        summary, episode = (
            median(_open(browser, address, shown) for _ in range(_OPENINGS))
            for address, shown in ((page.as_uri(), ".results table"), (link, ".conversation"))
        )
    return Opening(page.stat().st_size / 1e6, summary, episode)


def _link_to_last_episode(browser: Browser, address: str) -> str:
    with browser.new_page() as tab:
        tab.goto(f"{address}#episodes")
        squares = tab.locator(".grid button")
        assert squares.count() == EPISODES
        return f"{address}#episodes?episode={squares.last.get_attribute('value')}"


def _open(browser: Browser, address: str, shown: str) -> float:
    """In a new profile, until the whole file is loaded and ``shown`` is painted."""
    with browser.new_page(viewport={"width": 1366, "height": 768}) as tab:
        started = time.perf_counter()
        tab.goto(address)
        tab.wait_for_selector(shown)
        tab.evaluate(_PAINTED)
        return time.perf_counter() - started


def _make_run(folder: Path) -> Path:
    (folder / "records").mkdir()
    (folder / "conftest.py").write_text(_CONFTEST)
    with (folder / "kg.ttl").open("w") as graph:
        for club in (f"club{number}" for number in range(QUESTIONS)):
            facts = f"<urn:x:in> <urn:x:{club}> ; <urn:x:name>"
            for n in range(_MEMBERS):
                graph.write(f'<urn:x:{club}-{n}> {facts} "{n} of {club}" .\n')
            (folder / f"records/{club}.rq").write_text(
                f"#+ summary: Who is in {club}?\nSELECT ?member ?name {{ ?member {facts} ?name }}"
            )
    models = (f"--okn-model=scripted{number}" for number in range(MODELS))
    options = ["--okn-data=kg.ttl", f"--okn-repeat={ATTEMPTS}", "--okn-fail-under=0", "--tb=no"]
    command = [sys.executable, "-m", "pytest", "records", *models, *options, "--okn-out=run"]
    workloads.timed(command, folder)
    return folder / "run"
