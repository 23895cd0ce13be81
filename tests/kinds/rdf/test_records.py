import pytest

from pytest_okn.kinds.rdf.check import check
from pytest_okn.records.reader import read_record
from pytest_okn.records.reader import read_records
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError

CASES = "#+ cases: [{gene: NO, disease: a b}, {gene: '{disease}', disease: 'a, b'}]"


def record(header=CASES, authorities="[biolink, genes, mondo]", query="SELECT * { FILTER(false) }"):
    summary = "#+ summary: Link {gene} to {disease}, as {s p o} or {other}."
    return f"{summary}\n#+ answer: RDF\n#+ authorities: {authorities}\n{header}\n{query}"


@pytest.fixture
def write(tmp_path):
    def write(*args, **kwargs):
        (tmp_path / "r.rq").write_text(record(*args, **kwargs))
        return tmp_path / "r.rq"

    return write


def test_each_case_is_a_record(write):
    first, second = read_records(write(), "c")
    assert (first.case, first.summary) == ("NO+a_b", "Link NO to a b, as {s p o} or {other}.")
    assert second.summary == "Link {disease} to a, b, as {s p o} or {other}."
    assert first.other == {}


def test_case_ids_are_short_distinct_and_independent_of_the_others(write):
    def ids(values):
        cases = ", ".join(f"{{disease: '{value}', gene: X}}" for value in values)
        return [each.case for each in read_records(write(f"#+ cases: [{cases}]"), "c")]

    values = ["a b", "a_b", "a-b", "a+b", "a, b", "é", "ü", "x" * 99, "x" * 100]
    assert len(set(ids(values))) == len(values)
    assert max(map(len, ids(values))) <= 72
    assert ids(values[:0:-1]) == ids(values)[:0:-1]


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"header": CASES.replace("NO", "YES")}, "question"),
        ({"header": f"{CASES}\n#+ tools: true"}, "question"),
        ({"query": "SELECT * {}"}, "query"),
        ({"authorities": "biolink"}, "authorities"),
        ({"header": f"{CASES}\n#+ denotes: {{disease: none}}"}, "authorities"),
    ],
)
def test_the_fingerprint(write, change, part):
    before = read_records(write(), "c")[0].fingerprint()
    after = read_records(write(**change), "c")[0].fingerprint()
    assert [name for name in before if before[name] != after[name]] == [part]


@pytest.mark.parametrize(
    ("header", "values", "message"),
    [
        (CASES, {}, "--set: give a value for gene and disease"),
        (CASES, {"gene": "A", "disease": " "}, "--set: give a value for disease"),
        (CASES, {"gene": "A", "desease": "b"}, "desease is no placeholder. Did you mean 'disease'"),
        ("", {"gene": "A", "disease": "b"}, "--set: give a value for other"),
    ],
)
def test_set_says_what_is_wrong(write, header, values, message):
    with pytest.raises(InputError, match=message):
        read_record(write(header), values)


def test_set_needs_no_cases(write):
    summary = read_record(write(""), {"gene": "A", "disease": "b", "other": "c"}).summary
    assert summary == "Link A to b, as {s p o} or c."


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"authorities": ""}, "name the authorities"),
        ({"authorities": "[mundo]"}, "no authority 'mundo'. Did you mean 'mondo'"),
        ({"header": "#+ cases: []"}, "not a list of values"),
        ({"header": "#+ cases: [TP53]"}, "not a list of values"),
        ({"header": "#+ cases: [{gene: A, disease: a, b}]"}, "Quote a value with a comma"),
        ({"header": "#+ cases: [{gene: A, disease: b}, {gene: C}]"}, "case 2: give a value for"),
        ({"header": "#+ cases: [{genes: A}]"}, "the summary has no {genes}"),
        ({"header": "#+ cases: [{gene: A}, {gene: A}]"}, "given twice"),
        ({"header": "#+ denotes: {gene: genes}"}, "no `#\\+ cases:`"),
        ({"header": "#+ cases: [{gene: A}]\n#+ denotes: {gene: go}"}, "not among"),
        ({"header": "#+ cases: [{gene: A}]\n#+ denotes: {gene: {kind: x}}"}, "unknown key"),
        ({"header": "#+ cases: [{gene: A}]\n#+ denotes: {gene: {type: biolink:Gen}}"}, "not in"),
        ({"header": "#+ cases: [{other: A}]", "authorities": "go, hpo"}, "which authority"),
        ({"header": "", "query": "ASK {}"}, "Write a SELECT"),
        ({"header": "", "query": "SELECT * FROM <a:b> {}"}, "no FROM"),
    ],
)
def test_a_bad_record_is_refused_before_any_episode(question, write, change, message):
    path = write(**change)
    with pytest.raises(InputError, match=f"r.rq: .*{message}"):
        question(read_records(path, "c")[0]).prepare()


def test_a_broken_query_is_an_error_before_any_episode(own_question):
    with pytest.raises(EpisodeError, match=r"the query of own\.rq failed"):
        own_question(record("", query="SELECT * {")).prepare()


@pytest.mark.parametrize(
    ("columns", "line"),
    [
        ("?s", "FAIL structure [HGNC:5] is returned by the record's query"),
        ("?s ?o", "FAIL structure [HGNC:5] x"),
        ("(?o AS ?message) ('mine' AS ?check) (?s AS ?object)", "FAIL mine [HGNC:5] x"),
    ],
)
def test_a_row_is_a_violation(own_question, columns, line):
    question = own_question(record("", query=f"SELECT {columns} {{ ?s ?p ?o }}"))
    assert list(map(str, question.grade_reply("hgnc:5 <p> 'x' .").violations)) == [line]


def test_tools_are_off_unless_the_header_asks(own_question):
    assert not own_question(record("")).uses_tools
    assert own_question(record("#+ tools: true")).uses_tools


def test_values_stay_text_in_the_reference_answer(question):
    odd = question("gene-disease", gene='A" . <x> \\', disease="{gene.iri} <ü>")
    assert odd.grade_reply(odd.reference()).verdict == "correct"
    assert odd.baseline("A") is None


@pytest.mark.parametrize(
    ("disease", "rules"), [("cystic fibrosis", []), ("cystic fibrosys", ["case-unknown"])]
)
def test_the_check_warns_of_a_value_that_its_authority_lacks(question, disease, rules):
    outcome = check([question("gene-disease", gene="CFTR", disease=disease)], None)
    assert [finding.rule for finding in outcome.findings] == rules
