"""Calibration with no model: the defects go straight into the typed objects."""

from collections.abc import Sequence

from pytest_okn.kinds.prose.calibration.bases import Base
from pytest_okn.kinds.prose.calibration.trials import Calibration
from pytest_okn.kinds.prose.calibration.trials import Trial
from pytest_okn.kinds.prose.domain import Defect
from pytest_okn.kinds.prose.domain import Extracted
from pytest_okn.kinds.prose.domain import name_of
from pytest_okn.kinds.prose.grade import grade_readings
from pytest_okn.kinds.prose.loading import blame
from pytest_okn.util.errors import InputError


def calibrate_offline(bases: Sequence[Base], defects: Sequence[Defect]) -> Calibration:
    """Seed each defect into each record's reference objects, and return what the checks find."""
    found = Calibration({defect.name: defect.check.__name__ for defect in defects})
    for base in bases:
        grade = grade_readings([base.checker.check(base.checker.reference_objects())])
        found.clean.append(Trial(name=base.name, state="graded", grade=grade, known_good=True))
        found.seeds += [_seed(base, defect) for defect in defects]
    return found


def _seed(base: Base, defect: Defect) -> Trial:
    checker, source = base.checker, base.checker.record.checks
    trial = Trial(name=base.seed_name(defect), state="graded", base=base.name, defect=defect.name)
    if defect.seed is None:
        detail = "the defect has no seed function, which --offline needs"
        return trial.model_copy(update={"state": "not run", "detail": detail})
    objects = checker.reference_objects()
    try:
        target = defect.seed(objects, checker.packet())
        if not isinstance(target, Extracted | str):
            raise TypeError(f"it must return the object that it broke, not {target!r}")
    except Exception as error:
        raise InputError(f"the seed {trial.name} raised {blame(error, source)}.") from error
    grade = grade_readings([checker.check(objects)])
    return trial.model_copy(update={"grade": grade, "target": name_of(target)})
