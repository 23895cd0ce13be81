"""The calls that two runs both made, and that gave them other results."""

import contextlib
from collections import defaultdict
from collections.abc import Collection
from collections.abc import Iterator
from collections.abc import Sequence
from typing import get_args

from pytest_okn.core.episode import Episode
from pytest_okn.core.stored import DamagedFile
from pytest_okn.core.tools import OUTAGE_KINDS
from pytest_okn.gateway.blame import classify
from pytest_okn.gateway.difference import Reply
from pytest_okn.gateway.difference import Way
from pytest_okn.gateway.difference import answered_calls
from pytest_okn.gateway.difference import difference
from pytest_okn.gateway.difference import shown_call
from pytest_okn.report.run import ChangedCall
from pytest_okn.report.run import Run
from pytest_okn.runs.changes import ROWS
from pytest_okn.runs.changes import changes
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import digest
from pytest_okn.util.text import one_line


def changed_calls(
    run: Run, earlier: Run, dropped: Collection[str], ignore: Sequence[str] = ()
) -> list[ChangedCall]:
    """Return the shortest call for each way in which a tool's results differ between two runs.

    Calls for the ``dropped`` questions, whose scores fell, come first. A result that the earlier
    run also got at some point is no difference, nor is a change to a field named in ``ignore``.
    """
    before: dict[str, dict[str, Reply]] = defaultdict(dict)
    for _, request, reply in _replies(earlier, ignore):
        before[request].setdefault(digest(reply.call.result.text), reply)
    new_keys = {each.subject for each in changes(earlier.facts, run.facts) if each.trait == ROWS}
    found = []
    for question, request, reply in _replies(run, ignore):
        differences = [difference(each, reply) for each in before.get(request, {}).values()]
        if differences and all(differences) and (first := differences[0]):
            call = ChangedCall(
                words=first.words,
                call=one_line(shown_call(reply.call), 1000),
                difference=first.lines(),
                has_new_key=question in new_keys,
            )
            rank = question not in dropped, get_args(Way).index(first.way), len(call.call)
            found.append((rank, (reply.call.tool, first.way), request, call))
    found.sort(key=lambda each: each[0])
    return [
        alike[0][-1].model_copy(update={"others": len({each[2] for each in alike}) - 1})
        for alike in grouped(found, lambda each: each[1]).values()
    ]


def _replies(run: Run, ignore: Sequence[str]) -> Iterator[tuple[str, str, Reply]]:
    """Yield (question, request hash, reply) for each tool call that the server answered.

    Calls that met an outage are left out. A run that was kept without its episode files yields
    nothing.
    """
    has_server = run.info.manifest.settings.server is not None
    for result in run.results:
        if not result.episode_file or (has_server and result.is_baseline):
            continue
        with contextlib.suppress(DamagedFile):
            episode = Episode.load(run.folder / result.episode_file)
            for call in answered_calls(episode):
                if not ((fault := classify(call)) and fault.kind in OUTAGE_KINDS):
                    reply = Reply(call, episode.started, ignore)
                    yield result.question, digest(call.tool, call.sent), reply
