"""``--okn-tools`` and ``--okn-kg-hint``."""

import json
from pathlib import Path

import pytest

from pytest_okn.core.condition import Condition
from pytest_okn.core.episode import Episode
from pytest_okn.gateway.builtin import BuiltinTools
from pytest_okn.records.profile import read_profile
from pytest_okn.report.scores import ModelGroup
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.options import Options
from support import constructed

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
    [
        ("few", "*names the tool 'get_scheme'*'get_schema'*"),
        ("terse", "*names the tool 'querry'*'query'*"),
        ("fe", "*no toolset 'fe'*'few'*"),
    ],
)
def test_a_toolset_that_would_do_nothing_stops_the_run(project, name, message):
    project.profile(
        '[toolsets.few]\nwithhold = ["get_scheme"]\n[toolsets.terse]\ndescribe = { querry = "Q" }'
    )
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


def test_names_that_join_to_one_label_are_still_two_episodes(project):
    project.profile('[toolsets.lean]\nwithhold = ["get_schema"]')
    project.agent()
    options = (
        "--okn-model scripted --okn-model scripted-lean --okn-tools all-tools --okn-tools lean"
    )
    project.run(options, "-k expand").assert_outcomes(passed=4)
    assert [name.partition("[")[2] for name in project.results()] == [
        "scripted-1]",
        "model:scripted/tools:lean/1]",
        "model:scripted-lean/1]",
        "scripted-lean-lean-1]",
    ]


@pytest.mark.parametrize("axis", Condition.axes())
def test_every_axis_has_its_option_and_keeps_ids_files_and_groups_apart(axis, tmp_path):
    assert Options.model_fields[axis].default == [Condition.model_fields[axis].default]
    usual = constructed.result()
    other = usual.model_copy(update={axis: "none"})
    assert usual.label != other.label
    assert len({usual.id, other.id}) == len({ModelGroup.of(usual), ModelGroup.of(other)}) == 2
    assert ModelGroup.of(other).condition
    for each in (usual, other):
        episode = Episode(id=each.id, status="finished", started="", system="", prompt="")
        RunFolder(tmp_path).save(episode, 1)
    assert len(list(tmp_path.glob("episodes/*"))) == 2


def test_prompts_are_a_condition(project):
    project.profile('[prompts.terse]\nsystem = "Be brief."')
    project.agent()
    project.run("--okn-model scripted -k expand --okn-prompt default --okn-prompt terse")
    results = project.results()
    assert [name.partition("[")[2] for name in results] == [
        "scripted-1]",
        "scripted-prompt-terse-1]",
    ]
    usual, terse = (project.episode(result)["system"] for result in results.values())
    assert (terse, "submit_answer" in usual) == ("Be brief.", True)
    assert [result["prompt"] for result in results.values()] == ["default", "terse"]
