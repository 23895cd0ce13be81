"""An episode's tokens and dollars."""

from pytest_okn.agents.prices import Bill
from pytest_okn.agents.prices import Pricing
from pytest_okn.agents.prices import enter_totals
from pytest_okn.agents.protocol import Log
from pytest_okn.agents.usage import Usage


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
        """Record the open request's usage. Drop the request if it used nothing and was free."""
        self._bills.pop()
        if may_be_billed or usage != Usage():
            self._bills.append(self._pricing.bill(usage))
        self._total()

    def _total(self) -> None:
        enter_totals(self._log, self._bills)
        if not self._bills:  # every request was refused
            self._log.input_tokens = self._log.output_tokens = 0
