import pytest

from pytest_okn.core.offer import Offer
from pytest_okn.core.tools import Tool


def offer(required=(), description="Runs a query.", **arguments):
    schema = {"type": "object", "properties": arguments, "required": list(required)}
    return Offer(tools=[Tool(name="query", description=description, input_schema=schema)])


@pytest.mark.parametrize(
    ("now", "change"),
    [
        (offer(depth={"default": 1}), "`depth`: default 5, now 1"),
        (offer(["depth"], depth={"default": 5}), "`depth`: optional, now required"),
        (offer(["graph"], depth={"default": 5}, graph={}), "`graph`: added, required"),
        (offer(), "`depth`: removed"),
        (
            offer(description="Runs one query.", depth={"default": 5}),
            'description changed: "Runs a query.", now "Runs one query."',
        ),
    ],
)
def test_a_change_is_named_in_full(now, change):
    assert list(offer(depth={"default": 5}).changes(now)) == [f"tool `query`: {change}"]
