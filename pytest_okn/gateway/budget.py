"""Server time: counted always, and rationed when the run has a budget for it."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass

from pytest_okn.core.deadline import Deadline
from pytest_okn.core.tools import ToolResult


@dataclass
class ServerBudget:
    limit_s: float | None = None
    spent_s: float = 0.0

    def refuses(self) -> bool:
        return self.limit_s is not None and self.spent_s >= self.limit_s

    @contextlib.contextmanager
    def spending(self, deadline: Deadline) -> Iterator[Deadline]:
        """Time one call, and give it a deadline that the budget can afford."""
        started = time.monotonic()
        if self.limit_s is not None:
            deadline = min(deadline, Deadline.after(self.limit_s - self.spent_s))
        try:
            yield deadline
        finally:
            self.spent_s += time.monotonic() - started

    def tell(self, result: ToolResult) -> ToolResult:
        """``result``, with a note of what is left."""
        if self.limit_s is None:
            return result
        left = max(0.0, self.limit_s - self.spent_s)
        note = f"Server time left: {left:.1f} s of {self.limit_s:g} s."
        # claude shows a model the structured result alone, if there is one.
        structured = result.structured
        if isinstance(structured, dict):
            structured = structured | {"okn_budget": note}
        content = [*result.content, {"type": "text", "text": note}]
        return result.model_copy(update={"content": content, "structured": structured})
