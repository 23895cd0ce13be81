"""A model behind an OpenAI-compatible API."""

import os

from pytest_okn.agents.fields import field_of
from pytest_okn.agents.pace import Pace
from pytest_okn.agents.prices import Pricing
from pytest_okn.agents.protocol import Model
from pytest_okn.agents.protocol import check_effort
from pytest_okn.records.model_specs import ModelSpec
from pytest_okn.records.values import check_url
from pytest_okn.util.errors import InputError
from pytest_okn.util.secrets import public_url
from pytest_okn.util.secrets import read_secret

_OPENAI_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_OPENAI_URL = "https://api.openai.com/v1"
_OWN_PARAMETERS = {"model", "messages", "input", "tools", "n", "reasoning_effort"}


def openai_model(name: str, spec: ModelSpec, effort: str | None) -> Model:
    check_effort(name, effort, _OPENAI_EFFORTS)
    if taken := sorted(_OWN_PARAMETERS & spec.parameters.keys()):
        raise InputError(
            f"--okn-model {name}: the agent sets {', '.join(taken)} itself. Remove that from "
            "the model's parameters in the profile (for reasoning_effort, use effort)."
        )
    if effort and field_of(spec.parameters.get("reasoning"), "effort", str):
        raise InputError(
            f"--okn-model {name} has two efforts: {effort}, and reasoning.effort among its "
            "parameters in the profile. Remove that one."
        )
    base_url = spec.base_url or _base_url_from_environment(name)
    # OPENAI_API_KEY is for OPENAI_BASE_URL alone: a profile's own endpoint never gets it unasked.
    variable = spec.api_key_env or (None if spec.base_url else "OPENAI_API_KEY")
    api_key = read_secret(variable, f"--okn-model {name}") if variable else None

    from pytest_okn.agents.openai.agent import OpenAIAgent

    rate = spec.requests_per_minute
    pace = Pace(public_url(base_url).rstrip("/"), spec.id, rate) if rate else None
    pricing = Pricing(spec.id, public_url(base_url), spec.price)
    return Model(
        name=name,
        agent=OpenAIAgent(spec.id, base_url, api_key, pricing, spec.parameters, spec.api, pace),
        effort=effort,
        priced=spec.price is not None,  # whether the list has one depends on who replies
        may_report_cost=True,
        identity={
            "agent": "openai",
            "id": spec.id,
            "base_url": public_url(base_url),
            "parameters": spec.model_dump(mode="json")["parameters"],
            **({"api": spec.api} if spec.api else {}),
        },
    )


def _base_url_from_environment(name: str) -> str:
    try:
        return check_url(os.environ.get("OPENAI_BASE_URL", "").strip() or _OPENAI_URL)
    except ValueError as error:
        raise InputError(f"--okn-model {name}: OPENAI_BASE_URL is wrong: {error}.") from error
