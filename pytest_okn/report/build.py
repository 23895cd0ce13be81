"""Writing a run's reports."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from pytest_okn.core.episode import Spend
from pytest_okn.core.files import write_atomically
from pytest_okn.core.text import one_line
from pytest_okn.report.money import format_spend
from pytest_okn.report.plan import BASELINES_ARE_NOT_MODELS
from pytest_okn.report.run import Run
from pytest_okn.report.scores import Group
from pytest_okn.report.scores import grouped
from pytest_okn.report.scores import mean_score
from pytest_okn.runs.result import Result


def write_reports(runs: Sequence[Run], folder: Path) -> str:
    """Write ``SUMMARY.md`` into ``folder``, and return the short form for the terminal."""
    write_atomically(folder / "SUMMARY.md", f"# Summary\n\n{_summary(runs, 'github')}\n")
    return _summary(runs, "simple")


def _summary(runs: Sequence[Run], style: str) -> str:
    results = [result for run in runs for result in run.results]
    planned, errors = sum(run.planned for run in runs), sum(run.errors for run in runs)
    parts = [f"{len(results)} of {planned} planned episodes, {errors} of them errors."]
    if any(result.is_baseline for result in results):
        parts.append(BASELINES_ARE_NOT_MODELS)
    groups = grouped(results, Group.of)
    scores = [
        [
            group,
            *_scores(each, None),
            *_scores(each, "expand"),
            *_scores(each, "exact"),
            *_sums(each),
        ]
        for group, each in groups.items()
    ]
    header = ["model", "correct", "F1", "expand", "F1", "exact", "F1", "errors", "cost", "server"]
    parts.append(_table(header, scores, style))
    causes = Counter((Group.of(each), each.cause) for each in results if each.cause)
    if causes:
        rows = [[group, cause.id, cause.name, n] for (group, cause), n in causes.items()]
        parts.append(_table(["model", "control", "cause", "misses"], rows, style))
    return "\n\n".join(parts)


def _scores(results: list[Result], arm: str | None) -> tuple[str, str]:
    graded = [each for each in results if each.score is not None and arm in (None, each.arm)]
    mean = mean_score(graded)
    correct = sum(each.verdict == "correct" for each in graded)
    return ("-", "-") if mean is None else (f"{correct}/{len(graded)}", f"{mean:.2f}")


def _sums(results: list[Result]) -> tuple[int, str, str]:
    bound = "" if all(each.time_complete for each in results) else "≥ "
    return (
        sum(each.verdict == "error" for each in results),
        format_spend(Spend.total(each.spend for each in results)),
        f"{bound}{sum(each.server_s for each in results):.1f} s",
    )


def _table(header: list[str], rows: Sequence[Sequence[object]], style: str) -> str:
    cells = [[one_line(str(cell)).replace("|", "\\|") for cell in row] for row in rows]
    return tabulate(cells, header, tablefmt=style, disable_numparse=True)
