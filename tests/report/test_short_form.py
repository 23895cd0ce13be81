"""SUMMARY.md and the terminal: what they must say, in how few words."""

import pytest

from pytest_okn import data
from pytest_okn.core.grade import Cause
from pytest_okn.graph.connect import EMBEDDED
from pytest_okn.kinds.rows.grade import Doubt
from pytest_okn.report.build import write_reports
from pytest_okn.report.gates import Gate
from pytest_okn.report.run import ChangedCall
from pytest_okn.report.study import Study
from pytest_okn.report.summary.faults import whose_fault
from pytest_okn.runs.options import Options
from pytest_okn.runs.result import NO_REPLY
from pytest_okn.runs.result import UpstreamFault
from support.constructed import result
from support.constructed import run_of
from support.sections import tables

CRASH = UpstreamFault(tool="query", kind="tool-crashed", message="KeyError: no graph of that name")
ROOT_ONLY = {"cause": Cause(id="A", name="root term only"), "cause_in_trace": True}
BAD_KEY = [Doubt(id="tie-at-limit", evidence="the LIMIT of 3 cuts a tie of 5 rows at the value 12")]


def test_each_miss_is_the_fault_of_one_party():
    silence = UpstreamFault(tool="model API", kind=NO_REPLY, message="no reply")
    agreed = [Doubt(id="models-agree", evidence="m and n gave one table")]
    results = [
        result("a", "wrong", **ROOT_ONLY),
        result("b", "wrong", suspect=agreed, **ROOT_ONLY),
        result("c", "timeout"),
        result("d", "upstream", upstream=[CRASH, CRASH]),
        result("e", "timeout", upstream=[silence]),
        result("f", "wrong", suspect=BAD_KEY, **ROOT_ONLY),
        result("g", "wrong"),
        result("h", upstream=[CRASH]),
        result("i", "error"),
    ]
    assert tables(whose_fault(Study.of([run_of(results, None)]))) == [
        [
            ["the agent's", "3", "root term only ×2, timeout ×1"],
            ["the server's", "1", "tool-crashed ×1"],
            ["the model API's", "1", "no-reply ×1"],
            ["the question's", "1", "f ×1"],
            ["no reason found", "1", "g ×1"],
        ]
    ]
    assert whose_fault(Study.of([run_of(results[-2:], None)])) == []


def test_a_red_night_with_every_trouble_takes_a_minute(tmp_path, no_figures):
    def night(label, troubles):
        results = [
            result(f"q{n}", model=model, attempt=attempt, cost_usd=0.1, cost_complete=True, **more)
            for model in ("large", "medium", "small")
            for n in range(24)
            for attempt in (1, 2, 3)
            for more in [troubles[n % len(troubles)] if model != "large" else {}]
        ]
        return run_of(results, tmp_path, label=label, endpoint=f"{EMBEDDED} [1234]")

    troubles = [
        {},
        {"verdict": "wrong"},
        {"verdict": "wrong", **ROOT_ONLY},
        {"verdict": "wrong", "suspect": BAD_KEY},
        {"verdict": "upstream", "upstream": [CRASH]},
        {"verdict": "error", "message": "the model's API refused the request"},
    ]
    run = night("v2", troubles)
    gate = Gate.of(run, Options(root=tmp_path, fail_under=0), night("v1", [{}]), [])
    call = ChangedCall(
        words="query gave 69 rows, and now gives 0",
        call='query {"sparql": "SELECT ?s WHERE { ?s ?p ?o }"}',
        difference=[f"- row {n}" for n in range(6)],
        has_new_key=False,
    )
    since = gate.since_earlier.model_copy(update={"calls": [call]})
    short = write_reports(
        [run.with_info(gate=gate.lines(), gate_failures=gate.headlines, since_earlier=since)],
        tmp_path,
    )
    summary = (tmp_path / "SUMMARY.md").read_text().replace("\\", "")
    for said in ("\n".join([short, *gate.short_lines()]), summary):
        opening, _, rest = said.partition("Overview")
        for words in (
            "medium: 1.000 ->",
            "small: 1.000 ->",
            "c/q1",
            "was v1; is now v2",
            call.call,
        ):
            assert words in opening
        for words in (CRASH.message, "error range", "The ranking holds", *data.NOTICE.splitlines()):
            assert words in rest
        assert len(said.split()) < 500


@pytest.mark.parametrize(
    ("threshold", "lines"),
    [(0, ["Gate passed."]), (0.5, ["Gate passed:", "  m: 1.000 meets --okn-fail-under 0.5"])],
)
def test_a_gate_of_zero_is_met_in_silence(tmp_path, threshold, lines):
    gate = Gate.of(run_of([result()], None), Options(root=tmp_path, fail_under=threshold), None, [])
    assert gate.short_lines() == gate.lines() == lines


def test_the_overview_names_a_record_that_could_not_be_collected(project):
    project.write("corpora/zoo/broken.rq", "ASK {}")
    project.run("--okn-model baseline:key --continue-on-collection-errors")
    summary = (project.path / "run/SUMMARY.md").read_text()
    assert "corpora/zoo/broken.rq" in summary
    assert "Nothing went wrong" not in summary
