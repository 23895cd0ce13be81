"""Finding the controls that no record uses. A misnamed one would silently explain no miss."""

import os
from collections.abc import Iterable
from collections.abc import Iterator
from pathlib import Path

from pytest_okn.checks.findings import Finding
from pytest_okn.records.controls import ControlFinder
from pytest_okn.records.controls import nearest_controls
from pytest_okn.records.profile import Profile
from pytest_okn.records.reader import is_record
from pytest_okn.records.record import Record
from pytest_okn.util.errors import InputError
from pytest_okn.util.errors import suggest


def find_orphans(checked: Iterable[Path], profile: Profile, project: Path) -> dict[Path, Finding]:
    """Return a finding for each control (a deliberately wrong query) that no question uses.

    It looks in the folders of controls that serve the question files in ``checked``.
    """
    corpora = sorted({path.parent for path in checked})
    roots = set(filter(None, (profile.controls or nearest_controls(each) for each in corpora)))
    unclaimed = {path for root in roots for path in _rq_files(root) if _is_control(path)}
    owners: set[str] = set()
    finder = ControlFinder(profile.controls)
    # A control's record may not be among the checked, so look further while any is left.
    homes = [] if profile.controls else [root.parent for root in sorted(roots)]
    for folder in dict.fromkeys([*corpora, *profile.corpora, *homes, project]):
        for path in _rq_files(folder) if unclaimed else ():
            if not any(map(path.is_relative_to, roots)) or not _is_control(path):
                record = Record(path=path, corpus="", name=path.stem, summary="")
                owners.add(record.tier or record.name)
                unclaimed -= _claimed(record, finder, unclaimed)
    return {path: _finding(path, owners) for path in sorted(unclaimed)}


def _rq_files(top: Path) -> Iterator[Path]:
    for folder, below, names in os.walk(top):
        below[:] = [name for name in below if not name.startswith(".") and name != "site-packages"]
        yield from filter(is_record, (Path(folder, name) for name in names))


def _is_control(path: Path) -> bool:
    return path.suffix.lower() == ".rq"


def _claimed(record: Record, finder: ControlFinder, candidates: set[Path]) -> set[Path]:
    try:
        return {control.path for control in finder.controls_of(record)}
    except (InputError, OSError):  # the record's own item reports it
        return {path for path in candidates if _owner(path) in (record.name, record.tier)}


def _owner(control: Path) -> str:
    return control.stem.rpartition(".")[0]


def _finding(path: Path, owners: set[str]) -> Finding:
    owner = _owner(path)
    if owner in owners:
        remedy = f"Move it beside {owner}'s other controls, in the folder that mirrors the corpus."
    else:
        remedy = "Name it <tier or record name>.<ID>.rq."
        if (advice := suggest(owner or path.stem, owners)).startswith("Did you mean"):
            remedy += f" {advice}"
    return Finding(rule="orphan-control", problem="no record uses this control", remedy=remedy)
