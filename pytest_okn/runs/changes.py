"""What changed from one run to another, for resuming, comparing, merging and the trend."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from typing import Any
from typing import Literal
from typing import NamedTuple

from pytest_okn.core.offer import Offer
from pytest_okn.runs.manifest import Plan
from pytest_okn.runs.manifest import Settings
from pytest_okn.runs.result import Result
from pytest_okn.util.text import one_line

What = Literal["build", "model", "tools", "data", "key", "question", "setting"]


class Topic(NamedTuple):
    """Something about a run that can change."""

    what: What
    subject: str  # a model, a toolset or a question; empty for a setting or the build
    trait: str = ""


Facts = dict[Topic, Any]

ROWS = "rows"  # the trait of a key that is its result, and not its text
_SEEN_IN_RESULTS = ("resolved_model", "agent_version")


class RunChange(NamedTuple):
    """One difference between two runs."""

    what: What
    subject: str
    trait: str
    how: str  # such as "was 1; is now 3"
    before: Any = None
    now: Any = None

    @property
    def is_of_the_agent(self) -> bool:
        """Whether a model's name came to stand for another model, or another program's version."""
        return self.what == "model" and self.trait in _SEEN_IN_RESULTS

    def __str__(self) -> str:
        if self.what in ("key", "question"):
            return f"record {self.subject}: its {self.trait} changed"
        if self.what == "tools":
            return self.how
        name = f"models.{self.subject}.{self.trait}" if self.what == "model" else self.trait
        return one_line(f"{name}: {self.how}", 600)


def facts_of(
    settings: Settings,
    plan: Plan,
    results: Iterable[Result] = (),
    offers: Mapping[str, Sequence[Offer]] | None = None,
) -> Facts:
    """Return a run's settings, questions, answer keys, models and tools as one flat mapping.

    ``changes`` compares two of these. ``offers`` has the tool definitions shown, by toolset.
    """
    facts: Facts = {}
    for name, value in settings.model_dump().items():
        what: What = "build" if name == "label" else "setting"
        facts[Topic(what, "", name)] = sorted(value) if isinstance(value, dict) else value
        for part, traits in value.items() if isinstance(value, dict) else ():
            topic = (
                Topic("model", part) if name == "models" else Topic("setting", "", f"{name}.{part}")
            )
            facts[topic] = traits
    for question, parts in plan.questions.items():
        for part, text in parts.items():
            facts[Topic("question" if part == "question" else "key", question, part)] = text
    seen = defaultdict(set)
    for result in results:
        if result.key_hash:
            facts[Topic("key", result.question, ROWS)] = result.key_hash
        for trait in filter(lambda name: getattr(result, name), _SEEN_IN_RESULTS):
            seen[Topic("model", result.model, trait)].add(getattr(result, trait))
    facts.update((topic, sorted(values)) for topic, values in seen.items())
    return facts | {Topic("tools", name): each for name, each in (offers or {}).items()}


def changes(before: Facts, now: Facts) -> list[RunChange]:
    """Return how two runs differ, ignoring what only one of them has, such as a new question."""
    return [
        change
        for topic in now
        if topic in before and before[topic] != now[topic]
        for change in _differences(topic, before[topic], now[topic])
    ]


def changes_in_turn(runs: Iterable[Facts]) -> Iterator[list[RunChange]]:
    """Yield each run's changes from the latest run before it that knew each fact.

    So a run that lacks a model or a question hides no change to it.
    """
    known: Facts = {}
    for facts in runs:
        yield changes(known, facts)
        known |= facts


def offer_changes(offers: Sequence[Offer]) -> list[str]:
    """Return the distinct changes between successive versions of a server's tool definitions."""
    found = (change for old, new in itertools.pairwise(offers) for change in old.changes(new))
    return list(dict.fromkeys(found))


def _differences(topic: Topic, before: Any, now: Any) -> Iterator[RunChange]:
    if topic.what == "tools":
        yield from (RunChange(*topic, how) for how in offer_changes([before[-1], *now]))
    elif isinstance(before, dict) and isinstance(now, dict):
        for name in before | now:
            inner = topic._replace(trait=f"{topic.trait}.{name}".lstrip("."))
            yield from _differences(inner, before.get(name), now.get(name))
    elif before != now:
        how = f"was {shown_setting(before)}; is now {shown_setting(now)}"
        yield RunChange(*topic, how, before, now)


def shown_setting(value: object) -> str:
    """Return a setting's value as a sentence would give it."""
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "nothing"
    return "not set" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
