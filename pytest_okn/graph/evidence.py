"""Whose fault a failure was, found by asking again: every engine words its errors differently.

If a trivial query works and the failure then repeats, the query is at fault. If not, it is an
outage.
"""

from collections.abc import Callable

from pytest_okn.core.tools import OUTAGE_KINDS
from pytest_okn.core.tools import Evidence
from pytest_okn.core.tools import Fault

SendQuery = Callable[[], Fault | None]  # sends a query, and gives its failure

# It reads one triple: a front end can answer ASK {} while the store behind it is down. It is a
# SELECT with WHERE, since not every server passes an ASK on, and some put a FROM before WHERE.
TRIVIAL_QUERY = "SELECT ?s WHERE { ?s ?p ?o } LIMIT 1"
TRIVIAL_S = 10.0
DOUBTFUL_KINDS = OUTAGE_KINDS | {"timeout", "too-heavy", "unexplained"}

# A query that is too heavy may end in another of these ways each time.
_OVERLOADS = frozenset({"timeout", "too-heavy", "bad-reply", "server-hung"})
_AS_THE_QUERYS = {
    "server-error": "bad-query",
    "unreachable": "refused",
    "server-flooded": "too-large",
} | dict.fromkeys(("rate-limited", "bad-reply", "server-hung", "server-died"), "too-heavy")


def gather(fault: Fault, trivial: SendQuery, repeat: SendQuery | None) -> Evidence:
    """Test whether a query's failure, ``fault``, was an outage, and return what the tests showed.

    ``trivial`` sends a query that ought to work. If it does, ``repeat`` resends the failed one.
    """
    if outage := _outage_shown_by(trivial):
        return Evidence(trivial_error=outage)
    if repeat is None:
        return Evidence()
    again = repeat()
    if again is None:
        return Evidence(repeat="worked")
    if again.kind != fault.kind and not {again.kind, fault.kind} <= _OVERLOADS:
        return Evidence(repeat="failed otherwise")
    # A rate limit may have had room for just one query.
    outage = _outage_shown_by(trivial) if fault.kind == "rate-limited" else None
    return Evidence(trivial_error=outage, repeat="failed alike")


def shows_an_outage(failure: Fault | None) -> bool:
    """Return whether a trivial query's failure shows an outage.

    An engine that objects to the trivial query has read it, so it is up.
    """
    return failure is not None and (failure.party == "upstream" or failure.kind in DOUBTFUL_KINDS)


def _outage_shown_by(trivial: SendQuery) -> str | None:
    """Call ``trivial``, which sends a trivial query, and return any error that shows an outage."""
    failure = trivial()
    return failure.message if failure and shows_an_outage(failure) else None


def weigh(fault: Fault, evidence: Evidence) -> Fault:
    """Return ``fault`` blamed on the agent or the server, by what the test queries showed.

    It is the agent's if a trivial query worked and the failed one failed alike again. It is
    unchanged if only the trivial query was sent and that worked, and is otherwise an outage.
    """
    if evidence.pending:
        return _outage(fault, "The run ended before this was looked into.")
    if evidence.trivial_error is not None:
        return _outage(fault, "A trivial query failed too.")
    if evidence.repeat == "not tried":
        return fault
    if evidence.repeat != "failed alike":
        return _outage(fault, f"Sent again, it {evidence.repeat}.")
    kind = _AS_THE_QUERYS.get(fault.kind, fault.kind)
    return Fault(party="agent", kind=kind, message=fault.message)


def _outage(fault: Fault, finding: str) -> Fault:
    kind = fault.kind
    if kind not in OUTAGE_KINDS:
        kind = "unreachable" if kind == "timeout" else "server-error"
    return Fault(party="upstream", kind=kind, message=f"{fault.message.rstrip('.')}. {finding}")
