"""What a run keeps: the model's turns, the tools that it was offered, and the key's text."""

import functools
import json
import math

import pytest

from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.episode import Spend
from pytest_okn.core.tools import ToolCall
from pytest_okn.core.tools import ToolResult
from pytest_okn.runs.folder import RunFolder
from support import toy_server
from support.claude import use_claude
from support.messages_api import MessagesAPI
from support.messages_api import Turn
from support.openai_api import OpenAIAPI
from support.project import EXACT
from support.project import EXPAND

SCRIPT = [
    Turn("I will look.", [("query", '{"sparql": ')], reasoning="Expand?", output_tokens=7),
    Turn(calls=[("list_graphs", {}), ("query", {"sparql": EXPAND})], input_tokens=1200),
    Turn("That is it.", [("submit_answer", {"last_result": True})], cached_tokens=300),
    Turn("Done."),
]


def stored(project, name):
    return json.loads((project.path / "run" / name).read_text())


def outline(turn):
    return [
        (part["type"], part["call"] if part["type"] == "call" else part["text"].strip())
        for part in turn["parts"]
    ]


@pytest.fixture(params=["claude", "tool loop"])
def model(request, monkeypatch, tmp_path):
    with (MessagesAPI if request.param == "claude" else OpenAIAPI)(SCRIPT) as api:
        if request.param == "claude":
            use_claude(monkeypatch, api.url, tmp_path)
        else:
            for name, value in api.environment.items():
                monkeypatch.setenv(name, value)
        yield "sonnet" if request.param == "claude" else "openai:m"


def test_words_reasoning_calls_and_tokens_in_order(project, model):
    (result,) = project.drive(model, only="expand")
    assert result["verdict"] == "correct"
    episode = project.episode(result)
    assert list(map(outline, episode["turns"])) == [
        [("reasoning", "Expand?"), ("text", "I will look."), ("malformed_call", '{"sparql":')],
        [("call", 0), ("call", 1)],
        [("text", "That is it."), ("call", 2)],
        [("text", "Done.")],
    ]
    malformed = episode["turns"][0]["parts"][2]
    assert malformed["tool"] == "query"
    assert "JSON" in malformed["problem"]
    tokens = [(turn["input_tokens"], turn["output_tokens"]) for turn in episode["turns"]]
    assert tokens == [(1000, 7), (1200, 50), (1300, 50), (1000, 50)]


def test_a_custom_agent_adds_its_own_turns(project):
    project.agent(
        """
        task.gateway.call("list_graphs", {})
        log.add_turn("Expanding.", reasoning="Owls are birds.", output_tokens=3)
        log.add_malformed_call("query", "{", "no JSON")
        solve(task)
        """
    )
    (result,) = project.drive("scripted", only="expand")
    assert result["verdict"] == "correct"
    silent, spoken = project.episode(result)["turns"]
    assert outline(silent) == [("call", 0)]
    said = [("reasoning", "Owls are birds."), ("text", "Expanding."), ("malformed_call", "{")]
    assert outline(spoken) == [*said, ("call", 1), ("call", 2)]
    assert (spoken["input_tokens"], spoken["output_tokens"]) == (None, 3)


def test_half_an_emoji_is_mended_wherever_it_enters(project):
    project.agent(
        r"""
        log.add_turn("a\ud83d", reasoning="\udc00")
        log.final_message = "b\ud83d"
        task.gateway.call("query", {"sparql": 'SELECT ("\ud83d" AS ?x) {}'})
        task.gateway.call("no\ud83d", {"\ud83d": ["\ud83d"]})
        submit(task, "\ud83d")
        if self.model == "scripted-crash":
            raise ValueError("\ud83d")
        """
    )
    project.run("--okn-model scripted --okn-model scripted-crash -k expand")
    wrong, crashed = project.results().values()
    episode = project.episode(wrong)
    assert (wrong["verdict"], episode["final_message"]) == ("wrong", "b\ufffd")
    assert episode["submission"]["rows"] == [["\ufffd"]]
    assert not episode["calls"][0]["result"]["is_error"]
    assert project.episode(crashed)["reason"].startswith("ValueError: \ufffd")


def test_each_distinct_offer_is_stored_once(project):
    project.profile(
        f"[server]\ncommand = {json.dumps(toy_server.COMMAND)}\n[toolsets.few]\nwithhold = ['act']"
    )
    project.agent("pass")
    project.run("--okn-model scripted --okn-tools all-tools --okn-tools few")
    hashes = {each["tools"]: project.episode(each)["offer"] for each in project.results().values()}
    assert sorted(path.stem for path in project.path.glob("run/offers/*")) == sorted(
        hashes.values()
    )
    few = stored(project, f"offers/{hashes['few']}.json")
    assert few["server"] == {"name": "toy", "version": "1"}
    assert few["instructions"] == toy_server.INSTRUCTIONS
    assert [tool["name"] for tool in few["tools"]] == ["reply", "server_submit_answer"]
    assert few["tools"][0]["input_schema"] == toy_server.TOOLS[0]["inputSchema"]
    assert project.report()["okn"]["offers"][hashes["few"]] == few


def test_the_text_of_the_key_and_its_controls(project):
    (result,) = project.drive("baseline:key", only="expand")
    text = stored(project, result["record_file"])
    assert text["query"] == EXPAND.strip()
    assert text["controls"][0] == {"id": "A", "summary": "root term only", "query": EXACT.strip()}


@pytest.mark.parametrize(
    ("usd", "wall_s", "waits"), [(0.25, 0.001, True), (None, 3.0, True), (None, 0.001, False)]
)
def test_saving_waits_for_the_disk_unless_the_episode_was_free_and_instant(
    tmp_path, monkeypatch, usd, wall_s, waits
):
    synced = []
    monkeypatch.setattr("os.fsync", synced.append)
    id = EpisodeId(corpus="zoo", record="birds", model="scripted")
    episode = Episode(
        id=id,
        status="finished",
        started="",
        system="",
        prompt="",
        spend=Spend(usd=usd),
        wall_s=wall_s,
    )
    assert RunFolder(tmp_path).save(episode, 1).episode == episode
    assert bool(synced) == waits


def test_a_deeply_nested_result_is_saved_and_read_back(tmp_path):
    nested = functools.reduce(lambda inner, _: [inner], range(198), math.inf)
    call = ToolCall(tool="query", arguments={}, result=ToolResult(content=[], structured=nested))
    id = EpisodeId(corpus="zoo", record="birds", model="opus")
    episode = Episode(id=id, status="finished", started="", system="", prompt="", calls=[call])
    folder = RunFolder(tmp_path)
    assert folder.save(episode, 1).episode == folder.tries(id)[0].episode == episode
