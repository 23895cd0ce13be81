"""The scores in parts: by arm, category, corpus and verdict, and without upstream faults."""

from collections import Counter
from collections import defaultdict
from collections.abc import Callable
from collections.abc import Iterator
from collections.abc import Mapping
from collections.abc import Sequence
from statistics import fmean
from statistics import multimode
from typing import get_args

from pytest_okn.core.grade import Verdict
from pytest_okn.records.record import Arm
from pytest_okn.report.cells import TableCell
from pytest_okn.report.cells import named
from pytest_okn.report.cells import one_for_each
from pytest_okn.report.cells import optional
from pytest_okn.report.cells import show_interval
from pytest_okn.report.cells import show_number
from pytest_okn.report.cells import show_score
from pytest_okn.report.document import Block
from pytest_okn.report.document import Note
from pytest_okn.report.document import Paragraph
from pytest_okn.report.document import ReportTable
from pytest_okn.report.document import Section
from pytest_okn.report.scores import ModelGroup
from pytest_okn.report.scores import count_errors
from pytest_okn.report.scores import mean_score
from pytest_okn.report.scores import ranked
from pytest_okn.report.statistics import clustered
from pytest_okn.report.statistics import mean_interval
from pytest_okn.report.statistics import pass_all_k
from pytest_okn.report.statistics import pass_at_k
from pytest_okn.report.wording import CORRECT
from pytest_okn.report.wording import ERROR_RANGE
from pytest_okn.report.wording import ERRORS_AS_ZERO
from pytest_okn.report.wording import NO_CATEGORY
from pytest_okn.report.wording import count_correct
from pytest_okn.report.wording import graded
from pytest_okn.report.wording import name_of
from pytest_okn.report.wording import score_name
from pytest_okn.report.wording import short_names
from pytest_okn.report.wording import show_correct
from pytest_okn.report.wording import show_error_range
from pytest_okn.report.wording import titled
from pytest_okn.report.wording import with_error_ranges
from pytest_okn.runs.result import Result
from pytest_okn.util.groups import grouped
from pytest_okn.util.text import counted

Groups = Mapping[ModelGroup, Sequence[Result]]


def by_arm(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the section that scores "expand" and "exact" questions apart, if there are any.

    The first sort includes an ontology term's descendants, and the second excludes them.
    """
    if not any(result.arm for result in results):
        return []
    arms, header = get_args(Arm), ["model"]
    for arm in arms:
        headings = [named(f"{arm} correct", arm=arm), score_name(kind, arm)]
        header += headings if any(r.arm == arm for r in results) else map(optional, headings)
    groups = ranked(results)
    rows = [
        [name_of(group), *(cell for a in arms for cell in _score([r for r in each if r.arm == a]))]
        for group, each in groups.items()
    ]
    table = ReportTable(header, rows)
    for arm in arms:
        of_arm = ([r for r in each if r.arm == arm] for each in groups.values())
        table = with_error_ranges(table, of_arm, f"{arm} {ERROR_RANGE}")
    return [Section(titled("Results by arm", kind), [table])]


def by_category(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the section of scores by category, if any question has one."""
    if not any(result.categories for result in results):
        return []
    note = "A question counts in each of its categories."
    blocks = by_label(kind, results, "category", _categories, note)
    return [Section(titled("Results by category", kind), blocks)]


def _categories(result: Result) -> list[TableCell]:
    return [named(each, category=each) for each in result.categories or [NO_CATEGORY]]


def by_corpus(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the section of scores by corpus, if there are several."""
    if len({result.corpus for result in results}) < 2:
        return []
    blocks = by_label(kind, results, "corpus", lambda r: [named(r.corpus, corpus=r.corpus)])
    return [Section(titled("Results by corpus", kind), blocks)]


def by_label(
    kind: str,
    results: Sequence[Result],
    heading: str,
    labels_of: Callable[[Result], Sequence[str]],
    note: str = "",
) -> list[Block]:
    """Return a table of mean scores by label and model, with its notes and error ranges.

    ``labels_of`` gives the rows that a result counts in. The label with most questions is first.
    """
    labelled = defaultdict(list)
    for result in results:
        for label in dict.fromkeys(labels_of(result)):
            labelled[label].append(result)
    sizes = {label: len({result.question for result in each}) for label, each in labelled.items()}
    names = short_names(ranked(results))
    rows, shades, ranges = [], [], []
    for label in sorted(labelled, key=lambda label: (-sizes[label], label)):
        groups = grouped(labelled[label], ModelGroup.of)
        means = [mean_score(groups.get(group, [])) for group in names]
        rows.append([label, show_number(sizes[label]), *map(show_score, means)])
        shades.append([None, None, *means])
        if count_errors(labelled[label]):
            ranges.append([label, *(show_error_range(groups.get(group, [])) for group in names)])
    models = one_for_each("model", score_name(kind), names.values())
    table = ReportTable([heading, "questions", *models], rows, shades=shades)
    blocks: list[Block] = [table, Note(f"Each model's {score_name(kind)}. {note}".strip())]
    if ranges:
        models = one_for_each("model", ERROR_RANGE, names.values())
        blocks += [Paragraph(ERRORS_AS_ZERO), ReportTable([heading, *models], ranges)]
    return blocks


def without_faults(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the section of scores without the episodes that met an upstream fault, if any did."""
    if not (faulted := sum(bool(result.upstream) for result in graded(results))):
        return []
    groups = _unfaulted(ranked(results))
    rows = [
        [name_of(group), *_score(each), show_interval(interval if graded(each) else None)]
        for group, each in groups.items()
        for interval in [mean_interval(clustered(each))]
    ]
    table = ReportTable(["model", CORRECT, score_name(kind), "95% interval"], rows)
    blocks: list[Block] = [
        Paragraph(f"Less the {counted(faulted, 'graded episode')} that met one, right or wrong:"),
        with_error_ranges(table, groups.values()),
    ]
    return [Section(titled("Results without upstream faults", kind), blocks)]


def breakdown(kind: str, results: Sequence[Result]) -> list[Section]:
    """Return the sections that count each model's verdicts, and give its pass@k and pass^k."""
    groups = ranked(results)
    note = Note(
        "Means go over a question's attempts first, then over questions. Timeouts and missing "
        "answers score 0. Errors have no grade, and count as 0 in every mean."
    )
    return [
        Section(titled("Verdicts", kind), [_verdicts(groups), note]),
        Section(titled("Reliability", kind), list(_pass_rates(groups))),
    ]


def _unfaulted(groups: Groups) -> Groups:
    """Leave out the graded episodes that met an upstream fault. Errors stay, and count as 0."""
    return {g: [r for r in each if r.score is None or not r.upstream] for g, each in groups.items()}


def _score(results: Sequence[Result]) -> list[str]:
    return [show_correct(results), show_score(mean_score(results))]


def _verdicts(groups: Groups) -> ReportTable:
    verdicts = get_args(Verdict)
    rows = []
    for group, results in groups.items():
        counts = Counter(result.verdict for result in results)
        rows.append([name_of(group), *(show_number(counts[verdict]) for verdict in verdicts)])
    return ReportTable(
        ["model", *(named(each.replace("_", " "), verdict=each) for each in verdicts)], rows
    )


def _pass_rates(groups: Groups) -> Iterator[Block]:
    """Yield tables of pass@k and pass^k, for each k that is a model's usual count of attempts."""
    tallies = {group: _tallies(results) for group, results in groups.items()}
    usual = {max(multimode(n for n, _ in each)) for each in tallies.values() if each}
    if not (ks := sorted(usual - {1})):
        yield Note("pass@k and pass^k need more than one attempt: use --okn-repeat.")
        return
    measures = ["pass@1", *(f"pass{sign}{k}" for k in ks for sign in "@^")]
    header = ["model", *one_for_each("measure", "rate", measures)]

    def table(shown: Groups) -> ReportTable:
        rows = []
        for group, results in shown.items():
            kept, asked = _tallies(results), len(tallies[group])
            rates = [_rates(kept, k, asked) for k in (1, *ks)]
            rows.append(
                [name_of(group), rates[0][0], *(cell for pair in rates[1:] for cell in pair)]
            )
        return ReportTable(header, rows)

    yield table(groups)
    yield Note(
        "pass@k is the chance that at least one of k attempts at a question is correct, and pass^k "
        "that all are. An error is not correct. A question with fewer than k attempts is left "
        "out; brackets then say how many remain."
    )
    if any(result.upstream for results in groups.values() for result in graded(results)):
        yield Paragraph("Without the episodes that met an upstream fault:")
        yield table(_unfaulted(groups))


def _tallies(results: Sequence[Result]) -> list[tuple[int, int]]:
    """Return (attempts, correct attempts) for each question, or [] if nothing was graded."""
    questions = grouped(results, lambda result: result.question).values()
    return [(len(each), count_correct(each)) for each in questions] if graded(results) else []


def _rates(tallies: Sequence[tuple[int, int]], k: int, asked: int) -> list[str]:
    enough = [(n, correct) for n, correct in tallies if n >= k]
    cells: list[str] = []
    for estimate in (pass_at_k, pass_all_k):
        rate = fmean(estimate(n, correct, k) for n, correct in enough) if enough else None
        remain = f" ({len(enough)} of {asked})" if 0 < len(enough) < asked else ""
        values = {"": rate, "questions": len(enough)}
        cells.append(TableCell.of(show_score(rate) + remain, values=values))
    return cells
