"""The manual's worked examples, run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from pytest_okn.cli import main

GUIDES = Path(__file__).parents[2] / "docs/guides"
SILENT_MODELS = """
class Silent:
    def run(self, task, log):
        log.cost_usd, log.cost_complete = 0.25, True

def pytest_okn_agent(model):
    return Silent() if model in ("opus", "sonnet", "haiku") else None
"""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (GUIDES / page).read_text(), re.S)


def write_files(pytester, page):
    text = (GUIDES / page).read_text()
    for name, content in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", text, re.M | re.S):
        (pytester.path / name).parent.mkdir(exist_ok=True)
        (pytester.path / name).write_text(content)


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.mark.parametrize(
    ("page", "copies", "commands"),
    [
        ("study.md", {}, 4),
        ("other-answers.md", {}, 4),
        ("benchmark.md", {"boatyard": "."}, 6),
        ("../diagnosis.md", {"../orchard": "."}, 2),
        ("../../README.md", {"..": "docs"}, 4),
    ],
)
def test_the_free_commands_print_what_the_page_shows(
    pytester, capsys, no_figures, page, copies, commands
):
    for source, target in copies.items():
        shutil.copytree(GUIDES / source, pytester.path / target, dirs_exist_ok=True)
    write_files(pytester, page)
    sessions = re.split(r"(?m)^\$ ", "".join(blocks(page, "console")))[1:]
    assert len(sessions) == commands
    for session in sessions:
        command, *shown = squeezed(session)
        program, *arguments = shlex.split(command)
        if program == "pytest":
            printed = pytester.runpytest_inprocess(*arguments).stdout.str()
        else:
            capsys.readouterr()
            assert main(arguments) == (1 if arguments[0] == "grade" else 0)
            printed = capsys.readouterr().out
        patterns = [re.escape(line).replace(re.escape("..."), ".*") + "$" for line in shown]
        pytest.LineMatcher(squeezed(printed)).re_match_lines(patterns)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["study.md", "other-answers.md"])
def test_the_paid_commands_run_with_models_that_say_nothing(pytester, no_figures, page):
    write_files(pytester, page)
    pytester.makeconftest(SILENT_MODELS)
    for command in blocks(page, "sh"):
        if "corpora/mine" in command:
            assert main(["init"]) == 0
        few = [] if " -k " in command else ["-k", "Moyamoya or amino or drums or monday"]
        run = pytester.runpytest_inprocess(*shlex.split(command)[1:], *few)
        assert set(run.parseoutcomes()) - {"deselected"} == {"failed"}, command
