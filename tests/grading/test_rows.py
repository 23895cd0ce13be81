import json
from pathlib import Path

import pytest

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.core.table import parse_term
from pytest_okn.grading.rows import compare

CASES = json.loads(Path(__file__).with_name("scoring.json").read_text(encoding="utf-8"))
OBO = "http://purl.obolibrary.org/obo/"
TP53 = "<http://www.ncbi.nlm.nih.gov/gene/7157>"


def key_of(columns, rows):
    return Table(tuple(columns), [tuple(map(parse_term, row)) for row in rows])


def f1_of_column(terms, cells):
    key = key_of(["v"], [[term] for term in terms])
    return compare(key, Answer(columns=["x"], rows=[[cell] for cell in cells])).f1


def typed(text, datatype):
    return f'"{text}"^^<{XSD}{datatype}>'


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_worked_example(case):
    result = compare(key_of(**case["key"]), Answer(**case["answer"]))
    assert result.f1 == pytest.approx(case["f1"], abs=1e-6)
    assert (result.diagnostic is None) == (case["f1"] == 1)


@pytest.mark.parametrize(
    ("term", "matching", "other"),
    [
        ("12", [12, 12.0, "+12", "012", "1.2e1", " 12 "], [12.001, "1_2", "12%", "1,2", None]),
        ("1", ["1.0"], [True, "true"]),
        ("102", [102], ["10²"]),
        (typed("1409", "int"), ["1,409", "1 409", "1\u202f409"], ["1.409", "14,09"]),
        (str(2**53 + 1), [2**53 + 1, f"{2**53 + 1}.0"], [2**53, float(2**53)]),
        ("1" + "0" * 5000, ["1e5000"], ["1" + "0" * 4999 + "1"]),
        ("1.0", [1, 0.9995, 1.0005, 1.000504], [0.999499, 1.00051, -1, "nan", ""]),
        ("2000.0", [1999], [1998.99]),
        ("-2.5", ["−2.5", "-\uff12.\uff15", -2.501], [2.5]),
        ("0.0", [0, "-0.0", "0e9"], [1e-300, "1e-400", "", False]),
        ("-1409", ["(1,409)", "(1409.0)", "1409-", "\u22121409"], ["(-1409)", "1409", "(1409"]),
        ("1.5e-7", ["1.5 × 10^-7", "1.5×10⁻⁷", "0.00000015"], [0, "1.5e-8"]),
        ("1.0e-400", ["1.0002e-400"], ["2e-400", 0, "-1e-400"]),
        ("1.0e-9999", ["10e-10000"], [0, "1e999999999999999999999"]),
        (typed("NaN", "double"), ["NaN", "nan", float("nan")], ["INF", 0, None]),
        (typed("INF", "double"), ["Infinity", float("inf")], ["-INF", "NaN", "1e999"]),
        (typed("n/a", "decimal"), ["n/a"], [0, "NaN"]),
        ("true", [True, "True", "yes", 1], [False, "no", 2, None]),
        (typed("0", "boolean"), [False, "false"], [True, ""]),
        ('"1001"', [1001, "1001"], [1001.0, "1,001", "01001"]),
        ('"2.5"', [2.5], [2.5001, "2.50"]),
        ('"true"', [True], ["True", 1]),
        ('"Sjögren"@de', ["Sjo\u0308gren"], ["Sjogren", "sjögren"]),
        ('"type 1 IL-6"', ["type\xa01 IL\u20116"], ["type  1 IL-6"]),
        ("UNDEF", [None, "", " "], ["null", 0, "UNDEF"]),
        ('""', [None], [False]),
        ("_:e17", ["e17", "_:other", "b0", "8f" * 16], ["INS", "", "http://example.org/a"]),
        (
            TP53,
            [
                TP53,
                7157,
                "NCBIGene:7157",
                "entrez:7157",
                "ncbi:7157",
                "https://www.ncbi.nlm.nih.gov/gene/7157/",
                "<https://identifiers.org/ncbigene:7157>",
                "https://pubchem.ncbi.nlm.nih.gov/rest/rdf/gene/GID7157",
            ],
            [157, "07157", "OMIM:7157", "http://identifiers.org/hgnc/7157", f"{OBO}DOID_7157", ""],
        ),
        (
            f"<{OBO}MONDO_0004995>",
            [
                "MONDO_0004995",
                "mondo:0004995",
                "obo:MONDO_0004995",
                "https://identifiers.org/MONDO:0004995",
                "https://monarchinitiative.org/MONDO%3A0004995",
            ],
            ["0004995", "MONDO:4995", "HP_0004995", f"{OBO}HP_0004995", "HP:MONDO_0004995"],
        ),
        (f"<{OBO}OBCI_1000008>", ["OBCI:1000008"], ["OBI:1000008"]),
        ("<http://www.orpha.net/ORDO/Orphanet_558>", ["ORPHA:558"], ["OMIM:558"]),
        ("<http://identifiers.org/hgnc/5>", ["HGNC:5", "hgnc:HGNC:5", 5], ["NCBIGene:5"]),
        ("<https://identifiers.org/aop/3>", ["aop:3"], ["https://identifiers.org/aop.events/3"]),
        ("<https://doi.org/10.1/ab>", ["doi:10.1/ab", "10.1/ab"], ["https://doi.org/10.2/ab"]),
        ("<http://example.org/a#b%20c>", ["b c", "ex:b%20c", "http://e.org/b c"], ["B c", "a"]),
        ("<http://example.org/a/>", ["http://example.org/a", "a"], ["", "/"]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_cell(term, matching, other):
    assert [cell for cell in matching + other if f1_of_column([term], [cell]) == 1] == matching


def test_iris_that_share_a_local_name_match_only_in_full():
    iris = ["http://identifiers.org/hgnc/5", "http://identifiers.org/ncbigene/5"]
    terms = [f"<{iri}>" for iri in iris]
    assert f1_of_column(terms, iris) == 1
    assert f1_of_column(terms, ["HGNC:5", 5]) == 0


def test_one_number_in_two_ontologies_is_not_a_shared_name():
    assert f1_of_column([f"<{OBO}HP_01>", f"<{OBO}GO_01>"], ["GO:01", "HP:01"]) == 1


def test_each_cell_of_a_mixed_column_keeps_its_own_rule():
    terms = ["7157", "7157.0", '"7157"', TP53, "UNDEF"]
    assert f1_of_column(terms, [7157, 7157, 7157, 7157, None]) == 1
    assert f1_of_column(terms, [7157, 7158, "7157.0", "NCBIGene:7157", ""]) == 1
    assert f1_of_column(terms, [7158, 7158, 7158, 7158, None]) == 0.4


def test_matching_is_maximal_over_two_decimal_columns():
    key = key_of("ab", [["1.0000", "5.000"], ["1.0001", "5.004"]])
    answer = Answer(columns=["a", "b"], rows=[[1.0, 5.002], [1.0002, 4.999]])
    assert compare(key, answer).f1 == 1


def test_many_equal_rows_are_matched_by_number():
    terms = ["1.0004"] * 3000 + ["1.0011"] * 2000
    assert f1_of_column(terms, [1.0007] * 1500 + [1.0] * 3500) == 0.9


def test_columns_with_one_name_pair_among_themselves():
    key = key_of("aab", [['"x"', '"y"', '"z"']])
    assert compare(key, Answer(columns=list("baa"), rows=[["z", "y", "x"]])).f1 == 1
    assert compare(key, Answer(columns=list("baa"), rows=[["x", "y", "z"]])).f1 == 0


def test_the_comparison_lists_rows_and_pairing():
    key = key_of("gn", [['"A"', "1"], ['"B"', "2"], ['"C"', "3"]])
    result = compare(key, Answer(columns=["x", "y"], rows=[[1, "A"], [9, "B"]]))
    assert (result.f1, result.precision, result.recall) == (0.4, 0.5, 1 / 3)
    assert (result.missing, result.extra) == (key.rows[1:], [[9, "B"]])
    assert result.pairing == ((0, 1), (1, 0))


@pytest.mark.parametrize(("key_rows", "answer_rows", "f1"), [(0, 0, 1), (0, 1, 0), (1, 0, 0)])
def test_empty_tables(key_rows, answer_rows, f1):
    result = compare(
        key_of("ab", [["1", "2"]] * key_rows), Answer(columns=["a"], rows=[[1]] * answer_rows)
    )
    assert (result.f1, result.precision, result.recall) == (f1, f1, f1)


@pytest.mark.parametrize(
    ("columns", "rows", "diagnostic"),
    [
        (
            "xyz",
            [[1, "ok", "A"], [2, "ok", "B"]],
            "3 columns returned, 2 in the key; 2 align and alone would score 1.00; extra: 'y'",
        ),
        (
            "x",
            [["A"]],
            "1 column returned, 2 in the key; 1 aligns and alone would score 0.67; not found: 'n'",
        ),
        ("x", [["Z"]], "1 column returned, 2 in the key; none aligns"),
        (
            "xy",
            [["A", 7], ["B", 8]],
            "no value matches in the key's 'n'; the other columns alone would score 1.00",
        ),
        (
            "xy",
            [["A", 1], ["B", 8]],
            "1 row wrong only in the key's 'n'; without that column it would score 1.00",
        ),
        (
            "xy",
            [["A", 2], ["B", 1]],
            "the columns align, but their values are combined otherwise: see 'g', 'n'",
        ),
        (
            "ng",
            [["A", 1], ["B", 2]],
            "columns pair by name; paired by their values they would score 1.00",
        ),
        (
            "xy",
            [["A", 1], ["B", 2], ["B", 2]],
            "the columns align; every unexpected row repeats a right one",
        ),
        ("A1", [["B", 2]], "the column names are a row of the key: the header may be missing"),
        (
            "xy",
            [["g", "n"], ["A", 1], ["B", 2]],
            "the first row holds the key's column names: a title may stand above the header",
        ),
        (
            "xy",
            [["A", 1], ["B", 2], ["Total", 3]],
            "the last row is a total, which the key does not have",
        ),
        ("xy", [["A", 1]], "the columns align; the difference is in the rows"),
    ],
)
def test_diagnostic(columns, rows, diagnostic):
    key = key_of("gn", [['"A"', "1"], ['"B"', "2"]])
    assert compare(key, Answer(columns=list(columns), rows=rows)).diagnostic == diagnostic
