"""A miss raises a doubt about its question when, and only when, the key may be to blame."""

import contextlib
import json

import pytest

from pytest_okn.checks.context import ToolTexts
from pytest_okn.core.table import Table
from pytest_okn.core.table import Term
from pytest_okn.kinds.rows.checks.leaks import giveaways
from pytest_okn.records.reader import read_record
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.options import Options
from support import toy_server

PREFIXES = "PREFIX : <http://example.org/> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>\n"
GRAPH = """@prefix : <http://example.org/> .
:d1 :label "Sales" . :d2 :label "Repairs" ; :altLabel "Workshop" .
""" + "".join(
    f':p{n} :name "P{n}" ; :sold {n} ; :text "{n}" ; :rate {n}.37 ; :in :d{n % 2 + 1} ; '
    f':town "{"Oslo" if n < 4 else "Bergen"}" ; :band {n // 8} .\n'
    for n in range(1, 21)
)
SOLD = "SELECT ?name {{ ?p :name ?name ; :sold ?n {} }} {}"
RANKED = "SELECT ?name {{ ?p :name ?name ; :sold ?n }} ORDER BY DESC(?n) {}"
WHERE = "SELECT ?name {{ ?p :name ?name ; :sold ?n FILTER({}) }}"
IN = "SELECT ?name {{ ?p :name ?name ; {} }}"
RATE = "SELECT ?name ({} AS ?x) {{ ?p :name ?name ; :rate ?r ; :sold ?n }}"
TEXT = "SELECT ?name {{ ?p :name ?name ; :text ?t }} ORDER BY DESC({}) LIMIT 3"
JOINED = "SELECT ?town (GROUP_CONCAT(?n) AS ?all) { ?p :town ?town ; :name ?n } GROUP BY ?town"
BAND = "SELECT ?name {{ ?p :name ?name ; :band ?b {} }} {}"
SIXTH = "Who are the 6th to 10th best sellers?"


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suspects")
    (folder / "kg.ttl").write_text(GRAPH)
    with contextlib.closing(Bench(Options(root=folder, data=[folder / "kg.ttl"]))) as first:

        def grade(question, key, query, header="", **options):
            (folder / "q.rq").write_text(f"#+ summary: {question}\n{header}\n{PREFIXES}{key}")
            (folder / "answer.rq").write_text(PREFIXES + query)
            bench = Bench(first.options.model_copy(update=options), source=first.source)
            graded = bench.question(read_record(folder / "q.rq", {})).grade_file(
                folder / "answer.rq"
            )
            assert graded.verdict != "correct"
            assert "bug" not in str(graded.notes)
            return graded

        yield grade


def ids(graded):
    return [doubt.id for doubt in graded.suspect]


@pytest.mark.parametrize(
    ("question", "key", "query", "doubts"),
    [
        (
            SIXTH,
            RANKED.format("LIMIT 5 OFFSET 10"),
            RANKED.format("LIMIT 5 OFFSET 5"),
            "key-number limit-unstated",
        ),
        (
            SIXTH,
            RANKED.format("LIMIT 10 OFFSET 10"),
            RANKED.format("LIMIT 5 OFFSET 5"),
            "key-number",
        ),
        (SIXTH, RANKED.format("LIMIT 10"), RANKED.format("LIMIT 5 OFFSET 5"), "key-number"),
        ("Who are the top three?", RANKED.format(""), RANKED.format("LIMIT 3"), "key-number"),
        (
            "Who sold boats?",
            SOLD.format("", "LIMIT 4"),
            SOLD.format("", ""),
            "limit-unstated limit-order",
        ),
        ("Who sold over 3?", WHERE.format("?n > 4"), WHERE.format("3 < ?n"), "key-number"),
        ("Who sold over 3?", WHERE.format("?n >= 3"), WHERE.format("?n > 3"), "key-number"),
        ("Who sold over 3 kg?", WHERE.format("?n > 5"), WHERE.format("?n > 3"), "key-number"),
        ("Who sold at least five?", WHERE.format("?n >= 7"), WHERE.format("?n >= 5"), "key-number"),
        (
            "Who else?",
            "SELECT ?p { ?p :sold/^:sold :p1 }",
            "SELECT ?p { ?p :sold/^:sold :p1 FILTER(?p != :p1) }",
            "key-echo",
        ),
        (
            "Who else sold as many as the one in Oslo?",
            "SELECT ?p { ?p :sold/^:sold :p1 }",
            'SELECT ?p { ?p :sold/^:sold ?q . ?q :town "Oslo" FILTER(?p != ?q) }',
            "key-echo",
        ),
        ("Who sold 7?", IN.format(":sold 8"), IN.format(":sold 7"), "key-number"),
        ("Who lives in Oslo?", IN.format(':town "Bergen"'), IN.format(':town "Oslo"'), "key-name"),
        ("Who works in Sales?", IN.format(":in :d2"), IN.format(":in :d1"), "key-name"),
        ("Who works in Sales?", IN.format(":in :d2"), IN.format(':in/:label "Sales"'), "key-name"),
        ("Give each one's rate.", RATE.format("ROUND(?r)"), RATE.format("?r"), "key-rounds"),
        ("Who are the top 3?", TEXT.format("?t"), TEXT.format("xsd:integer(?t)"), "sort-values"),
        (
            "Who lives in each town?",
            JOINED,
            "SELECT ?town ?n { ?p :town ?town ; :name ?n }",
            "key-concat",
        ),
        (
            "Who has the highest band?",
            BAND.format("", "ORDER BY DESC(?b) LIMIT 1"),
            BAND.format("FILTER(?b = 2)", ""),
            "limit-tie",
        ),
    ],
)
def test_a_faulty_key_is_suspected(grade, question, key, query, doubts):
    graded = grade(question, key, query)
    assert ids(graded) == doubts.split()
    assert graded.message.startswith("suspect question")
    assert {each.id for each in graded.diagnoses} <= {"other-tie", "dead-pattern"}


@pytest.mark.parametrize(
    ("question", "key", "query"),
    [
        (SIXTH, RANKED.format("LIMIT 5 OFFSET 5"), RANKED.format("LIMIT 5 OFFSET 10")),
        (SIXTH, RANKED.format("LIMIT 5 OFFSET 5"), RANKED.format("LIMIT 10")),
        ("Who is second?", RANKED.format("LIMIT 1 OFFSET 1"), RANKED.format("LIMIT 2")),
        ("Who is in the top 10%?", WHERE.format("?n > 18"), RANKED.format("LIMIT 10")),
        ("Who sold over 3?", WHERE.format("?n > 3"), WHERE.format("?n > 4")),
        ("Who sold over 3?", WHERE.format("?n >= 4"), WHERE.format("?n >= 3")),
        ("Who sold over 3?", WHERE.format("?n >= 4"), WHERE.format("?n > 3 && ?n < 9")),
        ("Who sold over 1 km of rope?", WHERE.format("?n > 10"), WHERE.format("?n > 1")),
        ("Who sold over 5 kg?", WHERE.format("?n > 11"), WHERE.format("?n > 5")),
        ("Who sold for over 1 week?", WHERE.format("?n > 7"), WHERE.format("?n > 1")),
        ("Who works in the workshop, not in Sales?", IN.format(":in :d2"), IN.format(":in :d1")),
        ("Who lives in Oslo?", IN.format(':town "Oslo"'), IN.format(':town "Bergen"')),
        # These keys fail a rule, which has nothing to do with the miss.
        ("Give each one's rate.", RATE.format("ROUND(?r)"), RATE.format("?n * 2")),
        ("Who sold well?", RANKED.format("LIMIT 4"), SOLD.format("", "ORDER BY ?n LIMIT 4")),
        ("Who sold boats?", SOLD.format("", "LIMIT 1000"), WHERE.format("?n > 3")),
        ("Who sold boats?", SOLD.format("", "LIMIT 4"), "SELECT ?t { ?p :town ?t }"),
        ("Who sold boats?", SOLD.format("", "LIMIT 4"), "SELECT ?t { ?p :nothing ?t }"),
        (
            "Who has the highest band?",
            BAND.format("", "ORDER BY DESC(?b) LIMIT 1"),
            BAND.format("", "ORDER BY ?b LIMIT 1"),
        ),
    ],
)
def test_a_plain_mistake_raises_no_doubt(grade, question, key, query):
    assert ids(grade(question, key, query)) == []


def test_the_plainest_doubts_need_no_probe(grade):
    assert ids(
        grade("Who sold over 3?", WHERE.format("?n > 4"), WHERE.format("?n > 3"), probes=0)
    ) == ["key-number"]
    towns = IN.format(':town "Bergen"'), IN.format(':town "Oslo"')
    assert ids(grade("Who lives in Oslo?", *towns, probes=0)) == ["key-name"]


def test_a_waived_rule_raises_no_doubt(grade):
    queries = RATE.format("ROUND(?r)"), RATE.format("?r")
    assert ids(grade("Give the rates.", *queries, "#+ waive: {key-rounds: it is meant}")) == []


@pytest.mark.parametrize(
    ("name", "text", "leaks"),
    [
        ("kg-expand_heart", "Such as ?d rdfs:subClassOf* obo:MONDO_0004995", True),
        ("q", "Such as ?g :linkedTo MONDO:0004995", True),
        ("q", "An id looks like MONDO:0004995", False),
        ("q", "It returns, say, Ada Lee and Bo Lund.", True),
        ("q", "It returns, say, Ada Lee.", False),
    ],
)
def test_a_description_that_gives_the_answer_away(tmp_path, name, text, leaks):
    query = "SELECT ?g { ?g :linkedTo <http://purl.obolibrary.org/obo/MONDO_0004995> }"
    (path := tmp_path / f"{name}.rq").write_text(f"#+ summary: Which?\n{PREFIXES}{query}")
    key = Table(("g",), [(Term("literal", "Ada Lee"),), (Term("literal", "Bo Lund"),)])
    assert bool(giveaways(read_record(path, {}), key, ToolTexts(texts={"the tool": text}))) == leaks


def test_a_miss_is_suspect_if_the_servers_tools_show_its_term(project):
    described = "[toolsets.told]\ndescribe = { reply = 'Try ?kind rdfs:subClassOf* the bird.' }"
    project.profile(f"[server]\ncommand = {json.dumps(toy_server.COMMAND)}\n{described}")
    project.agent("submit(task, 'Di')")
    project.run("--okn-model scripted --okn-tools all-tools --okn-tools told -k expand")
    found = {each["tools"]: each["suspect"] for each in project.results().values()}
    assert (found["all-tools"], [doubt["id"] for doubt in found["told"]]) == ([], ["tool-leak"])


def test_a_run_leads_with_its_doubts_and_a_rescoring_keeps_them(project):
    project.write("kg.trig", GRAPH)
    project.write(
        "qs/rate.rq", f"#+ summary: Give the rates.\n{PREFIXES}{RATE.format('ROUND(?r)')}"
    )
    project.write("qs/town.rq", f"#+ summary: Which towns?\n{PREFIXES}{IN.format(':sold 1')}")
    replies = {"rate": RATE.format("?r"), "town": "SELECT DISTINCT ?t { ?p :town ?t }"}
    lines = (json.dumps({"id": name, "query": PREFIXES + query}) for name, query in replies.items())
    text = "\n".join(lines)
    project.write("a.jsonl", text)
    project.write("b.jsonl", text)

    def doubts(folder):
        results = project.results(folder).values()
        return [[doubt["id"] for doubt in each["suspect"]] for each in results]

    run = project.run("qs", "--okn-model answers:a.jsonl --okn-model answers:b.jsonl")
    assert doubts("run") == [["key-rounds", "models-agree"]] * 2 + [["models-agree"]] * 2
    run.stdout.fnmatch_lines(
        ["*_ town?answers:a.jsonl-1? _*", "suspect question ?models-agree?: *", "wrong, F1 *"],
        consecutive=True,
    )
    run.stdout.fnmatch_lines(["Suspect questions:", "- rate (key-rounds, models-agree): *"])
    (project.path / "kg.trig").unlink()
    project.run("--okn-rescore=run", out="again")
    assert doubts("again") == doubts("run")
