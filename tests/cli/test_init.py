from pytest_okn.cli import main


def test_the_starter_project_works(pytester, no_figures):
    assert main(["init"]) == 0
    check = pytester.runpytest_subprocess("--okn-check")
    check.assert_outcomes(passed=2, warnings=0)
    run = pytester.runpytest("--okn-model=baseline:key", "--okn-model=baseline:B")
    run.assert_outcomes(passed=2, failed=2)
    workflow = (pytester.path / ".github/workflows/nightly.yml").read_text()
    assert "--requirement requirements.txt" in workflow
    assert "NIGHTLY_PROFILE: mine" in workflow
    assert "--okn-replay=" in (pytester.path / ".github/workflows/replay.yml").read_text()


def test_nothing_of_the_users_is_overwritten_or_shadowed(pytester, capsys):
    pytester.makepyprojecttoml("[tool.pytest.ini_options]")
    (pytester.path / "requirements.txt").write_text("mine")
    assert main(["init", "."]) == 0
    assert (pytester.path / "requirements.txt").read_text() == "mine"
    assert not (pytester.path / "pytest.ini").exists()
    output = capsys.readouterr().out
    assert "kept your requirements.txt" in output
    assert "Add `okn_profile = mine`" in output
