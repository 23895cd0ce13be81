"""--okn-check and frozen keys, as a user runs them."""

import json
from pathlib import Path

import pytest

from support.project import EXACT
from support.project import GRAPH
from support.sparql_server import SparqlServer

ROOT = Path(__file__).parents[2]
STALE = "SELECT ?name { ?animal <http://example.org/called> ?name }"


def check(project, *args):
    return project.run("--okn-check", *args, out=None)


def test_errors_fail_their_item_and_warnings_do_not(project):
    project.record("stale", STALE)
    project.record("blank", "SELECT (BNODE() AS ?b) {}")
    project.write("corpora/zoo/unreadable.rq", EXACT)
    project.write("controls/zoo/brids.C.rq", f"#+ summary: a slip\n{EXACT}")
    result = check(project)
    result.assert_outcomes(passed=3, failed=1, errors=1)
    result.stdout.fnmatch_lines(
        [
            "okn: checking records on kg.trig *",
            "stale.rq: error [[]empty-key] the key has no rows*",
            "    the predicate <http://example.org/called> does not occur in *",
            "  Correct the query, or add *",
            "*.?? s     3 rows  corpora/zoo/zoo-expand_birds.rq",
            "corpora/zoo/blank.rq: warning [[]blank-nodes] *",
            "controls/zoo/brids.C.rq: warning [[]orphan-control] *",
            "Checked 4 records on kg.trig *: 1 error, 2 warnings. 1 more could not be checked.",
        ]
    )
    assert "Traceback" not in result.stdout.str()
    assert not [*project.path.glob("reports"), *project.path.glob("*.json")]


def test_items_are_selected_and_listed_without_a_query(project):
    with SparqlServer() as server:
        selection = ("-m", "okn(arm='exact')", "--collect-only -q")
        result = check(project, f"--okn-endpoint={server.url}", *selection)
    assert [line for line in result.outlines if "::" in line] == [
        "corpora/zoo/zoo-exact_birds.rq::zoo-exact_birds[check]"
    ]
    assert (result.ret, server.queries) == (0, [])


def test_under_xdist_each_query_runs_once(project):
    project.record("blank", "SELECT (BNODE() AS ?b) {}")
    with SparqlServer() as server:
        url = server.url.replace("//", "//reader:hunter2-secret@")
        result = check(project, f"--okn-endpoint={url}", "--okn-freeze -n 2")
    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines(["*warning [[]blank-nodes]*", "Checked 3 records*1 warning."])
    assert len(server.queries) == len(set(server.queries))
    frozen = [path.read_text() for path in project.path.glob("keys/zoo/*.json")]
    assert len(frozen) == 5
    assert "hunter2" not in "".join([*frozen, result.stdout.str()])


def test_data_that_cannot_be_read_is_a_usage_error(project):
    project.write("kg.trig", "not RDF")
    result = check(project)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*kg.trig: not valid*"])


def test_a_run_folder_is_refused(project):
    project.run("--okn-check").stderr.fnmatch_lines(["*Leave out --okn-out*"])


def test_a_server_that_will_not_start_is_a_warning(project):
    project.profile('[server]\ncommand = ["false"]')
    result = check(project)
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(["*zoo-expand_birds.rq: warning [[]leak-unchecked]*"])


def test_no_judge_is_called(project):
    project.agent()
    (project.path / "conftest.py").rename(project.path / "judge.py")  # the memo is elsewhere
    memo = str(ROOT / "corpora" / "memos" / "bearish-long.okn.toml")
    result = check(project, "-c pytest.ini -p judge -o okn_judge=scripted", memo)
    result.assert_outcomes(passed=1)
    assert project.agent_calls == 0


def test_runs_after_the_graph_has_drifted(project):
    check(project, "--okn-freeze").assert_outcomes(passed=2)
    project.write("kg.trig", GRAPH.replace('"Bo"', '"Bob"'))
    options = "--okn-model baseline:key -k zoo-expand"

    project.run(options, out="live").assert_outcomes(passed=1)
    assert '- "Bo"; + "Bob"' in project.result("live")["notes"][0]

    project.run(options, "--okn-keys frozen", out="frozen").assert_outcomes(failed=1)
    saved = json.loads((project.path / "frozen" / project.result("frozen")["key_file"]).read_text())
    assert ['"Bo"'] in saved["rows"]

    check(project, "--okn-freeze").assert_outcomes(passed=2)
    project.run("--okn-rescore=frozen", out="again").assert_outcomes(failed=1)


def test_a_key_that_is_not_frozen_calls_no_model(project):
    project.agent()
    result = project.run("--okn-model scripted --okn-keys frozen")
    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(["*there is no keys/zoo/zoo-exact_birds.json*--okn-freeze*"])
    assert project.agent_calls == 0
