"""What each thing asked for was given as its identifier, and records that require one."""

import pytest

from pytest_okn.util.errors import InputError

RECORD = """#+ summary: Describe {gene}.
#+ answer: rdf
#+ authorities: [biolink, genes]
#+ denotes: {gene: {identifier: required}}
#+ reference: "{gene.iri} a biolink:Gene ."
SELECT * { FILTER(false) }"""


@pytest.mark.parametrize(
    ("reply", "identifier", "cause"),
    [
        ("HGNC:11998 a biolink:Gene .", "right", None),
        ("<urn:g> a biolink:Gene ; biolink:id 'NCBIGene:7157' .", "right", None),
        ("<urn:g> a biolink:Gene ; rdfs:label 'TP53' .", "none", "identifier"),
        ("<urn:g> rdfs:label 'TP53' ; rdfs:comment 'HGNC:11998' .", "none", "identifier"),
        ("<http://example.org/HGNC_11998> a biolink:Gene .", "none", "identifier"),
        ("<urn:x> <urn:y> <urn:z> .", "none", "denotes"),
        ("HGNC:1100 a biolink:Gene ; rdfs:label 'TP53' .", "wrong", "denotes"),
        ("HGNC:11998 owl:sameAs NCBIGene:672 .", "wrong", "denotes"),
        ("HGNC:99999999 rdfs:label 'TP53' .", "fabricated", "fabricated"),
        ("HGNC:11998 a", "unread", "syntax"),
        ("", "unread", None),
    ],
)
def test_a_required_identifier(own_question, reply, identifier, cause):
    grade = own_question(RECORD, gene="TP53").grade_reply(reply)
    assert (grade.identifiers, grade.cause and grade.cause.id) == ({"gene": identifier}, cause)
    assert grade.score == grade.denotes == (identifier == "right")


def test_the_requirement_changes_the_key_and_fails_the_floor(own_question):
    required = own_question(RECORD, gene="TP53")
    optional = own_question(RECORD.replace("required", "optional"), gene="TP53")
    failed, passed = (q.grade_reply(q.baseline("labels").reply) for q in (required, optional))
    assert "FAIL identifier [gene] needs an identifier from human genes" in failed.message
    assert (failed.verified, failed.score, passed.score) == (True, 0, 1)
    assert failed.key_hash != passed.key_hash
    assert required.record.fingerprint() != optional.record.fingerprint()


def test_a_thing_that_has_no_identifier_is_not_counted(own_question):
    question = own_question(RECORD.replace("required", "optional"), gene="ZZ9")
    assert question.grade_reply(question.reference()).identifiers == {}


def test_a_reference_that_is_written_out_has_no_floor(own_question):
    assert not own_question(RECORD.replace("{gene.iri}", "HGNC:11998"), gene="TP53").baseline(
        "labels"
    )


@pytest.mark.parametrize(
    ("record", "gene", "message"),
    [
        (RECORD, "ZZ9", 'nothing in genes is named "ZZ9"'),
        (RECORD.replace(", genes", ""), "TP53", "has no authority"),
        (RECORD.replace("required", "yes"), "TP53", "'optional' or 'required'"),
    ],
    ids=["unknown name", "no authority", "misspelt"],
)
def test_a_requirement_that_cannot_be_met(own_question, record, gene, message):
    with pytest.raises(InputError, match=message):
        own_question(record, gene=gene).prepare()
