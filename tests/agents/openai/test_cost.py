import pytest

from support.openai_api import Turn
from support.tool_loop import ASK
from support.tool_loop import DONE
from support.tool_loop import PRICE
from support.tool_loop import TURN_USD
from support.tool_loop import raw
from support.tool_loop import run


@pytest.mark.parametrize("price", [None, PRICE])
def test_the_reported_cost_comes_first(script, make_task, log, price):
    turns = [Turn(calls=ASK.calls, cost=0.25), Turn("Done.", cost=0)]
    run(script(turns).url, make_task(budget_usd=1), log, price=price)
    assert (log.cost_usd, log.cost_complete) == (0.25, True)


@pytest.mark.parametrize(
    ("price", "usd", "complete"), [(None, 0.25, False), (PRICE, 0.25 + TURN_USD, True)]
)
def test_a_reply_without_one(script, make_task, log, price, usd, complete):
    run(script([Turn(calls=ASK.calls, cost=0.25), DONE]).url, make_task(), log, price=price)
    assert (log.cost_usd, log.cost_complete) == (pytest.approx(usd), complete)


@pytest.mark.parametrize(("is_byok", "usd"), [(True, 2.5), (False, 0.5)])
def test_a_routers_fee_on_ones_own_key(script, make_task, log, is_byok, usd):
    usage = {"cost": 0.5, "is_byok": is_byok, "cost_details": {"upstream_inference_cost": 2}}
    run(script([raw({"content": "Done."}, usage=usage)]).url, make_task(), log)
    assert (log.cost_usd, log.input_tokens) == (usd, None)


@pytest.mark.parametrize(
    "usage",
    [{"cost": {"total_cost": 0.5}}, {"estimated_cost": 0.5}, {"cost_in_usd_ticks": 5 * 10**9}],
)
def test_other_providers_fields(script, make_task, log, usage):
    run(script([raw({"content": "Done."}, usage=usage)]).url, make_task(), log)
    assert (log.cost_usd, log.cost_complete) == (0.5, True)


@pytest.mark.parametrize("cost", [-1, "free", {"total": 1}, True])
def test_a_cost_that_is_no_amount(script, make_task, log, cost):
    run(script([Turn("Done.", cost=cost)]).url, make_task(), log)
    assert log.cost_usd == pytest.approx(TURN_USD)
