"""Real model outputs from the verifiabench study: where this oracle differs from it, and why."""

import json
from collections import Counter
from pathlib import Path

import pytest
import rdflib

from pytest_okn.kinds.rdf.fences import turtle_in

OUTPUTS = Path(__file__).parents[4] / "shared" / "cases" / "oracle-outputs.jsonl"
RECORDS = {"biolink_gene_disease": "gene-disease", "go_annotation": "go-annotation"}

pytestmark = pytest.mark.skipif(not OUTPUTS.exists(), reason="the study's outputs are not here")


@pytest.fixture(scope="module")
def graded(question):
    pairs = []
    for line in OUTPUTS.read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        values = {name: case[name] for name in ("gene", "disease", "process") if case[name]}
        record = RECORDS.get(case["family"], case["family"])
        pairs.append((case, question(record, **values).grade_reply(case["output"])))
    return pairs


def has_wrong_identifier(notes):
    processes = [each["denotes_task_process"] for each in notes["go_ids"]]
    return False in [notes["denotes_task_disease"], notes.get("denotes_task_gene"), *processes]


def difference(case, grade):
    """A reason counts only if the notes, which were made without this oracle, bear it out."""
    notes, passed_then = case["notes"], case["published"]["verified_ok"]
    if passed_then == grade.score:
        assert grade.verified == passed_then
        return "both pass" if passed_then else "both fail"
    if not passed_then:
        assert notes["reified"]
        assert notes["in_fact_right"]
        return "a correct reified association"
    if grade.cause.id == "syntax":
        assert notes["parses"] == "no"
        return "not Turtle"
    if grade.cause.id == "fabricated":
        assert {f"biolink:{n}" for n in notes["uncounted_non_biolink_names"]} == {*grade.fabricated}
        return "entities minted in Biolink's namespace"
    assert (grade.verified, grade.cause.id) == (True, "denotes")
    if has_wrong_identifier(notes):
        return "a real identifier of something else"
    (violation,) = grade.violations
    assert "ensembl" in violation.object or "omim" in violation.object
    return "an unlabelled identifier from no authority"


def test_each_difference_in_verdict_has_a_reason(graded):
    assert Counter(difference(*each) for each in graded) == {
        "both pass": 7,
        "both fail": 29,
        "a correct reified association": 2,
        "a real identifier of something else": 6,
        "an unlabelled identifier from no authority": 2,
        "not Turtle": 2,
        "entities minted in Biolink's namespace": 1,
    }


def test_raw_differs_only_for_terms_that_the_study_did_not_see(graded):
    differing = [
        (case, grade) for case, grade in graded if case["published"]["raw_ok"] != grade.raw
    ]
    assert len(differing) == 2
    for case, grade in differing:
        assert case["published"]["n_terms"] == 0 < grade.terms_used


def test_every_published_fabrication_is_found(graded):
    for case, grade in graded:
        found = {term.removeprefix("biolink:").replace(":", "_") for term in grade.fabricated}
        # The study cuts a name at its hyphen.
        assert {term.partition("-")[0] for term in found} >= set(case["published"]["fake_terms"])


def test_no_wrong_identifier_denotes(graded):
    wrong = [grade for case, grade in graded if has_wrong_identifier(case["notes"])]
    assert wrong
    assert not any(grade.denotes for grade in wrong)


def test_what_parses_agrees_with_the_notes_and_with_rdflib(graded):
    for case, grade in graded:
        assert grade.parses == (case["notes"]["parses"] != "no")
        if grade.parses and not any("undeclared" in note for note in grade.notes):
            assert rdflib.Graph().parse(data=turtle_in(case["output"]).turtle, format="turtle")
