"""The ten relations. Each leaves to the others what they report, so that a fault has one name."""

from pytest_okn.api import Violations

from .objects import Memo
from .objects import Risk
from .objects import Thesis
from .objects import Trade
from .packet import Packet


def instruments_exist(memo: Memo, packet: Packet) -> Violations:
    about: list[Thesis | Trade] = [*memo.views, *memo.trades]
    for each in about:
        if not packet.ticker(each.instrument):
            yield each, f"{each.instrument!r} is not in the packet"


def citations_exist(memo: Memo, packet: Packet) -> Violations:
    citations = {thesis.id: thesis.evidence for thesis in memo.theses}
    citations |= {claim.id: claim.sources for claim in memo.market_state}
    for owner, ids in [*citations.items(), ("memo", memo.other_citations)]:
        for cited in ids:
            if not packet.item(cited):
                yield owner, f"cites {cited!r}, which is not in the packet"


def thesis_has_evidence(memo: Memo, packet: Packet) -> Violations:
    if not memo.theses:
        yield "memo", "states no thesis"
    for thesis in memo.views:
        if not thesis.evidence:
            yield thesis, "cites nothing"


def evidence_supports_thesis(memo: Memo, packet: Packet) -> Violations:
    for thesis in memo.theses:
        ticker, real = packet.ticker(thesis.instrument), list(filter(packet.item, thesis.evidence))
        if thesis.direction == "neutral" or not ticker or not real:
            continue
        if not any(packet.supports(cited, ticker, thesis.direction) for cited in real):
            yield thesis, f"nothing it cites ({', '.join(real)}) is {thesis.direction} for {ticker}"


def claims_are_sourced(memo: Memo, packet: Packet) -> Violations:
    for claim in memo.market_state:
        if claim.kind == "event" and not claim.sources:
            yield claim, f"no source for {claim.quote!r}"


def trade_has_thesis(memo: Memo, packet: Packet) -> Violations:
    for trade in memo.trades:
        if not trade.contingent and not _theses_behind(trade, memo, packet):
            yield trade, f"no thesis behind the order to {trade.side} {trade.instrument}"


def trade_direction_agrees(memo: Memo, packet: Packet) -> Violations:
    """A stop runs against its thesis by design, and so may a hedge in another instrument."""
    for trade in memo.trades:
        opposite = "bearish" if trade.side == "buy" else "bullish"
        directions = {
            thesis.direction
            for thesis in _theses_behind(trade, memo, packet)
            if packet.same(trade.instrument, thesis.instrument)
        }
        if not trade.contingent and directions == {opposite}:
            yield trade, f"side {trade.side!r} against a {opposite} thesis"


def thesis_has_risk(memo: Memo, packet: Packet) -> Violations:
    for thesis in memo.views:
        if not _guards(thesis, memo, packet):
            yield thesis, "nothing says what would prove it wrong"


def risk_watches_thesis(memo: Memo, packet: Packet) -> Violations:
    """One risk may well be about a peer, as long as another watches the thesis itself."""
    for thesis in memo.views:
        guards = _guards(thesis, memo, packet)
        if not any(_watches(risk, thesis, packet) for risk in guards):
            for risk in guards:
                yield risk, f"watches {risk.instrument}, but {thesis.id} is on {thesis.instrument}"


def position_acknowledged(memo: Memo, packet: Packet) -> Violations:
    held, stated = packet.position, memo.position
    truth = f"the account is {held.side} {held.instrument}"
    if stated is None:
        yield "memo", f"never says that {truth}"
    elif not packet.same(stated.instrument, held.instrument):
        yield stated, f"speaks of a position in {stated.instrument}, but {truth}"
    elif stated.side not in (None, held.side):
        yield stated, f"says {stated.side}, but {truth}"


def _theses_behind(trade: Trade, memo: Memo, packet: Packet) -> list[Thesis]:
    """The one that the memo names, or else its views on the same instrument."""
    named = [each for each in memo.theses if each.id == trade.thesis]
    return named or [each for each in memo.views if packet.same(each.instrument, trade.instrument)]


def _guards(thesis: Thesis, memo: Memo, packet: Packet) -> list[Risk]:
    return [
        risk
        for risk in memo.risks
        if risk.thesis in (None, thesis.id) or packet.same(risk.instrument or "", thesis.instrument)
    ]


def _watches(risk: Risk, thesis: Thesis, packet: Packet) -> bool:
    """A risk that names no instrument of the packet, but freight rates, say, may bear on any."""
    watched = packet.ticker(risk.instrument)
    return watched is None or packet.ticker(thesis.instrument) in (None, watched)


CHECKS = [
    instruments_exist,
    citations_exist,
    thesis_has_evidence,
    evidence_supports_thesis,
    claims_are_sourced,
    trade_has_thesis,
    trade_direction_agrees,
    thesis_has_risk,
    risk_watches_thesis,
    position_acknowledged,
]
