"""A record: one question, and what it takes to grade the answer."""

import re
from pathlib import Path
from typing import ClassVar
from typing import Literal
from typing import cast

from pytest_okn.core.question_info import QuestionInfo
from pytest_okn.core.stored import Frozen
from pytest_okn.core.stored import Stored
from pytest_okn.util.text import digest

Arm = Literal["expand", "exact"]

_TIERED = re.compile(r"(?P<graph>.+)-(?P<arm>expand|exact)_(?P<tier>.+)")


def tier_and_arm(name: str) -> tuple[str | None, Arm | None]:
    """Return ``(TOPIC, "expand")`` for a name like ``GRAPH-expand_TOPIC``, or else two Nones.

    An "expand" question includes an ontology term's descendants. Its "exact" twin excludes them.
    """
    match = _TIERED.fullmatch(name)
    return (match["tier"], cast(Arm, match["arm"])) if match else (None, None)


class Record(Frozen):
    """What the kinds of record share. Each case of a file with cases is a record of its own."""

    kind: ClassVar[str]

    path: Path
    corpus: str
    name: str
    case: str | None = None
    summary: str
    tags: list[str] = []
    id: str | None = None  # in an outside benchmark
    dataset: str | None = None
    language: str | None = None  # of the summary
    categories: list[str] = []
    reply_prefixes: dict[str, str] = {}  # that a query in a system's reply need not declare
    xfail: str | None = None
    waive: dict[str, str] = {}
    other: dict[str, str] = {}  # header keys that mean nothing to us

    @property
    def tier(self) -> str | None:
        return tier_and_arm(self.name)[0]

    @property
    def arm(self) -> Arm | None:
        return tier_and_arm(self.name)[1]

    @property
    def info(self) -> QuestionInfo:
        return QuestionInfo(
            self.name,
            self.summary,
            self.case,
            self.id,
            self.dataset,
            self.language,
            self.reply_prefixes,
        )

    def path_of_arm(self, arm: Arm) -> Path:
        """Return where the file of this question's "expand" or "exact" version would be."""
        return self.path.with_stem(_TIERED.sub(rf"\g<graph>-{arm}_\g<tier>", self.name))

    def fingerprint(self) -> dict[str, str]:
        """Return a hash of each part that shapes an episode or its grade, by the part's name."""
        return {"question": digest(self.summary, self.tags)}


class ControlText(Frozen):
    id: str
    summary: str
    query: str


class KeyText(Stored):
    """A record's key and controls, as they read when a run was graded."""

    query: str | None = None  # as it was sent
    reference: str | None = None  # a right answer, for the kinds that have one
    controls: list[ControlText] = []
