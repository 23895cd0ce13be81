"""A question as a benchmark publishes it."""

from dataclasses import dataclass
from dataclasses import field
from pathlib import Path

from pytest_okn.core.table import Table
from pytest_okn.tables.entries import UNTAGGED


@dataclass(frozen=True)
class Published:
    file: Path
    place: str  # for messages
    wordings: list[tuple[str, str]]  # by language; the first in a language is its main one
    query: str | None
    id: str | None = None
    name: str | None = None  # for its record, where the id alone would make a poor one
    dataset: str | None = None
    endpoint: str | None = None
    categories: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)  # the graphs that hold the answer
    is_ordered: bool = False
    prefixes: dict[str, str] = field(default_factory=dict)  # declared outside the query
    answer: Table | None = None
    problem: str | None = None  # why it cannot be a record, if its reader knows

    @property
    def label(self) -> str:
        return f"{self.file}: id {self.id}" if self.id and "://" not in self.id else self.place

    def wording(self, language: str) -> tuple[str, str] | None:
        """Return the language tag and the text of the question in ``language``, or None.

        Fall back on a regional form of the language, and then on a wording with no tag.
        """
        exact = (each for each in self.wordings if each[0] == language)
        regional = (each for each in self.wordings if each[0].startswith(f"{language}-"))
        untagged = (each for each in self.wordings if each[0] == UNTAGGED)
        return next(exact, None) or next(regional, None) or next(untagged, None)
