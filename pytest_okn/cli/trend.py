"""Show runs in order of time: scores, cost and faults by night, and what changed when."""

import argparse
import sys
from pathlib import Path

from pytest_okn.report.destination import make_room
from pytest_okn.report.run import load_run
from pytest_okn.runs.folder import RunFolder
from pytest_okn.util.errors import InputError
from pytest_okn.util.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="a run folder, its report.json, or a folder of runs",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("reports/trend"),
        metavar="DIR",
        help="where to write (default: reports/trend)",
    )


def run(arguments: argparse.Namespace) -> int:
    from pytest_okn.report.trend import write_trend

    out: Path = arguments.out
    runs = [load_run(path) for given in arguments.runs for path in _runs_at(given)]
    if not runs:
        raise InputError("no run was named. A run's folder has a report.json.")
    make_room(out, "trend")
    print(f"{write_trend(runs, out)}\n\nTrend: {printable(str(out / 'index.html'))}")
    return 0


def _runs_at(path: Path) -> list[Path]:
    """Return the run at ``path``, or the runs inside it.

    A trend or a merged report is left out, since ``reports/*`` names those too.
    """
    folder = RunFolder(path)
    if folder.report_path.exists() or folder.manifest_path.exists():
        return [path]
    if (path / "index.html").exists():
        print(f"Left out {printable(str(path))}: it holds a report, but no run.", file=sys.stderr)
        return []
    return sorted(path.glob(f"*/{folder.report_path.name}")) or [path]
