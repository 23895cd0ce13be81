"""``pytest-okn draft``, on small graphs of several styles."""

import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pyoxigraph
import pytest

from pytest_okn.authoring.draft.english import plural
from pytest_okn.authoring.draft.english import relation_of
from pytest_okn.authoring.draft.english import words_of
from pytest_okn.cli import main
from pytest_okn.kinds.rows.record import read_rows_records
from pytest_okn.records.controls import find_controls
from support.proto_okn import oxigraph_with
from support.sparql_server import Reply
from support.sparql_server import SparqlServer

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared" / "cases"
PREFIXES = """
@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""
BOOKS = {"Emma": "Romance", "Kim": "Fiction", "Dracula": "Gothic", "Rebecca": "Gothic"}
BOOKS |= {"Beloved": "Gothic", "Carmilla": "Gothic"}
# Loans and members are blank nodes, and each genre has two labels.
LIBRARY = "\n".join(
    [
        *(f':{g} a skos:Concept ; skos:prefLabel "{g}"@en, "{g}e"@de .' for g in BOOKS.values()),
        ":Romance skos:broader :Fiction . :Gothic skos:broader :Fiction .",
        *(
            f':{title.lower()} a :Book ; :title "{title}" ; :genre :{genre} ; :pages {90 + 7 * n} .'
            for n, (title, genre) in enumerate(BOOKS.items())
        ),
        *(f'_:m{n} a :Member ; :name "{name}" .' for n, name in enumerate(["Ann", "Ben", "Cleo"])),
        *(
            f"[] a :{'Loan' if n % 4 else 'Reservation'} ; :book :{[*BOOKS][n % 5].lower()} ; "
            f":borrower _:m{n * n % 7 % 3} ; :days {n} ."
            for n in range(18)
        ),
    ]
)


def shop(product):
    """Two graphs. The second refers to the first one's products as ``product`` spells them."""
    makers = (f':m{n} a :Company ; :name "{name}" .' for n, name in enumerate(["Acme", "Globex"]))
    products = (
        f'<http://shop.example/product/{n}> a :Product ; :name "Gadget {n}" ; :sku "SK{n}" ; '
        f":madeBy :m{n % 2} ."
        for n in range(6)
    )
    recalls = (f':r{n} a :Recall ; :name "R{n}" ; :item {product.format(n)} .' for n in range(5))
    return f":catalogue {{ {' '.join([*makers, *products])} }} :safety {{ {' '.join(recalls)} }}"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draft(graph, *options):
    Path("kg.trig").write_text(PREFIXES + graph)
    return main(["draft", "--data=kg.trig", "--out=mine", *options])


def drafted(folder="mine"):
    """Return the records by their shape."""
    records = defaultdict(list)
    for path in sorted(Path(folder).absolute().glob("*.rq")):
        (record,) = read_rows_records(path, folder)
        records[record.categories[0]].append(record)
    return records


def answer(query):
    store = pyoxigraph.Store()
    store.load(path="kg.trig")
    rows = store.query(query, use_default_graph_as_union="FROM" not in query)
    return sorted(" ".join(term.value for term in row) for row in rows)


def texts(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in Path(folder).rglob("*.rq")}


@pytest.mark.parametrize(
    ("name", "subject", "said"),
    [
        ("hasProductManager", "", ("noun", "product manager", "product managers")),
        ("areaOfExpertise", "", ("noun", "area of expertise", "areas of expertise")),
        ("Terminal.ACLineSegment", "", ("noun", "AC line segment", "AC line segments")),
        ("memberOf", "", ("verb", "is a member of", "are members of")),
        ("eligibleFor", "", ("verb", "is eligible for", "are eligible for")),
        ("participates_in", "", ("verb", "participates in", "participate in")),
        ("teaches", "", ("verb", "teaches", "teach")),
        (
            "gene_associated_with_condition",
            "gene",
            ("verb", "is associated with", "are associated with"),
        ),
        ("frobnicates", "", ("unclear", "frobnicates", "frobnicates")),
    ],
)
def test_how_a_predicate_is_said(name, subject, said):
    assert relation_of(words_of(name), subject) == said


def test_plurals():
    nouns = ["person", "category", "key", "address", "diagnosis", "bill of material (BOM)"]
    assert ", ".join(map(plural, nouns)) == (
        "people, categories, keys, addresses, diagnoses, bills of material (BOM)"
    )


def test_each_trap_of_a_library_is_found_and_bites(capsys):
    assert draft(LIBRARY, "--count=8") == 0
    records = drafted()
    assert sum(map(len, records.values())) == 8
    assert set(records) == {
        *("narrower-terms", "shared-predicate", "count", "path", "top-n", "join-filter", "lookup")
    }
    exact, expand = records["narrower-terms"]
    assert expand.summary.startswith('Which books have the genre "Fiction"?')
    assert (answer(expand.query), answer(exact.query)) == (sorted(BOOKS), ["Kim"])
    for shape, (*_, record) in records.items():
        assert not re.search(r"http|\?\w|example", record.summary)
        wrong = [answer(control.query) for control in find_controls(record)]
        assert len(wrong) == (shape != "lookup")
        assert all(rows and rows != answer(record.query) for rows in wrong)
    said = capsys.readouterr().out
    assert "not found:\n  cross-graph: " in said
    assert said.endswith("  pytest mine --okn-data=kg.trig --okn-model opus\n")


@pytest.mark.parametrize(
    "product", ["<http://shop.example/product/{}>", "<http://gov.example/product/{}>", '"SK{}"']
)
def test_two_graphs_are_joined_on_an_iri_a_rewritten_iri_or_a_code(product):
    draft(shop(product), "--count=6")
    record = drafted()["cross-graph"][0]
    assert record.tags == ["catalogue", "safety"]
    assert not re.search("catalogue|safety", record.summary)
    assert "sampled" in record.query
    assert ("BIND" in record.query) == ("gov" in product)
    assert answer(record.query) not in ([], ["0"], answer(find_controls(record)[0].query))


@pytest.mark.parametrize(
    ("product", "about"),
    [
        ("<http://gov.example/product/{}>", 'a :Product ; :name "Toy {}"'),
        ("<http://gov.example/product/{}>", "a :Factory"),
        ("<http://gov.example/register/{}>", "a :Product"),
    ],
)
def test_numbers_that_two_namespaces_share_by_chance_are_no_identifier(product, about):
    others = " ".join(f"{product} {about} .".format(n, n) for n in range(6))
    draft(f"{shop(product)} :safety {{ {others} }}", "--count=4")
    assert "cross-graph" not in drafted()


def test_no_question_has_a_value_with_two_meanings_or_an_answer_with_two_readings():
    draft("""
        :Manager rdfs:subClassOf :Employee .
        :sales a :Team ; :name "Sales" . :it a :Team ; :name "Tech" . :hr a :Team ; :name "People" .
        :law a :Team ; :name "Legal" . :band :name "TECH" .
        :ann a :Employee ; :name "Ann" ; :memberOf :sales, :it, :hr, :law .
        :bob a :Manager ; :name "Bob" ; :memberOf :sales .
        :cy a :Employee ; :memberOf :hr .
        :di a :Employee ; :name "Di" . :ed a :Employee ; :name "Ed" ; :memberOf :law .
        :flo a :Employee ; :name "Flo" ; :memberOf :it .
    """)
    questions = " ".join(each.summary for records in drafted().values() for each in records)
    assert re.findall(r'Which employees are members of the team "(\w+)"', questions) == ["Legal"]


def test_things_with_no_labels_go_by_their_local_names():
    draft(":ann :worksFor :Acme . :bob :worksFor :Acme .", "--count=5")
    asked = {each.summary: answer(each.query) for each in drafted()["lookup"]}
    question = (
        'Which things work for "Acme"? Return one column: the IRI of each thing, without repeats.'
    )
    assert asked[question] == ["http://example.org/ann", "http://example.org/bob"]


def test_a_second_run_gives_the_same_and_leaves_edits_alone(capsys):
    draft(LIBRARY, "--count=3", "--seed=4")
    first = texts("mine")
    edited = next(name for name in first if name.startswith("shared"))
    Path("mine", edited).write_text("mine now")
    for path in Path("mine").rglob("*fiction*"):
        path.unlink()
    draft(LIBRARY, "--count=3", "--seed=4")
    assert texts("mine") == first | {edited: "mine now"}
    assert "Left 1 record that mine had already" in capsys.readouterr().out


def test_controls_join_those_that_the_project_has():
    Path("controls").mkdir()
    draft(LIBRARY, "--count=2")
    assert [path.parent for path in Path().rglob("*.A.rq")] == [Path("controls/mine")]


def test_a_graph_with_nothing_to_ask_about_gets_the_reason(capsys):
    assert draft(':a rdfs:label "A" ; :RO_0002200 :b .') == 1
    assert "Stopped at 0 of 20 records: the samples have no other" in capsys.readouterr().out
    assert not Path("mine").exists()


def test_a_misspelt_graph(capsys):
    assert draft(shop("{}"), "--graph=safty") == 2
    assert "there is no graph 'safty'. Did you mean" in capsys.readouterr().err


def test_an_endpoint_is_sampled_within_the_budget_and_an_outage_loses_nothing(capsys):
    def fails_later(query):
        return Reply(404, "gone") if len(texts("mine")) >= 3 else None

    with SparqlServer(trig=PREFIXES + LIBRARY) as server:
        command = ["draft", f"--endpoint={server.url}", "--out=mine", "--pause=0"]
        assert main([*command, "--max-queries=9"]) == 1
        assert "it reached --max-queries 9" in capsys.readouterr().out
        assert all("LIMIT" in query or "GRAPH ?graph {}" in query for query in server.queries)
        server.script = fails_later
        assert main(command) == 0
    assert "Stopped at 2 of 20 records: the endpoint failed" in capsys.readouterr().out


@pytest.mark.slow
def test_on_oxigraph_whose_default_graph_is_empty(pytester):
    graph = pytester.path / "kg.trig"
    graph.write_text(
        f"{PREFIXES} :library {{ {LIBRARY} }} {shop('<http://gov.example/product/{}>')}"
    )
    with oxigraph_with(graph) as url:
        main(["draft", f"--endpoint={url}", "--out=mine", "--count=12", "--pause=0"])
        assert len(drafted()) == 8
        result = pytester.runpytest("mine", "--okn-check", f"--okn-endpoint={url}")
    result.stdout.fnmatch_lines(["Checked 12 records *: 0 errors, 0 warnings."])


@pytest.mark.slow
@pytest.mark.parametrize("data", [None, "ck25/graph.ttl.gz", "talk2power/graph.nt.gz"])
def test_real_graphs_give_twenty_records(pytester, data):
    if data and not (SHARED / data).exists():
        pytest.skip("the graph is not distributed with the project")
    main(["draft", "--out=mine", *([f"--data={SHARED / data}"] if data else [])])
    assert len(drafted()) >= 4
    assert len(list(Path("mine/controls").iterdir())) >= 10
    given = [f"--okn-data={SHARED / data}"] if data else []
    result = pytester.runpytest("mine", "--okn-check", *given)
    result.stdout.fnmatch_lines(["Checked 20 records *: 0 errors, 0 warnings."])


@pytest.mark.slow
def test_the_guide_does_what_it_says(pytester):
    """Each named block is saved, and each command prints the lines shown below it."""
    guide = (ROOT / "docs" / "guides" / "writing-records.md").read_text()
    blocks = re.findall(r"(?ms)(?:^`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", guide)
    assert len(blocks) == guide.count("```") // 2
    for name, language, body in blocks:
        if language != "console":
            Path(name).write_text(body)
            continue
        command, *shown = body.splitlines()
        program, *arguments = shlex.split(command.removeprefix("$ "))
        program = program if program == "cat" else Path(sys.executable).with_name(program)
        printed = subprocess.run([program, *arguments], capture_output=True, text=True).stdout
        pytest.LineMatcher(printed.splitlines()).re_match_lines(
            [".*".join(map(re.escape, line.split("..."))) + "$" for line in shown]
        )
