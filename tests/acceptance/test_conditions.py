"""``--okn-tools`` and ``--okn-kg-hint``."""

import json
from pathlib import Path

import pytest

from pytest_okn.gateway.builtin import BuiltinTools
from pytest_okn.records.profile import read_profile

PROFILES = Path(__file__).parents[2] / "profiles"
UNIFIED_TOOLS = {
    *("list_graphs", "route_query", "get_schema", "get_description", "query", "multi_graph_query"),
    *("get_join_strategy", "lookup_uri", "get_descendants", "get_query_template"),
    *("clean_mermaid_diagram", "create_chat_transcript", "visualize_schema"),
}


def test_conditions_multiply_the_items_and_reach_the_agent(project):
    project.profile(
        """
        [toolsets.few]
        withhold = ["get_schema"]
        pin = { lookup_uri = { max_results = 1 } }
        """
    )
    project.agent(
        """
        import json
        log.final_message = json.dumps([tool.name for tool in task.gateway.tools])
        task.gateway.call("get_schema", {})
        task.gateway.call("lookup_uri", {"label": "bird", "max_results": 9})
        solve(task)
        """
    )
    project.run(
        "--okn-model scripted -k expand --okn-tools all-tools --okn-tools few",
        "--okn-kg-hint tags --okn-kg-hint none",
    ).assert_outcomes(passed=4)
    results = project.results()
    assert len(results) == 4
    for name, result in results.items():
        episode = project.episode(result)
        schema, lookup = episode["calls"][:2]
        is_few, is_hinted = result["tools"] == "few", result["kg_hint"] == "tags"
        assert ("few" in name, "none" in name) == (is_few, not is_hinted)
        assert ("zoo" in episode["system"] + episode["prompt"]) == is_hinted
        assert ("get_schema" not in episode["final_message"]) == is_few
        assert schema["result"]["is_error"] == is_few
        assert lookup["arguments"]["max_results"] == 9
        assert lookup["pinned"] == ({"max_results": 1} if is_few else {})
        assert json.loads(lookup["result"]["content"][0]["text"])["count"] == (1 if is_few else 3)


@pytest.mark.parametrize(
    ("name", "message"),
    [("few", "*names the tool 'get_scheme'*'get_schema'*"), ("fe", "*no toolset 'fe'*'few'*")],
)
def test_a_toolset_that_would_do_nothing_stops_the_run(project, name, message):
    project.profile('[toolsets.few]\nwithhold = ["get_scheme"]')
    project.agent()
    run = project.run(f"--okn-model scripted --okn-tools {name}")
    run.stderr.fnmatch_lines([message])
    assert (run.ret, project.agent_calls) == (pytest.ExitCode.USAGE_ERROR, 0)


@pytest.mark.parametrize("name", ["embedded", "federation", "mcp-proto-okn.local"])
def test_the_shipped_toolsets(name):
    profile = read_profile(PROFILES / f"{name}.toml")
    tools = UNIFIED_TOOLS if profile.server else {tool.name for tool in BuiltinTools(None).tools}
    assert tools ^ set(profile.toolset("query-only").withhold) == tools & {
        "query",
        "multi_graph_query",
    }
    if profile.server:
        toolset = profile.toolset("no-auto-expand")
        assert toolset.withhold == ["multi_graph_query"]
        assert toolset.pin == {"query": {"auto_expand_descendants": False}}
