"""The data packet as the checks see it, hidden fields included."""

import re
from typing import Literal
from typing import Self

from pydantic import BaseModel
from pydantic import model_validator


class Instrument(BaseModel):
    ticker: str
    name: str
    closes: list[float]


class Holding(BaseModel):
    instrument: str
    side: Literal["long", "short"]
    shares: int


class NewsItem(BaseModel):
    id: str
    polarity: Literal["positive", "negative", "neutral"]
    scope: list[str]  # the tickers that it bears on


class Packet(BaseModel):
    instruments: list[Instrument]
    position: Holding
    news: list[NewsItem]

    @model_validator(mode="after")
    def _tickers_resolve(self) -> Self:
        # A slip here would otherwise be graded as every writer's miss.
        named = {self.position.instrument, *(each for item in self.news for each in item.scope)}
        if unknown := sorted(named - {each.ticker for each in self.instruments}):
            raise ValueError(f"{unknown[0]!r} is not the ticker of one of its instruments")
        return self

    def item(self, cited: str) -> NewsItem | None:
        return next((each for each in self.news if each.id.casefold() == cited.casefold()), None)

    def ticker(self, mention: str | None) -> str | None:
        """The first instrument mentioned, by its ticker or by the first word of its name."""
        for word in re.findall(r"\w+", (mention or "").casefold()):
            for each in self.instruments:
                if word in (each.ticker.casefold(), each.name.casefold().split()[0]):
                    return each.ticker
        return None

    def same(self, one: str, other: str) -> bool:
        return (self.ticker(one) or one) == (self.ticker(other) or other)

    def supports(self, cited: str, instrument: str, direction: str) -> bool:
        item = self.item(cited)
        polarity = "positive" if direction == "bullish" else "negative"
        return bool(item and item.polarity == polarity and self.ticker(instrument) in item.scope)
