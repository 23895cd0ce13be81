"""A model that the claude command runs."""

import os
import re
import shutil

from pytest_okn.agents.pace import Pace
from pytest_okn.agents.prices import Pricing
from pytest_okn.agents.protocol import Model
from pytest_okn.agents.protocol import check_effort
from pytest_okn.records.model_specs import ModelSpec
from pytest_okn.util.errors import InputError

DEFAULT_EFFORTS = {"opus": "high", "sonnet": "medium", "haiku": None}
# The names that claude resolves itself. "[1m]" after one asks for the long context window.
ALIASES = (*DEFAULT_EFFORTS, "fable", "best", "opusplan", "default")
_CLAUDE_EFFORTS = ("low", "medium", "high", "xhigh", "max")


def claude_model(name: str, spec: ModelSpec, effort: str | None) -> Model:
    from pytest_okn.agents.claude.agent import ClaudeAgent

    words = re.findall("[a-z]+", spec.id)
    family = next((each for each in DEFAULT_EFFORTS if each in words), "")
    check_effort(name, effort, _CLAUDE_EFFORTS)
    executable = shutil.which("claude")
    if executable is None:
        raise InputError(
            f"--okn-model {name} needs the claude command, which is not on PATH. Install it "
            "(npm install -g @anthropic-ai/claude-code) and log in, or try baseline:key."
        )
    path = os.path.abspath(executable)  # noqa: PTH100 (keeps symlinks)
    rate = spec.requests_per_minute
    pace = Pace("claude", spec.id, rate) if rate else None
    pricing = Pricing(spec.id, "", spec.price) if spec.price else None
    return Model(
        name=name,
        agent=ClaudeAgent(path, spec.id, pace, pricing),
        effort=effort or DEFAULT_EFFORTS.get(family),
        priced=True,
        identity={"agent": "claude", "id": spec.id},
    )
