"""Which question an episode asks."""

from dataclasses import dataclass
from dataclasses import field


@dataclass(frozen=True)
class QuestionInfo:
    """What an agent may know of its record. Nothing here gives the answer away."""

    record: str
    text: str  # the question alone, without the prompt's hint
    case: str | None = None
    id: str | None = None  # in the benchmark that it was imported from
    dataset: str | None = None
    language: str | None = None
    prefixes: dict[str, str] = field(default_factory=dict, hash=False)  # a reply need not declare
