"""Each case of a rows record is a question, and a tier, of its own."""

import json

import pytest

from pytest_okn.cli import main
from pytest_okn.records.reader import read_records
from pytest_okn.util.errors import InputError
from support.aviary import EXACT
from support.aviary import EXPAND
from support.aviary import SUMMARY
from support.aviary import TWO_CASES
from support.aviary import family
from support.aviary import graph
from support.aviary import write_template


@pytest.fixture
def template(project):
    return write_template(project)


def read(path):
    return read_records(path, "corpora/zoo")


def test_ids_keys_controls_and_the_report(project, template):
    project.run("--okn-model baseline:key --okn-model baseline:B").assert_outcomes(4, failed=4)
    results = project.results()
    miss = results["zoo-exact_kind[duck-baseline:B-1]"]
    assert (miss["case"], miss["tier"], miss["cause"]["id"]) == ("duck", "kind[duck]", "B")
    assert miss["question_text"] == "Name each duck in the zoo. Use the term exactly."
    assert len({each["key_file"] for each in results.values()}) == 4
    owls = results["zoo-expand_kind[owl-baseline:key-1]"]
    assert "owl-other 2" in (project.path / "run" / owls["key_file"]).read_text()
    saved = "".join(each.read_text() for each in project.path.glob("run/tables/*template*.csv"))
    assert "zoo_kind,baseline:B,2,0,4,0.619" in saved
    assert "not other wordings" in (project.path / "run/SUMMARY.md").read_text()


def test_the_exact_arm_knows_its_own_cases_expanded_key(project, template, capsys):
    answer = project.write("answer.rq", EXPAND.replace("?_term_iri", ":duck"))
    grade = ["grade", "corpora/zoo/zoo-exact_kind.rq", str(answer), "--profile=zoo"]
    assert main([*grade, "--set=label=duck"]) == 1
    assert json.loads(capsys.readouterr().out)["cause"]["name"] == "expanded when told not to"
    assert main([*grade, "--set=label=frog", "--set=term=:frog"]) == 1  # not among its cases
    assert json.loads(capsys.readouterr().out)["cause"] is None
    assert main(grade) == 2
    assert "Choose one with --set label=VALUE" in capsys.readouterr().err


def test_an_error_names_its_case(project, template):
    project.write("kg.trig", graph(family("owl")))
    run = project.run("--okn-model baseline:key -k expand")
    run.assert_outcomes(passed=1, errors=1)
    run.stdout.fnmatch_lines(["*the key of zoo-expand_kind.rq[[]duck[]] is empty*"])


def test_a_reply_made_elsewhere_answers_one_case(project, template):
    owls, ducks = (EXPAND.replace("?_term_iri", term) for term in (":owl", ":duck"))
    replies = [
        {"id": "zoo-expand_kind[owl]", "query": owls},
        {"id": "zoo-expand_kind", "question": SUMMARY.format(label="duck"), "query": ducks},
    ]
    project.write("replies.json", json.dumps(replies))
    project.run("--okn-model answers:replies.json -k expand").assert_outcomes(passed=2)


def test_each_case_is_checked_and_frozen_apart(project, template):
    project.write("kg.trig", graph(family("owl"), family("duck", named=0)))
    run = project.run("--okn-check --okn-freeze", out=None)
    run.assert_outcomes(passed=3, failed=1)
    run.stdout.fnmatch_lines(["zoo-expand_kind.rq[[]duck[]]: error [[]control-twins[]]*"])
    keys = project.path / "keys/zoo"
    assert sorted(str(path.relative_to(keys)) for path in keys.rglob("*.json")) == [
        "kind.A/owl.json",
        "kind.B/owl.json",
        "zoo-exact_kind/duck.json",
        "zoo-exact_kind/owl.json",
        "zoo-expand_kind/owl.json",
    ]
    frozen = project.run("--okn-model baseline:key --okn-keys frozen")
    frozen.assert_outcomes(passed=3, errors=1)
    frozen.stdout.fnmatch_lines(["*zoo-expand_kind.rq[[]duck[]] is not frozen*"])


def test_resume_and_rescore_go_by_the_case_not_its_place(project, template):
    project.agent("submit(task, 'owl 0')")
    project.run("--okn-model scripted").assert_outcomes(passed=1, failed=3)
    first, owl, duck = TWO_CASES.splitlines(keepends=True)
    write_template(project, first + duck + owl)
    project.resume("--okn-model scripted").assert_outcomes(passed=1, failed=3)
    write_template(project, first + duck + owl.replace('":owl"', '":frog"'))
    refused = project.resume("--okn-model scripted")
    assert "zoo-expand_kind[owl]: its query changed" in refused.stdout.str() + refused.stderr.str()
    project.run("--okn-rescore run", out="again").assert_outcomes(failed=4)
    assert project.agent_calls == 4


def test_arms_that_each_list_cases_must_list_the_same(project, template):
    own = "#+ cases: [{term: ':owl', label: owl}]"
    project.record("zoo-exact_kind", EXACT, f"{SUMMARY} Use the term exactly.", own)
    run = project.run("--okn-check", out=None)
    run.assert_outcomes(passed=2, failed=1)
    run.stdout.fnmatch_lines(["zoo-expand_kind.rq[[]duck[]]: error [[]tier-pair[]]*"])


@pytest.mark.parametrize("header", ["#+ cases: []", "#+ cases:", "#+ like: :owl"])
def test_a_template_with_no_cases_costs_nothing(project, header):
    write_template(project, header)
    project.record("other", EXPAND.replace("?_term_iri", ":owl"))
    project.agent("pass")
    run = project.run("--okn-model scripted -rs")
    run.assert_outcomes(failed=1, skipped=2)
    run.stdout.fnmatch_lines(["*no cases yet*pytest-okn cases*"])
    assert project.agent_calls == 1


@pytest.mark.parametrize(
    ("summary", "query", "header"),
    [(SUMMARY, EXPAND, ""), ("Name them.", "ASK { ?s ?p ?o }", "#+ cases: see the lab's notes")],
)
def test_a_record_without_cases_stays_as_written(project, summary, query, header):
    (record,) = read(project.record("q", query, summary, header))
    assert (record.case, record.summary, record.query) == (None, summary, query.strip())


@pytest.mark.parametrize(
    ("cases", "complaint"),
    [
        ("[{term: ':owl', lable: owl}]", r"case 1.* summary's \{label\}.*: term, lable"),
        ("[{label: owl}]", r"case 1.*: there is no value for term, which \?_term_iri needs"),
        ("[{term: ':a', label: owl}, {term: ':b', label: owl}]", "1 and 2 ask the same question"),
        ("[{term: ':a', label: owl, barn}]", "Quote a value with a comma"),
        ("[owl, duck]", "not a list of values"),
    ],
)
def test_bad_cases_break_both_arms(project, cases, complaint):
    template = write_template(project, f"#+ cases: {cases}")
    for path in (template, template.with_stem("zoo-exact_kind")):
        with pytest.raises(InputError, match=complaint):
            read(path)


def test_a_control_that_needs_a_value_is_named(project, template):
    project.write("controls/zoo/kind.C.rq", "#+ summary: x\nSELECT * { ?s ?p ?_word }")
    run = project.run("--okn-model baseline:key -k expand")
    run.stdout.fnmatch_lines(["*kind.C.rq: for the case owl: there is no value for word*"])
