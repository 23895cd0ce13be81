"""What a reply's tokens cost: by the profile's price, or else by the list in genai-prices."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from typing import NamedTuple

from pytest_okn.agents.protocol import Log
from pytest_okn.agents.usage import TOKEN_FIELDS
from pytest_okn.agents.usage import Usage
from pytest_okn.agents.usage import known_sum
from pytest_okn.core.rates import Rates
from pytest_okn.records.model_specs import Price

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# Models whose weights are not published, so that a server which offers one may be a gateway.
_HOSTED_ONLY = re.compile(
    r"(gpt-[3-9]|chatgpt-|o[1-9]\b|claude-|gemini-|grok-[3-9])", re.IGNORECASE
)
_SHORT_PROMPT = 32_000  # tokens; a price list is not consulted for the tiers of a shorter one
_OTHER_CHARGES = ("requests_kcount", "output_reasoning_mtok", "output_citation_mtok")


class Bill(NamedTuple):
    """What one request used, and what that cost if it is known."""

    usage: Usage
    usd: float | None = None
    rates: Rates | None = None


@dataclass(frozen=True)
class Pricing:
    """Prices the replies of one model at one address."""

    model: str
    base_url: str
    own: Price | None = None

    def bill(self, usage: Usage) -> Bill:
        """Price one reply. A cost that the API itself reports outranks any price."""
        if usage.usd is not None:
            return Bill(usage, usage.usd, Rates(source="the API's own figure"))
        if usage.input_tokens is None or usage.output_tokens is None:
            return Bill(usage)
        rates = self._own(self.own, usage) if self.own else self._listed(usage)
        if rates is None or rates.input is None or rates.output is None:
            return Bill(usage)
        plain = usage.input_tokens
        microdollars = usage.output_tokens * rates.output
        for name, tokens, rate in (
            ("cached_input", usage.cache_read_tokens, rates.cached_input),
            ("cache_write", usage.cache_write_tokens, rates.cache_write),
        ):
            if tokens and rate is not None:
                plain -= tokens
                microdollars += tokens * rate
            elif tokens and rates.input and not rates.guess:
                guess = f"its price has no `{name}`, so such tokens were counted as plain input"
                rates = rates.model_copy(update={"guess": guess})
        return Bill(usage, (microdollars + plain * (rates.input or 0)) / 1e6, rates)

    def _own(self, price: Price, usage: Usage) -> Rates:
        tokens = usage.input_tokens or 0
        reached = [tier for tier in price.tiers or [] if tokens > tier.above]
        tier = max(reached, key=lambda each: each.above) if reached else price
        guess = None
        if price.tiers is None and price.input and tokens > _SHORT_PROMPT:
            long, short = (self._listed(Usage(n, model=usage.model)) for n in (tokens, 1))
            if long != short:
                guess = "its price has no `tiers`, and the list price is higher for a long prompt"
        return Rates(source="profile", guess=guess, **tier.model_dump(exclude={"above", "tiers"}))

    def _listed(self, usage: Usage) -> Rates | None:
        """Return the list price of the model that replied, or None if no price is known.

        The provider that owns the API's URL sets the price. An unknown URL may be a local server,
        which can give its model any name, so there only a model that cannot be self-hosted has a
        price. That price is marked as a guess, unless the reply names a dated snapshot in place of
        the name requested, as a proxy's does and a local server's would not.
        """
        replied = usage.model or self.model
        if self.base_url.startswith("https://"):
            for name in dict.fromkeys([replied, self.model]):
                if found := _look_up(name, usage, self.base_url):
                    return _rates_of(found, usage)
        if not (_HOSTED_ONLY.match(replied) and (found := _look_up(replied, usage))):
            return None
        guess = f"the server is not {found.provider.name}'s own, and may charge another price"
        is_snapshot = replied != self.model and re.search(r"20\d\d-?\d\d-?\d\d$", replied)
        return _rates_of(found, usage, None if is_snapshot else guess)


def enter_totals(log: Log, bills: Sequence[Bill]) -> None:
    """Set the log's tokens, cost and prices to the totals of these bills."""
    for name in TOKEN_FIELDS:
        setattr(log, name, known_sum(getattr(bill.usage, name) for bill in bills))
    costs = [bill.usd for bill in bills if bill.usd is not None]
    log.prices = list(dict.fromkeys(bill.rates for bill in bills if bill.rates))
    log.cost_usd = sum(costs, 0.0) if costs or not bills else None
    log.cost_complete = len(costs) == len(bills) and not any(each.guess for each in log.prices)


def _look_up(model: str, usage: Usage, url: str | None = None) -> "PriceCalculation | None":
    import genai_prices  # slow to import. It reads its bundled list, and fetches nothing

    context = {"service_tier": usage.service_tier} if usage.service_tier else None
    try:
        found = genai_prices.calc_price(
            genai_prices.Usage(input_tokens=1), model, provider_api_url=url, price_context=context
        )
    except LookupError:
        return None
    prices = found.model_price
    return None if prices.input_mtok is None or prices.output_mtok is None else found


def _rates_of(found: "PriceCalculation", usage: Usage, guess: str | None = None) -> Rates:
    import genai_prices

    def rate(name: str) -> float | None:
        price = getattr(found.model_price, name)
        if isinstance(price, genai_prices.types.TieredPrices):
            reached = [each.price for each in price.tiers if (usage.input_tokens or 0) > each.start]
            price = [price.base, *reached][-1]
        return None if price is None else float(price)

    if any(map(rate, _OTHER_CHARGES)):
        guess = "the provider also charges for things other than input and output tokens"
    cache_write = rate("cache_write_mtok")  # listed only where it costs extra
    return Rates(
        source=f"genai-prices {genai_prices.__version__}: {found.provider.id}/{found.model.id}",
        input=rate("input_mtok"),
        output=rate("output_mtok"),
        cached_input=rate("cache_read_mtok"),
        cache_write=rate("input_mtok") if cache_write is None else cache_write,
        guess=guess,
    )


class Meter:
    """Keeps the log's tokens and cost up to date, since an episode can end at any moment."""

    def __init__(self, pricing: Pricing, log: Log) -> None:
        self._pricing = pricing
        self._log = log
        self._bills: list[Bill] = []

    def open(self) -> None:
        """Note that a request is being sent. The cost is incomplete until ``settle``."""
        self._bills.append(Bill(Usage()))
        self._total()

    def settle(self, usage: Usage, *, may_be_billed: bool = True) -> None:
        """Record the usage and cost of the request in flight, now that it has ended.

        It is left out of the totals if ``usage`` is empty and ``may_be_billed`` is false.
        """
        self._bills.pop()
        if may_be_billed or usage != Usage():
            self._bills.append(self._pricing.bill(usage))
        self._total()

    def _total(self) -> None:
        enter_totals(self._log, self._bills)
        if not self._bills:  # every request was refused
            self._log.input_tokens = self._log.output_tokens = 0
