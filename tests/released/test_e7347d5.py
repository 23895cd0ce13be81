"""What release e7347d5 stored still opens: diagnosed runs, imports, cases and a night's history.

That release wrote the runs, reports, keys, imported records and cases under ``e7347d5/``, with
scripted agents. Never write them again: only the absolute path in each ``report.json`` was made
relative, and pages, tables and figures left out.
"""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest

from pytest_okn.cli import main
from support.project import Project

RELEASED = Path(__file__).parent / "e7347d5"
COMMANDS = {
    "diagnosed": "corpora/orchard --okn-model=careful --okn-model=hasty",
    "imported": "imported --okn-keys=frozen --okn-model=answers:replies.jsonl",
    "cases": "corpora/fields --okn-model=careful",
}
DIAGNOSES = {
    "best[careful-1]": [],
    "best[hasty-1]": [],
    "north[careful-1]": [],
    "north[hasty-1]": ["absent-term", "wrong-term"],
    "pomes[careful-1]": ["hierarchy"],
    "pomes[hasty-1]": ["hierarchy"],
    "ranked[careful-1]": ["ranking"],
    "ranked[hasty-1]": ["query-failed"],
}
# With the graph at hand a miss is diagnosed anew, so its words and its probes may change.
ANEW = DIAGNOSES | {"north[hasty-1]": ["absent-term"]}  # a mend is now told with its absent term
GRADE = ("verdict", "score", "match", "f1_strict", "f1_lenient", "set_f1", "cause", "key_hash")
RIGHT = {"verdict": "correct", "diagnoses": [], "diagnostic": None, "reading": None}
RIGHT |= dict.fromkeys(("score", "f1", "precision", "recall", "f1_strict", "rows_matched"), 1)
each_run = pytest.mark.parametrize("run", COMMANDS)


@pytest.fixture
def released(project):
    ini = (project.path / "pytest.ini").read_text()  # it turns figures off
    for folder in ("corpora", "controls"):
        shutil.rmtree(project.path / folder)
    shutil.copytree(RELEASED, project.path, dirs_exist_ok=True)
    project.write("pytest.ini", ini.replace("zoo", "orchard"))
    return project


def stored(run):
    """Return a run's results, with the one grade that has changed: a tie's other side is right."""
    results = Project.results_in(RELEASED / "runs" / run)
    if "best[careful-1]" in results:
        results["best[careful-1]"] |= RIGHT
    return results


def fields(results, names):
    return {item: {name: result[name] for name in names} for item, result in results.items()}


def assert_keeps(before, now, but=()):
    """Assert that each result has the fields that it had, with their values."""
    names = next(iter(before.values())).keys() - set(but)
    assert fields(now, names) == fields(before, names)


def diagnosis_ids(results):
    return {item: [each["id"] for each in result["diagnoses"]] for item, result in results.items()}


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    return {path.relative_to(folder): path.read_text() for path in files}


def test_no_fixture_holds_an_absolute_path():
    texts = contents(RELEASED)
    assert [name for name, text in texts.items() if re.search(r"""["'= ]/\w+/""", text)] == []


@each_run
def test_report(released, run, no_figures):
    assert main(["report", f"runs/{run}", "--out", "again"]) == 0
    before = table(RELEASED / "runs" / run / "episodes.csv")
    now = table(released.path / "again" / "episodes.csv")
    assert [{column: row[column] for column in before[0]} for row in now] == before
    assert list(now[0])[: len(before[0])] == list(before[0])  # each column keeps its place
    page = (released.path / "again" / "index.html").read_text()
    assert all(row["episode_file"] in page for row in before)
    assert "missing or damaged" not in page


@each_run
def test_rescoring_with_no_graph_keeps_every_grade_and_diagnosis(released, run):
    (released.path / "graph.ttl").unlink()
    released.run(f"--okn-rescore=runs/{run}")
    assert_keeps(stored(run), released.results(), but={"message", "probes", "notes"})
    assert released.agent_calls == 0


def test_a_second_rescoring_with_no_graph_still_has_the_evidence(released):
    (released.path / "graph.ttl").unlink()
    released.run("--okn-rescore=runs/diagnosed", out="first")
    shutil.rmtree(released.path / "runs")
    released.run("--okn-rescore=first")
    assert diagnosis_ids(released.results()) == DIAGNOSES
    assert fields(released.results(), ["diagnoses"]) == fields(stored("diagnosed"), ["diagnoses"])


def test_rescoring_with_the_graph(released):
    released.run("--okn-rescore=runs/diagnosed")
    assert fields(released.results(), GRADE) == fields(stored("diagnosed"), GRADE)
    assert diagnosis_ids(released.results()) == ANEW


@each_run
def test_resuming_a_finished_run_pays_for_nothing(released, run):
    released.resume(*COMMANDS[run].split(), folder=f"runs/{run}")
    assert fields(released.results(f"runs/{run}"), GRADE) == fields(stored(run), GRADE)
    expected = ANEW if run == "diagnosed" else diagnosis_ids(stored(run))
    assert diagnosis_ids(released.results(f"runs/{run}")) == expected
    assert released.agent_calls == 0


def test_resuming_runs_only_the_missing_episode(released):
    folder = "runs/diagnosed"
    (released.path / folder / stored("diagnosed")["pomes[hasty-1]"]["episode_file"]).unlink()
    released.resume(*COMMANDS["diagnosed"].split(), folder=folder)
    assert fields(released.results(folder), GRADE) == fields(stored("diagnosed"), GRADE)
    assert diagnosis_ids(released.results(folder)) == ANEW
    assert released.agent_calls == 1


@pytest.mark.parametrize(
    ("run", "baseline"), [("diagnosed", "runs/diagnosed"), ("cases", "reports/last-good")]
)
def test_the_same_agents_get_the_same_grades_and_compare(released, run, baseline):
    outcome = released.run(*COMMANDS[run].split(), f"--okn-compare={baseline}")
    outcome.stdout.fnmatch_lines(["Gate passed:", "*no significant drop*"])
    assert fields(released.results(), GRADE) == fields(stored(run), GRADE)


def test_a_new_night_differs_from_the_history_only_by_its_model(released, monkeypatch, no_figures):
    monkeypatch.setenv("MODEL_VERSION", "2")
    released.run("--okn-model=careful")
    assert main(["trend", "reports/history", "run", "--out", "trend"]) == 0
    nights = table(released.path / "trend/tables/every-night.csv")
    assert sorted(float(night["score"]) for night in nights) == [0.5, 0.5, 1]
    # The stored nights' dates may be later than this machine's clock, so their order is left open.
    changes = table(released.path / "trend/tables/what-changed.csv")
    assert {change["changed"] for change in changes} == {"model"}


def test_the_trend_of_the_history(released):
    assert main(["trend", "reports/history", "--out", "trend"]) == 0
    nights = table(released.path / "trend/tables/every-night.csv")
    assert [float(night["score"]) for night in nights] == [0.5, 1]
    (change,) = table(released.path / "trend/tables/what-changed.csv")
    assert re.search("careful-1.*careful-2", change["how"])


def test_imported_keys_grade_tables_with_no_graph(released):
    (released.path / "graph.ttl").write_text("")
    released.run(*COMMANDS["imported"].split())
    assert fields(released.results(), GRADE) == fields(stored("imported"), GRADE)


def test_importing_again_makes_the_records_lenient_and_keeps_their_keys(released):
    assert main(["import", "qald.json", "--out", "imported"]) == 0
    assert contents(released.path / "imported/keys") == contents(RELEASED / "imported/keys")
    for path in (RELEASED / "imported").glob("*.rq"):
        now = (released.path / "imported" / path.name).read_text()
        assert now.replace("#+ match: lenient\n", "") == path.read_text() != now


def test_importing_again_updates_a_record_unless_it_was_edited(released):
    edited = (RELEASED / "imported/q2.rq").read_text().replace("plum tree", "plum")
    released.write("imported/q2.rq", edited)
    released.write("qald.json", (RELEASED / "qald.json").read_text().replace("/t2", "/t3"))
    assert main(["import", "qald.json", "--out", "imported"]) == 0
    rows = json.loads((released.path / "imported/keys/q1.json").read_text())["rows"]
    assert rows == [[f"<http://example.org/orchard/{tree}>"] for tree in ("t1", "t3")]
    assert (released.path / "imported/q2.rq").read_text() == edited


def test_the_frozen_keys_of_cases(released):
    released.write("graph.ttl", (RELEASED / "graph.ttl").read_text() + ":t6 :growsIn :north .")
    released.run(*COMMANDS["cases"].split(), "--okn-keys=frozen")
    results = released.results()
    assert fields(results, ["key_hash"]) == fields(stored("cases"), ["key_hash"])
    assert {each["case"]: each["verdict"] for each in results.values()} == {
        "North_field": "wrong",
        "South_field": "correct",
    }


def test_finding_more_cases_leaves_the_stored_ones_as_they_are(released):
    east = ':east a :Field ; rdfs:label "East field" . :t6 :growsIn :east .'
    released.write("graph.ttl", (RELEASED / "graph.ttl").read_text() + east)
    template = "corpora/fields/trees.rq"
    assert main(["cases", template, "--count=3", "--profile=orchard"]) == 0
    lines = (released.path / template).read_text().splitlines()
    assert "East field" in lines.pop(5)
    assert lines == (RELEASED / template).read_text().splitlines()
