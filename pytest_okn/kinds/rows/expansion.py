"""Whether the agent or the server expanded an ontology term to its descendants."""

import re
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.core.episode import Expander
from pytest_okn.core.table import Answer
from pytest_okn.core.tools import ToolCall
from pytest_okn.gateway.dialects import DIALECTS
from pytest_okn.gateway.dialects import queries_in
from pytest_okn.gateway.dialects import table_in
from pytest_okn.gateway.reading import CallReading
from pytest_okn.gateway.submission import SUBMIT_ANSWER
from pytest_okn.query.nodes import Iri
from pytest_okn.query.tree import parse
from pytest_okn.query.uses import names_and_strings

_HIERARCHY = re.compile(r"(?<![a-z])sub[_-]?class[_-]?of$", re.IGNORECASE)
_BEFORE_AN_ID = re.compile(r"[/#:]|_(?=\d)")


def who_expanded(calls: Sequence[ToolCall], answer: Answer | None = None) -> Expander:
    """Return who expanded a term to its descendants in these calls.

    ``agent`` outranks ``server``, unless the answer ignores what the agent fetched.
    """
    lookups = (call for call in calls if call.tool != SUBMIT_ANSWER.name)
    readings = (CallReading(call) for call in lookups if not call.result.is_error)
    worked = [reading for reading in readings if not reading.failure]
    if any(map(_asks_for_expansion, worked)) and (not answer or _rests_on_it(answer, worked)):
        return "agent"
    return "server" if any(dialect.server_expanded(worked) for dialect in DIALECTS) else "none"


def _asks_for_expansion(reading: CallReading) -> bool:
    if reading.call.tool == "get_descendants":
        return reading.call.sent.get("direction") != "ancestors"
    if any(dialect.asks_for_expansion(reading) for dialect in DIALECTS):
        return True
    queries = [reading.query or "", *(q for dialect in DIALECTS for q in dialect.queries(reading))]
    return any(
        _HIERARCHY.search(iri.value) for query in queries for iri in parse(query).find_all(Iri)
    )


def _rests_on_it(answer: Answer, readings: Sequence[CallReading]) -> bool:
    """Return whether the answer came from a tool call that asked for a term's descendants.

    A later call that used those results counts too. ``readings`` are the episode's parsed calls.
    """
    tables = list(map(table_in, readings))
    copied = [at for at, table in enumerate(tables) if table and table.rows == answer.rows]
    if copied and _asks_for_expansion(readings[copied[-1]]):
        return True  # the usual case, with no need to read every value
    follows: list[bool] = []
    fetched: set[str] = set()  # by the calls that follow from an expansion
    elsewhere: set[str] = set()
    for reading, table in zip(readings, tables, strict=True):
        sent = _ids(_sent(reading))
        follows.append(_asks_for_expansion(reading) or not sent.isdisjoint(fetched))
        values = _ids(_leaves(table.rows if table else reading.payload))
        (fetched if follows[-1] else elsewhere).update(values - sent)

    columns = _columns(answer)
    copied = copied or [
        at for at, table in enumerate(tables) if table and columns <= _columns(table)
    ]
    if copied:
        return follows[copied[-1]]
    given = set[str]().union(*columns)  # it was put together by hand
    return bool(given & fetched - elsewhere) if given & (fetched | elsewhere) else follows[-1]


def _sent(reading: CallReading) -> Iterator[str]:
    """Yield the terms and strings in the call's queries, or else its arguments' values."""
    for query in (queries := queries_in(reading)):
        yield from (each.value for each in names_and_strings(parse(query).root))
    if not queries:
        yield from _leaves(reading.call.sent)


def _leaves(data: object) -> Iterator[str]:
    if isinstance(data, dict | list | tuple):
        for each in data.values() if isinstance(data, dict) else data:
            yield from _leaves(each)
    elif data is not None:
        yield from (str(data), *re.findall(r"\bhttps?://[^\s<>\"',|]+", str(data)))


def _columns(table: Answer) -> set[frozenset[str]]:
    return {frozenset(_ids(_leaves(cells))) for cells in zip(*table.rows, strict=True)}


def _ids(texts: Iterable[str]) -> set[str]:
    """Return each text's local id in lower case, so that an IRI and its CURIE compare equal."""
    ends = (text if " " in text else _BEFORE_AN_ID.split(text.strip("<>/"))[-1] for text in texts)
    return {end.lower() for end in ends if end}
