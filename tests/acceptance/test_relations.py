import re

from pytest_okn import cli
from support.memos import Models
from support.memos import copy_memos
from support.memos import priced_models
from support.openai_api import OpenAIAPI


def test_run_calibrate_and_rescore(project, capsys, no_figures):
    memos, models = copy_memos(project.path), Models()
    with OpenAIAPI(models) as api:
        project.profile(priced_models(api))
        run = project.run(
            "memos",
            "--okn-model writer --okn-model sloppy --okn-extractor extractor --okn-judge judge",
        )
        run.assert_outcomes(passed=2, failed=2)
        run.stdout.fnmatch_lines(["*FAIL thesis_has_evidence [[]th1[]] cites nothing"])
        assert models.calls == {"writer": 2, "sloppy": 2, "extractor": 8, "judge": 12}
        for request in api.requests:
            assert not re.search("polarity|scope|negative|positive", request.text)
            assert ("<packet>" in request.prompt) == (request.body["model"] != "extractor")
            assert request.tools == []

        with (memos / "domain/defects.py").open("a") as file:
            file.write("DEFECTS = DEFECTS[:1]\n")
        capsys.readouterr()
        options = "--profile zoo --extractor extractor --editor editor --from-run run"
        assert cli.main(f"calibrate memos {options} --per-writer 1".split()) == 0
        out = re.sub(" +", " ", capsys.readouterr().out)
    assert "direction_flip trade_direction_agrees 4/4 4/4" in out
    assert "False alarms: 0/3" in out  # the sloppy writer's memo was never known to be good
    assert "writer 2 0.00 1 2 7.00 2\nsloppy 2 5.00 2 2 8.00 1" in out
    assert "r = +1.00 (n = 4)" in out

    checks = memos / "domain/checks.py"
    checks.write_text(checks.read_text().replace('"cites nothing"', "thesis.oops"))
    project.run("--okn-rescore=run", out="again")
    results = project.results("again")
    assert sorted(each["verdict"] for each in results.values()) == ["correct"] * 2 + ["error"] * 2
    assert "the check thesis_has_evidence raised" in results["bearish-long[sloppy-1]"]["message"]


def test_a_reply_outlives_a_kill_during_its_review(project):
    copy_memos(project.path)
    project.agent(
        """
        if self.model == "scripted-killer":
            os.kill(os.getpid(), signal.SIGKILL)
        log.final_message = "The memo that was paid for."
        """,
        "import os, signal",
    )
    options = "--okn-model scripted --okn-extractor scripted-killer -k bearish"
    project.run("memos", options, apart=True)
    project.resume("memos", options, apart=True)
    calls = (project.path / "calls.txt").read_text().split()
    assert calls == ["scripted", "scripted-killer", "scripted-killer"]
