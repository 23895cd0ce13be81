"""A calibration's report: its tables, and the figure of what the checks and the judge caught."""

from collections import Counter
from collections.abc import Iterator
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING
from typing import NamedTuple

from pytest_okn.core.episode import Spend
from pytest_okn.core.stored import Stored
from pytest_okn.kinds.prose.calibration.trials import Calibration
from pytest_okn.kinds.prose.calibration.trials import Trial
from pytest_okn.kinds.prose.grade import ProseResult
from pytest_okn.kinds.prose.sections import describe_correlation
from pytest_okn.kinds.prose.sections import describe_noise
from pytest_okn.kinds.prose.sections import extraction_blocks
from pytest_okn.kinds.prose.sections import noise_floor
from pytest_okn.kinds.prose.sections import writer_blocks
from pytest_okn.report import style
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

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure


class Rate(NamedTuple):
    hits: int
    total: int

    def __str__(self) -> str:
        return show_fraction(self.hits, self.total)


@dataclass(frozen=True)
class DefectRates:
    """How often the checks caught one defect, and how far it moved the judge's score."""

    defect: str
    check: str
    flagged: Rate
    intended: Rate  # of the pairs whose clean text does not fire that check already
    located: Rate  # of the pairs whose broken object is known
    movements: list[float]

    @property
    def movement(self) -> float | None:
        """The mean change in the judge's score from clean to seeded text, or None if unjudged."""
        return fmean(self.movements) if self.movements else None


def rates_by_defect(found: Calibration) -> list[DefectRates]:
    return [_rates(found, defect, check) for defect, check in found.intended.items()]


def judge_noise(found: Calibration) -> float | None:
    """Return the pooled standard deviation of the judge's repeated scores for one text."""
    return noise_floor([each.grade for each in found.trials if each.grade])


def _rates(found: Calibration, defect: str, check: str) -> DefectRates:
    pairs = found.pairs(defect)
    testable = [pair for pair in pairs if check not in pair.clean.failed_checks]
    return DefectRates(
        defect,
        check,
        flagged=_rate([pair.flagged for pair in pairs]),
        intended=_rate([check in pair.seeded.failed_checks for pair in testable]),
        located=_rate([pair.located_by(check) for pair in pairs if pair.target is not None]),
        movements=[pair.movement for pair in pairs if pair.movement is not None],
    )


def _rate(outcomes: list[bool]) -> Rate:
    return Rate(sum(outcomes), len(outcomes))


class Findings(Stored):
    """``findings.json``: what every figure of the report is computed from."""

    calibration: Calibration


def sections(found: Calibration, run_results: Sequence[ProseResult] = ()) -> list[Section]:
    """Return the sections of a calibration's report.

    ``run_results``, from ``--from-run``, are used to rank the models that wrote that run's texts.
    """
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
        show_number(moved, "+z.2f"),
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


def defects_figure(rates: Sequence[DefectRates], noise: float | None, source: str) -> Figure:
    """Return the chart of each defect's detection rate, beside the change in the judge's score.

    ``source`` is drawn into the figure, so that a copy still says whose numbers they are.
    """
    is_judged = any(each.movements for each in rates)

    def draw(figure: "matplotlib.figure.Figure") -> None:
        panels = figure.subplots(1, 1 + is_judged, sharey=True, squeeze=False)[0]
        _draw_checks(panels[0], rates)
        if is_judged:
            _draw_judge(panels[1], rates, noise)
        figure.suptitle(style.label(source, 110), fontsize=8)
        figure.legend(loc="outside lower center", ncols=5)

    caption = "For each defect, the share of seeded texts that the checks flagged."
    if is_judged:
        caption += " Beside it, the judge's score for each, less its score for the clean text."
    return Figure("calibration", caption, draw, (7.5, 1.4 + 0.34 * len(rates)))


def _draw_checks(axes: "matplotlib.axes.Axes", rates: Sequence[DefectRates]) -> None:
    series = (
        ("any check", [each.flagged for each in rates], -0.19, style.SKY),
        ("intended check", [each.intended for each in rates], 0.19, style.BLUE),
    )
    for name, shares, offset, colour in series:
        rows = [row + offset for row in range(len(rates))]
        widths = [100 * each.hits / (each.total or 1) for each in shares]
        bars = axes.barh(rows, widths, 0.36, color=colour, label=name)
        labels = [str(each) if each.total else "no data" for each in shares]
        axes.bar_label(bars, labels, padding=2, fontsize=6.5)
    axes.set_yticks(range(len(rates)), [style.label(each.defect, 30) for each in rates])
    axes.set(xlim=(0, 114), xticks=range(0, 101, 25), ylim=(len(rates) - 0.5, -0.5))
    axes.set(title="Relation checks", xlabel="seeded texts flagged (%)")


def _draw_judge(
    axes: "matplotlib.axes.Axes", rates: Sequence[DefectRates], noise: float | None
) -> None:
    if noise is not None:
        axes.axvspan(-noise, noise, color=style.PALE, label=f"noise floor (±{noise:.2f})")
    axes.axvline(0, color=style.GREY, linewidth=0.8)
    pairs = [(moved, row) for row, each in enumerate(rates) for moved in each.movements]
    means = [(each.movement, row) for row, each in enumerate(rates) if each.movements]
    axes.plot(*zip(*means, strict=True), "D", color=style.VERMILION, label="mean")
    axes.plot(*zip(*pairs, strict=True), "|", color=style.INK, markersize=8, label="one pair")
    axes.grid(axis="y")
    axes.set(title="Judge", xlabel="change in score from the clean text (points)")
