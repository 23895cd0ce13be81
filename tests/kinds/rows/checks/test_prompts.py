import contextlib
import json
from types import SimpleNamespace

import pytest

from pytest_okn.core.tools import Tool
from pytest_okn.gateway.backends import Backends
from pytest_okn.graph.names import graphs_named
from pytest_okn.kinds.rows.checks.leaks import check_leaks
from pytest_okn.util.errors import EpisodeError
from support.project import EXACT
from support.project import EXPAND
from support.proto_okn import server_command
from support.sparql_server import Reply


@pytest.mark.parametrize(
    ("exact", "is_sound"),
    [
        ("Name the birds. Give names. Use that term.", True),
        ("Name the birds. Use that term, e.g. Ada's. Give names.", True),
        ('Use "bird." Name the birds.   Give names.', True),
        ("Name the birds. Give names.", False),
        ("Name the birds. Give names. Use that term. Do not stray.", False),
        ("Name all birds. Give names. Use that term.", False),
        ("Name the birds, by that term. Give names.", False),
    ],
)
def test_the_arms_differ_by_one_sentence(check, exact, is_sound):
    check.project.record("zoo-expand_birds", EXPAND, "Name the birds. Give names.")
    check.project.record("zoo-exact_birds", EXACT, exact)
    assert check.rules("zoo-exact_birds") == ([] if is_sound else ["tier-prompts"])


def test_the_arms_have_the_same_tags(check):
    path = check.project.path / "corpora/zoo/zoo-exact_birds.rq"
    path.write_text(path.read_text().replace("[zoo]", "[zoo, terms]"))
    assert "tags" in check.finding("zoo-exact_birds").problem


def test_the_arms_have_different_keys(check):
    check.project.record("zoo-exact_birds", EXPAND, "Name the birds. Just so.")
    assert check.rules("zoo-exact_birds") == ["tier-keys"]


@pytest.mark.parametrize(("gone", "left"), [("exact", "expand"), ("expand", "exact")])
def test_an_arm_needs_its_twin(check, gone, left):
    (check.project.path / f"corpora/zoo/zoo-{gone}_birds.rq").unlink()
    assert check.rules(f"zoo-{left}_birds") == ["tier-pair"]


@pytest.mark.parametrize("words", ["and their Subtypes", "by the ontology", "of any kind of wing"])
def test_the_expand_prompt_gives_nothing_away(check, words):
    check.project.record("zoo-expand_birds", EXPAND, f"Name the birds {words}.")
    assert check.rules("zoo-expand_birds") == ["tier-hint"]


@pytest.mark.parametrize(
    ("name", "summary", "rules"),
    [
        ("zoo_cross", "Who is in the Zoo?", ["names-graph"]),
        ("zoo_cross", "Look in terms.", ["names-graph"]),  # no tag, but the key reads it
        ("zoo_cross", "Ask a zoologist.", []),
        ("zoo_single", "Who is in the zoo?", []),
    ],
)
def test_a_cross_summary_names_no_graph(check, name, summary, rules):
    query = "SELECT ?name { ?a :name ?name ; :kind ?k GRAPH :terms { ?k ?p 'owl' } }"
    assert check.ask(query, summary, name=name).rules(name) == rules


def test_a_graph_is_named_however_it_is_spelt():
    graphs = ["spoke-okn", "gene-expression-atlas-okn", "rdkg", "nde", "-", "a.*"]
    text = "Under SPOKE's or the Gene Expression Atlas' terms, RD-KG"
    assert graphs_named(text, graphs) == ["spoke-okn", "gene-expression-atlas-okn"]


@pytest.fixture
def tools(monkeypatch):
    """What the tools under test say. ``visits`` counts the connections."""
    server = SimpleNamespace(instructions=None, tools=[], visits=0, failure=None)

    @contextlib.contextmanager
    def under_test(self, toolset):
        server.visits += 1
        if server.failure:
            raise server.failure
        yield server

    monkeypatch.setattr(Backends, "under_test", under_test)
    return server


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Say, a Barn-Owl.", "barn owl"),
        ("Such as TAXON:0042.", "TAXON_0042"),
        ("For night hunters.", "night-hunters"),
        ("Such as TAXON:00421, a barn, or an adult.", None),
    ],
)
@pytest.mark.parametrize("place", ["instructions", "description", "schema"])
def test_the_tools_do_not_mention_the_term(check, tools, text, said, place):
    check.server.load(
        """@prefix : <http://example.org/> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        :g { :TAXON_0042 rdfs:label "barn owl" . :adult rdfs:label "adult" .
             :bo :kind :TAXON_0042 ; :stage :adult }"""
    )
    name = "zoo-expand_night-hunters"
    check.ask("SELECT ?a { ?a :kind :TAXON_0042 ; :stage :adult }", "Each barn owl?", name=name)
    texts = {place: text}
    tools.instructions = texts.get("instructions")
    schema = {"properties": {"uri": {"examples": [texts.get("schema")]}}}
    tools.tools = [Tool(name="find", description=texts.get("description"), input_schema=schema)]
    leaks = [each.details for each in check.outcome(name).findings if each.rule == "tool-leak"]
    where = "the server's instructions" if place == "instructions" else "the tool find"
    assert leaks == ([[f"{where}: {said!r}"]] if said else [])


def test_a_server_that_will_not_start_is_asked_once_and_is_a_warning(check, tools):
    tools.failure = EpisodeError("it exited with status 3")
    with check.context() as context:
        for _ in range(2):
            (finding,) = context.check(check.questions("zoo-expand_birds", context)).findings
    assert (finding.rule, finding.severity, tools.visits) == ("leak-unchecked", "warning", 1)
    assert "status 3" in finding.problem


def test_without_labels_the_tiers_name_is_still_looked_for(check, tools):
    tools.instructions = "Try birds."
    check.server.script = lambda query: Reply(400, "no") if "?naming" in query else None
    assert check.rules("zoo-expand_birds") == ["leak-unchecked", "tool-leak"]


def test_the_real_servers_example_term_is_found(check):
    command = json.dumps(server_command(check.server.url, "zoo"))
    check.project.profile(f"[server]\ncommand = {command}", f'endpoint = "{check.server.url}"')
    term = "<http://purl.obolibrary.org/obo/MONDO_0005578>"
    check.ask(f"SELECT ?a {{ ?a :has {term} }}", name="zoo-expand_sore-knees")
    with check.context() as context:
        leaky, sound = (
            list(check_leaks(check.questions(name, context)[0].record, context))
            for name in ("zoo-expand_sore-knees", "zoo-expand_birds")
        )
    assert [finding.rule for finding in leaky] == ["tool-leak"]
    assert "the tool get_descendants: 'MONDO_0005578'" in leaky[0].details
    assert sound == []
