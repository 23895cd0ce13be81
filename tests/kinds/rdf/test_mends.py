"""A reply that lacks the structure asked for is told which node is at fault."""

import pytest

CASE = {"gene": "BLM", "disease": "Bloom syndrome", "process": "DNA repair"}
RIGHT = """@prefix : <http://example.org/> .
:g a biolink:Gene ; rdfs:label "BLM" ; biolink:actively_involved_in GO:0006281 .
:d a biolink:Disease ; rdfs:label "Bloom syndrome" .
:g biolink:gene_associated_with_condition :d .
"""
LINK = ":g biolink:gene_associated_with_condition :d ."


@pytest.fixture(scope="module")
def multihop(question):
    return question("multihop", **CASE)


def test_of_three_nodes_with_only_labels_the_one_that_needs_an_identifier_is_named(multihop):
    grade = multihop.grade_reply(multihop.copied_labels())
    (mend,) = grade.mends
    assert (mend.check, mend.object) == ("process", "http://example.org/process/DNA%20repair")
    assert "GO:0006281" in mend.message
    assert f"{mend.object}, {mend.message}" in grade.message


@pytest.mark.parametrize(
    ("old", "new", "node", "words"),
    [
        ("a biolink:Disease ;", "", "d", ["no type", "biolink:Disease"]),
        (LINK, "", "g", ["no link", "gene_associated_with_condition"]),
        (LINK, ":g biolink:in_taxon :d .", "g", ["in_taxon", "gene_associated_with_condition"]),
        (LINK, ":d biolink:contributes_to :g .", "g", ["linked from", "contributes_to"]),
    ],
)
def test_only_what_the_query_needs_is_asked_for(multihop, old, new, node, words):
    (mend,) = multihop.grade_reply(RIGHT.replace(old, new)).mends
    assert mend.object == f"http://example.org/{node}"
    assert [each for each in words if each not in mend.message] == []


def test_no_node_is_blamed_unless_its_edit_satisfies_the_query(multihop):
    grade = multihop.oracle.grade(RIGHT.replace(LINK, ""), reference="")
    assert (grade.cause.id, grade.mends) == ("structure", [])


def test_the_saved_reference_is_this_cases(multihop):
    reference = multihop.key_text().reference
    assert ("{" in reference, "GO_0006281" in reference) == (False, True)
