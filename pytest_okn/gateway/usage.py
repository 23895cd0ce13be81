"""What one episode did with each tool: its calls, their errors, and what their results cost."""

from collections import Counter
from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Sequence

from pytest_okn.core.episode import Episode
from pytest_okn.core.offer import Offer
from pytest_okn.core.stored import Frozen
from pytest_okn.core.tools import Fault
from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolCall
from pytest_okn.gateway.crashes import arguments_named_in
from pytest_okn.gateway.crashes import misfits
from pytest_okn.gateway.reading import CallReading
from pytest_okn.gateway.submission import SUBMIT_ANSWER
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import one_line

_MOST_MESSAGES = 5


class ToolUse(Frozen):
    """One episode's calls to one tool."""

    calls: int
    server_s: float
    longest_result: int  # in characters
    characters_read: int  # each result's length, times the model's later turns
    agent_errors: int = 0
    upstream_errors: int = 0
    messages: dict[str, int] = {}  # the commonest errors, with their counts
    wrong_arguments: dict[str, int] = {}  # how often the agent got each one wrong


class ToolUsage(Frozen):
    """One episode's use of its tools."""

    turns: int  # the model's. Each is sent every tool's definition, and every result so far
    tools: dict[str, ToolUse]  # those that it called, but for submit_answer


def usage_of(episode: Episode, faults: Sequence[Fault | None], offer: Offer | None) -> ToolUsage:
    """Return each tool's calls, errors, time and size of results in an episode.

    ``faults`` has the fault of each call, or None. ``offer`` has the schemas of the agent's tools.
    """
    turns, turn_of = _turns(episode)
    numbers, malformed = defaultdict(list), defaultdict(list)
    for number, call in enumerate(episode.calls):
        numbers[call.tool].append(number)
    for part in (part for turn in episode.turns for part in turn.parts if part.tool):
        fault = Fault(party="agent", kind="bad-argument", message=part.problem or "")
        malformed[str(part.tool)].append(fault)

    def use_of(name: str) -> ToolUse:
        tool = offer.tool(name) if offer else None
        calls = [(episode.calls[number], faults[number]) for number in numbers[name]]
        errors = [*(fault for _, fault in calls if fault), *malformed[name]]
        lengths = {number: len(episode.calls[number].result.text) for number in numbers[name]}
        messages = Counter(one_line(redact(fault.message), 200) for fault in errors)
        return ToolUse(
            calls=len(calls) + len(malformed[name]),
            server_s=round(sum(call.duration_s for call, _ in calls), 4),
            longest_result=max(lengths.values(), default=0),
            characters_read=sum(n * (turns - turn_of.get(at, turns)) for at, n in lengths.items()),
            agent_errors=sum(fault.party == "agent" for fault in errors),
            upstream_errors=sum(fault.party == "upstream" for fault in errors),
            messages=dict(messages.most_common(_MOST_MESSAGES)),
            wrong_arguments=Counter(
                name for call, fault in calls if fault for name in _wrong(call, fault, tool)
            ),
        )

    names = [name for name in numbers | malformed if name != SUBMIT_ANSWER.name]
    return ToolUsage(turns=turns, tools={name: use_of(name) for name in names})


def _turns(episode: Episode) -> tuple[int, dict[int, int]]:
    """Return the number of the model's turns, and the turn of each call, counted from 1.

    An agent that logged no turns is taken to have made one call in each.
    """
    calls, turns = episode.calls, episode.turns
    if len(turns) > 1:
        parts = ((part, number) for number, turn in enumerate(turns, 1) for part in turn.parts)
        return len(turns), {part.call: number for part, number in parts if part.call is not None}
    has_last_word = not calls or calls[-1].tool != SUBMIT_ANSWER.name
    return len(calls) + has_last_word, {at: at + 1 for at in range(len(calls))}


def _wrong(call: ToolCall, fault: Fault, tool: Tool | None) -> Iterator[str]:
    """Yield the names of the arguments that made a call fail by the agent's fault."""
    if fault.party != "agent":
        return
    reading = CallReading(call)
    if tool and (names := misfits(tool, call.sent)):
        # A misspelt name leaves the right one missing, which is the one that a maintainer knows.
        yield from names
    elif fault.kind == "bad-query":
        yield from filter(None, [reading.query_argument])
    elif fault.kind in ("bad-argument", "unknown-graph", "unexplained"):
        others = {n: v for n, v in call.arguments.items() if n != reading.query_argument}
        yield from arguments_named_in(fault.message, others)
