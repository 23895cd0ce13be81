"""What each tool is worth: who used it, how it failed, and what it cost in time and tokens."""

import json
from collections import Counter
from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import field
from typing import NamedTuple

from pytest_okn.core.offer import Offer
from pytest_okn.core.tools import Tool
from pytest_okn.gateway.usage import ToolUsage
from pytest_okn.report import older_runs
from pytest_okn.report.cells import NOTHING
from pytest_okn.report.cells import optional
from pytest_okn.report.cells import show_number
from pytest_okn.report.cells import show_seconds
from pytest_okn.report.document import Block
from pytest_okn.report.document import Items
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.page.transcripts import saved_episode
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.study import Study
from pytest_okn.report.study import StudyEntry
from pytest_okn.report.wording import capped
from pytest_okn.report.wording import listed
from pytest_okn.report.wording import name_of
from pytest_okn.runs.result import Result
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line

_CHARACTERS_IN_A_TOKEN = 4
_LONG_RESULT = 50_000  # characters; claude shows a model only the start of a longer one, by default
_OFTEN = 0.05  # of a tool's calls
_MOST_OF_A_SORT = 3  # of the things that stand out
_HEADER = (
    *("model", "tool", "used in", "calls", "agent's errors", "upstream errors", "server time"),
    *("longest result", "description tokens (estimate)", "result tokens (estimate)"),
    optional("commonest error"),
)
_HOW_TO_READ = (
    '"Used in" is the share of episodes that called the tool, and the longest result is in '
    "characters. Tokens are for the mean episode, and are estimates, at four characters to a "
    "token. A model is sent each tool's description and schema on every turn, and each result on "
    "every later turn, so they count that often. A cache lowers their price, not their number. "
    "An agent that logs no turns is taken to make one call in each."
)


class _EpisodeUse(NamedTuple):
    """One episode's use of its tools, with what it was offered."""

    result: Result
    usage: ToolUsage
    offer: Offer | None  # the first release saved none

    @property
    def has_a_model(self) -> bool:
        """Whether a model chose the calls and read the results, unlike for a file of answers."""
        return self.result.wall_s is not None


@dataclass
class _Worth:
    """One tool's totals over some episodes."""

    episodes: int = 0
    with_a_model: int = 0
    used_in: int = 0
    calls: int = 0
    agent_errors: int = 0
    upstream_errors: int = 0
    server_s: float = 0.0
    longest_result: int = 0
    description_tokens: float | None = None
    result_tokens: float = 0.0
    messages: Counter[str] = field(default_factory=Counter)
    wrong_arguments: Counter[str] = field(default_factory=Counter)

    def add(self, name: str, use: _EpisodeUse, definition_length: int | None) -> None:
        self.episodes += 1
        self.with_a_model += use.has_a_model
        if use.has_a_model and definition_length is not None:
            read = definition_length * use.usage.turns / _CHARACTERS_IN_A_TOKEN
            self.description_tokens = (self.description_tokens or 0) + read
        if own := use.usage.tools.get(name):
            self.used_in += 1
            self.calls += own.calls
            self.agent_errors += own.agent_errors
            self.upstream_errors += own.upstream_errors
            self.server_s += own.server_s
            self.longest_result = max(self.longest_result, own.longest_result)
            self.result_tokens += use.has_a_model * own.characters_read / _CHARACTERS_IN_A_TOKEN
            self.messages.update(own.messages)
            self.wrong_arguments.update(own.wrong_arguments)

    @property
    def tokens(self) -> float:
        return (self.description_tokens or 0) + self.result_tokens

    @property
    def commonest_error(self) -> str:
        return one_line(self.messages.most_common(1)[0][0], 160) if self.messages else NOTHING

    def cells(self) -> list[str]:
        def per_episode(tokens: float | None) -> str:
            is_known = tokens is not None and self.with_a_model
            return show_number(round((tokens or 0) / self.with_a_model) if is_known else None, ",")

        return [
            show_number(self.used_in / self.episodes, ".0%"),
            *(show_number(n, ",") for n in (self.calls, self.agent_errors, self.upstream_errors)),
            show_seconds(round(self.server_s, 4)),
            show_number(self.longest_result if self.calls else None, ","),
            per_episode(self.description_tokens),
            per_episode(self.result_tokens),
            self.commonest_error,
        ]


def tools(study: Study) -> list[Section]:
    """Return what stands out about the tools, and a table of them for each model and condition."""
    entries = [each for each in study.entries if _had_tools(each.result)]
    uses = [use for entry in entries if (use := _use_of(entry, study))]
    rows = [
        [name_of(group), name, *worth.cells()]
        for group, each in grouped(uses, lambda use: ModelGroup.of(use.result)).items()
        for name, worth in _worths(each).items()
    ]
    blocks: list[Block] = []
    if rows:
        table = ReportTable(_HEADER, rows, "tools")
        blocks += [*capped(table, "tables/tools.csv"), Note(_HOW_TO_READ)]
    if lost := len(entries) - len(uses):
        blocks.append(Paragraph(f"Left out, for want of their files: {counted(lost, 'episode')}."))
    if any(use.offer is None for use in uses):
        blocks.append(
            Paragraph(
                "Some episodes did not save the tools on offer. They show only the tools that "
                "were called, and their descriptions' cost is unknown."
            )
        )
    sections = [Section("What each tool is worth", blocks)] if blocks else []
    if lines := list(_what_stands_out(uses)):
        sections.insert(0, Section("What stands out about the tools", [Items(lines)]))
    return sections


def tools_that_never_worked(study: Study) -> list[str]:
    """Return a sentence for each server tool whose calls, two or more, all failed.

    A tool is left out if every one of its calls is known to have had wrong arguments.
    """
    offers = [offer for run in study.runs for offer in run.info.offers.values() if offer.server]
    uses = [
        _EpisodeUse(result, result.tool_usage, None)
        for result in study.results
        if result.tool_usage
    ]
    return [
        f"{name} failed on all of its {worth.calls:,} calls: {worth.commonest_error}"
        for name, worth in _worths(uses if offers else []).items()
        if any(offer.tool(name) for offer in offers)
        and 1 < worth.calls == worth.agent_errors + worth.upstream_errors
        and worth.wrong_arguments.total() < worth.calls
    ]


def _had_tools(result: Result) -> bool:
    return not result.is_baseline and bool(result.offer or result.tool_calls)


def _use_of(entry: StudyEntry, study: Study) -> _EpisodeUse | None:
    """Return an episode's use of its tools. That is None if its files are lost."""
    result = entry.result
    offer = study.runs[entry.run - 1].info.offers.get(result.offer or "")
    usage = result.tool_usage
    if usage is None and (episode := saved_episode(entry)):
        usage = older_runs.tool_usage(result, episode, offer)
    return _EpisodeUse(result, usage, offer) if usage else None


def _worths(uses: list[_EpisodeUse]) -> dict[str, _Worth]:
    """Return each tool's totals, the dearest in tokens first."""
    worths: dict[str, _Worth] = defaultdict(_Worth)
    for each in grouped(uses, lambda use: id(use.offer)).values():
        lengths: dict[str, int | None]
        if offer := each[0].offer:
            lengths = {tool.name: _length_of(tool) for tool in offer.tools}
        else:
            lengths = {name: None for use in each for name in use.usage.tools}
        for use in each:
            for name, length in lengths.items():
                worths[name].add(name, use, length)
    return dict(sorted(worths.items(), key=lambda item: -item[1].tokens))


def _length_of(tool: Tool) -> int:
    """Return the characters of a tool's definition that a model is sent."""
    return len(f"{tool.name}{tool.description or ''}{json.dumps(tool.input_schema)}")


def _what_stands_out(uses: list[_EpisodeUse]) -> Iterator[str]:
    worths = _worths(uses)
    faulty = [(name, worth) for name, worth in worths.items() if worth.upstream_errors]
    for name, worth in sorted(faulty, key=lambda each: -each[1].upstream_errors)[:_MOST_OF_A_SORT]:
        calls = counted(worth.calls, "call")
        yield f"{name} met an upstream fault in {worth.upstream_errors:,} of its {calls}."
    chosen = [use for use in uses if use.has_a_model]
    yield from _of_tokens(_worths(chosen), len(chosen))
    if long := {n: w.longest_result for n, w in worths.items() if w.longest_result > _LONG_RESULT}:
        sizes = [f"{name} ({size:,} characters)" for name, size in long.items()]
        yield f"Very long results came from {listed(sizes)}."
    wrong = Counter(
        {(name, arg): n for name, w in worths.items() for arg, n in w.wrong_arguments.items()}
    )
    for (name, argument), count in wrong.most_common(_MOST_OF_A_SORT):
        if count > 1 and count >= _OFTEN * worths[name].calls:
            calls = counted(worths[name].calls, "call")
            yield f"Agents got the argument {argument} wrong in {count:,} of {name}'s {calls}."
    absent = Counter(
        name for use in chosen for name in use.usage.tools if use.offer and not use.offer.tool(name)
    )
    if wanted := [f"{name} ({counted(n, 'episode')})" for name, n in absent.most_common() if n > 1]:
        yield f"Agents called tools that were not on offer: {listed(wanted)}."


def _of_tokens(worths: Mapping[str, _Worth], episodes: int) -> Iterator[str]:
    """Say which tools were never called, and which one costs the most tokens."""
    if not (total := sum(worth.tokens for worth in worths.values())):
        return
    if unused := [name for name, worth in worths.items() if not worth.calls]:
        wasted = sum(worths[name].tokens for name in unused)
        yield (
            f"Never called: {listed(unused, 20)}. Describing {'them' if unused[1:] else 'it'} "
            f"costs about {_rough(wasted / episodes)} tokens an episode, {wasted / total:.0%} of "
            "what the tools cost."
        )
    name, dearest = next(iter(worths.items()))
    if len(worths) > 1:
        part = "results" if 2 * dearest.result_tokens > dearest.tokens else "description"
        yield (
            f"{name} takes the most tokens, chiefly by its {part}: about "
            f"{_rough(dearest.tokens / episodes)} an episode, {dearest.tokens / total:.0%} of "
            "what the tools cost."
        )


def _rough(tokens: float) -> str:
    """Return an estimate to two significant digits."""
    return f"{float(f'{tokens:.2g}'):,.0f}"
