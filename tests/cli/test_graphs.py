import argparse

import pytest

from pytest_okn.cli._graphs import add_graph_arguments
from pytest_okn.cli._graphs import project_profile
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
    assert read_options(parser.parse_args(["--endpoint=http://127.0.0.1/"])).data == []


@pytest.mark.parametrize("setting", ["okn_profile = mine", "addopts = -q --okn-profile mine"])
def test_a_command_keeps_the_projects_other_settings(tmp_path, monkeypatch, setting):
    (project := tmp_path / "project").mkdir()
    (project / "pytest.ini").write_text(f"[pytest]\n{setting}\nokn_match = lenient")
    (project / "mine.toml").touch()
    (tmp_path / "kg.ttl").touch()
    monkeypatch.chdir(tmp_path)
    given = argparse.Namespace(record=project / "corpora/q.rq", data=["kg.ttl"])
    options = read_options(given, "match")
    assert (options.root, options.profile, options.match) == (project, "mine", "lenient")
    assert [path.name for path in options.data] == ["kg.ttl"]


def test_a_command_with_no_graph_finds_the_profile_from_a_folder_below(tmp_path, monkeypatch):
    (tmp_path / "pytest.ini").write_text("[pytest]\nokn_profile = mine")
    (tmp_path / "profiles").mkdir()
    (tmp_path / "profiles/mine.toml").touch()
    monkeypatch.chdir(tmp_path / "profiles")
    assert project_profile(argparse.Namespace(profile=None)) == tmp_path / "profiles/mine.toml"
