"""The tokens and cost that a reply reports, wherever its provider puts them."""

from collections.abc import Iterable
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from typing import Self

from pytest_okn.agents.fields import amount_of
from pytest_okn.agents.fields import count_of
from pytest_okn.agents.fields import field_of

# Each may stand in `usage` itself, or among its details of the input.
_CACHE_READS = (
    "cached_tokens",  # OpenAI, Kimi
    "prompt_cache_hit_tokens",  # DeepSeek
    "cache_read_input_tokens",  # Anthropic, and gateways to it
    "cache_read_tokens",
    "cached_prompt_text_tokens",  # xAI
    "num_cached_tokens",  # Mistral
    "cached_content_token_count",  # Gemini
)
_CACHE_WRITES = ("cache_write_tokens", "cache_creation_input_tokens", "cache_creation_tokens")
TOKEN_FIELDS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


@dataclass(frozen=True)
class Usage:
    """The tokens, cost and model that one reply reports. What it leaves out is None."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None  # these two are among input_tokens
    cache_write_tokens: int | None = None
    usd: float | None = None
    model: str | None = None
    service_tier: str | None = None

    @classmethod
    def of(cls, reply: object) -> Self:
        """Read a chat completion, a response, or a message of Anthropic's API."""
        usage = field_of(reply, "usage", dict)
        usd = _reported_cost(usage)
        is_chat = "prompt_tokens" in usage
        given, made = ("prompt", "completion") if is_chat else ("input", "output")
        places = (usage, field_of(usage, f"{given}_tokens_details", dict))
        reads, writes = (_largest(places, names) for names in (_CACHE_READS, _CACHE_WRITES))
        read, cached = count_of(usage, f"{given}_tokens"), (reads or 0) + (writes or 0)
        is_anthropic = not is_chat and any(name.endswith("_input_tokens") for name in usage)
        if is_anthropic or cached > read:  # then the count leaves the cache out
            read += cached
        # No prompt has 0 tokens: that is a server which does not count.
        if not read or amount_of(usage, f"{made}_tokens") is None:
            return cls(usd=usd)
        # Some servers bill reasoning, but show it only in the total.
        written = max(count_of(usage, f"{made}_tokens"), count_of(usage, "total_tokens") - read)
        model, tier = (field_of(reply, name, str) or None for name in ("model", "service_tier"))
        return cls(read, written, reads, writes, usd, model, tier)

    @property
    def tokens(self) -> dict[str, Any]:
        """The counts, by the names that a turn and a log have for them."""
        return {name: getattr(self, name) for name in TOKEN_FIELDS}


def known_sum(counts: Iterable[int | None]) -> int | None:
    """Return the sum of the counts that are known, or None if none is."""
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _largest(places: Iterable[Mapping[str, Any]], names: Iterable[str]) -> int | None:
    """Return the largest count under any of ``names``.

    Gateways repeat one count under several names, and may leave some of them 0.
    """
    amounts = (amount_of(place, name) for place in places for name in names)
    return max((int(each) for each in amounts if each is not None), default=None)


def _reported_cost(usage: Mapping[str, Any]) -> float | None:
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
