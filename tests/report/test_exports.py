import csv
import io
import shutil
import subprocess

import pytest

from pytest_okn.core.episode import Spend
from pytest_okn.report.cells import one_for_each
from pytest_okn.report.cells import optional
from pytest_okn.report.cells import show_fraction
from pytest_okn.report.cells import show_interval
from pytest_okn.report.cells import show_number
from pytest_okn.report.cells import show_p
from pytest_okn.report.cells import show_score
from pytest_okn.report.cells import show_spend
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.exports import as_csv
from pytest_okn.report.exports import table_files
from pytest_okn.report.exports import with_named_tables
from pytest_okn.report.exports import with_short_names
from pytest_okn.report.latex import as_latex
from pytest_okn.report.statistics import Interval
from pytest_okn.report.wording import capped
from support.constructed import result


def cells(table):
    return list(csv.reader(io.StringIO(as_csv(table))))


def test_the_csv_has_the_values_behind_the_cells_at_full_precision():
    header = ["model", "correct", "score", "interval", "p", "cost"]
    known = [show_fraction(7, 36), show_score(2 / 3), show_interval(Interval(-0.123, 0.3))]
    unknown = [show_fraction(None, 36), show_score(None), show_interval(None).worded("none")]
    rows = [
        ["007", *known, show_p(1e-5), show_spend(Spend(usd=1200.504))],
        ["8", *unknown, show_p(None), show_spend(Spend())],
    ]
    first, *rest = cells(ReportTable(header, rows))
    assert first == cells(ReportTable(header, rows[1:]))[0]
    assert first[1:6] == ["correct", "correct, out of", "score", "interval, low", "interval, high"]
    assert first[6:] == ["p", "cost, dollars", "cost, is a lower bound"]
    assert rest == [
        ["007", "7", "36", str(2 / 3), "-0.123", "0.3", "1e-05", "1200.504", "true"],
        ["8", "", "36", "", "", "", "", "", ""],
    ]


def test_a_column_for_each_model_is_a_row_for_each_in_the_csv():
    def rows_for(*models):
        header = ["reason", *one_for_each("model", "misses", models)]
        cells = [show_fraction(n, 9) for n, _ in enumerate(models)]
        return as_csv(ReportTable(header, [["reversed", *cells]])).splitlines()

    heading = 'reason,model,misses,"misses, out of"'
    assert rows_for("a") == [heading, "reversed,a,0,9"]
    assert rows_for("b", "c") == [heading, "reversed,b,0,9", "reversed,c,1,9"]


def test_a_blank_optional_column_is_only_in_the_csv():
    table = ReportTable(["model", optional("errors")], [["a", show_number(0)]])
    assert (cells(table), "errors" in as_latex(table)) == ([["model", "errors"], ["a", "0"]], False)


def test_a_formula_stays_text_in_a_cell_and_in_a_heading():
    assert cells(ReportTable(["=A1", "@b"], [["+cmd", "-1+1"]])) == [
        ["'=A1", "'@b"],
        ["'+cmd", "'-1+1"],
    ]


def test_text_stays_text_in_latex():
    table = ReportTable(
        ["a_b", "n"], [[r"[x] \input{y} 5% & #1 $~^ <|> --z", show_spend(Spend(usd=1))]]
    )
    assert as_latex(table).splitlines()[1:] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"a\_b & n \\",
        r"\midrule",
        r"{[}x{]} \textbackslash{}input\{y\} 5\% \& \#1 \$\textasciitilde{}\textasciicircum{} "
        r"\textless{}\textbar{}\textgreater{} -{}-z & $\geq$ \$1.00 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_a_saved_table_has_a_systems_short_name_except_under_methods():
    a, ab = "answers:runs/a.json", "answers:runs/a.json.b.json"
    table = ReportTable(["model", ab], [[f"{a} (no hint)", f"0.50 ({a}, {ab})"]], "t")
    sections = [Section("", [table]), Section("", [table], part="methods")]
    short, full = with_short_names(sections, [result(model=a), result(model=ab)])
    assert cells(short.blocks[0]) == [["model", "a.json.b"], ["a (no hint)", "0.50 (a, a.json.b)"]]
    assert full.blocks == [table]


def test_tables_fit_an_articles_page_under_pdflatex(tmp_path):
    if not shutil.which("pdflatex") or subprocess.run(["kpsewhich", "booktabs.sty"]).returncode:
        pytest.skip("needs Debian's texlive-latex-base and texlive-latex-recommended")
    models = [f"Some-Maker/Large-MODEL-{n} (no hint)" for n in range(9)]
    interval = show_interval(Interval(-0.123, 0.3), "+")
    sentence = f"it has <http://example.org/{'Long' * 30}> where the key has β-thalassemia"
    letters = "".join(map(chr, range(0xA1, 0x180)))
    tables = [
        ReportTable(["model", "marks"], [["m", "✓ × ∅ ◷ ↑ 北 é"]]),
        ReportTable(["reason", *models], [["constraint dropped", *[show_number(10)] * 9]] * 5),
        ReportTable(["model", *["95% interval"] * 6], [[m, *[interval] * 6] for m in models]),
        ReportTable(["model", "evidence", "letters"], [[models[0], sentence, letters]]),
    ]
    floats = "".join(rf"\begin{{table}}{as_latex(each)}\end{{table}}" for each in tables)
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(rf"{start}{floats}\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert [word for word in ("Overfull", "too large") if word in done.stdout] == [], done.stdout


def test_a_capped_table_is_saved_whole_and_names_never_clash():
    long = capped(ReportTable(["n"], [[str(n)] for n in range(100)]), "elsewhere")
    files = table_files(
        with_named_tables([Section("The Model's", [*long, ReportTable(["x"], [])])])
    )
    assert list(files)[::2] == ["the-models.csv", "the-models-2.csv"]
    assert len(files["the-models.csv"].splitlines()) == 101


def test_a_secret_is_hidden_before_latex_can_disguise_it(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made_up_key_1")
    files = table_files([Section("", [ReportTable(["error"], [["bad made_up_key_1"]], "t")])])
    assert ["made" in text for text in files.values()] == [False, False]
