"""What a known server's payloads mean, beyond what any server's do."""

from collections.abc import Iterable
from collections.abc import Mapping
from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.core.table import Answer
from pytest_okn.core.tools import Fault
from pytest_okn.gateway.reading import CallFailure
from pytest_okn.gateway.reading import CallReading


class DeclaredExpansion(NamedTuple):
    """What a server says that it put in the place of a query's terms."""

    field: str  # of the reply, where it says so
    sizes: Mapping[str, int]  # for each IRI, the terms put in its place. Empty if it is not told
    hierarchy: str  # the IRI of the graph in which it looks for subclasses
    bound_to: str | None = None  # the query's own variable that ranges over them
    is_steered: bool = False  # whether the call limited how far it goes


class Dialect:
    """How to read the calls and replies of one known MCP server.

    A dialect knows its server by the shape of a call, since a handshake's name proves little. So
    every dialect sees every call, and must say nothing of one that is not its server's.
    """

    # Patterns in the server's error messages, by the kind of fault that they show.
    signs: Mapping[str, str] = {}
    # How the server begins a message when it has crashed, and what it appends to any message.
    crashed: Sequence[str] = ()
    afterwords: Sequence[str] = ()
    # Arguments of its query tools whose effect the methods below account for.
    arguments: Sequence[str] = ()

    def failures(self, reading: CallReading) -> Iterable[CallFailure]:
        """Return the failures that the reply reports in fields peculiar to this server."""
        return ()

    def explain(self, failure: CallFailure, reading: CallReading) -> Fault | None:
        """Return why a valid query failed and who is to blame, if the server's reply shows it."""
        return None

    def faults(self, reading: CallReading) -> Iterable[Fault]:
        """Return the faults of a call that the server reports as a success."""
        return ()

    def lacks_rows(self, reading: CallReading) -> bool:
        """Return whether an error has cost the reply's table some of its rows."""
        return False

    def table(self, reading: CallReading) -> Answer | None:
        """Return the reply's table, if it is in a form peculiar to this server."""
        return None

    def runs_nothing(self, reading: CallReading) -> bool:
        """Return whether the tool takes a query only to draw, check or store it."""
        return False

    def queries_sent(self, reading: CallReading) -> Iterable[str]:
        """Return the queries that the call passed in arguments peculiar to this server."""
        return ()

    def queries(self, reading: CallReading) -> Iterable[str]:
        """Return the queries that gave rows, of those in arguments peculiar to this server."""
        return ()

    def graphs(self, reading: CallReading) -> Iterable[str]:
        """Return the graphs for the call's last query, from arguments peculiar to this server."""
        return ()

    def expansion(self, reading: CallReading) -> DeclaredExpansion | None:
        """Return the expansion of terms that the reply declares, or that the tool always makes."""
        return None

    def asks_for_expansion(self, reading: CallReading) -> bool:
        """Return whether the agent asked the server for a term's descendants."""
        return False

    def server_expanded(self, readings: Sequence[CallReading]) -> bool:
        """Return whether the server replaced a term by its descendants in any of these calls."""
        return False
