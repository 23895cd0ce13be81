"""Running the tool loop, and replies that servers give it."""

import json

from pytest_okn.agents.models import resolve_model
from pytest_okn.records.model_specs import ModelSpec
from support.openai_api import Failure
from support.openai_api import Turn
from support.openai_api import as_events

ASK = Turn("Looking.", [("genes", {"disease": "heart block"})])
SUBMIT = Turn(calls=[("submit_answer", {"last_result": True})])
DONE = Turn("Done.")
PRICE = {"input": 2.0, "output": 10.0, "cached_input": 0.5}
TURN_USD = (1000 * 2 + 50 * 10) / 1e6
STREAM = {"stream": True}


def run(url, task, log, price=PRICE, **more):
    spec = ModelSpec(agent="openai", id="small", base_url=url, price=price, **more)
    resolve_model("local", {"local": spec}).agent.run(task, log)


def raw(message, **more):
    """A reply that ``Turn`` cannot spell."""
    return Failure(200, body=json.dumps({"choices": [{"message": message}], **more}))


def inside_200(error):
    return Failure(200, body=json.dumps({"choices": None, "error": error}))


def finished(reason, **more):
    return Failure(200, body=json.dumps({"choices": [{"finish_reason": reason, **more}]}))


def streamed(*events):
    return Failure(200, body=as_events(*events), content_type="text/event-stream")


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}
