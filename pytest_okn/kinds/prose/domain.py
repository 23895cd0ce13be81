"""What users write a domain with: objects, checks and defects."""

import re
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from typing import Self

from pydantic import BaseModel
from pydantic import ConfigDict
from pydantic import Field
from pydantic import GetCoreSchemaHandler
from pydantic import RootModel
from pydantic_core import CoreSchema
from pydantic_core import core_schema

DEFAULT_RUBRIC = "Weigh the reasoning, the use of evidence, and how well the task is carried out."


class Citation(str):
    """An id that the prose cites. One that is not in the prose never reaches a check."""

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(cls._bare, core_schema.str_schema())

    @classmethod
    def _bare(cls, text: str) -> Self:
        return cls(text.strip().removeprefix("[").removesuffix("]").strip())


class Extracted(BaseModel):
    """An object found in the prose, with the words that show it is there."""

    model_config = ConfigDict(extra="forbid")

    id: str = Field(min_length=1, description="A short label of your own, unique in the reply.")
    quote: str = Field(description="The passage that states this, copied word for word.")


# What a check yields: the object that broke it, or a name for one, and what is wrong.
Violations = Iterable[tuple[Extracted | str, str]]
RelationCheck = Callable[[Any, Any], Violations]


@dataclass(frozen=True, kw_only=True)
class Defect:
    """One way to break a good answer, for ``pytest-okn calibrate``.

    ``instruction`` tells a model how to make the edit in the prose, within ``line_budget`` changed
    lines. ``seed(objects, packet)`` makes it in the typed objects instead, in place, and returns
    the object that ``check`` should name.
    """

    name: str
    check: RelationCheck
    instruction: str
    line_budget: int
    seed: Callable[[Any, Any], Extracted | str] | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]+", self.name):
            raise ValueError(f"name the defect {self.name!r} with letters, digits, _ and - only")
        if self.line_budget < 1:
            raise ValueError(f"give the defect {self.name} a line_budget of 1 or more")


@dataclass(frozen=True, kw_only=True)
class Domain:
    """The objects that an answer holds, and the relations that must hold between them.

    The extractor is shown the JSON Schema of ``objects``, docstrings included. Each check is called
    as ``check(objects, packet)``; the packet is an instance of ``packet``, or else a dict.
    """

    objects: type[BaseModel]
    checks: Sequence[RelationCheck]
    packet: type[BaseModel] | None = None
    rubric: str = DEFAULT_RUBRIC
    defects: Sequence[Defect] = ()

    def __post_init__(self) -> None:
        for model in (self.objects, self.packet or self.objects):
            if not (isinstance(model, type) and issubclass(model, BaseModel)):
                raise TypeError(f"{model!r} is not a pydantic model. Subclass BaseModel")
        if issubclass(self.objects, RootModel):
            raise TypeError("objects needs named fields. Subclass BaseModel, not RootModel")
        if not isinstance(self.checks, Sequence) or not self.checks:
            raise ValueError("with no checks every answer would pass. Give a list of them")
        for check in self.checks:
            if not getattr(check, "__name__", "").isidentifier():
                raise TypeError(f"the check {check!r} has no name. Write it with def")
        for names in (self.check_names, [defect.name for defect in self.defects]):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"{repeated[0]} is given twice. Rename or remove one")
        for defect in self.defects:
            if defect.check not in self.checks:
                raise ValueError(f"the check of the defect {defect.name} is not in checks. Add it")

    @property
    def check_names(self) -> list[str]:
        return [check.__name__ for check in self.checks]


def name_of(subject: Extracted | str) -> str:
    return subject if isinstance(subject, str) else subject.id
