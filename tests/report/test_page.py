"""index.html, from disk, in real Chromium."""

import json
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from pytest_okn.report.build import write_reports
from pytest_okn.report.page import transcripts
from pytest_okn.runs.result import UpstreamFault
from support.constructed import MODELS
from support.constructed import constructed_study
from support.constructed import run_of

OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
MARKUP = "</script><!--<script><img src=x onerror=\"document.title='ran'\"><b id='mine'>"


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
    page, trouble = browser.new_page(), []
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


@pytest.fixture
def small_run(tmp_path, no_figures):
    """Episode 0 is correct, 1 and 2 partly right, and 3 matches a control."""
    return constructed_study(tmp_path / "run", {"birds": ("pA", "yp")}, ["m"])


def view(page, number):
    page.click(f".grid button[value='{number}']")
    return page.inner_text("#view")


def change_episode(run, number, **fields):
    path = run.folder / run.results[number].episode_file
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def call(arguments, text):
    return {"tool": "query", "arguments": arguments, "result": {"content": [{"text": text}]}}


def test_the_page_has_the_tables_and_figures(visit, study_run):
    page = visit(study_run.folder)
    assert "33/36" in page.inner_text("main")
    assert page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth > 0)") == [True] * 4
    looks = page.eval_on_selector_all(
        ".grid button", "all => all.map(b => [b.textContent, b.dataset.verdict])"
    )
    assert len(looks) == 108
    assert len(dict(looks)) == len(set(map(tuple, looks)))  # a symbol tells the verdict


def test_a_click_shows_prompt_calls_and_row_diff(visit, study_run):
    page = visit(study_run.folder)
    page.locator(".grid button.partial").first.click()
    shown = page.inner_text("#view")
    assert "Which genes have to do with autoimmune?" in shown
    assert "WHERE {\n  ?term rdfs:subClassOf* :root ." in shown
    assert page.locator(".diff .missing td").all_inner_texts() == [
        "−",
        "http://example.org/autoimmune/0",
        "gene 0",
    ]
    assert page.locator(".diff .extra td").all_inner_texts() == ["+", "ex:other", "other"]
    assert page.locator(".diff .match").count() == 11
    page.keyboard.press("Escape")
    assert page.is_hidden("#episode")
    page.locator(".grid button.upstream").first.click()
    assert "upstream fault: rewriter" in page.inner_text(".call summary")


def test_filters_combine_and_next_follows_them(visit, study_run):
    page = visit(study_run.folder)
    for name, label, left in (
        ("model", MODELS[2], 36),
        ("verdict", "wrong", 27),
        ("cause", "a miss with no named cause", 23),
        ("cause", "A: root term only", 3),
    ):
        page.select_option(f"[name={name}]", label=label)
        assert page.locator(".grid button:visible").count() == left
    assert page.inner_text("#count") == "3 of 108 episodes"
    page.locator(".grid button:visible").first.click()
    page.click("#next")
    assert page.inner_text("#view h2") == "ontology/kg-expand_metabolic"


def test_markup_stays_text(visit, small_run):
    answer = {"columns": [MARKUP, "b"], "rows": [[MARKUP, MARKUP]]}
    calls = [call({MARKUP: MARKUP}, MARKUP) | {"tool": MARKUP}]
    change_episode(
        small_run, 1, prompt=MARKUP, final_message=MARKUP, submission=answer, calls=calls
    )
    cause = small_run.results[3].cause.model_copy(update={"id": "<b", "name": MARKUP})
    fault = UpstreamFault(tool=MARKUP, kind=MARKUP, message=MARKUP, call=0, arguments={})
    changes = {
        "message": MARKUP,
        "notes": [MARKUP],
        "cause": cause,
        "upstream": [fault],
        "tier": MARKUP,
    }
    results = [each.model_copy(update=changes) for each in small_run.results]
    write_reports([run_of(results, small_run.folder)], small_run.folder)
    page = visit(small_run.folder)
    assert view(page, 1).count(MARKUP) >= 10
    assert (page.title(), page.locator("#mine, img").count()) == ("Benchmark report", 0)


def test_a_lost_file_degrades_only_its_own_view(visit, small_run):
    folder, results = small_run.folder, small_run.results
    (folder / results[0].episode_file).unlink()
    (folder / results[2].episode_file).write_text("{")
    (folder / results[3].key_file).unlink()
    assert "Missing from this report" not in write_reports([small_run], folder)
    page = visit(folder)
    assert "missing or damaged" in view(page, 0)
    assert "3 rows in both" in view(page, 1)
    assert "missing or damaged" in view(page, 2)
    assert "no row diff" in view(page, 3)


def test_a_file_outside_the_run_is_not_read(visit, small_run):
    first = small_run.results[0]
    moved = first.model_copy(update={"episode_file": f"../run/{first.episode_file}"})
    write_reports([run_of([moved], small_run.folder)], small_run.folder)
    assert "missing or damaged" in view(visit(small_run.folder), 0)


def test_a_long_episode_is_capped_and_links_its_file(visit, small_run, tmp_path, monkeypatch):
    monkeypatch.setattr(transcripts, "_PAGE_CHARACTERS", 1)
    change_episode(small_run, 2, calls=[call({"n": n}, "row " * 10_000) for n in range(50)])
    write_reports([small_run], tmp_path / "paper")
    page = visit(tmp_path / "paper", "#episode-2")
    shown = page.inner_text("#view")
    for words in ("Tool calls (50)", "4 are shown", "50. query", "more characters", "first 3 are"):
        assert words in shown
    assert len(shown) < 3000
    target = page.eval_on_selector("#view a", "link => link.href")
    assert target == (small_run.folder / small_run.results[2].episode_file).as_uri()


def test_another_kind_shows_its_final_message_and_grade(visit, small_run):
    changes = {"kind": "rdf", "message": "FAIL term-exists"}
    other = small_run.results[1].model_copy(update=changes)
    write_reports([run_of([other], small_run.folder)], small_run.folder)
    shown = view(visit(small_run.folder), 0)
    assert ("FAIL term-exists" in shown, "That is all." in shown) == (True, True)
    assert "Answer against key" not in shown


def test_short_calls_leave_their_room_to_a_long_query(visit, small_run, monkeypatch):
    monkeypatch.setattr(transcripts, "_PAGE_CHARACTERS", 1)
    query = "?a ?b ?c . " * 50
    change_episode(small_run, 0, calls=[call({"q": q}, "") for q in ("a", "b", query, "c")])
    write_reports([small_run], small_run.folder)
    assert query.strip() in view(visit(small_run.folder), 0)
