"""What a known server's payloads mean, beyond what any server's do."""

from collections.abc import Iterable
from collections.abc import Mapping
from collections.abc import Sequence

from pytest_okn.core.table import Answer
from pytest_okn.core.tools import Fault
from pytest_okn.gateway.reading import CallFailure
from pytest_okn.gateway.reading import CallReading


class Dialect:
    """A dialect knows its server by the shape of a call, since a handshake's name proves little.

    So every dialect sees every call, and must say nothing of one that is not its server's.
    """

    # Patterns in the server's error messages, by the kind of fault that they show.
    signs: Mapping[str, str] = {}
    # How the server begins a message when it has crashed, and what it appends to any message.
    crashed: Sequence[str] = ()
    afterwords: Sequence[str] = ()

    def failures(self, reading: CallReading) -> Iterable[CallFailure]:
        """Failures that the server reports in a place of its own."""
        return ()

    def explain(self, failure: CallFailure, reading: CallReading) -> Fault | None:
        """The fault behind a refused query that is valid as the agent wrote it."""
        return None

    def faults(self, reading: CallReading) -> Iterable[Fault]:
        """What is wrong with a call that the server reports as a success."""
        return ()

    def lacks_rows(self, reading: CallReading) -> bool:
        """Whether an error has cost the reply's table some of its rows."""
        return False

    def table(self, reading: CallReading) -> Answer | None:
        """The reply's table, if it is in a form of the server's own."""
        return None

    def runs_nothing(self, reading: CallReading) -> bool:
        """Whether the tool takes a query only to draw, check or store it."""
        return False

    def queries_sent(self, reading: CallReading) -> Iterable[str]:
        """The queries that are in an argument of the server's own."""
        return ()

    def queries(self, reading: CallReading) -> Iterable[str]:
        """Those of ``queries_sent`` that gave rows."""
        return ()

    def asks_for_expansion(self, reading: CallReading) -> bool:
        """Whether the agent had the server look below a term."""
        return False

    def server_expanded(self, readings: Sequence[CallReading]) -> bool:
        """Whether the server put descendants in a term's place, in any of these calls."""
        return False
