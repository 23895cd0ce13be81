"""What the episodes found out about the server."""

import json
import math
from collections import Counter
from collections import defaultdict
from collections.abc import Iterator
from collections.abc import Sequence
from typing import NamedTuple

from pytest_okn.report.cells import NOTHING
from pytest_okn.report.cells import named
from pytest_okn.report.cells import show_number
from pytest_okn.report.document import Block
from pytest_okn.report.document import Code
from pytest_okn.report.document import Items
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.study import Study
from pytest_okn.report.summary.tools import tools_that_never_worked
from pytest_okn.report.wording import count_correct
from pytest_okn.runs.result import Result
from pytest_okn.runs.result import UpstreamFault
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line

_TITLE = "Findings about the server"
_MOST_EXAMPLES = 3
_LONGEST_CALL = 20_000


class _Sighting(NamedTuple):
    fault: UpstreamFault
    result: Result


def findings(study: Study) -> list[Section]:
    """Return the sections that count upstream faults by tool, with calls that reproduce them."""
    seen = defaultdict(list)
    for result in study.results:
        for fault in result.upstream:
            seen[fault.tool or NOTHING, fault.kind].append(_Sighting(fault, result))
    if not seen:
        has_a_server = any(run.info.manifest.settings.server for run in study.runs)
        served = [each for each in study.results if not (has_a_server and each.is_baseline)]
        calls = sum(result.tool_calls for result in served)
        none = Paragraph(f"No upstream fault was seen. Tool calls made: {calls:,}.")
        return [Section(_TITLE, [none])] if calls else []
    rows, brief = [], []
    examples: list[Block] = []
    in_overview = tools_that_never_worked(study)
    for (tool, kind), sightings in sorted(seen.items(), key=lambda item: -len(item[1])):
        episodes = list({id(each.result): each.result for each in sightings}.values())
        calls = sum(each.fault.tool is not None for each in sightings)
        counts = map(show_number, (calls, len(episodes), count_correct(episodes)))
        ((commonest, _),) = Counter(each.fault.message for each in sightings).most_common(1)
        rows.append([tool, named(kind, fault=kind), *counts, one_line(commonest, 200)])
        examples += _examples(sightings)
        if not any(one_line(commonest)[:80] in line for line in in_overview):
            name = kind if tool == NOTHING else f"{tool} ({kind})"
            brief.append(f"{name}, in {counted(len(episodes), 'episode')}: {rows[-1][-1]}")
    table = ReportTable(
        ["tool", "fault", "calls", "episodes", "still correct", "commonest message"], rows
    )
    return [
        Section(_TITLE, [table], in_terminal=bool(brief), brief=[Items(brief)]),
        Section("Reproducing the faults", examples),
    ]


def _examples(sightings: Sequence[_Sighting]) -> Iterator[Block]:
    """Yield report blocks with the shortest failing tool call for each of a few error messages."""
    shortest: dict[str, _Sighting] = {}
    for sighting in sorted(sightings, key=_length_of_call):
        shortest.setdefault(sighting.fault.message, sighting)
    for fault, result in list(shortest.values())[:_MOST_EXAMPLES]:
        message = one_line(fault.message, 600)
        if fault.tool is None:
            yield Paragraph(f"Declared by {result.question}: {message}")
            continue
        yield Paragraph(f"{fault.tool}, {fault.kind}, in {result.id}: {message}")
        if fault.arguments is None:
            yield Note(f"The call is too long to show; {result.episode_file} has it.")
            continue
        call = {"name": fault.tool, "arguments": fault.arguments}
        text = json.dumps(call, indent=2, ensure_ascii=False)
        yield Code(text[:_LONGEST_CALL])
        if len(text) > _LONGEST_CALL:
            yield Note(f"The call is cut short here; {result.episode_file} has all of it.")
    if len(shortest) > _MOST_EXAMPLES:
        yield Note(
            f"report.json has {len(shortest) - _MOST_EXAMPLES} more of this fault's messages."
        )


def _length_of_call(sighting: _Sighting) -> float:
    arguments = sighting.fault.arguments
    return math.inf if arguments is None else len(str(arguments))
