"""Prompts are a condition, as toolsets are."""

import csv
import re
import shutil
from pathlib import Path

import pytest

from support.project import EXPAND
from support.project import QUESTION

ROOT = Path(__file__).parents[2]
PROFILE = re.search(r"```toml\n(\[prompts.*?)```", (ROOT / "docs/profiles.md").read_text(), re.S)[1]
BOTH = "--okn-model scripted --okn-prompt default --okn-prompt schema-first"


@pytest.fixture
def project(project):
    """An agent that fails if it is told to guess."""
    project.profile(PROFILE)
    project.write("profiles/schema-first.md", "\ufeffGuess.\r\nBe quick.\r\n")
    project.agent('submit(task, "Zed") if "Guess" in task.system else solve(task)')
    return project


def test_ids_groups_differences_and_the_gate(project):
    for number in range(8):
        project.record(f"more{number}", EXPAND)
    run = project.run(BOTH, "--okn-fail-under 0.4")
    assert run.ret == pytest.ExitCode.TESTS_FAILED  # pooled, the mean of 0.5 would pass
    run.stdout.fnmatch_lines_random(
        [
            "scripted * 10/10 * 1.00 *",
            "scripted (prompt schema-first) * 0/10 * 0.00 *",
            "scripted scores highest. Its lead over scripted (prompt schema-first) is signif*",
            "*FAIL scripted (prompt schema-first)*0.4*",
        ]
    )
    pairs = pytest.LineMatcher(
        (project.path / "run/tables/paired-differences.csv").read_text().splitlines()
    )
    pairs.fnmatch_lines(["scripted,scripted (prompt schema-first),1*,significant"])
    results = project.results()
    plain, prompted = (
        project.episode(results[f"more0[scripted-{label}1]"])
        for label in ("", "prompt-schema-first-")
    )
    assert prompted["system"] == "Guess.\nBe quick."
    assert prompted["prompt"] == plain["prompt"] == f"{QUESTION}\n\nGraphs to use: zoo."
    with (project.path / "run/episodes.csv").open(encoding="utf-8-sig") as file:
        assert {row["prompt"] for row in csv.DictReader(file)} == {"default", "schema-first"}


def test_a_comparison_pairs_prompts_by_name_and_finds_the_one_that_got_worse(project):
    for number in range(8):
        project.record(f"more{number}", EXPAND)
    project.write("profiles/schema-first.md", "Look first.")
    project.run(BOTH, out="before")
    project.write("profiles/schema-first.md", "Guess.")
    run = project.run(BOTH, "--okn-compare=before")
    assert run.ret == pytest.ExitCode.TESTS_FAILED
    run.stdout.fnmatch_lines(["*FAIL scripted (prompt schema-first): 1.000 -> 0.000*"])
    pytest.LineMatcher(project.report()["okn"]["gate"]).fnmatch_lines(["  scripted: 1.000 -> 1.0*"])


def test_resume_and_rescore(project):
    project.run(BOTH, "-x")
    project.write("profiles/schema-first.md", "Changed.")
    project.resume(BOTH).stderr.fnmatch_lines(["*prompts.schema-first.system: was Guess.*"])
    project.write("profiles/schema-first.md", "Guess.\nBe quick.")
    project.resume(BOTH).assert_outcomes(passed=2, failed=2)
    project.profile()
    project.run("--okn-rescore=run", out="again").assert_outcomes(passed=2, failed=2)
    assert project.agent_calls == 4


def test_a_baseline_is_the_same_under_each_and_a_marker_selects(project):
    options = "--okn-model baseline:key --okn-prompt default --okn-prompt terse -m"
    project.run(options, "okn(prompt='terse')").assert_outcomes(passed=2, deselected=2)


@pytest.mark.parametrize(
    "record", ["corpora/oracle/gene-disease.rq", "corpora/memos/bearish-long.okn.toml"]
)
def test_the_other_kinds_take_it_in_place_of_their_own(project, record):
    project.agent('log.final_message = "Nothing."')
    shutil.copytree((ROOT / record).parent, (project.path / record).parent)
    project.run(record, BOTH, "--okn-extractor scripted-extractor", "--maxfail=2")
    plain, prompted = map(project.episode, project.results().values())
    assert prompted["system"] == "Guess.\nBe quick." != plain["system"]
    assert prompted["prompt"] == plain["prompt"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("ters", "*no prompt 'ters'. Did you mean 'terse'?"), ("schema-first", "*first.md is empty*")],
)
def test_a_bad_prompt_stops_the_run_before_it_begins(project, name, message):
    project.write("profiles/schema-first.md", "\n")
    run = project.run(f"--okn-model scripted --okn-prompt {name}")
    run.stderr.fnmatch_lines([message])
    assert project.agent_calls == 0
    assert not (project.path / "run").exists()
