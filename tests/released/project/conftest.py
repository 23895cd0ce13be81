"""Scripted agents, which no model is behind. With triage.py, they use every released name."""

import json
import os

from pytest_okn.api import Agent
from pytest_okn.api import DeadlinePassed
from pytest_okn.api import EpisodeError
from pytest_okn.api import Fault
from pytest_okn.api import Log
from pytest_okn.api import OverBudget
from pytest_okn.api import Task
from pytest_okn.api import Tool
from pytest_okn.api import ToolCall
from pytest_okn.api import ToolResult

BIRDS = "PREFIX : <http://example.org/> SELECT ?name { ?animal :kind :bird ; :name ?name }"


class Scripted:
    def __init__(self, model):
        self.model = model

    def run(self, task: Task, log: Log) -> None:
        with open("calls.txt", "a") as calls:  # noqa: PTH123
            print(self.model, file=calls)
        log.cost_usd, log.cost_complete = 0.25, True
        log.input_tokens, log.output_tokens = 100, 10
        log.resolved_model, log.agent_version = f"{self.model}-1", "1"
        if os.environ.get("FAILS") == self.model or task.deadline.passed:
            raise EpisodeError("the scripted API is down")
        if os.environ.get("INTERRUPTS") == self.model:
            raise KeyboardInterrupt
        getattr(self, self.model)(task, log)

    def literal(self, task, log):
        assert all(isinstance(tool, Tool) for tool in task.gateway.tools)
        result: ToolResult = task.gateway.call("query", {"sparql": BIRDS})
        answer = {"columns": result.payload["columns"], "rows": result.payload["rows"]}
        log.final_message = task.gateway.call("submit_answer", answer).text

    def unlucky(self, task, log):
        task.gateway.call("lookup_uri", {"label": "bird"})
        log.stopped = "the model's context window is full"

    def slow(self, task, log):
        raise DeadlinePassed

    def costly(self, task, log):
        raise OverBudget

    def turtle(self, task, log):
        seen = "<http://example.org/zoo/1>" if "owl" in task.prompt else "ZOO:9"
        log.final_message = f"<http://example.org/ada> <http://example.org/saw> {seen} ."

    def writer(self, task, log):
        log.final_message = "T1 is normal."

    def extractor(self, task, log):
        priority = "normal" if "T1 is normal" in task.prompt else "urgent"
        decision = {"id": "d1", "quote": f"T1 is {priority}", "ticket": "T1", "priority": priority}
        log.final_message = json.dumps({"decisions": [decision]})

    def judge(self, task, log):
        log.final_message = '{"score": 7}'


def pytest_okn_agent(model, config) -> Agent | None:
    return Scripted(model) if hasattr(Scripted, model) else None


def pytest_okn_classify_call(call: ToolCall, config):
    if call.tool == "lookup_uri":
        return Fault(party="upstream", kind="stale-index", message="the index is out of date")
    return "fine" if call.tool == "submit_answer" else None
