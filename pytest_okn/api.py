"""The names that a ``conftest.py`` or a domain may import. Every other module is private."""

from pytest_okn.agents.protocol import Agent
from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Task
from pytest_okn.core.errors import DeadlinePassed
from pytest_okn.core.errors import EpisodeError
from pytest_okn.core.errors import OverBudget
from pytest_okn.core.grade import Violation
from pytest_okn.core.tools import Fault
from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.tools import ToolResult
from pytest_okn.grading.relations.domain import Citation
from pytest_okn.grading.relations.domain import Defect
from pytest_okn.grading.relations.domain import Domain
from pytest_okn.grading.relations.domain import Extracted
from pytest_okn.grading.relations.domain import Violations

__all__ = [
    "Agent",
    "Citation",
    "DeadlinePassed",
    "Defect",
    "Domain",
    "EpisodeError",
    "Extracted",
    "Fault",
    "Log",
    "OverBudget",
    "Task",
    "Tool",
    "ToolCall",
    "ToolResult",
    "Violation",
    "Violations",
]
