"""The one table of kinds. A kind is imported only once a run has a record of it."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from collections.abc import Mapping
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from typing import Any
from typing import Generic
from typing import TypeVar

if TYPE_CHECKING:
    from pytest_okn.checks.context import CheckContext
    from pytest_okn.checks.findings import Outcome
    from pytest_okn.records.record import Record
    from pytest_okn.report.document import Section
    from pytest_okn.report.page.views import AnswerViews
    from pytest_okn.report.page.views import Caps
    from pytest_okn.runs.question import Context
    from pytest_okn.runs.question import Question
    from pytest_okn.runs.result import Result

# Each kind's folder, and how its files' names end. In a .rq file, `#+ answer:` names the kind.
KINDS = {
    "rows": ".rq",
    "rdf": ".rq",
    "prose": ".okn.toml",
}
DEFAULT_KIND = "rows"

RecordT = TypeVar("RecordT", bound="Record")
QuestionT = TypeVar("QuestionT", bound="Question[Any]")
ResultT = TypeVar("ResultT", bound="Result")


@dataclass(frozen=True, kw_only=True)
class Kind(Generic[RecordT, QuestionT, ResultT]):
    """All that the rest of the plugin knows of a kind. It is ``KIND`` in its folder's kind.py."""

    # From a file, its corpus and any values for its placeholders, to its records.
    read: Callable[[Path, str, Mapping[str, str] | None], Sequence[RecordT]]
    question: Callable[[RecordT, Context], QuestionT]
    check: Callable[[Sequence[QuestionT], CheckContext], Outcome]  # the questions of one item
    result: type[ResultT]
    sections: Callable[[Sequence[ResultT]], list[Section]]
    other_scores: Callable[[Sequence[ResultT]], list[Section]] | None = None  # by the ranking
    # Adds what shows only in several results together, such as that models agree. It may be
    # applied again, and returns the very results that it leaves alone.
    compared: Callable[[Sequence[ResultT]], list[ResultT]] = list
    checks_each_case: bool = False  # or one item checks all the cases of a file
    answer_views: Callable[[Caps], AnswerViews[ResultT]] | None = None  # on the page
    partial_score: str | None = None  # its name, if a score can lie between 0 and 1
    shaped_by: frozenset[str] = frozenset()  # runs that differ in these settings are not pooled


@functools.cache
def kind_named(name: str) -> Kind[Any, Any, Any]:
    kind: Kind[Any, Any, Any] = importlib.import_module(f"pytest_okn.kinds.{name}.kind").KIND
    return kind
