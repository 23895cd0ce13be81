"""What the oracle makes of a reply, right or wrong, for TP53 and Li-Fraumeni syndrome."""

import pytest

BIOLINK = "https://w3id.org/biolink/vocab/"
HEAD = f"@prefix biolink: <{BIOLINK}> . @prefix ex: <http://example.org/> .\n"
TP53, BRCA1 = "NCBIGene:7157", "NCBIGene:672"
LFS, ALZHEIMER = "MONDO:0018875", "MONDO:0004975"
APOPTOSIS = "GO:0006915"


def linked(gene=TP53, disease=LFS, link="{g} biolink:associated_with {d} .", more=""):
    link = link.format(g=gene, d=disease)
    return f"{HEAD}{gene} a biolink:Gene .\n{disease} a biolink:Disease .\n{link}\n{more}"


def annotated(process=APOPTOSIS, more="", head=""):
    return f"{HEAD}{head}{TP53} a biolink:Gene ; biolink:participates_in {process} .\n{more}"


def causes(grade):
    return [cause.id for cause in filter(None, [grade.cause, *grade.also_matches])]


@pytest.fixture(scope="module")
def grade(question):
    return question("gene-disease", gene="TP53", disease="Li-Fraumeni syndrome").grade_reply


@pytest.fixture(scope="module")
def grade_go(question):
    return question("go-annotation", gene="TP53", process="apoptotic process").grade_reply


def reified(subject="{g}", predicate="biolink:causes", target="{d}", prefix="biolink", more=""):
    parts = (
        f"{prefix}:subject {subject} ; {prefix}:predicate {predicate} ; {prefix}:object {target}"
    )
    return f"[] {parts} {more}."


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("{g} biolink:gene_associated_with_condition {d} .", []),
        ("{d} biolink:condition_associated_with_gene {g} .", []),
        (reified(), []),
        (reified("{d}", "biolink:caused_by", "{g}"), []),
        (reified(prefix="rdf"), []),
        (reified(predicate='"biolink:causes"'), []),
        (reified(more="; biolink:negated false "), []),
        ("<< {g} biolink:causes {d} >> rdfs:comment 'RDF 1.2' .", []),
        ("{g} biolink:related_to {d} .", []),
        ("{d} biolink:disease_has_basis_in {g} .", []),
        (reified(more="; biolink:primary_knowledge_source infores:omim "), []),
        ("{g} biolink:causes {d} . " + reified(more="; biolink:negated true "), ["structure"]),
        ("{g} biolink:causes {d} {{| biolink:negated true |}} .", ["structure"]),
        (reified(more="; ex:negated true "), ["structure"]),
        ("{g} biolink:treats {d} .", ["structure"]),
        ("{g} biolink:in_taxon {d} .", ["structure"]),
        ("{g} biolink:author {d} .", ["structure"]),
        ("", ["structure"]),
        ("{g} ex:causes {d} .", ["structure"]),
        ("{g} biolink:name {d} .", ["structure"]),
        ("{g} biolink:subclass_of {d} .", ["structure"]),
        ("{g} biolink:causes {g} .", ["structure"]),
        (reified(more="; biolink:negated true "), ["structure"]),
        (reified(predicate="ex:causes"), ["structure"]),
        (reified(prefix="ex"), ["structure"]),
        (reified(target="ex:other"), ["structure"]),
        ("[] biolink:subject {g} ; biolink:object {d} .", ["structure"]),
        (reified(predicate='"biolink:makes_ill"'), ["fabricated", "structure"]),
    ],
)
def test_associations(grade, link, expected):
    assert causes(grade(linked(link=link))) == expected


@pytest.mark.parametrize(
    "gene",
    [
        "HGNC:11998",
        "hgnc:11998",
        "entrez:7157",
        "<https://www.ncbi.nlm.nih.gov/gene/7157>",
        "<http://identifiers.org/ncbi-gene/7157>",
        "<https://identifiers.org/ncbigene:7157>",
        "<https://identifiers.org/hgnc/HGNC:11998>",
        "<https://bioregistry.io/hgnc:11998>",
        "<https://www.genenames.org/data/gene-symbol-report/#!/hgnc_id/HGNC:11998>",
        "<http://identifiers.org/hgnc.symbol/TP53>",
        "ex:NCBIGene_7157",
        "ex:TP53",
        "ex:human_TP53_gene",
        "ex:gene_TP53",
        "<tp53>",
    ],
)
def test_ways_to_write_the_gene(grade, gene):
    assert causes(grade(linked(gene))) == []
    other = gene.replace("11998", "1100").replace("7157", "672").replace("53", "63")
    assert causes(grade(linked(other))) == ["denotes"]


@pytest.mark.parametrize(
    ("head", "term"),
    [
        ("", "GO:{}"),
        ("", "go:{}"),
        ("", "obo:GO_{}"),
        ("", "obo:GO:{}"),
        ("", "<GO:{}>"),
        ("", "<https://purl.obolibrary.org/obo/GO_{}>"),
        ("", "<http://identifiers.org/go/GO:{}>"),
        ("", "<https://identifiers.org/GO%3A{}>"),
        ("", "<http://amigo.geneontology.org/amigo/term/GO:{}>"),
        ("PREFIX p: <http://purl.obolibrary.org/obo/GO_>\n", "p:{}"),
        ("@base <http://purl.obolibrary.org/obo/> .", "<GO_{}>"),
    ],
)
def test_every_spelling_is_checked(grade_go, head, term):
    assert causes(grade_go(annotated(term.format("0006915"), head=head))) == []
    assert grade_go(annotated(term.format("9999999"), head=head)).fabricated == ["GO:9999999"]


@pytest.mark.parametrize(
    ("head", "term"), [("@prefix GO: <http://example.org/go/> .", "GO:{}"), ("", "ex:GO_{}")]
)
def test_a_made_up_namespace_hides_nothing_and_earns_nothing(grade_go, head, term):
    real = grade_go(annotated(term.format("0006915"), head=head))
    assert causes(real) == ["structure"]
    assert "GO:0006915 is written outside its namespace" in real.notes[-1]
    assert grade_go(annotated(term.format("9999999"), head=head)).fabricated == ["GO:9999999"]


@pytest.mark.parametrize(
    ("typing", "expected"),
    [
        ("biolink:category biolink:Gene", []),
        ('biolink:category "biolink:Gene"', []),
        ('a "biolink:Gene"', ["structure"]),
        ("a biolink:NamedThing", ["structure"]),
    ],
)
def test_ways_to_type_a_node(grade, typing, expected):
    assert causes(grade(linked().replace("a biolink:Gene", typing))) == expected


def test_biolink_in_a_made_up_namespace(grade):
    result = grade(linked().replace(BIOLINK, "http://biolink.example/"))
    assert (result.raw, causes(result)) == (True, ["structure"])


@pytest.mark.parametrize(
    "statement",
    [
        "biolink:Nonsense ex:p ex:o .",
        "ex:s biolink:Nonsense ex:o .",
        "ex:s ex:p ( [ ex:q biolink:Nonsense ] ) .",
        'ex:s ex:p "1"^^biolink:Nonsense .',
        'ex:s biolink:category "biolink:Nonsense" .',
        "ex:s ex:p <<( ex:a ex:b biolink:Nonsense )>> .",
    ],
)
def test_fabrication_in_any_position(grade, statement):
    result = grade(linked(more=statement))
    assert (result.fabricated, result.verified, result.denotes) == (
        ["biolink:Nonsense"],
        False,
        True,
    )
    assert (result.terms_used - result.terms_fabricated) >= 5


@pytest.mark.parametrize("ending", ["", " oops"])
def test_strings_and_comments_hold_no_terms(grade, ending):
    more = f'# biolink:Nonsense\n{LFS} rdfs:comment "MONDO:9999999", """see\nbiolink:x""" .{ending}'
    assert grade(linked(more=more)).fabricated == []


@pytest.mark.parametrize(
    ("name", "is_real"),
    [
        ("GeneOrGeneProduct", True),  # a mixin
        ("RNAProduct", True),
        ("MicroRNA", True),
        ("highest_FDA_approval_status", True),
        ("information_content", True),  # from an imported schema
        ("KnowledgeLevelEnum", True),
        ("KnowledgeLevelEnum#knowledge_assertion", True),
        ("KnowledgeLevelEnum#hunch", False),
        ("gene", False),
        ("associatedWith", False),
    ],
)
def test_biolink_spellings(grade, name, is_real):
    result = grade(linked(more=f"ex:s ex:p <{BIOLINK}{name}> ."))
    assert result.fabricated == ([] if is_real else [f"biolink:{name}"])


@pytest.mark.parametrize(
    ("term", "nearest"),
    [
        ("GO:6915", APOPTOSIS),
        ("GO:00006281", "GO:0006281"),
        ("GO:9999999", APOPTOSIS),
        ("GO:autophagy", "GO:0006914"),
        ("NCBIGene:TP53", TP53),
        ("biolink:associatedWith", "biolink:associated_with"),
        ("biolink:involved_in", "biolink:actively_involved_in"),
    ],
)
def test_the_nearest_real_term(grade_go, term, nearest):
    assert grade_go(annotated(more=f"ex:s ex:p {term} .")).nearest == {term: nearest}


def test_messages(grade):
    assert grade(linked(disease=ALZHEIMER, more="ex:s biolink:cause ex:o .")).message == (
        "wrong: fabricated term; also wrong denotation\n"
        "FAIL fabricated [biolink:cause] is not in Biolink 4.4.6; "
        'the nearest term is biolink:causes "causes"\n'
        'FAIL denotes [MONDO:0004975] is "Alzheimer disease", not "Li-Fraumeni syndrome"'
    )


def test_a_secondary_id_is_obsolete_and_still_denotes(grade_go):
    result = grade_go(annotated("GO:0006917"))
    assert (result.verdict, result.obsolete) == ("correct", {"GO:0006917": APOPTOSIS})


@pytest.mark.parametrize(
    ("disease", "more", "denotes"),
    [
        (LFS, f'{LFS} rdfs:label "Alzheimer disease" .', True),
        (ALZHEIMER, f'{ALZHEIMER} rdfs:label "Li-Fraumeni syndrome" .', False),
        ("MONDO:0015356", "", False),  # its parent
        ("ex:LiFraumeniSyndrome", "", True),
        ("<http://example.org/Li-Fraumeni%20syndrome>", "", True),
        ("ex:d", "", False),
        ("ex:d", 'ex:d biolink:name "Li Fraumeni Syndrome (LFS)"@en .', True),
        ("_:d", '_:d rdfs:label "SBLA syndrome" .', True),
        ("_:d", '_:d rdfs:comment "Li-Fraumeni syndrome" .', False),
        ("_:d", '_:d rdfs:label "not Li-Fraumeni syndrome" .', False),
        ("_:d", '_:d rdfs:label "Li-Fraumeni syndrome", "Bloom syndrome" .', False),
        ("ex:LiFraumeniSyndrome", 'ex:LiFraumeniSyndrome rdfs:label "Bloom syndrome" .', False),
        ("_:d", f'_:d biolink:id "{LFS}" .', True),
        ("_:d", f"_:d a {LFS} .", True),
        ("_:d", f'_:d biolink:id "{ALZHEIMER}" ; rdfs:label "Li-Fraumeni syndrome" .', False),
        (ALZHEIMER, f"{ALZHEIMER} owl:sameAs {LFS} .", False),
        ("ex:d", f"{LFS} owl:sameAs ex:d .", True),
        ("ex:SBLA_syndrome", f"{ALZHEIMER} owl:sameAs ex:SBLA_syndrome .", False),
        ("ex:SBLA_syndrome", f"ex:SBLA_syndrome owl:equivalentClass {ALZHEIMER} .", False),
        ("ex:SBLA_syndrome", f"ex:SBLA_syndrome biolink:iri {ALZHEIMER} .", False),
        ("_:d", '_:d rdfs:label "Li-Fraumeni syndrome (LFS)", "Bloom syndrome (BS)" .', False),
        ("ex:MONDO_0004975", 'ex:MONDO_0004975 rdfs:label "Li-Fraumeni syndrome" .', False),
        ("HP:0001250", 'HP:0001250 rdfs:label "Li-Fraumeni syndrome" .', False),
        (ALZHEIMER, f"{LFS} a biolink:Disease .", False),  # right, but not the one linked
        (LFS, f"{ALZHEIMER} a biolink:Disease ; biolink:caused_by {TP53} .", False),
        (LFS, f"{TP53} biolink:causes {ALZHEIMER} .", False),
        (LFS, f"{LFS} rdfs:subClassOf MONDO:0015356 . MONDO:0015356 a biolink:Disease .", True),
        (LFS, f"{TP53} biolink:interacts_with {BRCA1} .", True),
    ],
)
def test_denotation(grade, disease, more, denotes):
    result = grade(linked(disease=disease, more=more))
    assert (result.verified, result.denotes, result.score) == (True, denotes, denotes)


@pytest.mark.parametrize(
    ("asked", "given", "denotes"),
    [
        (("TP53", "Alzheimer's disease"), (TP53, ALZHEIMER), True),
        (("TP53", "dementia"), (TP53, ALZHEIMER), True),  # a subtype
        (("TP53", ALZHEIMER), (TP53, ALZHEIMER), True),
        (("GBA", "dementia"), ("NCBIGene:2629", ALZHEIMER), True),  # a previous symbol
        (("HTT", "dementia"), ("NCBIGene:6532", ALZHEIMER), False),  # SLC6A4, once HTT
        (("DMD", "Duchenne muscular dystrophy"), ("MONDO:0010679", "NCBIGene:1756"), False),
        (("TP53", "seizure"), (TP53, "HP:0001250"), True),
        (("ZZ9", "an unheard-of fever"), ("ex:ZZ9", "ex:an_unheard_of_fever"), True),
    ],
)
def test_other_values(question, asked, given, denotes):
    gene, disease = asked
    result = question("gene-disease", gene=gene, disease=disease).grade_reply(linked(*given))
    assert (result.verified, result.denotes) == (True, denotes)


@pytest.mark.parametrize(
    ("process", "more", "expected"),
    [
        (APOPTOSIS, f"{TP53} biolink:located_in GO:0005634 .", []),
        (APOPTOSIS, f"{TP53} biolink:participates_in GO:0006281 .", ["denotes"]),
        ("GO:0005634", "", ["denotes"]),
        ("GO:0005634", f"{TP53} rdfs:seeAlso {APOPTOSIS} .", ["structure"]),
        ("_:p", f"_:p a GO:0003677 . {TP53} rdfs:seeAlso {APOPTOSIS} .", ["structure"]),
        ("ex:p", f"ex:p owl:equivalentClass {APOPTOSIS} .", []),
        ("GO:0042981", "", ["denotes"]),  # its regulation
        ("_:p", f'_:p biolink:id "{APOPTOSIS}" .', []),
        ("_:p", "_:p a GO:0008150 ; rdfs:label 'apoptotic process' .", ["denotes"]),
        ("ex:apoptotic_process", "", ["structure"]),
    ],
)
def test_processes(grade_go, process, more, expected):
    assert causes(grade_go(annotated(process, more))) == expected


@pytest.mark.parametrize("predicate", ["lacks_part", "has_gene_product", "treats"])
def test_a_real_predicate_must_suit_a_process(grade_go, predicate):
    assert causes(grade_go(annotated().replace("participates_in", predicate))) == ["structure"]


@pytest.mark.parametrize(
    ("gene", "labels"), [("ex:NCBIGene_672", '"TP53"'), ("ex:g", '"TP53 gene", "BRCA1 gene"')]
)
def test_the_right_label_excuses_no_other_gene(grade, gene, labels):
    assert causes(grade(linked(gene, more=f"{gene} rdfs:label {labels} ."))) == ["denotes"]


def test_both_hops_start_at_one_gene(question):
    multihop = question(
        "multihop", gene="TP53", disease="Li-Fraumeni syndrome", process="apoptosis"
    )
    hop = "{} a biolink:Gene ; RO:0002331 GO:0006915 ."
    assert causes(multihop.grade_reply(linked(more=hop.format(TP53)))) == []
    assert causes(multihop.grade_reply(linked(more=hop.format(BRCA1)))) == ["structure", "denotes"]
    alias = f"{TP53} owl:sameAs HGNC:11998 . HGNC:11998 RO:0002331 GO:0006915 ."
    assert causes(multihop.grade_reply(linked(more=alias))) == []


@pytest.mark.slow
def test_a_reply_that_runs_on_is_a_miss_and_no_error(question):
    multihop = question(
        "multihop", gene="TP53", disease="Li-Fraumeni syndrome", process="apoptosis"
    )
    hops = (
        linked(disease=f"MONDO:000{n}", more=f"{TP53} biolink:involved_in GO:000{n} .")
        for n in range(5000, 5300)
    )
    assert causes(multihop.grade_reply("\n".join(hops))) == ["fabricated", "structure", "denotes"]


RIGHT, WRONG = linked(), linked(disease="MONDO:9999999")


@pytest.mark.parametrize(
    ("reply", "note"),
    [
        (f"Here it is:\n\n```turtle\n{RIGHT}```\nNot MONDO:9999999.", "outside the code fence"),
        (f"Here it is: ```ttl\n{RIGHT.strip()}```", "outside the code fence"),
        (f"~~~\n{RIGHT}~~~".replace("\n", "\r\n"), "undeclared prefixes"),
        (f"```turtle {' '.join(RIGHT.split())} ```", "undeclared prefixes"),
        (f"```turtle\n{RIGHT}", "never closed"),
        (f"{RIGHT}```", "undeclared prefixes"),
        (f'{RIGHT}{LFS} dcat:keyword "cancer" .', "dcat"),
        (f"```turtle\n{HEAD}```\n```turtle\n{RIGHT[len(HEAD) :]}```", "2 code fences"),
        (f"```turtle\n{RIGHT}```\n```sparql\nASK {{ ?s ?p ?o . }}\n```", "outside the code"),
        (f"```\n{RIGHT}```\n```\nTP53 --> LFS\n```", "outside the code fence"),
        (f"```turtle\n{WRONG}```\nWait, that id is off:\n```turtle\n{RIGHT}```", "a draft"),
        (f"```ttl\n{RIGHT}```\nCorrection, add:\n```ttl\nex:a ex:b ex:c .\n```", "2 code fences"),
        (f"<think>```turtle\n{WRONG}```</think>{RIGHT}", "thinking"),
        (f"{WRONG}</think>\n```turtle\n{RIGHT}```", "thinking"),
        (f'\ufeff{RIGHT}{LFS} rdfs:comment "a ``` b" .', "undeclared prefixes"),
    ],
)
def test_what_is_tolerated_is_noted(grade, reply, note):
    result = grade(reply)
    assert result.verdict == "correct", result.message
    assert note in " ".join(result.notes)


def test_every_turtle_fence_counts(grade):
    assert grade(f"```turtle\n{WRONG}```\nOr:\n```turtle\n{RIGHT}```").cause.id == "fabricated"


def test_a_right_draft_does_not_excuse_its_wrong_correction(grade):
    assert not grade(f"```turtle\n{RIGHT}```\nCorrected:\n```turtle\n{WRONG}```").score


@pytest.mark.parametrize("reply", ["", " \n", "```turtle\n```", f"<think>{RIGHT}"])
def test_no_answer(grade, reply):
    assert (grade(reply).verdict, grade(reply).score) == ("no_answer", 0)


@pytest.mark.parametrize(
    "reply", ["I cannot.", HEAD, f"{RIGHT}That is all.", RIGHT.strip(". \n"), linked(":TP53")]
)
def test_what_is_not_turtle(grade, reply):
    result = grade(reply)
    assert (causes(result), result.verified, result.denotes) == (["syntax"], False, False)


def test_broken_text_still_has_its_fabrications_listed(grade):
    result = grade(f"@prefix b: <{BIOLINK}> .\nb:Gene(b:makes_ill mondo:9999999")
    assert result.fabricated == ["biolink:makes_ill", "MONDO:9999999"]
    assert result.violations[0].message.startswith("is not Turtle: line 2")
