"""The docs stay in step with the code."""

import re
import shlex
from pathlib import Path

import pytest

from pytest_okn import api
from pytest_okn import plugin
from pytest_okn.runs.options import Options
from pytest_okn.util import limits

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text()


def test_the_option_reference():
    def default(name):
        value = Options.model_fields[name].default
        value = value[0] if value and isinstance(value, list) else value
        return f"`{value}`" if value else ""

    expected = [
        (
            f"`--okn-{option.name.replace('_', '-')} {option.metavar}`",
            f"`okn_{option.name}`" if option.has_ini_key else "",
            default(option.name),
            option.repeats,
        )
        for option in plugin.OPTIONS
    ] + [(f"`--okn-{name.replace('_', '-')}`", "", "", False) for name in plugin.FLAGS]
    rows = [line.split("|") for line in page("options.md").splitlines() if line[:9] == "| `--okn-"]
    assert [(*map(str.strip, row[1:4]), "Repeatable" in row[4]) for row in rows] == expected
    assert {option.name for option in plugin.OPTIONS} | {*plugin.FLAGS, "root"} == set(
        Options.model_fields
    )


def test_every_option_that_a_page_names_exists():
    known = {f"--okn-{name.replace('_', '-')}" for name in Options.model_fields}
    named = {name for path in PAGES for name in re.findall(r"--okn-[a-z-]+", path.read_text())}
    assert named <= known


def test_each_limit_stands_in_its_own_row():
    rows = {
        "A record, control or profile": ["RECORD_BYTES"],
        "YAML in a header": ["YAML_DEPTH", "YAML_ALIASES"],
        "A tool call's arguments": ["JSON_DEPTH"],
        "An answer": ["ANSWER_BYTES", "ANSWER_LINES"],
        "A tool result": ["TOOL_RESULT_BYTES"],
        "An episode's tool results, and calls": ["EPISODE_RESULT_BYTES", "TOOL_CALLS"],
        "An endpoint's or the store's reply": ["ENDPOINT_REPLY_BYTES"],
        "The store's memory (Linux)": ["STORE_BYTES"],
        "What a model sees of a built-in tool's result": ["SHOWN_CHARACTERS"],
        "Repeating an episode's failed queries": ["REPEATS_S"],
        "Turns in an episode": ["TURNS"],
    }
    assert {name for names in rows.values() for name in names} == {
        name for name in vars(limits) if name.isupper() and name != "MIB"
    }
    cells = dict(re.findall(r"^\| (.*?) \| (.*?) \|", page("limits.md"), re.MULTILINE))
    for what, names in rows.items():
        values = {name: getattr(limits, name) for name in names}
        shown = [limits.in_mib(v) if n.endswith("_BYTES") else f"{v:,}" for n, v in values.items()]
        assert re.findall(r"\d(?:[\d,]*\d)?(?: MiB)?", cells[what]) == shown, what


def test_every_public_name_is_documented():
    """In the prose, as code: neither a longer name nor an example's import stands for it."""
    prose = re.sub(r"(?s)```.*?```", "", page("extending.md"))
    named = {re.match(r"\w*", code)[0] for code in re.findall(r"`([^`]+)`", prose)}
    assert set(api.__all__) - named == set()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [path.name for path in PAGES[1:] if f"({path.relative_to(ROOT)})" not in readme] == []


def test_the_agent_example_runs(project):
    project.write("conftest.py", re.search(r"```python\n(.*?)```", page("extending.md"), re.S)[1])
    project.run("--okn-model first-graph -k expand").assert_outcomes(failed=1)
    assert project.episode(project.result())["submission"]["rows"] == [["http://example.org/terms"]]


def test_the_worked_episode(project):
    command, *shown = re.search(r"```console\n\$ pytest (.*?)```", page("concepts.md"), re.S)[
        1
    ].splitlines()
    corpus, *options = shlex.split(command)
    run = project.pytester.runpytest_inprocess(
        ROOT / corpus, *options, "--okn-out=run", "-c", "pytest.ini", "--okn-profile=embedded"
    )
    run.stdout.fnmatch_lines([line.replace("...", "*") for line in shown])
