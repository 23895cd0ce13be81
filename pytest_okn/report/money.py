"""Dollars in print. Unknown is never 0."""

from pytest_okn.core.episode import Spend


def format_spend(spend: Spend) -> str:
    if spend.usd is None or not (spend.complete or spend.usd):
        return "unknown"
    dollars = f"${spend.usd:,.2f}" if spend.usd >= 0.1 or not spend.usd else f"${spend.usd:.2g}"
    if "e" in dollars:
        dollars = f"${spend.usd:.6f}"
    return dollars if spend.complete else f"≥ {dollars}"
