"""What each tool is worth, and paired differences in cost."""

import csv
import io
from pathlib import Path

import pytest

from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import Spend
from pytest_okn.core.offer import Offer
from pytest_okn.core.offer import ServerInfo
from pytest_okn.core.tools import Tool
from pytest_okn.core.turns import Part
from pytest_okn.core.turns import Turn
from pytest_okn.gateway.blame import faults_of_calls
from pytest_okn.gateway.usage import usage_of
from pytest_okn.report.exports import table_files
from pytest_okn.report.study import Study
from pytest_okn.report.summary.findings import findings
from pytest_okn.report.summary.lead import overview
from pytest_okn.report.summary.tools import tools
from pytest_okn.report.summary.uncertainty import uncertainty
from support.calls import call
from support.constructed import result
from support.constructed import run_of
from support.sections import tables
from support.sections import text

SCHEMA = {"properties": {"graph": {"type": "string"}}, "required": ["graph"]}
OFFER = Offer(
    server=ServerInfo(name="s"),
    tools=[
        Tool(name="list", input_schema={}),
        Tool(name="show", input_schema=SCHEMA),
        Tool(name="draw", description="d" * 394, input_schema={}),  # 400 characters in all
    ],
)
LIST = call("x" * 60_000, "list", duration_s=2)
SUBMIT = call("Submitted.", "submit_answer")


def episode_of(*calls, turns=()):
    fields = {"status": "finished", "started": "", "system": "", "prompt": ""}
    return Episode(id=result().id, calls=list(calls), turns=list(turns), **fields)


def used(*calls, turns=(), **fields):
    usage = usage_of(episode_of(*calls, turns=turns), faults_of_calls(calls, OFFER), OFFER)
    return result(tool_usage=usage, offer=OFFER.hash, tool_calls=len(calls), **fields)


def study_of(*results, folder=Path(), offers=(OFFER,)):
    info = {"offers": {each.hash: each for each in offers}}
    return Study.of([run_of(results, folder, info=info, server="s")])


def rows_of(study):
    rows = csv.DictReader(io.StringIO(table_files(tools(study))["tools.csv"]))
    return {(row["model"], row["tool"]): row for row in rows}


def test_a_row_for_every_tool_on_offer():
    missing = call("graph is required", "show", is_error=True, grpah="g")
    crashed = call("Error executing tool show", "show", is_error=True, graph="g")
    study = study_of(
        used(LIST, missing, missing, crashed, SUBMIT),
        used(SUBMIT, attempt=2),
        used(SUBMIT, tools="lean"),
        result(model="baseline:key", offer=OFFER.hash, tool_calls=2),
    )
    rows = rows_of(study)
    assert set(rows) == {(m, t) for m in ("m", "m (lean)") for t in ("list", "show", "draw")}
    listing, show = rows["m", "list"], rows["m", "show"]
    assert (listing["used in"], listing["server time, seconds"]) == ("0.5", "2.0")
    assert listing["result tokens (estimate)"] == str(15_000 * 4 // 2)  # 4 later turns, 2 episodes
    assert rows["m", "draw"]["description tokens (estimate)"] == str(100 * (5 + 1) // 2)
    assert (show["calls"], show["agent's errors"], show["upstream errors"]) == ("3", "2", "1")
    assert show["commonest error"] == "graph is required"
    first = text(tools(study)[:1])
    for finding in (
        "Never called: draw.",
        "list takes the most tokens",
        "list (60,000 characters)",
        "argument graph wrong in 2 of show's 3 calls",
    ):
        assert finding in first


def test_a_result_is_paid_for_on_each_later_turn_and_not_for_each_later_call():
    parts = [Part(type="call", call=number) for number in range(3)]
    turns = [Turn(parts=parts[:2]), Turn(parts=parts[2:]), Turn()]
    usage = used(LIST, LIST, SUBMIT, turns=turns).tool_usage
    assert (usage.turns, usage.tools["list"].characters_read) == (3, 2 * 60_000 * 2)


def test_a_file_of_answers_costs_no_tokens():
    study = study_of(used(LIST, SUBMIT, wall_s=None))
    assert rows_of(study)["m", "list"]["result tokens (estimate)"] == ""
    assert "Never called" not in text(tools(study))


def test_an_earlier_release_is_read_from_its_episodes(tmp_path):
    (tmp_path / "e.json").write_text(episode_of(LIST, SUBMIT).model_dump_json())
    kept = result(tool_calls=2, episode_file="e.json")
    lost = result(tool_calls=2, episode_file="gone.json", attempt=2)
    study = study_of(kept, lost, folder=tmp_path, offers=())
    (row,) = rows_of(study).values()
    assert (row["calls"], row["description tokens (estimate)"]) == ("1", "")
    assert "for want of their files: 1 episode" in text(tools(study))


def test_a_tool_that_never_works_is_in_the_overview_whatever_its_words():
    failed = call("Oh dear.", "show", is_error=True, graph="g")
    said = text(overview(study_of(used(failed, failed, SUBMIT))))
    assert "show failed on all of its 2 calls: Oh dear." in said
    assert "Nothing went wrong" not in said


def test_a_run_of_baselines_says_that_it_never_used_the_server():
    baseline = result(model="baseline:key", tool_calls=2)
    assert "The server s is never used" in text(overview(study_of(baseline)))
    assert findings(study_of(baseline)) == []
    assert "never used" not in text(overview(study_of(baseline, result())))


@pytest.mark.parametrize(
    ("saving", "verdict"),
    [(lambda n: 0.5, "the second costs less"), (lambda n: n % 2 - 0.5, "not significant")],
)
def test_paired_differences_in_cost(saving, verdict):
    def attempt(number, toolset, usd, complete=True, **more):
        spend = Spend(usd=usd, complete=complete)
        tokens = {"input_tokens": round(usd * 1000), "output_tokens": 0} if complete else {}
        return result(f"q{number}", tools=toolset, last_try=spend, **tokens, **more)

    results = [attempt(n, "all-tools", n + 1) for n in range(10)]
    results += [attempt(n, "terse", n + 1 - saving(n)) for n in range(10)]
    results.append(attempt(0, "terse", 99, complete=False, attempt=2))
    dollars, tokens = tables(uncertainty("rows", results))[-1]
    mean = sum(map(saving, range(10))) / 10
    assert [row[3].values[""] for row in (dollars, tokens)] == pytest.approx([mean, mean * 1000])
    assert dollars[4].values["low"] <= mean <= dollars[4].values["high"]
    assert dollars[-1].startswith(verdict)
