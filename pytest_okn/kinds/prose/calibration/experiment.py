"""Calibration with models: edit the prose, then review clean and seeded texts alike."""

import contextlib
import json
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from typing import Any

from pytest_okn.kinds.prose.calibration.bases import Base
from pytest_okn.kinds.prose.calibration.editor import SeededText
from pytest_okn.kinds.prose.calibration.editor import make_edit
from pytest_okn.kinds.prose.calibration.editor import saved_edit
from pytest_okn.kinds.prose.calibration.folder import CalibrationFolder
from pytest_okn.kinds.prose.calibration.folder import Stop
from pytest_okn.kinds.prose.calibration.trials import Calibration
from pytest_okn.kinds.prose.calibration.trials import Trial
from pytest_okn.kinds.prose.calls import NoReply
from pytest_okn.kinds.prose.calls import SupportingModel
from pytest_okn.kinds.prose.calls import spend_by_role
from pytest_okn.kinds.prose.domain import Defect
from pytest_okn.kinds.prose.extractor import Extraction
from pytest_okn.kinds.prose.judge import complete_scores
from pytest_okn.kinds.prose.review import Review
from pytest_okn.kinds.prose.review import grade_review
from pytest_okn.util.errors import EpisodeError
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import suggest
from pytest_okn.util.text import counted
from pytest_okn.util.text import digest


@dataclass
class Experiment:
    """A calibration with models, which seeds each defect into each text and reviews them all.

    Every call is saved in ``folder``, so a stopped experiment resumes without paying twice.
    """

    bases: Sequence[Base]
    defects: Sequence[Defect]
    editor: SupportingModel
    extractor: SupportingModel
    judge: SupportingModel | None
    folder: CalibrationFolder

    _errors: dict[str, str] = field(default_factory=dict)

    def settings(self) -> dict[str, str]:
        """Return the settings that shape a paid call, and so must not change on resuming.

        Checks and line budgets shape none, and are left out.
        """
        domain = self.bases[0].checker.domain
        return {
            **{
                each.role: json.dumps([each.model.identity, each.model.effort], sort_keys=True)
                for each in self._supporting_models
            },
            "schema": digest(domain.objects.model_json_schema()),
            "rubric": digest(domain.rubric),
            **{f"defect {each.name}": digest(each.instruction) for each in self.defects},
            **{
                f"text {each.name}": digest(each.prose, each.checker.record.assignment)
                for each in self.bases
            },
        }

    def accept(self, names: list[str]) -> None:
        """Allow the named edited texts to be graded, though they change more lines than allowed.

        Raise ``InputError`` for a name with no edit yet, since nobody can have read that edit.
        """
        made = [
            base.seed_name(defect)
            for base in self.bases
            for defect in self.defects
            if self._edit(base, defect)
        ]
        if unknown := [name for name in names if name not in made]:
            hint = suggest(unknown[0], made) if made else "Run without --accept first."
            raise InputError(f"--accept: {self.folder.path} has no seed {unknown[0]!r}. {hint}")
        self.folder.accept(names)

    def run(self, progress: Callable[[Trial], None]) -> None:
        """Make the calls that are missing. Raises ``Stop`` when no more may be made."""
        for base in self.bases:
            self.folder.write(f"texts/{base.name}.md", f"{base.prose}\n")
            with self._noting_errors(base.name):
                self._review(base.name, base, base.prose)
            progress(clean := self._clean(base))
            for defect in self.defects if clean.grade else ():  # a seed needs a clean grade
                with self._noting_errors(base.seed_name(defect)):
                    self._seed(base, defect)
                progress(self._seeded(base, defect))

    def findings(self, stopped: str | None) -> Calibration:
        """Return the results that the folder holds so far. No model is called."""
        return Calibration(
            intended={defect.name: defect.check.__name__ for defect in self.defects},
            models={each.role: each.model.name for each in self._supporting_models},
            clean=[self._clean(base) for base in self.bases],
            seeds=[self._seeded(base, defect) for base in self.bases for defect in self.defects],
            spend=spend_by_role(self.folder.calls),
            stopped=stopped,
        )

    @property
    def _supporting_models(self) -> list[SupportingModel]:
        return [each for each in (self.editor, self.extractor, self.judge) if each]

    @contextlib.contextmanager
    def _noting_errors(self, name: str) -> Iterator[None]:
        try:
            yield
        except EpisodeError as error:
            self._errors[name] = str(error)
        except OSError as error:
            raise Stop(f"cannot write to {self.folder.path}: {error.strerror}") from error

    def _seed(self, base: Base, defect: Defect) -> None:
        name = base.seed_name(defect)
        edit = make_edit(base, defect, self.editor, self.folder.ledger(name))
        self.folder.write(f"texts/{name}.md", f"{edit.after}\n")
        self.folder.write(f"diffs/{name}.diff", edit.diff(f"{base.name}.md", f"{name}.md"))
        if not self._gate(name, edit, defect):
            self._review(name, base, edit.after)

    def _review(self, name: str, base: Base, prose: str) -> None:
        ledger = self.folder.ledger(name)
        Extraction(base.checker, prose, ledger).complete(self.extractor)
        if self.judge:
            with contextlib.suppress(NoReply):  # it is in the ledger, and becomes a note
                complete_scores(base.checker, prose, self.judge, ledger)

    def _gate(self, name: str, edit: SeededText, defect: Defect) -> dict[str, Any]:
        """Return the ``state`` and ``detail`` that say why an edit is not graded, or ``{}``.

        An edit that changes nothing is "unchanged". One that changes more lines than ``defect``
        allows is "held" until the user accepts ``name``.
        """
        if not edit.changed_lines:
            return {"state": "unchanged", "detail": "the editor changed nothing"}
        if edit.changed_lines > defect.line_budget and name not in self.folder.accepted:
            changed = counted(edit.changed_lines, "line")
            return {
                "state": "held",
                "detail": f"{changed} changed, of {defect.line_budget} allowed",
            }
        return {}

    def _edit(self, base: Base, defect: Defect) -> SeededText | None:
        return saved_edit(base, self.folder.ledger(base.seed_name(defect)))

    def _clean(self, base: Base) -> Trial:
        outcome = self._outcome(base.name, base, base.prose)
        return Trial(name=base.name, known_good=base.known_good, **outcome)

    def _seeded(self, base: Base, defect: Defect) -> Trial:
        name = base.seed_name(defect)
        if edit := self._edit(base, defect):
            outcome = self._gate(name, edit, defect) or self._outcome(name, base, edit.after)
        else:
            outcome = self._unfinished(name)
        return Trial(name=name, base=base.name, defect=defect.name, **outcome)

    def _outcome(self, name: str, base: Base, prose: str) -> dict[str, Any]:
        ledger = self.folder.ledger(name)
        try:
            if not Extraction(base.checker, prose, ledger).is_complete:
                return self._unfinished(name)
            grade = grade_review(base.checker, prose, Review(calls=ledger.calls))
        except EpisodeError as error:
            return {"state": "error", "detail": str(error)}
        return {"state": "graded", "grade": grade}

    def _unfinished(self, name: str) -> dict[str, Any]:
        error = self._errors.get(name)
        return {"state": "error", "detail": error} if error else {"state": "not run"}
