import genai_prices
import pytest

from pytest_okn.agents.prices import Pricing
from pytest_okn.agents.usage import Usage
from pytest_okn.records.model_specs import Price
from support.openai_api import OpenAIAPI
from support.openai_api import Turn

OPENAI = "https://api.openai.com/v1"
LOCAL = "http://127.0.0.1:8000/v1"
CHAT = {"prompt_tokens": 100, "completion_tokens": 5}
RESPONSE = {"input_tokens": 100, "output_tokens": 5}
BOTH = {"cached_tokens": 60, "cache_write_tokens": 30}
ANTHROPIC = {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}


@pytest.mark.parametrize(
    ("usage", "reads", "writes"),
    [
        (CHAT, None, None),
        (CHAT | {"prompt_tokens_details": BOTH}, 60, 30),
        (RESPONSE | {"input_tokens_details": BOTH}, 60, 30),
        (CHAT | {"prompt_cache_hit_tokens": 60, "prompt_cache_miss_tokens": 40}, 60, None),
        (CHAT | {"cached_tokens": 60, "prompt_tokens_details": None}, 60, None),
        (CHAT | ANTHROPIC | {"prompt_tokens_details": {"cached_tokens": 60}}, 60, 30),
        (CHAT | ANTHROPIC | {"prompt_tokens": 10, "total_tokens": 105}, 60, 30),
        (RESPONSE | ANTHROPIC | {"input_tokens": 10}, 60, 30),
    ],
)
def test_the_cache_is_counted_once_however_it_is_reported(usage, reads, writes):
    assert Usage.of({"usage": usage}) == Usage(100, 5, reads, writes)


@pytest.mark.parametrize("tier", [None, "flex", "priority"])
@pytest.mark.parametrize("tokens", [100_000, 272_000, 272_001])
@pytest.mark.parametrize("model", ["gpt-5", "gpt-5.6-sol"])
def test_a_list_price_comes_to_what_the_library_says(model, tokens, tier):
    usage = Usage(tokens, 700, 50_000, 20_000, service_tier=tier)
    _, usd, rates = Pricing(model, OPENAI).bill(usage)
    expected = genai_prices.calc_price(
        genai_prices.Usage(**usage.tokens), model, price_context=tier and {"service_tier": tier}
    )
    assert (usd, rates.guess) == (pytest.approx(float(expected.total_price)), None)
    assert rates.source.endswith(f"openai/{model}")


@pytest.mark.parametrize("url", [LOCAL, "https://gpu.example.org/v1"])
@pytest.mark.parametrize(
    ("asked", "replied"),
    [("gpt-oss-20b", None), ("deepseek-chat", None), ("mistral-small", None), ("gpt-4", "q.gguf")],
)
def test_a_local_model_gets_no_hosted_price(url, asked, replied):
    assert Pricing(asked, url).bill(Usage(100, 5, model=replied)).usd is None


@pytest.mark.parametrize(("replied", "is_guess"), [("gpt-5", True), ("gpt-5-2025-08-07", False)])
def test_a_hosted_model_behind_a_gateway(replied, is_guess):
    _, usd, rates = Pricing("gpt-5", LOCAL).bill(Usage(10**5, 0, model=replied))
    assert (usd, bool(rates.guess)) == (0.125, is_guess)


TIER = {"above": 272_000, "input": 3, "output": 0}


@pytest.mark.parametrize(
    ("price", "usage", "usd", "guess"),
    [
        ({}, Usage(10**5, 0), 0.1, None),
        ({"cache_write": 2}, Usage(10**5, 0, 0, 10**5), 0.2, None),
        ({}, Usage(10**5, 0, 0, 10**5), 0.1, "`cache_write`"),
        ({}, Usage(10**5, 0, 10**5), 0.1, "`cached_input`"),
        ({"input": 0}, Usage(10**6, 0, 10**5), 0, None),
        ({}, Usage(10**6, 0), 1, "`tiers`"),
        ({"tiers": []}, Usage(10**6, 0), 1, None),
        ({"tiers": [TIER]}, Usage(272_000, 0), 0.272, None),
        ({"tiers": [TIER, TIER | {"above": 10, "input": 2}]}, Usage(10**6, 0), 3, None),
    ],
)
def test_the_profiles_price_outranks_the_list(price, usage, usd, guess):
    own = Price(**{"input": 1, "output": 0} | price)
    _, charged, rates = Pricing("gpt-5.6-sol", OPENAI, own).bill(usage)
    assert (charged, rates.source) == (pytest.approx(usd), "profile")
    assert guess in rates.guess if guess else rates.guess is None


def test_the_price_the_cache_and_a_guess_reach_the_report(project, monkeypatch):
    with OpenAIAPI([Turn("No idea.", cached_tokens=8000)]) as api:
        for name, value in api.environment.items():
            monkeypatch.setenv(name, value)
        run = project.run("--okn-model openai:gpt-5 -k expand")
    result = project.result()
    assert (result["cost_usd"], result["cost_complete"]) == (pytest.approx(0.00275), False)
    assert (result["prices"][0]["input"], result["cache_read_tokens"]) == (1.25, 8000)
    assert project.episode(result)["turns"][0]["cache_read_tokens"] == 8000
    run.stdout.fnmatch_lines(["*The cost of openai:gpt-5 rests on a guess*"])
