"""A server that changes between runs, or before a resume."""

import json
from pathlib import Path

import pytest

from pytest_okn.cli import main
from pytest_okn.util.errors import InputError
from support import toy_server
from support.project import verdicts

RUN = "--okn-model scripted"
CHANGE = 'tool `reply`: description changed: "Return `result`.", now "Expands every term."'


@pytest.fixture
def server(project):
    """A copy of the toy server to edit, and an agent whose second episode can be made to fail."""
    path = project.write("server.py", Path(toy_server.__file__).read_text())
    project.profile(f"[server]\ncommand = {json.dumps([*toy_server.COMMAND[:-1], str(path)])}")
    project.agent(
        """
        if "exactly" not in task.prompt and os.path.exists("down"):
            raise EpisodeError("down")
        submit(task, "Ada")
        """
    )
    return lambda old, new: path.write_text(path.read_text().replace(old, new))


def resume(project):
    return verdicts(project.drive("scripted", resume=project.path / "run"))


def leave_unfinished(project):
    down = project.write("down", "")
    assert verdicts(project.drive("scripted")) == ["correct", "error"]
    down.unlink()


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("Return `result`.", "Expands every term.", CHANGE),
        ('"version": "1"', '"version": "2"', "server version: was 1; is now 2"),
        ("Be kind", "Be rude", 'instructions changed: "Be kind to the", now "Be rude to the"'),
        ('"how": {"type": "string"}', '"how": {}', 'tool `act`: `how`: type "string", now not set'),
        ('{"name": "act"', '{"name": "do"', "tool `act`: removed"),
        (
            '"readOnlyHint": True',
            '"readOnlyHint": False',
            "tool `reply`: annotations readOnlyHint true, now false",
        ),
    ],
)
def test_a_resume_is_refused_by_name_until_the_change_is_undone(project, server, old, new, change):
    leave_unfinished(project)
    server(old, new)
    with pytest.raises(InputError, match="the server has changed") as refusal:
        resume(project)
    assert f"  {change}" in str(refusal.value).splitlines()
    assert project.agent_calls == 2
    server(new, old)
    assert resume(project) == ["correct", "wrong"]


def test_a_server_that_is_down_cannot_be_vouched_for(project, server):
    leave_unfinished(project)
    server("import json", "raise SystemExit")
    with pytest.raises(InputError, match="cannot tell whether the server has changed"):
        resume(project)


def test_a_finished_run_needs_no_server(project, server):
    project.drive("scripted")
    server("import json", "raise SystemExit")
    assert resume(project) == ["correct", "wrong"]


def test_comparing_and_merging_name_the_change(project, server, capsys, no_figures):
    project.run(RUN, out="monday")
    same = project.run(RUN, "--okn-compare=monday", out="tuesday")
    assert "tools changed" not in same.stdout.str()
    server("Return `result`.", "Expands every term.")
    changed = project.run(RUN, "--okn-compare=monday", out="friday")
    assert f"  the tools changed: {CHANGE}" in changed.outlines

    capsys.readouterr()
    main(["report", "monday", "tuesday", "friday", "--out", "week"])
    said = capsys.readouterr().out
    assert f"The tools changed in run 3: {CHANGE}." in said
    assert "all-tools is not the same in every run, so it is not pooled" in said


def test_a_change_within_a_run_is_named(project, server):
    project.agent(
        """
        path = pathlib.Path("server.py")
        path.write_text(path.read_text().replace("Return `result`.", "Expands every term."))
        """
    )
    assert (
        f"saw the tools change, and pools its episodes: {CHANGE}" in project.run(RUN).stdout.str()
    )


def test_no_secret_is_kept_with_an_offer_or_a_turn(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-secret")
    server("Return `result`.", "Use sk-made-up-secret.")
    project.agent("log.add_turn(reasoning=task.gateway.tools[0].description)")
    project.run(RUN, apart=True)
    files = [path for path in project.path.glob("run/**/*") if path.is_file()]
    assert [path for path in files if b"sk-made-up-secret" in path.read_bytes()] == []
    hidden = {path.parent.name for path in files if b"Use [redacted]." in path.read_bytes()}
    assert {"offers", "episodes"} <= hidden
