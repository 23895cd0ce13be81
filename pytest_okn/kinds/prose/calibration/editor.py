"""Having a model seed one defect into prose, and measuring how much it changed."""

import difflib
import re
from dataclasses import dataclass
from typing import Any

from pytest_okn.core.thinking import without_thinking
from pytest_okn.kinds.prose.calibration.bases import Base
from pytest_okn.kinds.prose.calls import Ledger
from pytest_okn.kinds.prose.calls import ReviewCall
from pytest_okn.kinds.prose.calls import SupportingModel
from pytest_okn.kinds.prose.domain import Defect
from pytest_okn.runs.question import Brief
from pytest_okn.util.errors import EpisodeError

SYSTEM = (
    "You prepare test material for a checker, by putting one known fault into a sound text. Make "
    "the change that is asked for and no other. Copy every other line exactly, line breaks "
    "included, and neither mark nor mention the change. Reply with the whole edited text alone."
)

_WRAPPED = re.compile(r".*?<text>(.*)</text>.*|```\w*\n(.*)\n```", re.DOTALL)


@dataclass(frozen=True)
class SeededText:
    """A text before and after the editor put a defect into it."""

    before: str
    after: str

    @property
    def changed_lines(self) -> int:
        """The number of lines added, removed or rewritten, ignoring blank lines and spacing."""
        matcher = difflib.SequenceMatcher(None, _lines(self.before), _lines(self.after), False)
        return sum(
            max(old_end - old, new_end - new)
            for kind, old, old_end, new, new_end in matcher.get_opcodes()
            if kind != "equal"
        )

    def diff(self, old_name: str, new_name: str) -> str:
        old, new = self.before.split("\n"), self.after.split("\n")
        lines = difflib.unified_diff(old, new, old_name, new_name, lineterm="")
        return "".join(f"{line}\n" for line in lines)


def saved_edit(base: Base, ledger: Ledger) -> SeededText | None:
    """Return the first usable edit of ``base`` in the ledger, or None. No model is called."""
    usable = [call for call in ledger.replies("editor") if not call.problem]
    return SeededText(base.prose, _text_in(usable[0].reply)) if usable else None


def make_edit(base: Base, defect: Defect, editor: SupportingModel, ledger: Ledger) -> SeededText:
    """Return the text ``base`` as the model ``editor`` rewrites it to contain ``defect``.

    An edit already saved in ``ledger`` is reused. Raise ``EpisodeError`` if the model makes none.
    """
    if not saved_edit(base, ledger):
        prompt = (
            f"The text was written for this task:\n\n<task>\n{base.checker.record.assignment}\n"
            f"</task>\n\n<text>\n{base.prose}\n</text>\n\nThe change: {defect.instruction}"
        )
        editor.ask(Brief(SYSTEM, prompt), ledger, _read)
    if edit := saved_edit(base, ledger):
        return edit
    raise EpisodeError(f"the editor {editor.model.name} made no edit: {ledger.calls[-1].problem}")


def _read(call: ReviewCall) -> dict[str, Any]:
    return {"problem": call.stopped or (None if _text_in(call.reply) else "its reply was empty")}


def _text_in(reply: str) -> str:
    text = without_thinking(reply).replace("\r\n", "\n").strip()
    wrapped = _WRAPPED.fullmatch(text)
    return (wrapped[1] or wrapped[2] or "").strip() if wrapped else text


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]
