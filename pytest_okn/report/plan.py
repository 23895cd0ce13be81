"""What a run says before it spends anything."""

import math
from collections import Counter
from collections.abc import Iterator

from pytest_okn import data
from pytest_okn.agents.baseline import names_a_baseline
from pytest_okn.core.episode import Spend
from pytest_okn.graph.connect import EMBEDDED
from pytest_okn.records.record import tier_and_arm
from pytest_okn.report.cells import show_spend
from pytest_okn.runs.manifest import Settings
from pytest_okn.runs.options import Options
from pytest_okn.runs.start import RunStart
from pytest_okn.util.text import counted

BASELINES_ARE_NOT_MODELS = (
    "Baselines are not models: each follows a fixed rule, such as giving the record's own answer."
)


def describe_plan(start: RunStart, options: Options) -> Iterator[str]:
    """Yield the lines that announce a run: its episodes, graphs, tools and limits."""
    settings = start.manifest.settings
    yield f"okn: {_product(start)}"
    yield f"okn: graphs: {settings.endpoint}"
    if settings.endpoint.startswith(EMBEDDED):
        yield from (f"     {line}" for line in data.NOTICE.splitlines())
    cap = f"; spend cap ${options.max_usd:g}" if options.max_usd else ""
    yield f"okn: tools: {settings.server or 'built in'}; deadline {settings.deadline_s:g} s{cap}"
    if any(names_a_baseline(model) for model in settings.models):
        yield f"okn: {BASELINES_ARE_NOT_MODELS}"
    if remark := never_used(settings):
        yield f"okn: {remark}"
    if options.rescore:
        yield f"okn: rescoring {options.rescore}; no model is called"
    if options.resume:
        spent = show_spend(Spend.total(start.spent.values()))
        yield f"okn: resuming: {len(start.finished)} finished, {spent} spent so far"
    yield from (f"okn: {remark}" for remark in start.remarks)


def never_used(settings: Settings) -> str | None:
    """Return a warning if the run has a server that no model will use, or else None.

    That is so when every model is a baseline, since baselines query the graphs directly.
    """
    if settings.server and all(map(names_a_baseline, settings.models)):
        return (
            f"The server {settings.server} is never used, so this run says nothing about it: "
            "baselines query the graphs directly. Give --okn-model a model to test the server."
        )
    return None


def _product(start: RunStart) -> str:
    episodes = start.manifest.plan.episodes
    factors = {
        "record": len({each.question for each in episodes}),
        "model": len({each.model for each in episodes}),
        "condition": len({each.condition for each in episodes}),
        "attempt": len({each.attempt for each in episodes}),
    }
    product = " × ".join(counted(number, noun) for noun, number in factors.items())
    sign = " =" if math.prod(factors.values()) == len(episodes) else ", of which"
    arms = Counter(tier_and_arm(each.record)[1] for each in episodes)
    by_arm = f" ({arms['expand']} expand, {arms['exact']} exact)" if arms.keys() - {None} else ""
    return f"{product}{sign} {counted(len(episodes), 'episode')}{by_arm}"
