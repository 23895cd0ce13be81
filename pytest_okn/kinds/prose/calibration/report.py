"""A calibration's report: its tables, and the figure of what the checks and the judge caught."""

from collections import Counter
from collections.abc import Iterator
from collections.abc import Sequence
from pathlib import Path

from pytest_okn.core.episode import Spend
from pytest_okn.core.stored import Stored
from pytest_okn.kinds.prose.calibration.figure import defects_figure
from pytest_okn.kinds.prose.calibration.rates import DefectRates
from pytest_okn.kinds.prose.calibration.rates import judge_noise
from pytest_okn.kinds.prose.calibration.rates import rates_by_defect
from pytest_okn.kinds.prose.calibration.trials import Calibration
from pytest_okn.kinds.prose.calibration.trials import Trial
from pytest_okn.kinds.prose.grade import ProseResult
from pytest_okn.kinds.prose.sections import describe_correlation
from pytest_okn.kinds.prose.sections import describe_noise
from pytest_okn.kinds.prose.sections import extraction_blocks
from pytest_okn.kinds.prose.sections import writer_blocks
from pytest_okn.report.cells import show_fraction
from pytest_okn.report.cells import show_number
from pytest_okn.report.cells import show_spend
from pytest_okn.report.destination import drafting
from pytest_okn.report.destination import publish
from pytest_okn.report.document import Block
from pytest_okn.report.document import Code
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Items
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.figures import save_figure
from pytest_okn.report.markdown import render_markdown
from pytest_okn.util.files import write_atomically
from pytest_okn.util.secrets import redact
from pytest_okn.util.secrets import redact_json
from pytest_okn.util.text import counted


class Findings(Stored):
    """``findings.json``: what every figure of the report is computed from."""

    calibration: Calibration


def sections(found: Calibration, run_results: Sequence[ProseResult] = ()) -> list[Section]:
    """Return a calibration's report. ``run_results``, from ``--from-run``, rank the writers."""
    parts = {
        "Calibration": list(_overview(found)),
        "Defects": list(_defects(found)),
        "Clean texts": list(_clean(found)),
    }
    if found.is_offline:
        parts["What fired"] = [Code("\n".join(_violations(found.seeds)) or "nothing")]
    else:
        graded = [(each.name, each.grade) for each in found.trials if each.grade]
        parts["Extraction"] = extraction_blocks(graded)
        parts["Judge"] = list(_judge(found))
        nobody = Paragraph("There are no writers to rank. Name a run of theirs with --from-run.")
        parts["Writers in the run"] = writer_blocks(run_results) if run_results else [nobody]
    parts["Left out"] = list(_left_out(found))
    return [Section(title, blocks, in_terminal=True) for title, blocks in parts.items() if blocks]


def write_report(found: Calibration, report: Sequence[Section], folder: Path) -> str:
    """Write the findings, the summary and its figures. Return any lines for the user."""
    findings = Findings(calibration=found).model_dump_json(indent=1)
    write_atomically(folder / "findings.json", redact_json(findings))
    with drafting() as draft:
        write_atomically(draft / "SUMMARY.md", redact(render_markdown("Seeded defects", report)))
        for block in (block for section in report for block in section.blocks):
            if isinstance(block, Figure):
                save_figure(block, draft / "figures")
        return publish(draft, folder, "calibration")


def _source(found: Calibration) -> str:
    if found.is_offline:
        return "Offline: seeded into the typed objects, with no extractor and no judge"
    return ", ".join(f"{role}: {name}" for role, name in found.models.items())


def _overview(found: Calibration) -> Iterator[Block]:
    states = Counter(each.state for each in found.seeds)
    yield Paragraph(
        f"{counted(len(found.intended), 'defect')} in {counted(len(found.clean), 'clean text')}. "
        f"Seeds: {', '.join(f'{number} {state}' for state, number in states.items())}."
    )
    if found.is_offline:
        yield Paragraph(f"{_source(found)}.")
    else:
        costs = {role: found.spend.get(role, Spend.total([])) for role in found.models}
        rows = [[role, found.models[role], show_spend(cost)] for role, cost in costs.items()]
        yield ReportTable(["role", "model", "cost"], rows)
    if found.stopped:
        yield Paragraph(f"This report is partial: {found.stopped}.")


def _defects(found: Calibration) -> Iterator[Block]:
    rates, noise = rates_by_defect(found), judge_noise(found)
    header = ["defect", "intended check", "flagged", "by that check"]
    rows = [
        [each.defect, each.check, show_fraction(*each.flagged), show_fraction(*each.intended)]
        for each in rates
    ]
    if found.is_offline:
        header.append("located")
        rows = [[*row, show_fraction(*each.located)] for row, each in zip(rows, rates, strict=True)]
    elif "judge" in found.models:
        header += ["judge moved", "pairs", "noise", "beyond it"]
        rows = [[*row, *_movement(each, noise)] for row, each in zip(rows, rates, strict=True)]
    yield ReportTable(header, rows)
    yield Note(
        "A seed is flagged if a check fires that does not fire on its clean text. It is located "
        "if the intended check names the object that was broken. A dash means no data."
    )
    yield defects_figure(rates, noise, _source(found))


def _movement(rates: DefectRates, noise: float | None) -> list[str]:
    moved = rates.movement
    beyond = "-" if moved is None or noise is None else "yes" if abs(moved) > noise else "no"
    return [
        show_number(None if moved is None else round(moved, 2) + 0.0, "+.2f"),  # never -0.00
        show_number(len(rates.movements)),
        show_number(noise, ".2f"),
        beyond,
    ]


def _clean(found: Calibration) -> Iterator[Block]:
    if not (good := sum(bool(each.known_good and each.grade) for each in found.clean)):
        yield Paragraph("False alarms are undefined: no known-good text has been graded.")
        return
    yield Paragraph(f"False alarms: {len(found.false_alarms)}/{good} known-good texts.")
    if found.false_alarms:
        yield Code("\n".join(_violations(found.false_alarms)))


def _judge(found: Calibration) -> Iterator[Block]:
    if "judge" not in found.models:
        yield Paragraph("No judge was run. Name one with --judge.")
        return
    grades = [each.grade for each in found.trials if each.grade]
    yield Paragraph(describe_noise(grades))
    yield Paragraph(describe_correlation(grades, "clean and seeded texts"))
    if short := found.short_of_scores:
        yield Paragraph(f"The judge has not given all its scores for: {', '.join(short)}.")
    yield Note("The noise floor is a yardstick, not a test of significance.")


def _violations(trials: Sequence[Trial]) -> Iterator[str]:
    for trial in trials:
        if trial.grade:
            yield trial.name
            yield from (f"  {line}" for line in trial.grade.message.splitlines() or ["nothing"])


def _left_out(found: Calibration) -> Iterator[Block]:
    if lines := [f"{t.name} ({t.state}): {t.detail}" for t in found.trials if t.detail]:
        yield Items(lines)
    if any(each.state == "held" for each in found.seeds):
        yield Paragraph(
            "Read a held seed's diffs/NAME.diff. If it changes one thing only, run again with "
            "--accept NAME."
        )
