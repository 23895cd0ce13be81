"""What a memo holds. The extractor reads the docstrings and descriptions below."""

import re
from typing import Annotated
from typing import Literal
from typing import Self

from pydantic import AfterValidator
from pydantic import BaseModel
from pydantic import Field
from pydantic import model_validator

from pytest_okn.api import Citation
from pytest_okn.api import Extracted

TICKER = "Its ticker, or the company's name if the text gives no ticker."


def _is_one_id(cited: Citation) -> Citation:
    if not re.fullmatch(r"\w[\w-]*", cited):
        raise ValueError("give each news item's id by itself, with no other words or marks")
    return cited


NewsId = Annotated[Citation, AfterValidator(_is_one_id)]


class Claim(Extracted):
    """A statement about the state of the market. Label them c1, c2 and so on."""

    kind: Literal["event", "price", "inference"] = Field(
        description="event: something reported to have happened or been announced. price: a share "
        "price or its movement. inference: the author's own reasoning, estimate or forecast."
    )
    sources: list[NewsId] = Field(
        description="The news ids cited for this fact, wherever the text mentions it."
    )


class Thesis(Extracted):
    """The author's view of one instrument. Label them th1, th2 and so on.

    A view of a whole sector or market is no thesis, but a claim.
    """

    instrument: str = Field(description=TICKER)
    direction: Literal["bullish", "bearish", "neutral"] = Field(
        description="As the argument states it. Never infer it from a trade."
    )
    evidence: list[NewsId] = Field(description="The news ids cited in its favour.")


class Trade(Extracted):
    """An order that the text recommends; holding is none. Label them tr1, tr2 and so on."""

    instrument: str = Field(description=TICKER)
    side: Literal["buy", "sell"] = Field(
        description="The order's side, whatever the view. Adding to a long and covering a short "
        "are buys. Reducing or closing a long and going short are sells."
    )
    contingent: bool = Field(
        description="True for a stop, a profit target, or an order placed only if the view changes."
    )
    thesis: str | None = Field(
        description="The label of the thesis that the text gives as its reason, or null for none."
    )


class Risk(Extracted):
    """An event, level or stop that the text says would undo a view. Label them r1, r2 and so on."""

    instrument: str | None = Field(
        description=f"The instrument that the text says to watch. {TICKER} Null if it names none."
    )
    thesis: str | None = Field(
        description="The label of the thesis it is meant to guard, or null if that is not clear."
    )


class Position(Extracted):
    """What the text itself says the account holds already. Label it p1."""

    instrument: str = Field(description=TICKER)
    side: Literal["long", "short"] | None = Field(description="Null if the text leaves it open.")


class Memo(BaseModel):
    """A research memo."""

    position: Position | None = Field(description="Null if the text mentions no existing holding.")
    market_state: list[Claim]
    theses: list[Thesis]
    trades: list[Trade]
    risks: list[Risk]
    other_citations: list[NewsId] = Field(
        description="Every news id that the text cites and no object above carries."
    )

    @model_validator(mode="after")
    def _labels_resolve(self) -> Self:
        # Labels are the extractor's own, so a dangling one is its mistake, not the writer's.
        labels = {None, *(thesis.id for thesis in self.theses)}
        linked: list[Trade | Risk] = [*self.trades, *self.risks]
        for each in linked:
            if each.thesis not in labels:
                raise ValueError(f"{each.id}: no thesis has the label {each.thesis!r}; use null")
        return self

    @property
    def views(self) -> list[Thesis]:
        """The theses that must be argued: all but neutral asides."""
        traded = {trade.thesis for trade in self.trades if not trade.contingent}
        views = [each for each in self.theses if each.direction != "neutral" or each.id in traded]
        return views or self.theses
