"""The report's sections on RDF records: vocabulary used, terms verified, things denoted."""

from collections import Counter
from collections import defaultdict
from collections.abc import Callable
from collections.abc import Mapping
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

from pytest_okn.agents.baseline import LABELS
from pytest_okn.agents.baseline import PREFIX
from pytest_okn.kinds.rdf.denotation import IdentifierGiven
from pytest_okn.kinds.rdf.grade import RdfResult
from pytest_okn.report import style
from pytest_okn.report.cells import NOTHING
from pytest_okn.report.cells import one_for_each
from pytest_okn.report.cells import show_number
from pytest_okn.report.cells import show_score
from pytest_okn.report.document import Block
from pytest_okn.report.document import Figure
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import count_errors
from pytest_okn.report.scores import mean_score
from pytest_okn.report.wording import ERRORS
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import with_error_ranges
from pytest_okn.util.groups import grouped

if TYPE_CHECKING:
    import matplotlib.figure

ByModelName = Mapping[str, Sequence[RdfResult]]
Measure = Callable[[RdfResult], float | None]  # None where a result does not say

_MEASURES: dict[str, Measure] = {
    "raw": lambda result: result.raw,
    "verified": lambda result: result.verified,
    "denotes": lambda result: result.denotes,
    "identified": lambda result: _given(result, list(result.identifiers), "right"),
}
_IDENTIFIERS: dict[IdentifierGiven, str] = {
    "right": "right identifier",
    "wrong": "another thing's",
    "fabricated": "fabricated",
    "none": "no identifier",
    "unread": "not read",
}
_FORFEITED = ("timeout", "over_budget")
_COLOURS = (style.GREY, style.BLUE, style.ORANGE, style.GREEN)
_MOST_TERMS = 15


def sections(results: Sequence[RdfResult]) -> list[Section]:
    groups: ByModelName = {
        name_of(group): each for group, each in grouped(results, ModelGroup.of).items()
    }
    groups = {name: groups[name] for name in sorted(groups, key=lambda n: (_rank(groups[n]), n))}
    return [
        Section("Oracle: by model", [_by_model(groups)], in_terminal=True),
        *_identifiers(groups),
        Section("Oracle: fluency against correctness", _contrast(groups, results)),
        Section("Oracle: verified, by family", [_by_family(groups, "verified")]),
        Section("Oracle: denotes, by family", [_by_family(groups, "denotes")]),
        Section("Oracle: most often fabricated", [_most_fabricated(groups)]),
    ]


def _rank(results: Sequence[RdfResult]) -> tuple[float, float, int]:
    return -(mean_score(results) or 0), -(_share(results, "identified") or 0), count_errors(results)


def _share(results: Sequence[RdfResult], name: str) -> float | None:
    """Return the mean of the named measure. A timeout, an overspend or an error counts as 0."""

    def earned(result: RdfResult) -> float | None:
        value = _MEASURES[name](result)
        return 0 if value and result.verdict in _FORFEITED else value

    return _mean(results, earned, errors_as_zero=True)


def _mean(
    results: Sequence[RdfResult], measure: Measure, *, errors_as_zero: bool = False
) -> float | None:
    """Return a measure's mean over attempts, then questions, or None if no graded reply has it."""
    questions = defaultdict(list)
    for result in results:
        if result.score is not None and (value := measure(result)) is not None:
            questions[result.question].append(value)
    if not questions:
        return None
    for result in results:
        if result.score is None and errors_as_zero:
            questions[result.question].append(0.0)
    return fmean(map(fmean, questions.values()))


def _given(result: RdfResult, things: Sequence[str], identifier: IdentifierGiven) -> float | None:
    """Return the share of the placeholders ``things`` whose identifier was rated ``identifier``.

    Return None if the result has none of them. A timeout or an overspend is rated "unread".
    """
    given = [result.identifiers[each] for each in things if each in result.identifiers]
    if given and result.verdict in _FORFEITED:
        return identifier == "unread"
    return given.count(identifier) / len(given) if given else None


def _identifiers(groups: ByModelName) -> list[Section]:
    rows = []
    for name, results in groups.items():
        for thing in sorted({thing for result in results for thing in result.identifiers}):
            measures = (partial(_given, things=[thing], identifier=each) for each in _IDENTIFIERS)
            rows.append([name, thing, *(show_score(_mean(results, each)) for each in measures)])
    table = ReportTable(["model", "asked for", *_IDENTIFIERS.values()], rows)
    legend = Note(
        "A label passes where a record requires no identifier, so a model that never risks one can "
        f"pass more often than one that tries. The floor is {PREFIX}{LABELS}, a script that "
        "copies the names asked for into labels. Not read: the reply was empty, late or not Turtle."
    )
    return [Section("Oracle: identifiers", [table, legend])] if rows else []


def _by_model(groups: ByModelName) -> ReportTable:
    rows = []
    for name, results in groups.items():
        errors = count_errors(results)
        used = sum(result.terms_used for result in results)
        fabricated = sum(result.terms_fabricated for result in results)
        rows.append(
            [
                name,
                *(show_score(_share(results, measure)) for measure in _MEASURES),
                show_score(mean_score(results)),
                show_score(1 - fabricated / used if used else None),
                show_number(fabricated if errors < len(results) else None),
                show_number(len(results) - errors),
                show_number(errors),
            ]
        )
    header = ["passed", "term existence", "fabricated terms", "graded", ERRORS]
    return with_error_ranges(ReportTable(["model", *_MEASURES, *header], rows), groups.values())


def _by_family(groups: ByModelName, measure: str) -> ReportTable:
    families = sorted({(each.corpus, each.record) for group in groups.values() for each in group})
    stems = Counter(record for _, record in families)
    names = [record if stems[record] == 1 else f"{corpus}/{record}" for corpus, record in families]
    rows = []
    for name, results in groups.items():
        by_family = grouped(results, lambda result: (result.corpus, result.record))
        parts = [results, *(by_family.get(family, []) for family in families)]
        rows.append([name, *(show_score(_share(part, measure)) for part in parts)])
    return ReportTable(["model", *one_for_each("family", measure, ["overall", *names])], rows)


def _most_fabricated(groups: ByModelName) -> Block:
    counts: dict[str, Counter[str]] = {}
    nearest: dict[str, str] = {}
    for name, results in groups.items():
        for result in results:
            nearest |= result.nearest
            for term in result.fabricated:
                counts.setdefault(term, Counter())[name] += 1
    if not counts:
        return Paragraph("No graded reply has a fabricated term.")
    commonest = sorted(counts, key=lambda term: (-counts[term].total(), term))[:_MOST_TERMS]
    rows = [
        [
            term,
            show_number(counts[term].total()),
            nearest.get(term, NOTHING),
            ", ".join(f"{name} ({count})" for name, count in counts[term].most_common()),
        ]
        for term in commonest
    ]
    return ReportTable(["term", "replies", "nearest real term", "written by"], rows)


def _contrast(groups: ByModelName, results: Sequence[RdfResult]) -> list[Block]:
    releases = {each for result in results for each in result.releases.values()}
    legend = (
        "Raw: the reply uses an authority's vocabulary. Verified: it parses, fabricates no term "
        "and has the structure asked for. Denotes: it is about the things asked for. A reply "
        "passes if it is verified and denotes. Identified: the share of the things asked for that "
        "were given their real identifier. Term existence is the share of all the terms used that "
        "exist."
    )
    if releases:
        legend += f" Authorities: {'; '.join(sorted(releases))}. A newer term may be real."
    graded = {name: each for name, each in groups.items() if mean_score(each) is not None}
    if not graded:
        return [Note(legend)]
    caption = "How often a reply is raw, verified and denoting, and its things are identified."
    inches = (7.0, 0.9 + 0.7 * len(graded))
    return [Figure("oracle", caption, partial(_draw, graded), inches), Note(legend)]


def _draw(groups: ByModelName, figure: "matplotlib.figure.Figure") -> None:
    axes = figure.subplots()
    height = 0.8 / len(_MEASURES)
    looks = zip(_MEASURES, _COLOURS, style.HATCHES, strict=False)
    for place, (measure, colour, hatch) in enumerate(looks):
        shares = [_share(results, measure) for results in groups.values()]
        rows = [row + (place - (len(_MEASURES) - 1) / 2) * height for row in range(len(groups))]
        widths = [share or 0.0 for share in shares]
        bars = axes.barh(
            rows, widths, height, label=measure, color=colour, hatch=hatch, edgecolor="white"
        )
        axes.bar_label(bars, list(map(show_score, shares)), padding=3, fontsize=7)
    axes.set_yticks(range(len(groups)), list(map(style.label, groups)))
    axes.set(xlim=(0, 1.07), ylim=(len(groups) - 0.5, -0.5), xlabel="mean over questions")
    axes.grid(axis="x")
    figure.legend(loc="outside upper right", ncols=len(_MEASURES))
