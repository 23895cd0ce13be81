"""An episode's tokens and dollars."""

from dataclasses import dataclass
from typing import Self

from pytest_okn.agents.fields import amount_of
from pytest_okn.agents.fields import count_of
from pytest_okn.agents.fields import field_of
from pytest_okn.agents.openai.replies import Json
from pytest_okn.agents.protocol import Log
from pytest_okn.records.model_specs import Price


@dataclass(frozen=True)
class Usage:
    """What one reply says of itself. What it leaves out is None."""

    input_tokens: int | None = None
    cached_tokens: int = 0  # among input_tokens
    output_tokens: int | None = None
    usd: float | None = None

    @classmethod
    def of(cls, body: object) -> Self:
        usage = field_of(body, "usage", dict)
        usd = _reported_cost(usage)
        is_chat = "prompt_tokens" in usage
        given, made = ("prompt", "completion") if is_chat else ("input", "output")
        read = count_of(usage, f"{given}_tokens")
        # No prompt has 0 tokens: that is a server which does not count.
        if not read or amount_of(usage, f"{made}_tokens") is None:
            return cls(usd=usd)
        cached = count_of(field_of(usage, f"{given}_tokens_details", dict), "cached_tokens")
        # Some servers bill reasoning, but show it only in the total.
        written = max(count_of(usage, f"{made}_tokens"), count_of(usage, "total_tokens") - read)
        return cls(read, min(cached, read), written, usd)

    def cost(self, price: Price | None) -> float | None:
        """What the provider says that it charged, or else what the tokens come to."""
        if self.usd is not None or price is None:
            return self.usd
        if self.input_tokens is None or self.output_tokens is None:
            return None
        cached_price = price.input if price.cached_input is None else price.cached_input
        return (
            (self.input_tokens - self.cached_tokens) * price.input
            + self.cached_tokens * cached_price
            + self.output_tokens * price.output
        ) / 1_000_000


def _reported_cost(usage: Json) -> float | None:
    ticks = amount_of(usage, "cost_in_usd_ticks")
    places = (
        amount_of(usage, "cost"),  # OpenRouter
        amount_of(field_of(usage, "cost", dict), "total_cost"),  # Perplexity
        amount_of(usage, "estimated_cost"),  # DeepInfra
        None if ticks is None else ticks / 1e10,  # xAI
    )
    usd = next((each for each in places if each is not None), None)
    if usd is not None and usage.get("is_byok"):  # then that is only the router's fee
        usd += amount_of(field_of(usage, "cost_details", dict), "upstream_inference_cost") or 0
    return usd


class Meter:
    """Keeps the log's totals true at every moment, since an episode can end at any."""

    def __init__(self, price: Price | None, log: Log) -> None:
        self._price = price
        self._log = log
        self._bills: list[Usage] = []

    def open(self) -> None:
        """A request is about to go. Until it is settled, it may cost anything."""
        self._bills.append(Usage())
        self._total()

    def settle(self, usage: Usage, *, may_be_billed: bool = True) -> None:
        self._bills.pop()
        if may_be_billed or usage != Usage():
            self._bills.append(usage)
        self._total()

    def _total(self) -> None:
        log, bills = self._log, self._bills
        if (counted := [each for each in bills if each.input_tokens]) or not bills:
            log.input_tokens = sum(each.input_tokens or 0 for each in counted)
            log.output_tokens = sum(each.output_tokens or 0 for each in counted)
        else:
            log.input_tokens = log.output_tokens = None
        costs = [usd for each in bills if (usd := each.cost(self._price)) is not None]
        log.cost_usd = sum(costs, 0.0) if costs or not bills else None
        log.cost_complete = len(costs) == len(bills)
