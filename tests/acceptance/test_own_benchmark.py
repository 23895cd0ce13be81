"""The docs on bringing a benchmark, run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from pytest_okn.cli import main

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.S)


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.mark.parametrize(
    ("page", "example", "folder", "commands"),
    [
        ("guides/benchmark.md", "guides/boatyard", ".", 6),
        ("diagnosis.md", "orchard", ".", 2),
        ("../README.md", ".", "docs", 4),
    ],
)
def test_the_commands_print_what_the_page_shows(
    pytester, capsys, no_figures, page, example, folder, commands
):
    shutil.copytree(DOCS / example, pytester.path / folder, dirs_exist_ok=True)
    sessions = re.split(r"(?m)^\$ ", "".join(blocks(page, "console")))[1:]
    assert len(sessions) == commands
    for session in sessions:
        command, *shown = squeezed(session)
        program, *arguments = shlex.split(command)
        if program == "pytest":
            printed = pytester.runpytest_inprocess(*arguments).stdout.str()
        else:
            assert main(arguments) == 0
            printed = capsys.readouterr().out
        patterns = [re.escape(line).replace(re.escape("..."), ".*") + "$" for line in shown]
        pytest.LineMatcher(squeezed(printed)).re_match_lines(patterns)
