"""Collection and selection behave as pytest users expect."""

from xml.etree import ElementTree

import pytest

from support.project import EXACT
from support.project import EXPAND


def collected(project, *args):
    run = project.run("--collect-only -q", *args)
    return [line for line in run.outlines if "::" in line]


def test_ids_and_conditions(project):
    project.profile('[toolsets.few]\nwithhold = ["get_schema"]')
    ids = collected(
        project,
        "--okn-model opus --okn-model opus --okn-tools all-tools --okn-tools few",
        "--okn-kg-hint tags --okn-kg-hint none -k expand",
    )
    prefix = "corpora/zoo/zoo-expand_birds.rq::zoo-expand_birds"
    labels = ["opus-1", "opus-hint-none-1", "opus-few-1", "opus-few-hint-none-1"]
    assert ids == [f"{prefix}[{label}]" for label in labels]
    assert not (project.path / "run").exists()


@pytest.mark.parametrize(
    "selection",
    [
        ["-m", "okn(arm='exact')"],
        ["corpora/zoo/zoo-exact_birds.rq"],
        ["corpora/zoo/zoo-exact_birds.rq::zoo-exact_birds[opus-1]"],
        ["corpora/zoo/zoo-exact_birds.rq", "corpora/zoo/zoo-exact_birds.rq", "--keep-duplicates"],
        [".", "-k", "not expand"],  # the controls are not records
    ],
)
def test_selecting_one_arm(project, selection):
    assert collected(project, "--okn-model opus", *selection) == [
        "corpora/zoo/zoo-exact_birds.rq::zoo-exact_birds[opus-1]"
    ]


def test_plain_pytest_runs_ordinary_tests_only_and_stays_light(project):
    project.write(
        "test_plain.py",
        "import sys\n"
        "def test_light():\n"
        "    assert not {'rdflib', 'pydantic', 'mcp', 'matplotlib'} & sys.modules.keys()\n",
    )
    before = set(project.path.iterdir())
    project.pytester.runpytest_subprocess("-pno:cacheprovider").assert_outcomes(passed=1)
    made = {path.name for path in set(project.path.iterdir()) - before}
    assert made <= {"stdout", "stderr", "runpytest-0", "runpytest-current", "__pycache__"}


@pytest.mark.parametrize("option", ["--setup-plan", "--setup-only"])
def test_dry_runs_spend_nothing(project, option):
    project.agent()
    assert project.run("--okn-model scripted", option).ret == 0
    assert (project.agent_calls, (project.path / "run").exists()) == (0, False)


def test_last_failed_exitfirst_and_junit(project):
    models = "--okn-model baseline:A --okn-model baseline:B"
    project.run(models, "--junitxml=junit.xml").assert_outcomes(passed=1, failed=3)
    failures = ElementTree.parse(project.path / "junit.xml").findall(".//failure")
    assert "matches control B (keyword matching)" in failures[0].get("message")
    project.run(models, "--lf", out="again").assert_outcomes(failed=3)
    stopped = project.run(models, "-x", out="first")
    stopped.assert_outcomes(passed=1, failed=1)
    stopped.stdout.fnmatch_lines(["*2 of 4 planned episodes*"])


def test_your_own_graph_needs_no_profile(pytester, no_figures):
    pytester.makefile(".ttl", kg='<http://example.org/a> <http://example.org/name> "Ada" .')
    pytester.mkdir("my records").joinpath("names.rq").write_text(
        "#+ summary: Names?\nSELECT ?name { ?a ?p ?name }"
    )
    run = pytester.runpytest("my records", "--okn-model=baseline:key", "--okn-data=kg.ttl")
    run.assert_outcomes(passed=1)
    assert len(list(pytester.path.glob("reports/*/report.json"))) == 1


@pytest.mark.slow
def test_the_default_is_the_embedded_corpus(pytester):
    run = pytester.runpytest_subprocess("--okn-model=baseline:A", "-vk", "hormone and expand")
    run.stdout.fnmatch_lines(
        [
            "okn: graphs: embedded data, not the live federation*",
            "*uses the Human Phenotype Ontology*",
            "*corpora/embedded/ontology/go-annotation-expand_hormone-secretion.rq::*FAILED*",
            "wrong, F1 0.10: hierarchy",
            "  it left out what is below the term: with * its query returns the key",
            "  matches control A (root term only)",
            "5 rows returned, 92 in the key; missing: * (87)",
        ]
    )


def test_ini_keys_are_defaults(project, no_figures):
    project.write("pytest.ini", "[pytest]\nokn_repeat = 2\nokn_data = kg.trig\n")
    project.record("plain", EXACT)
    args = ("corpora/zoo/plain.rq", "--okn-model baseline:key")
    project.run(*args).assert_outcomes(passed=2)
    project.run(*args, "--okn-repeat 1", out="once").assert_outcomes(passed=1)


def test_a_project_below_a_folder_named_controls(project, monkeypatch, no_figures):
    home = project.path / "controls" / "mine"
    project.write("controls/mine/pytest.ini", "[pytest]\nokn_data = ../../kg.trig")
    for name in ("q", "q.v2"):
        project.write(f"controls/mine/records/{name}.rq", f"#+ summary: Which?\n{EXPAND}")
    monkeypatch.chdir(home)
    project.run("records", "--okn-model baseline:key").assert_outcomes(passed=2)
    assert [each["controls_tested"] for each in project.results(home / "run").values()] == [[], []]
    project.run("records", "--okn-check", out=None).stdout.fnmatch_lines(["*0 errors, 0 warnings*"])
