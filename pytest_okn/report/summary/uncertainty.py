"""How far the scores can be trusted, and which differences are real."""

from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING
from typing import NamedTuple

from pytest_okn.core.kinds import kind_named
from pytest_okn.report import style
from pytest_okn.report.cells import NOTHING
from pytest_okn.report.cells import show_interval
from pytest_okn.report.cells import show_number
from pytest_okn.report.cells import show_p
from pytest_okn.report.cells import show_range
from pytest_okn.report.cells import show_score
from pytest_okn.report.document import Block
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Note
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.pairs import ModelPair
from pytest_okn.report.pairs import compare_costs
from pytest_okn.report.pairs import compare_pairs
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import count_errors
from pytest_okn.report.scores import mean_score
from pytest_okn.report.scores import ranked
from pytest_okn.report.scores import score_range
from pytest_okn.report.statistics import ROUNDING
from pytest_okn.report.statistics import Clusters
from pytest_okn.report.statistics import Interval
from pytest_okn.report.statistics import clustered
from pytest_okn.report.statistics import fewest_clusters
from pytest_okn.report.statistics import is_significant
from pytest_okn.report.statistics import mean_interval
from pytest_okn.report.summary.budgets import DOLLARS
from pytest_okn.report.wording import ERROR_RANGE
from pytest_okn.report.wording import capped
from pytest_okn.report.wording import figure_name
from pytest_okn.report.wording import graded
from pytest_okn.report.wording import listed
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import score_name
from pytest_okn.report.wording import short_names
from pytest_okn.report.wording import titled
from pytest_okn.report.wording import with_error_ranges
from pytest_okn.runs.result import Result

if TYPE_CHECKING:
    import matplotlib.figure


_ONE_CLUSTER = "none: one cluster"


class _Estimate(NamedTuple):
    mean: float
    interval: Interval | None
    at_best: float | None = None  # the mean with errors as 1, if there are any

    @classmethod
    def of(cls, clusters: Clusters, at_best: float | None = None) -> "_Estimate":
        means = [mean for questions in clusters.values() for mean in questions.values()]
        return cls(sum(means) / len(means), mean_interval(clusters), at_best)

    def cells(self) -> list[str]:
        interval = show_interval(self.interval)
        return [show_score(self.mean), interval.worded(interval if self.interval else _ONE_CLUSTER)]


def uncertainty(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the sections with each model's 95% interval, and the paired tests between models."""
    groups = _with_a_grade(results)
    if not groups:
        return []
    scores = {group: clustered(each) for group, each in groups.items()}
    names = short_names(groups)
    estimates: dict[str, _Estimate] = {
        names[g]: _Estimate.of(scores[g], score_range(each)[1] if count_errors(each) else None)
        for g, each in groups.items()
    }
    header = ["model", "clusters", "questions", "attempts", score_name(kind), "95% interval"]
    has_partial_scores = kind_named(kind).partial_score is not None
    rows = []
    for group, each in groups.items():
        sizes = (len(scores[group]), sum(map(len, scores[group].values())), len(each))
        rows.append([name_of(group), *map(show_number, sizes), *estimates[names[group]].cells()])
        if has_partial_scores:  # elsewhere the score is the share correct
            rows[-1] += _Estimate.of(clustered(each, lambda r: r.verdict == "correct")).cells()
    header += ["share correct", "its interval"] * has_partial_scores
    blocks: list[Block] = [
        with_error_ranges(ReportTable(header, rows), groups.values()),
        Note(
            "A cluster is a tier (one term, asked in two ways), or a question that has none. An "
            "interval says what other questions like these might score, so it narrows with more "
            "clusters, hardly with more attempts."
        ),
    ]
    if len(groups) > 1 and any(estimate.interval for estimate in estimates.values()):
        caption = f"Each model's {score_name(kind)}, with its 95% interval."
        if any(estimate.at_best for estimate in estimates.values()):
            caption += " Errors count as 0; a hollow mark is the score had all been correct."
        draw = partial(_draw, estimates, score_name(kind))
        blocks.append(
            Figure(figure_name("scores", kind), caption, draw, (7.0, 0.6 + 0.26 * len(groups)))
        )
    return [Section(titled("Uncertainty", kind), blocks), *_differences(kind, groups)]


def _with_a_grade(results: Sequence[Result]) -> dict[ModelGroup, list[Result]]:
    return {group: each for group, each in ranked(results).items() if graded(each)}


def separation(results: Sequence[Result]) -> str | None:
    """Return a sentence or two on which leads are significant, or None with no pair to test."""
    groups = _with_a_grade(results)
    if not (pairs := [pair for pair in compare_pairs(groups) if pair.difference]):
        return None
    apart = [pair for pair in pairs if pair.separates]
    if not apart:
        return _none_significant(pairs)
    names, best = short_names(groups), next(iter(groups))
    rivals = {
        pair.second if pair.first == best else pair.first: pair.separates and pair.first == best
        for pair in pairs
        if best in pair[:2]
    }
    behind = listed([names[group] for group, is_behind in rivals.items() if is_behind], 3)
    level = listed([names[group] for group, is_behind in rivals.items() if not is_behind])
    top, second, *_ = (mean_score(each) or 0 for each in groups.values())
    sentences = [f"{names[best]} {'scores' if top - second > ROUNDING else 'ties for'} highest."]
    if behind:
        but = f"; its lead over {level} is not" if level else ""
        sentences.append(f"Its lead over {behind} is significant{but}.")
    elif level:
        sentences.append(f"Its lead over {level} is not significant.")
    if len(pairs) > len(rivals):
        differ = "differs" if len(apart) == 1 else "differ"
        count = f"Of the {len(pairs)} pairs, {len(apart)} {differ}"
        sentences.append(f"{count} significantly after Holm's correction.")
    return " ".join(sentences)


def _none_significant(pairs: Sequence[ModelPair]) -> str:
    """Return the summary's sentence for a run in which no two models differ significantly.

    It blames too few questions, or errors, if either is the cause. Otherwise it gives the p-value.
    """
    most = max(pair.difference.clusters for pair in pairs if pair.difference)
    if most < (fewest := fewest_clusters(len(pairs))):
        return (
            f"The data cannot separate them: significance takes {fewest} independent questions, "
            f"and there {'is' if most == 1 else 'are'} {most}."
        )
    if any(pair.rests_on_errors for pair in pairs):
        return "No difference is significant: the order may be due to errors."
    p = min(pair.corrected_p for pair in pairs)
    which = "p" if len(pairs) == 1 else "smallest corrected p"
    shown = "" if is_significant(p) else f" ({which} = {p:.2g})"  # else an interval reaches 0
    if len(pairs) == 1:
        return f"The two do not differ significantly{shown}, so this run cannot separate them."
    return f"The data do not show a significant difference between any two models{shown}."


def _differences(kind: str, groups: Mapping[ModelGroup, Sequence[Result]]) -> Iterator[Section]:
    if not (pairs := compare_pairs(groups)):
        return
    names, tested = short_names(groups), sum(pair.difference is not None for pair in pairs)
    gap = f"{score_name(kind, '')} difference"
    header = ["first", "second", gap, "95% interval", "p", "corrected p", "clusters", "verdict"]
    rows = [[names[pair.first], names[pair.second], *_cells(pair, tested)] for pair in pairs]
    note = (
        f"The first's {score_name(kind)} less the second's, on the questions that both were "
        "asked. p is from a two-sided sign-flip test on clusters, and is corrected for the number "
        "of pairs by Holm's method. A difference is significant if the corrected p is at most 0.05 "
        "and the interval excludes 0. One that is not significant may still be real."
    )
    header.insert(-1, ERROR_RANGE)
    for row, pair in zip(rows, pairs, strict=True):
        row.insert(-1, _error_range(groups[pair.first], groups[pair.second]))
    if any(map(count_errors, groups.values())):
        note += (
            " Errors count as 0, and the error range has every difference that they leave "
            "possible. A lead must stand even if the second's errors had all been correct."
        )
    yield Section(titled("Paired differences", kind), [ReportTable(header, rows), Note(note)])
    yield from _cost_differences(kind, pairs, groups)


def _cost_differences(
    kind: str, pairs: Sequence[ModelPair], groups: Mapping[ModelGroup, Sequence[Result]]
) -> Iterator[Section]:
    names = short_names(groups)
    rows = [
        [names[pair.first], names[pair.second], unit, *_cost_cells(pair, form)]
        for unit, (cost, form) in _COSTS.items()
        for pair in compare_costs(pairs, groups, cost)
    ]
    header = ["first", "second", "in", "difference", "95% interval", "corrected p", "clusters"]
    note = (
        "What an attempt by the first cost, less one by the second, on the questions that both "
        "were asked. The test is the one for scores. Errors, failed tries and attempts whose cost "
        "is not fully known are left out."
    )
    if rows:
        table = ReportTable([*header, "verdict"], rows)
        blocks = [*capped(table, "the table's CSV file"), Note(note)]
        yield Section(titled("Paired differences in cost", kind), blocks)


def _cost_cells(pair: ModelPair, form: str) -> list[str]:
    difference = pair.difference
    assert difference
    ends = " to ".join(format(end, form) for end in difference.interval or ())
    verdict = f"the {'first' if difference.mean < 0 else 'second'} costs less"
    return [
        show_number(difference.mean, form),
        show_range(difference.interval).worded(ends or NOTHING),
        show_p(pair.corrected_p),
        show_number(difference.clusters),
        verdict if pair.separates else "not significant",
    ]


def _tokens(result: Result) -> float | None:
    if result.input_tokens is None or result.output_tokens is None or not result.time_complete:
        return None
    return result.input_tokens + result.output_tokens


# Each measure of an attempt's cost, with the format of a difference in it.
_COSTS: dict[str, tuple[Callable[[Result], float | None], str]] = {
    "dollars": (DOLLARS.spent, "+,.4f"),
    "tokens": (_tokens, "+,.0f"),
}


def _cells(pair: ModelPair, pairs: int) -> list[str]:
    if (difference := pair.difference) is None:
        return [
            show_number(None),
            show_interval(None),
            show_p(None),
            show_p(None),
            show_number(0),
            "no question in common",
        ]
    verdict = "significant" if pair.separates else "not significant"
    if pair.rests_on_errors:
        verdict += ": errors could close the gap"
    elif not pair.separates and difference.clusters < fewest_clusters(pairs):
        verdict += ": too few clusters"
    return [
        show_number(abs(difference.mean), "+.2f"),
        show_interval(difference.interval, "+"),
        *map(show_p, (difference.p, pair.corrected_p)),
        show_number(difference.clusters),
        verdict,
    ]


def _error_range(first: Sequence[Result], second: Sequence[Result]) -> str:
    shared = {result.question for result in first} & {result.question for result in second}
    sides = [[result for result in side if result.question in shared] for side in (first, second)]
    if not any(map(count_errors, sides)):
        return show_interval(None)
    (low, high), (other_low, other_high) = map(score_range, sides)
    return show_interval(Interval(low - other_high, high - other_low), "+")


def _draw(
    estimates: Mapping[str, _Estimate], score: str, figure: "matplotlib.figure.Figure"
) -> None:
    axes = figure.subplots()
    for row, (mean, interval, at_best) in enumerate(estimates.values()):
        colour, marker, _ = style.series(row)
        if interval:
            axes.plot(interval, (row, row), color=colour, marker="|", clip_on=False)
        if at_best:
            axes.plot((mean, at_best), (row, row), color=colour, linestyle=":")
            axes.plot(at_best, row, color=colour, marker=marker, ms=6, mfc="white", clip_on=False)
        axes.plot(mean, row, color=colour, marker=marker, markersize=6, clip_on=False)
    axes.set_yticks(range(len(estimates)), [style.label(name) for name in estimates])
    axes.set(xlim=(0, 1), ylim=(len(estimates) - 0.4, -0.6), xlabel=f"{score}, with 95% interval")
    axes.tick_params(axis="y", length=0, pad=7)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
