import json
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from types import SimpleNamespace

import pytest

from pytest_okn.adapter import item
from pytest_okn.agents import pace
from pytest_okn.agents.protocol import Log
from pytest_okn.util.errors import EpisodeError
from support.openai_api import Failure
from support.openai_api import Turn
from support.project import EXPAND
from support.tool_loop import ASK
from support.tool_loop import DONE
from support.tool_loop import SUBMIT
from support.tool_loop import inside_200
from support.tool_loop import run

TOO_LARGE = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 37000."
DAILY = [{"error": {"message": "Retry in 9s", "details": [{"quotaId": "RequestsPerDayPerModel"}]}}]


@pytest.mark.parametrize(
    "failure",
    [
        Failure(429, TOO_LARGE, headers={"Retry-After": "1"}),
        Failure(413, TOO_LARGE),
        Failure(429, "Rate limit reached: Limit 6000, Used 0, Requested 6001"),
        Failure(429, "Quota exceeded for metric: requests, limit: 0, model: m"),
        Failure(429, body=json.dumps(DAILY)),
        Failure(429, "Rate limit exceeded: free-models-per-day"),
        Failure(429, "Insufficient balance. Please recharge."),
        inside_200({"code": "rate_limit_exceeded", "message": TOO_LARGE}),
        inside_200({"code": "insufficient_quota"}),
    ],
)
def test_a_limit_that_no_wait_cures_ends_at_once(script, make_task, log, failure):
    api = script([ASK, failure])
    with pytest.raises(EpisodeError, match="Waiting will not cure"):
        run(api.url, make_task(), log)
    assert len(api.requests) == 2


@pytest.mark.parametrize(
    "failure",
    [
        Failure(429, "tokens per min (TPM): Limit 30000, Used 29000, Requested 2000."),
        Failure(429, "You exceeded your current quota, check your billing details. limit: 10"),
        Failure(429, "limit: 0.5 requests a second"),
        Failure(429, "requests per day (RPD): Limit 9000, Requested 1. Please try again in 8s."),
        Failure(429, "tokens per day", headers={"Retry-After": "8"}),
    ],
)
def test_a_limit_that_passes_is_waited_out(script, make_task, log, failure):
    run(script([failure, DONE]).url, make_task(), log)
    assert log.final_message == "Done."


def test_waiting_is_bounded(script, make_task, log, waits):
    with pytest.raises(EpisodeError, match="more than an episode may wait"):
        run(script([Failure(429, headers={"Retry-After": "40"})]).url, make_task(seconds=150), log)
    assert waits == [40] * 3


def test_a_wait_moves_the_gateways_deadline_and_the_alarm(project, script, monkeypatch):
    monkeypatch.setattr("pytest_okn.util.http.time", time)
    monkeypatch.setattr(item, "GRACE_S", 0.1)
    ask = Turn(calls=[("query", {"sparql": EXPAND})])
    api = script([Failure(429, headers={"Retry-After": "2.5"}), ask, SUBMIT, DONE])
    for name, value in api.environment.items():
        monkeypatch.setenv(name, value)
    done = project.run("--okn-model openai:m -k expand --okn-timeout 2")
    done.assert_outcomes(passed=1)
    done.stdout.fnmatch_lines(["* took * of it waiting on rate limits*"])
    assert 2.5 <= project.result()["waited_s"] < project.result()["wall_s"]


@pytest.fixture
def paced(monkeypatch, tmp_path):
    """The waits for a turn, on a clock that stands still."""
    waits = []
    monkeypatch.setenv("OKN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(pace, "time", SimpleNamespace(sleep=waits.append, time=lambda: 1e9))
    return waits


def test_requests_per_minute_holds_across_episodes_and_retries(script, make_task, paced):
    api, tasks = script([Failure(429), ASK, DONE]), [make_task(), make_task()]
    for task in tasks:
        run(api.url, task, Log(), requests_per_minute=2)
    assert paced == [0, 30, 60, 90, 120]
    assert tasks[1].deadline.postponed_s == 90 + 120  # which no bound limits


def test_requests_per_minute_holds_across_processes(paced):
    with ProcessPoolExecutor(3, get_context("fork")) as pool:
        waits = [pool.submit(pace.Pace("api", "m", 6)._reserve) for _ in range(30)]
    assert {b - a for a, b in pairwise(sorted(each.result() for each in waits))} == {10}
