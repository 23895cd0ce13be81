import pytest

from pytest_okn.grading.thinking import without_thinking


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
