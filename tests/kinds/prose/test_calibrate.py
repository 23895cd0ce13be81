import json
import os
import re
import signal

import pytest

from pytest_okn import cli
from pytest_okn.kinds.prose.calibration import report
from support.memos import in_turn
from support.memos import text_of
from support.openai_api import Failure
from support.openai_api import Turn

ONE = "memos/bearish-long.okn.toml"
MODELS = "--profile profile.toml --extractor extractor --editor editor --out out"
SAVE_FIGURE = report.save_figure


@pytest.fixture
def calibrate(memos, tmp_path, monkeypatch, capsys):
    """The exit status, and what was printed, with single spaces."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(report, "save_figure", lambda figure, folder: None)  # slow

    def calibrate(arguments):
        status = cli.main(["calibrate", *arguments.split()])
        return status, re.sub(" +", " ", "".join(capsys.readouterr()))

    return calibrate


@pytest.fixture
def two_defects(memos):
    with (memos / "domain/defects.py").open("a") as file:
        file.write("DEFECTS = DEFECTS[:2]\n")


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_offline_all_nine_are_caught_and_located(calibrate):
    status, out = calibrate("corpora/memos --offline")  # the bundled corpus
    assert (status, out.count(" 2/2 2/2 2/2")) == (0, 9)
    assert "False alarms: 0/2" in out
    assert "FAIL trade_direction_agrees [tr1] side 'buy' against a bearish thesis" in out


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("directions == {opposite}", "False", "trade_direction_agrees 0/2 0/2 0/2"),
        ('yield trade, f"side', 'yield "memo", f"side', "trade_direction_agrees 2/2 2/2 0/2"),
        ('claim.kind == "event" and ', "", "False alarms: 2/2"),
    ],
)
def test_offline_fails_for_a_faulty_check(calibrate, memos, old, new, expected):
    change(memos / "domain/checks.py", old, new)
    status, out = calibrate("memos --offline")
    assert status == 1
    assert expected in out


def test_the_whole_experiment(calibrate, api, models, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "save_figure", SAVE_FIGURE)
    status, out = calibrate(f"{ONE} {MODELS} --judge judge")
    assert (status, out.count(" 1/1 1/1 ")) == (0, 9)
    assert models.calls == {"editor": 9, "extractor": 20, "judge": 30}
    for line in (
        "no_evidence thesis_has_evidence 1/1 1/1 +1.00 1 1.00 no",
        "no_risk thesis_has_risk 1/1 1/1 -3.00 1 1.00 yes",
        "False alarms: 0/1",
        "both extractions fire the same checks 10/10",
        "judge judge $0.30",
        "(n = 10)",
    ):
        assert line in out
    diff = (tmp_path / "out/diffs/bearish-long.direction_flip.diff").read_text()
    assert re.findall(r"^[-+]\w+", diff, re.MULTILINE) == ["-Sell", "+Buy"]
    assert "figures/calibration.png" in (tmp_path / "out/SUMMARY.md").read_text()
    assert (tmp_path / "out/figures/calibration.png").read_bytes().startswith(b"\x89PNG")
    for request in api.requests:
        assert not re.search("polarity|scope|negative|positive", request.text)


@pytest.mark.usefixtures("api", "two_defects")
class TestSittings:
    def test_the_cap_is_kept_and_nothing_is_paid_twice(self, calibrate, models):
        for _ in range(2):
            status, out = calibrate(f"{ONE} {MODELS} --judge judge --max-usd 0.065")
            assert (status, models.calls.total()) == (1, 7)
            assert "partial: $0.07 is spent" in out
            assert "direction_flip trade_direction_agrees - -" in out  # one extraction is too few
        for _ in range(2):
            assert calibrate(f"{ONE} {MODELS} --judge judge")[0] == 0
            assert models.calls == {"editor": 2, "extractor": 6, "judge": 9}

    def test_a_cap_needs_costs(self, calibrate, models):
        models.extractor = in_turn(Turn("{}", input_tokens=None))
        assert "reports no cost" in calibrate(f"{ONE} {MODELS} --max-usd 5")[1]
        assert models.calls.total() == 1

    def test_a_long_edit_is_held_until_it_is_accepted(self, calibrate, models):
        edit = models.editor
        models.editor = lambda request: f"```markdown\n{edit(request)}\nOne.\nTwo.\n```"
        status, out = calibrate(f"{ONE} {MODELS}")
        assert (status, models.calls["extractor"]) == (1, 4)
        assert "bearish-long.ghost_citation (held): 3 lines changed, of 2 allowed" in out
        assert "ghost_citation citations_exist - -" in out
        assert "Did you mean" in calibrate(f"{ONE} {MODELS} --accept bearish-long.ghost")[1]
        for accept in ("--accept bearish-long.ghost_citation", ""):
            status, out = calibrate(f"{ONE} {MODELS} {accept}")
            assert (status, models.calls) == (0, {"editor": 2, "extractor": 6})
            assert "ghost_citation citations_exist 1/1 1/1" in out

    def test_an_edit_that_failed_is_not_a_miss(self, calibrate, models):
        models.editor = in_turn(Turn("# Verlock", stop="length"))
        assert calibrate(f"{ONE} {MODELS}")[1].count("(error): the editor") == 2
        models.editor = text_of
        out = calibrate(f"{ONE} {MODELS}")[1]
        assert "Seeds: 2 unchanged" in out
        assert "direction_flip trade_direction_agrees - -" in out

    def test_a_judge_that_keeps_failing_stops_the_run(self, calibrate, models):
        models.judge = in_turn(Failure(400))
        status, out = calibrate(f"memos {MODELS} --judge judge")
        assert (status, models.calls["judge"]) == (1, 10)  # a stand-in follows each refusal
        assert "the judge failed 5 times in a row" in out
        assert "noise is undefined" in out

    @pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
    def test_an_interrupt_leaves_a_partial_report(self, calibrate, models, tmp_path, number):
        edit = models.editor

        def interrupt(request):
            if models.calls["editor"] != 2:
                return edit(request)
            os.kill(os.getpid(), number)
            return Turn(delay=30)

        models.editor = interrupt
        assert calibrate(f"{ONE} {MODELS}")[0] == 130
        assert "1 graded, 1 not run" in (tmp_path / "out/SUMMARY.md").read_text()
        assert calibrate(f"{ONE} {MODELS}")[0] == 0
        assert models.calls == {"editor": 3, "extractor": 6}

    def test_changed_settings_are_refused_and_changed_checks_are_free(
        self, calibrate, models, memos
    ):
        calibrate(f"{ONE} {MODELS}")
        assert "These differ: judge." in calibrate(f"{ONE} {MODELS} --judge judge")[1]
        assert "other settings" in calibrate(f"{ONE} --offline --out out")[1]
        change(memos / "domain/checks.py", "directions == {opposite}", "False")
        assert "trade_direction_agrees 0/1 0/1" in calibrate(f"{ONE} {MODELS}")[1]
        change(memos / "bearish-long.memo.md", "halve", "cut")
        assert "These differ: text bearish-long." in calibrate(f"{ONE} {MODELS}")[1]
        assert models.calls.total() == 8

    def test_secrets_stay_out_of_the_folder(self, calibrate, models, tmp_path, monkeypatch):
        monkeypatch.setenv("OPENAI_API_KEY", secret := "sk-made-up-for-tests")
        models.editor = lambda request: f"{text_of(request)}\n{secret}"
        out = calibrate(f"{ONE} {MODELS}")[1]
        files = [path.read_text() for path in (tmp_path / "out").rglob("*.*")]
        assert secret not in "".join([out, *files])
        assert "[redacted]" in "".join(files)

    def test_hidden_values_change_nothing_on_the_wire(self, calibrate, api, models, memos):
        extract = models.extractor
        models.extractor = lambda request: extract(request) if "refused" in request.prompt else "{}"
        calibrate(f"{ONE} {MODELS} --judge judge")
        before, api.requests = api.requests, []
        packet = json.loads((file := memos / "bearish-long.packet.json").read_text())
        for item in packet["news"]:
            item.update(polarity="positive", scope=[])
        file.write_text(json.dumps(packet))
        assert "False alarms: 1/1" in calibrate(f"{ONE} {MODELS}2 --judge judge")[1]
        assert [each.text for each in api.requests] == [each.text for each in before]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("memos", "--extractor, or give --offline"),
        ("nowhere --offline", "does not exist"),
        ("memos/domain --offline", "holds no prose record"),
        ("memos --offline --judge judge", "--judge does nothing"),
        ("memos --offline --out memos", "holds other files"),
        (f"memos {MODELS} --judge opsu", "--judge: unknown model"),
        (f"memos {MODELS} --max-usd 0", "--max-usd: "),
        (f"memos {MODELS} --accept bearish-long.no_risk", "Run without --accept first"),
        (f"memos {MODELS} --from-run memos", "report.json"),
    ],
)
def test_bad_input_costs_nothing(calibrate, api, monkeypatch, arguments, message):
    for name, value in api.environment.items():
        monkeypatch.setenv(name, value)
    status, out = calibrate(arguments)
    assert (status, api.requests) == (2, [])
    assert message in out


def test_a_rerun_asks_again_for_scores_that_never_came(calibrate, api, models, two_defects):
    models.judge = in_turn("It is rather good.")
    assert calibrate(f"{ONE} {MODELS} --judge judge")[0] == 1
    models.judge = in_turn("7")
    assert calibrate(f"{ONE} {MODELS} --judge judge")[0] == 0
    assert models.calls == {"editor": 2, "extractor": 6, "judge": 3 * (5 + 3)}
