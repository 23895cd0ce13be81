"""``pytest-okn cases``: what it keeps, what it says, and when it stops."""

import io
import itertools
import re
import shlex
import time
from pathlib import Path
from unittest.mock import Mock

import pytest

from pytest_okn.authoring.cases.search import Search
from pytest_okn.cli import main
from pytest_okn.graph.evidence import TRIVIAL_QUERY
from pytest_okn.records.reader import read_records
from support.aviary import EXACT
from support.aviary import EXPAND
from support.aviary import SUMMARY
from support.aviary import family
from support.aviary import graph
from support.aviary import write_template
from support.sparql_server import Reply
from support.sparql_server import SparqlServer

RECORD = "corpora/zoo/zoo-expand_kind.rq"
EVERY_LABEL = (
    "#+ candidates: |\n#+   SELECT * { ?term rdfs:label ?label ; rdfs:subClassOf :animal }"
)
SIX = [family(name) for name in ("owl", "duck", "frog", "newt", "wasp", "crab")]


@pytest.fixture
def find(project, capsys):
    def run(*options, record=RECORD):
        capsys.readouterr()
        status = main(["cases", record, "--profile=zoo", *options])
        said = capsys.readouterr()
        return status, said.out + said.err

    return run


@pytest.fixture
def server(project):
    write_template(project, EVERY_LABEL, SIX)
    with SparqlServer(trig=graph(*SIX)) as server:
        project.profile(sparql=f'endpoint = "{server.url}"')
        yield server


def cases(project):
    return [each.case for each in read_records(project.path / RECORD, "corpora/zoo")]


def test_it_keeps_what_passes_the_check_and_says_why_it_dropped_the_rest(project, find):
    reasons = {
        "dodo": ("empty-key", family("dodo", own=0, named=0, others=0)),
        "ant": ("case-size", family("ant", others=600)),
        "cat": ("weak-control", family("cat", named=5, others=1)),
        "elk": ("control-twins", family("elk", named=0)),
        "yak": ("empty-control", family("yak", own=0)),
        "crane": ("case-label", family("crane") + ':hoist rdfs:label "Crane"@en .'),
        "rat": ("excluded", family("rat")),
        "bat": ("excluded", family("bat")),
        "two lines": ("bad-value", family("eel", label=r"two\nlines")),
    }
    families = [family("owl"), *(each for _, each in reasons.values())]
    write_template(project, f"{EVERY_LABEL}\n#+ exclude: [Rat, ':bat']", families)
    status, said = find("-v")
    assert (status, cases(project)) == (1, ["owl"])
    for name, (reason, _) in reasons.items():
        assert f"dropped [{reason}] {name}: " in said
    assert "     2  excluded " in said
    assert "Stopped at 1 of 10 cases: there are no more candidates." in said
    run = project.run("--okn-check", out=None)
    run.assert_outcomes(passed=2)
    run.stdout.fnmatch_lines(["*0 errors, 0 warnings*"])


def test_a_subtree_that_overlaps_a_kept_one_is_dropped(project, find):
    listed = "#+ cases: [{term: ':owl', label: owl}]\n#+ like: :owl"
    write_template(
        project, listed, [family("owl", others=9), family("scops", parent="owl"), SIX[1]]
    )
    _, said = find("-v")
    assert cases(project) == ["owl", "duck"]
    assert "[case-overlap] scops: its subtree and that of owl share 3 of" in said


@pytest.mark.parametrize(
    "pattern",
    [
        "?top rdfs:label ?_label . ?kind rdfs:subClassOf* ?top",
        "?kind rdfs:subClassOf*/rdfs:label ?_label",
    ],
)
def test_a_term_that_the_key_finds_by_its_label_has_a_subtree_too(project, find, pattern):
    project.write("kg.trig", graph(family("owl", others=9), family("scops", parent="owl"), SIX[1]))
    query = EXPAND.replace("?kind rdfs:subClassOf* ?_term_iri", pattern)
    header = "#+ cases: [{label: owl}]\n#+ candidates: SELECT * {VALUES ?label {'scops' 'duck'}}"
    _, said = find("-v", record=str(project.record("named", query, SUMMARY, header)))
    assert "kept duck" in said
    assert "[case-overlap] scops: its subtree and that of owl share 3 of" in said


def test_an_iri_that_the_question_shows_is_written_in_full(project, find):
    project.write("kg.trig", graph(SIX[0]))
    path = project.record("shown", EXPAND, "Name each {term} in the zoo.", "#+ like: :owl")
    find(record=str(path))
    assert [each.summary for each in read_records(path, "")] == [
        "Name each http://example.org/owl in the zoo."
    ]


def test_other_templates_terms_are_left_to_them(project, find):
    write_template(project, EVERY_LABEL, SIX[:2])
    other = project.record("other", EXPAND, SUMMARY, "#+ cases: [{term: ':owl', label: owl}]")
    find("--apart-from", str(other), RECORD)
    assert cases(project) == ["duck"]


def test_the_check_holds_written_cases_to_the_same_rules(project):
    terms = {"owl": "owl", "scops": "scops", "ant": "ant", "duck": "frog"}
    listed = "".join(f"\n#+   - {{term: ':{term}', label: {name}}}" for term, name in terms.items())
    families = [*SIX[:3], family("scops", parent="owl"), family("ant", others=600)]
    write_template(project, f"#+ cases:{listed}", families)
    run = project.run("--okn-check -k expand", out=None)
    run.stdout.fnmatch_lines(
        [
            "*rq[[]ant[]]: warning [[]case-size[]]*",
            "*rq[[]frog[]]: warning [[]case-label[]] 'frog' could mean any of *duck>, *frog>.",
            "*rq[[]scops[]]: warning [[]case-overlap[]]*",
        ]
    )
    assert "[owl]: warning" not in run.stdout.str()


def test_the_like_of_an_example_are_used_as_it_is(project, find):
    elsewhere = family("gnu").replace(":gnu ", "<http://example.net/gnu> ")
    write_template(project, "", [*SIX[:2], elsewhere])
    status, said = find("--like=:owl", "--count=2")
    assert (status, sorted(cases(project))) == (0, ["duck", "owl"])
    assert "Found 2 candidates" in said  # neither the leaves, nor the root that no animal is of


def test_the_seed_alone_decides_the_order(project, find):
    def kept(seed, order):
        write_template(project, f"{EVERY_LABEL} ORDER BY {order}", SIX)
        find("--count=2", f"--seed={seed}")
        return cases(project)

    assert kept(1, "?label") == kept(1, "DESC(?label)") != kept(2, "?label")


def test_a_second_search_tops_up_the_arm_that_lists_the_cases(project, find):
    template = write_template(project, EVERY_LABEL, SIX)
    exact = template.with_stem("zoo-exact_kind")
    before = template.read_text(), exact.read_text()
    assert "Would add to" in find("--count=2", "--dry-run")[1]
    assert (template.read_text(), exact.read_text()) == before
    find("--count=2")
    first = cases(project)
    assert "has 2 cases already" in find("--count=2")[1]
    assert "Kept 1 of 1 tried" in find("--count=3", record=str(exact))[1]
    assert cases(project)[:2] == first
    assert (len(cases(project)), exact.read_text()) == (3, before[1])


def test_a_label_stays_text_in_the_header_and_in_queries(project, find):
    label = 'o\'wl, {term}: "x")) #'
    write_template(project, EVERY_LABEL, [family("owl", label=label.replace('"', '\\"'))])
    assert find("--count=1")[0] == 0
    (record,) = read_records(project.path / RECORD, "corpora/zoo")
    assert record.summary == f"Name each {label} in the zoo."


def test_a_template_need_not_be_a_tier(project, find):
    write_template(project, "", SIX[:2])
    query = EXACT.replace("BIND (?_term_iri AS ?kind)", "?kind rdfs:label ?_label .")
    path = project.record("named", query, SUMMARY)
    project.write("labels.rq", 'SELECT ?label { VALUES ?label { "owl" "gnu" } }')
    find("--candidates=labels.rq", record=str(path))
    assert "#+ cases:\n#+   - {label: owl}\n\nPREFIX" in path.read_text()


def test_it_stops_at_its_budget_and_keeps_what_it_found(project, find, server):
    status, said = find("--max-queries=25", "--pause=0")
    assert (status, len(server.queries)) == (1, 25)
    assert 0 < len(cases(project)) < 6
    assert "it reached --max-queries 25" in said


def test_a_stalled_query_does_not_outlast_the_time_limit(project, find, server):
    server.script = lambda query: Reply(stall_s=60) if "?animal" in query else None
    status, said = find("--max-seconds=1.5", "--pause=0")
    assert (status, cases(project)) == (1, [])
    assert "it reached --max-seconds 1.5" in said
    assert "key-fails" not in said


def test_an_endpoint_rests_between_queries(find, server):
    times = []
    server.script = lambda q: None if q == TRIVIAL_QUERY else times.append(time.monotonic())
    find("--max-queries=4", "--pause=0.1")
    assert len(times) == 4
    assert min(b - a for a, b in itertools.pairwise(times)) >= 0.1


@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        (Reply(429, headers={"Retry-After": "3600"}), "the endpoint failed"),
        (Reply(500, "Operation timed out"), "3 queries were too heavy for the endpoint"),
    ],
)
def test_an_endpoint_in_trouble_is_left_alone(project, find, server, reply, ending):
    find("--count=1", "--pause=0")
    server.script = lambda query: reply if "?animal" in query else None
    status, said = find("--pause=0")
    assert (status, len(cases(project))) == (1, 1)
    assert ending in said


def test_a_closed_pipe_loses_no_case(project, monkeypatch):
    write_template(project, EVERY_LABEL, SIX)
    monkeypatch.setattr("sys.stdout", Mock(**{"write.side_effect": BrokenPipeError}))
    assert main(["cases", RECORD, "--profile=zoo", "--count=2"]) == 2
    assert len(cases(project)) == 2


def test_a_label_that_the_terminal_cannot_show_is_escaped(project, monkeypatch):
    write_template(project, EVERY_LABEL, [family("rhea", label="ñandú")])
    monkeypatch.setattr("sys.stdout", stdout := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["cases", RECORD, "--profile=zoo", "--count=1", "--dry-run"]) == 0
    stdout.seek(0)
    assert r"label: \xf1and\xfa}" in stdout.read()


def test_an_interrupt_keeps_what_was_found(project, find, monkeypatch):
    def attempt_once(search, *arguments):
        if search.kept:
            raise KeyboardInterrupt
        return attempt(search, *arguments)

    attempt = Search.attempt
    monkeypatch.setattr(Search, "attempt", attempt_once)
    write_template(project, EVERY_LABEL, SIX)
    assert "it was interrupted" in find()[1]
    assert len(cases(project)) == 1


@pytest.mark.parametrize(
    ("summary", "query", "header", "complaint"),
    [
        (SUMMARY, EXPAND, "", "does not say where to look"),
        ("Name the owls.", EXPAND, EVERY_LABEL, "is no template"),
        (SUMMARY, EXPAND, EVERY_LABEL.replace("?label", "?name"), "have no ?label, only "),
        (SUMMARY, EXPAND, EVERY_LABEL.replace(":animal", ":plant"), "there are no candidates"),
        (SUMMARY, EXPAND, EVERY_LABEL.replace(";", "; ,"), "finding candidates failed"),
        (SUMMARY, EXPAND, "#+ like: :dodo", "never touch <http://example.org/dodo>"),
        (SUMMARY, EXPAND, "#+ like: owl", "'owl' is no IRI"),
        (SUMMARY, EXPAND, f"{EVERY_LABEL}\n#+ like: :owl", "Keep one"),
        ("Name each subtype of {label}.", EXPAND, EVERY_LABEL, "[tier-hint]"),
        (SUMMARY, EXPAND + "FILTER", EVERY_LABEL, "the key is malformed"),
    ],
)
def test_a_fault_of_the_template_ends_it(project, find, summary, query, header, complaint):
    write_template(project)
    path = project.record("zoo-expand_kind", query, summary, header)
    before = path.read_bytes()
    status, said = find()
    assert (status, path.read_bytes()) == (2, before)
    assert complaint in said


@pytest.mark.slow
def test_the_manuals_example(pytester, capsys):
    manual = (Path(__file__).parents[4] / "docs" / "records.md").read_text()
    for name, text in re.findall(r"(?ms)^`(\S+)`:\n\n```sparql\n(.*?)^```", manual):
        (pytester.path / name).parent.mkdir(parents=True)
        (pytester.path / name).write_text(text)
    console, header = re.findall(r"(?ms)^```(?:console|text)\n(.*?)^```", manual)
    command, *shown = console.splitlines()
    assert main(shlex.split(command)[2:]) == 0
    said = capsys.readouterr()
    patterns = [".*".join(map(re.escape, line.split("..."))) + "$" for line in shown]
    pytest.LineMatcher((said.err + said.out).splitlines()).re_match_lines(patterns)
    assert header in (pytester.path / "corpora/mine/shown.rq").read_text()
