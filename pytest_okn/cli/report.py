"""Write the tables, figures and page of a run again, or merge several runs into one report."""

import argparse
from pathlib import Path

from pytest_okn.report.destination import make_room
from pytest_okn.report.run import Run
from pytest_okn.report.run import load_run
from pytest_okn.runs.folder import RunFolder
from pytest_okn.util.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", type=Path, metavar="RUN", help="a run folder, or its report.json"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="where to write (default: the run's own folder; for several, a new one in reports/)",
    )


def run(arguments: argparse.Namespace) -> int:
    from pytest_okn.report.build import Report
    from pytest_okn.report.study import Study

    study = Study.of([load_run(path) for path in arguments.runs])
    folder = _destination(arguments.out, _own_folder(arguments.runs, study.runs[0]))
    report = Report(study, folder)
    print(f"{report.write()}\n\nReport: {printable(str(folder))}")
    return 1 if report.problems else 0


def _own_folder(paths: list[Path], run: Run) -> Path | None:
    """Return the run's folder if ``paths`` names just that folder or its ``report.json``.

    A report under another name may lie anywhere, even in another run's folder.
    """
    is_own = len(paths) == 1 and paths[0] in (run.folder, RunFolder(run.folder).report_path)
    return run.folder if is_own else None


def _destination(out: Path | None, own: Path | None) -> Path:
    if out is None:
        return own or RunFolder.new_under(Path("reports")).path
    if own and out.resolve() == own.resolve():
        return out
    make_room(out, "report")
    return out
