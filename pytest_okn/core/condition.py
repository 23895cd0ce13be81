"""A condition: what a run varies, beside the question and the model.

A new axis is a field of ``Condition``, an option of the same name, and its effect on an episode.
Ids, file names, groups, gates and tables follow from the fields.
"""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated
from typing import Literal
from typing import Self

from pytest_okn.core.stored import Frozen

ALL_TOOLS = "all-tools"
DEFAULT_PROMPT = "default"

KgHint = Literal["tags", "none"]


@dataclass(frozen=True)
class Axis:
    """How an axis is shown and used. Its default value is never shown."""

    in_id: str = "{}"
    in_table: str = "{}"
    needs_tools: bool = False  # a question without tools is asked under the default alone
    defined_in: str | None = None  # the run's setting that says what each value stands for


class Condition(Frozen):
    """The toolset, graph hint and system prompt under which a question is asked."""

    tools: Annotated[str, Axis(needs_tools=True, defined_in="toolsets")] = ALL_TOOLS
    kg_hint: Annotated[KgHint, Axis("hint-{}", "no hint", needs_tools=True)] = "tags"
    prompt: Annotated[str, Axis("prompt-{}", "prompt {}", defined_in="prompts")] = DEFAULT_PROMPT

    @classmethod
    @functools.cache
    def axes(cls) -> dict[str, Axis]:
        """Return the settings that a run can vary, such as the toolset and the prompt, by name.

        They are this class's fields, and those of a subclass that are annotated with an ``Axis``.
        """
        axes = dict.fromkeys(Condition.model_fields, Axis())
        for name, field in cls.model_fields.items():
            for each in field.metadata:
                if isinstance(each, Axis):
                    axes[name] = each
        return axes

    @classmethod
    def combinations(cls, options: object, *, has_tools: bool) -> Iterator[Self]:
        """Yield each combination of the toolsets, graph hints and prompts that ``options`` lists.

        Without ``has_tools``, the settings that matter only with tools keep their defaults.
        """
        varied = [name for name, axis in cls.axes().items() if has_tools or not axis.needs_tools]
        for values in itertools.product(*(getattr(options, name) for name in varied)):
            yield cls(**dict(zip(varied, values, strict=True)))

    @property
    def condition(self) -> tuple[tuple[str, object], ...]:
        """The (name, value) of each of toolset, graph hint and prompt that is not the default.

        Episodes are pooled only where this is equal.
        """
        values = vars(self)
        return tuple(
            (name, values[name]) for name, default in self._defaults() if values[name] != default
        )

    @classmethod
    @functools.cache
    def _defaults(cls) -> list[tuple[str, object]]:
        return [(name, cls.model_fields[name].default) for name in cls.axes()]
