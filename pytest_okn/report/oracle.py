"""The oracle's part of a report: fluent, against verified, against about the right things."""

from collections import Counter
from collections.abc import Mapping
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

from pytest_okn.report import style
from pytest_okn.report.document import Block
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import Section
from pytest_okn.report.document import Table
from pytest_okn.report.scores import Group
from pytest_okn.report.scores import grouped
from pytest_okn.report.scores import mean_score
from pytest_okn.report.wording import NOTHING
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import show_score
from pytest_okn.runs.result import Result

if TYPE_CHECKING:
    import matplotlib.figure

Groups = Mapping[str, Sequence[Result]]

_MEASURES = ("raw", "verified", "denotes")
_FORFEITED = ("timeout", "over_budget")
_MOST_TERMS = 15


def sections(results: Sequence[Result]) -> list[Section]:
    """Nothing, unless some of ``results`` are of the kind rdf."""
    rdf = [result for result in results if result.kind == "rdf"]
    if not rdf:
        return []
    groups = {name_of(group): each for group, each in grouped(rdf, Group.of).items()}
    groups = dict(sorted(groups.items(), key=lambda item: (-(mean_score(item[1]) or 0), item[0])))
    return [
        Section("Oracle: by model", [_by_model(groups)], in_terminal=True),
        Section("Oracle: fluency against correctness", _contrast(groups, rdf)),
        Section("Oracle: verified, by family", [_by_family(groups, "verified")]),
        Section("Oracle: denotes, by family", [_by_family(groups, "denotes")]),
        Section("Oracle: most often fabricated", [_most_fabricated(groups)]),
    ]


def _share(results: Sequence[Result], measure: str) -> float | None:
    """Over a question's attempts, then over questions. A forfeited reply earns nothing."""

    def earned(result: Result) -> bool:
        return result.verdict not in _FORFEITED and getattr(result, measure, False)

    graded = (result for result in results if result.score is not None)
    questions = grouped(graded, lambda result: result.question).values()
    return fmean(fmean(map(earned, each)) for each in questions) if questions else None


def _by_model(groups: Groups) -> Table:
    rows = []
    for name, results in groups.items():
        errors = sum(result.score is None for result in results)
        used = sum(getattr(result, "terms_used", 0) for result in results)
        fabricated = sum(getattr(result, "terms_fabricated", 0) for result in results)
        rows.append(
            [
                name,
                *(show_score(_share(results, measure)) for measure in _MEASURES),
                show_score(mean_score(results)),
                show_score(1 - fabricated / used if used else None),
                str(fabricated) if errors < len(results) else NOTHING,
                str(len(results) - errors),
                str(errors),
            ]
        )
    header = ["passed", "term existence", "fabricated terms", "graded", "errors"]
    return Table(["model", *_MEASURES, *header], rows)


def _by_family(groups: Groups, measure: str) -> Table:
    families = sorted({(each.corpus, each.record) for group in groups.values() for each in group})
    stems = Counter(record for _, record in families)
    names = [record if stems[record] == 1 else f"{corpus}/{record}" for corpus, record in families]
    rows = []
    for name, results in groups.items():
        by_family = grouped(results, lambda result: (result.corpus, result.record))
        parts = [results, *(by_family.get(family, []) for family in families)]
        rows.append([name, *(show_score(_share(part, measure)) for part in parts)])
    return Table(["model", "overall", *names], rows)


def _most_fabricated(groups: Groups) -> Block:
    counts: dict[str, Counter[str]] = {}
    nearest: dict[str, str] = {}
    for name, results in groups.items():
        for result in results:
            nearest |= getattr(result, "nearest", {})
            for term in getattr(result, "fabricated", ()):
                counts.setdefault(term, Counter())[name] += 1
    if not counts:
        return Paragraph("No graded reply has a fabricated term.")
    commonest = sorted(counts, key=lambda term: (-counts[term].total(), term))[:_MOST_TERMS]
    rows = [
        [
            term,
            str(counts[term].total()),
            nearest.get(term, NOTHING),
            ", ".join(f"{name} ({count})" for name, count in counts[term].most_common()),
        ]
        for term in commonest
    ]
    return Table(["term", "replies", "nearest real term", "written by"], rows)


def _contrast(groups: Groups, results: Sequence[Result]) -> list[Block]:
    releases = {each for result in results for each in getattr(result, "releases", {}).values()}
    legend = (
        "Raw: the reply uses an authority's vocabulary. Verified: it parses, fabricates no term "
        "and has the structure asked for. Denotes: it is about the things asked for. A reply "
        "passes if it is verified and denotes. Term existence is the share of all the terms used "
        "that exist."
    )
    if releases:
        legend += f" Authorities: {'; '.join(sorted(releases))}. A newer term may be real."
    graded = {name: each for name, each in groups.items() if mean_score(each) is not None}
    if not graded:
        return [Note(legend)]
    caption = "The share of questions with a reply that is raw, verified, and denoting."
    inches = (7.0, 0.9 + 0.55 * len(graded))
    return [Figure("oracle", caption, partial(_draw, graded), inches), Note(legend)]


def _draw(groups: Groups, figure: "matplotlib.figure.Figure") -> None:
    axes = figure.subplots()
    height = 0.8 / len(_MEASURES)
    looks = zip(_MEASURES, (style.GREY, style.BLUE, style.ORANGE), style.HATCHES, strict=False)
    for place, (measure, colour, hatch) in enumerate(looks):
        shares = [_share(results, measure) or 0.0 for results in groups.values()]
        rows = [row + (place - 1) * height for row in range(len(groups))]
        bars = axes.barh(
            rows, shares, height, label=measure, color=colour, hatch=hatch, edgecolor="white"
        )
        axes.bar_label(bars, list(map(show_score, shares)), padding=3, fontsize=7)
    axes.set_yticks(range(len(groups)), list(map(style.label, groups)))
    axes.set(xlim=(0, 1.07), ylim=(len(groups) - 0.5, -0.5), xlabel="share of questions")
    axes.grid(axis="x")
    figure.legend(loc="outside upper right", ncols=len(_MEASURES))
