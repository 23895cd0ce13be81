"""One review of a run: asking about each answer, listing them, or deciding those that are named."""

import contextlib
import os
import shlex
import shutil
import sys
import termios
import tty
from collections.abc import Callable
from collections.abc import Sequence
from pathlib import Path

from pytest_okn.authoring.narrator import say
from pytest_okn.authoring.review.answers import WrongAnswer
from pytest_okn.authoring.review.answers import answer_named
from pytest_okn.authoring.review.answers import item_of
from pytest_okn.authoring.review.answers import wrong_answers
from pytest_okn.authoring.review.decisions import ReviewedProject
from pytest_okn.authoring.review.display import AnswerScreen
from pytest_okn.authoring.review.display import in_short
from pytest_okn.report.run import load_run
from pytest_okn.runs.options import Options
from pytest_okn.runs.rescore import SavedRun
from pytest_okn.util.errors import InputError
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import counted

_MENU = (
    "  a  accept: it is another fair reading     k  key: make its query the key\n"
    "  w  wrong: do not ask about it again       s  skip    q  quit"
)
_END_OF_INPUT = ("", "\x04")


class RunReview:
    """Goes through a run's wrong answers. Leaving its block prints the command to rescore."""

    def __init__(self, path: Path, graphs: dict[str, object]) -> None:
        """Load the run saved at ``path``, to review its wrong answers.

        ``graphs`` holds any options, such as ``endpoint`` or ``data``, that override the run's own.
        """
        self._run = load_run(path)
        saved = SavedRun(self._run.folder)
        self._root = _project_of(saved)
        self._graphs = graphs
        options = Options.model_validate(
            {"root": self._root, "rescore": self._run.folder, "probes": 0, **graphs}
        )
        self._resources = contextlib.ExitStack()
        self._project = ReviewedProject(saved, options, self._resources)
        self._needs_rescoring = False
        self._remarks: set[str] = set()

    def __enter__(self) -> "RunReview":
        return self

    def __exit__(self, *error: object) -> None:
        self._resources.close()
        if written := self._project.written:
            say(f"\nChanged {counted(len(written), 'file')}.")
        if written or self._needs_rescoring:
            say(f"To grade the run again, which calls no model:\n  {self._rescoring()}")

    def decide(self, accepted: Sequence[str], keys: Sequence[str]) -> None:
        """Accept the answers of the tests ``accepted``, and adopt the queries of ``keys`` as keys.

        Both hold tests' names, such as ``birds[opus-1]``.
        """
        steps = [(item, self._project.replace_key) for item in keys]
        steps += [(item, self._project.accept) for item in accepted]
        answers = [answer_named(item, self._run) for item, _ in steps]  # before anything is written
        for (item, step), answer in zip(steps, answers, strict=True):
            try:
                say(f"{item}: {step(answer)}")
            except InputError as error:
                raise InputError(f"{item}: {error}") from error
            self._needs_rescoring = True

    def go_through(self, items: Sequence[str]) -> None:
        """Have the user judge the answers of the tests ``items``, or else all undecided ones.

        With no terminal, only list them.
        """
        if items:
            answers = [answer_named(item, self._run) for item in items]
        else:
            answers, problems = wrong_answers(self._run, self._project.ordered)
            for problem in problems:
                say(problem)
            answers = list(filter(self._is_open, answers))
        if not answers:
            say("There is no wrong answer left to review.")
        elif sys.stdin.isatty() and sys.stdout.isatty():
            with contextlib.suppress(KeyboardInterrupt):
                self._ask(answers, is_chosen=bool(items))
        else:
            self._list(answers)

    def _is_open(self, answer: WrongAnswer) -> bool:
        try:
            is_decided = self._project.is_decided(answer)
        except InputError as error:
            if str(error) not in self._remarks:
                self._remarks.add(str(error))
                say(f"Left out, since {error}")
            is_decided = True
        self._needs_rescoring |= is_decided
        return not is_decided

    def _list(self, answers: Sequence[WrongAnswer]) -> None:
        for title, is_suspect in (("On suspect questions", True), ("Other wrong answers", False)):
            if own := [each for each in answers if each.is_suspect == is_suspect]:
                say(f"{title} ({len(own)}):")
                say("\n".join(f"  {line}" for each in own for line in in_short(each)) + "\n")
        command = ["pytest-okn", "review", str(self._run.folder)]
        say(
            "In a terminal, one key decides each. Or use --accept or --replace-key:\n"
            f"  {shlex.join([*command, '--accept', item_of(answers[0].result)])}"
        )

    def _ask(self, answers: Sequence[WrongAnswer], *, is_chosen: bool) -> None:
        width = min(shutil.get_terminal_size().columns, 120)
        in_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        screen = AnswerScreen(self._run.folder, width, in_colour=in_colour)
        for number, answer in enumerate(answers, 1):
            if is_chosen or self._is_open(answer):  # an earlier decision may have settled it
                key = self._project.record_of(answer).query
                lines = screen.lines(answer, key, f"{number} of {len(answers)}")
                print(redact("\n".join(["", *lines, "", _MENU])), flush=True)
                if not self._take_a_decision(answer):
                    return

    def _take_a_decision(self, answer: WrongAnswer) -> bool:
        """Read key presses until the user decides on the answer, skips it or quits.

        Carry out the decision, and return whether the review goes on.
        """
        project = self._project
        steps: dict[str, Callable[[WrongAnswer], str]]
        steps = {"a": project.accept, "k": project.replace_key, "w": project.reject}
        while (key := _read_key()) not in ("q", *_END_OF_INPUT):
            if key == "s":
                say("Skipped.")
                return True
            if key in steps:
                try:
                    say(steps[key](answer))
                    return True
                except InputError as error:
                    say(f"Nothing was changed, since {error}")
        return False

    def _rescoring(self) -> str:
        is_in_project = Path.cwd() == self._root
        run = self._run.folder if is_in_project else self._run.folder.resolve()
        words = ["pytest", f"--okn-rescore={run}"]
        for name, given in self._graphs.items():
            values = given if isinstance(given, list) else [given]
            is_moved = not is_in_project and name in ("data", "controls")
            words += [
                f"--okn-{name}={Path(v).resolve() if is_moved else v}" for v in map(str, values)
            ]
        move = "" if is_in_project else f"cd {shlex.quote(str(self._root))} && "
        return move + shlex.join(words)


def _project_of(run: SavedRun) -> Path:
    """Return the project folder that holds a run's records, or raise ``InputError``.

    The working directory and its parents are tried first, and then the run folder's parents.
    """
    here, files = Path.cwd(), run.manifest.plan.files
    for folder in (here, *here.parents, *run.folder.path.resolve().parents):
        if any((folder / file).exists() for file in files):
            return folder
    raise InputError(f"none of the run's records is under {here}. Run this in its project.")


def _read_key() -> str:
    """Return the next key that is pressed, in lower case."""
    terminal = sys.stdin.fileno()
    usual = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal, termios.TCSANOW)
        typed = os.read(terminal, 1).decode(errors="replace")
        if typed == "\x1b":  # an arrow key sends this, and then a letter such as A
            termios.tcflush(terminal, termios.TCIFLUSH)
        return typed.lower()
    finally:
        termios.tcsetattr(terminal, termios.TCSANOW, usual)
