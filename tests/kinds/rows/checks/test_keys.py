import re
from types import SimpleNamespace

import pytest

from pytest_okn.checks.findings import NEVER_WAIVED
from pytest_okn.checks.findings import RULES
from pytest_okn.records.profile import BUNDLE
from support.sparql_server import Reply

NAMES = "SELECT ?name { ?animal :name ?name }"
NOTHING = "SELECT ?name { ?animal :called ?name }"
ANYWHERE = "does not occur in the graphs that the key reads"


def test_a_sound_key_has_its_size_and_time(check, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 2.5 * len(check.server.queries))
    monkeypatch.setattr("pytest_okn.graph.prober.time", clock)
    outcome = check.ask(NAMES).outcome()
    assert (outcome.findings, outcome.rows, outcome.duration_s) == ([], 4, 2.5)


@pytest.mark.parametrize(
    ("status", "remedy"), [(400, "Correct the query"), (404, "when the endpoint answers")]
)
def test_a_failed_key_has_no_size_and_says_who_has_to_act(check, status, remedy):
    check.server.script = lambda query: Reply(status, "no")
    outcome = check.ask(NAMES).outcome()
    (finding,) = outcome.findings
    assert (finding.rule, outcome.rows, outcome.duration_s) == ("key-fails", None, None)
    assert remedy in finding.remedy


def test_a_key_that_takes_half_its_time_is_slow(check):
    check.sparql("timeout = 1.6")
    check.server.script = lambda query: Reply(body=check.server.answer(query).body, stall_s=0.81)
    assert check.ask(NAMES).rules() == ["slow-key"]


@pytest.mark.parametrize(
    ("pattern", "detail"),
    [
        ("?a :called ?n", f"the predicate <http://example.org/called> {ANYWHERE}"),
        ("?a :name ?n ; a :Animal", f"the class <http://example.org/Animal> {ANYWHERE}"),
        ("?a :name ?n ; :kind :dodo", f"the term <http://example.org/dodo> {ANYWHERE}"),
        # It is still in the graph, but no longer as a predicate.
        ("?a :owl ?n", f"the predicate <http://example.org/owl> {ANYWHERE}"),
        ("GRAPH ?g { ?a :called ?n }", f"the predicate <http://example.org/called> {ANYWHERE}"),
        (
            "GRAPH :terms { ?a :name ?n }",
            "the predicate <http://example.org/name> does not occur in <http://example.org/terms>",
        ),
        ("GRAPH :farm { ?a :name ?n }", "the graph <http://example.org/farm> is absent or empty"),
        (
            "VALUES ?k { :owl } ?a :kind ?k ; :name ?n FILTER (?n = 'Ada')",
            "no predicate, class or term is missing, so look at its joins and filters",
        ),
    ],
)
def test_an_empty_key_names_what_is_missing(check, pattern, detail):
    finding = check.ask(f"SELECT ?n {{ {pattern} }}").finding()
    assert (finding.rule, finding.details) == ("empty-key", [detail])


def test_missing_iris_are_looked_for_in_the_graphs_of_the_tags(check):
    check.sparql('graph_prefix = "http://example.org/"\nscope_by_tags = true')
    label = "http://www.w3.org/2000/01/rdf-schema#label"
    finding = check.ask(f"SELECT ?n {{ ?a <{label}> ?n }}").finding()
    assert finding.details == [f"the predicate <{label}> {ANYWHERE}"]


def test_a_search_that_fails_does_not_call_an_iri_missing(check):
    check.server.script = lambda query: Reply(400, "too slow") if "LIMIT 1" in query else None
    (detail,) = check.ask(NOTHING).finding().details
    assert detail.startswith("the search stopped at the predicate")


@pytest.mark.parametrize(
    ("query", "rules"),
    [
        ("SELECT (COUNT(*) AS ?n) { ?a :called ?b }", ["zero-key"]),
        ("SELECT (MAX(?b) AS ?n) { ?a :called ?b }", ["zero-key"]),
        ("ASK { ?a :called ?b }", ["zero-key"]),
        ("ASK { ?a :name ?b }", []),
        ("SELECT (COUNT(*) AS ?n) { ?a :name ?b }", []),
        ("SELECT ?a (BNODE() AS ?b) { ?a :name ?n }", ["blank-nodes"]),
    ],
)
def test_keys_that_cannot_tell_agents_apart(check, query, rules):
    assert check.ask(query).rules() == rules


@pytest.mark.parametrize(("predicate", "severity"), [(":called", "error"), (":name", "warning")])
def test_a_false_is_an_error_only_if_a_term_is_absent(check, predicate, severity):
    assert check.ask(f"ASK {{ ?a {predicate} 7 }}").finding().severity == severity


def test_a_waiver_switches_off_its_rule_and_no_other(check):
    outcome = check.ask(f"{NOTHING} LIMIT 3", "Top 3.", "#+ waive: {empty-key: none}").outcome()
    assert [finding.rule for finding in outcome.findings] == ["limit-order"]
    assert outcome.waived == ["empty-key"]


def test_a_waiver_of_an_unknown_rule_gets_a_suggestion(check):
    finding = check.ask(NAMES, header="#+ waive: {emtpy_key: none}").finding()
    assert (finding.rule, finding.remedy) == ("unknown-waiver", "Did you mean 'empty-key'?")


def test_a_failed_key_cannot_be_waived(check):
    rules = check.ask("SELECT {", header="#+ waive: {key-fails: never mind}").rules()
    assert rules == ["key-fails", "unknown-waiver"]


def test_the_manual_lists_every_rule_with_its_severity():
    manual = (BUNDLE / "docs/checking.md").read_text()
    listed = {
        rule: level.lower() + star
        for level, section in re.findall(r"(?s)## (Error|Warning)s\n(.*?)(?=\n## )", manual)
        for cell in re.findall(r"(?m)^\| (.*?) \|", section)
        for rule, star in re.findall(r"`(.*?)`(\*?)", cell)
    }
    assert listed == {rule: level + "*" * (rule in NEVER_WAIVED) for rule, level in RULES.items()}


@pytest.mark.parametrize(
    "query",
    [
        "SELECT ?name (COUNT(?egg) AS ?n) { ?a :name ?name OPTIONAL { %s } } GROUP BY ?name",
        "SELECT ?name ?egg { ?a :name ?name OPTIONAL { %s } }",
        "SELECT ?name ?egg { ?a :name ?name ; :kind :owl OPTIONAL { %s } }",
        "SELECT ?name (EXISTS { %s } AS ?lays) { ?a :name ?name }",
        "SELECT ?name ?lays { ?a :name ?name BIND (EXISTS { %s } AS ?lays) }",
    ],
)
def test_a_column_of_nothing_names_what_is_missing(check, query):
    finding = check.ask(query % "GRAPH :nests { ?a :lays ?egg }").finding()
    assert finding.rule == "zero-column"
    assert finding.details == ["the graph <http://example.org/nests> is absent or empty"]


def test_a_column_of_nothing_names_a_term_that_it_is_compared_with(check):
    query = "SELECT ?name (IF(?kind = :dodo, 1, 0) AS ?n) { ?a :name ?name ; :kind ?kind }"
    assert check.ask(query).finding().details == [f"the term <http://example.org/dodo> {ANYWHERE}"]


def test_with_nothing_missing_it_takes_several_rows_to_doubt_a_column(check):
    query = "SELECT ?name ?other { ?a :name ?name ; :kind %s OPTIONAL { ?other :kind ?a } }"
    assert check.ask(query % "?kind").rules() == ["zero-column"]
    assert check.ask(query % ":owl").rules() == []


def test_a_key_that_the_query_tool_would_refuse(check):
    check.server.script = lambda query: check.server.answer(
        f"PREFIX : <http://example.org/> {NAMES}"
    )
    finding = check.ask("SELECT ?name { SERVICE :labels { ?animal :name ?name } }").finding()
    assert (finding.rule, finding.severity) == ("key-refused", "error")
    assert check.ask("SELECT ?name { ?service :name ?name }").rules() == []


def test_a_key_too_large_for_a_tool_result(check, monkeypatch):
    monkeypatch.setattr("pytest_okn.util.limits.TOOL_RESULT_BYTES", 100)
    finding = check.ask(NAMES).finding()
    assert (finding.rule, "smaller answer" in finding.remedy) == ("key-refused", True)


def test_verbose_shows_the_first_rows_in_the_keys_order(project):
    project.record("q", "SELECT ?n ?none { VALUES ?n { 1 2 3 4 5 6 70 } } ORDER BY DESC(?n)")
    arguments = ["corpora/zoo/q.rq", "--okn-check"]
    table = ["* ?n  ?none", "* 70  UNDEF", *(f"* {n}   UNDEF" for n in "6543"), "* ... and 2 more"]
    project.run(*arguments, "-v", out=None).stdout.fnmatch_lines(table, consecutive=True)
    project.run(*arguments, out=None).stdout.no_fnmatch_line("*UNDEF")
