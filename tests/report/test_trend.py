import pytest
from playwright.sync_api import expect

from pytest_okn.cli import main
from pytest_okn.core.offer import Offer
from pytest_okn.core.tools import Tool
from pytest_okn.kinds.rows.grade import RowsResult
from pytest_okn.report.build import write_reports
from pytest_okn.report.trend.nights import in_words
from pytest_okn.report.trend.nights import marks
from pytest_okn.report.trend.nights import nights_of
from pytest_okn.report.trend.sections import trend_sections
from pytest_okn.runs.result import UpstreamFault
from support.constructed import result
from support.constructed import run_of
from support.constructed import save
from support.project import GRAPH
from support.project import QUESTION
from support.sections import tables
from support.sections import text

FAULT = UpstreamFault(tool="query", kind="unreachable", message="down")


def night(folder, day, missed="", *, resolved="v1", tool="old", key="k1", **fields):
    offer = Offer(tools=[Tool(name="query", description=tool, input_schema={})])
    fields = {"resolved_model": resolved, "offer": offer.hash, "server_s": 2.0} | fields
    results = [
        result(
            name,
            "wrong" if name in missed else "correct",
            attempt=attempt,
            rows_expected=2,
            question_text=f"What is {name}?",
            key_hash=key if name == "a" else "same",
            **{"cost_usd": 0.5, "cost_complete": True} | fields,
        )
        for name in "abc"
        for attempt in (1, 2, 3)
    ]
    info = {"offers": {offer.hash: offer}}
    return run_of(results, folder / str(day), run_id=str(day), day=day, info=info)


@pytest.fixture
def week(tmp_path):
    return [
        night(tmp_path, 1, "c"),
        night(tmp_path, 2, "c", tool="new", upstream=[FAULT]),
        night(tmp_path, 3, "bc", tool="new", resolved="v2"),
        night(tmp_path, 4, "bc", tool="new", resolved="v2", key="k2"),
    ]


def test_nights_are_in_order_of_time_with_what_changed(week):
    latest, _, changes, grid, every = tables(list(trend_sections(nights_of(week[::-1]))))
    assert latest == [
        [
            *("m", "0.33", "2026-01-03", "0.33", "0.33", "3/9", "2026-01-04"),
            "2026-01-03, when the model changed",
        ]
    ]
    assert changes == [
        ["2026-01-04", "data", "other rows for c/a"],
        ["2026-01-03", "model", "m: resolved model was v1; is now v2"],
        ["2026-01-02", "tools", 'tool `query`: description changed: "old", now "new"'],
    ]
    assert grid == [
        ["b", "0.00", "0.00", "1.00", "1.00", "2026-01-03", "What is b?"],
        ["c", "0.00", "0.00", "0.00", "0.00", "its first night", "What is c?"],
        ["a", "1.00†", "1.00", "1.00", "1.00", "-", "What is a?"],
    ]
    assert every[2] == ["2026-01-02", "m", "6/9", "0.67", "$4.50", "2.0 s", "9", "0", "tools", "2"]


def test_it_opens_with_the_model_that_fell_and_not_with_one_that_had_a_bad_night(tmp_path):
    runs = [
        together(night(tmp_path, 1), night(tmp_path, 1)),
        together(night(tmp_path, 2, "abc", key="k2"), night(tmp_path, 2, "bc", key="k2")),
        together(night(tmp_path, 3, key="k2"), night(tmp_path, 3, "bc", key="k2")),
        together(night(tmp_path, 4, key="k2"), night(tmp_path, 4, "bc", key="k2")),
    ]
    sections = list(trend_sections(nights_of(runs)))
    assert sections[0].blocks[0].lines == [
        "n has fallen by 0.67 (1.00 to 0.33) since 2026-01-02, when the data changed; "
        "it lost most on b and c."
    ]
    assert "2026-01-02 is the run 2; its report is not here." in text(sections[:1])
    latest, questions, *_ = tables(sections)
    assert [row[:3] for row in latest] == [["n", "0.67", "2026-01-02"], ["m", "-", "-"]]
    assert questions[0] == ["b", "What is b?", "n", "1.00", "0.00", "2026-01-02", "2"]


@pytest.mark.parametrize(
    ("query", "rows", "changed"), [("same", "r2", "D"), ("new", "r2", "K"), ("same", "r1", "K")]
)
def test_only_other_rows_from_the_same_query_are_a_change_of_data(tmp_path, query, rows, changed):
    runs = [
        night(tmp_path, 1, key_rows_hash="r1"),
        night(tmp_path, 2, key="k2", key_rows_hash=rows),
    ]
    for run, text_of_query in zip(runs, ["same", query], strict=True):
        for parts in run.info.manifest.plan.questions.values():
            parts["query"] = text_of_query
    assert marks(nights_of(runs)[1].changes) == changed


def test_a_key_that_went_empty_is_listed(project):
    runs = []
    for day, graph in enumerate([GRAPH, "", ""], 1):
        project.write("kg.trig", graph or "<urn:a> <urn:b> <urn:c> .")
        stored = project.drive("baseline:key", only="expand", out=project.path / str(day))
        results = [RowsResult(**each) for each in stored]
        runs.append(run_of(results, project.path / str(day), run_id=str(day), day=day))
    sections = {each.title: each for each in trend_sections(nights_of(runs))}
    assert tables([sections["Keys that went empty"]]) == [
        [["zoo-expand_birds", "2026-01-02", "yes", QUESTION]]
    ]
    assert tables([sections["What changed"]])[0][0][:2] == ["2026-01-02", "data"]
    assert "every episode of baseline:key was an error" in text([sections["Overview"]])


def test_a_cell_leads_to_that_nights_episodes(tmp_path, no_figures, visit):
    runs = [save(night(tmp_path / "a #1", day, "b" * (day - 1))) for day in (1, 2)]
    write_reports(runs[1:], runs[1].folder)
    (small := tmp_path / "small.json").write_bytes((runs[1].folder / "report.json").read_bytes())
    paths = [str(path) for path in (runs[0].folder, runs[1].folder, small)]
    assert main(["trend", *paths, f"--out={tmp_path / 'trend'}"]) == 0
    page = visit(tmp_path / "trend")
    _, kept, not_kept, *_ = page.locator(".shaded tbody tr").first.locator("td").all()
    assert not_kept.locator("a").count() == 0
    kept.locator("a").click()
    expect(page.locator("#count")).to_contain_text("3 of 9")
    assert page.title() == "Benchmark report: c, 2026-01-02"


@pytest.mark.parametrize(
    ("missed", "dropped"),
    [
        (["", "", "a", "a", "a", "ab", "a"], "2026-01-03, with no known change"),
        (["", "a", "ab"], "2026-01-02, with no known change; 2026-01-03, with no known change"),
        (["", "a", ""], "2026-01-02, with no known change; it did not last"),
    ],
)
def test_one_bad_night_does_not_hide_the_drop_that_lasted(tmp_path, missed, dropped):
    runs = [night(tmp_path, day, each) for day, each in enumerate(missed, 1)]
    assert tables(list(trend_sections(nights_of(runs))))[0][0][-1] == dropped


def test_a_night_that_lacks_something_hides_no_change_and_makes_none(tmp_path):
    silent = night(tmp_path, 2, resolved=None, offer=None, key=None)
    runs = [night(tmp_path, 1), silent, night(tmp_path, 3, resolved="v2", tool="new", key="k2")]
    assert [marks(each.changes) for each in nights_of(runs)] == ["", "", "MTD"]


def together(first, second):
    results = [*first.results, *(each.model_copy(update={"model": "n"}) for each in second.results)]
    day = int(first.info.manifest.run_id)
    info = {"offers": first.info.offers}
    return run_of(results, first.folder, run_id=str(day), day=day, info=info)


def test_a_drop_is_put_down_only_to_what_changed_for_that_model(tmp_path):
    runs = [
        together(night(tmp_path, 1), night(tmp_path, 1)),
        together(night(tmp_path, 2, "ab", resolved="v2"), night(tmp_path, 2, "ab")),
    ]
    assert [row[-1] for row in tables(list(trend_sections(nights_of(runs))))[0]] == [
        "2026-01-02, when the model changed",
        "2026-01-02, with no known change",
    ]


def test_a_model_that_sat_a_night_out_is_told_what_changed_meanwhile(tmp_path):
    runs = [
        night(tmp_path, 1),
        night(tmp_path, 2, tool="new", model="n"),
        night(tmp_path, 3, "ab", tool="new", upstream=[FAULT]),
    ]
    latest, _, changes, *_ = tables(list(trend_sections(nights_of(runs))))
    assert latest[0][-1].endswith("when the tools changed and 9 episodes met an upstream fault")
    assert ["2026-01-02", "model", "n: its first night"] in changes


def test_a_trait_that_a_model_gains_is_a_change(tmp_path):
    runs = [
        run_of([result()], tmp_path, run_id=str(day), day=day, models={"m": traits})
        for day, traits in enumerate([{}, {"effort": "high"}], 1)
    ]
    assert [how for _, how in in_words(nights_of(runs)[1].changes)] == [
        "m: effort was not set; is now high"
    ]


def test_a_rewritten_key_is_a_change_even_with_the_same_rows(tmp_path):
    runs = [night(tmp_path, 1), night(tmp_path, 2)]
    for run, query in zip(runs, "ab", strict=True):
        run.info.manifest.plan.questions["c/b"]["query"] = query
    assert [how for _, how in in_words(nights_of(runs)[1].changes)] == ["another query for c/b"]


def test_a_resumed_run_counts_once_and_a_partial_one_says_so(tmp_path):
    whole = night(tmp_path, 1)
    part = run_of(whole.results[:2], tmp_path / "part", run_id="1", unrun=whole.results[2:])
    assert [each.run for each in nights_of([whole, part])] == [whole]
    assert "Partial, so their scores" in text(trend_sections(nights_of([part])))


def test_unknown_times_and_costs_are_not_zero(tmp_path):
    run = night(tmp_path, 1, server_s=None, cost_usd=None, cost_complete=False)
    assert tables(list(trend_sections(nights_of([run]))))[-1][0][4:6] == ["unknown"] * 2


def test_the_command_needs_only_each_report_json(week, tmp_path, capsys, visit):
    for run in week:
        (save(run).folder / "run.json").unlink()
    out = tmp_path / "trend"
    assert main(["trend", *(str(run.folder) for run in week), f"--out={out}"]) == 0
    assert "when the model changed" in capsys.readouterr().out
    assert "| 2026-01-04 D | 2026-01-03 M | 2026-01-02 T |" in (out / "TREND.md").read_text()
    page = visit(out)
    assert page.eval_on_selector("img", "image => image.naturalWidth") > 0
    assert page.locator(".shaded tbody tr").count() == 3


def test_the_command_overwrites_only_a_trend(week, tmp_path, capsys, no_figures):
    folder = str(save(week[0]).folder)
    assert [main(["trend", folder, f"--out={tmp_path / 'trend'}"]) for _ in "12"] == [0, 0]
    assert main(["trend", folder, f"--out={folder}"]) == 2
    assert main(["trend", str(tmp_path / "nowhere")]) == 2
    assert "never overwritten" in capsys.readouterr().err


def test_the_command_takes_a_folder_of_runs_with_its_own_trend_among_them(
    week, tmp_path, capsys, no_figures
):
    for run in week:
        save(run)
    out = f"--out={tmp_path / 'trend'}"
    assert main(["trend", str(tmp_path), out]) == 0
    assert main(["trend", *map(str, tmp_path.iterdir()), out]) == 0
    assert capsys.readouterr().out.count("4 nights") == 2
    assert main(["trend", str(tmp_path / "trend"), out]) == 2
