import csv
import io

from pytest_okn.core.episode import Spend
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
from pytest_okn.report.exports import as_latex
from pytest_okn.report.exports import table_files
from pytest_okn.report.exports import with_named_tables
from pytest_okn.report.statistics import Interval
from pytest_okn.report.wording import capped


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
