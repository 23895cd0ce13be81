"""Each key and control, run on the invented federation, against rows worked out without SPARQL."""

import re
from functools import cache
from itertools import permutations

import pytest
from federation.corpus import CONTROLS
from federation.corpus import CORPORA
from federation.corpus import QUERIES
from federation.corpus import RECORDS
from federation.corpus import ROOT
from federation.corpus import named
from federation.expected import cross
from federation.expected import ontology
from federation.expected import single

from pytest_okn.graph.store import LocalStore
from pytest_okn.kinds.rows.compare.strict import compare

ANSWERS = single.ANSWERS | cross.ANSWERS | ontology.ANSWERS
CAPPED = [name for name, record in RECORDS.items() if "LIMIT" in record.query]
RENAMED = {
    "biomarkerkg_single": ("obo:OBCI_1000002", "obo:RO_0020327"),
    "biomarkerkg_cross": ("obo:OBCI_1000009", "obo:OBCI_100000009"),
    "ncipidkg_cross": ("ncipid:processType", "ncipid_old:processType"),
    "prokn_single": ("bl:participates_in", "obo:RO_0000056"),
}


@pytest.fixture(scope="module")
def select(invented_file):
    store = LocalStore([invented_file], "invented")
    yield cache(store.select)
    store.close()


def expected(name):
    if record := RECORDS.get(name):
        return ANSWERS[record.tier or name]("A" if record.arm == "exact" else None)
    owner, _, control = name.rpartition(".")
    return ANSWERS[owner](control)


def values(table):
    return [
        tuple(float(term.value) if term.datatype else term.value for term in row)
        for row in table.rows
    ]


@pytest.mark.parametrize("name", QUERIES)
def test_returns_the_rows_worked_out_from_the_facts(name, select):
    order = list if "ORDER BY" in QUERIES[name] else sorted
    rows = [
        tuple(str(cell) if isinstance(cell, str) else cell for cell in row)
        for row in expected(name)
    ]
    assert rows
    assert order(values(select(QUERIES[name]))) == order(rows)


@pytest.mark.parametrize("name", CAPPED)
def test_only_the_tie_break_decides_the_tenth_row(name):
    scores = expected(name).scores
    assert len(scores) > 10
    assert scores[9] == scores[10]


@pytest.mark.parametrize("name", [name for name in CAPPED if "?number" in QUERIES[name]])
def test_breaking_ties_by_text_would_pick_other_rows(name, select):
    by_text = QUERIES[name].replace("?number\nLIMIT", "STR(?number)\nLIMIT")
    assert set(select(by_text).rows) != set(select(QUERIES[name]).rows)


@pytest.mark.parametrize("name", RENAMED)
def test_both_spellings_of_a_renamed_predicate_add_to_the_answer(name, select):
    for spelling in RENAMED[name]:
        halved = select(QUERIES[name].replace("|".join(RENAMED[name]), spelling))
        assert halved.rows
        assert halved.rows != select(QUERIES[name]).rows


@pytest.mark.parametrize("name", [name for name, controls in CONTROLS.items() if controls])
def test_a_mistake_breaks_the_answer_in_a_way_of_its_own(name, select):
    mistakes = [control for control in CONTROLS[name] if not control.equivalent]
    for first, second in permutations([RECORDS[name], *mistakes], 2):
        f1 = compare(select(first.query), select(second.query).as_answer()).f1
        assert f1 <= 0.9, (first.path.name, second.path.name)


def test_the_one_equivalence_control_returns_the_key(select):
    equivalent = [each for controls in CONTROLS.values() for each in controls if each.equivalent]
    assert [control.path.stem for control in equivalent] == ["hormone-secretion.D"]
    assert select(equivalent[0].query) == select(QUERIES["pankgraph-expand_hormone-secretion"])


@pytest.mark.parametrize("name", named("-exact_"))
def test_control_a_is_the_exact_key(name, select):
    root_only = select(QUERIES[f"{RECORDS[name].tier}.A"])
    assert sorted(root_only.rows) == sorted(select(QUERIES[name]).rows)


@pytest.mark.parametrize("name", named("-expand_"))
def test_the_closure_is_stored_so_deleting_the_star_changes_nothing(name, select):
    one_hop, stars = re.subn(r"subClassOf\*", "subClassOf", QUERIES[name])
    assert stars == 1
    assert sorted(select(one_hop).rows) == sorted(select(QUERIES[name]).rows)


@pytest.fixture
def run(invented_file, pytester):
    arguments = [CORPORA, f"--okn-data={invented_file}", f"--rootdir={ROOT}", "-pno:cacheprovider"]
    return lambda *options: pytester.runpytest_subprocess(*arguments, *options, timeout=180)


@pytest.mark.slow
def test_handing_in_the_keys_passes_every_record(run):
    run("--okn-model", "baseline:key", "--okn-out=run").assert_outcomes(passed=36)


@pytest.mark.slow
def test_okn_check_finds_nothing(run):
    result = run("--okn-check")
    result.assert_outcomes(passed=36)
    result.stdout.fnmatch_lines(["Checked 36 records on *: 0 errors, 0 warnings."])
