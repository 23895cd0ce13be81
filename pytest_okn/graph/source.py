"""The one interface to graphs, and how a query can fail."""

import abc
import re
from collections.abc import Callable
from typing import Literal
from typing import Protocol

from pytest_okn.core.table import Table
from pytest_okn.core.tools import Fault
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.secrets import redact

RunQuery = Callable[[str], Table]


class SparqlError(Exception):
    """A query gave no table. The fault says whether the query or the endpoint is to blame."""

    party: Literal["agent", "upstream"]
    retried_s = 0.0  # the time that went on further tries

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
    """Graphs that can be queried: an endpoint, or local files."""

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


class Remote(abc.ABC):
    """A source that can fail whatever the query, so that its failures have to be looked into."""

    @abc.abstractmethod
    def attempt(self, query: str, deadline: Deadline) -> Table:
        """Run a query, and if it fails, send no test queries to learn whose fault that is.

        The error that is raised has only a guess at who is to blame.
        """


CUT_OFF = "!!!!>>#"  # what QLever appends to a result that failed on the way

# Wordings name a failure's kind, and give a first guess at blame. Evidence overrules them.
TOO_HEAVY = re.compile(
    r"Operation timed out|Tried to allocate|Read-only file system|time estimate exceeded"  # QLever
    r"|Transaction timed out|estimated execution time|ANYTIME timeout"  # Virtuoso
    r"|Query timed out"  # Fuseki
    r"|Query evaluation took too long"  # RDF4J and GraphDB
    r"|concurrent\.TimeoutException|QueryTimeoutException"  # Blazegraph
    r"|memory limit",
    re.IGNORECASE,
)
MALFORMED = re.compile(r"Invalid SPARQL|SPARQL compiler|MalformedQueryException", re.IGNORECASE)
