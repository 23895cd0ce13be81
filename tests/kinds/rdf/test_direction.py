"""A predicate has to point the way that its domain and range say."""

import functools

import pytest

GENE = "<urn:g> a biolink:Gene ; rdfs:label 'TP53' ."
DISEASE = "<urn:d> a biolink:Disease ; rdfs:label 'Li-Fraumeni syndrome' ."
G, D, P = "<urn:g>", "<urn:d>", "GO:0006915"
LEFT_OUT = {"gene-disease": "process", "go-annotation": "disease"}


def cause(grade):
    return grade.cause and grade.cause.id


@pytest.fixture(scope="module")
def grade(question):
    values = {"gene": "TP53", "disease": "Li-Fraumeni syndrome", "process": "apoptotic process"}

    question = functools.cache(question)

    def run(record, statement):
        asked = {name: value for name, value in values.items() if name != LEFT_OUT.get(record)}
        reply = f"{GENE} {DISEASE if 'disease' in asked else ''} {statement} ."
        return question(record, **asked).grade_reply(reply)

    return run


@pytest.mark.parametrize(
    ("subject", "predicate", "value", "reversed_is"),
    [
        (G, "biolink:gene_associated_with_condition", D, "direction"),
        (D, "biolink:condition_associated_with_gene", G, "direction"),
        (G, "biolink:biomarker_for", D, "direction"),
        (G, "biolink:predisposes_to_condition", D, "direction"),  # its domain has no genes
        (G, "biolink:causes", D, "structure"),  # with no domain, it is the record that decides
        (D, "biolink:disease_has_basis_in", G, "structure"),
        (G, "biolink:disrupts", D, "structure"),
        (D, "biolink:affected_by", G, "structure"),
        (G, "biolink:associated_with_increased_likelihood_of", D, "structure"),
        (D, "biolink:likelihood_associated_with", G, "structure"),
        (G, "biolink:associated_with_response_to", P, "structure"),
        (G, "biolink:is_substrate_of", P, "structure"),
        (P, "biolink:consumes", G, "structure"),
        (G, "biolink:associated_with", D, None),
        (G, "biolink:genetically_associated_with", D, None),
        (G, "biolink:participates_in", P, "direction"),  # a process fits both of its ends
        (P, "biolink:has_participant", G, "direction"),
        (G, "biolink:actively_involved_in", P, "direction"),
        (G, "biolink:catalyzes", P, "direction"),  # by its parent
        (P, "biolink:enabled_by", G, "direction"),
        (G, "biolink:regulates", P, "structure"),
        (G, "RO:0002331", P, "structure"),
        (P, "RO:0000057", G, "structure"),
    ],
)
def test_both_ways_round(grade, subject, predicate, value, reversed_is):
    is_process = P in (subject, value)
    other = f"{G} biolink:related_to {D if is_process else P} . "
    for record, more in [
        ("go-annotation" if is_process else "gene-disease", ""),
        ("multihop", other),
    ]:
        assert cause(grade(record, f"{more}{subject} {predicate} {value}")) is None
        assert cause(grade(record, f"{more}{value} {predicate} {subject}")) == reversed_is


@pytest.mark.parametrize(
    "statement",
    [
        f"{D} biolink:gene_associated_with_condition {G}",
        f"{G} biolink:causes {D} . {D} biolink:gene_associated_with_condition {G}",
        f"[] biolink:subject {D} ; biolink:object {G} ; "
        "biolink:predicate biolink:gene_associated_with_condition",
    ],
)
def test_the_message_says_which_way_it_leads(grade, statement):
    result = grade("gene-disease", statement)
    assert (result.verified, result.denotes) == (False, True)
    assert result.message == (
        "wrong: reversed predicate\n"
        "FAIL direction [biolink:gene_associated_with_condition] is the wrong way round from urn:d "
        "to urn:g: it leads from biolink:Gene to biolink:DiseaseOrPhenotypicFeature"
    )


@pytest.mark.parametrize(
    "aside",
    [
        f"{P} biolink:participates_in GO:0008219",
        f"{P} biolink:actively_involved_in [ a biolink:NamedThing ]",
        f"{G} biolink:enables GO:0003677 ; biolink:active_in GO:0005634",
        f"{G} biolink:in_taxon [ a biolink:OrganismTaxon ]",
        f"{G} biolink:has_gene_product [ a biolink:Protein ]",
    ],
)
def test_a_node_of_unknown_class_may_fit(grade, aside):
    assert cause(grade("go-annotation", f"{G} biolink:participates_in {P} . {aside}")) is None


ZOO = {
    "zoo.obo": """
[Term]\nid: ZOO:Bird\n[Term]\nid: ZOO:Owl\nis_a: ZOO:Bird\n[Term]\nid: ZOO:Mouse
[Typedef]\nid: ZOO:eats\ndomain: ZOO:Bird\nrange: ZOO:Mouse
[Typedef]\nid: ZOO:feeds\ninverse_of: ZOO:eats
[Typedef]\nid: ZOO:meets\ndomain: ZOO:Bird\nrange: ZOO:Mouse\nis_symmetric: true
""",
    "zoo.ttl": """
@prefix : <http://purl.obolibrary.org/obo/ZOO_> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix r: <http://www.w3.org/2000/01/rdf-schema#> .
:Bird a owl:Class . :Mouse a owl:Class . :Owl r:subClassOf :Bird .
:eats r:domain :Bird ; r:range :Mouse . :feeds owl:inverseOf :eats .
:meets a owl:SymmetricProperty ; r:domain :Bird ; r:range :Mouse .
""",
    "zoo.yaml": """
classes: {bird: , mouse: , owl: {is_a: bird}}
slots:
  eats: {domain: bird, range: mouse}
  feeds: {inverse: eats}
  meets: {domain: bird, range: mouse, symmetric: true}
""",
    "zoo.tsv": "id\tlabel\tparents\tdomain\trange\nBird\tb\nMouse\tm\nOwl\to\tBird\n"
    "eats\te\t\tBird\tMouse\nfeeds\tf\t\tMouse\tBird\nmeets\tm\n",
}


@pytest.mark.parametrize("name", ZOO)
def test_a_profiles_own_vocabulary(own_question, tmp_path, name):
    (tmp_path / name).write_text(ZOO[name])
    record = (
        "#+ summary: Who eats?\n#+ answer: rdf\n#+ authorities: [zoo]\nSELECT * { FILTER(false) }"
    )
    question = own_question(record, f'[authorities.zoo]\nfile = "{name}"')
    owl, mouse = "[ a ZOO:Owl ]", "ZOO:Mouse"
    causes = [
        cause(question.grade_reply(f"{subject} ZOO:{predicate} {value} ."))
        for predicate in ("eats", "feeds", "meets")
        for subject, value in [(owl, mouse), (mouse, owl)]
    ]
    assert causes == [None, "direction", "direction", None, None, None]
