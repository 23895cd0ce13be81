"""Scores by template. A template's cases share its wording, so one misreading can fail all."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import get_args

from pytest_okn.records.record import Arm
from pytest_okn.report.arrangement import template_of
from pytest_okn.report.cells import named
from pytest_okn.report.cells import optional
from pytest_okn.report.cells import show_interval
from pytest_okn.report.cells import show_number
from pytest_okn.report.cells import show_score
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import mean_score
from pytest_okn.report.scores import ranked
from pytest_okn.report.statistics import Clusters
from pytest_okn.report.statistics import clustered
from pytest_okn.report.statistics import mean_interval
from pytest_okn.report.summary.results import by_label
from pytest_okn.report.wording import CORRECT
from pytest_okn.report.wording import capped
from pytest_okn.report.wording import graded
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import score_name
from pytest_okn.report.wording import show_correct
from pytest_okn.report.wording import titled
from pytest_okn.report.wording import with_error_ranges
from pytest_okn.runs.result import Result
from pytest_okn.util.groups import grouped

_WITHIN = (
    "A template is one question asked of many values, its cases. Intervals and paired differences "
    "cover other cases of these templates, not other wordings: a model that misreads a template "
    "misses all its cases. Trust a difference that holds in most templates."
)
_ACROSS = (
    "Here a whole template is one cluster, so the interval covers other templates like these. It "
    "narrows with more templates, hardly with more cases. Records without cases are left out."
)


def by_template(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the section with each model's mean score on each template, if there are any."""
    if not (templates := _templates(results)):
        return []
    names = {result.question: name for name, each in templates.items() for result in each}
    cases = [result for result in results if result.question in names]
    blocks = by_label(kind, cases, "template", lambda result: [names[result.question]])
    title = titled("Results by template", kind)
    return [Section(title, [Paragraph(_WITHIN), *blocks])]


def template_intervals(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the sections with 95% intervals across templates, and within each template."""
    if not (templates := _templates(results)):
        return []
    each = capped(_within_each(kind, templates), "the table's file under tables/")
    return [
        Section(titled("Across templates", kind), [_across(kind, templates), Note(_ACROSS)]),
        Section(titled("Within each template", kind), each),
    ]


def _templates(results: Sequence[Result]) -> dict[str, list[Result]]:
    """Return the results by template. A name includes its corpus only where it is ambiguous."""
    found = grouped(results, template_of)
    short = {path: PurePosixPath(path).name for path in sorted(filter(None, found))}
    uses = Counter(short.values())
    return {
        named(name if uses[name] == 1 else path, template=path): found[path]
        for path, name in short.items()
    }


def _within_each(kind: str, templates: dict[str, list[Result]]) -> ReportTable:
    arms, present = get_args(Arm), {result.arm for each in templates.values() for result in each}
    parts = [(name, *group) for name, each in templates.items() for group in ranked(each).items()]
    rows = [
        [
            name,
            name_of(group),
            show_number(len(clusters)),
            show_correct(each),
            show_score(mean_score(each)),
            show_interval(mean_interval(clusters) if graded(each) else None),
            *(show_score(mean_score(r for r in each if r.arm == arm)) for arm in arms),
        ]
        for name, group, each in parts
        for clusters in [clustered(each)]
    ]
    header = ["template", "model", "cases", CORRECT, score_name(kind), "95% interval"]
    for arm in arms:
        heading = score_name(kind, arm)
        header.append(heading if arm in present else optional(heading))
    return with_error_ranges(ReportTable(header, rows), (each for _, _, each in parts))


def _across(kind: str, templates: dict[str, list[Result]]) -> ReportTable:
    groups, rows = ranked(r for each in templates.values() for r in each), []
    for group, results in groups.items():
        clusters: Clusters = {
            (str(name),): {q: mean for case in clustered(each).values() for q, mean in case.items()}
            for name, each in grouped(results, template_of).items()
        }
        interval = mean_interval(clusters)
        shown = show_interval(interval if graded(results) else None)
        if graded(results) and not interval:
            shown = shown.worded("none: one template")
        scores = [show_score(mean_score(results)), shown]
        rows.append([name_of(group), show_number(len(clusters)), *scores])
    table = ReportTable(["model", "templates", score_name(kind), "95% interval"], rows)
    return with_error_ranges(table, groups.values())
