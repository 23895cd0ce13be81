"""The names that a ``conftest.py`` or a domain may import. Every other module is private."""

from pytest_okn.agents.protocol import Agent
from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Task
from pytest_okn.agents.wrapping import builtin_agent
from pytest_okn.core.grade import Violation
from pytest_okn.core.question_info import QuestionInfo
from pytest_okn.core.tools import Fault
from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.tools import ToolResult
from pytest_okn.kinds.prose.domain import Citation
from pytest_okn.kinds.prose.domain import Defect
from pytest_okn.kinds.prose.domain import Domain
from pytest_okn.kinds.prose.domain import Extracted
from pytest_okn.kinds.prose.domain import Violations
from pytest_okn.util.errors import DeadlinePassed
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import OverBudget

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
    "QuestionInfo",
    "Task",
    "Tool",
    "ToolCall",
    "ToolResult",
    "Violation",
    "Violations",
    "builtin_agent",
]
