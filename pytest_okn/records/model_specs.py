"""The part of a profile that describes a language model."""

from typing import Any
from typing import Literal
from typing import Self

from pydantic import Field
from pydantic import PositiveInt
from pydantic import model_validator

from pytest_okn.records.toml import TomlTable
from pytest_okn.records.values import Dollars
from pytest_okn.records.values import Url


class _TokenPrices(TomlTable):
    """Dollars per million tokens."""

    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None
    cache_write: Dollars | None = None


class PriceTier(_TokenPrices):
    """The prices of a whole request whose prompt has more than ``above`` tokens."""

    above: PositiveInt


class Price(_TokenPrices):
    """A model's prices in dollars per million tokens, with any tiers for long prompts."""

    tiers: list[PriceTier] | None = None  # None leaves open whether a long prompt costs more


class ModelSpec(TomlTable):
    """A profile's ``[models.NAME]`` table for a model behind claude or an OpenAI-compatible API."""

    agent: Literal["claude", "openai"]
    id: str
    effort: str | None = None
    base_url: Url | None = None
    api_key_env: str | None = None
    api: Literal["chat", "responses"] | None = None  # None: chat, unless the endpoint says not
    price: Price | None = None
    requests_per_minute: float | None = Field(None, gt=0, allow_inf_nan=False)
    parameters: dict[str, Any] = {}  # sent with every request: temperature, max_tokens, ...

    @model_validator(mode="after")
    def _fits_its_agent(self) -> Self:
        misplaced = self.model_fields_set & {"base_url", "api_key_env", "api", "parameters"}
        if self.agent == "claude" and misplaced:
            raise ValueError(f'{", ".join(sorted(misplaced))} only apply to agent = "openai"')
        return self
