import time

import pytest

from pytest_okn.agents.protocol import Task
from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolResult
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.util.deadline import Deadline


class Genes:
    """A backend with one tool."""

    server = None
    instructions = "Gene symbols are upper case."

    def __init__(self):
        schema = {"type": "object", "properties": {"disease": {"type": "string"}}}
        self.tools = [Tool(name="genes", description="A disease's genes.", input_schema=schema)]

    def call(self, tool, arguments, deadline):
        time.sleep(arguments.get("sleep", 0))
        if size := arguments.get("size"):
            return ToolResult.of("x" * size + "END")
        return ToolResult.of({"columns": ["gene"], "rows": [["SCN5A"]]})


@pytest.fixture
def backend():
    return Genes()


@pytest.fixture
def make_task(backend):
    def make_task(prompt="Which genes?", seconds=60, tools=True, **more):
        deadline = Deadline.after(seconds)
        gateway = Gateway(backend, deadline) if tools else None
        return Task("Answer with the tools.", prompt, gateway, deadline, **more)

    return make_task
