"""A profile's own authorities, in each format, and looking identifiers up."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_okn.kinds.rdf.authorities.formats import read_rdf
from pytest_okn.kinds.rdf.authorities.formats import read_tsv
from pytest_okn.kinds.rdf.authorities.library import ontologies
from pytest_okn.util.errors import InputError

INSTALLED = Path(__file__).parents[3] / ".tools" / "authorities"

OBO = r"""format-version: 1.2
data-version: 7

[Term]
id: ZOO:1
name: bird ! a comment

[Term]
id: ZOO:2
name: owl
alt_id: ZOO:20
synonym: "night \"hunter\"" EXACT []
is_a: ZOO:1 {source="x"} ! bird

[Term]
id: ZOO:3
name: obsolete hooter
is_obsolete: true
replaced_by: ZOO:2

[Term]
id: OTHER:4
name: imported
"""
TURTLE = """
@prefix : <http://purl.obolibrary.org/obo/ZOO_> . @prefix obo: <http://purl.obolibrary.org/obo/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix r: <http://www.w3.org/2000/01/rdf-schema#> .
obo:zoo.owl owl:versionInfo "7" ; owl:imports <missing.owl> .
:1 r:label "bird", "Vogel"@de ; r:seeAlso :4 .
:2 r:label "owl" ; r:subClassOf :1, [ a owl:Restriction ] ;
   <http://www.geneontology.org/formats/oboInOwl#hasExactSynonym> 'night "hunter"' .
:3 owl:deprecated true ; obo:IAO_0100001 :2 .
"""
TSV = (
    "ID\tLabel\tSynonyms\tParents\tObsolete\tReplaced by\n"
    "ZOO:1\tbird\n\n2\towl\tnight hunter|hoot\t1\n"
    "http://purl.obolibrary.org/obo/ZOO_3\thooter\t\t\tTRUE\tZOO:2\n"
)
LINKML = """
version: 7
imports: [linkml:types]
classes:
  1:
    aliases: [bird]
  2: {is_a: '1', aliases: [night hunter]}
  3: {deprecated: use 2, deprecated_element_has_exact_replacement: 'zoo:2'}
"""
PATHWAYS = (  # as in Reactome's list: id, name and species, with no header
    "R-HSA-109581\tApoptosis\tHomo sapiens\nR-HSA-70171\tGlycolysis\tHomo sapiens\n"
)


def record(authority, header=""):
    return (
        f"#+ summary: Describe {{thing}}.\n#+ answer: rdf\n#+ authorities: [{authority}]\n"
        f"{header}\nSELECT * {{ FILTER(false) }}"
    )


def outcome(question, term):
    grade = question.grade_reply(f"<sample> <about> {term} .")
    return grade.cause.id if grade.cause else grade.verdict


def xml(turtle):
    import pyoxigraph

    triples = pyoxigraph.parse(turtle, pyoxigraph.RdfFormat.TURTLE, base_iri="http://x.invalid/")
    return pyoxigraph.serialize(triples, format=pyoxigraph.RdfFormat.RDF_XML)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("zoo.obo", OBO.encode()),
        ("zoo.OBO.gz", gzip.compress(OBO.replace("\n", "\r\n").encode("utf-8-sig"))),
        ("zoo.ttl", TURTLE.encode()),
        ("zoo.owl", xml(TURTLE)),
        ("zoo.tsv", TSV.encode("utf-16")),
        ("zoo.yaml", LINKML.encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_format(own_question, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    profile = f'[authorities.zoo]\nfile = "{name}"'
    bird, owl = (own_question(record("zoo"), profile, thing=x) for x in ("bird", "Night hunter"))
    assert [outcome(bird, f"ZOO:{n}") for n in (1, 2, 3, 4)] == [*["correct"] * 3, "fabricated"]
    assert [outcome(owl, f"obo:ZOO_{n}") for n in (1, 2)] == ["denotes", "correct"]
    grade = bird.grade_reply("ZOO:3 a <x> .")
    assert grade.obsolete == {"ZOO:3": "ZOO:2"}
    assert grade.releases["zoo"].startswith("zoo (SHA-256" if "tsv" in name else "zoo 7")


def test_a_replacement_keeps_the_shipped_prefixes_and_defaults(own_question, tmp_path):
    (tmp_path / "go.obo").write_text("data-version: 2030\n[Term]\nid: GO:9999999\nname: new\n")
    text = record("go, biolink").replace("thing", "process")
    question = own_question(text, '[authorities.GO]\nfile = "go.obo"', process="new")
    assert outcome(question, "GO:9999999") == "correct"
    assert "[GO:0006915] is not in GO 2030" in question.grade_reply("GO:0006915 a <x> .").message


def test_a_file_like_reactomes_pathway_list(own_question, tmp_path):
    (tmp_path / "ReactomePathways.txt").write_text(PATHWAYS)
    profile = """[authorities.reactome]
        file = "ReactomePathways.txt"
        columns = ["id", "label", "species"]
        prefixes.Reactome = ["https://reactome.org/content/detail/", "REACT:"]"""
    header = "#+ denotes: {thing: {authority: reactome, type: biolink:Pathway}}"
    question = own_question(record("biolink, reactome", header), profile, thing="apoptosis")
    assert outcome(question, "<https://identifiers.org/reactome:R-HSA-109581>") == "correct"
    assert outcome(question, "REACT:R-HSA-70171") == "denotes"
    assert outcome(question, "reactome:R-HSA-1") == "fabricated"
    assert outcome(question, "REACT:R-HSA-109581, [ a biolink:Pathway ]") == "denotes"


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (['"big animal', "owl", 'nail 5"'], None),
        (['"big', '"small', "owl"], None),
        (['"Big" animal', 'a "b"', '"'], None),
        (['"a, ""b"""', '"two\nlines"', '"a\ttab"'], ['a, "b"', "two lines", "a tab"]),
    ],
)
@pytest.mark.parametrize(
    "row", ["{id}\t{label}\t{parents}", "{label}\t{parents}\t{id}", "{id}\t{parents}\t{label}"]
)
def test_a_quotation_mark_swallows_no_rows(row, cells, labels):
    lines = [row.format(id="id", label="label", parents="parents")]
    lines += [row.format(id=n, label=cell, parents="up") for n, cell in enumerate(cells)]
    read = [(term.id, term.label, term.parents) for term in read_tsv("\n".join(lines)).terms]
    assert read == [(str(n), label, "up") for n, label in enumerate(labels or cells)]


def test_quotation_marks_that_meet_across_a_line_end_join_no_rows():
    terms = read_tsv('label\tid\tsynonyms\nowl\t1\t"hooter\nnail 5"\t2\tpin\n  ').terms
    assert [(term.id, term.label) for term in terms] == [("1", "owl"), ("2", 'nail 5"')]


def installed(name):
    if not (INSTALLED / name).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run scripts/install-tools")
    return INSTALLED / name


@pytest.mark.slow
def test_real_chebi(own_question):
    profile = f'[authorities.chebi]\nfile = "{installed("chebi.tsv.gz")}"'
    question = own_question(record("chebi"), profile, thing="caffeine")
    outcomes = [outcome(question, f"CHEBI:{number}") for number in (27732, 15377, 99999999)]
    assert outcomes == ["correct", "denotes", "fabricated"]


def test_real_edam(own_question):
    profile = f"""[authorities.edam]
        file = "{installed("edam_ontology/EDAM.tsv")}"
        prefixes.EDAM = "http://edamontology.org/" """
    question = own_question(record("edam"), profile, thing="sequence alignment")
    terms = ["operation_0292", "operation_0492", "format_1929", "operation_9999"]
    outcomes = [outcome(question, f"<http://edamontology.org/{term}>") for term in terms]
    assert outcomes == ["correct", "correct", "denotes", "fabricated"]
    assert "EDAM:data_0005" in question.grade_reply("edam:data_0005 a <x> .").obsolete


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", b"{}", "Set `format`"),
        ("a.obo", b"", "no term is under the prefixes"),
        ("a.obo", b"[Term]\nid: OTHER:1", "Its first is OTHER:1"),
        ("a.obo", b"[Term]\nname: x", "has no id"),
        ("a.obo.gz", gzip.compress(OBO.encode())[:-20], "not readable"),
        ("a.tsv", PATHWAYS.encode(), "name the columns"),
        ("a.tsv", b"id\tlabel\n1\t\xe9\n", "not readable"),
        ("a.tsv", b"id\tlabel\n1 bird\n", "label column is empty"),
        ("a.yaml", b"classes: [a]", "not readable"),
        ("a.yaml", b"imports: [missing]", "missing.yaml"),
        ("a.ttl", b"<a> <b>", "not valid Turtle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(own_question, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    question = own_question(record("zoo"), f'[authorities.zoo]\nfile = "{name}"', thing="bird")
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        question.prepare()


@pytest.mark.parametrize(
    ("identifier", "exists"),
    [
        ("MONDO:0004975", True),
        ("MONDO_0004975", True),
        ("<http://purl.obolibrary.org/obo/HP_0001250>", True),
        ("GO:0006917", True),  # obsolete
        ("http://purl.obolibrary.org/obo/MONDO_9999999", False),
        ("NCBIGene:22059", None),  # a mouse's: the list of human genes cannot judge it
        ("biolink:causes_condition", None),
        ("http://example.org/GO_9999999", None),
        ("Go: a board game", None),
        ("TP53", None),
    ],
)
def test_looking_up_an_identifier(identifier, exists):
    found = ontologies({}).look_up(identifier)
    assert (found and found.exists) is exists


def test_a_look_up_loads_only_what_it_needs():
    script = """
import sys
from pytest_okn.kinds.rdf.authorities import library
ontologies = library.ontologies({})
ontologies.look_up("TP53")
assert not library._loaded
ontologies.look_up("HP:0001250")
assert len(library._loaded) == 1
assert not {"rdflib", "pyoxigraph"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_owl_file_may_name_its_release_by_iri_alone(tmp_path):
    owl = "<urn:zoo> <http://www.w3.org/2002/07/owl#versionIRI> <urn:zoo:2020-08-26> ."
    (path := tmp_path / "zoo.ttl").write_text(owl)
    assert read_rdf(path).release == "urn:zoo:2020-08-26"
