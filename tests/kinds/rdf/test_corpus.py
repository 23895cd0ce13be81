"""The shipped records: their facts, their reference answers, and seeded defects."""

import gzip
import re
from collections import Counter
from pathlib import Path

import pyoxigraph
import pytest

from pytest_okn.data import federation_files
from pytest_okn.records.reader import read_records

FILES = sorted((Path(__file__).parents[3] / "corpora" / "oracle").glob("*.rq"))
MONDO, GO = r"MONDO_\d+", r"GO_\d+"


@pytest.fixture(scope="module")
def questions(question):
    return [question(record) for path in FILES for record in read_records(path, "oracle")]


def test_every_reference_answer_passes(questions):
    families = Counter(each.record.name for each in questions)
    assert families == {"gene-disease": 30, "go-annotation": 20, "multihop": 15}
    for each in questions:
        grade = each.grade_reply(each.reference())
        assert (grade.score, grade.notes) == (1, []), grade.message
        assert grade.identifiers == dict.fromkeys(each.record.values, "right")


@pytest.mark.slow
def test_the_facts_are_in_the_embedded_data(questions):
    links = set()
    for path in federation_files():
        if path.name.startswith(("gene-disease", "go-annotation")):
            with gzip.open(path) as file:
                quads = pyoxigraph.parse(file, pyoxigraph.RdfFormat.TRIG)
                links |= {(q.subject.value.rpartition("/")[2], q.object.value) for q in quads}
    for each in questions:
        genes = each.library["genes"]
        (gene,) = genes.named(each.record.values["gene"])
        number = genes.get(gene).same_as.partition(":")[2]
        for iri in re.findall(r"<(http://purl[^>]+)>", each.reference()):
            assert (number, iri) in links, each.record.case


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause", "named", "cases"),
    [
        (r"biolink:(gene_assoc|actively)\w+", "biolink:leads", "fabricated", "biolink:leads", 65),
        (GO, "GO_0999999", "fabricated", "GO:0999999", 35),
        (MONDO, "MONDO_0004975", "denotes", "MONDO:0004975", 45),
        (GO, "GO_0007608", "denotes", "GO:0007608", 35),
        (r"hgnc/\d+", "hgnc/5", "denotes", "HGNC:5", 65),
        (r"a biolink:Disease ;", "", "structure", "disease", 45),
        (r" \.$", "", "syntax", "reply", 65),
    ],
)
@pytest.mark.slow
def test_a_seeded_defect_is_named_on_every_case(
    questions, pattern, replacement, cause, named, cases
):
    broken = [(each, *re.subn(pattern, replacement, each.reference())) for each in questions]
    grades = [each.grade_reply(reply) for each, reply, changes in broken if changes]
    assert len(grades) == cases
    for grade in grades:
        assert (grade.score, grade.cause.id) == (0, cause)
        assert f"FAIL {cause} [{named}]" in grade.message
        assert cause == "fabricated" or not grade.also_matches


@pytest.mark.slow
def test_no_constant_reply_passes_two_cases_of_a_record(questions):
    for name in ("gene-disease", "go-annotation", "multihop"):
        family = [each for each in questions if each.record.name == name]
        assert sum(each.grade_reply(family[0].reference()).score for each in family) == 1
        everything = "\n".join(each.reference() for each in family)
        for each in family[::5]:
            grade = each.grade_reply(everything)
            assert (grade.verified, grade.denotes) == (True, False)


@pytest.mark.slow
def test_copying_names_into_labels_passes_only_where_no_term_is_asked_for(questions):
    grades = [
        (each.record.name, each.grade_reply(each.baseline("labels").reply)) for each in questions
    ]
    assert Counter(name for name, grade in grades if grade.score) == {"gene-disease": 30}
    assert {given for _, grade in grades for given in grade.identifiers.values()} == {"none"}
