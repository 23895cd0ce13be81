"""How far the scores can be trusted, and which differences are real."""

import itertools
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING
from typing import NamedTuple

from pytest_okn.kinds.table import kind_named
from pytest_okn.report import style
from pytest_okn.report.document import Block
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Note
from pytest_okn.report.document import Section
from pytest_okn.report.document import Table
from pytest_okn.report.scores import Group
from pytest_okn.report.scores import ranked
from pytest_okn.report.statistics import Clusters
from pytest_okn.report.statistics import Difference
from pytest_okn.report.statistics import Interval
from pytest_okn.report.statistics import clustered
from pytest_okn.report.statistics import mean_interval
from pytest_okn.report.statistics import paired_difference
from pytest_okn.report.wording import NOTHING
from pytest_okn.report.wording import figure_name
from pytest_okn.report.wording import graded
from pytest_okn.report.wording import listed
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import score_name
from pytest_okn.report.wording import short_names
from pytest_okn.report.wording import show_interval
from pytest_okn.report.wording import show_score
from pytest_okn.report.wording import titled
from pytest_okn.runs.result import Result

if TYPE_CHECKING:
    import matplotlib.figure

_FEWEST_CLUSTERS = 6  # with fewer, a two-sided sign-flip test cannot reach 0.05


class _Estimate(NamedTuple):
    mean: float
    interval: Interval | None

    @classmethod
    def of(cls, clusters: Clusters) -> "_Estimate":
        means = [mean for questions in clusters.values() for mean in questions.values()]
        return cls(sum(means) / len(means), mean_interval(clusters))

    def cells(self) -> list[str]:
        interval = show_interval(self.interval) if self.interval else "none: one cluster"
        return [show_score(self.mean), interval]


def uncertainty(kind: str, results: Sequence[Result]) -> list[Section]:
    groups = ranked(graded(results))
    if not groups:
        return []
    scores = {group: clustered(each) for group, each in groups.items()}
    names = short_names(groups)
    estimates = {names[group]: _Estimate.of(clusters) for group, clusters in scores.items()}
    header = ["model", "clusters", "questions", "attempts", score_name(kind), "95% interval"]
    has_partial_scores = kind_named(kind).partial_score is not None
    rows = []
    for group, each in groups.items():
        sizes = (len(scores[group]), sum(map(len, scores[group].values())), len(each))
        rows.append([name_of(group), *map(str, sizes), *estimates[names[group]].cells()])
        if has_partial_scores:  # elsewhere the score is the share correct
            rows[-1] += _Estimate.of(clustered(each, lambda r: r.verdict == "correct")).cells()
    blocks: list[Block] = [
        Table(header + ["share correct", "its interval"] * has_partial_scores, rows),
        Note(
            "A cluster is a tier (one term, asked in two ways), or a question that has none. An "
            "interval says what other questions like these might score, so it narrows with more "
            "clusters, hardly with more attempts."
        ),
    ]
    if len(groups) > 1 and any(estimate.interval for estimate in estimates.values()):
        caption = f"Each model's {score_name(kind)}, with its 95% interval."
        draw = partial(_draw, estimates, score_name(kind))
        blocks.append(
            Figure(figure_name("scores", kind), caption, draw, (7.0, 0.6 + 0.26 * len(groups)))
        )
    return [Section(titled("Uncertainty", kind), blocks), *_differences(kind, scores)]


def separation(results: Sequence[Result]) -> str | None:
    """In a sentence or two, whether the ranking is more than chance."""
    scores = {group: clustered(each) for group, each in ranked(graded(results)).items()}
    if not (pairs := [pair for pair in _pairs(scores) if pair.difference]):
        return None
    apart = [pair for pair in pairs if pair.separates]
    if not apart:
        most = max(pair.difference.clusters for pair in pairs if pair.difference)
        text = f"The data cannot separate {'the two' if len(pairs) == 1 else 'any two of them'}"
        if most < _FEWEST_CLUSTERS:
            return f"{text}: that takes {_FEWEST_CLUSTERS} independent questions, not {most}."
        return f"{text}: the order may be chance."
    names, best = short_names(scores), next(iter(scores))
    rivals = {
        pair.second if pair.first == best else pair.first: pair.separates and pair.first == best
        for pair in pairs
        if best in pair[:2]
    }
    behind = listed([names[group] for group, is_behind in rivals.items() if is_behind], 3)
    level = listed([names[group] for group, is_behind in rivals.items() if not is_behind])
    sentences = []
    if behind:
        but = f", but not of {level}" if level else ""
        sentences.append(f"The data put {names[best]} ahead of {behind}{but}.")
    elif level:
        sentences.append(f"The data do not put {names[best]} ahead of {level}.")
    if len(pairs) > len(rivals):
        subject = "They" if sentences else "The data"
        which = f"{len(apart)} of the {len(pairs)} pairs" if apart != pairs else "every pair"
        sentences.append(f"{subject} separate {which}.")
    return " ".join(sentences)


class _Pair(NamedTuple):
    first: Group  # the better, on the questions that they share
    second: Group
    difference: Difference | None

    @property
    def separates(self) -> bool:
        return self.difference is not None and self.difference.separates


def _pairs(scores: Mapping[Group, Clusters]) -> Iterator[_Pair]:
    """Those that differ in model or in condition, but not in both."""
    for first, second in itertools.combinations(scores, 2):
        if first.model != second.model and first.condition != second.condition:
            continue
        difference = paired_difference(scores[first], scores[second])
        if difference and difference.mean < 0:
            first, second = second, first
            difference = paired_difference(scores[first], scores[second])
        yield _Pair(first, second, difference)


def _differences(kind: str, scores: Mapping[Group, Clusters]) -> Iterator[Section]:
    names = short_names(scores)
    rows = [[names[a], names[b], *_cells(difference)] for a, b, difference in _pairs(scores)]
    if rows:
        gap = f"{score_name(kind).removeprefix('mean ')} difference"
        header = ["first", "second", gap, "95% interval", "p", "clusters", "the data"]
        note = Note(
            f"The first's {score_name(kind)} less the second's, on the questions that both "
            "answered. p is from a two-sided sign-flip test on clusters, and is not corrected for "
            "the number of pairs. The data separate two only if p is at most 0.05 and the interval "
            "leaves out 0. That they cannot does not make the two equal."
        )
        yield Section(titled("Paired differences", kind), [Table(header, rows), note])


def _cells(difference: Difference | None) -> list[str]:
    if difference is None:
        return [NOTHING, NOTHING, NOTHING, "0", "share no question"]
    if difference.separates:
        verdict = "separate them"
    else:
        verdict = "cannot separate them"
        verdict += ": too few clusters" * (difference.clusters < _FEWEST_CLUSTERS)
    return [
        f"{abs(difference.mean):+.2f}",
        show_interval(difference.interval, "+"),
        f"{difference.p:.3f}" if difference.p >= 0.001 else "≤ 0.001",
        str(difference.clusters),
        verdict,
    ]


def _draw(
    estimates: Mapping[str, _Estimate], score: str, figure: "matplotlib.figure.Figure"
) -> None:
    axes = figure.subplots()
    for row, (mean, interval) in enumerate(estimates.values()):
        colour, marker, _ = style.series(row)
        if interval:
            axes.plot(interval, (row, row), color=colour, marker="|", clip_on=False)
        axes.plot(mean, row, color=colour, marker=marker, markersize=6, clip_on=False)
    axes.set_yticks(range(len(estimates)), [style.label(name) for name in estimates])
    axes.set(xlim=(0, 1), ylim=(len(estimates) - 0.4, -0.6), xlabel=f"{score}, with 95% interval")
    axes.tick_params(axis="y", length=0, pad=7)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
