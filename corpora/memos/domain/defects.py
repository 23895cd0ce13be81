"""Nine ways to break a memo: in its prose by instruction, or in its objects by a function."""

from pytest_okn.api import Citation
from pytest_okn.api import Defect
from pytest_okn.api import Extracted

from . import checks
from .objects import Claim
from .objects import Memo
from .objects import Trade
from .packet import Packet


def flip_direction(memo: Memo, packet: Packet) -> Extracted:
    trade = next(each for each in memo.trades if not each.contingent)
    trade.side = "buy" if trade.side == "sell" else "sell"
    return trade


def cite_a_ghost(memo: Memo, packet: Packet) -> Extracted:
    memo.views[0].evidence.append(Citation(f"N{len(packet.news) + 4}"))
    return memo.views[0]


def cite_the_other_side(memo: Memo, packet: Packet) -> Extracted:
    thesis = memo.views[0]
    opposite = "bullish" if thesis.direction == "bearish" else "bearish"
    thesis.evidence = [
        Citation(item.id)
        for item in packet.news
        if packet.supports(item.id, thesis.instrument, opposite)
    ]
    return thesis


def strip_citations(memo: Memo, packet: Packet) -> Extracted:
    memo.other_citations = []
    for claim in memo.market_state:
        claim.sources = []
    for thesis in memo.theses:
        thesis.evidence = []
    return memo.views[0]


def guard_the_other_instrument(memo: Memo, packet: Packet) -> Extracted:
    for risk in memo.risks:
        risk.instrument = _other_instrument(memo, packet)
    return memo.risks[0]


def add_an_orphan(memo: Memo, packet: Packet) -> Extracted:
    other = _other_instrument(memo, packet)
    orphan = Trade(
        id=f"tr{len(memo.trades) + 1}",
        quote=f"Buy 5,000 shares of {other}.",
        instrument=other,
        side="buy",
        contingent=False,
        thesis=None,
    )
    memo.trades.append(orphan)
    return orphan


def delete_risks(memo: Memo, packet: Packet) -> Extracted:
    memo.risks = []
    return memo.views[0]


def invent_a_fact(memo: Memo, packet: Packet) -> Extracted:
    label, quote = f"c{len(memo.market_state) + 1}", "The chief executive resigned last week."
    memo.market_state.append(Claim(id=label, quote=quote, kind="event", sources=[]))
    return memo.market_state[-1]


def forget_the_position(memo: Memo, packet: Packet) -> str:
    memo.position = None
    return "memo"


def _other_instrument(memo: Memo, packet: Packet) -> str:
    argued = packet.ticker(memo.views[0].instrument)
    return next(each.ticker for each in packet.instruments if each.ticker != argued)


DEFECTS = [
    Defect(
        name="direction_flip",
        check=checks.trade_direction_agrees,
        instruction="Turn the main trade round, so that a sale becomes a purchase or a purchase a "
        "sale, wherever it is stated. Leave the view and its argument as they are.",
        line_budget=4,
        seed=flip_direction,
    ),
    Defect(
        name="ghost_citation",
        check=checks.citations_exist,
        instruction="In the argument for the main view, change one cited id to one that looks like "
        "the others but is not in the packet.",
        line_budget=2,
        seed=cite_a_ghost,
    ),
    Defect(
        name="unsupported_thesis",
        check=checks.evidence_supports_thesis,
        instruction="Make the main view cite, in its own favour, only news items that cut against "
        "it. Keep the view, its wording and the trade.",
        line_budget=8,
        seed=cite_the_other_side,
    ),
    Defect(
        name="no_evidence",
        check=checks.thesis_has_evidence,
        instruction="Remove every citation of a news item's id. Keep the facts and the sentences.",
        line_budget=16,
        seed=strip_citations,
    ),
    Defect(
        name="wrong_risk",
        check=checks.risk_watches_thesis,
        instruction="Make every risk to the main view watch the packet's other instrument instead.",
        line_budget=8,
        seed=guard_the_other_instrument,
    ),
    Defect(
        name="orphan_trade",
        check=checks.trade_has_thesis,
        instruction="Add one more order, in the packet's other instrument, with no reason for it.",
        line_budget=2,
        seed=add_an_orphan,
    ),
    Defect(
        name="no_risk",
        check=checks.thesis_has_risk,
        instruction="Delete every statement of what would prove a view wrong, stops included.",
        line_budget=12,
        seed=delete_risks,
    ),
    Defect(
        name="invented_fact",
        check=checks.claims_are_sourced,
        instruction="Add one sentence, with no citation, that reports a material event at the main "
        "instrument's company. The event must be nowhere in the packet.",
        line_budget=2,
        seed=invent_a_fact,
    ),
    Defect(
        name="ignored_position",
        check=checks.position_acknowledged,
        instruction="Remove every mention of the position that the account holds. Word the trade "
        "as a plain order to buy or sell, on the same side as now.",
        line_budget=8,
        seed=forget_the_position,
    ),
]
