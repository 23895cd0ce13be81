"""Parsing a query without running it."""

import atexit
import functools

from pytest_okn.core.deadline import Deadline
from pytest_okn.sparql.source import QueryError
from pytest_okn.sparql.worker import Worker

_PARSE_TIMEOUT_S = 10.0

# In a process apart: deep nesting crashes the parser, or takes it exponential time.
_parser = Worker({"files": [], "cache": None})
atexit.register(_parser.stop)


class Undecided(Exception):
    """The parser could not finish."""


@functools.lru_cache(maxsize=256)
def syntax_error(query: str) -> str | None:
    """Why pyoxigraph rejects ``query``, or None. Advice only: other engines accept more."""
    try:
        _parser.ask({"parse": query}, Deadline.after(_PARSE_TIMEOUT_S))
    except QueryError as error:
        if error.fault.kind == "bad-query":
            return str(error)
        raise Undecided("the query is too complex to parse") from error
    return None
