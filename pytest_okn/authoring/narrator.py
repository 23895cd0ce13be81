"""What a command that searches a graph tells its author while it runs."""

import sys

from pytest_okn.graph.prober import Prober
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import printable

_SILENCE_S = 10  # the longest that a search should go without a word


class Narrator:
    """Prints a search's progress to standard error, and knows how long it has been silent."""

    def __init__(self, prober: Prober) -> None:
        self._prober = prober
        self._last_told_s = 0.0

    def tell(self, line: str) -> None:
        print(printable(redact(line)), file=sys.stderr, flush=True)
        self._last_told_s = self._prober.seconds

    @property
    def is_overdue(self) -> bool:
        """Whether the author should be shown that the search is still going."""
        return self._prober.seconds - self._last_told_s > _SILENCE_S

    @property
    def spent(self) -> str:
        """What the search has taken so far, such as "12 queries and 3 s"."""
        queries, seconds = self._prober.count, self._prober.seconds
        return f"{queries} {'query' if queries == 1 else 'queries'} and {seconds:.0f} s"


def say(*lines: str) -> None:
    """Print a command's result to standard output, with no secret and no control character."""
    print(printable(redact("\n".join(lines))), flush=True)
