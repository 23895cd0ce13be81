"""What was run, how, and on whose data."""

from collections import Counter
from collections.abc import Iterable

from pytest_okn import data
from pytest_okn.graph.connect import EMBEDDED
from pytest_okn.report.cells import NOTHING
from pytest_okn.report.cells import TableCell
from pytest_okn.report.cells import named
from pytest_okn.report.cells import one_for_each
from pytest_okn.report.cells import optional
from pytest_okn.report.cells import show_number
from pytest_okn.report.document import Block
from pytest_okn.report.document import Code
from pytest_okn.report.document import Items
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.run import RunInfo
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.study import Study
from pytest_okn.report.summary.lead import MOST_NOTES
from pytest_okn.report.summary.lead import notes_of
from pytest_okn.report.wording import ERRORS
from pytest_okn.report.wording import capped
from pytest_okn.report.wording import full_name_of
from pytest_okn.util.groups import grouped
from pytest_okn.util.secrets import redact
from pytest_okn.util.text import counted
from pytest_okn.util.text import one_line


def methods(study: Study) -> list[Section]:
    """Return the sections that list the models and each run's settings."""
    runs = [_settings(run.info) for run in study.runs]
    names: list[str] = [TableCell.of("value", values={"": "run 1"})]
    if len(runs) > 1:
        names = [f"run {n}: {run.folder.resolve().name}" for n, run in enumerate(study.runs, 1)]
    header = ["setting", *one_for_each("run", "value", names)]
    rows = [
        [name, *(run[name] or NOTHING for run in runs)]
        for name in runs[0]
        if any(run[name] for run in runs)
    ]
    blocks: list[Block] = [ReportTable(header, rows)]
    for number, run in enumerate(study.runs, 1):
        if run.info.gate:
            of_run = f" of run {number}" if len(runs) > 1 else ""
            blocks += [Note(f"The gate{of_run}:"), Code(redact("\n".join(run.info.gate)))]
    if len(notes := notes_of(study)) > MOST_NOTES:
        blocks += [Paragraph("Notes on the grades:"), Items(notes)]
    models = [Section("Models", [_models(study)])] if study.results else []
    return [*models, Section("Methods", blocks)]


def data_and_credits(study: Study) -> list[Section]:
    """Return the section that names the graphs, and credits the embedded data if it was used."""
    endpoints = [run.info.manifest.settings.endpoint for run in study.runs]
    is_embedded = any(endpoint.startswith(EMBEDDED) for endpoint in endpoints)
    notice = [Paragraph(line) for line in data.NOTICE.splitlines() if is_embedded]
    blocks = [Paragraph(f"Graphs: {_distinct(endpoints, '; ')}."), *notice]
    return [Section("Data and credits", blocks, in_terminal=is_embedded, brief=notice)]


def errors(study: Study) -> list[Section]:
    """Return the section that counts the episodes that ended in an error, by model and message."""
    failed = (result for result in study.results if result.verdict == "error")
    counts = Counter((full_name_of(ModelGroup.of(r)), one_line(r.message)) for r in failed)
    if not counts:
        return []
    rows = [[model, show_number(n), message] for (model, message), n in counts.most_common()]
    note = Note("An error is the run's own trouble. It has no grade, and counts as 0.")
    table = ReportTable(["model", "episodes", "error"], rows, filters=ERRORS.filters)
    return [Section("Errors", [note, *capped(table, "episodes.csv")])]


def _models(study: Study) -> ReportTable:
    rows = []
    for name, results in grouped(study.results, lambda result: result.model).items():
        baseline = results[0].is_baseline
        rows.append(
            [
                named(name, model=name),
                "no model"
                if baseline
                else _distinct(r.resolved_model for r in results) or "not reported",
                NOTHING if baseline else _distinct(r.effort for r in results) or "default",
                _distinct(result.agent_version for result in results) or NOTHING,
                show_number(len(results)),
            ]
        )
    header = ["model", "resolved as", optional("effort"), optional("agent version"), "episodes"]
    return ReportTable(header, rows)


def _settings(info: RunInfo) -> dict[str, str | None]:
    manifest, settings = info.manifest, info.manifest.settings
    corpora = _distinct(episode.corpus for episode in manifest.plan.episodes)
    budgets = [
        settings.budget_server_s and f"{settings.budget_server_s:g} s of server time",
        settings.budget_usd and f"${settings.budget_usd:g}",
    ]
    return {
        "started": manifest.started,
        "rescored": manifest.rescored,
        "build": settings.label,
        "corpus": f"{corpora} ({counted(len(manifest.plan.questions), 'question')})",
        "corpus hash": manifest.plan.corpus_hash,
        "attempts": str(settings.repeat),
        "toolsets": "; ".join(_toolset(name, spec) for name, spec in settings.toolsets.items()),
        "graph hint": ", ".join(settings.kg_hints),
        "deadline": f"{settings.deadline_s:g} s",
        "live budget": _distinct(budget or None for budget in budgets),
        "endpoint": settings.endpoint,
        "tools": settings.server or "built in",
        "keys": settings.keys,
        "extractor": settings.extractor,
        "judge": settings.judge,
        "versions": ", ".join(f"{name} {number}" for name, number in manifest.versions.items()),
    }


def _toolset(name: str, spec: dict[str, object]) -> str:
    details = ", ".join(f"{part} {value}" for part, value in spec.items() if value)
    return f"{name} ({details})" if details else name


def _distinct(values: Iterable[str | None], separator: str = ", ") -> str:
    return separator.join(dict.fromkeys(filter(None, values)))
