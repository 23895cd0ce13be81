"""Sending an episode's calls again, and judging what comes back."""

import functools
import json
import re
import shlex
import time
from collections.abc import Sequence
from typing import Any

from pytest_okn.core.condition import ALL_TOOLS
from pytest_okn.core.episode import Episode
from pytest_okn.core.stored import now
from pytest_okn.core.tools import OUTAGE_KINDS
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.tools import ToolResult
from pytest_okn.gateway.blame import classify
from pytest_okn.gateway.difference import Reply
from pytest_okn.gateway.difference import answered_calls
from pytest_okn.gateway.difference import difference
from pytest_okn.gateway.difference import shown_call
from pytest_okn.gateway.gateway import Backend
from pytest_okn.gateway.gateway import offer_of
from pytest_okn.graph.evidence import TRIVIAL_QUERY
from pytest_okn.graph.evidence import TRIVIAL_S
from pytest_okn.graph.evidence import shows_an_outage
from pytest_okn.graph.keys import Drift
from pytest_okn.graph.keys import Key
from pytest_okn.graph.prober import Prober
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.grade import RowsResult
from pytest_okn.replay.answer import Exchange
from pytest_okn.replay.answer import KeyPair
from pytest_okn.replay.answer import gains_the_key
from pytest_okn.replay.answer import lets_down
from pytest_okn.replay.findings import CallFinding
from pytest_okn.replay.findings import Replayed
from pytest_okn.replay.findings import ReplayState
from pytest_okn.replay.recording import Recording
from pytest_okn.replay.recording import Script
from pytest_okn.runs.bench import Bench
from pytest_okn.tables.answers import answer_of
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import ServerDidNotStart
from pytest_okn.util.secrets import redact_json
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line

_A_DAY_S = 86_400  # the profile's call_timeout, or the graph's timeout, ends a call
_CRASHES = ("server-died", "server-flooded")
_HTTP_TROUBLE = re.compile(
    r"\b5\d\d\b|EndPointInternalError|Bad Gateway|Unavailable", re.IGNORECASE
)
_PARTICULARS = re.compile(r"https?://\S+|\d+")


def send(backend: Backend, tool: str, arguments: dict[str, Any]) -> ToolCall:
    """Call a tool, and return the call as a run would have stored it: without secrets."""
    started = time.monotonic()
    if any(each.name == tool for each in backend.tools):
        result = backend.call(tool, arguments, Deadline.after(_A_DAY_S))
    else:
        result = ToolResult.mistake("unknown-tool", f"The server has no tool {tool!r}.")
    took_s = time.monotonic() - started
    call = ToolCall(tool=tool, arguments=arguments, result=result, duration_s=took_s)
    text = call.model_dump_json()
    return call if (safe := redact_json(text)) == text else ToolCall.model_validate_json(safe)


class Replayer:
    """Replays a recording's episodes on the bench's server."""

    def __init__(self, bench: Bench, recording: Recording) -> None:
        self._bench = bench
        self._recording = recording
        self._server = bench.profile.server
        self._ignore = self._server.ignore if self._server else []
        self._keys: dict[str, Key] = {}  # as they are today, by query
        self._stand_alone: set[str] = set()  # the faults that need no earlier call to show

    def replay(self, script: Script, *, another_follows: bool = False) -> Replayed:
        """Replay one episode. Raises ``InputError`` if its files or its key are unusable."""
        episode = self._recording.episode(script.result)
        offer, toolset = self._recording.offer(script.result)
        exchanges, outage = [], None
        try:
            visit = self._bench.backends.under_test(ALL_TOOLS, another_follows=another_follows)
            with visit as backend:
                changes = list(offer.changes(offer_of(backend, toolset))) if offer else []
                for call in answered_calls(episode):
                    exchange = self._exchange(backend, Reply(call, episode.started, self._ignore))
                    if self._is_an_outage(backend, exchange):
                        outage = _finding("outage", exchange, exchange.now.failure)
                        break  # the later calls may depend on this one
                    exchanges.append(exchange)
        except (EpisodeError, InputError) as error:
            state: ReplayState = "outage" if self._server and self._server.url else "broken"
            state = "broken" if isinstance(error, InputError) else state
            first, *stderr = str(error).splitlines()
            if isinstance(error, ServerDidNotStart) and stderr:  # a traceback ends with its point
                first = f"{error.reason} ({stderr[-1].strip()})"
            failure = CallFinding(state=state, fault="start", words=first, difference=stderr)
            return Replayed(findings=[failure])
        findings = self._judge(script, episode, exchanges, is_whole=outage is None)
        findings += [outage] if outage else []
        if any(each.state == "outage" for each in findings):  # it may be why other results differ
            findings = [each for each in findings if each.state != "changed"]
        return Replayed(
            calls=len(exchanges) + bool(outage), findings=findings, tool_changes=changes
        )

    def _exchange(self, backend: Backend, before: Reply) -> Exchange:
        """Send a recorded call again, and return both replies and how they differ.

        A call that used to work and now fails gets a second try, so that a passing fault does not
        fail the test.
        """
        reply = self._reply(backend, before.call)
        found = difference(before, reply)
        if found and found.way == "fails":
            reply = self._reply(backend, before.call)
            found = difference(before, reply)
        return Exchange(before, reply, found)

    def _reply(self, backend: Backend, call: ToolCall) -> Reply:
        return Reply(send(backend, call.tool, call.sent), now(), self._ignore)

    def _is_an_outage(self, backend: Backend, exchange: Exchange) -> bool:
        """Return whether a replayed call newly fails from an outage, and not from a server bug."""
        if not exchange.difference or exchange.difference.way != "fails":
            return False
        call, fault = exchange.now.call, classify(exchange.now.call)
        if fault is None or fault.kind in ("unknown-tool", "bad-argument"):
            return False
        if fault.kind in ("unreachable", "rate-limited") or self._graphs_are_down():
            return True
        is_a_bug = fault.kind == "server-error" and not _HTTP_TROUBLE.search(fault.message)
        if fault.kind not in OUTAGE_KINDS or fault.kind in _CRASHES or is_a_bug:
            return False
        argument = exchange.now.reading.query_argument
        trivial = argument and send(backend, call.tool, call.sent | {argument: TRIVIAL_QUERY})
        return not trivial or shows_an_outage(classify(trivial))

    def _graphs_are_down(self) -> bool:
        if not self._bench.profile.sparql.endpoint:
            return False
        try:
            Prober(self._bench.source).select(TRIVIAL_QUERY, Deadline.after(TRIVIAL_S))
        except SparqlError as error:
            return shows_an_outage(error.fault)
        return False

    def _judge(
        self, script: Script, episode: Episode, exchanges: list[Exchange], *, is_whole: bool
    ) -> list[CallFinding]:
        """Return a finding for each replayed call whose result differs: broken, mended or changed.

        If every call was replayed (``is_whole``), a result that would spoil a correct answer is
        also "broken", and one that newly matches the key of a failed episode is "mended".
        """
        ways = {at: each.difference.way for at, each in enumerate(exchanges) if each.difference}
        by_way: dict[str, ReplayState] = {"fails": "broken", "works": "mended"}
        states = {at: by_way.get(way, "changed") for at, way in ways.items()}
        note, outages = "", []
        if is_whole and "changed" in states.values() and script.result.key_file:
            try:
                keys, note = self._key_pair(script)
            except EndpointError as error:
                words = f"a result differs, and the key could not be run: {one_line(str(error))}"
                outages.append(CallFinding(state="outage", fault="key", words=words))
            except InputError:
                if "broken" not in states.values():  # a call that fails needs no key to show it
                    raise
            else:
                answer = answer_of(episode, keys.before.table)
                if script.result.verdict == "correct" and answer:
                    if culprit := lets_down(exchanges, answer, keys):
                        states[exchanges.index(culprit)] = "broken"
                elif mended := gains_the_key(exchanges, keys):
                    states[exchanges.index(mended)] = "mended"
        findings = []
        for at, state in states.items():
            finding = _finding(state, exchanges[at])
            details = {"key": note} if ways[at] not in (*by_way, "wording") else {}
            if state == "broken":
                details["command"] = self._command(exchanges[: at + 1], finding.fault)
            findings.append(finding.model_copy(update=details))
        return findings + outages

    def _key_pair(self, script: Script) -> tuple[KeyPair, str]:
        """Return the saved answer key paired with today's, and a phrase on whether it has changed.

        If the key's query is unknown, the saved key stands for both. Raises ``InputError`` if the
        query fails, or has lost all its rows.
        """
        source = self._bench.source
        before, query = self._recording.key(script, self._bench.profile.sparql)
        tolerance = script.result.tolerance if isinstance(script.result, RowsResult) else None
        pair = functools.partial(KeyPair, before, query=query or "", tolerance=tolerance)
        if query is None:
            return pair(before), "not run again, since the record is gone or has changed"
        name = script.result.record_and_case
        try:
            if query not in self._keys:
                source.open()
                key = Key.fetch(query, Prober(source))
                is_new = Drift.between(before, key)
                self._keys[query] = (
                    key.with_forms(query, Prober(source).select) if is_new else before
                )
        except QueryError as error:
            raise InputError(f"the key of {name} failed on {source.name}: {error}") from error
        keys = pair(self._keys[query])
        if before.rows and not keys.now.rows:  # a server that finds nothing would pass for right
            raise InputError(
                f"a result differs, and the key of {name} is now empty on {source.name}. "
                "Check the profile's [sparql], and run --okn-check."
            )
        if keys.drift:
            return (
                keys,
                f"it has changed too ({keys.drift}), to {counted(len(keys.now.rows), 'row')}",
            )
        return keys, f"it still gives the same {counted(len(before.rows), 'row')}"

    def _command(self, exchanges: Sequence[Exchange], fault: str) -> str:
        """Return a command that repeats the last call, after the earlier ones if it needs them."""
        last = exchanges[-1]
        if len(exchanges) > 1 and fault not in self._stand_alone:
            with self._bench.backends.under_test(ALL_TOOLS) as backend:
                if not difference(last.now, self._reply(backend, last.now.call)):
                    self._stand_alone.add(fault)
        words = ["pytest-okn", "call", *self._graph_arguments]
        for each in [last] if fault in self._stand_alone else exchanges:
            words += [each.now.call.tool, json.dumps(each.now.call.sent)]
        return shlex.join(words)

    @functools.cached_property
    def _graph_arguments(self) -> list[str]:
        graphs = self._bench.options.graph_options()
        given = [("profile", graphs["profile"]), ("endpoint", graphs["endpoint"])]
        given += [("data", path) for path in graphs["data"]]
        return [f"--{name}={value}" for name, value in given if value]


def _finding(state: ReplayState, exchange: Exchange, failure: str | None = None) -> CallFinding:
    found, call = exchange.difference, exchange.now.call
    assert found
    cause = exchange.now.failure or ""
    for value in filter(None, map(str, call.sent.values())):  # an error often quotes the call
        cause = cause.replace(one_line(value), "")
    way = "fewer" if found.way == "empty" else found.way
    return CallFinding(
        state=state,
        fault=f"{call.tool} {way} {_PARTICULARS.sub('', cause)[:80]}",
        words=f"{call.tool}: {failure}" if failure else found.words,
        call=one_line(shown_call(call), 1000),
        difference=found.lines(),
    )
