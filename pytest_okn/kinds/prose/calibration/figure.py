"""The figure: what the checks caught, beside how far the judge moved."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pytest_okn.kinds.prose.calibration.rates import DefectRates
from pytest_okn.report import style
from pytest_okn.report.document import Figure

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure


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
