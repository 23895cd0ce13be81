"""The price at which a model's replies were counted."""

from pytest_okn.core.stored import Frozen


class Rates(Frozen):
    """Dollars per million tokens, and where they came from.

    The numbers are None when the source gave the cost itself, as a router or ``claude`` does.
    """

    source: str
    input: float | None = None
    output: float | None = None
    cached_input: float | None = None
    cache_write: float | None = None
    guess: str | None = None  # why these rates may not be the ones that were charged
