"""What the three corpora promise about their names, prompts and limits."""

import re

import pytest
from federation.corpus import CONTROLS
from federation.corpus import QUERIES
from federation.corpus import RECORDS
from federation.corpus import ROOT
from federation.corpus import named
from federation.invented.graphs import DATA_GRAPHS
from federation.invented.graphs import GRAPHS

each_record = pytest.mark.parametrize("name", RECORDS)


@pytest.mark.parametrize("corpus", ["single", "cross"])
def test_each_graph_anchors_one_record(corpus):
    names = {name for name, record in RECORDS.items() if record.path.parent.name == corpus}
    assert names == {f"{graph.NAME}_{corpus}" for graph in DATA_GRAPHS}


def test_five_cross_records_need_a_rewrite_and_one_is_uncapped():
    assert sum("IRI(CONCAT(" in QUERIES[name] for name in named("_cross")) == 5
    assert [name for name in named("_cross") if "LIMIT" not in QUERIES[name]] == ["nde_cross"]


def test_no_cross_summary_names_the_identifier_of_its_join():
    joins = {
        "biobricks-aopwiki_cross": "NCBI",
        "biomarkerkg_cross": "UniProt",
        "digcfdekg_cross": "NCBI",
        "gene-expression-atlas-okn_cross": "NCBI",
        "ncipidkg_cross": "UniProt",
        "nde_cross": "MONDO",
        "oard-kg_cross": "MONDO",
        "pankgraph_cross": "Ensembl",
        "prokn_cross": "MONDO",
        "rdkg_cross": "NCBI",
        "spoke-genelab_cross": "UBERON",
        "spoke-okn_cross": "NCBI",
    }
    assert sorted(joins) == sorted(named("_cross"))
    assert [name for name, join in joins.items() if join in RECORDS[name].summary] == []


def test_six_tiers_span_three_ontologies():
    roots = [re.search(r"subClassOf\* obo:([A-Z]+)", QUERIES[n])[1] for n in named("-expand_")]
    assert sorted(roots) == ["GO", "HP", *["MONDO"] * 4]


def test_every_control_has_a_record_and_every_join_has_a_control():
    files = {path.stem for path in (ROOT / "controls" / "federation").rglob("*.rq")}
    assert files == QUERIES.keys() - RECORDS.keys()
    assert all(CONTROLS[name] for name in named("_cross") + named("-expand_"))


@each_record
def test_tags_are_the_data_graphs_of_the_key_with_the_anchor_first(name):
    used = dict.fromkeys(re.findall(r"GRAPH kg:(\S+)", QUERIES[name]))
    tags = RECORDS[name].tags
    assert tags == [graph for graph in used if graph != "ubergraph"]
    assert len(tags) == (1 if name.endswith("_single") else 2)
    assert name.startswith(tags[0])


@each_record
def test_the_summary_names_no_graph(name):
    nicknames = ["aop-wiki", "aopwiki", "atlas", "cfde", "genelab", "nci-pid", "oard", "spoke"]
    summary = RECORDS[name].summary.lower()
    assert not [word for word in nicknames + [graph.NAME for graph in GRAPHS] if word in summary]


@each_record
def test_a_limit_comes_last_after_a_tie_break_and_the_summary_states_both(name):
    record = RECORDS[name]
    capped = "LIMIT" in record.query
    assert bool(re.search(r"\nORDER BY \S+ \?\w+\nLIMIT 10\s*\Z", record.query)) == capped
    assert ("which 10 " in record.summary.lower()) == capped
    assert ("Break ties by" in record.summary) == capped


@pytest.mark.parametrize("name", named("-expand_"))
def test_the_arms_differ_by_a_last_sentence_and_only_that_gives_the_task_away(name):
    expand, exact = RECORDS[name].summary, RECORDS[name.replace("-expand_", "-exact_")].summary
    assert re.fullmatch(re.escape(expand) + r" [A-Z][^.?!]*\.", exact)
    hints = r"expan|sub.?(class|type)|descend|hierarch|closure|ontolog|mondo|doid|\b(go|hpo?)\b"
    assert not re.search(hints, expand, re.IGNORECASE)


def test_the_docs_rate_the_risk_of_records_that_exist():
    page = (ROOT / "docs" / "corpora.md").read_text(encoding="utf-8")
    rated = re.findall(r"`(.+?)`", "".join(re.findall(r"(?m)^\| (?:high|medium) .*", page)))
    assert rated
    assert set(rated) <= {record.tier or name for name, record in RECORDS.items()}
