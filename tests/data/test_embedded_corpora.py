"""The single and cross records, against answers worked out from the triples without SPARQL."""

import contextlib
from collections import Counter
from pathlib import Path

import pytest

from pytest_okn.checks.context import CheckContext
from pytest_okn.checks.orphans import find_orphans
from pytest_okn.data import federation_files
from pytest_okn.graph.names import graphs_named
from pytest_okn.records.controls import read_control
from pytest_okn.records.reader import corpus_of
from pytest_okn.records.reader import read_records
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.options import Options

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SHIPPED = sorted((ROOT / "corpora" / "embedded").glob("*/*.rq"))
FILES = [
    path
    for top in ("corpora", "controls")
    for corpus in ("single", "cross")
    for path in sorted((ROOT / top / "embedded" / corpus).glob("*.rq"))
]
OBO = "http://purl.obolibrary.org/obo/"


def local(iri):
    return iri.rpartition("/")[2]


def subjects(pairs, *objects):
    return {subject for subject, value in pairs if value in objects}


def top_ten(counts, label, tie_breaker):
    ranked = sorted(counts, key=lambda each: (-counts[each], tie_breaker(each)))
    return [(label[each], str(counts[each])) for each in ranked[:10]]


def column(values):
    return [(value,) for value in values]


def phenotype_answers(edges):
    shows = edges["disease-phenotype", "has_phenotype"]
    label = dict(edges["disease-phenotype", "label"])
    lens, fingers = subjects(shows, OBO + "HP_0001083"), subjects(shows, OBO + "HP_0001166")
    genes = Counter(d for _, d in edges["gene-disease", "gene_associated_with_condition"])
    phenotypes = Counter(disease for disease, _ in shows)
    atrophy = subjects(shows, OBO + "HP_0000648") & genes.keys()
    return {
        "disease-phenotype_single": column(map(label.get, lens & fingers)),
        "disease-phenotype_single.A": column(map(label.get, lens | fingers)),
        "disease-phenotype_single.B": column(map(label.get, lens)),
        "disease-phenotype_cross": top_ten({d: genes[d] for d in atrophy}, label, str),
        "disease-phenotype_cross.A": top_ten(
            {d: genes[d] * phenotypes[d] for d in atrophy}, label, str
        ),
        "disease-phenotype_cross.B": top_ten({d: genes[d] for d in label}, label, str),
    }


def disease_answers(edges):
    links = edges["gene-disease", "gene_associated_with_condition"]
    label = dict(edges["gene-disease", "label"])
    statements = links | edges["gene-disease", "label"] | edges["gene-disease", "type"]
    matches = edges["gene-ids", "exactMatch"]
    products = edges["gene-ids", "has_gene_product"]

    def beside_symbols(diseases, pairs):
        genes = subjects(links, *diseases)
        symbol = {entry: label[gene] for entry, gene in matches if gene in genes}
        return [(symbol[entry], value) for entry, value in pairs if entry in symbol]

    noonan = [OBO + "MONDO_0018997"]
    look_alikes = [disease for disease, name in label.items() if "Noonan syndrome" in name]
    return {
        "gene-disease_single": top_ten(Counter(g for g, _ in links), label, label.get),
        "gene-disease_single.A": top_ten(Counter(d for _, d in links), label, label.get),
        "gene-disease_single.B": top_ten(Counter(s for s, _ in statements), label, label.get),
        "gene-disease_cross": beside_symbols(noonan, products),
        "gene-disease_cross.A": beside_symbols(noonan, matches),
        "gene-disease_cross.B": beside_symbols(look_alikes, products),
        "gene-disease_cross.C": beside_symbols(noonan, products),
    }


def process_answers(edges):
    takes_part = edges["go-annotation", "participates_in"]
    repair = subjects(takes_part, OBO + "GO_0006281")
    replication = subjects(takes_part, OBO + "GO_0006260")
    links = edges["gene-disease", "gene_associated_with_condition"]
    diseases = Counter(local(gene) for gene, _ in links)
    symbol = {local(gene): name for gene, name in edges["gene-disease", "label"]}
    processes = Counter(local(gene) for gene, _ in takes_part)
    below = {OBO + "GO_0006281"}
    while more := {a for a, b in edges["ontology", "subClassOf"] if b in below} - below:
        below |= more

    def ranked(genes, weight=lambda gene: 1):
        counts = {gene: diseases[gene] * weight(gene) for gene in map(local, genes)}
        return top_ten({gene: n for gene, n in counts.items() if n}, symbol, symbol.get)

    return {
        "go-annotation_single": column(repair & replication),
        "go-annotation_single.A": column(repair | replication),
        "go-annotation_cross": ranked(repair),
        "go-annotation_cross.A": ranked({gene for gene, term in takes_part if term in below}),
        "go-annotation_cross.B": ranked(repair, processes.get),
    }


def symbol_answers(edges):
    now, formerly = edges["gene-ids", "label"], edges["gene-ids", "hiddenLabel"]
    approved = dict(now)
    asked = ("ADCY3", "CDH3", "KLK3", "NET1", "TCF4")
    ncbi = {entry: local(gene) for entry, gene in edges["gene-ids", "exactMatch"] if "ncbi" in gene}
    (renamed,), (namesake,) = subjects(formerly, "ADCY3"), subjects(now, "ADCY3")

    def translated(pairs):
        return [(symbol, approved[entry]) for entry, symbol in pairs if symbol in asked]

    def processes(number):
        return [(p,) for g, p in edges["go-annotation", "participates_in"] if local(g) == number]

    return {
        "gene-ids_single": translated(formerly),
        "gene-ids_single.A": translated(now),
        "gene-ids_single.B": translated(now | formerly),
        "gene-ids_cross": processes(ncbi[renamed]),
        "gene-ids_cross.A": processes(ncbi[namesake]),
        "gene-ids_cross.B": processes(local(renamed)),
    }


@pytest.fixture(scope="module")
def answers(edges):
    parts = (phenotype_answers, disease_answers, process_answers, symbol_answers)
    return {name: rows for part in parts for name, rows in part(edges).items()}


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    options = Options(root=tmp_path_factory.mktemp("project"), check=True)
    with contextlib.closing(Bench(options)) as bench:
        yield CheckContext(bench, options.root)


def record_at(path):
    (record,) = read_records(path, corpus_of(path, ROOT))
    return record


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_the_query_gives_the_answer_worked_out_in_python(path, answers, context):
    query = (read_control if "." in path.stem else record_at)(path).query
    rows = context.run(query).table.as_answer().rows
    assert rows
    assert sorted(map(tuple, rows)) == sorted(answers[path.stem])


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_record_passes_the_check_with_no_warning_or_waiver(path, context):
    outcome = context.check([context.bench.question(record_at(path))])
    assert (outcome.findings, outcome.waived) == ([], [])


def test_every_shipped_control_has_its_record(context):
    assert find_orphans(SHIPPED, context.bench.profile, ROOT) == {}


def test_the_corpora_are_aligned_and_name_no_graph():
    graphs = [path.name.partition(".")[0] for path in federation_files()]
    records = [record_at(path) for path in FILES if "." not in path.stem]
    assert sorted(record.name for record in records) == sorted(
        f"{graph}_{end}" for graph in graphs if graph != "ontology" for end in ("single", "cross")
    )
    for record in records:
        anchor, _, corpus = record.name.partition("_")
        assert (record.tags[0], len(record.tags)) == (anchor, 2 if corpus == "cross" else 1)
        assert graphs_named(record.summary, graphs) == []


def test_the_rewrite_cannot_be_bypassed(edges):
    def genes_and_symbols(*graphs):
        pairs = (pair for (graph, _), each in edges.items() if graph in graphs for pair in each)
        return {value for pair in pairs for value in pair if "biolink" not in value}

    assert not genes_and_symbols("go-annotation") & genes_and_symbols("gene-disease", "gene-ids")
