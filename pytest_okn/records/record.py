"""A record: one question, and what it takes to grade the answer."""

import re
from pathlib import Path
from typing import ClassVar
from typing import Literal
from typing import cast

from pytest_okn.core.digest import digest
from pytest_okn.core.grade import Kind
from pytest_okn.core.stored import Frozen

Arm = Literal["expand", "exact"]

_TIERED = re.compile(r"(?P<graph>.+)-(?P<arm>expand|exact)_(?P<tier>.+)")


def tier_and_arm(name: str) -> tuple[str | None, Arm | None]:
    match = _TIERED.fullmatch(name)
    return (match["tier"], cast(Arm, match["arm"])) if match else (None, None)


class Record(Frozen):
    """What the kinds of record share. Each case of a file with cases is a record of its own."""

    kind: ClassVar[Kind]

    path: Path
    corpus: str
    name: str
    case: str | None = None
    summary: str
    tags: list[str] = []
    xfail: str | None = None
    waive: dict[str, str] = {}
    other: dict[str, str] = {}  # header keys that mean nothing to us

    @property
    def tier(self) -> str | None:
        return tier_and_arm(self.name)[0]

    @property
    def arm(self) -> Arm | None:
        return tier_and_arm(self.name)[1]

    def path_of_arm(self, arm: Arm) -> Path:
        """Where the given arm of this record's tier would be."""
        return self.path.with_stem(_TIERED.sub(rf"\g<graph>-{arm}_\g<tier>", self.name))

    def fingerprint(self) -> dict[str, str]:
        """A hash of each part that shapes an episode or its grade, by the part's name."""
        return {"question": digest(self.summary, self.tags)}


class RowsRecord(Record):
    """A question whose answer is the table that ``query`` returns."""

    kind = "rows"

    query: str

    def fingerprint(self) -> dict[str, str]:
        return super().fingerprint() | {"query": digest(self.query)}
