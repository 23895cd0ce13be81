"""``pytest-okn calibrate``, from its arguments to its exit status."""

import argparse
import signal
import sys
from pathlib import Path

from pydantic import ValidationError

from pytest_okn.agents.models import resolve_model
from pytest_okn.kinds.prose.calibration.bases import Base
from pytest_okn.kinds.prose.calibration.bases import cleanest
from pytest_okn.kinds.prose.calibration.bases import read_checkers
from pytest_okn.kinds.prose.calibration.bases import references
from pytest_okn.kinds.prose.calibration.bases import results_for
from pytest_okn.kinds.prose.calibration.experiment import Experiment
from pytest_okn.kinds.prose.calibration.folder import CalibrationFolder
from pytest_okn.kinds.prose.calibration.folder import Stop
from pytest_okn.kinds.prose.calibration.offline import calibrate_offline
from pytest_okn.kinds.prose.calibration.report import sections
from pytest_okn.kinds.prose.calibration.report import write_report
from pytest_okn.kinds.prose.calibration.trials import Trial
from pytest_okn.kinds.prose.calls import ModelRole
from pytest_okn.kinds.prose.calls import SupportingModel
from pytest_okn.kinds.prose.grade import ProseResult
from pytest_okn.records.toml import explain
from pytest_okn.report.run import load_run
from pytest_okn.report.terminal import render_terminal
from pytest_okn.runs.folder import RunFolder
from pytest_okn.runs.options import Options
from pytest_okn.util.errors import InputError
from pytest_okn.util.processes import handling
from pytest_okn.util.processes import interrupts_deferred
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import printable

INTERRUPTED = 130
_FOR_MODELS = ("extractor", "judge", "editor", "from_run", "accept", "max_usd")


def calibrate(arguments: argparse.Namespace) -> int:
    """Measure how many defects, planted in clean prose, the checks and a judge catch.

    Print the report, and return the exit status.
    """
    if arguments.offline:
        return _offline(arguments)
    if not arguments.extractor:
        raise InputError("name a model with --extractor, or give --offline, which needs none.")
    bases, results = _bases(arguments)
    options = _options(arguments)
    extractor = _supporting_model("extractor", arguments.extractor, options)
    editor = _supporting_model("editor", arguments.editor or arguments.extractor, options)
    judge = _supporting_model("judge", arguments.judge, options) if arguments.judge else None
    if arguments.accept and not arguments.out:
        raise InputError("--accept needs the folder that holds the seed. Name it with --out.")
    path = arguments.out or RunFolder.new_under(Path("reports")).path
    folder = CalibrationFolder(path, options.max_usd)
    defects = bases[0].checker.domain.defects
    experiment = Experiment(bases, defects, editor, extractor, judge, folder)
    with RunFolder(path).claimed(), handling(signal.SIGTERM, signal.default_int_handler):
        folder.open(experiment.settings())
        experiment.accept(arguments.accept)
        return _conduct(experiment, results)


def _offline(arguments: argparse.Namespace) -> int:
    if given := [name for name in _FOR_MODELS if getattr(arguments, name) not in (None, [])]:
        option = given[0].replace("_", "-")
        raise InputError(f"--offline calls no model, so --{option} does nothing. Leave one out.")
    bases, _ = _bases(arguments)
    found = calibrate_offline(bases, bases[0].checker.domain.defects)
    report = sections(found)
    notes = ""
    if arguments.out:
        with RunFolder(arguments.out).claimed():
            CalibrationFolder(arguments.out).open({"--offline": "yes"})
            notes = write_report(found, report, arguments.out)
    print(render_terminal(report) + notes)
    return 0 if found.is_complete and not (found.missed or found.false_alarms) else 1


def _conduct(experiment: Experiment, results: list[ProseResult]) -> int:
    path, stopped, interrupted = experiment.folder.path, None, False
    texts = len(experiment.bases) * (1 + len(experiment.defects))
    print(f"Calibrating on {texts} texts, in {path}", file=sys.stderr)
    try:
        experiment.run(_show_progress)
    except Stop as stop:
        stopped = str(stop)
    except KeyboardInterrupt:
        stopped, interrupted = "it was interrupted", True
    with interrupts_deferred():
        found = experiment.findings(stopped)
        report = sections(found, results)
        print(redact(render_terminal(report)))
        notes = write_report(found, report, path)
    print(f"\nThe report is {path / 'SUMMARY.md'}{notes}")
    if not found.is_complete:
        print(f"To go on, run the same command with --out {path}")
    return INTERRUPTED if interrupted else int(not found.is_complete)


def _show_progress(trial: Trial) -> None:
    fired = trial.grade and (", ".join(sorted(trial.grade.failed_checks)) or "no check fired")
    print(printable(f"{trial.name}: {fired or trial.state}"), file=sys.stderr)


def _bases(arguments: argparse.Namespace) -> tuple[list[Base], list[ProseResult]]:
    checkers = read_checkers(arguments.corpus)
    bases, results = references(checkers), []
    if arguments.per_writer < 1:
        raise InputError("--per-writer must be 1 or more.")
    if arguments.from_run:
        run = load_run(arguments.from_run)
        bases += cleanest(checkers, run, arguments.per_writer)
        results = results_for(checkers, run)
    if not bases:
        raise InputError(
            f"no record in {arguments.corpus} has a clean text to seed. Give one a [reference], "
            "or name a run with --from-run."
        )
    return bases, results


def _options(arguments: argparse.Namespace) -> Options:
    given = {name: getattr(arguments, name) for name in ("profile", "timeout", "max_usd")}
    try:
        return Options(root=Path.cwd(), **{k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        raise InputError(f"--{explain(error).replace('max_usd', 'max-usd')}") from error


def _supporting_model(role: ModelRole, name: str, options: Options) -> SupportingModel:
    specs = options.load_profile().models
    try:
        model = resolve_model(name, specs)
    except InputError as error:
        raise InputError(str(error).replace("--okn-model", f"--{role}")) from error
    if options.max_usd and not (model.priced or model.may_report_cost):
        raise InputError(
            f"--max-usd cannot be kept: {name} has no known price. Give it a `price` under "
            "[models] in the profile."
        )
    return SupportingModel(role, model, options.timeout)
