"""Frozen keys, in checks and in the questions of a run."""

import json

import pytest

from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.table import Answer
from pytest_okn.graph.keys import Key
from pytest_okn.util.errors import EpisodeError
from support.project import EXACT
from support.project import EXPAND
from support.project import GRAPH
from support.sparql_server import Reply

EXPAND_ARM, EXACT_ARM = "zoo-expand_birds", "zoo-exact_birds"
RENAMED = GRAPH.replace('"Bo"', '"Bob"')


def frozen(check):
    folder = check.project.path / "keys"
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def before(check):
    """Both arms are frozen, long ago."""
    for arm in (EXPAND_ARM, EXACT_ARM):
        check.outcome(arm, freeze=True)
    for name, text in frozen(check).items():
        check.project.write(f"keys/{name}", text.replace(json.loads(text)["date"], "2020-01-01"))
    return frozen(check)


def grade(check, arm, *names, kg_hint="tags", **options):
    episode = Episode(
        id=EpisodeId(corpus="zoo", record=arm, model="m", kg_hint=kg_hint),
        status="finished",
        started="",
        system="",
        prompt="",
        submission=Answer(columns=["name"], rows=[[name] for name in names]),
    )
    with check.context(**options) as context:
        (question,) = check.questions(arm, context)
        question.prepare()
        return question.grade(episode)


def test_keys_mirror_the_corpus_with_a_row_on_each_line(check, before):
    assert before.keys() == {
        f"zoo/{name}.json" for name in (EXPAND_ARM, EXACT_ARM, "birds.A", "birds.B")
    }
    text = before[f"zoo/{EXPAND_ARM}.json"]
    assert '\n  ["\\"Ada\\""],\n  ["\\"Bo\\""],\n  ["\\"Cy\\""]\n' in text
    assert json.loads(text)["endpoint"] == check.server.url


def test_a_check_alone_saves_nothing(check):
    assert check.outcome(EXPAND_ARM).freezing is None
    assert frozen(check) == {}


def test_an_unchanged_key_is_not_rewritten(check, before):
    assert check.outcome(EXPAND_ARM, freeze=True).freezing == "already frozen"
    assert frozen(check) == before


def test_new_labels_of_blank_nodes_are_no_drift(check):
    check.ask("SELECT (BNODE() AS ?b) {}").outcome(freeze=True)
    outcome = check.outcome(freeze=True)
    assert [each.rule for each in outcome.findings] == ["blank-nodes"]
    assert outcome.freezing == "already frozen"


def test_drift_is_shown_row_by_row_until_it_is_frozen(check, before):
    check.server.load(RENAMED)
    finding = check.finding(EXPAND_ARM)
    assert (finding.rule, finding.details) == ("drift", ['- "Bo"', '+ "Bob"'])
    assert "2020-01-01: 1 row gone, 1 new" in finding.problem
    assert frozen(check) == before
    assert check.outcome(EXPAND_ARM, freeze=True).freezing == "froze 1 file"
    assert check.rules(EXPAND_ARM) == []


@pytest.mark.parametrize("trouble", ["outage", "empty", "unsound"])
def test_a_bad_key_never_overwrites_a_good_one(check, before, trouble):
    if trouble == "outage":
        check.server.script = lambda query: Reply(404)
    elif trouble == "empty":
        check.server.load(GRAPH.replace(":name", ":called"))
    else:
        check.project.record(EXPAND_ARM, f"{EXPAND} LIMIT 2")
    assert check.outcome(EXPAND_ARM, freeze=True).freezing == "not frozen"
    assert frozen(check) == before


def test_nor_does_a_count_of_nothing(check):
    check.ask("SELECT (COUNT(*) AS ?n) { ?a :name ?b }").outcome(freeze=True)
    good = frozen(check)
    check.server.load(GRAPH.replace(":name", ":called"))
    assert check.outcome(freeze=True).freezing == "not frozen"
    assert frozen(check) == good


def test_nor_does_an_empty_control(check, before):
    check.server.load(GRAPH.replace("rdfs:label", ":title"))
    assert "empty-control" in check.rules(EXPAND_ARM, freeze=True)
    assert frozen(check) == before


def test_an_empty_key_that_is_waived_is_frozen(check):
    check.ask("SELECT ?a { ?a :called ?b }", header="#+ waive: {empty-key: there are none}")
    assert check.outcome(freeze=True).freezing == "froze 1 file"
    assert grade(check, "q", keys="frozen").verdict == "correct"


def test_keys_that_cannot_be_saved(check):
    check.project.write("keys", "a file in the folder's place")
    assert check.rules(EXACT_ARM, freeze=True) == ["freeze-fails"]


def test_a_live_run_notes_the_drift(check, before):
    assert grade(check, EXPAND_ARM, "Ada", "Bo", "Cy").notes == []
    check.server.load(RENAMED)
    result = grade(check, EXPAND_ARM, "Ada", "Bob", "Cy")
    assert result.verdict == "correct"
    assert result.notes == [
        f"the key of {EXPAND_ARM}.rq has drifted since keys/zoo/{EXPAND_ARM}.json was frozen on "
        '2020-01-01 (1 row gone, 1 new): - "Bo"; + "Bob"'
    ]


def test_a_frozen_run_grades_and_names_causes_with_no_query(check, before):
    check.server.load(RENAMED)
    check.server.queries.clear()
    assert grade(check, EXPAND_ARM, "Ada", "Bo", "Cy", keys="frozen").verdict == "correct"
    unprobed = {"keys": "frozen", "probes": 0}
    assert grade(check, EXPAND_ARM, "Ada", "Cy", "Di", **unprobed).cause.id == "B"
    assert grade(check, EXACT_ARM, "Ada", "Bo", "Cy", **unprobed).cause.id == "expand"
    assert check.server.queries == []


def test_a_frozen_run_on_other_graphs_says_so(check, before):
    (note,) = grade(check, EXACT_ARM, "Ada", keys="frozen", endpoint=f"{check.server.url}2").notes
    assert note.startswith(f"keys frozen from {check.server.url} were used")


@pytest.mark.parametrize(
    ("trouble", "message"),
    [("missing", "is not frozen"), ("edited", "has changed since"), ("damaged", "cannot be read")],
)
def test_a_frozen_key_that_cannot_be_used(check, before, trouble, message):
    path = check.project.path / f"keys/zoo/{EXPAND_ARM}.json"
    if trouble == "missing":
        path.unlink()
    elif trouble == "edited":
        check.project.record(EXPAND_ARM, f"{EXPAND} ORDER BY ?name")
    else:
        path.write_text("<<<<<<< HEAD")
    with pytest.raises(EpisodeError, match=f"{message}.*--okn-freeze, or use --okn-keys live"):
        grade(check, EXPAND_ARM, "Ada", keys="frozen")
    assert grade(check, EXPAND_ARM, "Ada", "Bo", "Cy").verdict == "correct"
    assert check.rules(EXPAND_ARM) == ["stale-freeze"]
    assert check.outcome(EXPAND_ARM, freeze=True).freezing == "froze 1 file"


def test_a_control_that_is_not_frozen_costs_only_its_name(check, before):
    check.control("birds.A", f"{EXACT} ORDER BY ?name")
    result = grade(check, EXPAND_ARM, "Ada", keys="frozen")
    assert (result.verdict, result.cause) == ("wrong", None)
    assert result.notes[0].startswith("birds.A.rq was not tested: the query of birds.A.rq has")


def test_a_question_that_names_its_graph_is_noted_when_the_hint_is_withheld(check):
    check.ask(EXACT, "Who is in the zoo?")
    assert grade(check, "q", "Ada").notes == []
    assert grade(check, EXACT_ARM, "Ada", kg_hint="none").notes == []
    (note,) = grade(check, "q", "Ada", kg_hint="none").notes
    assert "q.rq itself names zoo" in note


KINDS = "SELECT ?kind { ?animal :kind ?kind } ORDER BY ?kind"


def test_what_answers_are_graded_against_is_frozen_with_its_forms(check):
    check.ask(KINDS).control("q.A", f"{KINDS} LIMIT 1")
    check.control("q.B", KINDS, "#+ accepted: true")
    assert check.outcome(freeze=True).freezing == "froze 3 files"
    keys = sorted((check.project.path / "keys").rglob("*.json"))
    assert [path.name for path in keys if Key.load(path).forms] == ["q.B.json", "q.json"]
    assert check.outcome(freeze=True).freezing == "already frozen"


@pytest.mark.parametrize(
    ("status", "header", "rules", "freezing"),
    [
        (404, "", ["freeze-fails"], "not frozen"),
        (400, "", ["key-unchecked"], "froze 1 file"),
        (400, "#+ match: lenient", ["freeze-fails"], "not frozen"),
    ],
)
def test_forms_that_cannot_be_fetched(check, status, header, rules, freezing):
    def script(query):  # only the key works, and the look at the default graph that follows it
        return None if check.server.queries[-1].strip().endswith(KINDS) else Reply(status, "no")

    check.server.script = script
    outcome = check.ask(KINDS, header=header).outcome(freeze=True)
    assert ([each.rule for each in outcome.findings], outcome.freezing) == (rules, freezing)
