import csv
import io

from pytest_okn.report.document import Section
from pytest_okn.report.document import Table
from pytest_okn.report.exports import as_csv
from pytest_okn.report.exports import as_latex
from pytest_okn.report.exports import table_files
from pytest_okn.report.exports import with_named_tables
from pytest_okn.report.wording import capped


def cells(table):
    return list(csv.reader(io.StringIO(as_csv(table))))


def test_the_csv_has_numbers_that_a_spreadsheet_cannot_misread():
    header = ["model", "correct", "gap", "interval", "cost", "time", "bound"]
    rows = [
        ["007", "7/36", "+0.12", "-0.10 to +0.30", "$1,200.50", "3.0 s", "≥ $1.00"],
        ["8", "-", "-0.50", "-", "unknown", "unknown", "$2.00"],
    ]
    first, *rest = cells(Table(header, rows))
    assert first[1:3] == ["correct", "correct, out of"]
    assert first[4:8] == ["interval, low", "interval, high", "cost, dollars", "time, seconds"]
    assert first[8:] == ["bound, dollars", "bound, is a lower bound"]
    assert rest == [
        ["007", "7", "36", "+0.12", "-0.10", "+0.30", "1200.50", "3.0", "1.00", "true"],
        ["8", "", "", "-0.50", "", "", "", "", "2.00", "false"],
    ]


def test_a_formula_stays_text_in_a_cell_and_in_a_heading():
    assert cells(Table(["=A1", "@b"], [["+cmd", "-1+1"]])) == [["'=A1", "'@b"], ["'+cmd", "'-1+1"]]


def test_text_stays_text_in_latex():
    table = Table(["a_b", "n"], [[r"[x] \input{y} 5% & #1 $~^ <|> --z", "≥ $1.00"]])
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
    long = capped(Table(["n"], [[str(n)] for n in range(100)]), "elsewhere")
    files = table_files(with_named_tables([Section("The Model's", [*long, Table(["x"], [])])]))
    assert list(files)[::2] == ["the-models.csv", "the-models-2.csv"]
    assert len(files["the-models.csv"].splitlines()) == 101


def test_a_secret_is_hidden_before_latex_can_disguise_it(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made_up_key_1")
    files = table_files([Section("", [Table(["error"], [["bad made_up_key_1"]], "t")])])
    assert ["made" in text for text in files.values()] == [False, False]
