"""Working out, from an earlier release's files, what today's results store outright.

Each function stands in for one field that is None in those files. A reader of any other such field
only leaves out what it does not know.
"""

import contextlib
from pathlib import Path

from pytest_okn.core.episode import Episode
from pytest_okn.core.offer import Offer
from pytest_okn.core.tools import Fault
from pytest_okn.gateway.blame import faults_of_calls
from pytest_okn.gateway.reading import CallReading
from pytest_okn.gateway.usage import ToolUsage
from pytest_okn.gateway.usage import usage_of
from pytest_okn.graph.connect import as_run
from pytest_okn.graph.keys import Key
from pytest_okn.records.graph_specs import SparqlSpec
from pytest_okn.records.reader import read_records
from pytest_okn.records.record import KeyText
from pytest_okn.runs.result import Result
from pytest_okn.util.errors import InputError
from pytest_okn.util.text import digest

_FAILURE = "  FAIL "


def gate_failures(lines: list[str]) -> list[str]:
    """Return the reasons why a run failed, from the lines of its printed verdict."""
    return [line.removeprefix(_FAILURE) for line in lines if line.startswith(_FAILURE)]


def tool_usage(result: Result, episode: Episode, offer: Offer | None) -> ToolUsage:
    """Return how an episode used its tools, with the upstream faults that its result names."""
    found = faults_of_calls(episode.calls, offer)
    graded = {  # by the user's hook, perhaps
        each.call: Fault(party="upstream", kind=each.kind, message=each.message)
        for each in result.upstream
    }
    return usage_of(episode, [graded.get(at, each) for at, each in enumerate(found)], offer)


def last_query(episode: Episode) -> str | None:
    """Return the last query that the agent sent, or None if it sent none.

    It stands in for the query behind the answer, which older runs did not store.
    """
    return next(filter(None, (CallReading(call).query for call in reversed(episode.calls))), None)


def key_query(result: Result, key: Key, record_path: Path, graphs: SparqlSpec) -> str | None:
    """Return the query that gave a saved key, if the project's record still has it."""
    with contextlib.suppress(InputError, OSError):
        for record in read_records(record_path, result.corpus):
            query = as_run(getattr(record, "query", ""), record.tags, graphs)
            if digest(query) == key.query_hash:
                return query
    return None


def key_rows_hash(result: Result, key: Key, text: KeyText | None) -> str | None:
    """Return the hash of the rows that a table was graded against, or None if that is unknown.

    It is the result's ``key_hash``, unless that may also cover grading rules: lenient or ordered
    matching, a tolerance, or an alternative query whose answer is accepted.
    """
    fields = vars(result)
    mistakes = sum(cause.id != "expand" for cause in fields["controls_tested"])
    may_accept_a_control = not text or len(text.controls) > mistakes
    may_be_ordered = key.forms and key.forms.order.ranks
    has_rules = fields["match"] == "lenient" or fields["tolerance"] is not None
    if has_rules or fields["accepted"] or may_be_ordered or may_accept_a_control:
        return None
    return result.key_hash
