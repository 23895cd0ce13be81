import re

import pytest


def listing(values):
    return f"SELECT ?v {{ VALUES ?v {{ {values} }} }}"


@pytest.mark.parametrize(
    "values",
    [
        "-122.4194 -122.4312 -122.4071 -122.4456",
        "48.858370 48.858371",  # the same, to six digits
        "5000.4 5001 7",
        " ".join(f"'{n}'^^<http://dbpedia.org/datatype/metre>" for n in (8848.86, 8850.5)),
        "1000.1 1000.3 5.5 80.2 UNDEF 7 'n/a'",
        " ".join(f"52.{n:03}" for n in range(50)),
    ],
)
def test_close_values_are_found_and_the_remedy_parts_them(check, values):
    finding = check.ask(listing(values)).finding()
    assert finding.rule == "close-values"
    header = re.search("`(.*)`", finding.remedy)[1]
    assert check.ask(listing(values), header=header).rules() == []


@pytest.mark.parametrize(
    "values",
    [
        "1.5 1.50 2.5",
        "20190 20191",
        "20190.0 20191e0",
        "0.3e0 0.30000000000000004e0",
        "'48.8583' '48.8584'",
        "1000.1 1000.3 " + " ".join(f"{n}.5" for n in range(30)),
    ],
)
def test_values_that_are_equal_exact_or_seldom_close(check, values):
    assert check.ask(listing(values)).rules() == []


def test_a_records_own_tolerance_can_be_too_wide(check):
    assert check.ask(listing("10.5 11.5"), header="#+ tolerance: 0.1").rules() == ["close-values"]
