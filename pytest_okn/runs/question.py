"""A question: a record made ready to be asked and graded. Each kind has its own."""

from abc import ABC
from abc import abstractmethod
from collections.abc import Callable
from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import field
from pathlib import Path
from typing import Generic
from typing import NamedTuple
from typing import TypeVar

from pytest_okn.agents.protocol import Agent
from pytest_okn.agents.protocol import Model
from pytest_okn.core.condition import Condition
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Expander
from pytest_okn.core.grade import Grade
from pytest_okn.graph.prober import SharedLookUps
from pytest_okn.graph.source import Source
from pytest_okn.records.controls import ControlFinder
from pytest_okn.records.profile import Profile
from pytest_okn.records.record import KeyText
from pytest_okn.records.record import Record
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.options import Options

RecordT = TypeVar("RecordT", bound=Record)

LOCAL_PROBES = 100
REMOTE_PROBES = 10


class Brief(NamedTuple):
    """All that the agent is told."""

    system: str
    prompt: str


@dataclass(frozen=True)
class Context:
    """What a question may draw on."""

    options: Options
    profile: Profile
    source: Source
    folder: RunFolder | None  # without one, nothing is saved
    model: Callable[[str], Model]  # by name
    controls: ControlFinder = field(default_factory=ControlFinder)
    earlier: Mapping[EpisodeId, Grade] = field(default_factory=dict)  # from before a rescoring
    look_ups: SharedLookUps = field(default_factory=SharedLookUps)

    @property
    def probes_folder(self) -> Path | None:
        """The folder for the results of queries that diagnose wrong answers, or None if unsaved.

        A rescoring reads them, so it gets the same results without the graphs.
        """
        return self.folder.path / "probes" if self.folder else None

    @property
    def most_probes(self) -> int:
        """How many extra queries may be sent to diagnose one wrong answer."""
        usual = REMOTE_PROBES if self.profile.sparql.endpoint else LOCAL_PROBES
        return usual if self.options.probes is None else self.options.probes


class Question(ABC, Generic[RecordT]):
    """A record made ready for a run: it builds the prompt, and grades the answers."""

    uses_tools = False
    episode_type: type[Episode] = Episode  # a subclass, if ``review`` adds to an episode

    def __init__(self, record: RecordT, context: Context) -> None:
        """Set up at collection.

        Subclasses read files here, and raise ``InputError`` for a bad one.
        """
        self.record = record
        self.context = context

    @abstractmethod
    def prepare(self) -> None:
        """Get all that grading needs, before anything is spent. Calling it again is cheap."""

    def release(self) -> None:
        """Free the caches that grading built. They are rebuilt if another answer is graded."""

    @abstractmethod
    def brief(self, condition: Condition) -> Brief: ...

    @abstractmethod
    def key_text(self) -> KeyText:
        """Return the record's queries or reference answer, to be saved with the run.

        With them, the run's grades can be read without the project's files.
        """

    @abstractmethod
    def baseline(self, name: str) -> Agent | None:
        """Return the scripted agent for ``baseline:<name>``, or None if this question has none.

        It hands in a prepared answer, such as the key's or a known wrong one, and calls no model.
        """

    def review(self, episode: Episode) -> Episode:
        """Return a finished episode with what the extractor and the judge make of its reply.

        A review that fails is reported in the episode's status.
        """
        return episode

    def interrupted(self, episode: Episode) -> Episode:
        """Return the episode to save if the run stops before ``review`` has read its reply.

        It is unchanged, unless a subclass marks it as not yet reviewed.
        """
        return episode

    def reusable_reply(self, failed: Episode) -> Episode | None:
        """Return ``failed`` ready to be reviewed again if only its review failed, or else None.

        The review is the extractor's and judge's work. A retry then need not pay for a new reply.
        """
        return None

    @abstractmethod
    def grade(self, episode: Episode) -> Grade:
        """Grade the episode's answer, whatever the episode's status. No model is called."""

    def who_expanded(self, episode: Episode) -> Expander:
        """Return who expanded an ontology term to its descendants: "agent", "server" or "none"."""
        return "none"

    @abstractmethod
    def grade_file(self, path: Path) -> Grade:
        """Grade an answer made elsewhere."""

    def _with_hint(self, condition: Condition) -> str:
        """Return the record's question, naming its graphs unless the condition withholds them."""
        record = self.record
        if self.uses_tools and condition.kg_hint == "tags" and record.tags:
            return f"{record.summary}\n\nGraphs to use: {', '.join(record.tags)}."
        return record.summary
