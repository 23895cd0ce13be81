"""A calibration's folder: its settings, and each paid call as soon as it ends."""

from collections import Counter
from pathlib import Path

from pytest_okn.core.episode import Spend
from pytest_okn.core.stored import Stored
from pytest_okn.kinds.prose.calls import Ledger
from pytest_okn.kinds.prose.calls import ReviewCall
from pytest_okn.report.cells import show_spend
from pytest_okn.report.destination import beside
from pytest_okn.runs.folder import RunFolder
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import write_atomically
from pytest_okn.util.secrets import redact
from pytest_okn.util.secrets import redact_json
from pytest_okn.util.text import one_line

MOST_FAILURES = 5  # in a row, for one role


class Stop(Exception):
    """No further call may be made. The message says why."""


class CalibrationSettings(Stored):
    """``calibration.json``: all that shapes a paid call, by name."""

    settings: dict[str, str]
    accepted: list[str] = []


class Calls(Stored):
    """A file under ``calls/``: the model calls made about one text."""

    calls: list[ReviewCall]


class CalibrationFolder:
    """Saves a calibration's calls, and stops it at the spend cap or after repeated failures."""

    def __init__(self, path: Path, max_usd: float | None = None) -> None:
        self.path = path
        self.accepted: list[str] = []
        self._settings: dict[str, str] = {}
        self._max_usd = max_usd
        self._ledgers: dict[str, Ledger] = {}
        self._failures: Counter[str] = Counter()
        self._stopped: str | None = None

    def open(self, settings: dict[str, str]) -> None:
        """Start a calibration in this folder, or resume one that has the same settings."""
        self._settings = settings = {name: redact(value) for name, value in settings.items()}
        if (self.path / "calibration.json").exists():
            saved = CalibrationSettings.load(self.path / "calibration.json")
            self._refuse_changes(saved.settings)
            self.accepted = saved.accepted
        elif not RunFolder(self.path).is_empty:
            raise InputError(f"{self.path} holds other files. Give --out a new folder.")
        for file in sorted(self.path.glob("calls/[!.]*.json")):
            self._ledgers[file.stem] = _SavedLedger(self, file.stem, Calls.load(file).calls)
        self.accept([])

    def accept(self, names: list[str]) -> None:
        """Record in ``calibration.json`` that the user approved these edited texts for grading."""
        self.accepted = sorted({*self.accepted, *names})
        saved = CalibrationSettings(settings=self._settings, accepted=self.accepted)
        self.save("calibration.json", saved)

    def write(self, name: str, text: str) -> None:
        """Write a text for people to read, beside any file of that name with other content.

        The text comes from saved calls and never varies, so a file that differs was edited by the
        user.
        """
        path, data = self.path / name, redact(text).encode()
        while path.exists() and path.read_bytes() != data:
            path = beside(path)
        write_atomically(path, data)

    def save(self, name: str, content: Stored) -> None:
        write_atomically(self.path / name, redact_json(content.model_dump_json(indent=1)))

    def ledger(self, name: str) -> Ledger:
        """Return the ledger of the named text, which saves each call as it is added."""
        return self._ledgers.setdefault(name, _SavedLedger(self, name, []))

    @property
    def calls(self) -> list[ReviewCall]:
        return [call for ledger in self._ledgers.values() for call in ledger.calls]

    def authorise(self) -> None:
        """Raise ``Stop`` if no further call may be made."""
        if self._stopped:
            raise Stop(self._stopped)
        spent = Spend.total(call.spend for call in self.calls)
        if self._max_usd and (spent.usd or 0) >= self._max_usd:
            raise Stop(f"{show_spend(spent)} is spent, and --max-usd is {self._max_usd:g}")

    def count(self, call: ReviewCall) -> None:
        """Note a call's outcome. Repeated failures, or no cost under a cap, stop later calls."""
        if call.failure:
            self._failures[call.role] += 1
            if self._failures[call.role] >= MOST_FAILURES:
                last = one_line(call.failure)
                self._stopped = f"the {call.role} failed {MOST_FAILURES} times in a row: {last}"
            return
        self._failures[call.role] = 0
        if self._max_usd and not (call.spend.complete or call.spend.usd):
            self._stopped = f"the {call.role} reports no cost, so --max-usd cannot be kept"

    def _refuse_changes(self, before: dict[str, str]) -> None:
        now = self._settings
        if changed := [name for name in before | now if before.get(name) != now.get(name)]:
            raise InputError(
                f"{self.path} holds a calibration with other settings. These differ: "
                f"{one_line(', '.join(changed))}. Restore them, or give --out a new folder."
            )


class _SavedLedger(Ledger):
    def __init__(self, folder: CalibrationFolder, name: str, calls: list[ReviewCall]) -> None:
        super().__init__(calls)
        self._folder = folder
        self._file = f"calls/{name}.json"

    def authorise(self) -> None:
        self._folder.authorise()

    def add(self, call: ReviewCall) -> None:
        # Go on from what the file holds, secrets redacted, as a later sitting would.
        super().add(ReviewCall.model_validate_json(redact_json(call.model_dump_json())))
        self._folder.save(self._file, Calls(calls=self.calls))
        self._folder.count(call)
