"""The peer: ``inspect_task.py SAMPLES AT_ONCE [SERVER...]``, in Inspect AI's own environment."""

import sys
from typing import Any

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.model import ModelUsage
from inspect_ai.model import get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import solver
from inspect_ai.tool import ToolDef
from inspect_ai.tool import mcp_connection
from inspect_ai.tool import mcp_server_stdio

SERVER = sys.argv[3:]


async def submit_answer(columns: list[str], rows: list[list[str]]) -> str:
    """Hand in the answer.

    Args:
        columns: The columns.
        rows: The rows.
    """
    return str(rows)


def model(messages: list[Any], *ignored: object) -> Any:
    """One tool call, and then its result as the answer."""
    if messages[-1].role == "tool":
        output = ModelOutput.from_content("mockllm", messages[-1].text)
    elif SERVER:
        output = ModelOutput.for_tool_call("mockllm", "lookup", {"name": "Ada"})
    else:
        table = {"columns": ["name"], "rows": [["Ada"]]}
        output = ModelOutput.for_tool_call("mockllm", "submit_answer", table)
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)  # or it tokenises
    return output


def with_tools() -> Any:
    in_process = [ToolDef(submit_answer).as_tool()]

    async def solve(state: Any, generate: Any) -> Any:
        if not SERVER:
            state.tools = in_process
            return await generate(state)
        server = mcp_server_stdio(command=SERVER[0], args=SERVER[1:])
        async with mcp_connection(server):
            state.tools = await server.tools()
            return await generate(state)

    return solve


if __name__ == "__main__":
    samples = [Sample(input="Name the bird.", target="Ada") for _ in range(int(sys.argv[1]))]
    task = inspect_ai.Task(dataset=samples, solver=solver(with_tools)(), scorer=includes())
    mock = get_model("mockllm/model", custom_outputs=model)
    at_once = int(sys.argv[2]) or None  # 0 leaves it to Inspect
    (log,) = inspect_ai.eval(task, model=mock, display="none", max_samples=at_once)
    assert log.results, log.error
    assert log.results.completed_samples == len(samples)
    assert log.results.scores[0].metrics["accuracy"].value == 1
