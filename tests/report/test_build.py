import csv
import io
import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pytest_okn.cli import main
from pytest_okn.report import build
from pytest_okn.report import figures
from pytest_okn.report.arrangement import MARKS
from pytest_okn.report.build import write_reports
from pytest_okn.report.document import Code
from pytest_okn.report.document import Items
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.markdown import render_markdown
from pytest_okn.report.run import load_run
from pytest_okn.util.text import printable
from support.constructed import result
from support.constructed import run_of
from support.constructed import save
from support.sections import OUTPUTS
from support.seeded import seeded

TEXT_FILES = ("SUMMARY.md", "QUESTIONS.md", "episodes.csv", "index.html")
MARKUP = st.text("a1 _*`|\\<>[]()!#&;~$-+.=:\n\r\t\x1b", min_size=1).filter(str.strip)


def rows_of_csv(folder):
    return list(csv.DictReader(io.StringIO((folder / "episodes.csv").read_text())))


def fail(*arguments):
    raise RuntimeError("out of ink")


@seeded
@given(MARKUP)
def test_any_text_stays_text_in_markdown(words):
    blocks = [Paragraph(words), Items([words]), ReportTable([words], [[words]]), Code(words)]
    page = render_markdown(words, [Section(words, blocks)])
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(page)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    shown = ["".join(child.content for child in children) for children in inline]
    assert shown == [printable(" ".join(words.split()))] * 6
    assert [token.content for token in tokens if token.type == "fence"] == [printable(words) + "\n"]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@a", "\t=1", "\r=1"])
def test_a_formula_stays_text_in_the_csv(tmp_path, no_figures, name):
    write_reports([run_of([result(model=name)], tmp_path)], tmp_path)
    assert rows_of_csv(tmp_path)[0]["model"][0] in "'\\"


def test_awkward_names_reach_no_terminal_and_break_no_figure(tmp_path):
    names = ["_$\\frac{$ \x1b[2J\u202e漢\ud800", "$x^$" * 40]
    cause = {"id": "$$", "name": names[0]}
    results = [result(r, model=name, server_s=1) for name in names for r in ("a$_^$", "b")]
    results.append(result("$c", "wrong", cause=cause, message=names[0]))
    short = write_reports([run_of(results, tmp_path)], tmp_path)
    assert short == printable(short)
    assert "Missing from this report" not in short
    assert len(list(tmp_path.glob("figures/*"))) == 8


def test_the_csv_has_a_row_for_each_episode_and_unknown_is_empty(study_run):
    rows = rows_of_csv(study_run.folder)
    (killed,) = (row for row in rows if row["verdict"] == "timeout")
    assert len(rows) == 108
    assert (killed["cost_usd"], killed["time_complete"], killed["score"]) == ("", "false", "0.0")


def test_questions_are_read_one_by_one(study_run):
    questions = (study_run.folder / "QUESTIONS.md").read_text().split("\n## ")
    (part,) = (each for each in questions if each.startswith("ontology/kg-exact_autoimmune"))
    assert "| constructed-medium | ✓ B × | 1/3 | 0.40 |" in part
    assert "constructed-medium, attempt 2: wrong, F1 0.20: same rows as control B" in part


def test_the_same_run_always_gives_the_same_bytes(study_run, tmp_path):
    copy = tmp_path / "elsewhere"
    shutil.copytree(study_run.folder, copy, ignore=shutil.ignore_patterns(*OUTPUTS))
    write_reports([load_run(copy)], copy)
    made = [*copy.glob("figures/*"), *copy.glob("tables/*")]
    names = [*TEXT_FILES, *(str(path.relative_to(copy)) for path in made)]
    assert {"figures/scores.svg", "tables/results.tex"} < set(names)
    for name in names:
        assert (copy / name).read_bytes() == (study_run.folder / name).read_bytes(), name


@pytest.mark.parametrize(
    ("module", "name", "said", "lost"),
    [
        (figures, "save_figure", "The figure grid failed", None),
        (build, "kind_named", "The section on particulars failed", None),
        (build, "save_tables", "Saving the tables failed", None),
        (build, "render_page", "index.html failed", "index.html"),
        (build, "render_csv", "episodes.csv failed", "episodes.csv"),
    ],
)
def test_a_failure_is_said_and_loses_nothing_else(
    tmp_path, monkeypatch, no_figures, module, name, said, lost
):
    run = save(run_of([result()], tmp_path))
    write_reports([run], tmp_path)
    monkeypatch.setattr(module, name, fail)
    assert f"{said}: RuntimeError: out of ink" in write_reports([run], tmp_path)
    assert [file for file in TEXT_FILES if not (tmp_path / file).exists()] == [lost] * bool(lost)
    assert said in (tmp_path / "SUMMARY.md").read_text()
    assert load_run(tmp_path).results == run.results
    assert main(["report", str(tmp_path)]) == 1


@pytest.mark.parametrize("results", [[], [result(verdict="error")]])
def test_a_run_with_no_grade_is_reported_as_partial(tmp_path, results):
    short = write_reports([run_of(results, tmp_path, unrun=[result("later")])], tmp_path)
    assert f"Partial: {len(results)} of {len(results) + 1} planned episodes: 0 graded" in short
    assert "Missing from this report" not in short
    for name in ("SUMMARY.md", "QUESTIONS.md", "index.html"):
        assert "(partial)" in (tmp_path / name).read_text()


def test_kinds_are_never_pooled(tmp_path, no_figures):
    results = [
        result("a"),
        result("b", "timeout", kind="rdf"),
        result("c", "timeout", kind="prose"),
    ]
    write_reports([run_of(results, tmp_path)], tmp_path)
    summary = (tmp_path / "SUMMARY.md").read_text()
    for title, cell in (("", "1/1"), (": rdf records", "0/1"), (": prose records", "0/1")):
        assert f"| m | {cell} |" in summary.partition(f"## Results{title}\n")[2].partition("##")[0]
    assert "m (prose)" in (tmp_path / "tables/time-and-cost.csv").read_text()
    assert [row["kind"] for row in rows_of_csv(tmp_path)] == ["rows", "rdf", "prose"]


@pytest.mark.parametrize(("questions", "attempts"), [(20, 1), (70, 3), (200, 7)])
def test_the_grid_has_every_attempt_once_and_inside_it(questions, attempts):
    from matplotlib.figure import Figure

    results = [result(f"q{n}", attempt=a) for n in range(questions) for a in range(attempts)]
    ((figure,),) = (section.blocks for section in build.grid("rows", results))
    figure.draw(drawing := Figure(figure.inches))
    (axes,) = drawing.axes
    squares = axes.transData.transform(axes.lines[0].get_xydata())
    assert len({(x, y) for x, y in squares if axes.bbox.contains(x, y)}) == len(results)
    assert all(drawing.bbox.contains(*corner) for corner in axes.get_tightbbox().corners())


def test_the_grid_puts_each_mark_by_its_question_and_model():
    from matplotlib.figure import Figure

    results = [result("q2", "timeout", model="b"), result("q10", model="a")]
    ((figure,),) = (section.blocks for section in build.grid("rows", results))
    figure.draw(drawing := Figure(figure.inches))
    (axes,) = drawing.axes
    models = {text.get_position()[0]: text.get_text() for text in axes.texts if text.get_rotation()}
    questions = {text.get_position()[1]: text.get_text() for text in axes.texts}
    fills = {
        (models[x], questions[y]): squares.get_color()
        for squares in axes.lines[::2]
        for x, y in squares.get_xydata()
    }
    assert fills == {
        ("a  1/1", "q10"): MARKS["correct"].fill,
        ("b  0/1", "q2"): MARKS["timeout"].fill,
    }
    assert [text.get_text() for text in axes.get_legend().texts] == ["correct", "timeout"]


class TestCommand:
    @pytest.fixture(autouse=True)
    def _two_runs(self, tmp_path, monkeypatch, no_figures):
        monkeypatch.chdir(tmp_path)
        for name in "ab":
            save(run_of([result(model=name)], tmp_path / name, run_id=name))

    def test_several_runs_go_to_a_new_folder(self, tmp_path, capsys):
        assert main(["report", "a", "b/report.json"]) == 0
        (folder,) = tmp_path.glob("reports/*")
        assert [row["model"] for row in rows_of_csv(folder)] == ["a", "b"]
        assert f"Report: reports/{folder.name}" in capsys.readouterr().out
        assert not list(tmp_path.glob("[ab]/SUMMARY.md"))

    @pytest.mark.parametrize("arguments", ["a", "a/report.json", "a --out ./a/"])
    def test_one_run_goes_to_its_own_folder(self, tmp_path, arguments):
        assert main(["report", *arguments.split()]) == 0
        assert len(rows_of_csv(tmp_path / "a")) == 1

    def test_an_earlier_report_is_replaced(self, tmp_path):
        for runs in (["a"], ["a", "b"]):
            assert main(["report", *runs, "--out", "paper/tables"]) == 0
        assert len(rows_of_csv(tmp_path / "paper/tables")) == 2

    @pytest.mark.parametrize(
        "arguments", ["a --out b", "a b --out a", "a --out site", "a --out site/index.html"]
    )
    def test_other_files_are_never_overwritten(self, tmp_path, capsys, arguments):
        (tmp_path / "site").mkdir()
        (tmp_path / "site/index.html").write_text("mine")
        assert main(["report", *arguments.split()]) == 2
        assert "--out: " in capsys.readouterr().err
        assert not list(tmp_path.rglob("SUMMARY.md"))

    def test_a_bad_run_is_named_and_nothing_is_written(self, tmp_path, capsys):
        (tmp_path / "b/report.json").write_text(json.dumps({"tests": []}))
        assert main(["report", "a", "b"]) == 2
        assert "b/report.json is not a pytest-okn report" in capsys.readouterr().err
        assert not (tmp_path / "reports").exists()


def test_the_summary_and_the_terminal_lead_with_what_happened(study_run, tmp_path, no_figures):
    short = write_reports([study_run], tmp_path)
    summary = (tmp_path / "SUMMARY.md").read_text()
    for titles in (re.findall("^## (.*)", summary, re.M), re.findall(r"(?:^|\n\n)(.*):\n", short)):
        assert titles == [
            *("Overview", "Results", "Whose fault the misses were"),
            *("Findings about the server", "Time and cost"),
        ]
    for text in (summary, short):
        assert len(text.split()) < 300
        assert "An expand question" not in text
        assert "index.html" in text.splitlines()[-1]
    page = (tmp_path / "index.html").read_text()
    assert all(words in page for words in ("An expand question", "Results by arm", "Who expanded"))
    assert (tmp_path / "tables/results-by-arm.csv").exists()


def test_the_title_has_the_corpus_the_date_and_the_label(tmp_path, no_figures):
    write_reports([run_of([result()], tmp_path, label="v2")], tmp_path)
    assert (tmp_path / "SUMMARY.md").read_text().startswith("# Benchmark report: c, 2026-01-01, v2")
    assert "<title>Benchmark report: c, 2026-01-01, v2<" in (tmp_path / "index.html").read_text()


def test_the_csv_ends_with_the_question_its_query_and_tokens(tmp_path, no_figures):
    fields = {"question_text": "Who?", "query": "ASK {\n}", "categories": ["a", "b"]}
    each = result(input_tokens=7, server_s=None, **fields)
    write_reports([run_of([each], tmp_path)], tmp_path)
    (row,) = rows_of_csv(tmp_path)
    assert list(row.items())[-10:] == [
        ("question", "Who?"),
        ("record_id", ""),
        ("categories", "a; b"),
        ("query", "ASK {\n}"),
        ("input_tokens", "7"),
        ("output_tokens", ""),
        ("cache_read_tokens", ""),
        ("cache_write_tokens", ""),
        ("waited_s", "0.0"),
        ("suspect", ""),
    ]
    assert row["server_s"] == ""
