import argparse

import pytest

from pytest_okn.cli._graphs import add_graph_arguments
from pytest_okn.cli._graphs import read_options


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\nokn_data =\n  kg.ttl"),
        ("setup.cfg", "[tool:pytest]\nokn_data = kg.ttl"),
        ("pyproject.toml", "[tool.pytest.ini_options]\nokn_data = 'kg.ttl'"),
        ("pyproject.toml", "[tool.pytest]\nokn_data = ['kg.ttl']"),
    ],
)
def test_a_command_takes_the_projects_graph_unless_given_one(tmp_path, monkeypatch, name, text):
    (tmp_path / name).write_text(text)
    (tmp_path / "kg.ttl").touch()
    (tmp_path / "corpora").mkdir()
    monkeypatch.chdir(tmp_path / "corpora")
    add_graph_arguments(parser := argparse.ArgumentParser())
    assert read_options(parser.parse_args([])).data == [tmp_path / "kg.ttl"]
    assert read_options(parser.parse_args(["--profile=embedded"])).data == []
