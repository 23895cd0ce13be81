"""``pytest-okn review``: what each decision writes, and what a rescoring then says."""

import io
import json
import os
import pty
import shutil
import sys

import pytest

from pytest_okn.cli import main
from pytest_okn.graph.keys import Key

P = "PREFIX : <http://example.org/>\n"
GRAPH = """@prefix : <http://example.org/> .
:ada :name "Ada" ; :sold 9 ; :in :oslo . :bo :name "Bo" ; :sold 5 ; :in :oslo .
:cy :name "Cy" ; :sold 4 ; :in :rome . :di :name "Di" ; :sold 1 ; :in :rome .
"""
OVER = P + "SELECT ?name {{ ?p :name ?name ; :sold ?n FILTER(?n > {}) }}"
TOWN = P + "SELECT ?name {{ ?p :name ?name ; :in {} {} }}"
RANKED = P + "SELECT ?name { ?p :name ?name ; :sold ?n } ORDER BY DESC(?n)"
RECORDS = {
    "over": f"#+ summary: Who sold over 3?\n# From the annual report.\n{OVER.format(4)}\n",
    "rank": f"#+ summary: Rank the sellers.\n#+ ordered: true\n{RANKED}\n",
    "town": "#+ summary: Who is in {name}?\n#+ cases:\n#+   - {name: Oslo, town: ':oslo'}\n"
    "#+   - {name: Rome, town: ':rome'}\n"
    + TOWN.format("?_town_iri", "; :sold ?n FILTER(?n IN (9, 4))"),
}
REPLIES = {
    "a": [
        {"id": "over", "query": OVER.format(3)},
        {"id": "rank", "columns": ["who?"], "rows": [["Di"], ['C"y\n#+ x'], ["Bo"], ["Ada"]]},
        {"question": "Who is in Oslo?", "query": TOWN.format(":oslo", "")},
        {"question": "Who is in Rome?", "columns": ["x"], "rows": [["Ada"], ["Bo"]]},
    ],
    "b": [
        {"id": "over", "query": OVER.format(99)},
        {"id": "rank", "query": P + "SELECT ?name { ?p :name ?name ; :in :rome }"},
        {"question": "Who is in Oslo?", "query": TOWN.format("?town", "; :sold 5")},
        {"question": "Who is in Rome?", "query": TOWN.format(":rome", "; :sold 4")},
    ],
}
MODELS = "--okn-model answers:a.jsonl --okn-model answers:b.jsonl"


def item(record, model="a", case=""):
    return f"{record}[{case and case + '-'}answers:{model}.jsonl-1]"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return tmp_path_factory.mktemp("reviewed") / "project"


@pytest.fixture
def ran(project, made):
    """A project with a run. It is run once, and then copied."""
    if made.exists():
        shutil.copytree(made, project.path, dirs_exist_ok=True)
        return project
    project.write("kg.trig", GRAPH)
    for name, text in RECORDS.items():
        project.write(f"qs/{name}.rq", text)
    for name, replies in REPLIES.items():
        project.write(f"{name}.jsonl", "\n".join(map(json.dumps, replies)))
    project.run("qs", MODELS)
    shutil.copytree(project.path, made)
    return project


@pytest.fixture
def review(ran, capsys):
    def review(*arguments, status=0):
        capsys.readouterr()
        code, printed = main(["review", "run", *arguments]), "".join(capsys.readouterr())
        assert code == status, printed
        return printed

    return review


def correct(project):
    project.run("--okn-rescore=run", out="again")
    results = project.results("again")
    assert "error" not in {each["verdict"] for each in results.values()}
    return {name for name, each in results.items() if each["verdict"] == "correct"}


def files(project):
    found = (
        path
        for top in ("qs", "controls", "keys", "run")
        for path in (project.path / top).rglob("*")
    )
    return {path: path.is_file() and path.read_bytes() for path in found}


def test_without_a_terminal_it_lists_the_suspects_first_and_writes_nothing(ran, review):
    before, lines = files(ran), review().splitlines()
    assert lines[:2] == ["On suspect questions (2):", f"  {item('over')}"]
    assert "Other wrong answers (5):" in lines
    assert files(ran) == before


def test_accepted_answers_pass_and_only_for_their_own_case(ran, review):
    accepted = [item("over"), item("rank"), item("rank", "b"), item("town", case="Oslo")]
    printed = review(*(word for each in accepted for word in ("--accept", each)))
    assert printed.count("its rows are in controls/qs/rank.") == 2  # one's query has no order
    assert printed.endswith("pytest --okn-rescore=run\n")
    assert correct(ran) == {*accepted, item("town", "b", "Rome")}
    assert "already" in review("--accept", accepted[0])
    assert "Other wrong answers (2):" in review()


def test_a_replaced_key_keeps_the_rest_of_its_file(ran, review):
    path = ran.path / "qs/over.rq"
    path.write_bytes(RECORDS["over"].replace("\n", "\r\n").encode("utf-16"))
    review("--replace-key", f"qs/over.rq::{item('over')}")
    mended = RECORDS["over"].replace("> 4", "> 3")
    assert path.read_bytes() == mended.replace("\n", "\r\n").encode("utf-16")
    assert "the key of qs/over has changed" in review()


def test_a_template_gets_a_key_for_every_case(ran, review):
    assert "all its 2 cases" in review("--replace-key", item("town", case="Oslo"))
    assert "?_town_iri" in (ran.path / "qs/town.rq").read_text()
    assert correct(ran) == {item("town", case="Oslo")}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--replace-key", item("town", "b", "Oslo")], "no value for ?_town_iri"),
        (["--replace-key", item("rank")], "no query"),
        (["--replace-key", item("rank", "b")], None),
        (["--replace-key", item("over", "b")], "is empty"),
        (["--accept", item("over", "b")], "an empty answer"),
        (["--accept", item("town", "b", "Rome")], "its verdict is correct"),
        (["--accept", item("over"), "--accept", "ovr[a-1]"], "has no item"),
    ],
)
def test_a_refused_decision_changes_nothing(ran, review, arguments, message):
    if message is None:  # the user has edited the key since the run
        ran.write("qs/rank.rq", RECORDS["rank"] + "LIMIT 3")
    before = files(ran)
    assert (message or "has changed since the run") in review(*arguments, status=2)
    assert files(ran) == before


def test_a_reworded_question_is_left_out(ran, review):
    ran.write("qs/over.rq", RECORDS["over"].replace("over 3", "over 4"))
    assert item("over") not in review()
    assert "has changed since the run" in review("--accept", item("over"), status=2)


def test_an_imported_benchmark_keeps_its_decisions_and_its_frozen_keys_follow(project, capsys):
    project.write("kg.trig", GRAPH)
    table = {
        "head": {"vars": ["name"]},
        "results": {"bindings": [{"name": {"type": "literal", "value": "Ada"}}]},
    }
    questions = [
        {
            "id": name,
            "question": [{"language": "en", "string": f"Who {name}?"}],
            "query": {"sparql": OVER.format(8)},
            "answers": [table],
        }
        for name in ("sold", "traded")
    ]
    project.write("qald.json", json.dumps({"questions": questions}))
    replies = [
        {"id": "sold", "query": OVER.format(3)},
        {"id": "traded", "columns": ["x"], "rows": [["Di"]]},
    ]
    project.write("a.jsonl", "\n".join(map(json.dumps, replies)))
    importing = ["import", "qald.json", "--out", "qs"]
    main(importing)
    project.run("qs", "--okn-model answers:a.jsonl --okn-keys frozen")
    assert main(["review", "run", "--replace-key", item("sold"), "--accept", item("traded")]) == 0
    main(importing)
    assert correct(project) == {item("sold"), item("traded")}
    assert Key.load(project.path / "qs/keys/sold.json").prefixes  # by which CURIEs are read


def test_one_key_decides_each_answer_in_a_terminal(ran, review, monkeypatch):
    ours, theirs = pty.openpty()
    with os.fdopen(theirs) as terminal, os.fdopen(ours, "wb", buffering=0) as keyboard:
        monkeypatch.setattr(sys, "stdin", terminal)
        monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: True, raising=False)
        monkeypatch.setenv("NO_COLOR", "1")
        keyboard.write(b"?aswwwww\n")
        printed = review()
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    shown = [
        "Who sold over 3?",
        "(key-number)",
        "?n > 4",
        "?n > 3",
        "+   Cy",
        "Accepted",
        "Skipped",
    ]
    assert sorted(shown, key=printed.index) == shown
    assert printed.count("Recorded as wrong") == 5
    assert [line for line in review().splitlines() if line.endswith("-1]")] == [
        f"  {item('over', 'b')}"
    ]
    assert correct(ran) == {item("over"), item("town", "b", "Rome")}
    ran.run("qs", "--okn-check", out=None).stdout.fnmatch_lines(["* 0 errors, 0 warnings*"])
