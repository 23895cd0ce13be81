"""Baselines: no model. They show what a perfect agent, or one known mistake, scores."""

from dataclasses import dataclass

from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Task

PREFIX = "baseline:"
KEY = "key"
LABELS = "labels"  # for a record answered in RDF: it copies the names asked for into labels


@dataclass(frozen=True)
class QueryBaseline:
    """Sends one query through the gateway, and submits what comes back."""

    query: str

    def run(self, task: Task, log: Log) -> None:
        log.cost_usd, log.cost_complete = 0.0, True
        assert task.gateway
        if not task.gateway.call("query", {"sparql": self.query}).is_error:
            task.gateway.call("submit_answer", {"last_result": True})


@dataclass(frozen=True)
class ReplyBaseline:
    """Replies with a reference answer."""

    reply: str

    def run(self, task: Task, log: Log) -> None:
        log.cost_usd, log.cost_complete = 0.0, True
        log.final_message = self.reply


def names_a_baseline(model: str) -> bool:
    """Return whether a model's name stands for a fixed rule, such as ``baseline:key``."""
    return model.startswith(PREFIX)
