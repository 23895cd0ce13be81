"""index.html, from disk, in real Chromium."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from pytest_okn.cli import main
from pytest_okn.core.grade import Diagnosis
from pytest_okn.kinds.rows.grade import OtherReading
from pytest_okn.kinds.rows.grounding import Grounding
from pytest_okn.report.build import write_reports
from pytest_okn.report.page import render
from pytest_okn.report.page import views
from pytest_okn.report.run import load_run
from pytest_okn.runs.result import UpstreamFault
from support.constructed import MODELS
from support.constructed import constructed_study
from support.constructed import result
from support.constructed import run_of

MARKUP = "</script><!--<script><img src=x onerror=\"document.title='ran'\"><b id='mine'>"
PHONE = {"width": 390, "height": 780}
FONT = "each => getComputedStyle(each).fontFamily"
SQUARES = ".grid button"
ROOT_ROWS = "same rows as control A (root term only)"


@pytest.fixture
def small_run(tmp_path, no_figures):
    """Episode 0 is correct, 1 and 2 partly right, and 3 matches a control."""
    return constructed_study(tmp_path / "run", {"birds": ("pA", "yp")}, ["m"])


def view(page, number):
    """Of ``small_run``, whose grid has the expand question first."""
    page.locator(SQUARES).nth((number + 2) % 4).dispatch_event("click")
    return page.inner_text("#view")


def change_episode(run, number, **fields):
    path = run.folder / run.results[number].episode_file
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def rewritten(run, **changes):
    results = [each.model_copy(update=changes) for each in run.results]
    assert "Missing from" not in write_reports([run_of(results, run.folder)], run.folder)
    return run.folder


def call(arguments, text):
    return {"tool": "query", "arguments": arguments, "result": {"content": [{"text": text}]}}


def in_view(*locators):
    for each in locators:
        expect(each).to_be_in_viewport(ratio=0.99)


class TestWhatHappened:
    def test_nine_long_names_their_reasons_and_any_trouble_fit_the_first_screen(
        self, visit, tmp_path, no_figures
    ):
        results = [
            result(
                f"q{n}",
                "correct" if n < 2 * m else "wrong",
                model=f"answers:{'deep/' * 6}s{m}.json",
            )
            for m in range(9)
            for n in range(16)
        ]
        write_reports([run_of(results, tmp_path, unrun=[result("later")])], tmp_path)
        page = visit(tmp_path)
        in_view(*map(page.locator, (".results table", ".reasons table", ".alert")))
        in_view(page.get_by_text("s8 scores highest"))
        assert page.inner_text(".results tbody tr").split()[:3] == ["s8", "16/16", "1.00"]
        assert page.is_hidden("text=corpus hash")

    def test_a_tables_cell_leads_to_exactly_its_episodes(self, visit, study_run):
        page = visit(study_run.folder)
        for part, row, link, left in (
            ("Summary", MODELS[1], "22/36", 22),
            ("Summary", ROOT_ROWS, ROOT_ROWS, 4),
            ("Scores", MODELS[2], "27", 27),
            ("Misses", "rewriter", "rewriter", 2),
        ):
            page.click(f"nav >> text={part}")
            cells = page.locator("tr:visible", has_text=row)
            cells.get_by_role("link", name=link, exact=True).first.click()
            assert page.locator(SQUARES).count() == left

    def test_a_templates_score_leads_to_its_cases(self, visit, tmp_path, no_figures):
        results = [
            result(f"kg-{arm}_{tier}", "wrong" if tier == "genes" else "correct", case=case)
            for tier in ("genes", "counts")
            for arm in ("expand", "exact")
            for case in "abc"
        ]
        write_reports([run_of(results, tmp_path)], tmp_path)
        page = visit(tmp_path)
        assert "other cases of these templates" in page.inner_text(".results")
        page.locator("tr:visible", has_text="kg_genes").get_by_text("0.00").click()
        assert page.locator(f"{SQUARES}[data-verdict=wrong]").count() == 6
        assert page.inner_text("#count") == "6 of 12 episodes"

    def test_a_long_table_is_folded_and_shared_readings_stand_beside_the_key(
        self, visit, tmp_path, no_figures
    ):
        reading = OtherReading(hash="h", rows="Bo", key_rows="Ada", key_query="ASK { ?a :b ?c }")
        fields = {"reading": reading, "query": "ASK { ?a :x ?c }"}
        results = [result(f"q{n}", "wrong", model=m, **fields) for n in range(25) for m in "ab"]
        write_reports([run_of(results, tmp_path)], tmp_path)
        page = visit(tmp_path, "#misses")
        section = page.locator("section", has_text="Suspect questions")
        assert section.locator("tbody tr:visible").count() == 12
        section.get_by_text("Show all 25 rows").click()
        assert section.locator("tbody tr:visible").count() == 25
        ours, key = page.locator("section", has_text="Their readings").locator("mark").all()[:2]
        assert (ours.inner_text(), key.inner_text()) == (":x", ":b")
        assert ours.bounding_box()["y"] == key.bounding_box()["y"]

    def test_an_episode_leads_with_its_doubt_and_gives_the_command_to_review_it(
        self, visit, project, capsys
    ):
        query = "SELECT ?n {{ VALUES ?n {{ 3 4 5 }} FILTER(?n > {}) }}".format
        project.write("qs/it's.rq", f"#+ summary: Which are over 3?\n{query(4)}")
        project.write("a.jsonl", json.dumps({"id": "it's", "query": query(3)}))
        project.run("qs", "--okn-model answers:a.jsonl", out="my run")
        run = load_run(project.path / "my run")
        write_reports([run], run.folder)
        page = visit(run.folder, "#episodes")
        page.locator(SQUARES).click()
        assert "key-number" in page.locator(".why li").first.inner_text()
        assert main(shlex.split(page.inner_text(".command"))[1:]) == 0
        assert "On suspect questions (1):" in capsys.readouterr().out

    def test_a_budget_can_be_read_at_any_price(self, visit, study_run):
        page = visit(study_run.folder, "#cost")
        readout = page.locator(".readout").last
        readout.locator("[type=text]").fill("0.25")
        mine = (each for each in study_run.results if each.model == MODELS[1])
        within = sum(each.verdict == "correct" and each.cost_usd <= 0.25 for each in mine)
        assert readout.locator("td.n").all_inner_texts()[1] == f"{within}/36"
        readout.locator("[type=range]").fill("1")
        assert readout.locator("td.n").all_inner_texts() == ["33/36", "22/36", "7/36"]

    def test_a_budget_takes_a_decimal_comma_and_stays_in_the_address(self, visit, study_run):
        page = visit(study_run.folder, "#cost?budget-usd=0.25")
        readout = page.locator(".readout", has_text="Your own budget, in dollars")
        counts, budget = readout.locator("td.n"), readout.locator("[type=text]")
        at_a_quarter = counts.all_inner_texts()
        budget.fill("1,000")
        assert counts.all_inner_texts() == ["-"] * 3
        assert "could be 1000 or 1" in readout.inner_text()
        budget.fill("")
        budget.press_sequentially("0,25")
        page.reload()
        assert counts.all_inner_texts() == at_a_quarter != ["33/36", "22/36", "7/36"]
        assert budget.input_value() == "0,25"

    def test_tables_and_figures_are_saved_and_the_grid_is_drawn_once(self, visit, study_run):
        page = visit(study_run.folder)
        assert page.locator("img[alt^='Every attempt']").count() == 0
        assert page.locator(".table").count() == page.locator(".table .save").count()
        for name in (
            "tables/results.csv",
            "tables/results.tex",
            "figures/scores.svg",
            "figures/grid.svg",
            "scores.png",
        ):
            with page.expect_download() as saving:
                button = page.locator(
                    f"[data-table='{(n := Path(name).name)}'], [data-figure='{n}'], "
                    f"[download='{n}']"
                )
                button.dispatch_event("click")
            saved = Path(saving.value.path()).read_bytes()
            assert saving.value.suggested_filename == n
            assert (
                saved[1:4] == b"PNG"
                if n == name
                else saved == (study_run.folder / name).read_bytes()
            )


class TestWhyItMissed:
    def test_the_diagnosis_and_both_queries_come_first(self, visit, small_run):
        found = Diagnosis(id="hierarchy", name="hierarchy", evidence="it left out the term itself")
        page = visit(rewritten(small_run, diagnoses=[found]), "#episodes")
        shown = view(page, 2)
        in_view(*map(page.locator, ("#view h2", ".why", ".of-answer .query", ".of-key .query")))
        assert page.locator("#view mark").all_inner_texts() == ["+", "*"]
        order = ["Which genes", found.evidence, "The agent's query", "Its rows", "Let me ask."]
        order += ["1. query", "That is all."]
        assert sorted(order, key=shown.index) == order
        assert page.locator(".rows.extra td").all_inner_texts() == ["+", "ex:other", "other"]
        assert page.locator(".call .rows th").all_inner_texts() == ["gene", "name"]
        assert page.is_hidden(".rows.match table")
        assert page.is_hidden(".reply")

    @pytest.mark.parametrize(
        ("fields", "names"),
        [
            ({}, [ROOT_ROWS, "hierarchy"]),
            ({"is_proved": True}, ["hierarchy", ROOT_ROWS]),
            ({"cause_in_trace": True}, ["root term only", "hierarchy"]),
        ],
    )
    def test_a_control_is_named_only_if_the_query_shows_it(self, visit, small_run, fields, names):
        found = Diagnosis(id="hierarchy", name="hierarchy", evidence="it left out the term itself")
        page = visit(rewritten(small_run, diagnoses=[found], **fields), "#episodes")
        view(page, 3)
        expect(page.locator(".why b")).to_have_text(names)

    def test_an_accepted_reading_says_why_its_rows_differ(self, visit, small_run):
        page = visit(rewritten(small_run, accepted=small_run.results[3].cause), "#episodes")
        assert "another reading that the record accepts: root term only" in view(page, 0)

    def test_every_row_can_be_reached_in_a_compressed_page_too(self, visit, small_run, monkeypatch):
        monkeypatch.setattr(render, "_PLAIN_CHARACTERS", 0)
        rows = [[f"ex:{n}", "other"] for n in range(600)]
        change_episode(small_run, 1, submission={"columns": ["a", "b"], "rows": rows})
        page = visit(rewritten(small_run), "#episodes")
        view(page, 1)
        for _ in "12":
            page.click(".rows.extra .more")
        assert "ex:599" in page.inner_text(".rows.extra tr:last-child td >> nth=1")
        assert "ex:599" not in (small_run.folder / "index.html").read_text()

    def test_an_answer_that_no_tool_supports_says_so(self, visit, small_run):
        change_episode(small_run, 0, calls=[])
        counts = {"terms": 0, "nonexistent": 0, "nonexistent_listed": {}}
        found = Grounding(identifiers=8, unseen=1, unseen_listed=["ex:other"], **counts)
        page = visit(rewritten(small_run, grounding=found), "#episodes")
        assert "No tool result supports this answer" in view(page, 0)
        assert "No tool result supports 1 of its 8 identifiers: ex:other" in view(page, 1)

    def test_a_replay_is_not_said_to_have_had_our_system_prompt(self, visit, small_run):
        change_episode(small_run, 1, is_replay=True)
        page = visit(rewritten(small_run), "#episodes")
        assert "System prompt" in view(page, 0)
        shown = view(page, 1)
        assert ("System prompt" in shown, "made elsewhere" in shown) == (False, True)

    def test_prose_shows_its_objects_and_rdf_its_reply(self, visit, tmp_path, no_figures):
        runs = Path(__file__).parents[1] / "released/project/runs"
        write_reports([load_run(runs / "prose"), load_run(runs / "rdf")], tmp_path)
        page = visit(tmp_path, "#episodes?verdict=wrong&model=writer (prose)")
        page.click(SQUARES)
        assert "outages_are_urgent" in page.inner_text(".why").lower()
        first = page.locator("#view h3").all_inner_texts()[:3]
        assert first == ["Checks", "The answer", "Extracted objects, reading 1"]
        assert "monospace" not in page.eval_on_selector(".answer", FONT)
        assert "id" in page.locator("#view .rows th").all_inner_texts()
        visit(tmp_path, "#episodes?model=turtle (rdf)").click(SQUARES)
        assert "<http://example.org/saw>" in page.inner_text(".said:last-child pre")
        assert "monospace" in page.eval_on_selector(".answer", FONT)
        assert "It is Turtle: held" in page.inner_text(".checks")

    def test_every_miss_in_a_filtered_list_has_its_evidence(self, visit, tmp_path, no_figures):
        def miss(n):
            found = Diagnosis(id="absent-term", name="absent term", evidence=f"its ex:p{n} is new")
            return result(f"q{n}", "wrong", diagnoses=[found], score=n / 100)

        write_reports([run_of(sorted(map(miss, range(70)), key=str), tmp_path)], tmp_path)
        terms = [f"ex:p{n}" for n in range(70)]
        page = visit(tmp_path, "#misses")
        section = page.locator("section", has_text="Misses in detail")
        assert section.locator("code").all_text_contents() == terms
        assert "first 60" not in section.text_content()
        visit(tmp_path, "#episodes?reason=absent term&sort=easiest")
        assert page.locator(".evidence code").all_inner_texts() == terms[::-1]
        assert page.locator(".grid .score").all_inner_texts()[:2] == ["0.69", "0.68"]
        assert "mean F1" in page.inner_text(".grid thead")
        for key in ("ArrowDown", "ArrowDown", "Enter"):
            page.keyboard.press(key)
        assert page.inner_text(".why code") == "ex:p68"

    def test_an_episode_has_its_resolved_model_and_each_turns_tokens(self, visit, small_run):
        turns = [
            {"parts": [{"type": "call", "call": 0}], "input_tokens": 1200, "output_tokens": 30},
            {"input_tokens": 1500, "cache_read_tokens": 1100},
        ]
        change_episode(small_run, 1, turns=turns)
        shown = view(visit(rewritten(small_run, resolved_model="m-2026"), "#episodes"), 1)
        order = ["resolved to m-2026", "Turn 1: 1,200 tokens in, 30 out", "1. query"]
        order += ["Turn 2: 1,500 tokens in (1,100 cached)\n", "That is all."]
        assert sorted(order, key=shown.index) == order

    def test_markup_stays_text(self, visit, small_run):
        answer = {"columns": [MARKUP, "b"], "rows": [[MARKUP, MARKUP]]}
        calls = [call({MARKUP: MARKUP}, MARKUP) | {"tool": MARKUP}]
        change_episode(
            small_run, 1, prompt=MARKUP, final_message=MARKUP, submission=answer, calls=calls
        )
        cause = small_run.results[3].cause.model_copy(update={"id": "<b", "name": MARKUP})
        fault = UpstreamFault(tool=MARKUP, kind=MARKUP, message=MARKUP, call=0, arguments={})
        texts = dict.fromkeys(("message", "tier", "query", "question_text"), MARKUP)
        lists = {"notes": [MARKUP], "categories": [MARKUP], "upstream": [fault]}
        page = visit(rewritten(small_run, cause=cause, **texts, **lists), "#episodes")
        page.click(f"{SQUARES}[aria-label*=' · exact'][aria-label*='attempt 2']")
        assert page.text_content("#view").count(MARKUP) >= 10
        assert page.title().startswith("Benchmark report: ")
        assert page.locator("#mine, img").count() == 0

    def test_a_lost_file_degrades_only_its_own_view(self, visit, small_run):
        folder, results = small_run.folder, small_run.results
        (folder / results[0].episode_file).unlink()
        (folder / results[2].episode_file).write_text("{")
        (folder / results[3].key_file).unlink()
        page = visit(rewritten(small_run), "#episodes")
        assert "missing or damaged" in view(page, 0)
        assert "3 rows in both" in view(page, 1)
        assert "missing or damaged" in view(page, 2)
        assert "no row diff" in view(page, 3)

    @pytest.mark.parametrize("is_stored", [False, True], ids=["new", "by an earlier release"])
    def test_a_record_with_rules_of_its_own_has_its_row_diff(
        self, visit, project, no_figures, is_stored
    ):
        headers = {"lenient": "match: lenient", "ordered": "ordered: true", "near": "tolerance: .1"}
        query = 'SELECT ?name { VALUES ?name { "Ada" "Bo" } } ORDER BY ?name'
        for name in (*headers, "read", "plain"):
            header = f"#+ {headers[name]}\n" if name in headers else ""
            project.write(f"corpora/own/{name}.rq", f"#+ summary: Who?\n{header}{query}")
        other = 'SELECT ?name { VALUES ?name { "Cy" } }'
        project.write("controls/own/read.B.rq", f"#+ summary: so\n#+ accepted: true\n{other}")
        project.agent('submit(task, "Ada")')
        project.run("corpora/own", "--okn-model=scripted")
        run = load_run(project.path / "run")

        def views():
            changes = {"key_rows_hash": None} if is_stored else {}
            results = [each.model_copy(update=changes) for each in run.results]
            write_reports([replace(run, results=results)], run.folder)
            page = visit(run.folder, "#episodes")
            page.reload()
            for square in page.locator(SQUARES).all():
                square.dispatch_event("click")
                yield page.inner_text("#view")

        assert len({each.key_hash for each in run.results}) == 5
        assert ["1 row in the key, not in the answer" in each for each in views()] == [True] * 5
        if not is_stored:
            for key in run.folder.glob("keys/**/*.json"):
                key.write_text(key.read_text().replace("Bo", "Di"))
            assert ["no row diff" in each for each in views()] == [True] * 5

    def test_a_file_outside_the_run_is_not_read(self, small_run):
        outside = f"../run/{small_run.results[0].episode_file}"
        page = (rewritten(small_run, episode_file=outside) / "index.html").read_text()
        assert ("missing or damaged" in page, "That is all." in page) == (True, False)

    def test_a_huge_run_cuts_long_texts_but_drops_no_call(
        self, visit, small_run, tmp_path, monkeypatch
    ):
        monkeypatch.setattr(views, "_PAGE_CHARACTERS", 1)
        query = "?a ?b ?c . " * 50
        calls = [call({"n": query if n == 25 else n}, "row " * 10_000) for n in range(50)]
        change_episode(small_run, 2, calls=calls)
        write_reports([small_run], tmp_path / "paper")
        page = visit(tmp_path / "paper", "#episodes")
        shown = view(page, 2)
        assert page.locator(".call").count() == 50
        assert (query.strip() in shown, "more characters" in shown) == (True, True)
        target = page.eval_on_selector(".files a", "link => link.href")
        assert target == (small_run.folder / small_run.results[2].episode_file).as_uri()


class TestMovingAbout:
    def test_filters_combine_and_survive_a_reload(self, visit, study_run):
        page = visit(study_run.folder, "#episodes")
        for name, label, left in (
            ("verdict", "All misses", 46),
            ("model", MODELS[2], 29),
            ("reason", ROOT_ROWS, 3),
        ):
            page.select_option(f"[name={name}]", label=label)
            assert page.locator(SQUARES).count() == left
        page.fill("[name=text]", "SEIZURE genes")
        page.click(SQUARES)
        page.reload()
        assert page.inner_text("#count") == "1 of 108 episodes"
        assert page.input_value("[name=reason]") == ROOT_ROWS
        assert "kg-expand_seizure" in page.inner_text("#view")

    def test_keys_step_through_episodes_and_back_closes_the_panel(self, visit, study_run):
        page = visit(study_run.folder)
        page.click("nav >> text=Episodes")
        for key in ("ArrowDown", "ArrowDown", "ArrowRight", "Enter"):
            page.keyboard.press(key)
        assert page.inner_text("#place") == "11 of 108"
        page.keyboard.press("ArrowLeft")
        page.focus("#next")
        for _ in "123":
            page.keyboard.press("Enter")
        assert page.inner_text("#place") == "13 of 108"
        page.go_back()
        expect(page.locator("#episode")).to_be_hidden()
        expect(page.locator(SQUARES).nth(12)).to_be_focused()
        page.go_forward()
        expect(page.locator("#place")).to_have_text("13 of 108")
        page.keyboard.press("Escape")
        assert page.is_hidden("#episode")
        page.click("nav >> text=Cost")
        page.go_back()
        expect(page.locator(".grid")).to_be_visible()

    def test_closing_an_episode_adds_no_history(self, visit, study_run):
        page = visit(study_run.folder, "#scores")
        page.click("nav >> text=Episodes")
        here = "navigation.currentEntry.index"
        grid = page.evaluate(here)
        for goes_deeper in (False, True):
            page.locator(SQUARES).first.click()
            page.click("text=Compare attempts" if goes_deeper else "#next")
            page.click("#close")
            page.wait_for_function(f"() => {here} === {grid}")
        page.go_back()
        expect(page.locator("#part-scores")).to_be_visible()

    def test_the_page_follows_a_dark_scheme_except_in_print(self, visit, study_run):
        page = visit(study_run.folder)
        paper = "getComputedStyle(document.body).backgroundColor"
        page.emulate_media(color_scheme="dark")
        assert page.evaluate(paper) == "rgb(21, 25, 29)"
        page.emulate_media(media="print")
        assert page.evaluate(paper) == "rgb(255, 255, 255)"

    def test_a_phone_keeps_a_rows_name_in_view_and_wraps_evidence(self, visit, study_run):
        page = visit(study_run.folder, "#cost")
        page.set_viewport_size(PHONE)
        row = page.locator("#part-cost tbody tr").first.locator("td")
        row.last.scroll_into_view_if_needed()
        in_view(row.first, row.last)
        for address, evidence in (
            ("#misses", "[data-name=evidence]"),
            ("#episodes?verdict=miss", ".evidence li"),
        ):
            box = visit(study_run.folder, address).locator(evidence).first.bounding_box()
            assert 0 < box["x"] < box["x"] + box["width"] <= PHONE["width"]

    def test_an_address_names_the_same_episode_after_a_merge(self, visit, small_run, tmp_path):
        page = visit(rewritten(small_run), "#episodes")
        view(page, 3)
        address = page.evaluate("location.hash")
        other = run_of(
            [result(r.record, corpus=r.corpus) for r in small_run.results[::2]],
            tmp_path,
            run_id="other",
        )
        write_reports([other, small_run], tmp_path / "merged")
        shown = visit(tmp_path / "merged", address).inner_text("#view")
        assert ("m, attempt 3" in shown, "root term only" in shown.lower()) == (True, True)
        assert "does not have" in visit(tmp_path / "merged", "#episodes?episode=x").inner_text(
            "#view"
        )

    def test_the_grid_keeps_still_and_speaks(self, visit, study_run):
        page = visit(study_run.folder, "#episodes")
        page.set_viewport_size({"width": 1366, "height": 500})
        last = page.locator(SQUARES).last
        last.scroll_into_view_if_needed()
        in_view(page.locator(".grid thead th").last)
        before = last.bounding_box()
        last.dblclick()
        assert (last.bounding_box(), page.inner_text("#place")) == (before, "108 of 108")
        label = f"seizure · exact, {MODELS[2]}, attempt 3: wrong"
        assert last.get_attribute("aria-label").startswith(label)

    def test_a_question_has_its_total_and_two_attempts_side_by_side(self, visit, study_run):
        page = visit(study_run.folder, "#episodes")
        page.select_option("[name=sort]", "hardest")
        page.click(".grid tbody a")
        assert "kg-expand_neurological\n1/9 correct" in page.inner_text(".about")
        page.select_option("#right", label=f"{MODELS[2]}, attempt 2: no answer")
        page.reload()
        left, right = page.locator(".halves .outcome").all()
        assert (left.inner_text()[2:], right.inner_text()[2:]) == ("timeout", "no answer")
        assert left.bounding_box()["y"] == right.bounding_box()["y"]

    def test_a_phone_has_the_menu_and_sees_what_a_filter_leaves(self, visit, study_run):
        page = visit(study_run.folder)
        page.set_viewport_size(PHONE)
        for link in page.locator("nav a").all():
            in_view(link)
            link.click()
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        visit(study_run.folder, f"#episodes?model={MODELS[2]}&verdict=no_answer")
        in_view(*page.locator(SQUARES).all())

    def test_print_has_every_part_and_cuts_no_column(self, visit, study_run):
        page = visit(study_run.folder)
        page.set_viewport_size({"width": 680, "height": 900})  # A4, less its margins
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        edges = "all => all.map(each => each.getBoundingClientRect().right)"
        assert all(
            0 < edge <= 680
            for edge in page.eval_on_selector_all(f".table table, img, {SQUARES}", edges)
        )
        assert page.locator(SQUARES).count() == 108
