"""What differs between the kinds of record: how one is asked, and how it is graded."""

from abc import ABC
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic
from typing import NamedTuple
from typing import TypeVar

from pytest_okn.agents.models import Model
from pytest_okn.agents.protocol import Agent
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import KgHint
from pytest_okn.core.grade import Grade
from pytest_okn.records.profile import Profile
from pytest_okn.records.record import Record
from pytest_okn.runs.answer_keys import AnswerKeys
from pytest_okn.runs.options import Options

RecordT = TypeVar("RecordT", bound=Record)


class Brief(NamedTuple):
    """All that the agent is told."""

    system: str
    prompt: str


@dataclass(frozen=True)
class Context:
    """What an exam may draw on."""

    options: Options
    profile: Profile
    keys: AnswerKeys
    model: Callable[[str], Model]  # by name


class Exam(ABC, Generic[RecordT]):
    uses_tools = False

    def __init__(self, record: RecordT, context: Context) -> None:
        """Runs at collection: read files here, and raise ``InputError`` for a bad one."""
        self.record = record
        self.context = context

    @abstractmethod
    def prepare(self) -> None:
        """Get all that grading needs, before anything is spent. Calling it again is cheap."""

    @abstractmethod
    def brief(self, kg_hint: KgHint) -> Brief: ...

    @abstractmethod
    def baseline(self, name: str) -> Agent | None:
        """The agent for ``baseline:<name>``, if this record has one."""

    def review(self, episode: Episode) -> Episode:
        """Add what other models make of a finished episode's reply. Trouble is its status."""
        return episode

    def interrupted(self, episode: Episode) -> Episode:
        """What to save of an episode whose review never ended."""
        return episode

    @abstractmethod
    def grade(self, episode: Episode) -> Grade:
        """Grade the episode's answer, for free and whatever its status."""

    @abstractmethod
    def grade_file(self, path: Path) -> Grade:
        """Grade an answer made elsewhere."""
