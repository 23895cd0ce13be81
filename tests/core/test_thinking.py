import pytest

from pytest_okn.agents import endings
from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.format_1 import CUT_OFF
from pytest_okn.core.thinking import reply_of
from pytest_okn.core.thinking import without_thinking
from pytest_okn.core.turns import Part
from pytest_okn.core.turns import Turn


@pytest.mark.parametrize(
    "reply",
    [
        "<thought>draft</thought>answer",
        "[THINK]draft[/THINK]answer",
        "draft[/THINK]answer",
        "<|channel|>analysis<|message|>draft<|end|><|channel|>final<|message|>answer",
    ],
)
def test_other_models_spellings(reply):
    assert without_thinking(reply) == "answer"


def test_a_markdown_link_is_no_thinking():
    assert without_thinking("I [think](a) so") == "I [think](a) so"


DRAFT = "A first guess:\n\n| a |\n|-|\n| x |\n\nNo, I should query, and"


def episode(text, reason=CUT_OFF, reasoning=None):
    parts = [Part(type="reasoning", text=reasoning)] if reasoning else []
    return Episode(
        id=EpisodeId(corpus="c", record="r", model="m"),
        status="finished",
        reason=reason,
        started="",
        system="",
        prompt="",
        turns=[Turn(parts=[*parts, Part(type="text", text=text)])],
        final_message=text,
    )


@pytest.mark.parametrize(
    "text",
    [
        DRAFT,
        f"<think>{DRAFT}",
        f"one</think><think>{DRAFT}",
        f"## Step 1\n{DRAFT}",
        f"[Plan] {DRAFT}",
        "| a |\n|-|\n| x |\n\nNo, wait",
        '```json\n[{"a": 1}]\n```\nNo, wait',
        '{"columns": ["a"], "rows": [["x"]]}\nNo, wait',
    ],
)
def test_cut_off_reasoning_is_no_reply(text):
    assert without_thinking(reply_of(episode(text))) == ""


@pytest.mark.parametrize(
    "ended",
    [
        episode(DRAFT, reason=None),
        episode(DRAFT, reasoning="kept apart"),
        episode(f"hmm</think>{DRAFT}"),
        episode("| a |\n|-|\n| x |\n| y"),
        episode("# Genes\n@prefix ex: <http://example.org/> .\nex:a ex:b"),
        episode('[{"a": 1}]\n'),
        episode("```turtle\nex:a ex:b"),
    ],
)
def test_a_reply_that_is_no_reasoning_stands(ended):
    assert reply_of(ended) == ended.final_message


def test_the_agents_give_the_reason_that_is_looked_for():
    assert endings.CUT_OFF == CUT_OFF
