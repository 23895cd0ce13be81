"""The one interface to graphs."""

from typing import Literal
from typing import Protocol

from pytest_okn.core.deadline import Deadline
from pytest_okn.core.secrets import redact
from pytest_okn.core.table import Table
from pytest_okn.core.tools import Fault


class SparqlError(Exception):
    """A query gave no table. The fault says whether the query or the endpoint is to blame."""

    party: Literal["agent", "upstream"]

    def __init__(self, kind: str, message: str) -> None:
        self.fault = Fault(party=self.party, kind=kind, message=redact(message))
        super().__init__(self.fault.message)


class QueryError(SparqlError):
    """The query is wrong, forbidden, or asks for too much."""

    party = "agent"


class EndpointError(SparqlError):
    """The endpoint failed, whatever the query."""

    party = "upstream"


class Source(Protocol):
    @property
    def name(self) -> str:
        """Which graphs these are, for people and for comparing runs. It holds no secret."""

    @property
    def timeout(self) -> float:
        """The seconds that one query may take."""

    def open(self) -> None:
        """Do the slow part of starting now, outside any deadline. Calling it again is free."""

    def select(self, query: str, deadline: Deadline | None = None) -> Table:
        """Run a SELECT or ASK query, for ``timeout`` seconds or until ``deadline`` at most."""

    def close(self) -> None: ...
