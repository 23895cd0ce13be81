import pytest

from support.project import EXACT


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--okn-model opsu", "--okn-model: unknown model 'opsu'. Did you mean 'opus'?*"),
        ("--okn-model opus", "*needs the claude command, which is not on PATH*"),
        ("--okn-model openai:x", "*needs the environment variable OPENAI_API_KEY*"),
        ("--okn-repeat 0", "--okn-repeat: *greater than or equal to 1"),
        ("--okn-fail-under 80", "--okn-fail-under: *less than or equal to 1"),
        ("--okn-upstream no", "--okn-upstream: *'xfail-strict', 'xfail' or 'fail'"),
        ("--okn-profile zo", "no profile 'zo'* Did you mean 'zoo'?"),
        ("--okn-profile=kg.trig", "*kg.trig: not valid TOML*"),
        ("--okn-data=none.ttl", "--okn-data: *none.ttl does not exist*"),
        ("--okn-data=pytest.ini", "*pytest.ini: unknown format*"),
        ("--okn-endpoint=example.org", "--okn-endpoint: give a URL*"),
        ("--okn-tools few", "--okn-tools: the profile has no toolset 'few'*"),
        ("-n 2 --dist each", "--dist each would pay *"),
        ("--okn-max-usd=", "--okn-max-usd is empty*"),
        ("--okn-resume=kg.trig", "--okn-resume: *is a file*"),
        ("--okn-freeze", "*Add --okn-check."),
    ],
)
def test_one_message_before_anything_is_spent(project, monkeypatch, options, message):
    monkeypatch.setenv("PATH", str(project.path))
    project.agent()
    run = project.run("--okn-model scripted", options)
    assert run.ret == pytest.ExitCode.USAGE_ERROR
    run.stderr.fnmatch_lines([f"ERROR: {message}"])
    assert len([line for line in run.errlines if line]) == 1
    assert project.agent_calls == 0
    assert not (project.path / "run").exists()


def test_a_broken_record_does_not_stop_the_others_but_fails_a_gate(project):
    project.write("corpora/zoo/a-broken.rq", EXACT)
    run = project.run("--okn-model baseline:key --okn-fail-under 0")
    run.assert_outcomes(passed=2, errors=1)
    run.stdout.fnmatch_lines(["*a-broken.rq: there is no summary. Add a line*"])
    assert run.ret == pytest.ExitCode.TESTS_FAILED
