import json
from pathlib import Path

import pytest

from pytest_okn.core.table import XSD
from pytest_okn.core.table import Answer
from pytest_okn.core.table import Table
from pytest_okn.core.table import parse_term
from pytest_okn.kinds.rows.compare.strict import compare

CASES = json.loads(Path(__file__).with_name("scoring.json").read_text(encoding="utf-8"))
OBO = "http://purl.obolibrary.org/obo/"
DBR = "http://dbpedia.org/resource/"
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
        ("0.1", [0.1, 0.09995, 0.10005, 0.1000504], [0.0999499, 0.100051, -0.1, "nan", ""]),
        ("0.2", [0.1999], [0.199899]),
        (typed("2019", "decimal"), [2019, 2019.0, "2,019"], [2020, 2019.4]),
        ("2.02e3", [2020], [2019, 2021]),
        (typed("-4400.0", "float"), [-4400], [-4401, 4400]),
        ("6.02214e23", ["6.022e23"], ["6.03e23"]),
        ('"1.5E7"^^<http://dbpedia.org/datatype/usDollar>', [15000000], [15000001]),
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
        ("\"Crohn's 5' end\"", ["Crohn\u2019s 5\u2032 end"], ["Crohns 5 end"]),
        ('"\u201cHeroes\u201d"', ['"Heroes"', '"\\"Heroes\\""'], ["Heroes"]),
        ("42", [typed("42", "int"), '"42"^^xsd:integer', "'42'"], [typed("43", "int"), '"42']),
        ("false", [typed("0", "integer"), typed("false", "boolean"), 0.0], [typed("1", "int")]),
        ('"Rom"@de', ['"Rom"@DE', '"Rom"', '"""Rom"""', '"R\\u006Fm"'], ['"Rom"@sv', "Rom@de"]),
        ('"Rom"', ['"Rom"@de', typed("Rom", "string")], ["<Rom>", '"Rom" and "Rom"']),
        ('"5"^^<http://example.org/km>', ["5", '"5"^^ex:km'], ['"5"^^<http://example.org/mile>']),
        (typed("http://example.org/a", "anyURI"), ["<http://example.org/a>"], ["a"]),
        (
            typed("2020-03-01T10:00:00Z", "dateTime"),
            [
                "2020-03-01T10:00:00+00:00",
                "2020-03-01T10:00:00.000Z",
                "2020-03-01T05:00-0500",
                "2020-02-29T24:00:00-10:00",
                "2020-03-01 10:00:00 UTC",
                "2020-03-01 10:00",
                typed("2020-03-01T12:00:00+02:00", "dateTime"),
            ],
            ["2020-03-01", "2020-03-01T10:00:00+02:00", "2020-03-01T10:00:00.001Z", 2020, ""],
        ),
        (typed("2020-03-01T10:00:00", "dateTime"), ["2020-03-01T10:00:00Z"], ["2020-03-01T09:00Z"]),
        (
            typed("1931-05-04T00:00:00+02:00", "dateTime"),
            ["1931-05-04", "+1931-05-03T22:00:00Z", "4 May 1931", "May 4, 1931", "1931/5/4"],
            ["1931-05-03", "1931-04-05", "04/05/1931", "1931-05", 1931],
        ),
        (typed("1931-05-04", "date"), ["1931-05-04T00:00:00Z"], ["1931-05-04T00:00:01Z"]),
        (typed("-0044-03-15", "date"), ["-044-03-15", "-44-03-15T00:00:00Z"], ["0044-03-15"]),
        (typed("-13798000000-01-01T00:00:00Z", "dateTime"), ["-13798000000-01-01"], ["0001-01-01"]),
        (typed("1931-02-30", "date"), ["1931-02-30"], ["1931-03-02", "1931-02-31"]),
        ('"2020-03-01T00:00:00Z"', ["2020-03-01T00:00:00Z"], ["2020-03-01"]),
        (typed("1931+02:00", "gYear"), [1931, 1931.0, "1931-01-01"], [1932, "1931-05-04", 19310]),
        (typed("-0044", "gYear"), [-44, "\u221244"], [44]),
        (typed("1931-01-01T00:00:00+02:00", "gYear"), [1931], [1930]),
        (typed("1931-05Z", "gYearMonth"), ["1931-05"], ["1931-06", 1931]),
        (typed("--05-04", "gMonthDay"), ["--05-04Z"], ["--04-05"]),
        (typed("23:30:00-01:00", "time"), ["00:30:00Z", "23:30"], ["23:30:00Z", "00:30"]),
        (typed("PT90M", "duration"), ["PT1H30M", "PT5400.0S"], ["P90M", "-PT90M", 90]),
        (typed("P1Y", "yearMonthDuration"), ["P12M"], ["P365D"]),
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
        ("<http://example.org/a#b%20c>", ["b c", "ex:b%20c"], ["B c", "a", "http://e.org/b c"]),
        (
            "<http://example.org/patient/1>",
            ["https://www.Example.org/patient/1", 1, "patient/1", "patient:1", "ex:1", "cid:1"],
            ["http://example.org/doctor/1", "http://example.com/patient/1", "urn:1", "HGNC:1"],
        ),
        ("<http://example.org/gene/7157>", ["NCBIGene:7157"], [TP53, "OMIM:7157"]),
        ("<http://example.org/HP_0000001>", ["hpo:0000001"], [f"{OBO}HP_0000001", "GO:0000001"]),
        ("<urn:isbn:123>", [123, "isbn:123"], ["urn:issn:123"]),
        (
            "<http://example.org/resource/On/Off>",
            ["On/Off", "res:On/Off", "res:On\\/Off", "http://example.org/resource/On%2FOff"],
            ["http://example.org/resource/Off", "res:Off", "On"],
        ),
        (
            f"<{DBR}AC/DC>",
            ["AC/DC", "dbr:AC/DC", "https://dbpedia.org/page/AC/DC"],
            ["DC", "dbr:DC", f"{DBR}DC", "http://de.dbpedia.org/resource/AC/DC"],
        ),
        (
            f"<{DBR}City>",
            ["res:City"],
            ["dbo:City", "http://dbpedia.org/ontology/City", "dbc:City", "Category:City"],
        ),
        (
            f"<{DBR}Category:U2>",
            ["dbc:U2", "dbr:Category:U2", "Category:U2"],
            ["dbr:U2", f"{DBR}U2"],
        ),
        (f"<{DBR}Zoë\u2019s_(film)>", [f"{DBR}Zo%C3%AB%E2%80%99s_%28film%29"], [f"{DBR}Zoë"]),
        (
            "<http://www.wikidata.org/entity/Q42>",
            ["Q42", "wd:Q42", "https://www.wikidata.org/wiki/Q42"],
            [42, "wd:P42", "http://example.org/entity/Q42", "https://en.wikipedia.org/wiki/Q42"],
        ),
        (
            "<http://purl.uniprot.org/uniprot/P04637>",
            ["UniProtKB:P04637", "https://www.uniprot.org/uniprotkb/P04637/entry"],
            ["http://purl.uniprot.org/uniprot/P04638"],
        ),
        ("<http://purl.uniprot.org/core/Protein>", ["up:Protein"], ["up:Gene"]),
        ("<http://purl.org/dc/terms/title>", ["dct:title", "dc:title"], ["foaf:title"]),
        (
            "<http://identifiers.org/chembl.compound/CHEMBL25>",
            ["ChEMBL:CHEMBL25"],
            ["PDB:CHEMBL25"],
        ),
        ("<https://www.rhea-db.org/rhea/10000>", ["http://rdf.rhea-db.org/10000"], ["HMDB:10000"]),
        (
            "<http://example.org/order/17>",
            [
                "ftp://example.org/order/17",
                "www.example.org/order/17",
                "orders:17",
                "exord:17",
                "item:17",
            ],
            ["invoice:17", "ex:invoice/17", "example.org/invoice/17"],
        ),
        (f"<{DBR}C%23>", ["C#", "dbr:C%23", f"{DBR}C#"], ["C", "dbr:C", f"{DBR}C"]),
        ("<http://example.org/a%2Fb>", ["a/b", "ex:a%2Fb"], ["b", "ex:b"]),
        ("<http://example.org/Person>", ["schema:Person"], ["foaf:Person"]),
        (
            "<https://omim.org/entry/123456>",
            ["http://purl.uniprot.org/mim/123456"],
            ["PMID:123456"],
        ),
        ('"a\\r\\nb"', ["a\r\nb", "a\nb"], ["a b"]),
        (
            '"5"^^<http://example.org/km>',
            ['"5"^^http://example.org/km'],
            ['"5"^^http://example.org/m'],
        ),
        (
            typed("2020-09-01T10:00:00Z", "dateTime"),
            ["20200901T100000Z", "2020-09-01T12+02"],
            ["20200901"],
        ),
        (
            typed("2020-09-01", "date"),
            ["Sept. 1st, 2020", "1st September 2020", "01-Sep-2020", "20200901"],
            ["September 2020", "9 January 2020"],
        ),
        (
            typed("2020-01", "gYearMonth"),
            ["January 2020", "2020-01-01"],
            ["2020-01-02", "1 January 2021"],
        ),
        (typed("1931-05-14", "date"), ["14/05/1931", "5/14/1931", "14.5.1931 0:00"], ["14/05/31"]),
        (typed("P14D", "duration"), ["P2W", "2 weeks", "14 days, 0:00:00"], ["P14W", "14"]),
        (
            typed("PT90M", "duration"),
            ["PT1.5H", "1:30:00", "90 minutes", "1 hour and 30 min", "1.5h"],
            ["1:30", "90 months", "90 s", "about 90 minutes", "90 minutes ago", "PT1..5H", ""],
        ),
        (typed("P18M", "duration"), ["1.5 years", "1 year, 6 months"], ["18 minutes"]),
        (typed("P0D", "duration"), ["0 days"], ["", "0.5 months"]),
        (typed("00:30:00", "time"), ["12:30 AM", "12:30:00 a.m."], ["12:30 PM", "0:30 pm"]),
        (
            typed("2020-03-21T22:00:00Z", "dateTime"),
            [
                "3/21/2020 10:00:00 PM",
                "Sat, 21 Mar 2020 23:00:00 +0100",
                "March 21, 2020 at 10 pm UTC",
                "21st of March 2020, 22:00",
                "2020.03.21 22:00",
            ],
            ["3/21/2020 10:00 AM", "March 21, 2020", "21 March 2020 22:00 EST"],
        ),
        (
            typed("1931", "gYear"),
            ["1931-01-01 00:00:00", "1931-01-01T00:00:00.000Z"],
            ["1931-01-01 00:00:01"],
        ),
        (typed("20190100", "float"), [20190100, 20190101], [20190102, 20190000, "1e300"]),
        (typed("20190100", "double"), [20190100], [20190101]),
        ("<urn:x:patient:1>", ["patient:1", "ex:1", 1], ["doctor:1", "urn:x:doctor:1"]),
        ("<https://www.openstreetmap.org/node/1>", ["osmnode:1"], ["osmway:1", "way/1"]),
        ("<https://www.openstreetmap.org/relation/1>", ["osmrel:1"], ["osmnode:1", "node:1"]),
        ("<https://example.org/>", ["www.example.org"], ["example.com", "org"]),
        ("<http://example.org/a/>", ["http://example.org/a", "a"], ["", "/"]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_cell(term, matching, other):
    assert [cell for cell in matching + other if f1_of_column([term], [cell]) == 1] == matching


def test_a_name_that_fits_two_iris_names_neither():
    iris = ["http://identifiers.org/hgnc/5", "http://identifiers.org/ncbigene/5"]
    terms = [f"<{iri}>" for iri in iris]
    assert f1_of_column(terms, iris) == f1_of_column(terms, ["HGNC:5", "NCBIGene:5"]) == 1
    assert f1_of_column(terms, [5, "ex:5"]) == 0


def test_a_prefix_that_is_a_folder_in_the_key_stands_for_it():
    terms = [f"<http://example.org/{path}>" for path in ("doctor/1", "patient/1", "patient/2")]
    assert f1_of_column(terms, ["doctor:1", "patient:1", "patient:2"]) == 1
    assert f1_of_column(terms, ["doctor:2", "ex:1", 1]) == 0


def test_a_name_is_not_taken_for_the_end_of_one_with_a_slash():
    terms = [f"<http://example.org/resource/{name}>" for name in ("On/Off", "Off")]
    assert f1_of_column(terms, ["Off", "On/Off"]) == f1_of_column(terms, [":Off", ":On/Off"]) == 1


def test_one_fraction_gives_a_column_its_tolerance():
    assert f1_of_column(["2019.0", "7.354"], [2020, 7.355]) == 1
    assert f1_of_column(["2019.0", "UNDEF", typed("NaN", "double")], [2020, 1, 1]) == 0


def test_one_instant_in_two_time_zones_is_one_value():
    terms = [typed(f"2020-03-01T{time}", "dateTime") for time in ("10:00:00Z", "12:00:00+02:00")]
    assert f1_of_column(terms, ["2020-03-01T11:00:00+01:00"] * 2) == 1


def test_one_number_in_two_ontologies_is_not_a_shared_name():
    assert f1_of_column([f"<{OBO}HP_01>", f"<{OBO}GO_01>"], ["GO:01", "HP:01"]) == 1


def test_each_cell_of_a_mixed_column_keeps_its_own_rule():
    terms = ["7157", "7157.5", '"7157"', TP53, "UNDEF"]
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
    assert result.pairs == {0: 0}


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


@pytest.mark.parametrize(
    ("tolerance", "cell", "f1"),
    [
        (None, 47.62, 1),
        (0, 47.62, 0),
        (0, "47.60620950", 1),
        (1e-8, 47.6062, 0),
        (1e-8, 47.6062096, 1),
        (0.1, 50, 1),
        (0.1, 53, 0),
    ],
)
def test_a_tolerance_of_the_records_own(tolerance, cell, f1):
    key = Table(("v",), [(parse_term("47.6062095"),)])
    assert compare(key, Answer(columns=["x"], rows=[[cell]]), tolerance=tolerance).f1 == f1
